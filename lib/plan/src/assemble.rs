//! Decides what becomes of each call that was found: a command of the plan, or a skipped step.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::context::{Gate, System};
use crate::finder::{Finder, Item, Kind, MAKE_CALL};
use crate::launchers::TOOLCHAIN;
use crate::plan::{Command, FailsBy, Plan, Role, SkipKind, Skipped, Start};
use crate::programs::{self, Purpose};
use crate::words::{self, FILES, UNKNOWN};

/// CI's own variables, which say where it runs and not how to check.
const SERVICE_PREFIXES: &[&str] =
    &["ACTIONS_", "BITBUCKET_", "CI_", "CIRCLE", "GITHUB_", "GITLAB_", "RUNNER_", "TRAVIS", "npm_"];
/// They check for another system when `GOOS` names it.
const GO_TOOLS: &[&str] = &["go", "golangci-lint", "staticcheck"];
/// They may run in a folder that the script has just made.
const BUILD_TOOLS: &[&str] = &["cmake", "meson"];
/// What they find depends on the system that they run on.
const NATIVE_TOOLS: &[&str] = &["basedpyright", "cargo", "cmake", "meson", "mypy", "pyright", "ty"];
/// A skipped step's text is cut after this many letters.
const LONGEST_STEP: usize = 200;

struct Assembly<'a> {
    finder: Finder<'a>,
    /// The jobs that run on Windows or macOS.
    foreign_jobs: HashSet<usize>,
    commands: Vec<Command>,
    skipped: Vec<Skipped>,
}

pub fn plan(mut finder: Finder, start: Start) -> Plan {
    let mut items = std::mem::take(&mut finder.items);
    apply_rustup(&mut finder, &mut items);
    let compared = compared(&items);
    let mut items: Vec<_> = items.into_iter().zip(compared).collect();
    // Linux comes first, so that what another system only repeats can be left out.
    items.sort_by_key(|(item, _)| item.context.system != System::Linux);

    let skipped = std::mem::take(&mut finder.files.problems);
    let contexts = items.iter().map(|(item, _)| &item.context);
    let foreign_jobs = contexts
        .filter(|context| context.system != System::Linux)
        .map(|context| context.job)
        .collect();
    let mut assembly = Assembly { finder, foreign_jobs, commands: Vec::new(), skipped };
    for (item, is_compared) in items {
        assembly.place(item, is_compared);
    }
    assembly.drop_repeats_and_idle_builds();

    let Assembly { finder, commands, mut skipped, .. } = assembly;
    let mut seen = HashSet::new();
    skipped.retain(|step| seen.insert((step.kind as u8, step.step.clone(), step.reason.clone())));
    let mut inputs = finder.files.inputs;
    finder.stage.note_reads(&mut inputs);
    inputs.seal(finder.request.workspace, finder.started);
    Plan { start, commands, skipped, inputs }
}

/// For each item, whether a comparison such as `git diff --exit-code` follows it in its job.
fn compared(items: &[Item]) -> Vec<bool> {
    let mut compared = vec![false; items.len()];
    let mut compared_job = None;
    for (index, item) in items.iter().enumerate().rev() {
        let gates = match item.context.gate {
            Gate::Status => programs::fails_for_changes(&item.words),
            Gate::Output | Gate::Filtered => true,
            Gate::None(_) => false,
        };
        if item.kind == Kind::Comparison && gates {
            compared_job = Some(item.context.job);
        }
        compared[index] = compared_job == Some(item.context.job);
    }
    compared
}

/// `rustup default` and `rustup override set` choose the toolchain for the rest of a job.
fn apply_rustup(finder: &mut Finder, items: &mut [Item]) {
    let mut chosen: Option<(usize, String)> = None;
    for item in items {
        let words: Vec<&str> = item.words.iter().map(String::as_str).collect();
        let toolchain = match words[..] {
            ["rustup", "override", "set" | "add", name] => Some(name),
            ["rustup", "default", name] => {
                let file =
                    finder.files.first(Path::new(""), &["rust-toolchain.toml", "rust-toolchain"]);
                Some(name).filter(|_| file.is_none())
            }
            _ => None,
        };
        if let Some(toolchain) = toolchain {
            chosen = Some((item.context.job, toolchain.to_owned()));
        } else if let Some((_, toolchain)) =
            chosen.as_ref().filter(|(job, _)| *job == item.context.job)
        {
            item.context.env.entry(TOOLCHAIN.into()).or_insert(toolchain.clone());
        }
    }
}

impl Assembly<'_> {
    fn place(&mut self, mut item: Item, is_compared: bool) {
        item.context.fixers_check |= is_compared || programs::fails_for_fixes(&item.words);
        // The comparison sees what it has written, even where its own failure is ignored.
        if is_compared
            && (programs::is_fixer(&item.words) || item.kind == Kind::Call(Purpose::Build))
            && !item.context.gates()
        {
            item.context.gate = Gate::Status;
        }
        let context = &item.context;
        let only_fixes = programs::is_fixer(&item.words)
            && !context.fixers_check
            && context.gate == Gate::Status;
        let (kind, reason) = match (&item.kind, &context.gate) {
            (Kind::Skip(SkipKind::Static | SkipKind::Unreadable, _), Gate::None(reason)) => {
                (SkipKind::NoGate, *reason)
            }
            (Kind::Skip(SkipKind::Unreadable, reason), _) if context.system == System::Windows => {
                (SkipKind::Other, &**reason)
            }
            (Kind::Skip(kind, reason), _) => (*kind, &**reason),
            (Kind::Comparison, _) => (SkipKind::Other, "it looks for changed files"),
            (Kind::Call(Purpose::Test), _) => (SkipKind::Test, "it runs tests"),
            (Kind::Call(Purpose::Other), _)
                if is_compared && programs::runs_script(&item.words) =>
            {
                (SkipKind::Static, "CI fails if it changes a file")
            }
            (Kind::Call(Purpose::Other), _) => (SkipKind::Other, "it is no check"),
            (_, Gate::None(reason)) => (SkipKind::NoGate, *reason),
            _ if only_fixes && programs::is_linter(&item.words) => {
                (SkipKind::Static, "it fixes what it can, and fails for the rest")
            }
            _ if only_fixes => {
                (SkipKind::NoGate, "it fixes files, and no step looks for the changes")
            }
            (Kind::Call(Purpose::Build), _) => {
                if is_compared && item.words[0] != "cp" && !programs::is_bundler(&item.words) {
                    self.skip(&item, SkipKind::Static, "CI fails if it changes a file");
                }
                return self.place_command(&item, Role::Build);
            }
            (Kind::Call(Purpose::Static), _) => {
                (SkipKind::Static, "lsphook does not know this check")
            }
            // Of a test command only the compiling counts, whatever the script makes of the rest.
            (Kind::Check, Gate::Filtered)
                if programs::own_purpose(&item.words) != Some(Purpose::Test) =>
            {
                (SkipKind::Static, "the script searches its output")
            }
            (Kind::Check, _) => return self.place_command(&item, Role::Check),
        };
        self.skip(&item, kind, reason);
    }

    fn place_command(&mut self, item: &Item, role: Role) {
        let mut command = self.command(item, role);
        if item.context.system != System::Linux && !self.carry_over(item, &mut command) {
            return;
        }
        let unreadable = if role == Role::Check { SkipKind::Unreadable } else { SkipKind::Other };
        let stage = self.finder.stage.folder.to_string_lossy().into_owned();
        let folder = command.folder.to_string_lossy().into_owned();
        if command.words.iter().chain([&folder]).any(|word| word.contains(UNKNOWN)) {
            return self.skip(item, unreadable, "it has a value that only CI knows");
        }
        if command.words.iter().any(|word| word.contains(&stage)) {
            return self.skip(item, unreadable, "it is given a file outside the project");
        }
        let is_inside = command.folder.is_relative() && !command.folder.starts_with("..");
        let makes_folder =
            is_inside && !folder.is_empty() && BUILD_TOOLS.contains(&&*command.words[0]);
        if makes_folder {
            let words = words::owned(&["mkdir", "-p", &folder]);
            self.commands.push(Command {
                role: Role::Build,
                words,
                folder: PathBuf::new(),
                ..command.clone()
            });
        } else if !is_inside || !self.finder.files.exists(&command.folder) {
            return self.skip(item, SkipKind::Other, "its folder is not in the project");
        }
        self.commands.push(command);
    }

    /// Whether a command that CI runs on Windows or macOS tells anything new when it is run here.
    fn carry_over(&mut self, item: &Item, command: &mut Command) -> bool {
        let system = item.context.system;
        if is_go(command) {
            let name = if system == System::Windows { "windows" } else { "darwin" };
            // These need a C compiler for that system.
            command.words.retain(|word| word != "-race" && !word.contains("-linkmode="));
            command.env.entry("GOOS".into()).or_insert(name.into());
            return true;
        }
        let on_linux =
            || self.commands.iter().filter(|other| !self.foreign_jobs.contains(&other.job));
        if on_linux().any(|other| other.words == command.words) {
            return false;
        }
        let has_twin = on_linux().any(|other| other.words[0] == command.words[0]);
        if !has_twin && !NATIVE_TOOLS.contains(&&*command.words[0]) {
            return true;
        }
        let kind = if has_twin || command.role == Role::Build {
            SkipKind::Other
        } else {
            SkipKind::Static
        };
        self.skip(item, kind, &format!("CI runs it only on {}", system.name()));
        false
    }

    fn command(&self, item: &Item, role: Role) -> Command {
        let context = &item.context;
        let top = self.finder.stage.top();
        let stage = self.finder.stage.folder.to_string_lossy();
        let portable = |text: &str| {
            text.replace(&format!("{top}//"), "${workspace}/").replace(&top, "${workspace}")
        };

        let mut words: Vec<String> = item.words.iter().map(|word| portable(word)).collect();
        let takes_files = words.iter().any(|word| word == FILES);
        words.retain(|word| word != FILES);
        // A version that is linked into a Go program does not bear on whether it compiles.
        for word in words.iter_mut().filter(|word| word.contains("-X")) {
            *word = word.replace(UNKNOWN, "unknown");
        }
        let mut env = context.env.clone();
        for value in env.values_mut() {
            *value = portable(value);
        }
        env.retain(|name, value| {
            let is_service =
                name == "CI" || SERVICE_PREFIXES.iter().any(|start| name.starts_with(start));
            // The action dtolnay/rust-toolchain also takes phrases such as `stable minus 2 releases`.
            let is_phrase = name == TOOLCHAIN && value.contains(' ');
            !is_service
                && !is_phrase
                && !["PATH", MAKE_CALL].contains(&name.as_str())
                && !value.contains(UNKNOWN)
                && !value.contains(&*stage)
        });
        // Of a hook that is not known, only a run shows whether it rewrites files.
        let is_unknown = !(self.finder.request.is_check)(&item.words);
        let may_change = programs::is_fixer(&item.words) || is_unknown;
        let fails_by = if context.gate == Gate::Output {
            FailsBy::Output
        } else if context.fixers_check && may_change && role == Role::Check {
            FailsBy::Changes
        } else {
            FailsBy::Status
        };
        Command {
            role,
            words,
            folder: context.folder.clone(),
            env,
            programs: context.programs.clone(),
            install: context.install.as_ref().map(|install| self.readable(install)),
            files: context.hook.clone().filter(|_| takes_files),
            fails_by,
            job: context.job,
            source: context.source.clone(),
        }
    }

    fn skip(&mut self, item: &Item, kind: SkipKind, reason: &str) {
        let mut step = item.words[0].clone();
        if !matches!(item.kind, Kind::Skip(..)) {
            step = words::line(&item.words);
        }
        let folder = &item.context.folder;
        if !folder.as_os_str().is_empty() && folder.is_relative() {
            step = format!("cd {} && {step}", words::quote(&folder.to_string_lossy()));
        }
        let source = item.context.source.clone();
        self.skipped.push(Skipped {
            kind,
            step: self.readable(&step),
            reason: self.readable(reason),
            source,
        });
    }

    /// Without the stage's paths and marks, on one line.
    fn readable(&self, text: &str) -> String {
        let stage = &self.finder.stage;
        let text = text
            .replace(&format!("{}/", stage.path("bin")), "")
            .replace(&format!("{}/", stage.path("runners")), "")
            .replace(&stage.top(), "$PWD")
            .replace(&stage.path("home"), "~")
            .replace(&stage.path("tmp"), "$TMPDIR")
            .replace(&*stage.folder.to_string_lossy(), "$TMPDIR")
            .replace(UNKNOWN, "<unknown>")
            .replace(FILES, "<files>");
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        match text.char_indices().nth(LONGEST_STEP) {
            Some((end, _)) => format!("{} ...", &text[..end]),
            None => text,
        }
    }

    /// Keeps each check once, and what builds only where a check that is kept follows it.
    fn drop_repeats_and_idle_builds(&mut self) {
        let commands = std::mem::take(&mut self.commands);
        let is_repeat = |index: usize| {
            let command = &commands[index];
            commands[..index]
                .iter()
                .any(|other| is_same(other, command) && other.job == command.job)
        };
        let builds_before = |index: usize| {
            let in_job = commands[..index].iter().filter(|other| other.job == commands[index].job);
            in_job.filter(|other| other.role == Role::Build).count()
        };
        // Of several jobs that run a check, the one that builds least is cheapest and surest to run here.
        let is_chosen = |index: usize| {
            let twins =
                (0..commands.len()).filter(|other| is_same(&commands[*other], &commands[index]));
            twins.min_by_key(|twin| builds_before(*twin)) == Some(index)
        };
        let is_new_check: Vec<bool> = (0..commands.len())
            .map(|index| commands[index].role == Role::Check && is_chosen(index))
            .collect();
        let mut idle = Vec::new();
        for (index, command) in commands.iter().enumerate() {
            let mut later = (index + 1..commands.len())
                .filter(|other| !programs::needs_nothing_built(&commands[*other].words));
            let is_read =
                later.any(|other| is_new_check[other] && commands[other].job == command.job);
            let builds = command.role == Role::Build || programs::is_emitter(&command.words);
            if is_new_check[index] || (builds && is_read && !is_repeat(index)) {
                self.commands.push(command.clone());
            } else if command.role == Role::Build {
                idle.push(command);
            }
        }
        for command in idle {
            if !self.commands.iter().any(|kept| is_same(kept, command)) {
                self.skipped.push(Skipped {
                    kind: SkipKind::Other,
                    step: self.readable(&words::line(&command.words)),
                    reason: "no check reads what it builds".into(),
                    source: command.source.clone(),
                });
            }
        }
    }
}

fn is_go(command: &Command) -> bool {
    GO_TOOLS.contains(&&*command.words[0])
        && !programs::is_fixer(&command.words)
        && !command.words.contains(&"mod".to_owned())
        && command.role == Role::Check
}

fn is_same(one: &Command, other: &Command) -> bool {
    one.words == other.words
        && one.folder == other.folder
        && one.env == other.env
        && one.files == other.files
        && one.programs == other.programs
        && one.fails_by == other.fails_by
}
