//! Keeps each project's launch current, and hands on the work of one that is no longer led to.

use std::collections::BTreeSet;

use super::Engine;
use super::projects::ProjectId;
use crate::checkers::routing::Purpose;
use crate::ledger::{AgentId, Rank};

impl Engine {
    /// Routes everything anew, after a change to the configuration, a manifest or the programs
    /// installed. Gives the projects whose server is to be replaced.
    pub(super) fn reroute(&mut self) -> Vec<ProjectId> {
        for id in self.toolchains.keys().copied().collect::<Vec<_>>() {
            let router = self.router(&self.toolchains[&id].environment);
            self.toolchains.entry(id).and_modify(|toolchain| toolchain.router = router);
        }
        let mut relaunched = Vec::new();
        for id in self.projects.keys().copied().collect::<Vec<_>>() {
            let sample = self.projects[&id].sample.clone();
            let users = self.agents.iter().filter(|(_, agent)| agent.projects.contains(&id));
            let users: Vec<_> = users.map(|(id, _)| id).collect();
            let mut launch = None;
            for toolchain in self.toolchains.keys().copied().collect::<Vec<_>>() {
                let found = [Purpose::Diagnostics, Purpose::Navigation]
                    .into_iter()
                    .find_map(|purpose| self.launch_of(id, toolchain, &sample, purpose));
                for (_, agent) in self.agents.iter_mut() {
                    if found.is_none() && agent.toolchain == toolchain {
                        agent.projects.remove(&id);
                    }
                }
                launch = launch.or(found);
            }
            match launch.zip(self.projects.get_mut(&id)) {
                Some((launch, project)) => {
                    project.spec = launch.spec.clone();
                    project.dependencies.follow(&launch.dependencies);
                    if project.checker.relaunch(launch, self.config.clone()) {
                        project.cancel();
                        relaunched.push(id);
                    }
                }
                None => self.retire(id, &users),
            }
        }
        self.serve_unserved();
        relaunched
    }

    /// Whatever was waiting for this project goes to the one that takes its place.
    fn retire(&mut self, id: ProjectId, users: &[AgentId]) {
        let Some(mut project) = self.projects.remove(&id) else { return };
        project.cancel();
        for (file, due) in &project.ledger.dues {
            for epoch in due.epochs.iter().filter(|epoch| epoch.rank == Rank::Named) {
                if let Some(agent) =
                    epoch.author.agent().and_then(|agent| self.agents.get_mut(agent))
                {
                    agent.unserved.entry(file.clone()).or_insert(epoch.first);
                }
            }
        }
        for (file, record) in project.ledger.records {
            if record.findings.is_empty() || self.tree.get(&file).is_none() {
                continue;
            }
            let heirs = users.iter().flat_map(|user| self.projects_for(*user, &file).0);
            let heirs: BTreeSet<_> = heirs.collect();
            // Another server would word them differently.
            let heir = self
                .projects
                .iter_mut()
                .find(|(id, heir)| heirs.contains(id) && heir.spec.name == project.spec.name);
            if let Some((_, heir)) = heir {
                heir.ledger.inherit(&file, record.findings);
            }
        }
    }

    /// Checks what was changed while it had no server, with the hook that finds one.
    fn serve_unserved(&mut self) {
        let unserved = self.agents.iter().flat_map(|(id, agent)| {
            agent.unserved.iter().map(move |(file, change)| (id, file.clone(), *change))
        });
        let mut unserved: Vec<_> = unserved.collect();
        unserved.sort_by_key(|(.., change)| *change);
        for (id, file, change) in unserved {
            let (projects, _) = self.mark_file(id, &file, change, Rank::Named);
            if projects.is_empty() {
                continue;
            }
            for dependent in self.tree.imports.dependents(std::slice::from_ref(&file), usize::MAX) {
                if self.tree.get(&dependent).is_some_and(|entry| !entry.ignored) {
                    self.mark_file(id, &dependent, change, Rank::Rest);
                }
            }
            if let Some(agent) = self.agents.get_mut(id) {
                agent.unserved.remove(&file);
                agent.answered = agent.answered.min(change - 1);
            }
        }
    }
}
