//! The ways in which a module is built: plainly, with tags, and for other targets.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::process::Command;

use anyhow::Result;
use lsphook_model::path::AbsPath;
use serde::Deserialize;

use super::project::{TAG_SETS, TARGETS};
use super::tags::needed_tags;
use super::targets::Target;
use lsphook_tools::run::Run;
use lsphook_workspace::config::read_text;

const ALL_PACKAGES: &str = "./...";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Package {
    pub dir: Option<AbsPath>,
    pub error: Option<Fault>,
    pub deps_errors: Vec<Fault>,
    ignored_go_files: Vec<String>,
    #[serde(flatten)]
    pub files: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Fault {
    pub pos: String,
    pub err: String,
}

pub(super) enum Way {
    Plain,
    Tagged(String),
    For(Target),
}

impl Way {
    /// The check's own command, as this way needs it.
    pub fn command(&self, run: &Run<'_>, flags: &[&str]) -> Command {
        let (verb, rest) = run.launch.args.split_at(1);
        let mut command = self.go(run, &verb[0]);
        command.args(flags);
        for argument in rest {
            match (self, argument.as_str()) {
                (_, "-test") if !self.has_tests() => &mut command,
                (Self::For(target), ALL_PACKAGES) if !target.packages.is_empty() => {
                    command.args(&target.packages)
                }
                _ => command.arg(argument),
            };
        }
        command
    }

    pub fn has_tests(&self) -> bool {
        !matches!(self, Self::For(target) if !target.has_tests)
    }

    fn go(&self, run: &Run<'_>, verb: &str) -> Command {
        let mut command = run.launch.command().into_std();
        command.arg(verb);
        match self {
            Self::Plain => &mut command,
            Self::Tagged(tags) => command.arg(format!("-tags={tags}")),
            Self::For(target) => command.envs(target.variables()),
        };
        command
    }

    /// The module's packages and their files, with nothing compiled.
    fn packages(&self, run: &Run<'_>) -> Result<Vec<Package>> {
        const FIELDS: &str = "-json=Dir,IgnoredGoFiles,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles";
        let mut command = self.go(run, "list");
        command.args(["-e", "-find", FIELDS, ALL_PACKAGES]);
        list(run, command)
    }

    /// Go refuses a system and a processor that do not go together.
    fn is_supported(&self, run: &Run<'_>) -> Result<bool> {
        let mut command = self.go(run, "list");
        command.args(["-export", "unsafe"]);
        Ok(run.execute(command)?.status.success())
    }
}

pub(super) fn list(run: &Run<'_>, command: Command) -> Result<Vec<Package>> {
    let output = run.execute(command)?;
    if !output.status.success() {
        return Err(run.failure(&output));
    }
    Ok(serde_json::Deserializer::from_str(&output.stdout).into_iter().collect::<Result<_, _>>()?)
}

pub(super) fn on_this_machine(run: &Run<'_>) -> Result<Vec<Way>> {
    Ok(plain_and_tagged(run, &Way::Plain.packages(run)?))
}

pub(super) fn all(run: &Run<'_>) -> Result<Vec<Way>> {
    let packages = Way::Plain.packages(run)?;
    let mut ways = plain_and_tagged(run, &packages);
    ways.extend(for_other_targets(run, &packages)?);
    Ok(ways)
}

/// The tags of the project's CI, and those that a file is left out for.
fn plain_and_tagged(run: &Run<'_>, packages: &[Package]) -> Vec<Way> {
    let launch = run.launch;
    let mut left_out: Vec<_> = packages
        .iter()
        .flat_map(|it| {
            it.ignored_go_files.iter().filter_map(|name| Some(it.dir.as_ref()?.join(name)))
        })
        .collect();
    // A folder in which every file needs a tag is no package without it.
    let listed_folders: HashSet<_> = packages.iter().filter_map(|it| it.dir.clone()).collect();
    let files = ignore::WalkBuilder::new(&launch.root)
        .require_git(false)
        .filter_entry(|it| it.file_name() != "testdata" && it.file_name() != "vendor")
        .build()
        .flatten();
    left_out.extend(
        files
            .filter_map(|it| AbsPath::new(it.path()))
            .filter(|it| launch.spec.handles(it) && !listed_folders.contains(&it.join(".."))),
    );

    let named = launch.env.get(TAG_SETS).into_iter().flat_map(|it| it.split_whitespace());
    let mut sets: Vec<_> = named.map(str::to_owned).collect();
    for tags in left_out.iter().filter_map(|file| needed_tags(&read_text(file).ok()?)) {
        let is_covered = |set: &String| tags.iter().all(|tag| set.split(',').any(|it| it == tag));
        sets.extend((!sets.iter().any(is_covered)).then(|| tags.join(",")));
    }
    [Way::Plain].into_iter().chain(sets.into_iter().map(Way::Tagged)).collect()
}

/// Each costs a build, so of the targets of one kind that have the same files, one stands for all.
fn for_other_targets(run: &Run<'_>, packages: &[Package]) -> Result<Vec<Way>> {
    let named = run.launch.env.get(TARGETS).map_or("[]", String::as_str);
    let targets: Vec<Target> = serde_json::from_str(named)?;
    let uses_cgo = !targets.is_empty() && uses_cgo(run)?;
    let plain = files_of(packages);
    let mut covered = BTreeSet::from([(Target::default().kind(), plain.clone())]);
    let mut ways = Vec::new();
    for target in targets {
        let kind = target.kind();
        let way = Way::For(target);
        let files = files_of(&way.packages(run)?);
        // For another target cgo's files are left out, so their users would seem broken.
        let is_worth_it = !uses_cgo || !files.is_subset(&plain);
        let coverage = (kind, files);
        if is_worth_it && !covered.contains(&coverage) && way.is_supported(run)? {
            covered.insert(coverage);
            ways.push(way);
        }
    }
    Ok(ways)
}

/// In the module or its dependencies. The standard library can do without.
fn uses_cgo(run: &Run<'_>) -> Result<bool> {
    let mut command = Way::Plain.go(run, "list");
    command.args([
        "-e",
        "-deps",
        "-f={{if and .CgoFiles (not .Standard)}}cgo{{end}}",
        ALL_PACKAGES,
    ]);
    Ok(run.execute(command)?.stdout.contains("cgo"))
}

fn files_of(packages: &[Package]) -> BTreeSet<AbsPath> {
    let located = packages.iter().filter_map(|it| Some((it.dir.as_ref()?, &it.files)));
    located.flat_map(|(dir, files)| files.values().flatten().map(|name| dir.join(name))).collect()
}
