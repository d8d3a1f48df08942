//! Which servers and checks a file gets, in which root and with which toolchain. Knows no protocol.

mod choice;
mod declared;
mod planned;
mod planner;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use lsphook_model::limits;
use lsphook_model::path::AbsPath;
use xxhash_rust::xxh3::xxh3_64;

pub use declared::can_be_declared;
use lsphook_languages::Language;
use lsphook_plan::Plan;
pub use lsphook_tools::launch::{Cause, Launch, Unavailable};
use lsphook_tools::programs;
use lsphook_tools::survey::{Survey, list};
use lsphook_workspace::config::{CheckerSpec, Config, Environment, PROJECT_FILE};
use lsphook_workspace::files::workspace::Workspace;
use lsphook_workspace::repository::Repository;
use planned::Planned;
pub use planned::State;
use planner::Planner;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Diagnostics,
    Navigation,
}

#[derive(Clone, Debug)]
pub enum Route {
    Ready(Arc<Launch>),
    Unavailable(Unavailable),
}

impl Route {
    pub fn into_launch(self) -> Option<Arc<Launch>> {
        if let Self::Ready(launch) = self { Some(launch) } else { None }
    }

    fn same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Ready(a), Self::Ready(b)) => {
                (a.identity, a.revision) == (b.identity, b.revision)
            }
            (Self::Unavailable(a), Self::Unavailable(b)) => a == b,
            _ => false,
        }
    }
}

/// Routes the files of one workspace for one environment. It caches: make a new one when a
/// manifest, a dependency or the configuration changes.
pub struct Router {
    survey: Survey,
    planner: Planner,
    /// `None` until it is first needed, and again when the plan has changed.
    planned: Option<Arc<Planned>>,
    /// Each distinct set of servers, or of checks, that some file has. A kind is an index into this.
    kinds: Vec<Vec<Arc<CheckerSpec>>>,
    /// For a kind, each folder's anchor: the nearest one with anything that bears on routing.
    anchors: HashMap<usize, HashMap<AbsPath, AbsPath>>,
    /// With no purpose, for checks.
    routes: HashMap<(usize, AbsPath, Option<Purpose>), Vec<Route>>,
}

impl Router {
    /// `scratch` is a private folder for what servers must not write into the project.
    pub fn new(
        config: Arc<Config>,
        workspace: AbsPath,
        scratch: AbsPath,
        environment: Arc<Environment>,
    ) -> Self {
        let survey = Survey::new(config, workspace, scratch, environment);
        Self {
            survey,
            planner: Planner::default(),
            planned: None,
            kinds: Vec::new(),
            anchors: HashMap::new(),
            routes: HashMap::new(),
        }
    }

    /// One that shares what it can with the repository's other work trees.
    pub fn of(workspace: &Workspace, config: Arc<Config>, environment: Arc<Environment>) -> Self {
        let mut router =
            Self::new(config, workspace.root.clone(), workspace.scratch_dir(), environment);
        let repository =
            Repository::at(&workspace.root).filter(|repository| !repository.siblings().is_empty());
        let place = repository
            .map_or(workspace.root.join(".git"), |repository| repository.common.canonical());
        let name = format!("{:016x}", xxh3_64(place.as_os_str().as_encoded_bytes()));
        router.survey.shared = workspace.runtime.repositories_dir().join(name);
        router.survey.caches = workspace.runtime.caches_dir();
        router
    }

    /// A router for the same caller that has forgotten everything but the plan.
    pub fn renew(&mut self, workspace: &Workspace, config: Arc<Config>) {
        let planner = std::mem::take(&mut self.planner);
        *self = Self { planner, ..Self::of(workspace, config, self.survey.environment.clone()) };
    }

    /// Starts to find the plan, so that it is there when it is needed.
    pub fn start_planning(&mut self) {
        self.planner.advance(&self.survey);
    }

    pub fn note_change(&mut self, file: &AbsPath, came_or_went: bool) {
        self.planner.note_change(&self.survey.workspace, file, came_or_went);
    }

    /// Says whether a newer plan has other commands, so that the router must be renewed. Only if
    /// `must_be_current` does this wait for it.
    pub fn has_new_plan(&mut self, must_be_current: bool) -> bool {
        if must_be_current {
            self.planner.doubt();
        }
        if self.planned.is_none() {
            return false;
        }
        let new = self.latest_plan(must_be_current);
        let old = &self.survey.plan;
        (new.start, &new.commands, &new.skipped) != (old.start, &old.commands, &old.skipped)
    }

    /// The plan, and what becomes of each of its commands.
    pub fn plan(&mut self) -> (Arc<Plan>, Vec<State>) {
        let states = self.planned().states.clone();
        (self.survey.plan.clone(), states)
    }

    pub fn planned_launches(&mut self) -> Vec<Arc<Launch>> {
        self.planned().launches.clone()
    }

    /// The static steps of CI that the agent must run itself.
    pub fn not_run(&mut self) -> Vec<String> {
        self.planned().not_run(&self.survey)
    }

    fn latest_plan(&mut self, must_be_current: bool) -> Arc<Plan> {
        let found = self.planner.plan(&self.survey, must_be_current);
        declared::apply(found, &self.survey.config.steps, &self.survey.workspace)
    }

    fn planned(&mut self) -> Arc<Planned> {
        if self.planned.is_none() {
            self.survey.plan = self.latest_plan(false);
        }
        self.planned.get_or_insert_with(|| Arc::new(Planned::new(&self.survey))).clone()
    }

    /// The project's own checks that look at this file, or that it configures.
    pub fn checks(&mut self, file: &AbsPath) -> Vec<Route> {
        let config = self.survey.config.clone();
        let planned = self.planned();
        let specs = config.checks.iter().filter(|check| {
            !check.only_in_plan && (check.handles(file) || check.is_manifest(file))
        });
        let mut routes = match self.kind(specs.collect()) {
            Some(kind) => self.routes(kind, file, None),
            None => Vec::new(),
        };
        routes.extend(
            planned
                .launches
                .iter()
                .filter(|launch| launch.may_read(file))
                .cloned()
                .map(Route::Ready),
        );
        // Editing a check's settings is no reason to ask for it.
        let reads = |name: &str| {
            config.checks.iter().any(|check| check.name == name && check.handles(file))
        };
        routes.retain(
            |route| !matches!(route, Route::Unavailable(missing) if !reads(&missing.server)),
        );
        routes
    }

    /// The project's own formatter for this file, if it has one.
    pub fn formatter(&self, file: &AbsPath) -> Option<Route> {
        let mut specs = self.survey.config.formatters.iter().filter(|spec| spec.handles(file));
        specs.find_map(|spec| choice::formatter(&self.survey, spec, &file.join("..")))
    }

    /// What the checkers cannot see of a change to this file.
    pub fn caveat(&self, file: &AbsPath) -> Option<String> {
        lsphook_languages::caveat(&self.survey, file)
    }

    fn routes(&mut self, kind: usize, file: &AbsPath, purpose: Option<Purpose>) -> Vec<Route> {
        let planned = self.planned();
        let anchor = self.anchor(kind, file.parent().as_deref().unwrap_or(file));
        let choose = || choice::choose(&self.survey, &planned, &self.kinds[kind], &anchor, purpose);
        self.routes.entry((kind, anchor.clone(), purpose)).or_insert_with(choose).clone()
    }

    /// Empty for a file of no known language. For navigation, the main server comes first.
    /// The file need not exist.
    pub fn route(&mut self, file: &AbsPath, purpose: Purpose) -> Vec<Route> {
        let config = self.survey.config.clone();
        let Some(kind) = self.kind(config.servers_of(file)) else { return Vec::new() };
        let mut routes = self.routes(kind, file, Some(purpose));
        routes.retain(|route| {
            let is_users = matches!(route, Route::Ready(it) if !it.spec.built_in);
            is_users
                || !self.kinds[kind]
                    .iter()
                    .any(|spec| Language::of_checker(spec).projects.is_generated(file))
        });
        if purpose == Purpose::Diagnostics {
            let planned = self.planned();
            routes.retain(
                |route| !matches!(route, Route::Ready(server) if planned.lints_for(server, file)),
            );
        }
        let is_ready = |route: &Route| matches!(route, Route::Ready(_));
        if purpose == Purpose::Diagnostics
            && !routes.iter().all(is_ready)
            && self.is_foreign_manifest(kind, file)
        {
            routes.retain(is_ready);
        }
        routes
    }

    /// Forgets the routes that installing a program or making a virtualenv has outdated, and says
    /// whether there were any. Called once per hook, so it costs a few `stat` calls.
    pub fn refresh(&mut self) -> bool {
        if !self.survey.is_outdated() {
            return false;
        }
        self.survey.forget();
        let Some(before) = self.planned.take() else { return false };
        let planned = self.planned.insert(Arc::new(Planned::new(&self.survey)));
        let marks = |planned: &Planned| {
            Vec::from_iter(planned.launches.iter().map(|launch| (launch.identity, launch.revision)))
        };
        let mut changed = marks(&before) != marks(planned);
        for ((kind, anchor, purpose), old) in &mut self.routes {
            let new = choice::choose(&self.survey, planned, &self.kinds[*kind], anchor, *purpose);
            if new.len() != old.len() || !new.iter().zip(&*old).all(|(a, b)| a.same_as(b)) {
                (*old, changed) = (new, true);
            }
        }
        if changed {
            self.anchors.clear();
        }
        changed
    }

    /// The user's own command for the file's main server, as with `--server-cmd`.
    pub fn with_command(&mut self, file: &AbsPath, command: &[String]) -> Route {
        let Some(program) = command.first() else {
            let reason = "the server's command is empty".to_owned();
            return Route::Unavailable(Unavailable {
                server: String::new(),
                reason,
                cause: Cause::Missing,
            });
        };
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let config = self.survey.config.clone();
        let usual = config.servers_of(file);
        // Another program would not know the usual server's settings and private requests.
        let spec = match usual.iter().find(|spec| spec.command[0] == name) {
            Some(known) => known.with_command(command),
            None => CheckerSpec::stranger(&name, file, usual.first().map(|spec| &***spec))
                .with_command(command),
        };
        let folder = file.parent().unwrap_or_else(|| file.clone());
        let planned = self.planned();
        choice::prepare(&self.survey, &planned, &spec, &folder)
            .map_or_else(Route::Unavailable, Route::Ready)
    }

    /// Where the server's program is for the workspace's top folder, or else why it cannot run.
    pub fn locate(&self, spec: &CheckerSpec) -> Result<AbsPath, String> {
        let found =
            Language::of_checker(spec).projects.program(&self.survey, spec, &self.survey.workspace);
        let whole =
            found.and_then(|found| programs::find_needed(&self.survey, spec).map(|_| found));
        whole.map_err(|refusal| refusal.reason)
    }

    /// A program on the caller's PATH or in the usual folders, but never one of the project's.
    pub fn users_program(&self, name: &str) -> Option<AbsPath> {
        programs::on_path(&self.survey, name)
            .find(|program| !programs::is_projects(&self.survey, program))
    }

    /// The real paths of all the workspace's own programs that lack trust. Runs none of them.
    pub fn own_programs(&self) -> Vec<AbsPath> {
        let survey = &self.survey;
        let depth = if survey.may_crawl(&survey.workspace) { limits::TREE_DEPTH } else { 0 };
        let mut walk = ignore::WalkBuilder::new(&survey.workspace);
        walk.ignore(false).require_git(false).max_depth(Some(depth));
        walk.filter_entry(|entry| entry.file_name() != "node_modules");
        let files = walk.build().flatten().filter_map(|entry| AbsPath::new(entry.path()));
        let manifests = files.filter(|file| survey.config.is_manifest(file));
        let mut roots: BTreeSet<_> = manifests.filter_map(|file| file.parent()).collect();
        roots.insert(survey.workspace.clone());
        for root in &roots {
            for spec in survey.config.servers.iter().chain(&survey.config.checks) {
                // Since none suits, every copy is looked at and none is probed.
                let _ = programs::find(survey, spec, root, |_| false);
            }
        }
        survey.untrusted.borrow().iter().cloned().collect()
    }

    fn kind(&mut self, servers: Vec<&Arc<CheckerSpec>>) -> Option<usize> {
        servers.first()?;
        let same = |kind: &Vec<_>| {
            kind.iter().map(Arc::as_ptr).eq(servers.iter().map(|server| Arc::as_ptr(server)))
        };
        Some(self.kinds.iter().position(same).unwrap_or_else(|| {
            self.kinds.push(servers.into_iter().cloned().collect());
            self.kinds.len() - 1
        }))
    }

    fn anchor(&mut self, kind: usize, folder: &Path) -> AbsPath {
        let known = self.anchors.entry(kind).or_default();
        if let Some(anchor) = known.get(folder) {
            return anchor.clone();
        }
        let folder = self.survey.workspace.join(folder);
        let mut passed = Vec::new();
        let anchor = self.survey.upwards(&folder).find_map(|above| {
            if let Some(anchor) = known.get(&above) {
                return Some(anchor.clone());
            }
            passed.push(above.clone());
            is_landmark(&self.survey, &self.kinds[kind], &above).then_some(above)
        });
        let Some(anchor) = anchor.or_else(|| self.survey.crawlable_workspace(&folder)) else {
            return folder;
        };
        known.extend(passed.into_iter().map(|folder| (folder, anchor.clone())));
        anchor
    }

    /// Editing `package.json` is no reason to ask for a JSON server.
    fn is_foreign_manifest(&self, kind: usize, file: &Path) -> bool {
        let is_own = self.kinds[kind].iter().any(|spec| !spec.built_in || spec.is_manifest(file));
        !is_own && (self.survey.config.is_manifest(file) || file.ends_with(PROJECT_FILE))
    }
}

/// Whether files below this folder may be routed otherwise than those beside it.
fn is_landmark(survey: &Survey, specs: &[Arc<CheckerSpec>], folder: &AbsPath) -> bool {
    let listing = list(folder);
    survey.plan.commands.iter().any(|command| survey.workspace.join(&command.folder) == *folder)
        || specs.iter().any(|spec| {
            let projects = Language::of_checker(spec).projects;
            spec.manifests.found_in(folder, &listing)
                || listing.iter().any(|name| projects.is_landmark(name))
        })
}
