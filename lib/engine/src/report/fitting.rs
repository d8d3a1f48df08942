//! Fits findings into the caps. Only when a cap would be passed are findings with one cause grouped.
//! Every broken file is named before any gets a second line, and what is left out is counted.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use lsphook_model::path::AbsPath;
use lsphook_model::plain::counted;

use super::ReportItem;

/// Fewer findings that are alike are not worth a group.
const LEAST_GROUP: usize = 4;
/// This many findings of a group get a line of their own.
const EXAMPLES: usize = 2;
/// A group's list of places goes on past each file's first place only up to this length.
const PLACES_BYTES: usize = 160;
/// Kept free for the line that counts the rest, less the names in that line.
const TAIL_BYTES: usize = 80;
/// In a longer list, notes and fixes would crowd out the errors.
pub const DETAILED: usize = 10;
const HOW_TO_SEE: &str = "(lsphook check lists them)";

/// What is left of a report's caps.
pub struct Room {
    pub bytes: usize,
    pub findings: usize,
    pub per_file: usize,
}

#[derive(Default)]
pub struct Fitted {
    pub lines: Vec<String>,
    /// The indices of the items that have a line of their own.
    pub listed: BTreeSet<usize>,
    /// How many items are in no line at all, not even a group's.
    left_out: usize,
}

/// What the findings of a group have in common. These are tried in this order.
#[derive(Clone, Copy)]
enum Grouping {
    Nothing,
    Message,
    Code,
}

impl Room {
    pub fn take(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_sub(bytes);
    }

    /// Lays the items out, and takes the room that their lines need.
    pub fn fit(&mut self, items: &[&ReportItem], with_fixes: bool, folder: &Path) -> Fitted {
        let mut fitted = Fitted::default();
        for grouping in [Grouping::Nothing, Grouping::Message, Grouping::Code] {
            fitted = Layout::new(self, items, with_fixes, folder).lay_out(&group(items, grouping));
            if fitted.left_out == 0 {
                break;
            }
        }
        self.take(size(&fitted.lines));
        self.findings -= fitted.listed.len();
        fitted
    }
}

/// One attempt at laying groups out. A group is a list of indices into `items`.
struct Layout<'a> {
    room: &'a Room,
    items: &'a [&'a ReportItem],
    with_fixes: bool,
    folder: &'a Path,
    spare_bytes: usize,
    listed: BTreeSet<usize>,
    listed_per_file: HashMap<&'a AbsPath, usize>,
    /// The files that no line names yet, each with the room that its name needs.
    unnamed: BTreeMap<&'a AbsPath, usize>,
    unnamed_bytes: usize,
    /// The names of all files fit in half of the room.
    can_name_all: bool,
}

impl<'a> Layout<'a> {
    fn new(
        room: &'a Room,
        items: &'a [&'a ReportItem],
        with_fixes: bool,
        folder: &'a Path,
    ) -> Self {
        let unnamed: BTreeMap<_, _> =
            items.iter().map(|item| (&item.file, item.name(folder).len() + 2)).collect();
        let unnamed_bytes = unnamed.values().sum();
        Self {
            room,
            items,
            with_fixes,
            folder,
            spare_bytes: room.bytes,
            listed: BTreeSet::new(),
            listed_per_file: HashMap::new(),
            unnamed,
            unnamed_bytes,
            can_name_all: unnamed_bytes <= room.bytes / 2,
        }
    }

    /// The groups that name a further file are placed first, and then the others.
    fn lay_out(mut self, groups: &[Vec<usize>]) -> Fitted {
        let is_detailed = groups.len() <= DETAILED;
        let mut placed = BTreeMap::new();
        for is_first_round in [true, false] {
            for (number, group) in groups.iter().enumerate() {
                let is_due = if is_first_round {
                    group.iter().any(|index| self.unnamed.contains_key(&self.items[*index].file))
                } else {
                    self.can_name_all || self.unnamed.is_empty()
                };
                let is_last = placed.len() + 1 == groups.len();
                if is_due
                    && !placed.contains_key(&number)
                    && let Some(lines) = self.place(group, is_detailed, is_last)
                {
                    placed.insert(number, lines);
                }
            }
        }
        let mut rest = Vec::new();
        for (number, group) in groups.iter().enumerate() {
            if !placed.contains_key(&number) {
                rest.extend(group.iter().map(|index| self.items[*index]));
            }
        }
        let mut lines: Vec<_> = placed.into_values().flatten().collect();
        if !rest.is_empty() {
            lines.push(self.tail(&rest));
        }
        Fitted { lines, listed: self.listed, left_out: rest.len() }
    }

    /// Gives the group's lines, if there is room for them beside the names that are still owed.
    fn place(&mut self, group: &[usize], is_detailed: bool, is_last: bool) -> Option<Vec<String>> {
        let examples = self.examples(group);
        if examples.is_empty() {
            return None;
        }
        let mut lines = Vec::new();
        let mut named = BTreeSet::new();
        for item in examples.iter().map(|index| self.items[*index]) {
            let has_details = is_detailed && lines.is_empty();
            named.insert(&item.file);
            lines.push(item.headline(self.folder));
            lines.extend(item.source_line());
            if has_details && self.with_fixes {
                lines.extend(item.fix_lines(self.folder));
            }
            if has_details {
                lines.extend(item.note_lines(self.folder));
            }
        }
        let others = group.iter().filter(|index| !examples.contains(index));
        let others = Vec::from_iter(others.map(|index| self.items[*index]));
        if !others.is_empty() {
            let places = self.places(&others, &mut named);
            lines.push(format!("    and {} more like this, at {places}", others.len()));
        }

        let named_bytes: usize = named.iter().filter_map(|file| self.unnamed.get(file)).sum();
        let owed_bytes = TAIL_BYTES + (self.unnamed_bytes - named_bytes).min(self.room.bytes / 2);
        let kept_bytes = if is_last { 0 } else { owed_bytes.min(self.room.bytes * 2 / 3) };
        if size(&lines) + kept_bytes > self.spare_bytes {
            return None;
        }
        self.spare_bytes -= size(&lines);
        self.unnamed_bytes -= named_bytes;
        for file in named {
            self.unnamed.remove(file);
        }
        for index in examples {
            *self.listed_per_file.entry(&self.items[index].file).or_default() += 1;
            self.listed.insert(index);
        }
        Some(lines)
    }

    /// The items that get a line of their own. The first in a file goes before the second in another.
    fn examples(&self, group: &[usize]) -> Vec<usize> {
        let mut counts = HashMap::new();
        let mut ranked = Vec::new();
        for &index in group {
            let file = &self.items[index].file;
            let listed = self.listed_per_file.get(file).copied().unwrap_or_default();
            let count = counts.entry(file).or_insert(listed);
            if *count < self.room.per_file && (*count == 0 || self.can_name_all) {
                ranked.push((*count, index));
            }
            *count += 1;
        }
        ranked.sort_unstable();
        ranked.truncate(EXAMPLES.min(self.room.findings - self.listed.len()));
        let mut examples = Vec::from_iter(ranked.into_iter().map(|(_, index)| index));
        examples.sort_unstable();
        examples
    }

    /// Gives `a.py:7,9,12; b.py:3`, or with some left out `a.py:7,...; b.py:3... (12 files)`. Adds
    /// the files that it names to `named`.
    fn places(&self, items: &[&'a ReportItem], named: &mut BTreeSet<&'a AbsPath>) -> String {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for item in items {
            files.entry(&item.file).or_default().push(*item);
        }
        let mut parts = Vec::new();
        let mut bytes = 0;
        let mut shown = 0;
        for (file, items) in &files {
            let mut part = items[0].place(self.folder);
            if bytes + part.len() > PLACES_BYTES.max(self.spare_bytes / 2) && !self.can_name_all {
                break;
            }
            shown += 1;
            for item in &items[1..] {
                if part.len() >= PLACES_BYTES / files.len() {
                    part += ",...";
                    break;
                }
                part += &format!(",{}", item.finding.start.line);
                shown += 1;
            }
            bytes += part.len() + 2;
            named.insert(file);
            parts.push(part);
        }
        let text = parts.join("; ");
        if parts.len() < files.len() {
            format!("{text}... ({} files) {HOW_TO_SEE}", files.len())
        } else if shown < items.len() {
            format!("{text} {HOW_TO_SEE}")
        } else {
            text
        }
    }

    /// Counts the rest, and names as many of their files as fit, the unnamed ones first.
    fn tail(&self, rest: &[&ReportItem]) -> String {
        let mut files = BTreeMap::new();
        for item in rest {
            files.insert((!self.unnamed.contains_key(&item.file), &item.file), item);
        }
        let mut spare_bytes = self.spare_bytes.saturating_sub(TAIL_BYTES);
        let mut names = Vec::new();
        for item in files.values() {
            let name = item.name(self.folder);
            if name.len() + 2 > spare_bytes {
                break;
            }
            spare_bytes -= name.len() + 2;
            names.push(name);
        }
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

/// Gives the groups in the order of their first items.
fn group(items: &[&ReportItem], grouping: Grouping) -> Vec<Vec<usize>> {
    let mut alike = BTreeMap::<_, Vec<usize>>::new();
    for (index, item) in items.iter().enumerate() {
        let cause = match grouping {
            Grouping::Nothing => index.to_string(),
            Grouping::Message => item.message(),
            Grouping::Code if item.finding.code.is_empty() => without_quotations(&item.message()),
            Grouping::Code => item.tags[0].clone(),
        };
        alike.entry((item.finding.severity, cause)).or_default().push(index);
    }
    let mut groups = Vec::new();
    for group in alike.into_values() {
        if group.len() < LEAST_GROUP {
            groups.extend(group.into_iter().map(|index| vec![index]));
        } else {
            groups.push(group);
        }
    }
    groups.sort();
    groups
}

fn without_quotations(message: &str) -> String {
    message.split(['"', '\'', '`']).step_by(2).collect()
}
