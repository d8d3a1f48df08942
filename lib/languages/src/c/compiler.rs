//! Runs the project's own compiler on one unit at a time, and only on the units that read a
//! changed file.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use serde::Deserialize;

use super::cmake;
use lsphook_tools::answer::Assurance;
use lsphook_tools::formats;
use lsphook_tools::outcome::has_finished;
use lsphook_tools::outcome::{Found, Outcome};
use lsphook_tools::run::Run;
use lsphook_workspace::config::read_text;
use lsphook_workspace::platform::{self, Stamp};

/// These have the compiler write a file, which the next word names.
const OUTPUT_FLAGS: [&str; 5] = ["-o", "-MF", "-MT", "-MQ", "-MJ"];
const DROPPED_FLAGS: [&str; 7] =
    ["-c", "-MD", "-MMD", "-MP", "-Winvalid-pch", "-save-temps", "-fcolor-diagnostics"];
const LAUNCHERS: [&str; 3] = ["ccache", "sccache", "distcc"];

#[derive(Default)]
pub struct Database(HashMap<AbsPath, Vec<Entry>>);

#[derive(Clone, Deserialize)]
struct Entry {
    directory: AbsPath,
    file: String,
    command: Option<String>,
    #[serde(default)]
    arguments: Vec<String>,
}

#[derive(Default)]
struct Memory {
    /// Which compile commands `database` has.
    source: Option<(AbsPath, Option<Stamp>)>,
    database: Database,
    /// The files that each unit has read, with the commands that it read them by.
    reads: HashMap<AbsPath, (Vec<Vec<String>>, BTreeSet<AbsPath>)>,
    /// `Some` once the private build folder has been looked after.
    configured: Option<Option<AbsPath>>,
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
            Self::Preprocessing => &["-E", "-o", "/dev/null"],
            Self::Syntax => &["-fsyntax-only", "-o", &output],
            Self::Assembly => &["-S", "-g0", "-o", &output],
        };
        flags.iter().map(|flag| flag.to_string()).collect()
    }
}

impl Database {
    pub fn read(file: &AbsPath) -> Result<Self> {
        let entries: Vec<Entry> =
            serde_json::from_slice(&fs::read(file)?).with_context(|| file.to_string())?;
        let mut database = Self::default();
        for mut entry in entries {
            entry.arguments.extend(
                entry.command.take().and_then(|it| shlex::split(&it)).into_iter().flatten(),
            );
            database
                .0
                .entry(entry.directory.join(&entry.file).canonical())
                .or_default()
                .push(entry);
        }
        Ok(database)
    }

    pub fn words(self) -> Vec<String> {
        self.0.into_values().flatten().flat_map(|entry| entry.arguments).collect()
    }
}

pub fn check(run: &mut Run<'_>) -> Result<Outcome> {
    let mut memory = std::mem::take(run.memory::<Memory>());
    let outcome = check_with(run, &mut memory);
    *run.memory() = memory;
    outcome
}

fn check_with(run: &Run<'_>, memory: &mut Memory) -> Result<Outcome> {
    let (launch, users) = (run.launch, cmake::users_database(run)?);
    let is_known = |file: &AbsPath| {
        memory.database.0.contains_key(file) == file.exists() || super::is_header(file)
    };
    if memory.configured.is_none()
        || run.written.iter().any(|it| launch.spec.is_manifest(it) || !is_known(it))
    {
        memory.configured = None;
        memory.configured = Some(cmake::configure(run)?.folder);
    }
    let private = memory.configured.clone().flatten();
    let file =
        private.as_ref().map_or(users.clone(), |folder| folder.join("compile_commands.json"));
    let source = Some((file.clone(), Stamp::at(&file)));
    if memory.source != source {
        (memory.database, memory.source) = (Database::read(&file)?, source);
    }

    let mut outcome = Outcome::default();
    let is_reconfigured =
        run.changed.is_none_or(|all| all.iter().any(|it| launch.spec.is_manifest(it)));
    for unit in run.files.iter().filter(|unit| unit.exists()) {
        let Some(entries) =
            memory.database.0.get(&launch.in_workspace(unit)).or(memory.database.0.get(unit))
        else {
            outcome
                .excused
                .push((unit.clone(), Assurance::Unbuilt("no compile command builds it")));
            continue;
        };
        let commands: Vec<_> = entries
            .iter()
            .map(|it| arguments(run, it, private.as_ref(), &users.join("..")))
            .collect();
        let known = memory.reads.remove(unit);
        let has_same_commands =
            known.as_ref().map_or(!is_reconfigured, |(known, _)| *known == commands);
        let changed = run.changed.filter(|changed| has_same_commands && !changed.contains(unit));
        let mut reads = match (known, changed) {
            (Some((_, reads)), _) => reads,
            (None, Some(_)) => compile(run, entries, &commands, |_| Depth::Preprocessing)?.1,
            (None, None) => BTreeSet::new(),
        };
        // A new file may be found in place of one of the same name.
        let is_read = |file: &AbsPath| {
            reads.is_empty() || reads.iter().any(|it| it.file_name() == file.file_name())
        };
        if changed.is_some_and(|changed| !changed.iter().any(is_read)) {
            outcome.untouched.push(unit.clone());
        } else {
            let found;
            (found, reads) = compile(run, entries, &commands, Depth::that_shows_errors)?;
            outcome
                .found
                .extend(found.into_iter().map(|it| Found { unit: Some(unit.clone()), ..it }));
        }
        memory.reads.insert(unit.clone(), (commands, reads));
    }
    Ok(outcome)
}

/// The findings, and the files that were read. Those are not known if one is missing.
fn compile(
    run: &Run<'_>,
    entries: &[Entry],
    commands: &[Vec<String>],
    depth: fn(&[String]) -> Depth,
) -> Result<(Vec<Found>, BTreeSet<AbsPath>)> {
    let (launch, mut found, mut reads) = (run.launch, Vec::<Found>::new(), BTreeSet::new());
    let listing = launch.folders.private.join("unit.d");
    platform::ensure_private_dir(&launch.folders.private)?;
    for (entry, words) in entries.iter().zip(commands) {
        let folder = launch.relocated(&entry.directory.to_string());
        let folder = AbsPath::new(folder).filter(|it| it.is_dir()).unwrap_or(launch.root.clone());
        let compiler = words.first().context("a compile command is empty")?;
        let program = if compiler.contains('/') {
            Some(folder.join(compiler))
        } else {
            launch.users_program(compiler)
        };
        let mut command = launch
            .command_for(&program.with_context(|| format!("{compiler} is not installed"))?)
            .into_std();
        let _ = fs::remove_file(&listing);
        command
            .current_dir(&folder)
            .args(&words[1..])
            .args(depth(words).flags(&launch.folders.private))
            .args(["-fdiagnostics-color=never", "-MD", "-MF"])
            .arg(&*listing);
        let output = run.execute(command)?;
        let text =
            Vec::from_iter(output.stderr.lines().filter(|line| !line.starts_with(' '))).join("\n");
        let said = formats::lines(launch, &folder, &text);
        if (!output.status.success() && said.is_empty())
            || launch.was_denied(&text)
            || !has_finished(launch, &output)
        {
            return Err(run.failure(&output));
        }
        let is_repeated = |it: &Found| {
            found.iter().any(|known| (&known.file, &known.finding) == (&it.file, &it.finding))
        };
        found.extend(Vec::from_iter(said.into_iter().filter(|it| !is_repeated(it))));
        let rule = read_text(&listing).unwrap_or_default().replace("\\\n", " ");
        reads.extend(
            shlex::split(&rule).into_iter().flatten().skip(1).map(|path| folder.join(path)),
        );
    }
    Ok((found, reads))
}

/// The entry's command, less all that writes. Generated headers are found in the user's build folder.
fn arguments(
    run: &Run<'_>,
    entry: &Entry,
    private: Option<&AbsPath>,
    users: &AbsPath,
) -> Vec<String> {
    let is_launcher = |word: &&String| LAUNCHERS.iter().any(|it| word.ends_with(it));
    let (mut given, mut words) = (entry.arguments.iter().skip_while(is_launcher), Vec::new());
    while let Some(word) = given.next() {
        if OUTPUT_FLAGS.contains(&word.as_str()) {
            given.next();
        } else if !DROPPED_FLAGS.contains(&word.as_str()) {
            words.push(run.launch.relocated(word));
            let generated = private
                .and_then(|private| word.strip_prefix("-I")?.strip_prefix(&private.to_string()));
            words.extend(generated.map(|rest| format!("-I{users}{rest}")));
        }
    }
    words
}
