//! Follows a shell script: has the stage expand it, and works out which of its calls gate.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use crate::context::{Context, Gate};
use crate::finder::{Finder, Item, Kind};
use crate::plan::SkipKind;
use crate::programs::{self, Purpose};
use crate::stage::{self, Call, Failing, Script, Trace};
use crate::{launchers, words};

/// Options for bash under which the first command that fails ends the script.
pub const STRICT: &str = "-e";
/// Options for bash that make it read a script as `sh -c` does, which expands no braces.
pub const PLAIN: &str = "+B";
/// In a longer script, a call is taken to gate as the last call of the same program did.
const MOST_PROBES: usize = 16;

impl Finder<'_> {
    /// Gives the script's trace, unless it was only plain calls or could not run.
    pub fn script(
        &mut self,
        text: &str,
        options: &'static str,
        outer: &Context,
    ) -> Option<Rc<Trace>> {
        // A monorepo has hundreds of scripts such as `vite build && tsc`, which take no shell to understand.
        if let Some(calls) = text.trim().split(" && ").map(plain_call).collect::<Option<Vec<_>>>() {
            for words in calls {
                let (context, words) = outer.with_assignments(&words);
                self.call(words, &context);
            }
            return None;
        }
        let mut context = self.descend(&summary(text), outer)?;
        context.purpose = purpose_of_script(text).or(context.purpose);
        let script = Script {
            text: text.to_owned(),
            options,
            folder: context.folder.clone(),
            env: context.env.clone(),
        };
        let is_check = self.request.is_check;
        let may_judge = |call: &Call| is_check(&call.words) || programs::is_fixer(&call.words);
        let trace = match self.tracer.trace(&mut self.stage, &script, &may_judge) {
            Ok(trace) => trace,
            Err(error) => {
                // Such a folder holds another repository, or what a download has unpacked.
                let folder = context.folder.to_string_lossy();
                if !folder.contains(words::UNKNOWN) && !self.files.exists(&context.folder) {
                    context.purpose = Some(Purpose::Other);
                }
                self.lose(&summary(text), error, &context);
                return None;
            }
        };
        let count = self.items.len();
        self.follow_calls(&trace, text, &context);
        self.name_what_is_missed(&trace, text, count, &context);
        Some(trace)
    }

    fn follow_calls(&mut self, trace: &Trace, text: &str, context: &Context) {
        let mut probed: Vec<(&str, Failing)> = Vec::new();
        for call in &trace.run.calls {
            let first = self.items.len();
            let mut inner = context.in_folder(&call.folder);
            inner.env = call.env.clone();
            if context.depth == 1 {
                inner.source.line += line_of(text, call);
            }
            self.dispatch(&call.words, &inner);

            let matters =
                |item: &Item| !matches!(item.kind, Kind::Call(Purpose::Other | Purpose::Test));
            if !context.gates() || !self.items[first..].iter().any(matters) {
                continue;
            }
            let earlier = probed.iter().rev().find(|(program, _)| *program == call.words[0]);
            let failing = match earlier {
                Some((_, failing)) if probed.len() >= MOST_PROBES => *failing,
                _ => self.tracer.probe(&mut self.stage, trace, call).unwrap_or(Failing::Status),
            };
            probed.push((&call.words[0], failing));
            for item in &mut self.items[first..] {
                narrow_gate(item, failing, call);
            }
        }
    }

    /// `count` is the number of items before the script's own.
    fn name_what_is_missed(&mut self, trace: &Trace, text: &str, count: usize, context: &Context) {
        static SEARCH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)(^|\s)! *(git )?grep |\bgrep .*\bexit 1|test -z .*\bgrep ").unwrap()
        });
        let is_plumbing = |item: &Item| {
            item.kind == Kind::Call(Purpose::Other) && ["git", "rm"].contains(&&*item.words[0])
        };
        let is_own_check =
            SEARCH.is_match(text) || purpose_of_script(text) == Some(Purpose::Static);
        let is_listing = text.contains("--list");

        if is_own_check
            && !is_listing
            && self.items[count..].iter().all(is_plumbing)
            && matches!(context.purpose, None | Some(Purpose::Static))
        {
            let reason = "it checks with the shell's own tools";
            self.skip(SkipKind::Static, &summary(text), reason, context);
        } else if trace.run.status != 0 && self.may_hide_calls(trace, text) {
            let is_telling = |line: &&str| !line.starts_with('+') && !line.starts_with("make");
            let lines = || trace.run.errors.lines().rev();
            let said = lines().find(is_telling).or(lines().find(|line| line.starts_with("make")));
            let said = said.map_or(String::new(), |line| format!(": {line}"));
            let said = said.replace(&format!("{}: ", self.stage.path("script")), "");
            self.lose(&summary(text), format!("it stops early among stand-ins{said}"), context);
        } else if let Some(question) = &trace.unanswered {
            let reason = format!("it needs the output of `{question}`, which fails here");
            self.skip(SkipKind::Unreadable, &summary(text), reason, context);
        }
    }

    /// Whether a script that has failed may have had more to run. One that only sums up other
    /// jobs has not.
    fn may_hide_calls(&self, trace: &Trace, text: &str) -> bool {
        let is_tool = |word: &str| {
            self.request.known_programs.iter().any(|name| name == word)
                || launchers::names().any(|name| name == word)
                || (is_runner(word)
                    && (!word.contains('/') || word.starts_with("./") || text.starts_with(word)))
        };
        !trace.run.calls.is_empty() || text.split_whitespace().any(is_tool)
    }
}

/// Narrows an item's gate by what the script around it does with a failure.
fn narrow_gate(item: &mut Item, failing: Failing, call: &Call) {
    let only_gives_a_value = call.is_captured
        && failing != Failing::Output
        && !(failing == Failing::SomeOutput && item.context.purpose == Some(Purpose::Static))
        && item.kind == Kind::Call(Purpose::Static)
        && programs::own_purpose(&item.words).is_none();
    if only_gives_a_value {
        item.kind = Kind::Call(Purpose::Other);
    }
    if item.context.gate == Gate::Status {
        item.context.gate = match failing {
            Failing::Status => Gate::Status,
            Failing::Output => Gate::Output,
            Failing::SomeOutput => Gate::Filtered,
            Failing::Nothing => Gate::None("the script passes even if it fails"),
        };
    }
}

/// Whether the word starts a script or a recipe on the stage.
fn is_runner(word: &str) -> bool {
    let is_path = word.contains('/') && !word.contains(['$', ':', '=', '"']);
    ["make", "just", "bash", "sh"].contains(&word) || is_path
}

/// What the target of `make lint` or the name of `scripts/test.sh` says.
fn purpose_of_script(text: &str) -> Option<Purpose> {
    let words = words::split(text);
    if !is_runner(words.first()?) || text.trim().contains('\n') {
        return None;
    }
    let names = words.iter().filter(|word| !word.starts_with('-') && !word.contains('='));
    programs::purpose_of_names(names.take(3))
}

/// The words of a text that is one call of a stand-in, perhaps with variables before it.
fn plain_call(text: &str) -> Option<Vec<String>> {
    if text.contains(|letter| "\n$`|&;<>(){}*?[~#!\\".contains(letter)) {
        return None;
    }
    let words = shlex::split(text)?;
    let program = words.iter().find(|word| !word.contains('='))?;
    if program.contains('/') || stage::needs_shell(program) { None } else { Some(words) }
}

/// How many lines into a step's script the call is written, as far as its words show.
fn line_of(script: &str, call: &Call) -> u32 {
    let likeness = |line: &str| {
        let written = words::split(line);
        if !written.iter().any(|word| word.ends_with(&call.words[0])) {
            // The call may come from a script or a recipe that the line starts.
            return (usize::from(written.first().is_some_and(|word| is_runner(word))), 0);
        }
        let shared = call.words.iter().filter(|word| written.contains(word)).count();
        (shared + 2, usize::MAX - written.len())
    };
    let lines: Vec<_> = script.lines().map(likeness).collect();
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
