//! Brings the engine up to date with the disk, the configuration and the installed packages.

use std::collections::BTreeSet;

use super::projects::ProjectId;
use super::{Engine, Mode, dependencies};
use crate::broker::logging;
use crate::checkers::lsp::DiskEvent;
use crate::config::{Loader, Strategy};
use crate::files::tree::Event;
use crate::languages::impact::is_translation_unit;
use crate::ledger::{AgentId, Author};

/// Past this many changed packages, a new server is quicker than an informed one.
const MOST_PACKAGES: usize = 20;

impl Engine {
    pub(super) fn refresh(&mut self, thorough: bool) {
        self.tree.refresh(thorough);
        self.pass_on_events();
    }

    /// Tells the checkers what changed on disk, and spoils the jobs that may have seen a mixture.
    pub(super) fn pass_on_events(&mut self) {
        for Event { file, event, folder } in self.tree.take_events() {
            if self.projects.values().any(|project| project.is_writing(&file)) {
                self.tree.overlook(&file);
                continue;
            }
            self.reshaped |= self.config.is_manifest(&file);
            for project in self.projects.values_mut().filter(|project| project.may_read(&file)) {
                let is_included_unit = is_translation_unit(&file)
                    && self.tree.imports.importers(&file).next().is_some();
                let upsets = is_included_unit || project.is_configured_by(&file, &self.tree);
                project.checker.tell(file.clone(), event, upsets);
                // ty remembers that a folder was missing, or was there, until told otherwise.
                if let Some(folder) =
                    folder.as_ref().filter(|_| project.spec.strategy == Strategy::Pull)
                {
                    project.checker.tell(folder.clone(), event, false);
                }
                let sees_only_its_files =
                    project.spec.single_file || project.spec.strategy == Strategy::Auto;
                let heeds = project.running.is_some() && project.heeds(&file, &self.tree);
                if let Some(running) = project.running.as_mut().filter(|_| heeds) {
                    running.spoiled |= !sees_only_its_files || running.files.contains(&file);
                }
            }
        }
    }

    /// For when no hook says who is at work.
    pub(super) fn catch_up(&mut self) {
        self.refresh(false);
        self.settle(None);
    }

    /// Finds each unsettled change's author, and has what it may have touched checked.
    pub(super) fn settle(&mut self, current: Option<AgentId>) {
        if !self.tree.is_ready() {
            return;
        }
        self.heed_setup_changes();
        let (differences, mut installed) =
            (self.tree.settle(), std::mem::take(&mut self.installed));
        if differences.is_empty() && installed.is_empty() {
            return;
        }
        let installer = self.shell_author(None, current);
        for (author, files) in self.attribute(differences, current) {
            let installed =
                if author == installer { std::mem::take(&mut installed) } else { BTreeSet::new() };
            self.record(author, files, &installed);
        }
        if !installed.is_empty() {
            self.record(installer, Vec::new(), &installed);
        }
        let waiting = self.hooks.iter().filter(|hook| hook.is_admitted()).map(|hook| hook.agent);
        waiting.collect::<Vec<_>>().into_iter().for_each(|agent| self.finish_writes(agent));
    }

    /// Routes anew after a change to a manifest or to the installed packages.
    pub(super) fn heed_setup_changes(&mut self) {
        let mut installed = self.heed_installs();
        if std::mem::take(&mut self.reshaped) || !installed.is_empty() {
            installed.extend(self.reroute());
        }
        self.installed.append(&mut installed);
    }

    /// The projects whose packages have changed.
    fn heed_installs(&mut self) -> BTreeSet<ProjectId> {
        let mut installed = BTreeSet::new();
        for (id, project) in &mut self.projects {
            let changes = project.dependencies.changes();
            if changes.is_empty() {
                continue;
            }
            installed.insert(*id);
            project.cancel();
            if changes.len() > MOST_PACKAGES {
                project.checker.restart();
                continue;
            }
            for (package, event) in changes {
                let event = if event == DiskEvent::Changed && package.is_dir() {
                    DiskEvent::Created
                } else {
                    event
                };
                dependencies::contents(&package)
                    .for_each(|file| project.checker.tell(file, event, true));
            }
        }
        installed
    }

    /// Takes up a changed configuration, and programs that have been installed.
    pub(super) fn refresh_setup(&mut self) {
        if self.loader.refresh() {
            self.loader.problems().iter().for_each(|problem| log::warn!("{problem}"));
            self.adopt_config();
        } else if self
            .toolchains
            .values_mut()
            .fold(false, |any, toolchain| toolchain.router.refresh() | any)
        {
            // New packages or compile flags have an author. A new server's findings have none.
            let mut installed = self.heed_installs();
            self.installed.append(&mut installed);
            let mut relaunched = BTreeSet::from_iter(self.reroute());
            relaunched.retain(|id| !self.installed.contains(id));
            self.record(Author::Nobody, Vec::new(), &relaunched);
        }
    }

    /// Also gives servers that kept failing another chance.
    pub(super) fn reload(&mut self) {
        let fresh = Loader::of(&self.workspace);
        self.loader.refresh();
        if fresh.problems().is_empty() {
            self.loader = fresh;
        }
        self.adopt_config();
        let failing =
            self.projects.values().filter(|project| project.checker.health().fault.is_some());
        failing.for_each(|project| project.checker.restart());
    }

    fn adopt_config(&mut self) {
        let floor = self.config.policy.min_severity;
        self.config = self.loader.config().clone();
        if self.mode == Mode::Broker {
            logging::direct(&self.workspace, &self.config.broker);
            log::info!("the configuration was loaded again");
        }
        self.tree.reconfigure(self.config.clone());
        let mut outdated: BTreeSet<_> = self.reroute().into_iter().collect();
        if self.config.policy.min_severity > floor {
            // What was under the floor is in no record, and must not pass for new.
            self.projects.values_mut().for_each(super::projects::Project::cancel);
            outdated.extend(self.projects.keys());
        }
        self.record(Author::Nobody, Vec::new(), &outdated);
    }
}
