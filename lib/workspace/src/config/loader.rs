//! Keeps a workspace's configuration in step with its files. A faulty file changes nothing.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use etcetera::base_strategy::{BaseStrategy, Xdg};
use lsphook_engine::ProjectText;
use lsphook_model::path::AbsPath;

use super::layer::{Entry, Layer, read_text};
use super::patterns::check_patterns;
use super::schema::Heading;
use super::values::Values;
use super::{BuiltIn, Config, Given, Origin, Trust, trust};
use crate::platform::{self, Confining, Stamp};
use crate::repository::Repository;

pub const PROJECT_FILE: &str = ".lsphook.toml";

/// A file written this recently can be written again without a new stamp.
const CLOCK_TICK: Duration = Duration::from_millis(20);
const MISTAKES_PER_FILE: usize = 10;

/// A workspace's configuration, kept up to date with its files.
pub struct Loader {
    built_in: &'static BuiltIn,
    check_patterns: fn(&mut Layer),
    workspace: AbsPath,
    user: Source,
    project: Source,
    trust_record: Option<AbsPath>,
    /// `None` while the stamps prove nothing.
    stamps: Option<[Option<Stamp>; 4]>,
    /// The names of the project's own checks that need no trust.
    confined_checks: Vec<String>,
    confining: Confining,
    values: Values,
    config: Arc<Config>,
    problems: Vec<String>,
}

impl Loader {
    /// `user_file` stands in for the user's `config.toml`.
    pub fn new(
        workspace: &AbsPath,
        user_file: Option<AbsPath>,
        built_in: &'static BuiltIn,
    ) -> Self {
        let mut loader = Self::unloaded(workspace, user_file, built_in, check_patterns);
        loader.refresh();
        loader
    }

    /// Takes `text` for what the project's file holds, and never reads that file.
    pub fn with_project_text(
        workspace: &AbsPath,
        user_file: Option<AbsPath>,
        built_in: &'static BuiltIn,
        text: ProjectText,
    ) -> Self {
        let mut loader = Self::unloaded(workspace, user_file, built_in, check_patterns);
        loader.project.given = Some(text);
        loader.refresh();
        loader
    }

    /// The configuration as a hook needs it. A hook uses no pattern, so it leaves the checking of
    /// patterns to the broker.
    pub fn config_for_hook(
        workspace: &AbsPath,
        user_file: Option<AbsPath>,
        built_in: &'static BuiltIn,
        text: ProjectText,
    ) -> Arc<Config> {
        let mut loader = Self::unloaded(workspace, user_file, built_in, |_| {});
        loader.project.given = Some(text);
        loader.refresh();
        loader.config
    }

    fn unloaded(
        workspace: &AbsPath,
        user_file: Option<AbsPath>,
        built_in: &'static BuiltIn,
        check_patterns: fn(&mut Layer),
    ) -> Self {
        let values = Values::defaults();
        let confining = platform::confining(workspace);
        Self {
            built_in,
            check_patterns,
            workspace: workspace.clone(),
            user: Source::new(user_file.or_else(usual_user_file)),
            project: Source::new(Some(workspace.join(PROJECT_FILE))),
            trust_record: config_dir().map(|dir| trust::record_file(&dir, &workspace.canonical())),
            stamps: None,
            confined_checks: Vec::new(),
            config: Arc::new(Config::new(&values, Trust::default(), &confining)),
            confining,
            values,
            problems: Vec::new(),
        }
    }

    /// From the next [`Self::refresh`] on, `text` stands for what the project's file holds.
    pub fn use_project_text(&mut self, text: &ProjectText) {
        if self.project.given.as_ref() != Some(text) {
            self.project.given = Some(text.clone());
            self.stamps = None;
        }
    }

    /// What the project's file holds on disk. A missing file is an empty text.
    pub fn read_project_text(workspace: &AbsPath) -> ProjectText {
        read_or_empty(&workspace.join(PROJECT_FILE))
    }

    /// Whether the user has trusted this as the text of the project's file.
    pub fn is_trusted(&self, text: &str) -> bool {
        let mut trust = Trust::default();
        for (root, record) in self.trust_records() {
            // A damaged record is among the problems already.
            let _ = trust.add(&record, &root, &self.workspace, Some(text));
        }
        trust.covers_project()
    }

    /// Loads again if a file or the trust has changed, and says whether the result differs.
    /// Costs a few `stat` calls otherwise.
    pub fn refresh(&mut self) -> bool {
        // A record is replaced whole, so its folder shows a change to any work tree's.
        let records = self.trust_record.as_ref().and_then(AbsPath::parent);
        let files = [&self.user.file, &self.project.file, &self.trust_record, &records];
        let stamps = files.map(|file| Stamp::at(file.as_ref()?));
        if self.stamps == Some(stamps) {
            return false;
        }
        self.stamps = Some(stamps).filter(|stamps| !stamps.iter().flatten().any(is_recent));

        let mut values = self.built_in.values();
        self.user.read(&values, self.check_patterns);
        self.user.fail_closed();
        self.apply_user(&mut values);
        self.project.read(&values, self.check_patterns);
        self.confined_checks = confined_checks(&self.project.good, &values, &self.confining);
        self.problems = self.mistakes().cloned().collect();
        let trust = self.load_trust();
        self.apply_project(&mut values, &trust);
        self.problems.extend(self.withheld(&trust));

        let differs = !values.same_as(&self.values) || trust != self.config.trust;
        if differs {
            self.config = Arc::new(Config::new(&values, trust, &self.confining));
        }
        self.values = values;
        differs
    }

    /// The last good configuration.
    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    /// What is wrong with the files or withheld for want of trust, one line each, with the remedy.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// Those of the problems that are mistakes in a file.
    pub fn mistakes(&self) -> impl Iterator<Item = &String> {
        self.user.mistakes.iter().chain(&self.project.mistakes)
    }

    /// Every value in force, with its origin.
    pub fn given(&self) -> impl Iterator<Item = Given> {
        self.values.settings()
    }

    /// It need not exist. `None` for a user with no home folder.
    pub fn user_file(&self) -> Option<&AbsPath> {
        self.user.file.as_ref()
    }

    pub fn project_file(&self) -> AbsPath {
        self.workspace.join(PROJECT_FILE)
    }

    /// The values in the project's file that count only with trust.
    pub fn given_for_trust(&self) -> Vec<Given> {
        let entries = self.project.good.iter().filter(|entry| self.needs_trust(entry)).cloned();
        let setting = |Entry { section, name, key, value, line }| {
            let origin = Origin::Project { file: self.project_file(), line };
            Given { section, name, key, value, origin }
        };
        entries.map(setting).collect()
    }

    /// What would be in force if the project's file were trusted, but none of its programs.
    pub fn config_if_trusted(&self) -> Arc<Config> {
        let (mut values, trust) = (self.built_in.values(), Trust::of_project_only());
        self.apply_user(&mut values);
        self.apply_project(&mut values, &trust);
        Arc::new(Config::new(&values, trust, &self.confining))
    }

    /// Trusts the project's file as it was last read, and these programs as they are now.
    pub fn grant_trust(&self, programs: &[AbsPath]) -> Result<()> {
        let Some(text) = &self.project.text else {
            bail!("nothing was trusted: {}", self.project.mistakes.join("\n"));
        };
        let record = self.trust_record.as_ref().context("there is no home folder")?;
        trust::store(record, &self.workspace, text, programs)
            .with_context(|| format!("cannot record the trust in {record}"))
    }

    /// Says whether there was any.
    pub fn revoke_trust(&self) -> Result<bool> {
        let mut records = self.trust_records();
        records.retain(|(_, record)| record.exists());
        for (_, record) in &records {
            std::fs::remove_file(record).with_context(|| format!("cannot remove {record}"))?;
        }
        Ok(!records.is_empty())
    }

    fn load_trust(&mut self) -> Trust {
        let mut trust = Trust::default();
        for (root, record) in self.trust_records() {
            let added = trust.add(&record, &root, &self.workspace, self.project.text.as_deref());
            self.problems.extend(added.err().filter(|_| root == self.workspace));
        }
        trust
    }

    /// Trust for the same content holds in all work trees of a repository.
    fn trust_records(&self) -> Vec<(AbsPath, AbsPath)> {
        let siblings =
            Repository::at(&self.workspace).map(|own| own.siblings()).unwrap_or_default();
        let roots = [self.workspace.clone()].into_iter().chain(siblings);
        roots
            .filter_map(|root| {
                Some((root.clone(), trust::record_file(&config_dir()?, &root.canonical())))
            })
            .collect()
    }

    fn apply_user(&self, values: &mut Values) {
        let Some(file) = &self.user.file else { return };
        for entry in &self.user.good {
            values.apply(entry, Origin::User { file: file.clone(), line: entry.line });
        }
    }

    fn apply_project(&self, values: &mut Values, trust: &Trust) {
        let allowed = |entry: &&Entry| trust.covers_project() || !self.needs_trust(entry);
        // Hooks need the runtime folder before they know the workspace.
        for entry in
            self.project.good.iter().filter(allowed).filter(|entry| entry.key != "runtime_dir")
        {
            values.apply(entry, Origin::Project { file: self.project_file(), line: entry.line });
        }
    }

    fn needs_trust(&self, entry: &Entry) -> bool {
        match entry.section {
            Heading::Policy => false,
            Heading::Check => !self.confined_checks.contains(&entry.name),
            _ => true,
        }
    }

    fn withheld(&self, trust: &Trust) -> Option<String> {
        let (file, entries) = (self.project_file(), &self.project.good);
        if trust.covers_project() {
            let line = entries.iter().find(|entry| entry.key == "runtime_dir")?.line;
            return Some(format!(
                "{file}:{line}: `runtime_dir` is ignored; put it in the user's file"
            ));
        }
        let line = entries.iter().find(|entry| self.needs_trust(entry))?.line;
        let applied = if self.confined_checks.is_empty() {
            "[policy] applies"
        } else {
            "[policy] and the confined checks apply"
        };
        Some(format!(
            "{file}:{line}: only {applied}, since this content is not trusted; \
             the user can review the file and run `lsphook trust`"
        ))
    }
}

/// The user's `broker.runtime_dir`. Every hook calls this, so it must not load the server table.
pub fn runtime_dir(user_file: Option<&Path>) -> Option<AbsPath> {
    let file = user_file.map_or_else(usual_user_file, AbsPath::new)?;
    let text = read_text(&file).ok()?;
    // Despite mistakes elsewhere, or hooks would lose the broker that has the last good values.
    let layer = Layer::parse(&text, &file.parent()?);
    AbsPath::new(layer.entries.iter().find(|entry| entry.key == "runtime_dir")?.value.as_str()?)
}

#[derive(Default)]
struct Source {
    file: Option<AbsPath>,
    /// Stands for what the file holds.
    given: Option<ProjectText>,
    /// What the file holds now, if that is sound.
    text: Option<String>,
    /// From the last time that it was.
    good: Vec<Entry>,
    mistakes: Vec<String>,
    /// Whatever its mistakes, it may be asking for `restricted`.
    may_restrict: bool,
}

impl Source {
    fn new(file: Option<AbsPath>) -> Self {
        Self { file, ..Self::default() }
    }

    fn read(&mut self, below: &Values, check_patterns: fn(&mut Layer)) {
        let Some(file) = &self.file else { return };
        self.text = None;
        self.may_restrict = true;
        let text = match self.given.clone().unwrap_or_else(|| read_or_empty(file)) {
            Ok(text) => text,
            Err(error) => {
                self.mistakes = vec![format!("cannot read {file}: {error}")];
                return;
            }
        };
        let mut layer = Layer::parse(&text, &file.join(".."));
        layer.check_servers(below);
        check_patterns(&mut layer);
        let told = layer.mistakes.iter().take(MISTAKES_PER_FILE);
        self.mistakes = told.map(|(line, mistake)| format!("{file}:{line}: {mistake}")).collect();
        self.may_restrict = layer.is_unparsed || text.to_lowercase().contains("restricted");
        if self.mistakes.is_empty() {
            self.text = Some(text);
            self.good = layer.entries;
        }
    }

    /// A slip in the file must not lift the protection.
    fn fail_closed(&mut self) {
        if self.may_restrict && !self.mistakes.is_empty() {
            let key = "restricted";
            self.good.retain(|entry| entry.key != key);
            self.good.push(Entry {
                section: Heading::Top,
                name: String::new(),
                key,
                value: true.into(),
                line: 1,
            });
            self.mistakes[0] += "; until that is mended, `restricted` holds";
        }
    }
}

fn read_or_empty(file: &AbsPath) -> ProjectText {
    match read_text(file) {
        Ok(text) => Ok(text),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error.to_string()),
    }
}

/// The checks that a project adds to those `below` it, and that run with no more rights than its
/// own toolchain has without trust.
fn confined_checks(project: &[Entry], below: &Values, confining: &Confining) -> Vec<String> {
    let top = below.table(Heading::Top);
    if top.flag("restricted") || !top.flag("confine") || !confining.holds() {
        return Vec::new();
    }
    let entries = Vec::from_iter(project.iter().filter(|entry| entry.section == Heading::Check));
    let mut names = Vec::from_iter(entries.iter().map(|entry| entry.name.clone()));
    names.dedup();
    names.retain(|name| {
        let is_new = below.tables(Heading::Check).all(|(known, _)| known != name);
        is_new && !entries.iter().any(|entry| entry.name == *name && loosens_confinement(entry))
    });
    names
}

fn loosens_confinement(entry: &Entry) -> bool {
    let value = &entry.value;
    match entry.key {
        "confine" => value.as_bool() != Some(true),
        // `lsphook servers install` runs that command unconfined.
        "install" => true,
        // The other table may have wider rights.
        "like" => true,
        "folder" => value.as_str().is_none_or(leads_outside),
        // A confined program may read the folders that it and its toolchain are found in.
        "command" => value[0].as_str().is_none_or(leads_outside),
        "env" => value.as_object().into_iter().flatten().any(|(name, value)| {
            ["PATH", "HOME"].contains(&name.as_str())
                || value.as_str().is_none_or(|value| {
                    value.replace("${workspace}", ".").split(':').any(leads_outside)
                })
        }),
        key => key.starts_with("allow_"),
    }
}

fn leads_outside(path: &str) -> bool {
    path.starts_with(['~', '$']) || Path::new(path).has_root() || path.contains("..")
}

pub(super) fn is_recent(stamp: &Stamp) -> bool {
    stamp.is_within(CLOCK_TICK)
}

fn config_dir() -> Option<AbsPath> {
    AbsPath::new(Xdg::new().ok()?.config_dir().join("lsphook"))
}

fn usual_user_file() -> Option<AbsPath> {
    Some(config_dir()?.join("config.toml"))
}
