//! Gives a tool that judges each file alone only the edited files.
//!
//! Only a pass is believed. A tool may check a file that it is given by name and that its usual
//! search leaves out, so after any finding the whole command runs.

use lsphook_model::path::AbsPath;
use lsphook_tools::hook_files::batches;
use lsphook_tools::outcome::{Failing, Outcome};
use lsphook_tools::run::Run;
use lsphook_tools::survey::list;
use lsphook_workspace::config::read_text;

use crate::routing::Launch;

/// The outcome that the whole command would have, if the edited files pass. `last` is its last one.
pub fn run(run: &mut Run<'_>, last: &Outcome) -> Option<Outcome> {
    let edited = run.edited.filter(|_| last.incomplete.is_none() && !last.is_blocked)?;
    let launch = for_files(run.launch, edited)?;
    let driver = lsphook_languages::driver(&launch.spec);
    let narrow = driver(&mut Run { launch: &launch, memory: run.memory, ..*run }).ok()?;
    if !narrow.found.is_empty() || narrow.incomplete.is_some() {
        return None;
    }
    let mut outcome = last.clone();
    outcome.found.retain(|found| !edited.contains(&found.file));
    // Whether the rest still fail the command is for the command to say.
    if outcome.found.len() < last.found.len() {
        if !outcome.found.is_empty() {
            return None;
        }
        outcome.failing = Failing::Nothing;
    }
    Some(outcome)
}

/// The launch with these files in place of its paths. `None` if it might then judge them otherwise.
fn for_files(launch: &Launch, files: &[AbsPath]) -> Option<Launch> {
    let spec = &launch.spec;
    let step = launch.step.as_ref()?;
    let ends_with_arguments = spec.command.last().is_some_and(|word| word == "${arguments}");
    if !ends_with_arguments || !step.builds.is_empty() || !step.has_plain_operands(spec) {
        return None;
    }
    let is_plain = |file: &AbsPath| {
        file.starts_with(&launch.root)
            && !step.names(&launch.in_workspace(file), spec)
            && !may_configure(launch, file)
    };
    let [names] = &batches(files, &launch.root)[..] else { return None };
    if !files.iter().all(is_plain) {
        return None;
    }
    let mut narrow = launch.clone();
    narrow.args.truncate(launch.args.len().checked_sub(step.arguments.len())?);
    narrow.args.extend(step.options(spec).iter().map(|word| launch.relocated(word)));
    narrow.args.extend(names.iter().cloned());
    Some(narrow)
}

/// Whether the file lies beside other settings than the root's, which some tools look for from the
/// files that they are given, or may be a plugin that the root's settings load.
fn may_configure(launch: &Launch, file: &AbsPath) -> bool {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    for folder in file.ancestors().skip(1).take_while(|folder| folder.starts_with(&launch.root)) {
        let entries = list(&folder).into_iter().map(|name| folder.join(name));
        for settings in entries.filter(|entry| launch.spec.is_manifest(entry)) {
            let names_it = || read_text(&settings).is_ok_and(|text| text.contains(&*stem));
            if folder != launch.root || (launch.spec.runs_project_code && names_it()) {
                return true;
            }
        }
    }
    false
}
