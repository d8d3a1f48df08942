//! Whether a change to a file can change a command's findings. No guess from a file's text says no.

use lsphook_checkers::routing::Launch;
use lsphook_languages::{Language, checks_by_unit};
use lsphook_model::path::AbsPath;
use lsphook_tools::hook_files::Matcher;
use lsphook_tools::outcome::Inputs;

pub struct Change<'a> {
    pub file: &'a AbsPath,
    pub came_or_went: bool,
    pub is_ignored: bool,
    /// The file is one of the command's manifests.
    pub is_configuration: bool,
}

/// `inputs` are what the command's last run has read, if it says that.
pub fn is_input(
    launch: &Launch,
    inputs: Option<&Inputs>,
    hook_files: Option<&Matcher>,
    change: &Change<'_>,
) -> bool {
    let Change { file, came_or_went, is_ignored, is_configuration } = *change;
    if launch.rules_out(file) {
        return false;
    }
    let spec = &launch.spec;
    let language = Language::of_file(file);
    let is_code = spec.handles(file)
        || (language.is(Language::of_checker(spec)) && language.syntax.has_imports());
    let is_named = !is_ignored && launch.step.as_ref().is_some_and(|step| step.may_read(file));
    if is_configuration
        || is_named
        || inputs.is_some_and(|inputs| has_read(inputs, change, is_code))
    {
        return true;
    }
    if let Some(inputs) = inputs.filter(|inputs| inputs.are_all) {
        // A new file may take the place of one that an import has led to.
        let folder = file.join("..");
        let is_beside_input = inputs
            .paths
            .range(folder.clone()..)
            .next()
            .is_some_and(|input| input.starts_with(&folder));
        let is_near =
            file.starts_with(&launch.root) || launch.root.starts_with(&folder) || is_beside_input;
        return came_or_went && is_code && is_near;
    }
    let learns_inputs = spec.as_command().is_some_and(|command| command.learns_inputs);
    if learns_inputs && inputs.is_none() && file.starts_with(&launch.root) && !is_ignored {
        return true;
    }
    if !spec.grading.is_all_lint() {
        // A check by unit learns only what is generated, and a unit may include any header.
        let by_unit = checks_by_unit(spec);
        return is_code && (launch.reaches(file) || (!is_ignored && (by_unit || !learns_inputs)));
    }
    if is_ignored || !launch.reaches(file) {
        return false;
    }
    match hook_files.filter(|_| spec.single_file || spec.handles_everything()) {
        Some(matcher) => matcher.matches(file, &launch.folders.workspace),
        // A linter that lists its files may have plugins for any kind of file.
        None => spec.handles(file) || (came_or_went && launch.step.is_some() && inputs.is_some()),
    }
}

/// Of what lies in a folder that it has read, ignored files count only if they are code.
fn has_read(inputs: &Inputs, change: &Change<'_>, is_code: bool) -> bool {
    inputs.paths.contains(change.file)
        || ((!change.is_ignored || is_code)
            && change.file.ancestors().any(|folder| inputs.paths.contains(&folder)))
}
