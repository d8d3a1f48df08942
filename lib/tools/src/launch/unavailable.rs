//! Why a checker cannot run.

use lsphook_workspace::config::CheckerSpec;
use lsphook_workspace::platform::Confining;

use crate::survey::Survey;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable {
    pub server: String,
    /// `cause; remedy`, in one line that names no source file, since it is told once.
    pub reason: String,
    pub cause: Cause,
}

/// When no server of a group can run, the cause that sorts first is the one told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Untrusted,
    Missing,
    /// It is not meant for this project.
    Unsuited,
}

impl Unavailable {
    pub fn new(cause: Cause, spec: &CheckerSpec, reason: impl Into<String>) -> Self {
        let reason = reason.into().replace(char::is_control, " ");
        Self { server: spec.name.clone(), reason, cause }
    }

    pub fn unless_allowed(survey: &Survey, spec: &CheckerSpec) -> Result<(), Self> {
        if spec.runs_project_code && survey.config.restricted {
            let what = format!("{} runs the project's build scripts or plugins", spec.name);
            return Err(Self::restricted(survey, spec, &what));
        }
        Ok(())
    }

    pub fn restricted(survey: &Survey, spec: &CheckerSpec, what: &str) -> Self {
        let why = match &survey.config.confining {
            _ if !survey.config.lacks_confinement => "`restricted` withholds that".to_owned(),
            Confining::Broken(how) => format!("on this system {how}, so that waits"),
            _ => "this system cannot confine that, so it waits".to_owned(),
        };
        let reason = format!("{what}, and {why} until the user runs `lsphook trust`");
        Self::new(Cause::Untrusted, spec, reason)
    }
}
