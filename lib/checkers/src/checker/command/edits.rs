//! What has changed since a command's last run that ended.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;
use lsphook_workspace::config::CheckerSpec;
use lsphook_workspace::files::tree::DiskEvent;

#[derive(Clone, Default)]
pub struct Edits {
    sources: BTreeSet<AbsPath>,
    /// Something other than the text of a source has changed.
    pub is_reshaped: bool,
}

impl Edits {
    pub fn add(&mut self, spec: &CheckerSpec, file: &AbsPath, event: DiskEvent) {
        if spec.is_manifest(file) || (spec.handles(file) && event != DiskEvent::Changed) {
            self.is_reshaped = true;
        } else if spec.handles(file) {
            self.sources.insert(file.clone());
        }
    }

    pub fn absorb(&mut self, mut other: Self) {
        self.sources.append(&mut other.sources);
        self.is_reshaped |= other.is_reshaped;
    }

    /// See [`lsphook_tools::run::Run::edited`].
    pub fn only_sources(&self) -> Option<Vec<AbsPath>> {
        if self.is_reshaped { None } else { Some(self.sources.iter().cloned().collect()) }
    }
}
