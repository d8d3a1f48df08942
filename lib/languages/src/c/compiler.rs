//! Runs the project's own compiler on one unit at a time, and only on the units that read a
//! changed file.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use anyhow::{Context, Result, bail};
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_tools::answer::Assurance;
use lsphook_tools::formats;
use lsphook_tools::launch::Launch;
use lsphook_tools::outcome::{Found, Inputs, Outcome, has_finished};
use lsphook_tools::run::Run;
use lsphook_workspace::config::read_text;
use lsphook_workspace::platform::{self, Stamp};
use xxhash_rust::xxh3::xxh3_64;

use super::configure::{self, Configured, placed};
use super::database::{self, Database, Entry};
use super::project::Setup;
use super::recipe::{Recipe, System};

/// These have the compiler write a file, which the next word names.
const OUTPUT_FLAGS: [&str; 5] = ["-o", "-MF", "-MT", "-MQ", "-MJ"];
const DROPPED_FLAGS: [&str; 7] =
    ["-c", "-MD", "-MMD", "-MP", "-Winvalid-pch", "-save-temps", "-fcolor-diagnostics"];
const LAUNCHERS: [&str; 3] = ["ccache", "sccache", "distcc"];

#[derive(Default)]
struct Memory {
    /// Which compile commands `database` has.
    source: Option<(AbsPath, Option<Stamp>)>,
    database: Database,
    is_exported: bool,
    units: HashMap<AbsPath, Compiled>,
    /// `Some` once the recipes have been tried, with the one that has worked.
    build: Option<Option<(Recipe, Configured)>>,
}

/// One call of the compiler, less all that writes.
#[derive(PartialEq)]
struct Call {
    folder: AbsPath,
    words: Vec<String>,
}

/// A unit as it was last compiled, in the present state or an older one.
#[derive(Default)]
struct Compiled {
    calls: Vec<Call>,
    /// Empty if a file that it includes is missing.
    reads: BTreeSet<AbsPath>,
    /// A hash of those files, if its findings may be used again.
    fingerprint: Option<u64>,
    findings: Vec<(AbsPath, Finding)>,
}

/// How far the compiler goes.
enum Depth {
    Preprocessing,
    Syntax,
    Assembly,
}

impl Depth {
    /// GCC gives some warnings, such as of an unused function, only as it makes code.
    fn that_shows_errors(command: &[String]) -> Self {
        let is_clang = command.first().is_some_and(|compiler| compiler.contains("clang"));
        let has_fatal_warnings = command.iter().any(|word| word.starts_with("-Werror"));
        if has_fatal_warnings && !is_clang { Self::Assembly } else { Self::Syntax }
    }

    fn flags(self, private: &AbsPath) -> Vec<String> {
        // Flags such as `--coverage` have it write more files beside its output.
        let output = private.join("unit.s").to_string();
        let flags: &[&str] = match self {
            Self::Preprocessing => &["-E", "-o", platform::NOWHERE],
            Self::Syntax => &["-fsyntax-only", "-o", &output],
            Self::Assembly => &["-S", "-g0", "-fno-lto", "-o", &output],
        };
        flags.iter().map(|flag| flag.to_string()).collect()
    }
}

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    let mut memory = std::mem::take(run.memory::<Memory>());
    let outcome = check_with(run, &mut memory);
    *run.memory() = memory;
    outcome
}

fn check_with(run: &Run<'_>, memory: &mut Memory) -> Result<Outcome> {
    let launch = run.launch;
    forget_shadowed(run, memory);
    let generating_failure = prepare(run, memory)?;
    let configured = memory.build.iter().flatten().map(|(_, configured)| configured).next();
    let is_generated = |file: &AbsPath| configured.is_some_and(|build| build.has_generated(file));
    let inputs = configured.map(|build| build.inputs.clone()).unwrap_or_default();
    let changed = run.changed.filter(|all| !all.iter().any(|file| launch.spec.is_manifest(file)));
    let is_input = |file: &AbsPath| {
        super::is_code(file) || file.ancestors().any(|path| inputs.contains(&path))
    };
    let is_idle = changed.is_some_and(|all| !all.is_empty() && !all.iter().any(is_input));
    let mut hashes = HashMap::new();
    let mut outcome =
        Outcome { inputs: Some(Inputs { paths: inputs, are_all: false }), ..Outcome::default() };
    for unit in run.files.iter().filter(|unit| unit.exists()) {
        let calls = calls_for(launch, &memory.database, unit);
        if calls.is_empty() {
            let excuse = Assurance::Unbuilt("no compile command builds it");
            outcome.excused.push((unit.clone(), excuse));
            continue;
        }
        if is_idle {
            outcome.untouched.push(unit.clone());
            continue;
        }
        let changed = changed.filter(|changed| !changed.contains(unit));
        let mut compiled = match (memory.units.remove(unit), changed) {
            (Some(known), _) if known.calls == calls => known,
            (None, Some(_)) => compile(run, calls, |_| Depth::Preprocessing)?,
            _ => Compiled { calls, ..Compiled::default() },
        };
        // A new file may be found in place of one of the same name.
        let is_read =
            |file: &AbsPath| compiled.reads.iter().any(|read| read.file_name() == file.file_name());
        let may_differ = compiled.reads.is_empty() || compiled.reads.iter().any(is_generated);
        if !may_differ && changed.is_some_and(|changed| !changed.iter().any(is_read)) {
            outcome.untouched.push(unit.clone());
            memory.units.insert(unit.clone(), compiled);
            continue;
        }
        let is_current = compiled.fingerprint.is_some()
            && compiled.fingerprint == fingerprint(launch, &compiled.reads, &mut hashes);
        if !is_current {
            compiled = compile(run, compiled.calls, Depth::that_shows_errors)?;
            compiled.fingerprint = fingerprint(launch, &compiled.reads, &mut hashes);
        }
        let is_in_doubt = compiled.reads.is_empty()
            || (compiled.findings.is_empty() && compiled.reads.iter().any(is_generated));
        match generating_failure.clone().filter(|_| is_in_doubt) {
            Some(cause) => outcome.excused.push((unit.clone(), Assurance::Skipped(cause))),
            None => {
                for (file, finding) in compiled.findings.clone() {
                    outcome.found.push(Found { file, finding, unit: Some(unit.clone()) });
                }
            }
        }
        memory.units.insert(unit.clone(), compiled);
    }
    Ok(outcome)
}

/// Brings the compile commands and the generated files up to date. Gives the cause if some file
/// could not be generated.
fn prepare(run: &Run<'_>, memory: &mut Memory) -> Result<Option<String>> {
    let launch = run.launch;
    let setup = Setup::of(launch)?;
    let is_reshaped = |file: &AbsPath| {
        let is_built = memory.database.commands_of(file).is_some();
        launch.spec.is_manifest(file) || (super::is_unit(file) && is_built != file.exists())
    };
    if memory.build.is_none() || run.written.iter().any(is_reshaped) {
        // The next run must try again if this one is cancelled.
        memory.build = None;
        memory.build = Some(first_that_configures(run, &setup)?);
    }
    let mut failure = None;
    let (file, root) = match memory.build.as_ref().and_then(Option::as_ref) {
        Some((recipe, configured)) => {
            failure = configured.generate(run, recipe)?;
            (configured.folder.join(database::FILE_NAME), launch.folders.workspace.clone())
        }
        None => {
            let users = setup.users_database.as_ref().context("it has no compile commands")?;
            (users.join(placed(launch, &users.to_string())), launch.in_workspace(&launch.root))
        }
    };
    let source = Some((file.clone(), Stamp::at(&file)));
    if memory.source != source {
        memory.database = Database::read(&file, &root)?;
        memory.source = source;
        memory.is_exported = false;
    }
    export(run, &setup, memory)?;
    Ok(failure)
}

/// `None` if the user's own compile commands must do.
fn first_that_configures(run: &Run<'_>, setup: &Setup) -> Result<Option<(Recipe, Configured)>> {
    let mut first_complaint = None;
    for recipe in &setup.recipes {
        let configured = configure::configure(run, setup, recipe)?;
        // Make goes on after a fault, and has then listed the other units.
        let has_units = || {
            let file = configured.folder.join(database::FILE_NAME);
            Database::read(&file, &run.launch.root).is_ok_and(|all| all.entries().next().is_some())
        };
        if configured.complaint.is_empty() || (recipe.system == System::Make && has_units()) {
            return Ok(Some((recipe.clone(), configured)));
        }
        first_complaint.get_or_insert(configured.complaint);
    }
    match first_complaint.filter(|_| setup.users_database.is_none()) {
        Some(complaint) => {
            let cause = run.launch.explain(&configure::gist(&complaint));
            bail!("the build does not configure: {cause}")
        }
        None => Ok(None),
    }
}

/// Gives clangd the private compile commands, with the workspace's paths.
fn export(run: &Run<'_>, setup: &Setup, memory: &mut Memory) -> Result<()> {
    let (Some(file), Some(Some((_, configured)))) = (&setup.export, &memory.build) else {
        return Ok(());
    };
    // A run that is not told what has changed may be that of an older state.
    let may_be_older = run.changed.is_none() && file.exists();
    if memory.is_exported || may_be_older || configured.generates_among_sources() {
        return Ok(());
    }
    let in_workspace = |entry: &Entry| entry.map(|text| run.launch.text_in_workspace(text));
    database::write(file, Vec::from_iter(memory.database.entries().map(in_workspace)).iter())?;
    memory.is_exported = true;
    Ok(())
}

/// A unit's findings cannot be used again once a file has come that it may find first.
fn forget_shadowed(run: &Run<'_>, memory: &mut Memory) {
    for file in run.written.iter().filter(|file| !super::is_unit(file)) {
        for compiled in memory.units.values_mut().filter(|unit| !unit.reads.contains(file)) {
            if compiled.reads.iter().any(|read| read.file_name() == file.file_name()) {
                compiled.fingerprint = None;
            }
        }
    }
}

/// `None` outside a checkout of its own, where a file may change while it is compiled.
fn fingerprint(
    launch: &Launch,
    reads: &BTreeSet<AbsPath>,
    hashes: &mut HashMap<AbsPath, u64>,
) -> Option<u64> {
    if reads.is_empty() || !launch.writes_in_checkout() {
        return None;
    }
    let mut all = Vec::new();
    for file in reads {
        let hash = hashes.entry(file.clone()).or_insert_with(|| {
            if file.starts_with(&launch.folders.workspace)
                || file.starts_with(&launch.folders.build)
            {
                fs::read(file).map_or(0, |bytes| xxh3_64(&bytes))
            } else {
                Stamp::at(file).map_or(0, |stamp| stamp.changed_ns.cast_unsigned())
            }
        });
        all.extend(hash.to_le_bytes());
    }
    Some(xxh3_64(&all))
}

fn compile(run: &Run<'_>, calls: Vec<Call>, depth: fn(&[String]) -> Depth) -> Result<Compiled> {
    let launch = run.launch;
    let mut compiled = Compiled::default();
    let mut is_whole = true;
    let listing = launch.folders.private.join("unit.d");
    platform::ensure_private_dir(&launch.folders.private)?;
    for Call { folder, words } in &calls {
        let compiler = words.first().context("a compile command is empty")?;
        // A container may have it in another place.
        let named =
            Some(folder.join(compiler)).filter(|path| compiler.contains('/') && path.exists());
        let program = named.or_else(|| launch.users_program(compiler.rsplit('/').next()?));
        let program = program.with_context(|| format!("{compiler} is not installed"))?;
        let mut command = launch.command_for(&program).into_std();
        let _ = fs::remove_file(&listing);
        command
            .current_dir(folder)
            .args(&words[1..])
            .args(depth(words).flags(&launch.folders.private))
            .args(["-fdiagnostics-color=never", "-MD", "-MF"])
            .arg(&*listing);
        let output = run.execute(command)?;
        let text =
            Vec::from_iter(output.stderr.lines().filter(|line| !line.starts_with(' '))).join("\n");
        let said = formats::lines(launch, folder, &text);
        if (!output.status.success() && said.is_empty())
            || launch.was_denied(&text)
            || !has_finished(launch, &output)
        {
            return Err(run.failure(&output));
        }
        for found in said {
            let finding = (found.file, found.finding);
            if !compiled.findings.contains(&finding) {
                compiled.findings.push(finding);
            }
        }
        let rule = read_text(&listing).unwrap_or_default().replace("\\\n", " ");
        is_whole &= !rule.is_empty();
        let reads = shlex::split(&rule).into_iter().flatten().skip(1);
        compiled.reads.extend(reads.map(|path| folder.join(path)));
    }
    if !is_whole {
        compiled.reads.clear();
    }
    Ok(Compiled { calls, ..compiled })
}

fn calls_for(launch: &Launch, database: &Database, unit: &AbsPath) -> Vec<Call> {
    let entries = database.commands_of(unit).or(database.commands_of(&launch.in_workspace(unit)));
    let mut calls = Vec::new();
    for entry in entries.into_iter().flatten() {
        let folder = AbsPath::new(placed(launch, &entry.directory.to_string()));
        let folder = folder.filter(|folder| folder.is_dir()).unwrap_or(launch.root.clone());
        let call = Call { folder, words: arguments(launch, entry) };
        if !calls.contains(&call) {
            calls.push(call);
        }
    }
    calls
}

fn arguments(launch: &Launch, entry: &Entry) -> Vec<String> {
    let is_launcher = |word: &&String| LAUNCHERS.iter().any(|name| word.ends_with(name));
    let mut given = entry.arguments.iter().skip_while(is_launcher);
    let mut words = Vec::new();
    while let Some(word) = given.next() {
        if OUTPUT_FLAGS.contains(&word.as_str()) {
            given.next();
        } else if !DROPPED_FLAGS.contains(&word.as_str()) && !word.starts_with("-Wp,-M") {
            // A path through `..` would lead out of a folder that the checkout only links to.
            let whole = match word.strip_prefix("-I").unwrap_or(word) {
                path if path.starts_with("..") => {
                    format!("{}{}", &word[..word.len() - path.len()], entry.directory.join(path))
                }
                _ => word.clone(),
            };
            words.push(placed(launch, &whole));
        }
    }
    words
}
