//! `uninstall`. The binaries go last, and only once no hook that we know of calls them.

use std::process::ExitCode;

use anyhow::Result;
use lsphook_broker::client;
use lsphook_model::path::AbsPath;
use serde::Serialize;

use super::sites::{self, Outcome, Selection, State};
use crate::cli::{Globals, output};
use crate::install::{Footprint, HooksDir, Installer, Package};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Also remove your lsphook configuration and the trust you have given
    #[arg(long, conflicts_with_all = ["harnesses", "project"])]
    purge: bool,
}

#[derive(Default, Serialize)]
struct Summary {
    dry_run: bool,
    harnesses: Vec<Outcome>,
    /// The workspaces whose broker was running.
    stopped: Vec<AbsPath>,
    removed: Vec<AbsPath>,
    notes: Vec<String>,
}

pub fn run(args: &Args, globals: &Globals) -> Result<ExitCode> {
    let selection = &args.selection;
    let mut installer = Installer::new()?;
    let harnesses = selection.harnesses_or(|_| true);
    let everything = selection.harnesses.is_empty() && !selection.project;
    let chosen = if everything {
        installer.all_sites()
    } else {
        let root = selection.root(globals, &installer.places)?;
        harnesses.into_iter().map(|harness| installer.places.site(harness, root.as_ref())).collect()
    };

    let mut summary = Summary { dry_run: selection.dry_run, ..Summary::default() };
    for site in &chosen {
        let outcome = sites::change(&mut installer, site, None, selection.dry_run);
        if outcome.state != State::Unchanged || !selection.harnesses.is_empty() {
            summary.harnesses.push(outcome);
        }
    }
    let failed = summary.harnesses.iter().any(|outcome| outcome.state == State::Failed);
    if everything && failed {
        let note = "The binaries stay while a hook may call them: mend that and uninstall again.";
        summary.notes.push(note.to_owned());
    } else if everything {
        remove_the_rest(args, &mut installer, globals, &mut summary)?;
    }

    if globals.json {
        output::json(&summary);
    } else {
        summary.print();
    }
    Ok(if failed { output::FAILED.into() } else { ExitCode::SUCCESS })
}

fn remove_the_rest(
    args: &Args,
    installer: &mut Installer,
    globals: &Globals,
    summary: &mut Summary,
) -> Result<()> {
    let places = &installer.places;
    let mut footprint = Footprint::default();
    let moved = std::env::var_os("LSPHOOK_RUNTIME_DIR").is_some()
        || lsphook_workspace::config::runtime_dir(globals.config.as_deref()).is_some();
    let runtime =
        if summary.dry_run && !moved { sites::usual_runtime(places) } else { globals.runtime()? };
    if !summary.dry_run {
        summary.stopped = client::stop_all(&runtime)?;
    }
    footprint.add_state(&runtime, places);

    let config = places.own_config();
    if args.purge {
        footprint.add([config]);
    } else if config.exists() {
        summary.notes.push(format!("Your configuration stays in {config}."));
    }
    let hooks = HooksDir::locate()?;
    let copy = places.copied_binaries();
    footprint.add([copy.clone()]);
    if Package::running().is_some() {
        let note = "The package itself stays. Remove it with the program that installed it.";
        summary.notes.push(note.to_owned());
    } else if hooks.0 != copy.canonical() && !footprint.add_binaries(&hooks) {
        summary.notes.push(format!(
            "The binaries in {} stay, since install.sh did not put them there. If cargo did, run \
             `cargo uninstall lsphook`.",
            hooks.0
        ));
    }

    if !summary.dry_run {
        footprint.remove_items()?;
        // The folders of each may lie in those of the other.
        footprint.remove_empty_folders();
        installer.tidy()?;
        footprint.remove_empty_folders();
    }
    summary.removed = footprint.items;
    Ok(())
}

impl Summary {
    fn print(&self) {
        for outcome in &self.harnesses {
            outcome.print();
        }
        if self.harnesses.is_empty() {
            output::line("No hooks are installed.");
        }
        for root in &self.stopped {
            output::line(format_args!("Stopped the broker of {root}"));
        }
        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        for together in self.removed.chunk_by(|a, b| a.parent() == b.parent()) {
            match together {
                [item] => output::line(format_args!("{verb} {item}")),
                _ => {
                    let (count, folder) = (together.len(), together[0].join(".."));
                    output::line(format_args!("{verb} {count} files from {folder}"));
                }
            }
        }
        for note in &self.notes {
            output::line(note);
        }
    }
}
