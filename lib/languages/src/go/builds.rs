//! The builds that Go's checks make: those of the project's CI, or else one for each set of tags.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, bail};
use lsphook_model::path::AbsPath;
use lsphook_tools::launch::Launch;
use lsphook_tools::outcome::NotDownloaded;
use lsphook_tools::run::{Output, Run};
use lsphook_tools::step::Step;
use lsphook_workspace::config::read_text;
use serde::{Deserialize, Serialize};

use super::tags::needed_tags;

/// The variable that gives a check's driver the builds of CI, as JSON.
pub(super) const PLANNED: &str = "LSPHOOK_GO_BUILDS";
const ALL_PACKAGES: &str = "./...";
/// The flags of `go build` and `go test` that bear on what compiles.
const COMPILING_FLAGS: [&str; 4] = ["mod", "modfile", "overlay", "tags"];
/// The flags of those commands that have a value, which may be the next word.
#[rustfmt::skip]
const VALUED_FLAGS: &[&str] = &[
    "C", "asmflags", "bench", "benchtime", "buildmode", "count", "covermode", "coverpkg", "coverprofile", "cpu",
    "cpuprofile", "exec", "fuzz", "fuzztime", "gcflags", "ldflags", "list", "memprofile", "mod", "modfile", "o",
    "outputdir", "overlay", "p", "parallel", "pgo", "run", "shuffle", "skip", "tags", "timeout", "trace", "vet",
];
/// The analyzers of `go vet` that `go test` runs, as `go help test` lists them.
const ANALYZERS_OF_TEST: [&str; 10] = [
    "atomic",
    "bools",
    "buildtag",
    "directive",
    "errorsas",
    "ifaceassert",
    "nilfunc",
    "printf",
    "stringintconv",
    "tests",
];
const PROCESSORS_OF_32_BITS: [&str; 4] = ["386", "arm", "mips", "mipsle"];
/// What the go command says of a module that it would have to download.
const NOT_DOWNLOADED: [&str; 2] =
    ["module lookup disabled by GOPROXY=off", "could not create module cache"];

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

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Build {
    /// Such as `GOOS` and `CGO_ENABLED`.
    env: BTreeMap<String, String>,
    /// From the module's root.
    folder: PathBuf,
    flags: Vec<String>,
    packages: Vec<String>,
    pub has_tests: bool,
    /// The flags that choose the analyzers of `go vet`. `None` if it is not vetted.
    pub analyzers: Option<Vec<String>>,
}

impl Build {
    fn whole(flags: Vec<String>) -> Self {
        let packages = vec![ALL_PACKAGES.to_owned()];
        Self { flags, packages, has_tests: true, analyzers: Some(Vec::new()), ..Self::default() }
    }

    /// What a `go build`, `go test` or `go vet` of CI compiles.
    pub fn of_step(step: &Step, module: &AbsPath) -> Self {
        let verb = step.command.words.get(1).map_or("", String::as_str);
        let mut build = Self { has_tests: verb != "build", ..Self::default() };
        build.folder = step.folder.relative_to(module).to_owned();
        build.env = step.env.clone();
        build.env.retain(|name, _| name.starts_with("GO") || name.starts_with("CGO_"));
        let mut analyzers: Vec<_> = match verb {
            "test" => ANALYZERS_OF_TEST.iter().map(|name| format!("-{name}")).collect(),
            _ => Vec::new(),
        };
        let mut is_vetted = verb == "vet" || (verb == "test" && build.is_native());
        let mut words = step.arguments.iter().take_while(|word| *word != "-args" && *word != "--");
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix('-').map(|flag| flag.trim_start_matches('-')) else {
                build.packages.push(word.clone());
                continue;
            };
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, value),
                None if VALUED_FLAGS.contains(&flag) => {
                    (flag, words.next().map_or("", String::as_str))
                }
                None => (flag, ""),
            };
            match (name, value) {
                ("vet", "off") => is_vetted = false,
                ("vet", "all") => analyzers.clear(),
                ("vet", list) => {
                    analyzers = list.split(',').map(|name| format!("-{name}")).collect()
                }
                _ if COMPILING_FLAGS.contains(&name) => {
                    build.flags.push(format!("-{name}={value}"))
                }
                ("json" | "race" | "v" | "x", _) => {}
                _ if verb == "vet" => analyzers.push(word.clone()),
                _ => {}
            }
        }
        build.analyzers = is_vetted.then_some(analyzers);
        build
    }

    /// `go VERB`, with these flags before the build's own and its packages.
    pub fn command(&self, run: &Run<'_>, verb: &str, flags: &[impl AsRef<str>]) -> Command {
        let mut command = run.launch.command().into_std();
        command.current_dir(self.folder(run)).envs(&self.env).arg(verb);
        command.args(flags.iter().map(AsRef::as_ref)).args(&self.flags).args(&self.packages);
        command
    }

    pub fn folder(&self, run: &Run<'_>) -> AbsPath {
        run.launch.root.join(&self.folder)
    }

    fn is_native(&self) -> bool {
        self.target() == (None, false)
    }

    /// Systems other than Windows and macOS seldom disagree with Linux about the same files, and
    /// nor do processors of one word size.
    fn target(&self) -> (Option<&str>, bool) {
        let system = self.env.get("GOOS").map(String::as_str).filter(|system| *system != "linux");
        let processor = self.env.get("GOARCH").map_or("", String::as_str);
        (system, PROCESSORS_OF_32_BITS.contains(&processor))
    }

    /// The packages and their files, with nothing compiled.
    fn packages(&self, run: &Run<'_>) -> Result<Vec<Package>> {
        const FIELDS: &str = "-json=Dir,IgnoredGoFiles,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles";
        list(run, self.command(run, "list", &["-e", "-find", FIELDS]))
    }
}

pub(super) fn list(run: &Run<'_>, command: Command) -> Result<Vec<Package>> {
    let output = run.execute(command)?;
    ensure_downloaded(run.launch, &output)?;
    if !output.status.success() {
        return Err(run.failure(&output));
    }
    Ok(serde_json::Deserializer::from_str(&output.stdout).into_iter().collect::<Result<_, _>>()?)
}

/// An import that no module provides is looked up too, and that is the code's own error.
pub(super) fn tells_of_missing_module(line: &str) -> bool {
    NOT_DOWNLOADED.iter().any(|sign| line.contains(sign))
        && !line.contains("cannot find module providing")
}

pub(super) fn ensure_downloaded(launch: &Launch, output: &Output) -> Result<()> {
    if output.stdout.lines().chain(output.stderr.lines()).any(tells_of_missing_module) {
        bail!(NotDownloaded::new(launch, "go mod download"));
    }
    Ok(())
}

/// Those of CI if it has any. Otherwise the whole module, plainly and with each set of tags that a
/// file is left out for.
pub(super) fn all(run: &Run<'_>) -> Result<Vec<Build>> {
    if let Some(planned) = run.launch.env.get(PLANNED) {
        return Ok(serde_json::from_str(planned)?);
    }
    let plain = Build::whole(Vec::new());
    let mut sets: Vec<Vec<String>> = Vec::new();
    for file in left_out(run, &plain.packages(run)?) {
        let Some(tags) = read_text(&file).ok().and_then(|text| needed_tags(&text)) else {
            continue;
        };
        if !sets.iter().any(|set| tags.iter().all(|tag| set.contains(tag))) {
            sets.push(tags);
        }
    }
    let tagged = sets.iter().map(|tags| Build::whole(vec![format!("-tags={}", tags.join(","))]));
    Ok([plain].into_iter().chain(tagged).collect())
}

fn left_out(run: &Run<'_>, packages: &[Package]) -> Vec<AbsPath> {
    let mut files = Vec::new();
    let mut folders = HashSet::new();
    for (folder, package) in
        packages.iter().filter_map(|package| Some((package.dir.as_ref()?, package)))
    {
        files.extend(package.ignored_go_files.iter().map(|name| folder.join(name)));
        folders.insert(folder.clone());
    }
    // A folder in which every file needs a tag is no package without it.
    let mut walk = ignore::WalkBuilder::new(&run.launch.root);
    walk.ignore(false).parents(false).require_git(false);
    walk.filter_entry(|entry| entry.file_name() != "testdata" && entry.file_name() != "vendor");
    let all = walk.build().flatten().filter_map(|entry| AbsPath::new(entry.path()));
    files.extend(
        all.filter(|file| run.launch.spec.handles(file) && !folders.contains(&file.join(".."))),
    );
    files
}

/// Each costs a compilation, so a build is left out if another for a like target has all its files.
/// For another target cgo's files are left out too, so their users would seem broken.
pub(super) fn worth_compiling(run: &Run<'_>, mut builds: Vec<Build>) -> Result<Vec<Build>> {
    if builds.len() == 1 {
        return Ok(builds);
    }
    builds.sort_by_key(|build| (!build.is_native(), !build.has_tests));
    let has_cgo = builds.iter().any(|build| !build.is_native()) && uses_cgo(run)?;
    let mut kept: Vec<(Build, BTreeSet<AbsPath>)> = Vec::new();
    for build in builds {
        let files = files_of(&build.packages(run)?, build.has_tests);
        let kind = |build: &Build| {
            let (system, has_32_bits) = build.target();
            (
                system.filter(|system| ["darwin", "windows"].contains(system)).map(str::to_owned),
                has_32_bits,
            )
        };
        let is_covered = kept.iter().any(|(other, its_files)| {
            (has_cgo || kind(other) == kind(&build))
                && other.flags == build.flags
                && files.is_subset(its_files)
        });
        if !is_covered {
            kept.push((build, files));
        }
    }
    Ok(kept.into_iter().map(|(build, _)| build).collect())
}

/// In the module or its dependencies. The standard library can do without.
fn uses_cgo(run: &Run<'_>) -> Result<bool> {
    let flags = ["-e", "-deps", "-f={{if and .CgoFiles (not .Standard)}}cgo{{end}}"];
    Ok(run.execute(Build::whole(Vec::new()).command(run, "list", &flags))?.stdout.contains("cgo"))
}

fn files_of(packages: &[Package], with_tests: bool) -> BTreeSet<AbsPath> {
    let mut files = BTreeSet::new();
    for package in packages {
        let Some(folder) = &package.dir else { continue };
        for (kind, names) in &package.files {
            if with_tests || !kind.contains("Test") {
                files.extend(names.iter().map(|name| folder.join(name)));
            }
        }
    }
    files
}
