//! CI often builds one project many times over, and each such build is slow. Only a few are run.

use std::cmp::Reverse;

use lsphook_tools::launch::{Cause, Unavailable};
use lsphook_tools::step::Step;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

use crate::steps_of;

/// In one folder.
const MOST_BUILDS: usize = 2;

/// The static part of one command of a build tool.
#[derive(Debug, Default, PartialEq)]
pub struct Variant {
    /// What it is run with.
    pub arguments: Vec<String>,
    /// Those of them that change what is compiled, or how.
    pub settings: Vec<String>,
    /// Those that choose a part of the project. None stands for all of it.
    pub parts: Vec<String>,
    /// The further checks that it asks for.
    pub checks: Vec<String>,
    /// A build does all that one of less depth does. At 0 it compiles nothing.
    pub depth: u8,
}

impl Variant {
    fn includes(&self, other: &Self) -> bool {
        self.settings == other.settings
            && self.depth >= other.depth
            && (self.parts.is_empty() || self.parts == other.parts)
            && other.checks.iter().all(|check| self.checks.contains(check))
    }
}

/// Of `steps`, each that is to be run, with its new arguments, and a refusal for each that no run
/// includes. `reduce` gives `None` for a command that checks nothing.
pub fn choose(
    survey: &Survey,
    spec: &CheckerSpec,
    steps: Vec<Step>,
    reduce: impl Fn(&Step) -> Option<Variant>,
) -> Vec<Result<Step, Unavailable>> {
    let reduced =
        steps_of(survey, spec).into_iter().filter_map(|step| Some((reduce(&step)?, step)));
    let mut all = Vec::from_iter(reduced);
    all.sort_by_key(|(variant, _)| {
        (!variant.parts.is_empty(), Reverse(variant.depth), variant.checks.is_empty())
    });
    let mut chosen: Vec<(Variant, Step)> = Vec::new();
    let mut runs = Vec::new();
    for (variant, mut step) in all {
        let beside = || chosen.iter().filter(|(_, other)| other.folder == step.folder);
        if beside().any(|(other, _)| other.includes(&variant)) {
            continue;
        }
        let is_asked = steps.iter().any(|asked| asked.command == step.command);
        let is_rival = |other: &Variant| {
            other.depth > 0 && (other.parts.is_empty() || other.parts == variant.parts)
        };
        if variant.depth > 0 && beside().filter(|(other, _)| is_rival(other)).count() >= MOST_BUILDS
        {
            let reason = format!("only {MOST_BUILDS} of CI's builds are checked");
            if is_asked {
                runs.push(Err(Unavailable::new(Cause::Unsuited, spec, reason)));
            }
            continue;
        }
        step.arguments.clone_from(&variant.arguments);
        if is_asked {
            runs.push(Ok(step.clone()));
        }
        chosen.push((variant, step));
    }
    runs
}
