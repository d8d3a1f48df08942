//! Joins a checker's description, its project and the caller's environment. Every program that a
//! project has any say in starts from [`Launch::command_for`].

mod relocation;
mod unavailable;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use lsphook_model::path::AbsPath;
use lsphook_plan::Start;
use lsphook_workspace::config::{CheckerSpec, Kind};
use lsphook_workspace::files::checkout::Rules;
use lsphook_workspace::files::mirror;
use lsphook_workspace::platform::{self, Confinement};
use relocation::Relocation;
use serde_json::{Value, json};
use tokio::process::Command;
pub use unavailable::{Cause, Unavailable};

use super::project::{Project, Uninstalled};
use super::step::Step;
use super::survey::{Survey, stable_hash};
use super::template::{fill, fill_text, fill_words};
use super::{denial, programs, rights};

/// Version managers fetch a missing toolchain by themselves, and Python writes bytecode.
const HANDS_OFF: &[(&str, &str)] = &[
    ("RUSTUP_AUTO_INSTALL", "0"),
    ("GOTOOLCHAIN", "local"),
    ("GOPROXY", "off"),
    ("CARGO_NET_OFFLINE", "true"),
    ("MISE_NOT_FOUND_AUTO_INSTALL", "false"),
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("UV_PYTHON_DOWNLOADS", "never"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
];

/// All that it takes to start one server or check.
#[derive(Clone, Debug)]
pub struct Launch {
    pub spec: Arc<CheckerSpec>,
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
    pub uninstalled: Vec<Uninstalled>,
    /// Folders outside its root whose files it reads too.
    pub reach: Vec<AbsPath>,
    pub folders: Folders,

    /// The command of CI that it runs.
    pub step: Option<Arc<Step>>,
    /// The files and folders that CI checks in its language, if that is known beforehand.
    pub paths: BTreeSet<AbsPath>,
    reads_only_paths: bool,
    /// None of its findings holds a turn, since CI does not run it, or runs another copy.
    pub is_advice: bool,
    /// The project has CI, and this is no part of it.
    pub is_outside_ci: bool,
    /// Set if it runs in a private checkout, and not in the workspace.
    pub checkout: Option<Rules>,

    /// The interpreter, compiler or compile flags in use, for people.
    pub toolchain: Option<String>,
    /// Why a check applies, for people.
    pub reason: String,
    /// What is amiss, though it can run.
    pub remarks: Vec<String>,
    /// The names of the caller's variables that it does not get.
    pub withheld: Vec<String>,

    /// What it may do, less the programs' own folders, if it is confined.
    confinement: Option<Confinement>,
    /// The same with those folders, which take some finding.
    whole_confinement: Arc<OnceLock<Confinement>>,
    relocation: Option<Relocation>,
}

#[derive(Clone, Debug)]
pub struct Folders {
    pub workspace: AbsPath,
    /// For the checker to write in.
    pub private: AbsPath,
    pub build: AbsPath,
    /// For lsphook to write in, and for the checker to read.
    pub notes: AbsPath,
    /// The same in all work trees of a repository. It is out of the checker's reach.
    pub shared: AbsPath,
}

impl Launch {
    pub fn new(
        survey: &Survey,
        spec: &CheckerSpec,
        program: AbsPath,
        mut project: Project,
    ) -> Result<Arc<Self>, Unavailable> {
        let helpers = programs::find_needed(survey, spec)?;
        let caller: Vec<_> = (project.caller_variables.iter())
            .filter_map(|name| Some((name, survey.environment.get(name)?)))
            .collect();
        let identity = stable_hash(&json!([
            spec.heading(),
            project.root,
            program,
            helpers,
            caller,
            project.identity
        ]));
        let folders = Folders::new(survey, spec, &project, identity);
        project.variables.extend([
            ("root", json!(project.root)),
            ("workspace", json!(survey.workspace)),
            ("scratch", json!(folders.private)),
            ("build", json!(folders.build)),
            ("notes", json!(folders.notes)),
            ("arguments", json!(project.arguments)),
        ]);
        let variables = &project.variables;
        let mut args = project.leading_arguments.clone();
        args.extend(fill_words(&spec.command[1..], variables));
        let server = spec.as_server();
        let settings = server.and_then(|server| fill(&server.settings, variables));
        let settings = settings.unwrap_or_else(|| json!({}));
        let options = server.and_then(|server| fill(&server.initialization_options, variables));
        let options = options.unwrap_or_else(|| json!({}));
        let confinement = rights::of(survey, spec, &program, &project, &folders);
        let own_env = own_environment(spec, &project);
        let revision = stable_hash(&json!([
            [json!(args), json!(own_env), json!(project.revision)],
            [&settings, &options],
            [format!("{:?} {:?}", spec.kind, spec.rights)],
            [confinement.is_some(), project.is_strict, project.is_repeat, project.is_advice],
            project.step.as_ref().map(Step::fingerprint),
            // An upgrade replaces the file, and so does mending a broken server.
            survey.watch(&program).map(|stamp| (stamp.size, stamp.inode)),
        ]));

        let mut env = base_environment(survey, project.path.as_ref());
        for (name, value) in own_env {
            match value {
                Some(value) => env.insert(name, value),
                None => env.remove(&name),
            };
        }
        let mut spec = spec.clone();
        spec.grading.fails_on_warnings |= project.is_strict;
        if let Kind::Command(command) = &mut spec.kind {
            command.with_edit &= !project.is_repeat;
        }
        let passed_over =
            survey.passed_over.borrow().get(&(spec.name.clone(), program.clone())).cloned();
        project.remarks.extend(passed_over);
        Ok(Arc::new(Self {
            checkout: checkout_rules(&spec, &project),
            is_outside_ci: survey.plan.start == Start::Ci
                && project.step.is_none()
                && spec.built_in
                && !spec.chosen,
            spec: Arc::new(spec),
            root: project.root,
            identity,
            revision,
            program,
            args,
            env,
            settings,
            initialization_options: options,
            dependencies: project.dependencies,
            uninstalled: project.uninstalled,
            reach: project.reach,
            folders,
            step: project.step.map(Arc::new),
            paths: project.paths.into_iter().collect(),
            reads_only_paths: project.reads_only_paths,
            is_advice: project.is_advice,
            toolchain: project.description,
            reason: project.reason,
            remarks: project.remarks,
            withheld: survey.environment.withheld().to_vec(),
            confinement,
            whole_confinement: Arc::default(),
            relocation: None,
        }))
    }

    /// The same checker for a throwaway project in another folder.
    pub fn elsewhere(&self, root: AbsPath) -> Self {
        let mut launch = Self { step: None, checkout: None, ..self.clone() };
        if let Some(rights) = &mut launch.confinement {
            rights.writable.push(root.clone());
        }
        launch.whole_confinement = Arc::default();
        launch.root = root;
        launch
    }

    /// The program in its root and its environment, with no arguments yet and its output piped.
    pub fn command(&self) -> Command {
        self.command_for(&self.program)
    }

    /// The same for another program, with the same rights.
    pub fn command_for(&self, program: &AbsPath) -> Command {
        for folder in [&self.folders.private, &self.folders.build] {
            let _ = platform::ensure_private_dir(folder);
        }
        let mut command = Command::from(match &self.confinement {
            Some(confinement) => {
                let whole = || rights::with_programs(confinement.clone(), &self.program, &self.env);
                let mut whole = self.whole_confinement.get_or_init(whole).clone();
                whole.readable.extend(rights::within(&self.root));
                whole.command(program)
            }
            None => platform::command(program),
        });
        command.env_clear().envs(&self.env).current_dir(&self.root);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Whether the file lies in its root, or in another project whose sources it reads.
    pub fn reaches(&self, file: &AbsPath) -> bool {
        file.starts_with(&self.root) || self.reach.iter().any(|folder| file.starts_with(folder))
    }

    /// Whether CI checks this file, as far as is known before a run.
    pub fn is_run_on(&self, file: &AbsPath) -> bool {
        let file = self.in_workspace(file);
        self.paths.is_empty() || file.ancestors().any(|path| self.paths.contains(&path))
    }

    /// Whether the file is code that the command is known not to read.
    pub fn rules_out(&self, file: &AbsPath) -> bool {
        self.reads_only_paths && self.spec.handles(file) && !self.is_run_on(file)
    }

    /// Whether a command of CI may read the file, as far as its words and its tool's table tell.
    pub fn may_read(&self, file: &AbsPath) -> bool {
        if self.rules_out(file) {
            return false;
        }
        let is_configuration =
            self.spec.is_manifest(file) && self.root.starts_with(file.join(".."));
        is_configuration
            || (self.reaches(file) && (self.spec.handles(file) || self.spec.is_manifest(file)))
            || self.step.as_ref().is_some_and(|step| step.may_read(file))
    }

    pub fn is_confined(&self) -> bool {
        self.confinement.is_some()
    }

    pub fn writes_in_checkout(&self) -> bool {
        self.checkout.as_ref().is_some_and(|rules| rules.is_writable)
    }

    /// What a server that builds inside its root takes for that root.
    pub fn mirror(&self) -> Option<AbsPath> {
        let is_mirrored = !self.spec.outputs.is_empty() && self.spec.is_server();
        is_mirrored.then(|| self.folders.private.canonical().join("mirror"))
    }

    pub fn refresh_mirror(&self) -> anyhow::Result<Option<AbsPath>> {
        let Some(mirror) = self.mirror() else { return Ok(None) };
        mirror::refresh(&self.root, &mirror, &self.spec)
            .context("the project cannot be mirrored")?;
        Ok(Some(mirror))
    }

    /// A program on its PATH that the project has not put there.
    pub fn users_program(&self, name: &str) -> Option<AbsPath> {
        let found = which::which_in_all(name, self.env.get("PATH"), "/").ok()?;
        let workspace = self.in_workspace(&self.folders.workspace);
        let is_users = |path: &AbsPath| {
            !path.starts_with(&workspace) && !path.canonical().starts_with(&workspace)
        };
        found.filter_map(AbsPath::new).find(is_users)
    }

    /// Adds what would lift a denial to a failure that may come from one.
    pub fn explain(&self, failure: &str) -> String {
        let failure = self.text_in_workspace(failure);
        match denial::remedy(&failure, &self.spec.heading()).filter(|_| self.is_confined()) {
            Some(remedy) => format!("it is confined, and {remedy}: {failure}"),
            None => failure,
        }
    }

    pub fn was_denied(&self, output: &str) -> bool {
        self.is_confined() && denial::is_denial(output)
    }

    /// How long its last run took, in any broker of this workspace.
    pub fn last_cost(&self) -> Option<Duration> {
        let text = std::fs::read_to_string(self.folders.notes.join("cost")).ok()?;
        Some(Duration::from_millis(text.parse().ok()?))
    }

    pub fn note_cost(&self, cost: Duration) {
        let _ = std::fs::create_dir_all(&self.folders.notes);
        let _ = std::fs::write(self.folders.notes.join("cost"), cost.as_millis().to_string());
    }
}

impl Folders {
    fn new(survey: &Survey, spec: &CheckerSpec, project: &Project, identity: u64) -> Self {
        // One build folder per root, whoever calls: the checker itself tells toolchains and flags apart.
        let builder = project.builder.unwrap_or(&spec.name);
        let place = project.root.relative_to(&survey.workspace).to_string_lossy();
        // Cargo goes by the times of files, so two checkouts must not share a folder.
        let earlier: Vec<_> =
            project.step.iter().flat_map(|step| &step.builds).map(|build| &build.words).collect();
        let build = stable_hash(&json!([builder, place, earlier]));
        let shared =
            format!("{:016x}/{}", stable_hash(&json!(place)), stable_hash(&json!(spec.heading())));
        Self {
            workspace: survey.workspace.clone(),
            private: survey.scratch.join(format!("servers/{identity:016x}")),
            build: survey.scratch.join(format!("build/{build:016x}")),
            notes: survey.scratch.join(format!("notes/{identity:016x}")),
            shared: survey.shared.join(shared),
        }
    }
}

/// What CI sets, then the language's code, then the checker's table. `None` removes a variable.
fn own_environment(spec: &CheckerSpec, project: &Project) -> BTreeMap<String, Option<String>> {
    let mut env = BTreeMap::new();
    for (name, value) in project.step.iter().flat_map(|step| &step.env) {
        env.insert(name.clone(), Some(value.clone()));
    }
    for (name, value) in &project.env {
        env.insert((*name).to_owned(), value.clone());
    }
    for (name, template) in &spec.env {
        if let Some(Value::String(value)) = fill_text(template, &project.variables) {
            env.insert(name.clone(), Some(value));
        }
    }
    env
}

/// A command of CI runs in a checkout, as it does in CI, and so does any other that must write.
fn checkout_rules(spec: &CheckerSpec, project: &Project) -> Option<Rules> {
    let is_clean = project.starts_without_ignored
        || project.step.as_ref().is_some_and(|step| !step.builds.is_empty());
    let is_writable = spec.as_command()?.in_copy || project.outputs.is_some() || is_clean;
    if !is_writable && (project.step.is_none() || project.follows_no_links) {
        return None;
    }
    let mut outputs = spec.outputs.clone();
    outputs.extend(project.outputs.iter().flatten().map(AbsPath::to_string));
    Some(Rules { is_writable, is_clean, outputs, rewritten: spec.writes.clone() })
}

/// The caller's variables, with a PATH that has the usual folders, after `first`.
pub fn base_environment(survey: &Survey, first: Option<&AbsPath>) -> BTreeMap<String, String> {
    let fixed = HANDS_OFF.iter().chain(platform::FIXED_VARIABLES).copied();
    let caller = survey.environment.iter().chain(fixed);
    let mut env: BTreeMap<_, _> =
        caller.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let allowed =
        |folder: &&AbsPath| !(survey.config.restricted && programs::is_projects(survey, folder));
    let folders = first.into_iter().chain(survey.search_path()).filter(allowed);
    if let Ok(path) = std::env::join_paths(folders.map(platform::native_spelling)) {
        env.insert("PATH".into(), path.to_string_lossy().into_owned());
    }
    let temporary = survey.scratch.join("tmp");
    if platform::ensure_private_dir(&temporary).is_ok() {
        for name in platform::TEMPORARY_VARIABLES {
            env.insert((*name).into(), platform::native_spelling(&temporary));
        }
    }
    env
}
