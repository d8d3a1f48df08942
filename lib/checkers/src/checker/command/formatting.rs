//! Turns what a formatter finds into one finding for each file, with the command that mends it.

use std::collections::HashSet;

use lsphook_model::finding::{Fix, Point, Severity, Stage};
use lsphook_model::path::AbsPath;
use lsphook_tools::outcome::Found;
use lsphook_tools::step::shell_words;

use crate::routing::Launch;

/// The engine puts the files with such a finding in its place.
pub const FILES: &str = "{files}";

pub fn mark(launch: &Launch, found: &mut Vec<Found>) {
    let Some(command) = launch.spec.as_command().filter(|command| !command.mended_by.is_empty())
    else {
        return;
    };
    let remedy = remedy(launch, &command.mended_by);
    let mut files = HashSet::new();
    found.retain_mut(|found| {
        if !command.format_codes.is_empty() && !command.format_codes.contains(&found.finding.code) {
            return true;
        }
        as_formatting(found, &remedy);
        files.insert(found.file.clone())
    });
}

pub fn as_formatting(found: &mut Found, remedy: &str) {
    let finding = &mut found.finding;
    finding.start = Point { line: 1, column: 1 };
    finding.end = finding.start;
    finding.severity = Severity::Warning;
    finding.stage = Stage::Format;
    finding.fixes = vec![Fix { title: remedy.to_owned(), edits: Vec::new() }];
}

/// `template` is a command as in `mended_by`. It gets CI's flags, and none of its files.
pub fn remedy(launch: &Launch, template: &[String]) -> String {
    let workspace = launch.in_workspace(&launch.folders.workspace);
    let root = launch.in_workspace(&launch.root);
    let mut words = vec![program(launch, &workspace)];
    for word in &template[1..] {
        match (word.as_str(), &launch.step) {
            ("${arguments}", Some(step)) => words.extend(step.options(&launch.spec)),
            ("${arguments}" | FILES, _) => {}
            _ => words.push(word.clone()),
        }
    }
    words.pop_if(|word| word == "--");
    let line = shell_words(&words);
    if template.iter().any(|word| word == FILES) {
        format!("{line} {FILES}")
    } else if root == workspace {
        line
    } else {
        format!(
            "(cd {} && {line})",
            shell_words(&[root.relative_to(&workspace).display().to_string()])
        )
    }
}

/// By its name if the agent's shell would find the same one, and otherwise by its path.
fn program(launch: &Launch, workspace: &AbsPath) -> String {
    let program = launch.in_workspace(&launch.program);
    let has_own_environment =
        launch.step.as_ref().is_some_and(|step| step.command.programs.is_some());
    if program.starts_with(workspace) || has_own_environment {
        program.relative_to(workspace).display().to_string()
    } else {
        launch.spec.command[0].clone()
    }
}
