//! A checker's own idea of a project: its root and what it is built with. A root never lies above
//! the workspace.

use std::collections::{BTreeMap, BTreeSet};

use globset::Glob;
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::step::Step;
use super::survey::{Survey, list};
use super::template::Variables;
use lsphook_workspace::config::{CheckerSpec, Names};

/// For a server of which nothing more is known.
pub const ANY_TOOLCHAIN: &[&str] = &[
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYTHONPATH",
    "JAVA_HOME",
    "GEM_HOME",
    "BUNDLE_GEMFILE",
    "NODE_PATH",
    "DOTNET_ROOT",
    "OPAM_SWITCH_PREFIX",
    "RUSTUP_TOOLCHAIN",
];

#[derive(Clone)]
pub struct Project {
    pub root: AbsPath,
    pub variables: Variables,
    /// For `${arguments}`.
    pub arguments: Vec<String>,
    /// The command of CI that it runs.
    pub step: Option<Step>,
    /// The files and folders that CI checks. With none, the tool's own configuration says.
    pub paths: Vec<AbsPath>,
    /// It follows no import to code outside `paths`.
    pub reads_only_paths: bool,
    pub is_advice: bool,
    /// It passes over links, so it would miss the ignored files that a checkout links to. It runs in
    /// the workspace unless something is built first.
    pub follows_no_links: bool,
    /// Another run of this check has the same files, so no edit waits for this one.
    pub is_repeat: bool,
    /// They go before all of the command's own.
    pub leading_arguments: Vec<String>,
    /// `None` removes the caller's.
    pub env: BTreeMap<&'static str, Option<String>>,
    /// Goes first on the PATH.
    pub path: Option<AbsPath>,
    /// Callers who differ in these cannot share a checker.
    pub caller_variables: &'static [&'static str],
    /// Anything else that keeps checkers apart.
    pub identity: Value,
    /// Anything else that outdates a running one.
    pub revision: Value,
    /// Checkers with the same name here share a build folder.
    pub builder: Option<&'static str>,
    /// Folders that packages get installed into.
    pub dependencies: Vec<AbsPath>,
    pub uninstalled: Vec<Uninstalled>,
    /// The folders of other projects whose sources it reads.
    pub reach: Vec<AbsPath>,
    /// Anything else that the project points to. When confined, it is read only if it is a package.
    pub linked: Vec<AbsPath>,
    /// The toolchain's folders. The project has no say in these.
    pub readable: Vec<AbsPath>,
    pub writable: Vec<AbsPath>,
    /// For a check that must build: it runs in a checkout, and writes into these folders there.
    pub outputs: Option<Vec<AbsPath>>,
    /// It runs in a checkout that has none of the ignored files, as a fresh clone has none.
    pub starts_without_ignored: bool,
    /// The project's CI fails on warnings.
    pub is_strict: bool,
    pub description: Option<String>,
    pub reason: String,
    pub remarks: Vec<String>,
}

/// The packages that the files in a folder may import in CI, and that are not installed here.
#[derive(Clone, Debug)]
pub struct Uninstalled {
    pub folder: AbsPath,
    pub names: BTreeSet<String>,
}

impl Project {
    pub fn at(root: AbsPath, caller_variables: &'static [&'static str]) -> Self {
        Self {
            root,
            caller_variables,
            variables: BTreeMap::new(),
            arguments: Vec::new(),
            paths: Vec::new(),
            step: None,
            reads_only_paths: false,
            is_advice: false,
            follows_no_links: false,
            is_repeat: false,
            leading_arguments: Vec::new(),
            env: BTreeMap::new(),
            path: None,
            identity: Value::Null,
            revision: Value::Null,
            builder: None,
            dependencies: Vec::new(),
            uninstalled: Vec::new(),
            reach: Vec::new(),
            linked: Vec::new(),
            readable: Vec::new(),
            writable: Vec::new(),
            outputs: None,
            starts_without_ignored: false,
            is_strict: false,
            description: None,
            reason: String::new(),
            remarks: Vec::new(),
        }
    }

    /// Has it run a command of CI, with that command's arguments.
    pub fn running(mut self, spec: &CheckerSpec, step: Step) -> Self {
        let source = &step.command.source;
        self.reason = format!("run by {}:{}", source.file.display(), source.line);
        self.identity = json!([self.identity, step.arguments, step.env, step.command.files]);
        self.arguments = step.arguments.clone();
        self.description = Some(step.line());
        self.is_strict = step.has_any(&spec.grading.strict_flags);
        self.paths = step.paths(spec);
        if let Some(programs) = &step.command.programs {
            self.path = Some(programs.clone());
            // A hook's environment lies in the clone of its repository.
            self.linked.extend(programs.ancestors().skip(1).take(2));
        }
        Self { step: Some(step), ..self }
    }

    /// At the outermost of the checker's outer markers, else the nearest of its root markers.
    pub fn marked(survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Self {
        let is_outer = |ancestor: &AbsPath| {
            survey.may_crawl(ancestor)
                && spec.outer_markers.found_in(ancestor, &survey.listing(ancestor))
        };
        let root = survey
            .upwards(anchor)
            .filter(is_outer)
            .last()
            .or_else(|| marked(survey, spec, anchor).next());
        Self::at(root.unwrap_or_else(|| survey.default_root(anchor)), ANY_TOOLCHAIN)
    }
}

/// The nearest folder in which the project configures the checker, and the file that does.
pub fn configuration(
    survey: &Survey,
    spec: &CheckerSpec,
    anchor: &AbsPath,
) -> Option<(AbsPath, String)> {
    let is_in = |folder: &AbsPath, sign: &String| match sign.split_once(':') {
        Some((file, keys)) => {
            let pointer = format!("/{}", keys.replace('/', "~1").replace('.', "/"));
            survey.has(folder, file)
                && survey.document(&folder.join(file)).pointer(&pointer).is_some()
        }
        None => Names::new([sign], &[]).found_in(folder, &survey.listing(folder)),
    };
    survey.upwards(anchor).find_map(|folder| {
        let sign = spec.configured_by.iter().find(|sign| is_in(&folder, sign))?;
        Some((folder, sign.clone()))
    })
}

/// Where a check runs for the files in `anchor`, and why. `None` if the project does not use it.
pub fn check_root(
    survey: &Survey,
    spec: &CheckerSpec,
    anchor: &AbsPath,
) -> Option<(AbsPath, String)> {
    let configured = configuration(survey, spec, anchor)
        .map(|(root, sign)| (root, format!("configured by {sign}")));
    let always = || {
        let root = marked(survey, spec, anchor).next();
        let root =
            root.or_else(|| spec.root_markers.is_empty().then(|| survey.default_root(anchor)))?;
        (spec.chosen || spec.configured_by.is_empty())
            .then(|| (root, format!("by {}", spec.heading())))
    };
    configured.or_else(always).filter(|(root, _)| survey.may_crawl(root))
}

/// The folders with one of the server's root markers, the nearest first.
pub fn marked(
    survey: &Survey,
    spec: &CheckerSpec,
    anchor: &AbsPath,
) -> impl Iterator<Item = AbsPath> {
    survey.upwards(anchor).filter(|folder| spec.markers.found_in(folder, &survey.listing(folder)))
}

/// The folders that a manifest's list of members, such as `["crates/*"]`, names.
pub fn expand_members(root: &AbsPath, patterns: &Value) -> Vec<AbsPath> {
    let step = |folders: Vec<AbsPath>, part: &str| -> Vec<AbsPath> {
        let glob = part.contains(['*', '?', '[']).then(|| Glob::new(part).ok()).flatten();
        let Some(glob) = glob.map(|glob| glob.compile_matcher()) else {
            return folders.iter().map(|folder| folder.join(part)).collect();
        };
        let children = folders
            .iter()
            .flat_map(|folder| list(folder).into_iter().map(|name| folder.join(name)));
        let matching =
            children.filter(|child| child.file_name().is_some_and(|name| glob.is_match(name)));
        matching.filter(|child| child.is_dir()).collect()
    };
    strings(patterns)
        .flat_map(|pattern| pattern.split('/').fold(vec![root.clone()], step))
        .collect()
}

pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The `path` of each entry in a table of dependencies.
pub fn path_dependencies<'a>(
    folder: &'a AbsPath,
    table: &'a Value,
) -> impl Iterator<Item = AbsPath> + 'a {
    let entries = table.as_object().into_iter().flat_map(|table| table.values());
    entries.filter_map(|entry| Some(folder.join(entry["path"].as_str()?)))
}
