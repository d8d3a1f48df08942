//! Knows every write as it happens, and so whose each error is. Judges each report by the promises.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use lsphook_model::event::Report;

use crate::broker::number;
use crate::desk::Way;
use crate::history::AGENTS;
use crate::project::{Error, FileNumber, Kind, Line, Tree};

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
    /// The agents that have changed what defines each name.
    definers: BTreeSet<(u8, Who)>,
    /// Those who wrote while each one's own write was half done.
    overlaps: BTreeMap<Who, BTreeSet<Who>>,
    has_heard_of_end: BTreeSet<(usize, Line)>,
    windows: [Option<Window>; AGENTS],
    /// The agent has been told that a checker is behind, and not yet that it has caught up.
    is_behind: [bool; AGENTS],
    /// Since its last write, it has been told that something is not checked.
    is_warned: [bool; AGENTS],
    was_told_of_failure: [bool; AGENTS],
    pub totals: Totals,
}

fn everyone() -> BTreeSet<Who> {
    (0..AGENTS).map(Some).chain([None]).collect()
}

fn by_line(tree: &Tree) -> BTreeMap<Line, Error> {
    tree.unspelled().errors(true).into_iter().map(|error| (error.line, error)).collect()
}

impl Oracle {
    pub fn new(disk: &Tree) -> Self {
        let mut oracle = Self::default();
        oracle.write(None, &Tree::default(), disk, &Way::Edit);
        oracle.lives.values_mut().for_each(|life| life.owners = [None].into());
        oracle
    }

    pub fn write(&mut self, who: Who, before: &Tree, after: &Tree, way: &Way) {
        who.into_iter().for_each(|agent| self.is_warned[agent] &= before == after);
        self.follow(who, &before.unspelled(), &after.unspelled(), way);
        self.respell(who, before, after, way);
    }

    /// A rename can be followed only from a message that shows to another that does.
    fn respell(&mut self, who: Who, before: &Tree, after: &Tree, way: &Way) {
        let (old, new) = (by_line(before), by_line(after));
        for spelled in after.lines() {
            let line = spelled.unspelled();
            let shows =
                |errors: &BTreeMap<_, Error>| errors.get(&line).is_some_and(|it| !it.is_hidden);
            let last = self.spellings.insert(line, spelled.spelling);
            if last.is_none_or(|it| it == spelled.spelling) {
                continue;
            }
            let typist = (!matches!(way, Way::Git(_))).then_some(who);
            self.typists.entry(line).or_default().extend(typist);
            let life = self.lives.entry(line).or_default();
            // In other words it may be told once more.
            life.told_before.extend(std::mem::take(&mut life.told).iter().map(|it| (*it, false)));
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
        if after.lines().any(|line| line.kind == Kind::Garbled) {
            let is_known_gone = |line: &Line| self.has_heard_of_end.iter().any(|it| it.1 == *line);
            let ended = self.lives.iter_mut().filter(|(line, _)| !new.contains_key(line));
            ended.for_each(|(line, life)| life.may_seem_hidden |= !is_known_gone(line));
        }
        for line in after.lines().filter(|_| !matches!(way, Way::Git(_))) {
            if before.lines().all(|it| it != line) || self.emptied.contains(&(who, *line)) {
                self.typists.entry(*line).or_default().insert(who);
            }
        }
        let unmasks = old.iter().any(|(line, error)| {
            line.kind == Kind::Garbled && new.get(line).is_none_or(|it| it.file != error.file)
        });
        for line in before.lines().chain(after.lines()) {
            let is_in =
                |tree: &Tree| tree.0.iter().find(|(_, it)| it.contains(line)).map(|it| *it.0);
            if let Kind::Defines(name) = line.kind
                && is_in(before) != is_in(after)
            {
                self.definers.insert((name, who));
            }
        }
        for (line, error) in &new {
            let earlier = old.get(line);
            if earlier.is_none() {
                let owners = self.owners_of_new(who, error, way);
                let last = self.lives.remove(line).unwrap_or_default();
                let said = last
                    .told
                    .iter()
                    .map(|it| (*it, false))
                    .chain(last.held.iter().map(|it| (*it, true)));
                let mut told_before: BTreeSet<_> = said.chain(last.told_before).collect();
                told_before.retain(|(agent, _)| !self.has_heard_of_end.contains(&(*agent, *line)));
                self.has_heard_of_end.retain(|(_, ended)| ended != line);
                self.lives.insert(*line, Life { owners, told_before, ..Life::default() });
            }
            let life = self.lives.entry(*line).or_default();
            let is_unseen = error.is_hidden || earlier.is_some_and(|it| it.is_hidden);
            let has_moved = earlier.is_none_or(|it| it.file != error.file);
            life.has_moved |= has_moved && earlier.is_some();
            // Git has put it where it stands in a commit, so whoever wrote that owns it too.
            if let (true, Way::Git(commit)) = (has_moved, way)
                && by_line(commit).get(line).is_some_and(|it| it.file == error.file)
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
            if let (true, Kind::Uses(name)) = (is_unseen, line.kind) {
                life.owners.extend(self.definers.iter().filter(|it| it.0 == name).map(|it| it.1));
            }
            // For all that a checker can say, the syntax error was hiding it.
            if unmasks && has_moved {
                life.owners.extend(self.typists.get(line).into_iter().flatten());
            }
            self.writers.entry(*line).or_default().extend(&life.owners);
        }
        self.emptied.retain(|(by, _)| *by != who);
        if let Some(authors) = self.overlaps.remove(&who) {
            self.blur(&authors);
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
        for (line, life) in self.lives.iter_mut().filter(|(it, _)| matches!(it.kind, Kind::Uses(_)))
        {
            life.owners.extend(authors);
            self.writers.entry(*line).or_default().extend(authors);
        }
    }

    /// What was hidden in a half-written file seems to come with the rest of its text.
    pub fn empty(&mut self, who: Who, tree: &Tree, files: &BTreeSet<FileNumber>) {
        let tree = tree.unspelled();
        self.emptied
            .extend(tree.placed().filter(|it| files.contains(&it.0)).map(|it| (who, *it.1)));
        for error in tree.errors(true).iter().filter(|it| it.is_hidden && files.contains(&it.file))
        {
            self.lives.entry(error.line).or_default().owners = everyone();
        }
    }

    pub fn blur_next_write(&mut self, authors: &BTreeSet<Who>) {
        authors.iter().for_each(|who| self.overlaps.entry(*who).or_default().extend(authors));
    }

    /// The disk holds this, if only for a moment. `tree` is the same without half-done writes.
    pub fn see(&mut self, disk: &Tree, tree: &Tree) {
        let (spelled, real) = (disk.errors(true), by_line(tree));
        let errors = disk.unspelled().errors(true);
        for window in self.windows.iter_mut().flatten() {
            window.ever.extend(spelled.iter().map(|it| (it.line, it.file, it.row)));
            window.throughout.retain(|it| {
                real.contains_key(&it.0)
                    && errors.iter().any(|e| !e.is_hidden && (e.line, e.file) == *it)
            });
            for error in &errors {
                let owners = self
                    .lives
                    .get(&error.line)
                    .filter(|_| real.contains_key(&error.line))
                    .map_or_else(everyone, |it| it.owners.clone());
                window.owners.entry(error.line).or_default().extend(owners);
            }
        }
    }

    pub fn hook_arrives(&mut self, agent: usize, disk: &Tree, tree: &Tree) {
        let throughout = by_line(disk).values().map(|it| (it.line, it.file)).collect();
        self.windows[agent] = Some(Window { ever: [].into(), throughout, owners: [].into() });
        self.see(disk, tree);
    }

    pub fn judge(
        &mut self,
        agent: usize,
        report: &Report,
        occasion: &Occasion,
    ) -> Result<(), String> {
        let window = self.windows[agent].take().expect("a hook is waiting");
        self.totals.reports += 1;
        let mut listed = BTreeSet::new();
        for it in &report.diagnostics {
            let is_it = |(line, file, row): &&(Line, _, _)| {
                (line.to_string(), *file, *row) == (it.text.clone(), number(&it.file), it.line)
            };
            let (line, file, _) =
                *window.ever.iter().find(is_it).ok_or(format!("`{}` is stale", it.text))?;
            let line = line.unspelled();
            let life = self.lives.entry(line).or_default();
            let is_own =
                window.owners[&line].contains(&Some(agent)) || life.owners.contains(&Some(agent));
            // Neither a read nor a checker that has crashed waits to see where a line came from.
            let is_untraced =
                life.has_moved && (occasion.has_read.contains(&file) || occasion.has_crashed);
            let is_hedged = occasion.has_crashed && report.text.contains("unknown origin");
            let is_due = is_own || is_hedged || occasion.has_read.contains(&file);
            let has_failed =
                report.text.contains("not checked:") || self.was_told_of_failure[agent];
            if !is_due && !(is_untraced && (!occasion.is_stop || has_failed)) {
                return Err(format!("`{line}` is not this agent's"));
            }
            let is_same_life = window.throughout.contains(&(line, file));
            let record = if occasion.is_stop { &mut life.held } else { &mut life.told };

            let is_again = record.contains(&agent)
                && !occasion.is_stop
                && life.owners.len() == 1
                && !is_untraced;
            if !listed.insert(line) || (is_again && is_same_life) {
                return Err(format!("`{line}` is told twice"));
            }
            // Only a check that has run withdraws what the server claims.
            let check_has_run = !occasion.check_has_crashed
                && !report.text.contains("check did not finish")
                && !self.is_warned[agent];
            if occasion.is_stop && line.kind == Kind::Suspect && check_has_run {
                return Err(format!("the turn is held for `{line}`, which the check accepts"));
            }
            if occasion.is_delivered {
                record.insert(agent);
            }
        }
        let text = &report.text;
        if text.contains("unknown origin") && !occasion.has_crashed {
            return Err("a baseline that could be had is called unknown".into());
        }
        let says_behind = text.contains("not checked yet");
        let is_behind = says_behind || (self.is_behind[agent] && !text.contains("caught up"));
        let has_failed = text.contains("not checked:") || self.was_told_of_failure[agent];
        let is_warned = self.is_warned[agent] || (says_behind && occasion.is_stop);
        if occasion.is_delivered {
            (self.is_behind[agent], self.is_warned[agent]) = (is_behind, is_warned);
            self.was_told_of_failure[agent] = has_failed;
        }
        // The next stop must then judge what this one has not.
        let is_deferred = text.contains("still running");
        if is_deferred && (listed.is_empty() || !occasion.is_stop) {
            return Err("a check is put off although no finding holds the turn".into());
        }
        let is_warned = is_warned || is_deferred;
        let may_be_masked = window.owners.keys().any(|line| line.kind == Kind::Garbled);
        if occasion.is_stop && !is_warned && !has_failed && !may_be_masked {
            let ended = self
                .lives
                .iter()
                .filter(|(line, it)| !it.may_seem_hidden && !window.owners.contains_key(line));
            self.has_heard_of_end.extend(ended.map(|(line, _)| (agent, *line)));
        }
        let is_excused = (has_failed && occasion.has_crashed)
            || if occasion.is_stop { is_warned } else { is_behind };
        for (line, file) in window.throughout.iter().filter(|(it, _)| it.kind != Kind::Suspect) {
            let life = &self.lives[line];
            let is_due = occasion.is_stop || occasion.written.contains(file);
            if is_excused || !is_due || !life.owners.contains(&Some(agent)) {
                continue;
            }
            let is_certain = life.owners.len() == 1;
            *if is_certain { &mut self.totals.certain } else { &mut self.totals.uncertain } += 1;
            let was_said = listed.contains(line)
                || life.held.contains(&agent)
                || life.told_before.contains(&(agent, true))
                || life.told_before.contains(&(agent, occasion.is_stop))
                || (!occasion.is_stop && life.told.contains(&agent));
            if is_certain && !was_said {
                return Err(format!("`{line}` is this agent's, and it passes in silence"));
            }
        }
        Ok(())
    }
}

/// What a report answers.
pub struct Occasion {
    pub is_stop: bool,
    pub is_delivered: bool,
    /// The files that the agent's call has just written itself.
    pub written: BTreeSet<FileNumber>,
    pub has_read: BTreeSet<FileNumber>,
    pub has_crashed: bool,
    pub check_has_crashed: bool,
}
