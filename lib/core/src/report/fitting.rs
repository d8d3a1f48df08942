//! Fits findings into the caps. Only when one would be passed are those with one cause grouped,
//! and whatever is left out is counted.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use lsphook_model::plain::counted;

use super::entry::Entry;
use super::name_some;

/// Fewer alike are not worth a group.
const LEAST_GROUP: usize = 4;
const EXAMPLES: usize = 2;
const PLACES_BYTES: usize = 160;
/// Kept free for the line that counts the rest.
const TAIL_BYTES: usize = 200;
/// In a longer list, notes and fixes would crowd out the errors.
pub const DETAILED: usize = 10;

pub struct Room {
    pub bytes: usize,
    pub findings: usize,
    pub per_file: usize,
}

#[derive(Default)]
pub struct Fitted {
    pub lines: Vec<String>,
    /// Indices of the entries that have a line of their own.
    pub listed: BTreeSet<usize>,
    /// How many are in no line at all, not even a group's.
    left_out: usize,
}

impl Fitted {
    fn bytes(&self) -> usize {
        self.lines.iter().map(|line| line.len() + 1).sum()
    }
}

impl Room {
    /// Takes the room that the lines need.
    pub fn fit(&mut self, entries: &[&Entry], with_fixes: bool, folder: &Path) -> Fitted {
        let causes: [fn(usize, &Entry) -> String; 3] = [
            |index, _| index.to_string(),
            |_, entry| entry.message(),
            |_, entry| {
                if entry.finding.code.is_empty() {
                    without_names(&entry.message())
                } else {
                    entry.tags[0].clone()
                }
            },
        ];
        let mut fitted = Fitted::default();
        for cause in causes {
            fitted = self.lay_out(entries, &group(entries, cause), with_fixes, folder);
            if fitted.left_out == 0 {
                break;
            }
        }
        self.bytes = self.bytes.saturating_sub(fitted.bytes());
        self.findings -= fitted.listed.len();
        fitted
    }

    fn lay_out(
        &self,
        entries: &[&Entry],
        groups: &[Vec<usize>],
        with_fixes: bool,
        folder: &Path,
    ) -> Fitted {
        let (mut fitted, mut per_file, mut rest) =
            (Fitted::default(), HashMap::<_, usize>::new(), Vec::new());
        let (mut left, detailed) = (self.bytes, groups.len() <= DETAILED);
        for (number, group) in groups.iter().enumerate() {
            let (mut lines, mut shown) = (Vec::new(), 0);
            for &index in group.iter().take(EXAMPLES) {
                let (entry, in_file) = (
                    entries[index],
                    per_file.get(&entries[index].file).copied().unwrap_or_default(),
                );
                if in_file + shown >= self.per_file || fitted.listed.len() + shown >= self.findings
                {
                    break;
                }
                lines.extend([entry.headline(folder)].into_iter().chain(entry.source_line()));
                if detailed && shown == 0 {
                    lines.extend(
                        with_fixes
                            .then(|| entry.fix_lines(folder))
                            .into_iter()
                            .flatten()
                            .chain(entry.note_lines(folder)),
                    );
                }
                shown += 1;
            }
            if shown < group.len() {
                lines.push(format!(
                    "    and {} more like this, at {}",
                    group.len() - shown,
                    places(entries, &group[shown..], folder)
                ));
            }
            let size: usize = lines.iter().map(|line| line.len() + 1).sum();
            let is_last = number + 1 == groups.len() && rest.is_empty();
            if shown == 0 || size + if is_last { 0 } else { TAIL_BYTES.min(self.bytes / 3) } > left
            {
                rest.extend(group);
                continue;
            }
            left -= size;
            fitted.lines.append(&mut lines);
            for &index in &group[..shown] {
                *per_file.entry(&entries[index].file).or_default() += 1;
                fitted.listed.insert(index);
            }
        }
        fitted.left_out = rest.len();
        if !rest.is_empty() {
            let files: BTreeSet<_> =
                rest.iter().map(|&index: &usize| entries[index].file.clone()).collect();
            let tail = |place: String| {
                format!("and {} more not shown, in {place} (lsphook check lists them)", rest.len())
            };
            let named = tail(name_some(&files, folder));
            fitted.lines.push(if named.len() < left {
                named
            } else {
                tail(counted(files.len(), "file"))
            });
        }
        fitted
    }
}

/// In the order of each group's first entry.
fn group(entries: &[&Entry], cause: fn(usize, &Entry) -> String) -> Vec<Vec<usize>> {
    let mut alike: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, entry) in entries.iter().enumerate() {
        alike.entry((entry.finding.severity, cause(index, entry))).or_default().push(index);
    }
    let split = |group: Vec<usize>| {
        if group.len() < LEAST_GROUP {
            group.into_iter().map(|index| vec![index]).collect()
        } else {
            vec![group]
        }
    };
    let mut groups: Vec<_> = alike.into_values().flat_map(split).collect();
    groups.sort();
    groups
}

/// The message with whatever it quotes left out.
fn without_names(message: &str) -> String {
    message.split(['"', '\'', '`']).step_by(2).collect()
}

/// `a.py:7,9,12; b.py:3; ... (12 files)`.
fn places(entries: &[&Entry], group: &[usize], folder: &Path) -> String {
    let (mut text, mut last) = (String::new(), None);
    for entry in group.iter().map(|&index| entries[index]) {
        if text.len() > PLACES_BYTES {
            let files: BTreeSet<_> = group.iter().map(|&index| &entries[index].file).collect();
            return if files.len() > 1 {
                format!("{text}... ({} files)", files.len())
            } else {
                text + "..."
            };
        }
        let line = entry.finding.start.line;
        text += &match last.replace(&entry.file) {
            Some(file) if *file == entry.file => format!(",{line}"),
            Some(_) => format!("; {}:{line}", entry.name(folder)),
            None => format!("{}:{line}", entry.name(folder)),
        };
    }
    text
}
