//! One agent's tool calls, and the claim that they give the agent on a changed file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::Activity;
use crate::ids::Time;
use crate::input::{Rewrite, ToolCall};

/// A file's time comes from a clock that may lag this much.
const CLOCK_LAG: Duration = Duration::from_millis(10);
/// A formatter's hook has written its file within this long of the agent's edit.
const FORMATTER_TIME: Duration = Duration::from_secs(15);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Calls {
    open: Vec<OpenCall>,
    /// Since when a command that has outlived its call may be writing.
    background: Option<Time>,
    /// When this turn's finished commands ran.
    finished: Vec<Range<Time>>,
    /// The files of finished calls that the harness's other hooks may still be formatting.
    just_written: BTreeMap<AbsPath, JustWritten>,
}

/// A call that has begun and is not known to be over.
#[derive(Clone, Serialize, Deserialize)]
struct OpenCall {
    began: Time,
    call: ToolCall,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct JustWritten {
    at: Time,
    /// The harness will say when all hooks of the call have ended.
    awaits_batch_end: bool,
}

/// What is known of how a file came to change.
#[derive(Clone, Copy, Default)]
pub struct Evidence<'a> {
    /// `None` for a change to installed packages.
    pub file: Option<&'a AbsPath>,
    /// When the file was written, if earlier scans may have missed that.
    pub missed_at: Option<Time>,
    pub rewrite: Option<Rewrite>,
}

/// How good an agent's claim on a change is, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// A command of the agent's has outlived its call.
    Background,
    /// A command of the agent's is running.
    Command,
    /// The file was written again straight after the agent's edit, as a formatter's hook does.
    FollowedEdit,
    /// The file was written while a command of the agent's ran, which has ended since.
    Coincided,
    /// A running command has the file's name in it.
    Mentioned,
    /// A running tool names the file.
    Named,
}

impl Calls {
    pub fn open(&mut self, now: Time, call: &ToolCall) {
        if call.writes.is_empty() && call.command.is_none() {
            return;
        }
        let is_same = |open: &OpenCall| call.id.is_some() && open.call.id == call.id;
        let began = self.open.iter().find(|open| is_same(open)).map_or(now, |open| open.began);
        self.open.retain(|open| !is_same(open));
        self.open.push(OpenCall { began, call: ToolCall { shown: Vec::new(), ..call.clone() } });
    }

    /// Calls with no id run one at a time, and so do calls that name their files. Any such call
    /// that is still open when another begins has failed without a hook.
    pub fn close_earlier(&mut self, now: Time, next: &ToolCall) {
        self.close_if(now, |OpenCall { call, .. }| {
            call.command.is_none() || call.id.is_none() || call.id == next.replaces
        });
    }

    /// Closes the call. A call with the same id that began after `admitted` stays open.
    pub fn close(&mut self, now: Time, call: &ToolCall, admitted: Time, awaits_batch_end: bool) {
        if call.command.as_ref().is_some_and(|command| command.is_background) {
            self.background.get_or_insert(now);
        }
        self.close_if(now, |open| {
            let is_replaced = open.call.id.is_some() && open.call.id == call.replaces;
            open.began <= admitted && (open.call.id == call.id || is_replaced)
        });
        self.just_written.retain(|_, written| now - written.at <= FORMATTER_TIME);
        for file in &call.writes {
            self.just_written.insert(file.clone(), JustWritten { at: now, awaits_batch_end });
        }
    }

    /// All calls have ended, and so have their hooks.
    pub fn close_all(&mut self, now: Time) {
        self.close_if(now, |_| true);
        self.just_written.clear();
    }

    pub fn end_turn(&mut self) {
        self.open.clear();
        self.finished.clear();
        self.just_written.clear();
    }

    fn close_if(&mut self, now: Time, is_over: impl Fn(&OpenCall) -> bool) {
        for closed in self.open.extract_if(.., |open| is_over(open)) {
            if closed.call.command.is_some() {
                self.finished.push(closed.began - CLOCK_LAG..now);
            }
        }
    }

    pub fn note_background(&mut self, now: Time) {
        self.background.get_or_insert(now);
    }

    pub fn end_background(&mut self) {
        self.background = None;
    }

    /// The agent's strongest claim on a change, and since when that claim has held.
    pub fn claim_on(&self, evidence: Evidence<'_>) -> Option<(Strength, Time)> {
        let Evidence { file, missed_at, .. } = evidence;
        let is_after = |began: Time| missed_at.is_none_or(|written| began - CLOCK_LAG <= written);
        let mut claims = Vec::new();
        for OpenCall { began, call } in &self.open {
            if file.is_some_and(|file| call.writes.contains(file)) {
                claims.push((Strength::Named, *began));
            } else if let Some(command) = &call.command {
                if file.is_some_and(|file| command.mentions(file)) {
                    claims.push((Strength::Mentioned, *began));
                } else if is_after(*began) {
                    claims.push((Strength::Command, *began));
                }
            }
        }
        for ran in &self.finished {
            if missed_at.is_some_and(|written| ran.contains(&written)) {
                claims.push((Strength::Coincided, ran.start));
            }
        }
        if let Some(since) = self.background.filter(|since| is_after(*since)) {
            claims.push((Strength::Background, since));
        }
        if let Some(edited) = self.edit_followed_by(evidence) {
            claims.push((Strength::FollowedEdit, edited));
        }
        claims.into_iter().max()
    }

    /// When the agent made the edit that this change seems to be the formatting of. Where no hook
    /// marks the end of the other hooks, a person's change is told apart by the words that it adds.
    fn edit_followed_by(&self, evidence: Evidence<'_>) -> Option<Time> {
        let edit = self.just_written.get(evidence.file?)?;
        let rewrite = evidence.rewrite?;
        let answers_with_edit = rewrite.at - edit.at <= FORMATTER_TIME;
        (answers_with_edit && (edit.awaits_batch_end || !rewrite.adds_words)).then_some(edit.at)
    }

    pub fn just_written(&self) -> impl Iterator<Item = &AbsPath> {
        self.just_written.keys()
    }

    pub fn activity(&self) -> Activity {
        let mut activity = Activity::default();
        let mut starts = Vec::new();
        for OpenCall { began, call } in &self.open {
            activity.named.extend(call.writes.iter().cloned());
            activity.added.extend(call.adds.iter().cloned());
            if let Some(command) = &call.command {
                activity.commands.extend([command.text(), "\n"]);
                starts.push(*began);
            }
        }
        activity.running_since = starts.into_iter().min().or(self.background);
        activity
    }

    /// Since when a command has been running that may run `lsphook`.
    pub fn running_lsphook(&self) -> Option<Time> {
        let runs_it = |open: &&OpenCall| {
            open.call.command.as_ref().is_some_and(|command| command.runs_lsphook)
        };
        self.open.iter().filter(runs_it).map(|open| open.began).max()
    }

    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn has_command(&self) -> bool {
        self.background.is_some() || self.open.iter().any(|open| open.call.command.is_some())
    }

    pub fn write_announced(&self) -> Option<Time> {
        self.open.iter().filter(|open| open.call.command.is_none()).map(|open| open.began).max()
    }
}
