//! Runs a git hook on its files, as pre-commit does. Of a hook whose tool has no table, little is
//! known but that it fails by its exit status or by changing a file.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;
use lsphook_tools::formats;
use lsphook_tools::hook_files::{Matcher, batches};
use lsphook_tools::outcome::{Found, Outcome, has_finished};
use lsphook_tools::run::Run;
use lsphook_workspace::files::checkout::Checkout;

use super::{Site, formatting};

/// The driver in the table for such hooks.
const UNKNOWN_TOOL: &str = "hook";

/// Any other check is simply driven once.
pub fn run(run: &mut Run<'_>, site: &Site) -> Result<Outcome> {
    let launch = run.launch;
    let is_unknown = launch.spec.driver() == Some(UNKNOWN_TOOL);
    let drive = |run: &mut Run<'_>| match site.checkout.as_deref().filter(|_| is_unknown) {
        Some(checkout) => unknown_tool(run, checkout),
        None => lsphook_languages::driver(&launch.spec)(run),
    };
    let Some(filter) = launch.step.as_ref().and_then(|step| step.command.files.as_ref()) else {
        return drive(run);
    };
    let matcher = Matcher::new(filter)?;
    let workspace = launch.in_workspace(&launch.folders.workspace);
    let chosen: BTreeSet<_> = site
        .all_files
        .iter()
        .filter(|file| matcher.matches(file, &workspace))
        .map(|file| launch.place_of(file))
        .collect();

    let mut outcomes = Vec::new();
    for batch in batches(&Vec::from_iter(chosen.iter().cloned()), &launch.root) {
        let mut with_files = launch.clone();
        with_files.args.extend(batch);
        with_files.paths = chosen.iter().map(|file| launch.in_workspace(file)).collect();
        outcomes.push(drive(&mut Run { launch: &with_files, memory: run.memory, ..*run })?);
    }
    let mut outcome = outcomes.pop().unwrap_or_default();
    for other in outcomes {
        outcome.absorb(other);
    }
    outcome.covered.get_or_insert(chosen);
    Ok(outcome)
}

fn unknown_tool(run: &Run<'_>, checkout: &Checkout) -> Result<Outcome> {
    let launch = run.launch;
    let output = run.execute(run.command())?;
    let said =
        formats::without_colour(&format!("{}\n{}", output.stdout, output.stderr)).into_owned();
    if !has_finished(launch, &output) || (!output.status.success() && launch.was_denied(&said)) {
        return Err(run.failure(&output));
    }

    let mut found = Vec::new();
    // The hook was given its files apart, so each of its own words belongs to the remedy.
    let mut template = vec![launch.spec.command[0].clone()];
    template.extend(launch.step.iter().flat_map(|step| step.arguments.clone()));
    template.push(formatting::FILES.to_owned());
    for file in checkout.touched() {
        let place = launch.place_of(&file);
        // A program may write a file again just as it was.
        if !checkout.holds_as_copied(&file, &fs::read(&place).unwrap_or_default()) {
            let mut rewritten =
                Found::new(place, run.top_of("the hook rewrites it", Stage::Format));
            formatting::as_formatting(&mut rewritten, &formatting::remedy(launch, &template));
            found.push(rewritten);
        }
    }
    if !output.status.success() {
        let mut placed = formats::lines(launch, &launch.root, &said);
        placed.retain(|found| found.file.is_file());
        if placed.is_empty() && found.is_empty() {
            placed = by_names(run, &said);
        }
        found.append(&mut placed);
        if found.is_empty() {
            return Err(run.failure(&output));
        }
    }
    Ok(Outcome::of(found, launch))
}

/// One finding for each file that the output names, with the first line that does.
fn by_names(run: &Run<'_>, said: &str) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    for line in said.lines() {
        for word in line.split(|letter: char| letter.is_whitespace() || "\"'`:,()".contains(letter))
        {
            let file: AbsPath = run.launch.root.join(word);
            let is_projects =
                file.is_file() && file.canonical().starts_with(&run.launch.folders.workspace);
            // A crash names the hook's own script.
            if is_projects
                && file != run.launch.program
                && found.iter().all(|other| other.file != file)
            {
                found.push(Found::new(file, run.top_of(line, Stage::Lint)));
            }
        }
    }
    found
}
