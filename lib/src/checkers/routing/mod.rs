//! Which servers a file gets, in which root and with which toolchain. Knows no protocol.

mod choice;
mod disk;
mod launch;
mod probe;
mod programs;
mod toolchains;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use disk::Survey;
use lsphook_model::limits;
use lsphook_model::path::AbsPath;
use serde_json::Value;
use tokio::process::Command;

use crate::config::{Config, Environment, PROJECT_FILE, ServerSpec};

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

/// Why a file of a known language gets no server.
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
    fn new(cause: Cause, spec: &ServerSpec, reason: impl Into<String>) -> Self {
        let reason = reason.into().replace(char::is_control, " ");
        Self { server: spec.name.clone(), reason, cause }
    }

    fn restricted(spec: &ServerSpec, what: &str) -> Self {
        let remedy = "`restricted` withholds that until the user runs `lsphook trust`";
        Self::new(Cause::Untrusted, spec, format!("{what}, and {remedy}"))
    }
}

/// All that it takes to start one server.
#[derive(Clone, Debug)]
pub struct Launch {
    pub spec: Arc<ServerSpec>,
    pub root: AbsPath,
    /// Equal for callers who can share a server: it covers the server's name, root and program,
    /// and the caller's toolchain variables. It is stable from one run of the broker to the next.
    pub identity: u64,
    /// Changes when a running server of this identity must be replaced, as for new settings or a
    /// project's new interpreter.
    pub revision: u64,
    pub program: AbsPath,
    pub args: Vec<String>,
    /// The whole environment.
    pub env: BTreeMap<String, String>,
    /// Answers `workspace/configuration`.
    pub settings: Value,
    pub initialization_options: Value,
    /// Folders that packages get installed into, and files outside the followed tree that the
    /// server depends on. They need not exist yet.
    pub dependencies: Vec<AbsPath>,
    /// The interpreter, compiler or compile flags in use, for people.
    pub toolchain: Option<String>,
}

impl Launch {
    /// The program in its root and its environment, with no arguments yet and its output piped.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(&self.env).current_dir(&self.root);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

/// Routes the files of one workspace for one environment. It caches: make a new one when a
/// manifest, a dependency or the configuration changes.
pub struct Router {
    survey: Survey,
    /// Each distinct set of servers that some file has. A kind is an index into this.
    kinds: Vec<Vec<Arc<ServerSpec>>>,
    /// For a kind, each folder's anchor: the nearest one with anything that bears on routing.
    anchors: HashMap<usize, HashMap<AbsPath, AbsPath>>,
    routes: HashMap<(usize, AbsPath, Purpose), Vec<Route>>,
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
        Self { survey, kinds: Vec::new(), anchors: HashMap::new(), routes: HashMap::new() }
    }

    /// Empty for a file of no known language. For navigation, the main server comes first.
    /// The file need not exist.
    pub fn route(&mut self, file: &AbsPath, purpose: Purpose) -> Vec<Route> {
        let Some(kind) = self.kind_of(file) else { return Vec::new() };
        let anchor = self.anchor(kind, file.parent().as_deref().unwrap_or(file));
        let key = (kind, anchor.clone(), purpose);
        let choose = || choice::routes(&self.survey, &self.kinds[kind], &anchor, purpose);
        let mut routes = self.routes.entry(key).or_insert_with(choose).clone();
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
        let mut changed = false;
        for ((kind, anchor, purpose), old) in &mut self.routes {
            let new = choice::routes(&self.survey, &self.kinds[*kind], anchor, *purpose);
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
        let usual = self.survey.config.servers_of(file);
        // Another program would not know the usual server's settings and private requests.
        let spec = match usual.iter().find(|it| it.command[0] == name) {
            Some(known) => known.with_command(command),
            None => ServerSpec::stranger(&name, file, usual.first().map(|it| &***it))
                .with_command(command),
        };
        let folder = file.parent().unwrap_or_else(|| file.clone());
        launch::prepare(&self.survey, &Arc::new(spec), &folder)
            .map_or_else(Route::Unavailable, Route::Ready)
    }

    /// Where the server's program is for the workspace's top folder, or else why it cannot run.
    pub fn locate(&self, spec: &ServerSpec) -> Result<AbsPath, String> {
        let found = toolchains::program(&self.survey, spec, &self.survey.workspace);
        let whole = found.and_then(|it| programs::find_needed(&self.survey, spec).map(|_| it));
        whole.map_err(|refusal| refusal.reason)
    }

    /// A program on the caller's PATH or in the usual folders, but never one of the project's.
    pub fn users_program(&self, name: &str) -> Option<AbsPath> {
        programs::on_path(&self.survey, name).find(|it| !programs::is_projects(&self.survey, it))
    }

    /// The real paths of all the workspace's own programs that lack trust. Runs none of them.
    pub fn own_programs(&self) -> Vec<AbsPath> {
        let survey = &self.survey;
        let depth = if survey.may_crawl(&survey.workspace) { limits::TREE_DEPTH } else { 0 };
        let mut walk = ignore::WalkBuilder::new(&survey.workspace);
        walk.require_git(false).max_depth(Some(depth));
        walk.filter_entry(|entry| entry.file_name() != "node_modules");
        let files = walk.build().flatten().filter_map(|entry| AbsPath::new(entry.path()));
        let manifests = files.filter(|file| survey.config.is_manifest(file));
        let mut roots: BTreeSet<_> = manifests.filter_map(|file| file.parent()).collect();
        roots.insert(survey.workspace.clone());
        for root in &roots {
            for spec in &survey.config.servers {
                // Since none suits, every copy is looked at and none is probed.
                let _ = programs::find(survey, spec, root, |_| false);
            }
        }
        survey.untrusted.borrow().iter().cloned().collect()
    }

    fn kind_of(&mut self, file: &Path) -> Option<usize> {
        let config = &self.survey.config;
        if !config.is_source(file) {
            return None;
        }
        let servers = config.servers_of(file);
        let same = |kind: &Vec<_>| {
            kind.iter().map(Arc::as_ptr).eq(servers.iter().map(|it| Arc::as_ptr(it)))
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
            toolchains::is_landmark(&self.kinds[kind], &above).then_some(above)
        });
        let Some(anchor) = anchor.or_else(|| self.survey.crawlable_workspace(&folder)) else {
            return folder;
        };
        known.extend(passed.into_iter().map(|folder| (folder, anchor.clone())));
        anchor
    }

    /// Editing `package.json` is no reason to ask for a JSON server.
    fn is_foreign_manifest(&self, kind: usize, file: &Path) -> bool {
        let is_own = self.kinds[kind].iter().any(|it| !it.built_in || it.is_manifest(file));
        !is_own && (self.survey.config.is_manifest(file) || file.ends_with(PROJECT_FILE))
    }
}
