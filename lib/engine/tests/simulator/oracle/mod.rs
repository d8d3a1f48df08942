//! Knows every write as it happens, and so whose each error is.

mod judge;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

pub use self::judge::Occasion;
use crate::desk::Way;
use crate::history::AGENTS;
use crate::project::{
    Error, FIRST_IN_PACKAGE, FileNumber, Kind, Line, Name, Package, Tree, package,
};

/// An agent, or `None` for the person and for what was there before.
pub type Who = Option<usize>;

/// How often a stop was held to an error's one owner, and how often the error had several.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub reports: u64,
    pub certain: u64,
    pub uncertain: u64,
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.reports += other.reports;
        self.certain += other.certain;
        self.uncertain += other.uncertain;
    }
}

/// One unbroken existence of an error.
#[derive(Clone, Default)]
struct Life {
    /// More than one where no observer of the disk could tell.
    owners: BTreeSet<Who>,
    told: BTreeSet<usize>,
    held: BTreeSet<usize>,
    /// Who was told of it, or held for it, in an earlier life whose end they may not have heard of.
    told_before: BTreeSet<(usize, bool)>,
    /// Who ended it, and whether by deleting its file.
    ended: Option<(Who, bool)>,
    /// It ended beside a syntax error, which for all that a checker can say is hiding it. Or the
    /// person emptied its file, as an editor does while it saves.
    may_seem_hidden: bool,
    has_moved: bool,
    /// The checkers have had their time to see it where it is.
    is_settled: bool,
    was_hidden: bool,
}

/// What the disk has held while a hook waited.
pub struct Window {
    ever: BTreeSet<(Line, FileNumber, u32)>,
    /// The visible errors that never changed.
    throughout: BTreeSet<(Line, FileNumber)>,
    owners: BTreeMap<Line, BTreeSet<Who>>,
}

#[derive(Default)]
pub struct Oracle {
    lives: BTreeMap<Line, Life>,
    /// Everyone who has ever owned each error.
    writers: BTreeMap<Line, BTreeSet<Who>>,
    emptied: BTreeSet<(Who, Line)>,
    deleters: BTreeSet<(Line, Who)>,
    spellings: BTreeMap<Line, u32>,
    /// Who put each line there, sound or not.
    typists: BTreeMap<Line, BTreeSet<Who>>,
    /// Who has changed what defines each name in each package.
    definers: BTreeSet<(Name, Package, Who)>,
    /// The package that each line is in.
    packages: BTreeMap<Line, Package>,
    /// Who has written in each package.
    workers: BTreeSet<(Package, Who)>,
    /// Those who wrote while each one's own write was half done.
    overlaps: BTreeMap<Who, BTreeSet<Who>>,
    has_heard_of_end: BTreeSet<(usize, Line)>,
    windows: [Option<Window>; AGENTS],
    /// The checkers that the agent has been told are behind, and not yet that they have caught up.
    behind: [BTreeSet<&'static str>; AGENTS],
    /// Since its last write, it has been told that something is not checked.
    is_warned: [bool; AGENTS],
    was_told_of_failure: [bool; AGENTS],
    pub totals: Totals,
}

fn everyone() -> BTreeSet<Who> {
    (0..AGENTS).map(Some).chain([None]).collect()
}

type Errors = BTreeMap<Line, Error>;

fn by_line(tree: &Tree) -> Errors {
    tree.unspelled().errors(true).into_iter().map(|error| (error.line, error)).collect()
}

impl Oracle {
    pub fn new(disk: &Tree) -> Self {
        let mut oracle = Self::default();
        oracle.write(None, &Tree::default(), disk, &Way::Edit);
        for life in oracle.lives.values_mut() {
            life.owners = [None].into();
        }
        oracle
    }

    pub fn write(&mut self, who: Who, before: &Tree, after: &Tree, way: &Way) {
        if let Some(agent) = who {
            self.is_warned[agent] &= before == after;
        }
        self.workers.extend(before.differing(after).into_iter().map(|file| (package(file), who)));
        self.packages.extend(after.placed().map(|(file, line)| (line.unspelled(), package(file))));
        self.follow(who, &before.unspelled(), &after.unspelled(), way);
        self.respell(who, before, after, way);
    }

    /// A rename can be followed only from a message that shows to another that does.
    fn respell(&mut self, who: Who, before: &Tree, after: &Tree, way: &Way) {
        let (old, new) = (by_line(before), by_line(after));
        for spelled in after.lines() {
            let line = spelled.unspelled();
            let shows = |errors: &BTreeMap<_, Error>| {
                errors.get(&line).is_some_and(|error| !error.is_hidden)
            };
            let last = self.spellings.insert(line, spelled.spelling);
            if last.is_none_or(|last| last == spelled.spelling) {
                continue;
            }
            let typist = (!matches!(way, Way::Git(_))).then_some(who);
            self.typists.entry(line).or_default().extend(typist);
            let life = self.lives.entry(line).or_default();
            // In other words it may be told once more.
            life.told_before
                .extend(std::mem::take(&mut life.told).iter().map(|agent| (*agent, false)));
            if life.was_hidden || !shows(&old) || !shows(&new) {
                *life = Life { owners: everyone(), was_hidden: life.was_hidden, ..Life::default() };
                self.writers.insert(line, everyone());
            }
        }
    }

    fn follow(&mut self, who: Who, before: &Tree, after: &Tree, way: &Way) {
        let (old, new) = (by_line(before), by_line(after));
        for (line, error) in old.iter().filter(|(line, _)| !new.contains_key(line)) {
            let life = self.lives.entry(*line).or_default();
            life.is_settled = false;
            life.ended =
                Some((who, !after.0.contains_key(&error.file) && !matches!(way, Way::Git(_))));
            self.deleters.extend((!after.0.contains_key(&error.file)).then_some((*line, who)));
            life.may_seem_hidden = who.is_none() && after.0.get(&error.file) == Some(&Vec::new());
            // Git cannot bring back as its own what was mended before any check had seen it.
            if life.told.is_empty() && !matches!(way, Way::Git(_)) {
                self.writers.entry(*line).or_default().insert(None);
            }
            if error.is_hidden {
                self.writers.insert(*line, everyone());
                life.owners = everyone();
            }
        }
        if new.keys().any(|line| line.kind.masks()) {
            let is_known_gone =
                |line: &Line| self.has_heard_of_end.iter().any(|heard| heard.1 == *line);
            let ended = self.lives.iter_mut().filter(|(line, _)| !new.contains_key(line));
            for (line, life) in ended {
                life.may_seem_hidden |= !is_known_gone(line);
            }
        }
        for line in after.lines().filter(|_| !matches!(way, Way::Git(_))) {
            if before.lines().all(|old| old != line) || self.emptied.contains(&(who, *line)) {
                self.typists.entry(*line).or_default().insert(who);
            }
        }
        let unmasks = old.iter().any(|(line, error)| {
            line.kind.masks() && new.get(line).is_none_or(|now| now.file != error.file)
        });
        for line in before.lines().chain(after.lines()) {
            let is_in =
                |tree: &Tree| tree.placed().find(|(_, own)| *own == line).map(|(file, _)| file);
            if let Kind::Defines(name) = line.kind
                && is_in(before) != is_in(after)
            {
                self.definers.insert((name, self.packages[line], who));
            }
        }
        for (line, error) in &new {
            let earlier = old.get(line);
            if earlier.is_none() {
                let mut owners = self.owners_of_new(who, error, way);
                // An error that is alike has gone from another file, so this may be that one.
                for (other, writers) in &self.writers {
                    if other.is_alike(line) && !new.contains_key(other) {
                        owners.extend(writers);
                    }
                }
                let last = self.lives.remove(line).unwrap_or_default();
                let said = last
                    .told
                    .iter()
                    .map(|agent| (*agent, false))
                    .chain(last.held.iter().map(|agent| (*agent, true)));
                let mut told_before: BTreeSet<_> = said.chain(last.told_before).collect();
                told_before.retain(|(agent, _)| !self.has_heard_of_end.contains(&(*agent, *line)));
                self.has_heard_of_end.retain(|(_, ended)| ended != line);
                self.lives.insert(*line, Life { owners, told_before, ..Life::default() });
            }
            let life = self.lives.entry(*line).or_default();
            let is_unseen = error.is_hidden || earlier.is_some_and(|earlier| earlier.is_hidden);
            let has_moved = earlier.is_none_or(|earlier| earlier.file != error.file);
            life.has_moved |= has_moved && earlier.is_some();
            life.is_settled &= !has_moved;
            // Git has put it where it stands in a commit, so whoever wrote that owns it too.
            if let (true, Way::Git(commit)) = (has_moved, way)
                && by_line(commit).get(line).is_some_and(|there| there.file == error.file)
            {
                life.owners.extend(self.writers.get(line).into_iter().flatten());
            }
            // For a while it was in no file at all.
            if self.emptied.contains(&(who, *line)) && has_moved {
                life.owners.insert(who);
            }
            let is_typed = earlier.is_none()
                && matches!(way, Way::Edit | Way::OwnCommit)
                && line.kind == Kind::Wrong;
            // Behind a syntax error, only an agent's own line shows whose an error is.
            life.was_hidden |= is_unseen;
            if life.was_hidden && has_moved && !(is_typed && who.is_some()) {
                *life = Life { owners: everyone(), was_hidden: true, ..Life::default() };
            }
            // No checker says which package's name an error is about.
            for &(name, place, definer) in &self.definers {
                let is_elsewhere = place != package(error.file);
                if (is_unseen || (life.was_hidden && is_elsewhere))
                    && line.kind.needs() == Some(name)
                {
                    life.owners.insert(definer);
                }
            }
            // For all that a checker can say, the syntax error was hiding it.
            if unmasks && has_moved {
                life.owners.extend(self.typists.get(line).into_iter().flatten());
            }
            self.writers.entry(*line).or_default().extend(&life.owners);
        }
        self.confuse_alike(who, &old, &new, way);
        self.emptied.retain(|(by, _)| *by != who);
        if let Some(authors) = self.overlaps.remove(&who) {
            self.blur(&authors);
        }
    }

    /// An error that ends while its author has put one like it elsewhere seems to have moved there.
    /// So do the two that a merge brings together, for a moment.
    fn confuse_alike(&mut self, who: Who, old: &Errors, new: &Errors, way: &Way) {
        let is_git = matches!(way, Way::Git(_));
        for (line, error) in new {
            for other in old.keys().chain(new.keys()).filter(|other| other.is_alike(line)) {
                let was_seen = old.get(other).is_some_and(|other| !other.is_hidden);
                let has_ended = new.get(other).is_none_or(|other| other.is_hidden && was_seen);
                let could_have_moved =
                    error.is_hidden || self.workers.contains(&(package(error.file), who));
                let is_merged = is_git && !(old.contains_key(line) && old.contains_key(other));
                if is_merged || (has_ended && could_have_moved) {
                    let other = self.lives[other].clone();
                    let life = self.lives.entry(*line).or_default();
                    life.owners.extend(other.owners.into_iter().chain([who, None]));
                    self.writers.entry(*line).or_default().extend(&life.owners);
                }
            }
        }
    }

    fn owners_of_new(&self, who: Who, error: &Error, way: &Way) -> BTreeSet<Who> {
        let last = self.lives.get(&error.line);
        let writers = || self.writers.get(&error.line).cloned().unwrap_or([None].into());
        let earlier = || last.map(|life| life.owners.clone()).unwrap_or_default();
        let ended = last.and_then(|life| life.ended);
        match way {
            Way::Git(commit) if by_line(commit).contains_key(&error.line) => {
                let is_hidden_there = by_line(commit)[&error.line].is_hidden;
                if is_hidden_there { everyone() } else { writers() }
            }
            // No check may have seen it in the file that was deleted.
            Way::Restore if last.is_some_and(|life| life.has_moved) => &writers() | &[who].into(),
            Way::Restore if ended == Some((who, true)) => earlier(),
            // It has been back since it was deleted, perhaps between two looks.
            Way::Restore if self.deleters.contains(&(error.line, who)) => {
                &writers() | &[who].into()
            }
            // If no check came between, nothing shows that its own author mended it for a while.
            _ if ended.is_some_and(|(by, _)| by == who) => &earlier() | &[who].into(),
            _ if last.is_some_and(|life| life.may_seem_hidden) => &earlier() | &[who].into(),
            _ => [who].into(),
        }
    }

    /// These authors' writes were found in one look, so nothing shows their order.
    pub fn blur(&mut self, authors: &BTreeSet<Who>) {
        for (line, life) in self.lives.iter_mut().filter(|(_, life)| !life.is_settled) {
            for &author in authors {
                let may_have_caused = match line.kind {
                    Kind::Uses(_) => self.workers.contains(&(self.packages[line], author)),
                    Kind::Imports(_) => true,
                    _ => false,
                };
                if may_have_caused {
                    life.owners.insert(author);
                    self.writers.entry(*line).or_default().insert(author);
                }
            }
        }
    }

    /// What was hidden in a half-written file seems to come with the rest of its text.
    pub fn empty(&mut self, who: Who, tree: &Tree, files: &BTreeSet<FileNumber>) {
        let tree = tree.unspelled();
        self.workers.extend(files.iter().map(|file| (package(*file), who)));
        self.emptied.extend(
            tree.placed().filter(|placed| files.contains(&placed.0)).map(|placed| (who, *placed.1)),
        );
        for error in tree.errors(true).iter().filter(|error| files.contains(&error.file)) {
            let life = self.lives.entry(error.line).or_default();
            let is_in_package = error.file >= FIRST_IN_PACKAGE;
            if error.is_hidden && !life.is_settled {
                life.owners = everyone();
            } else if error.line.kind.masks() && is_in_package {
                // One syntax error has taken the place of another.
                life.owners.insert(who);
            }
        }
    }

    pub fn blur_next_write(&mut self, authors: &BTreeSet<Who>) {
        for who in authors {
            self.overlaps.entry(*who).or_default().extend(authors);
        }
    }

    /// The disk holds this, if only for a moment. `tree` is the same without half-done writes.
    pub fn see(&mut self, disk: &Tree, tree: &Tree) {
        let (spelled, real) = (disk.errors(true), by_line(tree));
        let errors = disk.unspelled().errors(true);
        // A move behind a half-written file cannot be followed.
        for error in errors.iter().filter(|error| error.is_hidden) {
            let is_cut_off = real.get(&error.line).is_some_and(|real| !real.is_hidden);
            if let Some(life) = self
                .lives
                .get_mut(&error.line)
                .filter(|life| life.has_moved && !life.is_settled && is_cut_off)
            {
                life.owners = everyone();
            }
        }
        for window in self.windows.iter_mut().flatten() {
            window.ever.extend(spelled.iter().map(|error| (error.line, error.file, error.row)));
            window.throughout.retain(|placed| {
                real.contains_key(&placed.0)
                    && errors.iter().any(|e| !e.is_hidden && (e.line, e.file) == *placed)
            });
            for error in &errors {
                let life = self.lives.get(&error.line).filter(|_| real.contains_key(&error.line));
                let owners = match error.line.kind {
                    Kind::Truncated(agent) => [Some(agent)].into(),
                    _ => life.map_or_else(everyone, |life| life.owners.clone()),
                };
                window.owners.entry(error.line).or_default().extend(owners);
            }
        }
    }

    pub fn hook_arrives(&mut self, agent: usize, disk: &Tree, tree: &Tree) {
        let throughout = by_line(disk).values().map(|error| (error.line, error.file)).collect();
        self.windows[agent] = Some(Window { ever: [].into(), throughout, owners: [].into() });
        self.see(disk, tree);
    }
}
