//! Has CMake, Meson or Make configure the private checkout, and make the files that units include.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail};
use lsphook_model::finding::Stage;
use lsphook_model::path::AbsPath;
use lsphook_tools::formats;
use lsphook_tools::launch::Launch;
use lsphook_tools::outcome::{Found, Outcome};
use lsphook_tools::run::{Output, Run};
use lsphook_tools::survey::{list, stable_hash};
use lsphook_workspace::config::read_text;
use lsphook_workspace::platform;
use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::project::Setup;
use super::recipe::{Recipe, System};
use super::{database, is_header, is_unit, make};

const CMAKE_OPTIONS: [&str; 4] = [
    "--no-warn-unused-cli",
    "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    // With either, a unit's command does not work by itself.
    "-DCMAKE_UNITY_BUILD=OFF",
    "-DCMAKE_CXX_SCAN_FOR_MODULES=OFF",
];
/// CMake's name for all that must be made before the units of a target are compiled.
const BEFORE_COMPILING: &str = "cmake_object_order_depends_target_";
/// A complaint with one of these is of something that this machine lacks, and CI may have.
const LACKS: [&str; 12] = [
    "Could NOT find",
    "Could not find a package",
    "Could not find toolchain",
    "ERROR: Automatic wrap-based subproject",
    "ERROR: Dependency",
    "ERROR: Program",
    "ERROR: Unknown compiler",
    "FetchContent",
    "Meson version is",
    "is not a full path",
    "or higher is required",
    "required package",
];

/// A build folder as it was last configured.
#[derive(Clone, Serialize, Deserialize)]
pub struct Configured {
    pub folder: AbsPath,
    state: State,
    /// Empty if it went well.
    pub complaint: String,
    /// The targets that make what units include, each with the folder that it is asked for in.
    targets: Vec<(AbsPath, String)>,
    /// The files that those targets are made from.
    pub inputs: BTreeSet<AbsPath>,
}

/// Hashes of the build files' texts, and of the sources' names.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct State {
    build_files: u64,
    names: u64,
}

/// The check that tells why the build does not configure.
pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    let launch = run.launch;
    let setup = Setup::of(launch)?;
    let recipe = setup.recipes.first().context("it has no build to configure")?;
    let complaint = configure(run, &setup, recipe)?.complaint;
    if complaint.is_empty() {
        return Ok(Outcome::default());
    }
    let source = launch.place_of(&recipe.source);
    let mut found = formats::lines(launch, &source, &complaint);
    // Make names no line for a source that is gone.
    if let Some(file) = System::Make.file_in(&source).filter(|_| recipe.system == System::Make) {
        let gone = complaint.lines().filter_map(lost_source);
        found.extend(gone.map(|line| Found::new(file.clone(), run.top_of(line, Stage::Parse))));
    }
    let is_machines = LACKS.iter().any(|words| complaint.contains(words));
    if found.is_empty() || is_machines || launch.was_denied(&complaint) {
        bail!("the build does not configure here: {}", launch.explain(&gist(&complaint)));
    }
    for found in &mut found {
        found.finding.message = Vec::from_iter(found.finding.message.split_whitespace()).join(" ");
    }
    Ok(Outcome::of(found, launch))
}

/// The start of the first error, on one line.
pub fn gist(complaint: &str) -> String {
    const WORDS: usize = 45;
    let starts_error =
        |line: &&str| ["Error", "ERROR", "***"].iter().any(|mark| line.contains(mark));
    let first = complaint.lines().position(|line| starts_error(&line)).unwrap_or(0);
    let words = complaint.lines().skip(first).flat_map(str::split_whitespace);
    Vec::from_iter(words.take(WORDS)).join(" ")
}

fn lost_source(line: &str) -> Option<&str> {
    let message = &line[line.find("No rule to make target")?..];
    let target = AbsPath::new("/")?.join(message.split(['`', '\'']).nth(1)?);
    (is_unit(&target) || is_header(&target)).then_some(message)
}

/// The checks that share the folder also share a checkout, so they take turns.
pub fn configure(run: &Run<'_>, setup: &Setup, recipe: &Recipe) -> Result<Configured> {
    let launch = run.launch;
    let name = format!("{:016x}", stable_hash(&json!([recipe, setup.users_folder])));
    let folder = launch.folders.build.join(&name);
    // It lies where no confined program can write.
    let record = launch.folders.build.with_extension(format!("{name}.json"));
    let state = survey_sources(launch);
    let last = fs::read(&record).ok();
    let last = last.and_then(|bytes| serde_json::from_slice::<Configured>(&bytes).ok());
    match last.filter(|last| last.state.build_files == state.build_files && folder.exists()) {
        // What was missing may have been installed since.
        Some(last) if last.state == state && (last.complaint.is_empty() || !is_retried(run)) => {
            return Ok(last);
        }
        Some(last) if last.complaint.is_empty() => {}
        // An old cache would keep the old defaults, and old products would pass for new ones.
        _ => _ = fs::remove_dir_all(&folder),
    }
    let _ = fs::remove_file(&record);
    platform::ensure_private_dir(&folder)?;
    let mut configured = Configured {
        folder,
        state,
        complaint: String::new(),
        targets: Vec::new(),
        inputs: BTreeSet::new(),
    };
    match recipe.system {
        System::Make => with_make(run, recipe, &mut configured)?,
        System::CMake | System::Meson => with_generator(run, setup, recipe, &mut configured)?,
    }
    // Configuring may write among the sources.
    configured.state = survey_sources(launch);
    fs::write(record, serde_json::to_vec(&configured)?)?;
    Ok(configured)
}

/// Someone has asked for a check although nothing has changed.
fn is_retried(run: &Run<'_>) -> bool {
    run.written.is_empty() && !run.is_background && run.launch.spec.driver() == Some("configure")
}

fn survey_sources(launch: &Launch) -> State {
    let mut walk = ignore::WalkBuilder::new(&launch.root);
    walk.ignore(false).parents(false).require_git(false);
    let mut state = State::default();
    for entry in walk.build().flatten() {
        let path = entry.path();
        let name = xxh3_64(path.as_os_str().as_encoded_bytes());
        if launch.spec.is_manifest(path) {
            state.build_files ^=
                xxh3_64(&fs::read(path).unwrap_or_default()).wrapping_mul(name | 1);
        } else if launch.spec.handles(path) {
            state.names ^= name;
        }
    }
    state
}

fn with_generator(
    run: &Run<'_>,
    setup: &Setup,
    recipe: &Recipe,
    configured: &mut Configured,
) -> Result<()> {
    let launch = run.launch;
    let folder = &configured.folder;
    let has_ninja = launch.users_program("ninja").is_some();
    let mut command = tool(launch, recipe, recipe.system.program())?;
    let options = recipe.options.iter().map(|word| placed(launch, word));
    if recipe.system == System::CMake {
        command.args(options).args(["-S", ".", "-B"]).arg(folder).args(CMAKE_OPTIONS);
        command.arg(if has_ninja { "-GNinja" } else { "-GUnix Makefiles" });
        command.args(setup.users_folder.iter().flat_map(fetched_sources));
    } else {
        command.args(["setup", "--wrap-mode=nodownload"]).args(options).arg(folder);
        command.args(folder.join("build.ninja").exists().then_some("--reconfigure"));
    }
    let output = run.execute(command)?;
    if !output.status.success() {
        let said = if recipe.system == System::Meson { &output.stdout } else { "" };
        configured.complaint = format!("{said}{}\n\n\n", output.stderr);
    } else if has_ninja {
        list_ninja_targets(run, recipe, configured)?;
    } else {
        // A Makefile has no target for the generated files alone.
        let rules = read_text(&folder.join("CMakeFiles/CMakeRuleHashes.txt")).unwrap_or_default();
        let generates = rules.lines().any(|line| is_header(&folder.join(line)));
        let target = if generates { "all" } else { "cmake_check_build_system" };
        configured.targets = vec![(folder.clone(), target.into())];
        if generates {
            configured.inputs.insert(launch.root.clone());
        }
    }
    Ok(())
}

/// What was downloaded for the user's build is taken from there.
fn fetched_sources(users: &AbsPath) -> Vec<String> {
    let option = |name: String| {
        let project = name.strip_suffix("-src")?.to_uppercase();
        Some(format!("-DFETCHCONTENT_SOURCE_DIR_{project}={users}/_deps/{name}"))
    };
    list(&users.join("_deps")).into_iter().filter_map(option).collect()
}

fn list_ninja_targets(run: &Run<'_>, recipe: &Recipe, configured: &mut Configured) -> Result<()> {
    let folder = &configured.folder;
    let ask = |question: &[&str]| -> Result<Output> {
        let mut command = tool(run.launch, recipe, "ninja")?;
        command.current_dir(folder).arg("-t").args(question);
        run.execute(command)
    };
    let listing = ask(&["targets", "all"])?.stdout;
    let mut targets = vec!["build.ninja"];
    for (target, rule) in listing.lines().filter_map(|line| line.rsplit_once(": ")) {
        let is_included = rule.starts_with("CUSTOM_COMMAND") && is_header(&folder.join(target));
        if target.starts_with(BEFORE_COMPILING) || (is_included && recipe.system == System::Meson) {
            targets.push(target);
        }
    }
    let inputs = ask(&[&["inputs"], &targets[..]].concat())?.stdout;
    let inputs = inputs.lines().flat_map(shlex::split).flatten().map(|input| folder.join(input));
    let is_projects =
        |input: &AbsPath| input.starts_with(&run.launch.folders.workspace) && input.is_file();
    configured.inputs = inputs.filter(is_projects).collect();
    configured.targets = targets.into_iter().map(|name| (folder.clone(), name.into())).collect();
    Ok(())
}

fn with_make(run: &Run<'_>, recipe: &Recipe, configured: &mut Configured) -> Result<()> {
    let launch = run.launch;
    let mut command = tool(launch, recipe, "make")?;
    command.args(make::DRY_RUN).args(recipe.options.iter().map(|word| placed(launch, word)));
    let output = run.execute(command)?;
    let dry_run = make::read_dry_run(&launch.place_of(&recipe.source), &output.stdout);
    let mut entries = Vec::new();
    for (folder, call) in &dry_run.calls {
        entries.extend(make::entries(folder, &words_of(run, recipe, folder, call)?));
    }
    // In a dry run, a rule may well miss what an earlier command would have made.
    let has_lost_source = output.stderr.lines().any(|line| lost_source(line).is_some());
    if !output.status.success() && (entries.is_empty() || has_lost_source) {
        configured.complaint = output.stderr + "\n";
    }
    // Make does not say what a target is made from.
    if !dry_run.generated.is_empty() {
        configured.inputs.insert(launch.root.clone());
    }
    configured.targets = dry_run.generated;
    let file = configured.folder.join(database::FILE_NAME);
    let _ = fs::remove_file(&file);
    Ok(serde_json::to_writer(std::io::BufWriter::new(fs::File::create_new(file)?), &entries)?)
}

/// The shell is asked only about a call with a substitution, such as that of `pkg-config`.
fn words_of(run: &Run<'_>, recipe: &Recipe, folder: &AbsPath, call: &str) -> Result<Vec<String>> {
    if !call.contains(['`', '$', '*']) {
        return Ok(shlex::split(call).unwrap_or_default());
    }
    let mut command = tool(run.launch, recipe, "sh")?;
    command.current_dir(folder).arg("-c").arg(format!("printf '%s\\n' {call}"));
    Ok(run.execute(command)?.stdout.lines().map(str::to_owned).collect())
}

impl Configured {
    /// Brings the generated files up to date. Gives the cause if that has failed for any.
    pub fn generate(&self, run: &Run<'_>, recipe: &Recipe) -> Result<Option<String>> {
        let mut failure = None;
        for targets in self.targets.chunk_by(|one, other| one.0 == other.0) {
            let folder = &targets[0].0;
            let is_ninjas = recipe.system != System::Make && folder.join("build.ninja").exists();
            let mut command = tool(run.launch, recipe, if is_ninjas { "ninja" } else { "make" })?;
            command.current_dir(folder).arg(if is_ninjas { "-k0" } else { "-k" });
            if recipe.system == System::Make {
                command.args(recipe.options.iter().filter(|word| word.contains('=')));
            }
            command.args(targets.iter().map(|(_, target)| target));
            let output = run.execute(command)?;
            if !output.status.success() {
                failure = Some(format!("a file is not generated: {}", run.failure(&output)));
            }
        }
        Ok(failure)
    }

    pub fn has_generated(&self, file: &AbsPath) -> bool {
        file.starts_with(&self.folder)
            || self.targets.iter().any(|(folder, target)| folder.join(target) == *file)
    }

    pub fn generates_among_sources(&self) -> bool {
        self.targets.iter().any(|(folder, _)| *folder != self.folder)
    }
}

fn tool(launch: &Launch, recipe: &Recipe, name: &str) -> Result<Command> {
    let program = launch.users_program(name).with_context(|| format!("{name} is not installed"))?;
    let mut command = launch.command_for(&program).into_std();
    command.current_dir(launch.place_of(&recipe.source));
    command.envs(recipe.env.iter().map(|(name, value)| (name, placed(launch, value))));
    Ok(command)
}

/// The word with its path in the checkout, unless only the workspace has that, as it has what git ignores.
pub fn placed(launch: &Launch, word: &str) -> String {
    let moved = launch.relocated(word);
    let lacks =
        |text: &str| text.find('/').is_some_and(|at| !fs::exists(&text[at..]).unwrap_or(true));
    if moved != word && lacks(&moved) && !lacks(word) { word.to_owned() } else { moved }
}
