//! What a language may know of its projects. The defaults suit one of which nothing is known.

use anyhow::Result;
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use lsphook_tools::launch::{Launch, Unavailable};
use lsphook_tools::project::{ANY_TOOLCHAIN, Project, check_root};
use lsphook_tools::survey::Survey;
use lsphook_tools::{programs, variants};
use lsphook_workspace::config::ServerSpec;

/// A checker's program, and the project that it is run on.
pub type Found = Result<(AbsPath, Project), Unavailable>;

pub trait Projects: Sync {
    /// The project around `anchor`, as a server sees it.
    fn project(
        &self,
        survey: &Survey,
        spec: &ServerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        Ok(Project::marked(survey, spec, anchor))
    }

    fn server(&self, survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> Found {
        let project = self.project(survey, spec, anchor);
        // A missing program is the first thing to mend.
        let root = project.as_ref().map_or(anchor, |project| &project.root);
        Ok((programs::find(survey, spec, root, |_| true)?, project?))
    }

    /// The program, whether or not a project here has a use for it.
    fn program(
        &self,
        survey: &Survey,
        spec: &ServerSpec,
        folder: &AbsPath,
    ) -> Result<AbsPath, Unavailable> {
        programs::find(survey, spec, folder, |_| true)
    }

    /// Each way in which the project runs a check on the files in `anchor`.
    fn checks(&self, survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> Vec<Found> {
        usual_checks(survey, spec, anchor, |root| Project::at(root.clone(), ANY_TOOLCHAIN))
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

    /// Whether only a program writes this file, so that there is nothing to say of it.
    fn is_generated(&self, _file: &AbsPath) -> bool {
        false
    }

    /// Why a server is not to be asked about this file.
    fn is_foreign(&self, _file: &AbsPath, _text: &Text) -> Option<&'static str> {
        None
    }

    /// Gets the project's dependencies for a checker that has no network. It runs none of the
    /// project's code, and is called before a server starts and after a manifest has changed.
    fn fetch(&self, _launch: &Launch) -> Result<()> {
        Ok(())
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

/// A check that runs where the project configures it or its scripts run it.
pub fn usual_checks(
    survey: &Survey,
    spec: &ServerSpec,
    anchor: &AbsPath,
    project_at: impl FnOnce(&AbsPath) -> Project,
) -> Vec<Found> {
    let Some((root, reason)) = check_root(survey, spec, anchor) else { return Vec::new() };
    let plain = Project { root: root.clone(), reason, ..project_at(&root) };
    let program = match programs::find(survey, spec, &root, |_| true) {
        Ok(program) => program,
        Err(missing) => return vec![Err(missing)],
    };
    variants::of(survey, spec, plain).into_iter().map(|it| Ok((program.clone(), it))).collect()
}
