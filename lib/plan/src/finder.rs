//! Follows calls through scripts and launchers, and collects those at the end.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use crate::context::Context;
use crate::files::Files;
use crate::hooks::Stores;
use crate::launchers::Package;
use crate::plan::{SkipKind, Source};
use crate::programs::{self, Purpose};
use crate::scripts::STRICT;
use crate::stage::{self, Stage, Tracer};
use crate::{Request, launchers, words};

/// Of scripts, tasks and workflows that call each other.
const DEEPEST: usize = 24;
/// It stops tasks that each call several others without end.
const MOST_CALLS: usize = 50_000;
/// The variable in which the stage's make passes on its folder and its arguments.
pub const MAKE_CALL: &str = "lsphook_make";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Check,
    /// The caller cannot run it as a check.
    Call(Purpose),
    /// It may fail if earlier commands have changed files.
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
    pub tracer: Tracer,
    pub items: Vec<Item>,
    /// Read when the first hook needs them.
    pub stores: Option<Rc<Stores>>,
    /// The packages of each JavaScript workspace, by its top folder.
    pub workspaces: HashMap<PathBuf, Vec<Package>>,
    pub started: SystemTime,
    jobs: usize,
    calls: usize,
}

impl<'a> Finder<'a> {
    pub fn new(request: &'a Request<'a>) -> Self {
        Self {
            request,
            files: Files::new(request.workspace),
            stage: Stage::new(request),
            tracer: Tracer::default(),
            items: Vec::new(),
            stores: None,
            workspaces: HashMap::new(),
            started: SystemTime::now(),
            jobs: 0,
            calls: 0,
        }
    }

    /// Starts a job, which has a checkout of its own.
    pub fn job(&mut self, source: Source) -> Context {
        self.jobs += 1;
        Context::new(self.jobs, source)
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
            judges && item.context.gates()
        })
    }

    pub fn add(&mut self, kind: Kind, words: &[String], context: &Context) {
        self.items.push(Item { kind, words: words.to_vec(), context: context.clone() });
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

    /// Names a step that cannot be followed. It counts as unreadable if it may hide a static check.
    pub fn lose(&mut self, step: &str, reason: impl Into<String>, context: &Context) {
        let kind = match context.purpose {
            Some(Purpose::Static) | None => SkipKind::Unreadable,
            Some(Purpose::Test) => SkipKind::Test,
            Some(Purpose::Build | Purpose::Other) => SkipKind::Other,
        };
        self.skip(kind, step, reason, context);
    }

    /// The context one call further down, or `None`, with the step named, if that is too far.
    pub fn descend(&mut self, step: &str, context: &Context) -> Option<Context> {
        self.calls += 1;
        if self.calls == MOST_CALLS {
            let reason = format!("nothing is followed after {MOST_CALLS} calls");
            self.skip(SkipKind::Unreadable, step, reason, context);
        } else if context.depth >= DEEPEST {
            let reason = format!("it is more than {DEEPEST} calls deep");
            self.skip(SkipKind::Unreadable, step, reason, context);
        } else if self.calls < MOST_CALLS {
            return Some(Context { depth: context.depth + 1, ..context.clone() });
        }
        None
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

    /// Follows a call that has reached a stand-in.
    pub fn dispatch(&mut self, words: &[String], context: &Context) {
        if programs::is_inquiry(words) || words == [words::UNKNOWN] {
            return self.add(Kind::Call(Purpose::Other), words, context);
        }
        let Some(inner) = self.descend(&words::line(words), context) else { return };
        if self.builds_what_cmake_configured(words, context) {
            return self.classify(&words::owned(&["cmake", "--build", "."]), context);
        }
        if programs::is_c_compiler(&words[0]) && context.env.contains_key(MAKE_CALL) {
            return self.classify_as_make(words, context);
        }
        if !launchers::follow(self, words, &inner) {
            self.classify(words, context);
        }
    }

    /// Adds a call of a program that is no launcher.
    pub fn classify(&mut self, words: &[String], context: &Context) {
        let kind = if (self.request.is_check)(words) {
            Kind::Check
        } else if self.compares_own_files(words, &context.folder) {
            Kind::Call(Purpose::Static)
        } else if programs::looks_for_changes(words) {
            Kind::Comparison
        } else if programs::is_fixer(words) || self.checks_in_container(words) {
            Kind::Call(Purpose::Static)
        } else if self.copies_example(words, &context.folder) {
            Kind::Call(Purpose::Build)
        } else {
            Kind::Call(programs::purpose(words, context.purpose))
        };
        self.add(kind, words, context);
    }

    /// A compiler's call stands for the call of make that has led to it, since only a real run of
    /// that gives the flags which `pkg-config` and the like would print.
    fn classify_as_make(&mut self, words: &[String], context: &Context) {
        let is_source =
            |word: &String| [".c", ".cc", ".cpp", ".cxx"].iter().any(|end| word.ends_with(end));
        if !words.iter().any(is_source) {
            return self.add(Kind::Call(Purpose::Other), words, context);
        }
        let mut fields = context.env[MAKE_CALL].split('\x1f');
        let folder = self.stage.resolve(Path::new(""), fields.next().unwrap_or_default());
        let call = ["make"].into_iter().chain(fields.filter(|word| !word.is_empty()));
        self.classify(&words::owned(&Vec::from_iter(call)), &context.in_folder(folder));
    }

    /// As a bare `make` in the folder where cmake would have written its Makefile.
    fn builds_what_cmake_configured(&self, words: &[String], context: &Context) -> bool {
        let has_target =
            words[1..].iter().any(|word| word.starts_with(char::is_alphabetic) && word != "all");
        let mut in_job = self.items.iter().rev().take_while(|item| item.context.job == context.job);
        ["make", "ninja"].contains(&&*words[0])
            && !has_target
            && in_job.any(|item| item.words[0] == "cmake" && item.context.folder == context.folder)
    }

    /// As `diff README.md core/README.md`, which is a check of its own.
    fn compares_own_files(&mut self, words: &[String], folder: &Path) -> bool {
        let mut operands = words[1..].iter().filter(|word| !word.starts_with('-'));
        ["cmp", "diff"].contains(&&*words[0])
            && operands.all(|path| {
                let path = self.stage.resolve(folder, path);
                path.is_relative() && self.files.exists(path)
            })
    }

    fn checks_in_container(&self, words: &[String]) -> bool {
        let names_check = |word: &String| {
            self.request.known_programs.contains(word) && !["go", "cargo"].contains(&&**word)
                || programs::purpose_of_name(words::base_name(word)) == Some(Purpose::Static)
        };
        ["docker", "docker-compose", "podman"].contains(&&*words[0])
            && words.iter().any(|word| word == "run")
            && words.iter().any(names_check)
    }

    /// As `cp .env.example .env`, which a later check may need.
    fn copies_example(&mut self, words: &[String], folder: &Path) -> bool {
        let [program, from, to] = words else { return false };
        let marks = [".example", ".sample", ".template", ".dist"];
        if program != "cp" || !marks.iter().any(|mark| from.contains(mark)) {
            return false;
        }
        let (from, to) = (self.stage.resolve(folder, from), self.stage.resolve(folder, to));
        let is_inside = |path: &Path| path.is_relative() && !path.starts_with("..");
        is_inside(&from) && is_inside(&to) && self.files.exists(from)
    }
}
