//! Finds the plan: the commands that gate a change in a project's CI and git hooks, and the steps
//! that are not run. It runs none of those commands.
//!
//! `ci`, `hooks` and `usual` read where the steps start. `scripts` hands each script to the
//! `stage`, where the real shell expands it against stand-ins, and the `finder` follows each call
//! through the `launchers`. `assemble` then decides what becomes of every call.

mod assemble;
mod ci;
mod context;
mod files;
mod finder;
mod hooks;
mod inputs;
mod launchers;
mod plan;
mod programs;
mod scripts;
mod stage;
mod usual;
mod words;
mod yaml;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lsphook_model::path::AbsPath;
use lsphook_workspace::platform::{Confinement, IS_WINDOWS};

use finder::Finder;
pub use inputs::Inputs;
pub use plan::{Command, FailsBy, FileFilter, Plan, Role, SkipKind, Skipped, Source, Start};
pub use programs::is_c_compiler;

pub struct Request<'a> {
    pub workspace: &'a AbsPath,
    /// A private folder. What is written there is removed again.
    pub scratch: &'a AbsPath,
    /// The caller's variables, with `PATH` and `HOME`.
    pub env: &'a BTreeMap<String, String>,
    pub sandbox: Sandbox,
    /// Whether these words are a static tool that the caller can run.
    pub is_check: &'a (dyn Fn(&[String]) -> bool + Sync),
    /// The names of those tools.
    pub known_programs: &'a [String],
}

/// How the project's scripts may run while they are expanded.
#[derive(Clone, Debug)]
pub enum Sandbox {
    /// With these rights to read the workspace and the toolchains, and the right to write scratch files.
    Confined(Confinement),
    /// With the user's own rights.
    Trusted,
    /// Not at all.
    Untrusted,
}

/// Blocks until the plan is found. Whatever goes wrong becomes a [`Skipped`].
pub fn find(request: &Request) -> Plan {
    // The stage needs links and `#!` lines, which Git's bash for Windows only imitates.
    if IS_WINDOWS || stage::real(request, "bash").is_none() {
        return Plan { start: Start::NoShell, ..Plan::default() };
    }
    if matches!(request.sandbox, Sandbox::Untrusted) {
        return Plan { start: Start::Untrusted, ..Plan::default() };
    }
    catch_unwind(AssertUnwindSafe(|| search(request))).unwrap_or_else(|_| {
        let skipped = Skipped {
            kind: SkipKind::Unreadable,
            step: "the project's CI".into(),
            reason: "lsphook failed while reading it, which is a bug".into(),
            source: Source { file: ".".into(), line: 1 },
        };
        Plan { skipped: vec![skipped], ..Plan::default() }
    })
}

fn search(request: &Request) -> Plan {
    let mut finder = Finder::new(request);
    ci::read(&mut finder);
    // Workflows that only label or publish say nothing of how the code is checked.
    let has_ci = finder.has_gate_since(0);
    hooks::read(&mut finder);
    let mut start = if finder.has_gate_since(0) { Start::Ci } else { Start::Configuration };
    if !has_ci {
        usual::read(&mut finder);
        if start == Start::Configuration && finder.has_gate_since(0) {
            start = Start::Tasks;
        }
    }
    assemble::plan(finder, start)
}
