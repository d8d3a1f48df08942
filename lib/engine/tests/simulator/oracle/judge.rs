//! Judges each report by the promises.

use std::collections::BTreeSet;

use lsphook_model::event::Report;
use lsphook_model::text::words;

use super::Oracle;
use crate::broker::number;
use crate::project::{FileNumber, Kind, Line};

impl Oracle {
    pub fn judge(
        &mut self,
        agent: usize,
        report: &Report,
        occasion: &Occasion,
    ) -> Result<(), String> {
        let window = self.windows[agent].take().expect("a hook is waiting");
        self.totals.reports += 1;
        let mut listed = BTreeSet::new();
        for told in &report.diagnostics {
            let is_told = |(line, file, row): &&(Line, _, _)| {
                (line.to_string(), *file, *row)
                    == (told.text.clone(), number(&told.file), told.line)
            };
            let (line, file, _) =
                *window.ever.iter().find(is_told).ok_or(format!("`{}` is stale", told.text))?;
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
        let mut behind = &self.behind[agent] - &checkers_said_to_be(text, "caught up");
        behind.extend(checkers_said_to_be(text, "not checked yet"));
        let is_behind = !behind.is_empty();
        let has_failed = text.contains("not checked:") || self.was_told_of_failure[agent];
        let is_warned = self.is_warned[agent] || (says_behind && occasion.is_stop);
        if occasion.is_delivered {
            self.behind[agent] = behind;
            self.is_warned[agent] = is_warned;
            self.was_told_of_failure[agent] = has_failed;
        }
        // The next stop must then judge what this one has not.
        let is_deferred = text.contains("still running");
        if is_deferred && (listed.is_empty() || !occasion.is_stop) {
            return Err("a check is put off although no finding holds the turn".into());
        }
        let is_warned = is_warned || is_deferred;
        let may_be_masked = window.owners.keys().any(|line| line.kind.masks());
        if occasion.is_stop && !is_warned && !has_failed && !may_be_masked {
            let ended = self
                .lives
                .iter()
                .filter(|(line, life)| !life.may_seem_hidden && !window.owners.contains_key(line));
            self.has_heard_of_end.extend(ended.map(|(line, _)| (agent, *line)));
        }
        if !is_behind && !is_warned && !has_failed {
            for (line, file) in &window.throughout {
                let life = self.lives.entry(*line).or_default();
                let is_own = life.owners == [Some(agent)].into();
                life.is_settled |= occasion.written.contains(file) || (occasion.is_stop && is_own);
            }
        }
        let is_excused = (has_failed && occasion.has_crashed)
            || if occasion.is_stop { is_warned } else { is_behind };
        for (line, file) in window.throughout.iter().filter(|(line, _)| line.kind != Kind::Suspect)
        {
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

/// The checkers that are named on a line of the report that has this phrase.
fn checkers_said_to_be(report: &str, phrase: &str) -> BTreeSet<&'static str> {
    let mut said =
        Vec::from_iter(report.lines().filter(|line| line.contains(phrase)).flat_map(words));
    // A line about dependent files names no checker, and only the server has those.
    if said.contains(&"dependent") {
        said.push("server");
    }
    // A broker that has just started does not know its checkers yet.
    let has_caught_up = phrase == "caught up" && !said.is_empty();
    if has_caught_up || report.contains("(lsphook is still working") {
        said.push("any");
    }
    let names = ["any", "server", "check", "compiler", "compiler2", "compiler3"];
    names.into_iter().filter(|name| said.contains(name)).collect()
}
