//! Joins a checker's description, its project and the caller's environment. Every program that a
//! project has any say in starts from [`Launch::command_for`].

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};
use tokio::process::Command;

use super::project::Project;
use super::survey::{Survey, stable_hash};
use super::template::{fill, fill_text, fill_words, map_texts};
use super::{programs, rights};
use lsphook_workspace::config::{Folders, Placing, ServerSpec};
use lsphook_workspace::files::mirror;
use lsphook_workspace::platform;

/// Version managers fetch a missing toolchain by themselves, and Python writes bytecode.
const HANDS_OFF: &[(&str, &str)] = &[
    ("RUSTUP_AUTO_INSTALL", "0"),
    ("GOTOOLCHAIN", "local"),
    ("MISE_NOT_FOUND_AUTO_INSTALL", "false"),
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("UV_PYTHON_DOWNLOADS", "never"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
];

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
    pub fn new(cause: Cause, spec: &ServerSpec, reason: impl Into<String>) -> Self {
        let reason = reason.into().replace(char::is_control, " ");
        Self { server: spec.name.clone(), reason, cause }
    }

    pub fn unless_allowed(survey: &Survey, spec: &ServerSpec) -> Result<(), Self> {
        let what = || format!("{} runs the project's build scripts or plugins", spec.name);
        if spec.runs_project_code && survey.config.restricted {
            Err(Self::restricted(spec, &what()))
        } else {
            Ok(())
        }
    }

    pub fn restricted(spec: &ServerSpec, what: &str) -> Self {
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
    pub fn new(
        survey: &Survey,
        spec: &ServerSpec,
        program: AbsPath,
        mut project: Project,
    ) -> Result<Arc<Self>, Unavailable> {
        let (root, helpers) = (project.root.clone(), programs::find_needed(survey, spec)?);
        let caller = project
            .caller_variables
            .iter()
            .filter_map(|it| Some((it, survey.environment.get(it)?)));
        let caller: Vec<_> = caller.collect();
        let identity =
            stable_hash(&json!([spec.heading(), root, program, helpers, caller, project.identity]));
        let folders = folders(survey, spec, &project, identity);
        project.variables.extend([
            ("root", json!(root)),
            ("workspace", json!(survey.workspace)),
            ("scratch", json!(folders.private)),
            ("build", json!(folders.build)),
            ("notes", json!(folders.notes)),
            ("arguments", json!(project.arguments)),
        ]);
        let variables = &project.variables;
        let args =
            [project.leading_arguments.clone(), fill_words(&spec.command[1..], variables)].concat();
        let text = |template: &String| Some(fill_text(template, variables)?.as_str()?.to_owned());
        let own_env: BTreeMap<_, _> =
            spec.env.iter().filter_map(|(name, it)| Some((name.clone(), text(it)?))).collect();
        let settings = fill(&spec.settings, variables).unwrap_or_else(|| json!({}));
        let options = fill(&spec.initialization_options, variables).unwrap_or_else(|| json!({}));
        let confinement = rights::of(survey, spec, &program, &project, &folders);
        let revision = stable_hash(&json!([
            [json!(args), json!(own_env), json!(project.env), json!(project.revision)],
            [&settings, &options],
            [spec.quiet, spec.silence],
            [format!("{:?} {:?} {:?}", spec.strategy, spec.rights, spec.traits)],
            [confinement.is_some(), project.is_strict, project.is_repeat],
            (&project.paths, &project.selection),
            // An upgrade replaces the file, and so does mending a broken server.
            survey.watch(&program).map(|stamp| (stamp.size, stamp.inode)),
        ]));

        let mut env = base_environment(survey, project.path.as_ref());
        for (name, value) in project.env {
            match value {
                Some(value) => env.insert(name.to_owned(), value),
                None => env.remove(name),
            };
        }
        env.extend(own_env);
        let mut spec = spec.clone();
        spec.grading.fails_on_warnings |= project.is_strict;
        spec.traits.iter_mut().for_each(|traits| traits.with_edit &= !project.is_repeat);
        if let Some((traits, outputs)) = spec.traits.as_mut().zip(project.outputs) {
            traits.in_copy = true;
            spec.outputs.extend(outputs.iter().map(AbsPath::to_string));
        }
        project.remarks.extend(
            survey.passed_over.borrow().get(&(spec.name.clone(), program.clone())).cloned(),
        );
        spec.placing = Placing {
            folders: Some(folders),
            original: None,
            reach: project.reach,
            paths: project.paths.into_iter().collect(),
            selection: project.selection,
            reason: project.reason,
            remarks: project.remarks,
            withheld: survey.environment.withheld().to_vec(),
            confinement,
            whole_confinement: Arc::default(),
        };
        Ok(Arc::new(Self {
            spec: Arc::new(spec),
            root,
            identity,
            revision,
            program,
            args,
            env,
            settings,
            initialization_options: options,
            dependencies: project.dependencies,
            toolchain: project.description,
        }))
    }

    /// The program in its root and its environment, with no arguments yet and its output piped.
    pub fn command(&self) -> Command {
        self.command_for(&self.program)
    }

    /// The same for another program, with the same rights.
    pub fn command_for(&self, program: &AbsPath) -> Command {
        let mut command = self.unconfined(program);
        let Placing { confinement, whole_confinement, .. } = &self.spec.placing;
        if let Some(confinement) = confinement {
            for folder in [&self.folders().private, &self.folders().build] {
                let _ = platform::ensure_private_dir(folder);
            }
            let whole = || rights::with_programs(confinement.clone(), &self.program, &self.env);
            let mut whole = whole_confinement.get_or_init(whole).clone();
            whole.readable.extend(rights::within(&self.root));
            whole.impose(command.as_std_mut());
        }
        command
    }

    /// Only for a step that runs nothing of the project's, and obeys none of its settings.
    pub fn unconfined(&self, program: &AbsPath) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.root);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Whether the file lies in its root, or in another project whose sources it reads.
    pub fn reaches(&self, file: &AbsPath) -> bool {
        [&self.root]
            .into_iter()
            .chain(&self.spec.placing.reach)
            .any(|folder| file.starts_with(folder))
    }

    /// Whether the project's scripts run it on this file.
    pub fn is_run_on(&self, file: &AbsPath) -> bool {
        let (paths, file) = (&self.spec.placing.paths, self.in_workspace(file));
        paths.is_empty() || file.ancestors().any(|path| paths.contains(&path))
    }

    pub fn is_confined(&self) -> bool {
        self.spec.placing.confinement.is_some()
    }

    /// Why a check applies, for people.
    pub fn reason(&self) -> &str {
        &self.spec.placing.reason
    }

    /// What is amiss, though it can run.
    pub fn remarks(&self) -> &[String] {
        &self.spec.placing.remarks
    }

    /// What a server that builds inside its root takes for that root.
    pub fn mirror(&self) -> Option<AbsPath> {
        let is_mirrored = !self.spec.outputs.is_empty() && self.spec.traits.is_none();
        is_mirrored.then(|| self.folders().private.canonical().join("mirror"))
    }

    pub fn refresh_mirror(&self) -> anyhow::Result<Option<AbsPath>> {
        let Some(mirror) = self.mirror() else { return Ok(None) };
        mirror::refresh(&self.root, &mirror, &self.spec)
            .context("the project cannot be mirrored")?;
        Ok(Some(mirror))
    }

    pub fn folders(&self) -> Folders {
        let fallback = || {
            let folder = self
                .root
                .join(std::env::temp_dir())
                .join(format!("lsphook-{:016x}", self.identity));
            let [private, build, notes, shared] =
                ["private", "build", "notes", "shared"].map(|it| folder.join(it));
            Folders { workspace: self.root.clone(), private, build, notes, shared }
        };
        self.spec.placing.folders.clone().unwrap_or_else(fallback)
    }

    /// The same launch for a private copy of the workspace, with folders of its own.
    pub fn in_copy(&self, copy: &AbsPath) -> Self {
        let (old, mut spec) = (self.folders(), ServerSpec::clone(&self.spec));
        let twin = |folder: &AbsPath| {
            folder
                .join("..")
                .join(format!("{}-copy", folder.file_name().unwrap_or_default().display()))
        };
        let new = Folders {
            workspace: copy.clone(),
            private: twin(&old.private),
            build: twin(&old.build),
            notes: twin(&old.notes),
            shared: old.shared.clone(),
        };
        let pairs = [
            (&old.private, &new.private),
            (&old.build, &new.build),
            (&old.notes, &new.notes),
            (&old.workspace, copy),
        ];
        let moved =
            |text: &String| match pairs.iter().find(|(old, _)| text.contains(&old.to_string())) {
                Some((old, new)) => replace_folder(text, old, new),
                None => text.clone(),
            };
        if let Some(rights) = &mut spec.placing.confinement {
            rights.writable.retain(|folder| ![&old.private, &old.build].contains(&folder));
            rights.writable.extend([new.private.clone(), new.build.clone()]);
            rights
                .writable
                .extend(spec.traits.as_ref().filter(|it| it.in_copy).map(|_| copy.clone()));
            rights.readable.extend([copy.clone(), new.notes.clone()]);
        }
        let mut launch = Self {
            root: copy.join(self.root.relative_to(&old.workspace)),
            args: self.args.iter().map(moved).collect(),
            env: self
                .env
                .iter()
                .map(|(name, it)| {
                    (name.clone(), if name == "PATH" { it.clone() } else { moved(it) })
                })
                .collect(),
            settings: map_texts(&self.settings, &moved),
            initialization_options: map_texts(&self.initialization_options, &moved),
            ..self.clone()
        };
        spec.placing = Placing {
            folders: Some(new),
            original: Some(old.workspace),
            whole_confinement: Arc::default(),
            ..spec.placing
        };
        launch.spec = Arc::new(spec);
        launch
    }

    /// A text with each path in the real workspace made one in this launch's copy, if it has one.
    pub fn relocated(&self, text: &str) -> String {
        let original = self.spec.placing.original.as_ref();
        original.map_or(text.to_owned(), |original| {
            replace_folder(text, original, &self.folders().workspace)
        })
    }

    /// The reverse, for one file.
    pub fn in_workspace(&self, file: &AbsPath) -> AbsPath {
        let original = self.spec.placing.original.as_ref();
        original.map_or(file.clone(), |original| {
            original.join(file.relative_to(&self.folders().workspace))
        })
    }

    /// A program on its PATH that the project has not put there.
    pub fn users_program(&self, name: &str) -> Option<AbsPath> {
        let found =
            which::which_in_all(name, self.env.get("PATH"), "/").ok()?.filter_map(AbsPath::new);
        let workspace = self.folders().workspace;
        found
            .into_iter()
            .find(|it| !it.starts_with(&workspace) && !it.canonical().starts_with(&workspace))
    }

    /// Adds the line that lifts a denial to a failure that may come from one.
    pub fn explain(&self, failure: &str) -> String {
        match rights::remedy(failure).filter(|_| self.is_confined()) {
            Some(line) => format!(
                "it is confined, and the user can put `{line}` under {}: {failure}",
                self.spec.heading()
            ),
            None => failure.to_owned(),
        }
    }
}

/// Only where the folder's name ends, and not within `new` itself, which may contain it.
fn replace_folder(text: &str, old: &AbsPath, new: &AbsPath) -> String {
    let (old, new) = (old.to_string(), new.to_string());
    let replace = |part: &str| {
        let mut pieces = part.split(&old);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |done, rest| {
            let ends_here =
                !rest.starts_with(|it: char| it.is_alphanumeric() || "-_.".contains(it));
            done + if ends_here { &new } else { &old } + rest
        })
    };
    Vec::from_iter(text.split(&new).map(replace)).join(&new)
}

fn folders(survey: &Survey, spec: &ServerSpec, project: &Project, identity: u64) -> Folders {
    // One build folder per root, whoever calls: the checker itself tells toolchains and flags apart.
    let (builder, place) =
        (project.builder.unwrap_or(&spec.name), project.root.relative_to(&survey.workspace));
    let build = stable_hash(&json!([builder, place.to_string_lossy()]));
    Folders {
        workspace: survey.workspace.clone(),
        private: survey.scratch.join(format!("servers/{identity:016x}")),
        build: survey.scratch.join(format!("build/{build:016x}")),
        notes: survey.scratch.join(format!("notes/{identity:016x}")),
        shared: survey.shared.join(format!(
            "{:016x}/{}",
            stable_hash(&json!(place.to_string_lossy())),
            stable_hash(&json!(spec.heading()))
        )),
    }
}

/// The caller's variables, with a PATH that has the usual folders, after `first`.
pub fn base_environment(survey: &Survey, first: Option<&AbsPath>) -> BTreeMap<String, String> {
    let caller = survey.environment.iter().chain(HANDS_OFF.iter().copied());
    let mut env: BTreeMap<_, _> =
        caller.map(|(name, it)| (name.to_owned(), it.to_owned())).collect();
    let allowed =
        |folder: &&AbsPath| !(survey.config.restricted && programs::is_projects(survey, folder));
    let folders = first.into_iter().chain(survey.search_path()).filter(allowed);
    if let Ok(path) = std::env::join_paths(folders) {
        env.insert("PATH".into(), path.to_string_lossy().into_owned());
    }
    let temporary = survey.scratch.join("tmp");
    if platform::ensure_private_dir(&temporary).is_ok() {
        env.insert("TMPDIR".into(), temporary.to_string());
    }
    env
}

impl Launch {
    /// How long its last run took, in any broker of this workspace.
    pub fn last_cost(&self) -> Option<Duration> {
        let text = std::fs::read_to_string(self.folders().notes.join("cost")).ok()?;
        Some(Duration::from_millis(text.parse().ok()?))
    }

    pub fn note_cost(&self, cost: Duration) {
        let notes = self.folders().notes;
        let _ = std::fs::create_dir_all(&notes)
            .and_then(|()| std::fs::write(notes.join("cost"), cost.as_millis().to_string()));
    }
}
