//! What a language may know of its projects. The defaults suit one of which nothing is known.

use anyhow::Result;
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use lsphook_plan::Command;
use lsphook_tools::launch::{Launch, Unavailable};
use lsphook_tools::programs;
use lsphook_tools::project::{ANY_TOOLCHAIN, Project, check_root};
use lsphook_tools::step::Step;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;

/// A checker's program, and the project that it is run on.
pub type Found = Result<(AbsPath, Project), Unavailable>;

pub trait Projects: Sync {
    /// The project around `anchor`, as a server sees it.
    fn project(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        Ok(Project::marked(survey, spec, anchor))
    }

    fn server(&self, survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Found {
        let project = self.project(survey, spec, anchor);
        // A missing program is the first thing to mend.
        let root = project.as_ref().map_or(anchor, |project| &project.root);
        Ok((programs::find(survey, spec, root, |_| true)?, project?))
    }

    /// The program, whether or not a project here has a use for it.
    fn program(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        folder: &AbsPath,
    ) -> Result<AbsPath, Unavailable> {
        programs::find(survey, spec, folder, |_| true)
    }

    /// The project that a check has in this root.
    fn check_project(&self, _survey: &Survey, _spec: &CheckerSpec, root: &AbsPath) -> Project {
        Project::at(root.clone(), ANY_TOOLCHAIN)
    }

    /// The runs of a check for the commands of CI that start its tool.
    fn planned(&self, survey: &Survey, spec: &CheckerSpec, steps: Vec<Step>) -> Vec<Found> {
        let run = |step: Step| self.check_project(survey, spec, &step.folder).running(spec, step);
        steps.into_iter().map(|step| with_program(survey, spec, run(step))).collect()
    }

    /// Whether this command of a check also writes files that later commands may read.
    fn writes_files(&self, _survey: &Survey, _command: &Command) -> bool {
        false
    }

    /// The runs of a check for the files in `anchor`, where the plan has none.
    fn checks(&self, survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Vec<Found> {
        usual_checks(survey, spec, anchor, |root| self.check_project(survey, spec, root))
    }

    /// Whether this check answers for one compilation unit at a time.
    fn checks_by_unit(&self, _spec: &CheckerSpec) -> bool {
        false
    }

    /// Whether this check would trust stale files in its `outputs`, which are then removed first.
    fn starts_clean(&self, _spec: &CheckerSpec) -> bool {
        false
    }

    /// The group of servers in whose absence this server runs, configured or not.
    fn stands_in_for(&self, _spec: &CheckerSpec) -> Option<&'static str> {
        None
    }

    /// Whether files below a folder that has this name in it may be routed otherwise than the rest.
    fn is_landmark(&self, _name: &str) -> bool {
        false
    }

    /// What the checkers cannot see of a change to this file.
    fn caveat(&self, _survey: &Survey, _file: &AbsPath) -> Option<String> {
        None
    }

    /// Whether a server has this finding only because it lacks what the project's own tools have.
    fn is_artefact(&self, _file: &AbsPath, _text: &Text, _finding: &Finding) -> bool {
        false
    }

    /// A server's finding, in the place where the project's own tools put that fault.
    fn as_checks_place(&self, _text: &Text, finding: Finding) -> Finding {
        finding
    }

    /// Whether the fix that a command gives with this finding never changes what a program does.
    fn has_safe_fix(&self, _finding: &Finding) -> bool {
        false
    }

    /// Whether only a program writes this file, so that there is nothing to say of it.
    fn is_generated(&self, _file: &AbsPath) -> bool {
        false
    }

    /// Why a server is not to be asked about this file.
    fn is_foreign(&self, _file: &AbsPath, _text: &Text) -> Option<&'static str> {
        None
    }

    /// The line of a source that must stay above a planted text.
    fn line_above_plant<'a>(&self, _text: &'a Text) -> Option<&'a str> {
        None
    }

    /// For a command that reads only the disk: makes a project with an error in `folder`, and gives
    /// the launch that checks it and the file with the error.
    fn plant(
        &self,
        _launch: &Launch,
        _folder: &AbsPath,
        _text: &str,
    ) -> Option<Result<(Launch, AbsPath)>> {
        None
    }

    /// Why the project's own manifest does not load.
    fn manifest_fault(&self, _launch: &Launch) -> Option<String> {
        None
    }
}

/// A check that runs where the project configures it.
pub fn usual_checks(
    survey: &Survey,
    spec: &CheckerSpec,
    anchor: &AbsPath,
    project_at: impl FnOnce(&AbsPath) -> Project,
) -> Vec<Found> {
    let Some((root, reason)) = check_root(survey, spec, anchor) else { return Vec::new() };
    let project = Project { root: root.clone(), reason, ..project_at(&root) };
    vec![programs::find(survey, spec, &root, |_| true).map(|program| (program, project))]
}

/// Finds the program for a run that CI makes.
pub fn with_program(survey: &Survey, spec: &CheckerSpec, project: Project) -> Found {
    Ok((programs::for_step(survey, spec, &project)?, project))
}
