//! Runs a script until it has all that it needs, and then again with one call failing, to see
//! whether that fails the script.

use std::collections::HashMap;
use std::io;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::{Answer, Answers, Call, Run, Script, Stage};
use crate::words::{self, UNKNOWN};

/// Each pass may bring a script one missing program or answer further.
const MOST_PASSES: usize = 24;
/// What a stand-in prints to show whether printing fails a script.
const FINDING: &str = "lsphook.go";

/// A script's run in which no call fails.
pub struct Trace {
    pub run: Run,
    /// A listing, such as `go list`, whose output the script uses and which failed.
    pub unanswered: Option<String>,
    script: Script,
    answers: Answers,
}

/// What a call must do to fail its script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failing {
    Status,
    Output,
    /// Perhaps by printing what a search of its output picks.
    SomeOutput,
    Nothing,
}

/// Remembers what it has run, since the rows of a matrix repeat most steps.
#[derive(Default)]
pub struct Tracer {
    traces: HashMap<Script, Rc<Trace>>,
    /// By the script's text, so that each row of a matrix does not wait for it again.
    timeouts: HashMap<String, String>,
    /// By the script's text and the call's words, so that a loop over folders is probed once.
    probes: HashMap<(String, Vec<String>), Failing>,
    real_answers: HashMap<String, Option<Answer>>,
}

impl Tracer {
    /// `may_judge` says of a call whether it may be a check, which is silent when all is well.
    /// Any other call whose output is used prints a mark, so that its absence is not taken for an
    /// empty list of files.
    pub fn trace(
        &mut self,
        stage: &mut Stage,
        script: &Script,
        may_judge: &dyn Fn(&Call) -> bool,
    ) -> Result<Rc<Trace>, String> {
        if let Some(trace) = self.traces.get(script) {
            return Ok(trace.clone());
        }
        if let Some(message) = self.timeouts.get(&script.text) {
            return Err(message.clone());
        }
        match self.expand(stage, script, may_judge) {
            Ok(trace) => Ok(self.traces.entry(script.clone()).or_insert(trace.into()).clone()),
            Err(error) => {
                if error.kind() == io::ErrorKind::TimedOut {
                    self.timeouts.insert(script.text.clone(), error.to_string());
                }
                Err(error.to_string())
            }
        }
    }

    fn expand(
        &mut self,
        stage: &mut Stage,
        script: &Script,
        may_judge: &dyn Fn(&Call) -> bool,
    ) -> io::Result<Trace> {
        let mut answers = Answers::new();
        let mut run = self.settle(stage, script, &mut answers)?;

        let wants_mark =
            |call: &&Call| call.is_captured && !may_judge(call) && !answers.contains_key(&call.key);
        let keys: Vec<String> =
            run.calls.iter().filter(wants_mark).map(|call| call.key.clone()).collect();
        // All at once, or else one by one, since the script may demand that some are silent.
        let singles = keys.chunks(1).take(if keys.len() > 1 { MOST_PASSES } else { 0 });
        for group in keys.chunks(keys.len().max(1)).chain(singles) {
            let mut marked = answers.clone();
            for key in group {
                marked.insert(key.clone(), Answer { output: format!("{UNKNOWN}\n"), status: 0 });
            }
            let marked_run = self.settle(stage, script, &mut marked)?;
            let is_no_worse = run.status != 0 && marked_run.calls.len() >= run.calls.len();
            if marked_run.status == 0 || is_no_worse {
                run = marked_run;
                answers = marked;
                if group.len() == keys.len() {
                    break;
                }
            }
        }
        let has_failed = |call: &&Call| {
            let is_listing =
                super::questions::of(&call.words).is_some_and(|question| question.lists_files);
            is_listing && matches!(self.real_answers.get(&call.key), Some(None))
        };
        let unanswered = run.calls.iter().find(has_failed).map(|call| words::line(&call.words));
        Ok(Trace { run, unanswered, script: script.clone(), answers })
    }

    /// Runs the script until it misses no program and no real answer.
    fn settle(
        &mut self,
        stage: &mut Stage,
        script: &Script,
        answers: &mut Answers,
    ) -> io::Result<Run> {
        for _ in 0..MOST_PASSES {
            let run = stage.run(script, answers)?;
            let mut is_settled = true;
            let mut folders = vec![&*script.folder];
            folders.extend(run.calls.last().map(|call| &*call.folder));
            for program in missing_programs(&run.errors) {
                is_settled &= !stage.supply(program, &folders);
            }
            for call in &run.calls {
                if answers.contains_key(&call.key) || !(call.is_captured || call.words[0] == "git")
                {
                    continue;
                }
                let known = self.real_answers.entry(call.key.clone());
                if let Some(answer) = known.or_insert_with(|| stage.answer(call)) {
                    answers.insert(call.key.clone(), answer.clone());
                    is_settled = false;
                }
            }
            if is_settled {
                return Ok(run);
            }
        }
        Err(io::Error::other(format!("it still asked for more after {MOST_PASSES} passes")))
    }

    pub fn probe(&mut self, stage: &mut Stage, trace: &Trace, call: &Call) -> io::Result<Failing> {
        let key = (trace.script.text.clone(), call.words.clone());
        if let Some(failing) = self.probes.get(&key) {
            return Ok(*failing);
        }
        let failing = trace.probe(stage, call)?;
        self.probes.insert(key, failing);
        Ok(failing)
    }
}

impl Trace {
    fn probe(&self, stage: &mut Stage, call: &Call) -> io::Result<Failing> {
        let mut is_searched = false;
        if call.is_captured {
            let run =
                self.run_with(stage, call, Answer { output: format!("{FINDING}\n"), status: 0 })?;
            is_searched = run.searched.is_some();
            if self.is_failed_by(call, &run) == Some(true) {
                let is_filtered = run.searched.is_some_and(|passed| passed.contains(FINDING));
                return Ok(if is_filtered { Failing::SomeOutput } else { Failing::Output });
            }
        }
        let run = self.run_with(stage, call, Answer { output: String::new(), status: 1 })?;
        Ok(match self.is_failed_by(call, &run) {
            Some(false) if is_searched => Failing::SomeOutput,
            Some(false) => Failing::Nothing,
            _ => Failing::Status,
        })
    }

    fn run_with(&self, stage: &mut Stage, call: &Call, answer: Answer) -> io::Result<Run> {
        let mut answers = self.answers.clone();
        answers.insert(call.key.clone(), answer);
        stage.run(&self.script, &answers)
    }

    /// `None` if the run does not tell.
    fn is_failed_by(&self, call: &Call, run: &Run) -> Option<bool> {
        let position = run.calls.iter().position(|other| other.key == call.key)?;
        if self.run.status == 0 || run.status == 0 {
            return Some(run.status != 0);
        }
        // The script fails anyway, so only the calls that are left out show a difference.
        if run.calls.len() < self.run.calls.len() {
            return Some(true);
        }
        if position + 1 == run.calls.len() { None } else { Some(false) }
    }
}

/// The programs and sourced files that bash, make, env, xargs and the like could not find.
fn missing_programs(errors: &str) -> impl Iterator<Item = &str> {
    static MISSING: LazyLock<Regex> = LazyLock::new(|| {
        let teller = r"(?:: line \d+(?:: exec)?|^(?:\S*/)?(?:make(?:\[\d+\])?|env|xargs|bash|nice)|^timeout)";
        let name = r"(?:failed to run command )?'?([^\s:']+)'?";
        Regex::new(&format!(r"(?m){teller}: {name}: (?:No such file|(?:command )?not found)"))
            .unwrap()
    });
    MISSING.captures_iter(errors).filter_map(|found| Some(found.get(1)?.as_str()))
}
