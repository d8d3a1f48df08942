//! One agent's tool calls, and the claim that they give it on a changed file.

use std::ops::Range;
use std::time::Duration;

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};

use super::Activity;
use crate::ids::Time;
use crate::input::ToolCall;

/// A file's time comes from a clock that may lag this much.
const CLOCK_LAG: Duration = Duration::from_millis(10);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Calls {
    /// Those that have begun and are not known to be over, each with when it began.
    open: Vec<(Time, ToolCall)>,
    /// Since when a command that has outlived its call may be writing.
    background: Option<Time>,
    /// When this turn's finished commands ran.
    finished: Vec<Range<Time>>,
}

/// The weakest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Background,
    Command,
    /// The file was written while a command of its own ran, which has ended since.
    Coincided,
    Mentioned,
    Named,
}

impl Calls {
    pub fn open(&mut self, now: Time, call: &ToolCall) {
        if call.writes.is_empty() && call.command.is_none() {
            return;
        }
        let is_same = |open: &ToolCall| open.id.is_some() && open.id == call.id;
        let began = self.open.iter().find(|(_, open)| is_same(open)).map_or(now, |(at, _)| *at);
        self.open.retain(|(_, open)| !is_same(open));
        self.open.push((began, ToolCall { shown: Vec::new(), ..call.clone() }));
    }

    /// Calls with no id run one at a time, and so do calls that name their files. Any such call
    /// that is open when another begins has failed without a word.
    pub fn close_earlier(&mut self, now: Time, next: &ToolCall) {
        self.close_if(now, |_, open| {
            open.command.is_none() || open.id.is_none() || open.id == next.replaces
        });
    }

    /// Closes the call, but no like one that began after `admitted`.
    pub fn close(&mut self, now: Time, call: &ToolCall, admitted: Time) {
        if call.command.as_ref().is_some_and(|command| command.is_background) {
            self.background.get_or_insert(now);
        }
        self.close_if(now, |began, open| {
            began <= admitted
                && (open.id == call.id || (open.id.is_some() && open.id == call.replaces))
        });
    }

    pub fn close_all(&mut self, now: Time) {
        self.close_if(now, |_, _| true);
    }

    pub fn end_turn(&mut self) {
        self.open.clear();
        self.finished.clear();
    }

    fn close_if(&mut self, now: Time, is_over: impl Fn(Time, &ToolCall) -> bool) {
        let closed = self.open.extract_if(.., |(began, call)| is_over(*began, call));
        let commands = closed.filter(|(_, call)| call.command.is_some());
        self.finished.extend(commands.map(|(began, _)| began - CLOCK_LAG..now));
    }

    /// A harness that lists its background commands at the stop has the last word on them.
    pub fn set_background(&mut self, now: Time, is_running: bool) {
        self.background = is_running.then(|| self.background.unwrap_or(now));
    }

    /// How strong the claim is, and since when it has held. See `Sessions::author_of`.
    pub fn claim_on(
        &self,
        file: Option<&AbsPath>,
        written: Option<Time>,
    ) -> Option<(Strength, Time)> {
        let could_have = |began: Time| written.is_none_or(|written| began - CLOCK_LAG <= written);
        let of_open = self.open.iter().filter_map(|(began, call)| {
            let strength = match (&call.command, file) {
                (_, Some(file)) if call.writes.contains(file) => Strength::Named,
                (Some(command), Some(file)) if command.mentions(file) => Strength::Mentioned,
                (Some(_), _) if could_have(*began) => Strength::Command,
                _ => return None,
            };
            Some((strength, *began))
        });
        let during = self.finished.iter().filter(|ran| written.is_some_and(|it| ran.contains(&it)));
        let lingering = self.background.filter(|since| could_have(*since));
        of_open
            .chain(during.map(|ran| (Strength::Coincided, ran.start)))
            .chain(lingering.map(|since| (Strength::Background, since)))
            .max()
    }

    pub fn activity(&self) -> Activity {
        let calls = || self.open.iter().map(|(_, call)| call);
        let commands = || self.open.iter().filter_map(|(at, it)| Some((*at, it.command.as_ref()?)));
        Activity {
            environment: None,
            named: calls().flat_map(|call| call.writes.iter().cloned()).collect(),
            added: calls().flat_map(|call| call.adds.iter().cloned()).collect(),
            commands: commands().flat_map(|(_, command)| [command.text(), "\n"]).collect(),
            running_since: commands().map(|(began, _)| began).min().or(self.background),
        }
    }

    /// Since when a command has been running that may run one of ours.
    pub fn running_us(&self) -> Option<Time> {
        let runs_us = |call: &ToolCall| call.command.as_ref().is_some_and(|it| it.runs_us);
        self.open.iter().filter(|(_, call)| runs_us(call)).map(|(began, _)| *began).max()
    }

    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn has_command(&self) -> bool {
        self.background.is_some() || self.open.iter().any(|(_, call)| call.command.is_some())
    }

    pub fn write_announced(&self) -> Option<Time> {
        self.open.iter().filter(|(_, call)| call.command.is_none()).map(|(began, _)| *began).max()
    }
}
