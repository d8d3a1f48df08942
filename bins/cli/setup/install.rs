//! `install`. It never calls hooks installed without naming what would keep them from running.

use std::process::ExitCode;

use anyhow::Result;
use lsphook_adapters::Harness;
use lsphook_broker::client;
use serde_json::json;

use super::sites::{self, Outcome, Selection, State};
use crate::cli::{Globals, output};
use crate::install::{HooksDir, Installer, Package, SKIPS_UNTRUSTED, TRUST_STEP};

pub fn run(selection: &Selection, globals: &Globals) -> Result<ExitCode> {
    let mut installer = Installer::new()?;
    let mut hooks = HooksDir::locate()?;
    hooks.ensure_complete()?;
    let root = selection.root(globals, &installer.places)?;

    let harnesses = selection.harnesses_or(|harness| installer.places.has(harness));
    if let Some(package) = Package::running() {
        hooks = HooksDir(installer.places.copied_binaries());
        if !selection.dry_run && !harnesses.is_empty() {
            copy(&package, &mut installer, globals)?;
        }
    }

    let mut outcomes = Vec::new();
    for harness in harnesses {
        let site = installer.places.site(harness, root.as_ref());
        let mut outcome = sites::change(&mut installer, &site, Some(&hooks), selection.dry_run);
        if selection.dry_run {
            let needs_trust = harness == Harness::Codex && outcome.state == State::Installed;
            if needs_trust {
                outcome.notes.push(format!("{SKIPS_UNTRUSTED}; {TRUST_STEP}"));
            }
        } else if outcome.state != State::Failed {
            for problem in installer.status(harness, root.as_ref()).problems {
                if !outcome.notes.contains(&problem.to_string()) {
                    outcome.notes.push(problem.to_string());
                }
            }
        }
        outcomes.push(outcome);
    }

    if globals.json {
        let dry_run = selection.dry_run;
        output::json(&json!({"dry_run": dry_run, "hooks_dir": hooks.0, "harnesses": outcomes}));
    } else {
        print(&outcomes, selection);
    }
    // A harness that was only found, not asked for, may keep its own arrangement.
    let falls_short = |outcome: &Outcome| match outcome.state {
        State::Incomplete => !selection.harnesses.is_empty(),
        state => state == State::Failed,
    };
    Ok(if outcomes.iter().any(falls_short) { output::FAILED.into() } else { ExitCode::SUCCESS })
}

/// Once a package has been upgraded, its first command brings the hooks' binaries up to date.
pub fn follow_upgrade(globals: &Globals) {
    let Some(package) = Package::running() else { return };
    let Ok(mut installer) = Installer::new() else { return };
    if package.has_outdated_copy(&installer.places)
        && let Err(error) = copy(&package, &mut installer, globals)
    {
        output::remark(format_args!(
            "lsphook: the hooks' update is not finished ({error:#}); run `lsphook install`"
        ));
    }
}

fn copy(package: &Package, installer: &mut Installer, globals: &Globals) -> Result<()> {
    if installer.copy(package)? {
        // The next hook starts a broker of this version.
        client::stop_all(&globals.runtime()?)?;
    }
    Ok(())
}

fn print(outcomes: &[Outcome], selection: &Selection) {
    for outcome in outcomes {
        outcome.print();
    }
    if outcomes.is_empty() {
        let names = Harness::ALL.map(Harness::name).join(", ");
        output::line(format_args!(
            "No harness was found. Run `lsphook install` again once you have one, or name it with \
             --harness ({names})."
        ));
    }
    if !selection.dry_run && outcomes.iter().any(|outcome| outcome.state == State::Installed) {
        if selection.project {
            output::line("These hooks name this machine's paths, so keep them out of commits.");
        }
        output::line("A session that is open now gets the hooks when you restart it.");
    }
}
