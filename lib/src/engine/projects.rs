//! Each checker with its ledger, and the callers' environments that lead to them.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::dependencies::Dependencies;
use super::schedule::{Pace, Running};
use super::{Engine, Message, Mode};
use crate::checker::Checker;
use crate::config::{ServerSpec, Strategy};
use crate::environment::Environment;
use crate::impact::Family;
use crate::ledger::{AgentId, Author, Ledger, Rank};
use crate::path::AbsPath;
use crate::routing::{Launch, Purpose, Route, Router, Unavailable};
use crate::tree::Tree;

/// A project of up to this many files is checked whole in the background. That gives a baseline
/// for changes that cannot be replayed, such as to its configuration.
const SWEPT_FILES: usize = 500;
const WARMED_PROJECTS: usize = 4;
/// How many files are routed to find the projects worth warming.
const WARMING_SAMPLE: usize = 3_000;
const UNUSED_TOOLCHAIN: Duration = Duration::from_secs(600);

/// A launch's identity.
pub type ProjectId = u64;
pub type ToolchainId = u64;

pub struct Toolchain {
    pub environment: Arc<Environment>,
    pub router: Router,
    used: Instant,
}

pub struct Project {
    pub checker: Arc<Checker>,
    pub spec: Arc<ServerSpec>,
    pub root: AbsPath,
    pub ledger: Ledger,
    /// A file that leads here, for finding out whether it still does.
    pub sample: AbsPath,
    pub dependencies: Dependencies,
    pub running: Option<Running>,
    pub pace: Pace,
    /// Its last job failed. It is tried again at the next hook.
    pub stalled: bool,
    pub swept: bool,
    used: Instant,
}

impl Project {
    /// Whether a change to the file can change this checker's answers.
    pub fn heeds(&self, file: &AbsPath, tree: &Tree) -> bool {
        let is_imported =
            || tree.imports.importers(file).any(|importer| self.spec.handles(importer));
        let is_own = || {
            self.ledger.whole.is_some()
                || tree.get(file).is_none_or(|entry| !entry.ignored)
                || self.ledger.records.contains_key(file)
        };
        self.is_configured_by(file, tree) || (self.spec.handles(file) && is_own()) || is_imported()
    }

    pub fn is_configured_by(&self, file: &AbsPath, tree: &Tree) -> bool {
        let near = || {
            file.starts_with(&self.root)
                || file.parent().is_some_and(|folder| self.root.starts_with(folder))
        };
        self.spec.is_manifest(file)
            && near()
            && tree
                .get(file)
                .is_none_or(|entry| !entry.ignored || file.parent().as_ref() == Some(&self.root))
    }

    /// Whether the server should hear of the file, which costs it little.
    pub fn may_read(&self, file: &AbsPath) -> bool {
        self.spec.handles(file)
            || self.spec.is_manifest(file)
            || Family::of(file).is_some_and(|family| Some(family) == Family::of(&self.sample))
    }

    /// It cannot be shown older text, so its baseline must come before the change.
    pub fn reads_disk(&self) -> bool {
        self.spec.strategy == Strategy::Cargo
    }

    pub fn cancel(&mut self) {
        if let Some(running) = self.running.take() {
            running.task.abort();
        }
    }

    /// How soon to check a file after a change that is not this project's agents' to hear about.
    pub fn passive_rank(&self, file: &AbsPath) -> Rank {
        match self.ledger.is_owed(file) {
            true => Rank::Likely,
            false if self.swept || self.ledger.whole.is_some() => Rank::Baseline,
            false => Rank::Idle,
        }
    }

    /// The files that something is known or owed about.
    pub fn known_files(&self) -> BTreeSet<AbsPath> {
        let files = self.ledger.records.keys().chain(self.ledger.dues.keys());
        files.chain(&self.ledger.whole).cloned().collect()
    }
}

/// Whether one check answers for every file of a project.
pub fn covers_project(spec: &ServerSpec) -> bool {
    matches!(spec.strategy, Strategy::Cargo | Strategy::Gopls)
}

impl Engine {
    pub(super) fn toolchain(&mut self, environment: Environment) -> ToolchainId {
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        environment.hash(&mut hasher);
        let id = hasher.finish();
        if !self.toolchains.contains_key(&id) {
            let environment = Arc::new(environment);
            self.toolchains.insert(
                id,
                Toolchain { router: self.router(&environment), environment, used: Instant::now() },
            );
        }
        self.toolchains.entry(id).and_modify(|toolchain| toolchain.used = Instant::now());
        id
    }

    fn router(&self, environment: &Arc<Environment>) -> Router {
        Router::new(
            self.config.clone(),
            self.workspace.root.clone(),
            self.workspace.scratch_dir(),
            environment.clone(),
        )
    }

    pub(super) fn routes(
        &mut self,
        toolchain: ToolchainId,
        file: &AbsPath,
        purpose: Purpose,
    ) -> Vec<Route> {
        self.toolchains
            .get_mut(&toolchain)
            .map(|toolchain| toolchain.router.route(file, purpose))
            .unwrap_or_default()
    }

    /// No server starts until the project has a job.
    pub(super) fn project(&mut self, launch: Arc<Launch>, sample: &AbsPath) -> &mut Project {
        let id = launch.identity;
        let project = self.projects.entry(id).or_insert_with(|| {
            let (handle, listens) = (self.handle.clone(), launch.spec.strategy == Strategy::Auto);
            let on_push = Arc::new(move |file| {
                if listens {
                    handle.send(Message::Pushed { project: id, file });
                }
            });
            let whole = covers_project(&launch.spec).then(|| launch.root.clone());
            Project {
                spec: launch.spec.clone(),
                root: launch.root.clone(),
                ledger: Ledger::new(whole),
                sample: sample.clone(),
                dependencies: Dependencies::of(&launch.dependencies),
                checker: Checker::new(launch, self.config.clone(), self.tickets.clone(), on_push),
                running: None,
                pace: Pace::default(),
                stalled: false,
                swept: false,
                used: Instant::now(),
            }
        });
        project.used = Instant::now();
        project
    }

    /// The projects that check this file for this agent, and why any other cannot.
    pub(super) fn projects_for(
        &mut self,
        agent: AgentId,
        file: &AbsPath,
    ) -> (Vec<ProjectId>, Vec<Unavailable>) {
        let (mut ready, mut unavailable) = (Vec::new(), Vec::new());
        let Some(toolchain) = self.agents.get(agent).map(|agent| agent.toolchain) else {
            return Default::default();
        };
        if !self.config.policy.covers(file.relative_to(&self.workspace.root)) {
            return Default::default();
        }
        for route in self.routes(toolchain, file, Purpose::Diagnostics) {
            match route {
                Route::Ready(launch) => {
                    ready.push(launch.identity);
                    self.project(launch, file);
                }
                Route::Unavailable(reason) => unavailable.push(reason),
            }
        }
        let joined: Vec<_> = ready
            .iter()
            .copied()
            .filter(|id| self.agents.get_mut(agent).is_some_and(|agent| agent.projects.insert(*id)))
            .collect();
        joined.into_iter().for_each(|id| self.sweep(id, toolchain));
        (ready, unavailable)
    }

    /// Asks for baselines, where they can be had cheaply.
    fn sweep(&mut self, id: ProjectId, toolchain: ToolchainId) {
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
        let leads_here =
            |route: &Route| matches!(route, Route::Ready(launch) if launch.identity == id);
        files.retain(|file| {
            self.routes(toolchain, file, Purpose::Diagnostics).iter().any(leads_here)
        });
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
                let mut routes = [Purpose::Diagnostics, Purpose::Navigation]
                    .into_iter()
                    .flat_map(|purpose| self.routes(toolchain, &sample, purpose));
                match routes
                    .find(|route| matches!(route, Route::Ready(launch) if launch.identity == id))
                {
                    Some(Route::Ready(found)) => launch = launch.or(Some(found)),
                    _ => self
                        .agents
                        .iter_mut()
                        .filter(|(_, agent)| agent.toolchain == toolchain)
                        .for_each(|(_, agent)| agent.projects.retain(|own| *own != id)),
                }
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

    pub(super) fn forget_unused(&mut self) {
        let agents = &self.agents;
        self.toolchains.retain(|id, toolchain| {
            toolchain.used.elapsed() < UNUSED_TOOLCHAIN
                || agents.iter().any(|(_, agent)| agent.toolchain == *id)
        });
        let idle = self.config.broker.server_idle;
        self.projects.retain(|id, project| {
            project.running.is_some()
                || project.used.elapsed() < idle
                || agents.iter().any(|(_, agent)| agent.projects.contains(id))
        });
    }
}
