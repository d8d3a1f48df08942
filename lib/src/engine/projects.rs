//! Each checker with its ledger, and the callers' environments that lead to them.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lsphook_model::path::AbsPath;

use super::dependencies::Dependencies;
use super::pace::Pace;
use super::schedule::Running;
use super::{Engine, Message};
use crate::checkers::checker::Checker;
use crate::checkers::routing::{Launch, Purpose, Route, Router, Unavailable};
use crate::config::{Environment, ServerSpec, Strategy};
use crate::files::tree::Tree;
use crate::languages::impact::Family;
use crate::ledger::{AgentId, Ledger, Rank};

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
    /// Its last job failed. It is tried again at the next hook, or when someone waits for it.
    pub stalled: bool,
    pub swept: bool,
    /// Its next answer cannot be told from the changed files' own crates.
    pub needs_all_crates: bool,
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

    /// Whether a change to the file is this checker's own doing.
    pub fn is_writing(&self, file: &AbsPath) -> bool {
        self.reads_disk() && self.running.is_some() && *file == self.root.join("Cargo.lock")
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

    pub(super) fn router(&self, environment: &Arc<Environment>) -> Router {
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

    /// The project's launch, if the file leads to it for this caller.
    pub(super) fn launch_of(
        &mut self,
        id: ProjectId,
        toolchain: ToolchainId,
        file: &AbsPath,
        purpose: Purpose,
    ) -> Option<Arc<Launch>> {
        let routes = self.routes(toolchain, file, purpose).into_iter();
        routes.filter_map(Route::into_launch).find(|launch| launch.identity == id)
    }

    /// The projects that any of these agents hears from.
    pub(super) fn projects_of<'a>(
        &'a self,
        agents: &'a [AgentId],
    ) -> impl Iterator<Item = &'a Project> {
        let is_used = |id| {
            agents
                .iter()
                .filter_map(|agent| self.agents.get(*agent))
                .any(|agent| agent.projects.contains(id))
        };
        self.projects.iter().filter(move |(id, _)| is_used(*id)).map(|(_, project)| project)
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
                needs_all_crates: true,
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
