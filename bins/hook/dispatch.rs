//! Takes an event to the broker of each workspace that it concerns, and joins their reports.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use lsphook_broker::client::{Budget, Client, Reply, Unreachable};
use lsphook_broker::configuration;
use lsphook_broker::wire::{Caller, Command, HookRequest, Request, Response};
use lsphook_model::event::{Call, Event, EventKind, OldText, Report, Shell};
use lsphook_model::limits;
use lsphook_model::path::AbsPath;
use lsphook_workspace::config::Environment;
use lsphook_workspace::files::workspace::{Runtime, Workspace};

use super::excuse::excuse;
use crate::program;

/// What is read in these is someone else's code.
const LIBRARY_FOLDERS: &[&str] = &[
    "node_modules",
    "site-packages",
    "dist-packages",
    ".cargo",
    ".rustup",
    "toolchains",
    "pkg",
    "usr",
    "Library",
];

/// A longer command is mostly text to be written.
const MOST_WORDS: usize = 200;

pub struct Dispatch<'a> {
    pub runtime: &'a Runtime,
    pub patience: Option<Duration>,
    /// The agent's shell has this process's PATH.
    pub trusts_path: bool,
    /// The event's folder is only where the caller happens to be.
    pub in_subfolder: bool,
    hook: &'static str,
    started: Instant,
}

impl<'a> Dispatch<'a> {
    pub fn new(runtime: &'a Runtime, hook: &'static str, started: Instant) -> Self {
        Self { runtime, patience: None, trusts_path: true, in_subfolder: false, hook, started }
    }

    /// Only what `print` succeeds with counts as told.
    pub fn send(&self, event: &Event, print: impl FnOnce(&Report) -> Result<()>) -> Result<Report> {
        let home = if self.in_subfolder {
            self.runtime.workspace_of_command(&event.folder)
        } else {
            self.runtime.workspace_of_session(&event.folder)
        };
        let (own, mut others) = self.split(event, &home);
        let (mut report, mut replies) = (Report::default(), Vec::new());
        let mut ask = |workspace: &Workspace, event: &Event, elsewhere: Vec<AbsPath>| match self
            .ask(workspace, event, elsewhere)
        {
            Ok(reply) => {
                let Response::Report(delivery) = &reply.response else { return Vec::new() };
                let visited = delivery.elsewhere.clone();
                // One that does not fit is not acknowledged, and comes with a later hook.
                if join(&mut report, &delivery.report) {
                    replies.push(reply);
                }
                visited
            }
            Err(error) => {
                super::complain(self.runtime, self.hook, &format!("{}: {error:#}", workspace.root));
                join(&mut report, &excuse(workspace, event, &error));
                Vec::new()
            }
        };
        let visited = ask(&home, &own, others.keys().cloned().collect());
        if concerns_all(&event.kind) {
            for root in visited.into_iter().filter(|root| root.is_dir()) {
                others.entry(root).or_insert_with(|| with_files(event, |_| false));
            }
        }
        for (root, event) in others {
            ask(&self.runtime.workspace(root), &event, Vec::new());
        }
        print(&report)?;
        for reply in replies {
            reply.acknowledge();
        }
        Ok(report)
    }

    /// The event for the session's own workspace, and those for others by their roots.
    fn split(&self, event: &Event, home: &Workspace) -> (Event, BTreeMap<AbsPath, Event>) {
        let mut event = event.clone();
        let (EventKind::Before(call) | EventKind::After(call)) = &mut event.kind else {
            return (event, BTreeMap::new());
        };
        call.canonicalize();
        shed_bulk(call);
        let root_of = |file: &AbsPath| self.runtime.workspace_of_file(file, home).root;
        let is_library = |file: &&AbsPath| {
            file.iter().any(|part| {
                LIBRARY_FOLDERS.iter().any(|name| part == *name)
                    && !home.root.iter().any(|own| own == part)
            })
        };
        let reads = call.reads.iter().map(|read| &read.path).filter(|file| !is_library(file));
        let files = call.writes.iter().map(|write| &write.path).chain(reads);
        let away = files.map(|file| (root_of(file), file)).filter(|(root, _)| *root != home.root);
        let mut roots: BTreeSet<_> =
            away.filter(|(root, file)| self.is_source(root, file)).map(|(root, _)| root).collect();
        if call.shell.is_some() && event.cwd != event.folder {
            // The shell has gone into another work tree.
            roots.extend(
                Some(root_of(&event.cwd.canonical()))
                    .filter(|root| *root != home.root && root.join(".git").exists()),
            );
        }
        let mentioned = call.shell.iter().flat_map(|shell| mentioned_files(shell, &event.cwd));
        for file in mentioned.filter(|file| file.starts_with(&home.root) && !is_library(&file)) {
            let root = root_of(&file);
            if root != home.root && !roots.contains(&root) && self.is_source(&root, &file) {
                roots.insert(root);
            }
        }
        let others = roots
            .into_iter()
            .map(|root| (root.clone(), with_files(&event, |file| root_of(file) == root)))
            .collect();
        (with_files(&event, |file| root_of(file) == home.root), others)
    }

    fn is_source(&self, root: &AbsPath, file: &AbsPath) -> bool {
        configuration::last_in_force(&self.runtime.workspace(root.clone())).is_source(file)
    }

    fn ask(&self, workspace: &Workspace, event: &Event, elsewhere: Vec<AbsPath>) -> Result<Reply> {
        if !workspace.root.is_dir() {
            bail!("the folder is gone");
        }
        let program = program::lsphook().context(Unreachable::NoStart)?;
        let is_start = matches!(event.kind, EventKind::Start(_));
        let command_path =
            (is_start && !(self.trusts_path && program::is_on_path())).then(|| program.clone());
        let request = || {
            let hook = HookRequest {
                event: event.clone(),
                spent: self.started.elapsed(),
                from_command: false,
                patience: self.patience,
                command_path: command_path.clone(),
                elsewhere: elsewhere.clone(),
            };
            let environment = Environment::capture(lsphook_adapters::is_harness_variable);
            Request {
                caller: Caller { environment, server_command: None },
                command: Command::Hook(Box::new(hook)),
            }
        };
        let starter = (event.kind != EventKind::End).then_some(&*program);
        let budget = Configured { workspace, kind: &event.kind, budget: OnceCell::new() };
        let reply =
            Client { workspace, starter, started: self.started, budget }.ask(request, |_| {})?;
        match &reply.response {
            Response::Failed(cause) => bail!("{cause}"),
            _ => Ok(reply),
        }
    }
}

/// The event's budget. Loading the configuration would double the time of most hooks.
struct Configured<'a> {
    workspace: &'a Workspace,
    kind: &'a EventKind,
    budget: OnceCell<Duration>,
}

impl Budget for Configured<'_> {
    fn get(&self) -> Duration {
        *self.budget.get_or_init(|| {
            let policy = &configuration::last_in_force(self.workspace).policy;
            // A broker that has not even named its budget is not worth a whole stop's wait.
            match self.kind {
                EventKind::Stop(_) => policy.stop_budget.min(policy.write_budget),
                kind => policy.budget_for(kind),
            }
        })
    }
}

/// The files that a command may mean, as far as its words and its `cd`s tell.
fn mentioned_files(shell: &Shell, cwd: &AbsPath) -> impl Iterator<Item = AbsPath> {
    let words = shell.command.split(|c: char| c.is_whitespace() || "'\"<>|&;()".contains(c));
    let (mut folder, mut previous) = (cwd.clone(), "");
    words.filter(|word| !word.is_empty()).take(MOST_WORDS).filter_map(move |word| {
        if std::mem::replace(&mut previous, word) == "cd" {
            folder = folder.join(word);
            return None;
        }
        let file = word.contains('.').then(|| folder.join(word))?;
        file.parent()
            .is_some_and(|folder| folder != *cwd && folder.is_dir())
            .then(|| file.canonical())
    })
}

/// Drops the hints that are too large to be of use, so that the rest fits the socket.
fn shed_bulk(call: &mut Call) {
    let mut room = limits::SOCKET_FRAME_BYTES / 2;
    for write in &mut call.writes {
        let size = match &write.old_text {
            OldText::Whole(text) => text.len(),
            OldText::Undo(steps) => steps.iter().map(|step| step.old.len() + step.new.len()).sum(),
            OldText::Unknown | OldText::Absent => 0,
        };
        match room.checked_sub(size) {
            Some(left) => room = left,
            None => write.old_text = OldText::Unknown,
        }
    }
    if let Some(shell) = &mut call.shell {
        shell.command.truncate(shell.command.floor_char_boundary(limits::FILE_BYTES as usize));
    }
}

/// Whether the event matters to every workspace that the session has worked in.
fn concerns_all(kind: &EventKind) -> bool {
    match kind {
        EventKind::Before(call) | EventKind::After(call) => call.shell.is_some(),
        EventKind::Poll | EventKind::Start(_) => false,
        EventKind::BatchEnd | EventKind::Stop(_) | EventKind::End => true,
    }
}

fn with_files(event: &Event, keep: impl Fn(&AbsPath) -> bool) -> Event {
    let mut event = event.clone();
    if let EventKind::Before(call) | EventKind::After(call) = &mut event.kind {
        call.writes.retain(|write| keep(&write.path));
        call.reads.retain(|read| keep(&read.path));
    }
    event
}

/// Says whether there was room.
fn join(report: &mut Report, more: &Report) -> bool {
    if report.text.is_empty() && !(more.text.is_empty() && more.summary.is_empty()) {
        report.clone_from(more);
    } else if report.text.len() + more.text.len() >= limits::REPORT_BYTES {
        return false;
    } else if !more.text.is_empty() {
        report.text = format!("{}\n{}", report.text, more.text);
        report.failing += more.failing;
        report.diagnostics.extend(more.diagnostics.iter().cloned());
    }
    true
}
