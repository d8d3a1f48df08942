//! Fits findings into the caps. Only when one would be passed are those with one cause grouped.
//! Every broken file is named before any gets a second line, and what is left out is counted.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use lsphook_model::path::AbsPath;
use lsphook_model::plain::counted;

use super::entry::ReportItem;

/// Fewer alike are not worth a group.
const LEAST_GROUP: usize = 4;
const EXAMPLES: usize = 2;
/// A group's list of places goes on past each file's first only up to this length.
const PLACES_BYTES: usize = 160;
/// Kept free for the line that counts the rest, less the names in it.
const TAIL_BYTES: usize = 80;
/// In a longer list, notes and fixes would crowd out the errors.
pub const DETAILED: usize = 10;
const HOW_TO_SEE: &str = "(lsphook check lists them)";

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

impl Room {
    /// Takes the room that the lines need.
    pub fn fit(&mut self, entries: &[&ReportItem], with_fixes: bool, folder: &Path) -> Fitted {
        let causes: [fn(usize, &ReportItem) -> String; 3] = [
            |index, _| index.to_string(),
            |_, entry| entry.message(),
            |_, entry| match entry.finding.code.is_empty() {
                true => without_names(&entry.message()),
                false => entry.tags[0].clone(),
            },
        ];
        let mut fitted = Fitted::default();
        for cause in causes {
            fitted = Layout::new(self, entries, with_fixes, folder).of(&group(entries, cause));
            if fitted.left_out == 0 {
                break;
            }
        }
        self.bytes = self.bytes.saturating_sub(size(&fitted.lines));
        self.findings -= fitted.listed.len();
        fitted
    }
}

/// One attempt at laying groups out.
struct Layout<'a> {
    room: &'a Room,
    entries: &'a [&'a ReportItem],
    with_fixes: bool,
    folder: &'a Path,
    spare: usize,
    listed: BTreeSet<usize>,
    per_file: HashMap<&'a AbsPath, usize>,
    /// The files that no line names yet, each with the room that its name needs.
    unnamed: BTreeMap<&'a AbsPath, usize>,
    unnamed_bytes: usize,
    /// The names of all files fit in half of the room.
    can_name_all: bool,
}

impl<'a> Layout<'a> {
    fn new(
        room: &'a Room,
        entries: &'a [&'a ReportItem],
        with_fixes: bool,
        folder: &'a Path,
    ) -> Self {
        let unnamed: BTreeMap<_, _> =
            entries.iter().map(|it| (&it.file, it.name(folder).len() + 2)).collect();
        let unnamed_bytes = unnamed.values().sum();
        Self {
            room,
            entries,
            with_fixes,
            folder,
            spare: room.bytes,
            listed: BTreeSet::new(),
            per_file: HashMap::new(),
            unnamed,
            unnamed_bytes,
            can_name_all: unnamed_bytes <= room.bytes / 2,
        }
    }

    fn of(mut self, groups: &[Vec<usize>]) -> Fitted {
        let mut blocks = BTreeMap::new();
        for is_first_round in [true, false] {
            for (number, group) in groups.iter().enumerate() {
                let names_more =
                    group.iter().any(|at| self.unnamed.contains_key(&self.entries[*at].file));
                let is_due = if is_first_round {
                    names_more
                } else {
                    self.can_name_all || self.unnamed.is_empty()
                };
                if is_due && !blocks.contains_key(&number) {
                    let block = self.place(
                        group,
                        groups.len() <= DETAILED,
                        blocks.len() + 1 == groups.len(),
                    );
                    blocks.extend(block.map(|lines| (number, lines)));
                }
            }
        }
        let rest = groups.iter().enumerate().filter(|(number, _)| !blocks.contains_key(number));
        let rest: Vec<_> = rest.flat_map(|(_, group)| group).map(|at| self.entries[*at]).collect();
        let tail = (!rest.is_empty()).then(|| self.tail(&rest));
        let lines = blocks.into_values().flatten().chain(tail).collect();
        Fitted { lines, listed: self.listed, left_out: rest.len() }
    }

    /// The group's lines, if there is room for them beside the names that are still owed.
    fn place(&mut self, group: &[usize], is_detailed: bool, is_last: bool) -> Option<Vec<String>> {
        let examples = self.examples(group);
        let mut lines = Vec::new();
        for entry in examples.iter().map(|at| self.entries[*at]) {
            let is_first = lines.is_empty();
            lines.extend([entry.headline(self.folder)].into_iter().chain(entry.source_line()));
            if is_detailed && is_first {
                lines.extend(entry.fix_lines(self.folder).into_iter().filter(|_| self.with_fixes));
                lines.extend(entry.note_lines(self.folder));
            }
        }
        let others: Vec<_> =
            group.iter().filter(|at| !examples.contains(at)).map(|at| self.entries[*at]).collect();
        let mut named: BTreeSet<_> = examples.iter().map(|at| &self.entries[*at].file).collect();
        if !others.is_empty() && !examples.is_empty() {
            let places = self.places(&others, &mut named);
            lines.push(format!("    and {} more like this, at {places}", others.len()));
        }
        let paid: usize = named.iter().filter_map(|file| self.unnamed.get(file)).sum();
        let owed = TAIL_BYTES + (self.unnamed_bytes - paid).min(self.room.bytes / 2);
        let kept = if is_last { 0 } else { owed.min(self.room.bytes * 2 / 3) };
        if examples.is_empty() || size(&lines) + kept > self.spare {
            return None;
        }
        (self.spare, self.unnamed_bytes) = (self.spare - size(&lines), self.unnamed_bytes - paid);
        named.iter().for_each(|file| _ = self.unnamed.remove(file));
        examples
            .iter()
            .for_each(|at| *self.per_file.entry(&self.entries[*at].file).or_default() += 1);
        self.listed.extend(examples);
        Some(lines)
    }

    /// Those that get a line of their own: the first in a file goes before the second in another.
    fn examples(&self, group: &[usize]) -> Vec<usize> {
        let (mut counts, mut ranked) = (HashMap::new(), Vec::new());
        for &at in group {
            let file = &self.entries[at].file;
            let count =
                counts.entry(file).or_insert(self.per_file.get(file).copied().unwrap_or_default());
            if *count < self.room.per_file && (*count == 0 || self.can_name_all) {
                ranked.push((*count, at));
            }
            *count += 1;
        }
        ranked.sort_unstable();
        ranked.truncate(EXAMPLES.min(self.room.findings - self.listed.len()));
        ranked.sort_unstable_by_key(|(_, at)| *at);
        ranked.into_iter().map(|(_, at)| at).collect()
    }

    /// `a.py:7,9,12; b.py:3`, or with some left out `a.py:7,...; b.py:3... (12 files)`. Adds the
    /// files that it names.
    fn places(&self, entries: &[&'a ReportItem], named: &mut BTreeSet<&'a AbsPath>) -> String {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        entries.iter().for_each(|entry| files.entry(&entry.file).or_default().push(*entry));
        let (mut parts, mut length, mut shown) = (Vec::new(), 0, 0);
        for (file, entries) in &files {
            let mut part =
                format!("{}:{}", entries[0].name(self.folder), entries[0].finding.start.line);
            if length + part.len() > PLACES_BYTES.max(self.spare / 2) && !self.can_name_all {
                break;
            }
            shown += 1;
            for entry in &entries[1..] {
                if part.len() >= PLACES_BYTES / files.len() {
                    part += ",...";
                    break;
                }
                part += &format!(",{}", entry.finding.start.line);
                shown += 1;
            }
            length += part.len() + 2;
            named.insert(file);
            parts.push(part);
        }
        let text = parts.join("; ");
        match (parts.len() < files.len(), shown < entries.len()) {
            (true, _) => format!("{text}... ({} files) {HOW_TO_SEE}", files.len()),
            (_, true) => format!("{text} {HOW_TO_SEE}"),
            _ => text,
        }
    }

    /// Counts the rest, and names as many of their files as fit, the unnamed ones first.
    fn tail(&self, rest: &[&ReportItem]) -> String {
        let files: BTreeMap<_, _> =
            rest.iter().map(|it| ((!self.unnamed.contains_key(&it.file), &it.file), it)).collect();
        let mut spare = self.spare.saturating_sub(TAIL_BYTES);
        let fits = |name: &String| {
            spare.checked_sub(name.len() + 2).inspect(|left| spare = *left).is_some()
        };
        let names: Vec<_> =
            files.values().map(|entry| entry.name(self.folder)).take_while(fits).collect();
        let place = match files.len() - names.len() {
            0 => names.join(", "),
            _ if names.is_empty() => counted(files.len(), "file"),
            more => format!("{} and {more} more", names.join(", ")),
        };
        format!("and {} more not shown, in {place} {HOW_TO_SEE}", rest.len())
    }
}

fn size(lines: &[String]) -> usize {
    lines.iter().map(|line| line.len() + 1).sum()
}

/// In the order of each group's first entry.
fn group(entries: &[&ReportItem], cause: fn(usize, &ReportItem) -> String) -> Vec<Vec<usize>> {
    let mut alike = BTreeMap::<_, Vec<usize>>::new();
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
