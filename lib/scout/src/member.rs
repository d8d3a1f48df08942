//! One checker of the workspace, and which changes it can notice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use lsphook_engine::ids::{CheckerId, EnvironmentId};
use lsphook_engine::input::{Profile, Scope};
use lsphook_languages::{Language, behaviour, checks_by_unit};
use lsphook_model::path::AbsPath;
use xxhash_rust::xxh3::xxh3_64;

use super::Files;
use super::dependencies::{self, Dependencies};
use super::impact;
use super::task::TaskState;
use lsphook_checkers::checker::Checker;
use lsphook_checkers::routing::Launch;
use lsphook_tools::hook_files::Matcher;
use lsphook_workspace::files::text;
use lsphook_workspace::files::tree::{DiskEvent, Event};
use lsphook_workspace::platform::Stamp;

/// Past this many changed packages, a new server is quicker than an informed one.
const MOST_PACKAGES: usize = 20;
/// A server that only pushes takes as long over one file as over this many.
const HEARD_AT_ONCE: usize = 24;

pub struct Member {
    pub checker: Arc<Checker>,
    pub launch: Arc<Launch>,
    pub state: Arc<TaskState>,
    /// A file that leads here, for finding out whether it still does.
    pub sample: AbsPath,
    /// Those whose agents hear from it. None if only commands use it.
    pub environments: BTreeSet<EnvironmentId>,
    /// The files of its own that an agent has changed or read.
    pub touched: BTreeSet<AbsPath>,
    /// What the engine was last told of it, and the checks that it left the sweep to then.
    pub told: Option<(Profile, Vec<CheckerId>)>,
    /// A command has used it.
    pub is_commanded: bool,
    pub used: Instant,
    dependencies: Dependencies,
    /// For a git hook: which files it is given.
    hook_files: Option<Matcher>,
    /// Its inputs outside the tree were unchanged until then.
    verified_ns: i64,
    /// Those that were missing then.
    missing: BTreeSet<AbsPath>,
    /// The hash of each file whose last change came while it ran the project's code.
    products: BTreeMap<AbsPath, u64>,
}

impl Member {
    pub fn new(checker: Arc<Checker>, sample: &AbsPath) -> Self {
        let launch = checker.launch();
        Self {
            dependencies: Dependencies::of(&launch.dependencies),
            hook_files: launch
                .step
                .as_ref()
                .and_then(|step| Matcher::new(step.command.files.as_ref()?).ok()),
            checker,
            launch,
            state: Arc::default(),
            sample: sample.clone(),
            environments: BTreeSet::new(),
            touched: BTreeSet::new(),
            told: None,
            is_commanded: false,
            used: Instant::now(),
            verified_ns: 0,
            missing: BTreeSet::new(),
            products: BTreeMap::new(),
        }
    }

    pub fn id(&self) -> CheckerId {
        CheckerId(self.launch.identity)
    }

    /// Says whether a running server will be replaced, or a command's findings may differ.
    pub fn relaunch(&mut self, launch: Arc<Launch>, files: &Files) -> bool {
        self.dependencies.follow(&launch.dependencies);
        let differs = self.checker.relaunch(launch.clone(), files.config().clone());
        if differs {
            self.state = Arc::default();
        }
        self.launch = launch;
        differs
    }

    pub fn scope(&self) -> Scope {
        match &self.launch.spec {
            spec if behaviour(spec).covers_project => Scope::Project,
            spec if spec.single_file => Scope::LoneFile,
            _ => Scope::File,
        }
    }

    /// As if it had no checks, and no server beside it.
    pub fn profile(&self) -> Profile {
        let spec = &self.launch.spec;
        let is_heard = behaviour(spec).is_unknown;
        Profile {
            id: self.id(),
            name: spec.name.clone(),
            root: self.launch.root.clone(),
            environments: self.environments.clone(),
            scope: self.scope(),
            answers_with_edit: true,
            reads_disk: spec.reads_disk(),
            // A server that only pushes would go on with the old text, and that push would pass for the next.
            is_interruptible: !is_heard,
            surveys_cheaply: spec.as_server().is_some_and(|server| server.checks_unopened)
                && self.scope() == Scope::File,
            least_batch: if is_heard && !spec.single_file { HEARD_AT_ONCE } else { 1 },
            checks: BTreeSet::new(),
            endings: spec.extensions.iter().filter(|_| spec.is_check).cloned().collect(),
            yields: false,
            is_covered: false,
            only_lints: spec.only_lints(),
        }
    }

    /// Whether this is one of the project's checks for the code that `server` looks at.
    pub fn judges(&self, server: &Self) -> bool {
        let (own, other) = (&self.launch, &server.launch);
        own.spec.as_command().is_some_and(|command| command.judges.contains(&other.spec.group))
            && !other.spec.is_check
            && (own.root.starts_with(&other.root) || other.root.starts_with(&own.root))
            && !self.environments.is_disjoint(&server.environments)
    }

    /// Whether the file is one that it would be asked about, if it leads to this checker.
    pub fn may_answer_for(&self, file: &AbsPath) -> bool {
        let spec = &self.launch.spec;
        let is_unit = || !checks_by_unit(spec) || Language::of_file(file).syntax.is_unit(file);
        spec.handles(file) && is_unit()
    }

    pub fn is_configured_by(&self, file: &AbsPath, files: &Files) -> bool {
        let (root, folder) = (&self.launch.root, file.join(".."));
        self.launch.spec.is_manifest(file)
            && (self.launch.reaches(file) || root.starts_with(&folder))
            && files.get(file).is_none_or(|entry| !entry.ignored || folder == *root)
    }

    /// Whether a change to the file can change its answers. No guess from a file's text says no.
    pub fn can_notice(&self, file: &AbsPath, is_new: bool, files: &Files) -> bool {
        let spec = &self.launch.spec;
        if spec.is_command() {
            return self.is_input(file, is_new, files)
                || files.aliases(file).any(|alias| self.is_input(&alias, is_new, files));
        }
        let is_own = || {
            behaviour(spec).covers_project
                || self.touched.contains(file)
                || files.get(file).is_none_or(|entry| !entry.ignored)
        };
        let is_imported = || files.index.importers(file).any(|importer| spec.handles(&importer));
        let is_watched = || {
            behaviour(spec).is_unknown
                && !spec.single_file
                && is_own()
                && self.checker.watches(file)
        };
        self.is_configured_by(file, files)
            || ((spec.handles(file) || spec.also_reads.matches(file)) && is_own())
            || is_imported()
            || is_watched()
    }

    fn is_input(&self, file: &AbsPath, is_new: bool, files: &Files) -> bool {
        let inputs = self.checker.inputs().map(|(inputs, _)| inputs);
        let change = impact::Change {
            file,
            came_or_went: is_new,
            is_ignored: files.get(file).is_some_and(|entry| entry.ignored),
            is_configuration: self.is_configured_by(file, files),
        };
        impact::is_input(&self.launch, inputs.as_deref(), self.hook_files.as_ref(), &change)
    }

    /// Passes on what happened to a file, if it may read it. That costs it little.
    pub fn tell(&self, Event { file, event, folder }: &Event, is_noticed: bool, files: &Files) {
        let (spec, language) = (&self.launch.spec, Language::of_file(file));
        let is_kin = spec.is_server()
            && (spec.handles(file)
                || spec.is_manifest(file)
                || (language.syntax.has_imports() && language.is(Language::of_file(&self.sample))));
        if !is_noticed && !is_kin {
            return;
        }
        let is_included_unit =
            language.syntax.is_unit(file) && files.index.importers(file).next().is_some();
        // A server takes its time over a library's files, and over a module that comes to hide another.
        let is_library = !file.starts_with(&self.launch.root);
        let may_hide = *event == DiskEvent::Created && files.index.importers(file).next().is_some();
        let upsets = is_included_unit
            || self.is_configured_by(file, files)
            || (behaviour(spec).remembers_folders && (is_library || may_hide));
        for name in files.aliases(file).chain([file.clone()]) {
            self.checker.tell(name, *event, upsets);
        }
        // An import of a deleted `a.d.ts` now leads to `a.js`, which a server may never look for.
        if *event == DiskEvent::Deleted
            && behaviour(spec).is_unknown
            && spec.also_reads.matches(file)
            && files.namesakes(file).any(|heir| spec.also_reads.matches(heir))
        {
            self.checker.restart();
        }
        if let Some(folder) = folder.as_ref().filter(|_| behaviour(spec).remembers_folders) {
            self.checker.tell(folder.clone(), *event, false);
        }
    }

    /// Whether the file has been written again just as it was, while this ran. A build script may do
    /// that in every run, and would spoil them all.
    pub fn has_rewritten(&mut self, file: &AbsPath) -> bool {
        let (spec, before) = (&self.launch.spec, self.products.remove(file));
        let may_write = spec.is_command()
            && self.launch.checkout.is_none()
            && (!self.launch.is_confined() || !spec.rights.write.is_empty());
        let is_its_time =
            || Stamp::at(file).is_some_and(|stamp| self.checker.was_at_work(stamp.changed_ns));
        let bytes = (may_write && is_its_time()).then(|| text::read_bytes(file).ok()).flatten();
        let Some(hash) = bytes.map(|bytes| xxh3_64(&bytes)) else { return false };
        self.products.insert(file.clone(), hash);
        before == Some(hash)
    }

    /// Says whether any of its packages has been installed, replaced or removed.
    pub fn note_installs(&mut self) -> bool {
        let changes = self.dependencies.changes();
        if changes.len() > MOST_PACKAGES || (self.launch.spec.is_command() && !changes.is_empty()) {
            self.checker.restart();
        }
        for (package, event) in changes
            .iter()
            .filter(|_| changes.len() <= MOST_PACKAGES && self.launch.spec.is_server())
        {
            let event = if *event == DiskEvent::Changed && package.is_dir() {
                DiskEvent::Created
            } else {
                *event
            };
            for file in dependencies::contents(package) {
                self.checker.tell(file, event, true);
            }
        }
        !changes.is_empty()
    }

    /// The files outside the tree that its last run read, and that have changed since. Only those in
    /// the workspace are looked at, unless `everywhere`.
    pub fn changed_inputs(&mut self, files: &Files, everywhere: bool) -> Vec<AbsPath> {
        let Some((inputs, read_ns)) = self.checker.inputs() else { return Vec::new() };
        let (since, now) = (read_ns.max(self.verified_ns), Stamp::now_ns());
        let build = &self.launch.folders.build;
        let is_outside = |path: &&AbsPath| {
            files.within(path).next().is_none()
                && !path.starts_with(build)
                && (everywhere || path.starts_with(files.root()))
        };
        let is_changed = |path: &&AbsPath| match Stamp::at(path) {
            Some(stamp) => self.missing.remove(*path) | (stamp.changed_ns > since),
            None => {
                !files.has_seen_go(path)
                    && self.missing.insert((*path).clone())
                    && self.verified_ns > 0
            }
        };
        let changed = inputs.paths.iter().filter(is_outside).filter(is_changed).cloned().collect();
        self.verified_ns = now;
        changed
    }
}
