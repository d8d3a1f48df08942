//! Keeps each project's launch current, and hands on the work of one that is no longer led to.

use super::Engine;
use super::projects::ProjectId;
use crate::ledger::{Author, Rank};
use crate::routing::Purpose;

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
                None => self.retire(id),
            }
        }
        self.serve_unserved();
        relaunched
    }

    /// Whatever was waiting for this project goes to the one that takes its place.
    fn retire(&mut self, id: ProjectId) {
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
    }

    fn serve_unserved(&mut self) {
        let unserved = self.agents.iter().flat_map(|(id, agent)| {
            agent.unserved.iter().map(move |(file, change)| (id, file.clone(), *change))
        });
        for (agent, file, change) in unserved.collect::<Vec<_>>() {
            let (projects, _) = self.projects_for(agent, &file);
            for project in self
                .projects
                .iter_mut()
                .filter(|(id, _)| projects.contains(id))
                .map(|(_, project)| project)
            {
                project.ledger.mark(&file, Author::Agent(agent), change, Rank::Named);
            }
            if let Some(agent) = self.agents.get_mut(agent).filter(|_| !projects.is_empty()) {
                agent.unserved.remove(&file);
            }
        }
    }
}
