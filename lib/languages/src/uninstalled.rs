//! Packages that a project declares and that are not installed, as after a clone. CI installs them,
//! so a finding that may come of their absence says nothing of CI's verdict.

use std::collections::BTreeSet;

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_tools::launch::Launch;
use lsphook_tools::project::{Project, Uninstalled};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;
use lsphook_workspace::files::text;

use super::Language;

/// What a language knows of its packages.
pub trait Packages: Sync {
    fn uninstalled(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        project: &Project,
    ) -> Vec<Uninstalled>;

    /// Those of the packages that a file uses.
    fn used_in<'a>(&self, packages: &'a BTreeSet<String>, text: &Text) -> Vec<&'a String>;

    /// Whether a checker may have this finding only because it lacks a package that the file uses.
    fn may_come_of_lacking(&self, package: &str, line: &str, finding: &Finding) -> bool;
}

/// The uninstalled packages that one file uses.
pub struct Lack<'a> {
    language: &'static dyn Packages,
    packages: Vec<&'a String>,
    text: &'a Text,
}

impl<'a> Lack<'a> {
    pub const REASON: &'static str = "the project declares packages that are not installed here, \
        so its uses of them are not checked until they are";

    /// `None` if the file uses none.
    pub fn of(launch: &'a Launch, file: &AbsPath, text: &'a Text) -> Option<Self> {
        let language = Language::of_checker(&launch.spec).packages?;
        let mut packages = Vec::new();
        for Uninstalled { folder, names } in &launch.uninstalled {
            if file.starts_with(folder) {
                packages.extend(language.used_in(names, text));
            }
        }
        (!packages.is_empty()).then_some(Self { language, packages, text })
    }

    /// Whether the file on the disk uses a package that one of these checkers lacks.
    pub fn is_in(mut launches: Vec<&Launch>, file: &AbsPath) -> bool {
        launches.retain(|launch| !launch.uninstalled.is_empty());
        if launches.is_empty() {
            return false;
        }
        let Ok(text) = text::read(file) else { return false };
        launches.iter().any(|launch| Lack::of(launch, file, &text).is_some())
    }

    pub fn may_cause(&self, finding: &Finding) -> bool {
        let line = self.text.line(finding.start.line);
        self.packages.iter().any(|name| self.language.may_come_of_lacking(name, line, finding))
    }
}
