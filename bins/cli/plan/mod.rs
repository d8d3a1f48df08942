//! `lsphook plan`: the commands of the project's CI that lsphook runs, and the steps that it does not.

mod write;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use lsphook_checkers::routing::{Router, State};
use lsphook_model::plain::{counted, plain};
use lsphook_plan::{Plan, SkipKind, Source, Start};
use lsphook_tools::step::command_line;
use serde::Serialize;
use serde_json::json;

use super::{Globals, output};

#[derive(Args)]
pub struct Arguments {
    /// Save the commands as [checks] tables in .lsphook.toml, where you can correct them
    #[arg(long)]
    write: bool,
}

/// The plan as people and `--json` get it. The field names are public.
#[derive(Serialize)]
pub struct Listing {
    pub start: Start,
    pub commands: Vec<Run>,
    pub not_run: Vec<NotRun>,
}

#[derive(Serialize)]
pub struct Run {
    /// As a line for the shell, with its folder.
    pub command: String,
    pub words: Vec<String>,
    pub folder: PathBuf,
    pub env: BTreeMap<String, String>,
    #[serde(flatten)]
    pub source: Source,
    /// The checks that run it. Empty for a command that builds before them.
    pub checks: Vec<String>,
}

#[derive(Serialize)]
pub struct NotRun {
    pub step: String,
    #[serde(flatten)]
    pub source: Source,
    pub kind: SkipKind,
    pub reason: String,
}

impl Listing {
    pub fn new(plan: &Plan, states: &[State]) -> Self {
        let mut listing = Self { start: plan.start, commands: Vec::new(), not_run: Vec::new() };
        for (command, state) in plan.commands.iter().zip(states) {
            let line = command_line(command);
            let source = command.source.clone();
            let run = |checks: &[String]| Run {
                command: line.clone(),
                words: command.words.clone(),
                folder: command.folder.clone(),
                env: command.env.clone(),
                source: source.clone(),
                checks: checks.to_vec(),
            };
            let (kind, reason) = match state {
                State::Builds => {
                    listing.commands.push(run(&[]));
                    continue;
                }
                State::Runs(checks) => {
                    listing.commands.push(run(checks));
                    continue;
                }
                State::StandIn(reason) => {
                    (SkipKind::Static, format!("{reason}; until then another copy gives advice"))
                }
                State::Missing(reason) => (SkipKind::Static, reason.clone()),
                State::NoGate => {
                    (SkipKind::NoGate, "it lists what it finds, and passes".to_owned())
                }
            };
            listing.not_run.push(NotRun { step: line, source, kind, reason });
        }
        for skipped in plan.skipped.iter().cloned() {
            let (step, source, kind, reason) =
                (skipped.step, skipped.source, skipped.kind, skipped.reason);
            listing.not_run.push(NotRun { step, source, kind, reason });
        }
        listing.not_run.sort_by(|one, other| {
            (&one.source.file, one.source.line).cmp(&(&other.source.file, other.source.line))
        });
        listing
    }
}

impl NotRun {
    /// Whether CI may reject a change here that lsphook lets pass, tests apart.
    pub fn is_gap(&self) -> bool {
        matches!(self.kind, SkipKind::Static | SkipKind::Unreadable)
    }

    pub fn line(&self) -> String {
        plain(&format!("{}: {} ({})", place(&self.source), self.step, self.reason))
    }
}

pub fn run(arguments: &Arguments, globals: &Globals) -> Result<ExitCode> {
    let workspace = globals.workspace()?;
    let loader = lsphook_languages::load_config(&workspace);
    let mut router =
        Router::of(&workspace, loader.config().clone(), Arc::new(globals.environment()));
    let (plan, states) = router.plan();
    if arguments.write {
        let written = write::save(&plan, &loader)?;
        if globals.json {
            output::json(&json!({"file": loader.project_file(), "written": written}));
        } else {
            output::line(format_args!(
                "Saved {} in {}.",
                counted(written, "command"),
                loader.project_file()
            ));
        }
    } else if globals.json {
        output::json(&json!(Listing::new(&plan, &states)));
    } else {
        print(&Listing::new(&plan, &states));
    }
    Ok(ExitCode::SUCCESS)
}

/// What the plan rests on, where that is not the project's CI.
pub fn remark_on_start(start: Start) -> Option<&'static str> {
    match start {
        Start::Ci => None,
        Start::Tasks => Some(
            "the project has no CI, so its usual tasks count, and the tools that it configures",
        ),
        Start::Configuration => {
            Some("the project has no CI and no usual tasks, so the tools that it configures count")
        }
        Start::NoShell => Some(
            "CI's scripts are read only with bash on Linux or macOS, so the tools that the project configures count",
        ),
        Start::Untrusted => Some(
            "CI's scripts are not read until `lsphook trust`, so the tools that the project configures count",
        ),
    }
}

fn print(listing: &Listing) {
    let mut runs = Vec::new();
    for run in &listing.commands {
        let note = if run.checks.is_empty() { " (builds for the next)" } else { "" };
        runs.push(plain(&format!("{}: {}{note}", place(&run.source), run.command)));
    }
    let (gaps, others): (Vec<_>, Vec<_>) = listing.not_run.iter().partition(|step| step.is_gap());
    let mut parts =
        Vec::from_iter(remark_on_start(listing.start).map(|remark| format!("Note: {remark}.")));
    for (heading, lines) in [
        ("Run", runs),
        ("Not run, so run these yourself", gaps.into_iter().map(NotRun::line).collect()),
        ("Not run, being no static checks", others.into_iter().map(NotRun::line).collect()),
    ] {
        if !lines.is_empty() {
            parts.push(format!("{heading}:\n  {}", fold_repeats(&lines).join("\n  ")));
        }
    }
    output::line(parts.join("\n\n"));
}

/// A matrix runs one step many times, with variables that the line does not show.
fn fold_repeats(lines: &[String]) -> Vec<String> {
    let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
    for line in lines {
        *counts.entry(line).or_default() += 1;
    }
    let mut folded = Vec::new();
    for line in lines {
        match counts.remove(line) {
            Some(1) => folded.push(line.clone()),
            Some(count) => folded.push(format!("{line} ({count} times)")),
            None => {}
        }
    }
    folded
}

fn place(source: &Source) -> String {
    format!("{}:{}", source.file.display(), source.line)
}
