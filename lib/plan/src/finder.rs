//! Follows scripts and launchers down to single calls, and collects those.

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

use lsphook_model::path::AbsPath;
use regex::Regex;

use crate::files::Files;
use crate::hooks::Stores;
use crate::plan::{FileFilter, SkipKind, Source};
use crate::programs::{self, Purpose};
use crate::stage::{self, Call, Env, Failing, Script, Stage, Trace, Tracer};
use crate::words;
use crate::{Request, launchers};

/// Of scripts, tasks and workflows that call each other.
const DEEPEST: usize = 16;
/// In a longer script, a call is taken to gate as the last call of the same program did.
const MOST_PROBES: usize = 30;
/// Options for bash under which the first command that fails ends the script.
pub const STRICT: &str = "-e";
/// Options for bash that make it read a script as `sh -c` does, which expands no braces.
pub const PLAIN: &str = "+B";

/// Whether a failure here fails the change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gate {
    Status,
    Output,
    /// The script searches the output, and may fail for some of it.
    Filtered,
    None(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    Windows,
    MacOs,
}

/// All that a call inherits from the job, the step and the launchers around it.
#[derive(Clone, Debug)]
pub struct Context {
    pub job: usize,
    pub source: Source,
    pub folder: PathBuf,
    pub env: Env,
    pub gate: Gate,
    pub system: System,
    /// What the nearest telling name says, for a program that is not known.
    pub purpose: Option<Purpose>,
    pub programs: Option<AbsPath>,
    pub install: Option<String>,
    /// The files of the git hook that makes the call.
    pub hook: Option<FileFilter>,
    /// A fixer fails here if it changes a file.
    pub forbids_changes: bool,
    depth: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Check,
    /// The caller cannot run it as a check.
    Call(Purpose),
    /// It fails if earlier commands have changed files.
    Comparison,
    Skip(SkipKind, String),
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: Kind,
    /// For [`Kind::Skip`], one text that names the step.
    pub words: Vec<String>,
    pub context: Context,
}

pub struct Finder<'a> {
    pub request: &'a Request<'a>,
    pub files: Files,
    pub stage: Stage<'a>,
    pub items: Vec<Item>,
    /// Read when the first hook needs them.
    pub stores: Option<Rc<Stores>>,
    tracer: Tracer,
    jobs: usize,
}

impl System {
    pub fn of_runner(label: &str) -> Self {
        let label = label.to_lowercase();
        if label.contains("windows") {
            Self::Windows
        } else if label.contains("macos") || label == "osx" {
            Self::MacOs
        } else {
            Self::Linux
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "Linux",
            Self::Windows => "Windows",
            Self::MacOs => "macOS",
        }
    }
}

impl Context {
    pub fn at(&self, source: Source) -> Self {
        Self { source, ..self.clone() }
    }

    pub fn in_folder(&self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self.clone() }
    }

    /// Within a task, a step or a job of this name.
    pub fn named(&self, name: &str) -> Self {
        Self { purpose: programs::purpose_of_name(name).or(self.purpose), ..self.clone() }
    }

    pub fn allow_failure(&mut self, reason: &'static str) {
        if !matches!(self.gate, Gate::None(_)) {
            self.gate = Gate::None(reason);
        }
    }
}

impl<'a> Finder<'a> {
    pub fn new(request: &'a Request<'a>) -> Self {
        let (files, stage) = (Files::new(request.workspace), Stage::new(request));
        Self {
            request,
            files,
            stage,
            items: Vec::new(),
            stores: None,
            tracer: Tracer::default(),
            jobs: 0,
        }
    }

    /// Starts a job, which has a checkout of its own.
    pub fn job(&mut self, source: Source) -> Context {
        self.jobs += 1;
        Context {
            job: self.jobs,
            source,
            folder: PathBuf::new(),
            env: Env::new(),
            gate: Gate::Status,
            system: System::Linux,
            purpose: None,
            programs: None,
            install: None,
            hook: None,
            forbids_changes: false,
            depth: 0,
        }
    }

    /// Whether a check or a test that gates has been found since there were `count` items.
    pub fn has_gate_since(&self, count: usize) -> bool {
        self.items[count..].iter().any(|item| {
            let judges = matches!(
                item.kind,
                Kind::Check
                    | Kind::Call(Purpose::Static | Purpose::Test)
                    | Kind::Skip(SkipKind::Static | SkipKind::Test, _)
            );
            judges && !matches!(item.context.gate, Gate::None(_))
        })
    }

    pub fn skip(
        &mut self,
        kind: SkipKind,
        step: &str,
        reason: impl Into<String>,
        context: &Context,
    ) {
        self.add(Kind::Skip(kind, reason.into()), &[step.to_owned()], context);
    }

    /// Names a step that cannot be followed. It is told only if it may hide a static check.
    pub fn lose(&mut self, step: &str, reason: impl Into<String>, context: &Context) {
        let kind = match context.purpose {
            Some(Purpose::Static) | None => SkipKind::Unreadable,
            Some(Purpose::Test) => SkipKind::Test,
            Some(Purpose::Build | Purpose::Other) => SkipKind::Other,
        };
        self.skip(kind, step, reason, context);
    }

    pub fn add(&mut self, kind: Kind, words: &[String], context: &Context) {
        self.items.push(Item { kind, words: words.to_vec(), context: context.clone() });
    }

    /// The context one call further down, or `None`, with the step named, if that is too deep.
    pub fn descend(&mut self, step: &str, context: &Context) -> Option<Context> {
        if context.depth >= DEEPEST {
            let reason = format!("it is more than {DEEPEST} calls deep");
            self.skip(SkipKind::Unreadable, step, reason, context);
            return None;
        }
        Some(Context { depth: context.depth + 1, ..context.clone() })
    }

    /// Follows a script that a CI file or a task holds as a whole step.
    pub fn step(
        &mut self,
        text: &str,
        options: &'static str,
        context: &Context,
    ) -> Option<Rc<Trace>> {
        static SEARCH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)(^|\s)! *(git )?grep |\bgrep .*\bexit 1|test -z .*\bgrep ").unwrap()
        });
        let count = self.items.len();
        let trace = self.script(text, options, context);
        // A check that is written with text tools alone calls no stand-in.
        let is_own_check = SEARCH.is_match(text) || runs_own_check(text);
        let is_plumbing = |item: &Item| {
            item.kind == Kind::Call(Purpose::Other) && ["git", "rm"].contains(&&*item.words[0])
        };
        if is_own_check
            && self.items[count..].iter().all(is_plumbing)
            && matches!(context.named(text).purpose, None | Some(Purpose::Static))
        {
            self.skip(
                SkipKind::Static,
                &summary(text),
                "it checks with the shell's own tools",
                context,
            );
        }
        trace
    }

    /// Follows a shell script. Gives its trace, unless it was one plain call or could not run.
    pub fn script(
        &mut self,
        text: &str,
        options: &'static str,
        context: &Context,
    ) -> Option<Rc<Trace>> {
        if let Some(words) = plain_call(text) {
            self.call(&words, context);
            return None;
        }
        let context = self.descend(&summary(text), context)?;
        let script = Script {
            text: text.to_owned(),
            options,
            folder: context.folder.clone(),
            env: context.env.clone(),
        };
        match self.follow_script(&script, &context) {
            Ok(trace) => Some(trace),
            Err(error) => {
                self.lose(&summary(text), error.to_string(), &context);
                None
            }
        }
    }

    fn follow_script(&mut self, script: &Script, context: &Context) -> io::Result<Rc<Trace>> {
        let is_check = self.request.is_check;
        let may_judge = |call: &Call| is_check(&call.words) || programs::is_fixer(&call.words);
        let trace = self.tracer.trace(&mut self.stage, script, &may_judge)?;
        let mut probed: Vec<(&str, Failing)> = Vec::new();
        for call in &trace.run.calls {
            let first = self.items.len();
            let mut inner = context.in_folder(&call.folder);
            inner.env = call.env.clone();
            inner.source.line += line_of(&script.text, call, context);
            inner.purpose = purpose_of_script(&script.text).or(context.purpose);
            self.dispatch(&call.words, &inner);

            let matters =
                |item: &Item| !matches!(item.kind, Kind::Call(Purpose::Other | Purpose::Test));
            if matches!(context.gate, Gate::None(_)) || !self.items[first..].iter().any(matters) {
                continue;
            }
            let earlier = probed.iter().rev().find(|(program, _)| *program == call.words[0]);
            let failing = match earlier {
                Some((_, failing)) if probed.len() >= MOST_PROBES => *failing,
                _ => self.tracer.probe(&mut self.stage, &trace, call).unwrap_or(Failing::Status),
            };
            probed.push((&call.words[0], failing));
            for item in &mut self.items[first..] {
                apply(failing, call, &script.text, item);
            }
        }
        if trace.run.status != 0 && self.may_hide_calls(&trace, &script.text) {
            let said = trace
                .run
                .errors
                .lines()
                .rev()
                .find(|line| !line.starts_with("make") && !line.starts_with('+'));
            let said = said.or(trace.run.errors.lines().next()).unwrap_or("no message");
            let said = said.replace(&format!("{}: ", self.stage.path("script")), "");
            let reason = format!("it stops early when its programs are stood in for ({said})");
            let mut context = context.clone();
            context.purpose = purpose_of_script(&script.text).or(context.purpose);
            self.lose(&summary(&script.text), reason, &context);
        }
        Ok(trace)
    }

    /// Whether a script that has failed may have had more to run. One that only sums up other
    /// jobs has not.
    fn may_hide_calls(&self, trace: &Trace, text: &str) -> bool {
        let is_tool = |word: &str| {
            self.request.known_programs.iter().any(|name| name == word)
                || launchers::names().any(|name| name == word)
                || ["make", "just", "sh", "bash"].contains(&word)
                || word.starts_with("./")
                || word.ends_with(".sh")
        };
        !trace.run.calls.is_empty()
            || purpose_of_script(text).is_some()
            || text.split_whitespace().any(is_tool)
    }

    /// Follows one call, which no shell has seen yet.
    pub fn call(&mut self, words: &[String], context: &Context) {
        let Some(program) = words.first() else { return };
        let is_script = program.contains('/') && !program.contains("node_modules/");
        if is_script || stage::needs_shell(program) {
            self.script(&words::line(words), STRICT, context);
        } else {
            let words = [&[words::base_name(program).to_owned()], &words[1..]].concat();
            self.dispatch(&words, context);
        }
    }

    fn dispatch(&mut self, words: &[String], context: &Context) {
        if programs::is_inquiry(words) {
            return self.add(Kind::Call(Purpose::Other), words, context);
        }
        let Some(inner) = self.descend(&words::line(words), context) else { return };
        if !launchers::follow(self, words, &inner) {
            self.classify(words, context);
        }
    }

    /// Adds a call of a program that is no launcher.
    pub fn classify(&mut self, words: &[String], context: &Context) {
        let kind = if (self.request.is_check)(words) {
            Kind::Check
        } else if programs::looks_for_changes(words) {
            Kind::Comparison
        } else if programs::is_fixer(words) {
            Kind::Call(Purpose::Static)
        } else if self.copies_within_project(words, &context.folder) {
            Kind::Call(Purpose::Build)
        } else {
            Kind::Call(purpose(words, context))
        };
        self.add(kind, words, context);
    }

    /// As `cp .env.example .env`, which a later check may need.
    fn copies_within_project(&mut self, words: &[String], folder: &Path) -> bool {
        let [program, from, to] = words else { return false };
        let (from, to) = (self.stage.resolve(folder, from), self.stage.resolve(folder, to));
        let is_inside = |path: &Path| path.is_relative() && !path.starts_with("..");
        let is_example = [".example", ".sample", ".template", ".dist"]
            .iter()
            .any(|mark| from.to_string_lossy().contains(mark));
        program == "cp"
            && is_example
            && is_inside(&from)
            && is_inside(&to)
            && self.files.exists(from)
    }
}

/// Narrows an item's gate by what the script around it does with a failure.
fn apply(failing: Failing, call: &Call, script: &str, item: &mut Item) {
    let is_value = call.is_captured
        && failing != Failing::Output
        && item.kind == Kind::Call(Purpose::Static)
        && own_purpose(&item.words).is_none();
    if is_value {
        item.kind = Kind::Call(Purpose::Other);
    }
    if item.context.gate != Gate::Status {
        return;
    }
    item.context.gate = match failing {
        Failing::Status => Gate::Status,
        Failing::Output => Gate::Output,
        Failing::Nothing if call.is_captured && script.contains("grep") => Gate::Filtered,
        Failing::Nothing => Gate::None("the script passes even if it fails"),
    };
}

/// What the table, the program's name or the name of the script that it runs says.
fn own_purpose(words: &[String]) -> Option<Purpose> {
    let is_name = |word: &&String| !word.starts_with('-') && !word.contains(char::is_whitespace);
    let operands = words[1..].iter().filter(is_name);
    let mut names = std::iter::once(&words[0]).chain(operands.take(3));
    programs::purpose_of_call(words).or_else(|| {
        names.find_map(|name| {
            programs::purpose_of_name(words::base_name(name))
                .or_else(|| programs::purpose_of_name(name))
        })
    })
}

fn purpose(words: &[String], context: &Context) -> Purpose {
    let is_inline = words.get(1).is_some_and(|word| ["-c", "-e", "-p", "-"].contains(&&**word));
    let fallback = if is_inline { Purpose::Other } else { Purpose::Static };
    let own = own_purpose(words);
    match own.or(context.purpose) {
        Some(Purpose::Build) if is_inline => Purpose::Other,
        found => found.unwrap_or(fallback),
    }
}

/// What the target of `make lint` or the name of `scripts/test.sh` says.
fn purpose_of_script(text: &str) -> Option<Purpose> {
    let words = words::split(text.trim().trim_end_matches(';'));
    let program = words.first()?;
    let is_runner = ["make", "just", "bash", "sh"].contains(&&**program) || program.contains('/');
    if !is_runner || text.trim().contains('\n') {
        return None;
    }
    let names = words.iter().filter(|word| !word.starts_with('-') && !word.contains('='));
    names.take(3).find_map(|name| programs::purpose_of_name(words::base_name(name)))
}

fn runs_own_check(text: &str) -> bool {
    purpose_of_script(text) == Some(Purpose::Static)
}

/// The words of a script that is one call of a stand-in, which takes no shell to understand.
fn plain_call(text: &str) -> Option<Vec<String>> {
    let text = text.trim();
    if text.contains(|letter| "\n$`|&;<>(){}*?[~#!\\".contains(letter)) {
        return None;
    }
    let words = shlex::split(text)?;
    let program = words.first()?;
    if program.contains(['=', '/']) || stage::needs_shell(program) { None } else { Some(words) }
}

/// How many lines into a step's script the call is written, as far as its words show.
fn line_of(script: &str, call: &Call, context: &Context) -> u32 {
    if context.depth > 1 {
        return 0;
    }
    let shared = |line: &str| {
        let written = words::split(line);
        if !written.iter().any(|word| word.ends_with(&call.words[0])) {
            return (0, 0);
        }
        let count = call.words.iter().filter(|word| written.contains(word)).count();
        (count + 1, usize::MAX - written.len())
    };
    let lines: Vec<_> = script.lines().map(shared).collect();
    let best = lines.iter().max();
    lines.iter().position(|line| Some(line) == best).unwrap_or(0) as u32
}

/// A script's first line of code.
pub fn summary(script: &str) -> String {
    let is_code =
        |line: &&str| !line.is_empty() && !line.starts_with('#') && !line.starts_with("set ");
    let mut lines = script.lines().map(str::trim).filter(is_code);
    let first = lines.next().unwrap_or("").trim_end_matches([';', '\\', ' ']);
    if lines.next().is_some() { format!("{first} ...") } else { first.to_owned() }
}
