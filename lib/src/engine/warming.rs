//! Work ahead of need: starting a session's servers, and taking baselines while nobody waits.

use super::projects::{ProjectId, ToolchainId};
use super::{Engine, Mode};
use crate::checkers::routing::{Purpose, Route};
use crate::config::Strategy;
use crate::ledger::Rank;

/// A project of up to this many files is checked whole in the background. That gives a baseline
/// for changes that cannot be replayed, such as to its configuration.
const SWEPT_FILES: usize = 500;
const WARMED_PROJECTS: usize = 4;
/// How many files are routed to find the projects worth warming.
const WARMING_SAMPLE: usize = 3_000;

impl Engine {
    /// Asks for baselines, where they can be had cheaply.
    pub(super) fn sweep(&mut self, id: ProjectId, toolchain: ToolchainId) {
        let Some(project) = self.projects.get_mut(&id).filter(|project| !project.swept) else {
            return;
        };
        if let Some(root) = project.ledger.whole.clone().filter(|_| !project.ledger.complete) {
            project.ledger.want(root, Rank::Baseline);
        }
        let is_quick = matches!(project.spec.strategy, Strategy::Pull | Strategy::Tsserver)
            && project.spec.checks_unopened;
        if !is_quick || self.mode == Mode::Embedded || !self.tree.is_ready() {
            return;
        }
        let own = self.tree.sources(&project.root).filter(|file| project.spec.handles(file));
        let mut files: Vec<_> = own.take(SWEPT_FILES + 1).cloned().collect();
        if files.len() > SWEPT_FILES {
            return;
        }
        files.retain(|file| self.launch_of(id, toolchain, file, Purpose::Diagnostics).is_some());
        if let Some(project) = self.projects.get_mut(&id) {
            project.swept = true;
            for file in files {
                if !project.ledger.is_current(&file) {
                    project.ledger.want(file, Rank::Baseline);
                }
            }
        }
    }

    /// Starts the servers of the projects that have the most files in each new session's folder.
    pub(super) fn warm(&mut self) {
        if !self.tree.is_ready() {
            return;
        }
        let wanted = self
            .agents
            .iter_mut()
            .filter_map(|(id, agent)| Some((id, agent.toolchain, agent.warm_up.take()?)));
        for (agent, toolchain, folder) in wanted.collect::<Vec<_>>() {
            let stride = self.tree.size().0 / WARMING_SAMPLE + 1;
            let files: Vec<_> = self.tree.sources(&folder).step_by(stride).cloned().collect();
            let mut sizes = std::collections::BTreeMap::new();
            for file in files {
                for route in self.routes(toolchain, &file, Purpose::Diagnostics) {
                    if let Route::Ready(launch) = route
                        && !launch.spec.single_file
                    {
                        sizes.entry(launch.identity).or_insert((0, file.clone())).0 += 1;
                    }
                }
            }
            let mut largest: Vec<_> = sizes.into_iter().collect();
            largest.sort_by_key(|(_, (size, _))| std::cmp::Reverse(*size));
            for (id, (_, file)) in
                largest.into_iter().take(WARMED_PROJECTS.min(self.config.broker.max_servers))
            {
                self.projects_for(agent, &file);
                self.sweep(id, toolchain);
                if let Some(project) = self.projects.get_mut(&id).filter(|project| {
                    project.checker.health().pid.is_none() && !project.reads_disk()
                }) {
                    project.ledger.want(file, Rank::Baseline);
                }
            }
        }
    }
}
