//! Keeps a server's view equal to the disk, except for old text that is shown on purpose.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};
use lsphook_model::finding::Point;
use lsphook_model::path::AbsPath;
use lsphook_model::text::{Encoding, Text};
use serde_json::{Value, json};

use super::barrier::same_directives;
use super::{DiskEvent, Server, uri_of};
use lsphook_languages::Language;
use lsphook_workspace::config::DoneWhen;
use lsphook_workspace::files::notebook::is_notebook;
use lsphook_workspace::files::text;

/// Servers check open documents again after each change, so few stay open.
const OPEN_DOCUMENTS: usize = 12;

/// What a server has not been told yet.
#[derive(Debug, Default)]
pub struct DiskEvents {
    files: BTreeMap<AbsPath, DiskEvent>,
    /// One of them, such as a manifest, may change the answer for any file.
    pub reconfigure: bool,
}

impl DiskEvents {
    pub fn add(&mut self, file: AbsPath, event: DiskEvent) {
        let known = self.files.entry(file).or_insert(event);
        if (*known, event) != (DiskEvent::Created, DiskEvent::Changed) {
            *known = event;
        }
    }

    pub fn has_new_names(&self) -> bool {
        self.files.values().any(|event| *event != DiskEvent::Changed)
    }

    pub fn files(&self) -> impl ExactSizeIterator<Item = &AbsPath> {
        self.files.keys()
    }
}

#[derive(Default)]
pub(super) struct Documents {
    pub open: HashMap<AbsPath, Document>,
    /// One counter for all files, so a reopened file never repeats a version.
    last_version: i64,
    clock: u64,
    /// Counts changes to files that others may include.
    pub changes: u64,
    /// Counts all changes, real or pretended.
    generation: u64,
    /// Changed files that gopls or rust-analyzer may have yet to take in.
    pub unloaded: BTreeSet<AbsPath>,
}

impl Documents {
    fn count_change(&mut self, file: &AbsPath) {
        self.changes += u64::from(!Language::of_file(file).syntax.is_unit(file));
    }
}

pub(super) struct Document {
    pub version: i64,
    pub text: Arc<Text>,
    /// How many pushes had come when this text was sent.
    pub pushes_before: u64,
    /// `Documents::changes` when the server last read all that this file includes.
    pub built_at: Option<u64>,
    /// The text is not the disk's.
    replayed: bool,
    /// The disk changed while the document hid it from the server.
    rewritten: bool,
    used: u64,
}

impl Server {
    /// Opens the file as it is on disk, if it is not open already.
    pub fn open(&mut self, file: &AbsPath) -> Result<Arc<Text>> {
        let text = self.text_of(file)?;
        self.send_text(file, text.clone());
        Ok(text)
    }

    /// The text that the server's positions in this file refer to.
    pub fn text_of(&self, file: &AbsPath) -> Result<Arc<Text>> {
        match self.documents.open.get(file) {
            Some(document) => Ok(document.text.clone()),
            None => Ok(Arc::new(text::read(file).with_context(|| file.to_string())?)),
        }
    }

    pub fn is_open(&self, file: &AbsPath) -> bool {
        self.documents.open.contains_key(file)
    }

    /// While this stays the same, so does every text that the server knows.
    pub fn generation(&self) -> u64 {
        self.documents.generation
    }

    /// Has the server take `text` for the file, until the next [`Self::catch_up`].
    pub fn pretend(&mut self, file: &AbsPath, text: Arc<Text>) {
        self.documents.generation += 1;
        if !self.is_open(file) {
            self.documents.count_change(file);
        }
        self.send_text(file, text);
        self.document(file).replayed = true;
        self.note_unloaded(file);
    }

    /// Brings the server up to date with the disk.
    pub fn catch_up(&mut self, events: DiskEvents) {
        let replayed = self.documents.open.iter().filter(|(_, document)| document.replayed);
        let mut stale: Vec<_> = replayed.map(|(file, _)| file.clone()).collect();
        let has_changed = events.reconfigure || !events.files.is_empty() || !stale.is_empty();
        self.documents.generation += u64::from(has_changed);
        let mut changes = Vec::new();
        for (file, event) in events.files {
            if event != DiskEvent::Deleted {
                self.note_unloaded(&file);
            }
            let document = self.documents.open.get_mut(&file);
            let hidden = document.is_some() && event == DiskEvent::Changed;
            match document {
                Some(document) => {
                    document.rewritten = hidden;
                    stale.push(file.clone());
                }
                None => self.documents.count_change(&file),
            }
            if (!hidden || self.launch.spec.is_manifest(&file)) && self.wants_to_hear(&file, event)
            {
                changes.push(json!({"uri": uri_of(&file), "type": event as u8}));
            }
        }
        for file in stale {
            match text::read(&file) {
                Ok(text) => {
                    self.send_text(&file, Arc::new(text));
                    self.document(&file).replayed = false;
                    self.note_unloaded(&file);
                }
                Err(_) => {
                    self.documents.count_change(&file);
                    self.close(&file);
                }
            }
        }
        if !changes.is_empty() {
            self.connection.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
        }
        if events.reconfigure {
            self.documents.changes += 1;
            // Pyright otherwise takes seconds to see a new package or new settings.
            let settings = (self.launch.spec.manner.done_when != DoneWhen::Pulled)
                .then_some(&self.launch.settings);
            self.connection
                .notify("workspace/didChangeConfiguration", json!({"settings": settings}));
        }
        self.close_least_used();
    }

    /// One of which nothing is known hears only what it has asked to, if it has asked.
    fn wants_to_hear(&self, file: &AbsPath, event: DiskEvent) -> bool {
        let registrations = &self.connection.inbox().registrations;
        self.launch.spec.manner.done_when != DoneWhen::Heard
            || !registrations.has_watchers()
            || registrations.watches(file, Some(event))
    }

    /// Whether it takes `openClose` or `change` notifications.
    pub(super) fn syncs(&self, kind: &str) -> bool {
        let sync = self.capability("/textDocumentSync");
        let is_off =
            if sync.is_number() { sync == 0 } else { sync[kind] == false || sync[kind] == 0 };
        !is_off || self.connection.inbox().registrations.has("textDocument/didChange")
    }

    /// Sends a file's text again, so that what the server says next is about the present.
    pub(super) fn nudge(&mut self, file: &AbsPath) {
        let changes = self.documents.changes;
        self.send_change(file, self.documents.open[file].text.clone());
        self.notify_saved(file);
        (self.documents.changes, self.document(file).built_at) = (changes, Some(changes));
    }

    fn note_unloaded(&mut self, file: &AbsPath) {
        let spec = &self.launch.spec;
        if (spec.manner.loads_lazily || spec.needs_changes_opened) && spec.handles(file) {
            self.documents.unloaded.insert(file.clone());
        }
    }

    pub(super) fn reopen(&mut self, file: &AbsPath) {
        if let Some(old) = self.documents.open.remove(file) {
            self.notify_closed(file);
            self.send_text(file, old.text);
            let document = self.document(file);
            (document.replayed, document.rewritten) = (old.replayed, old.rewritten);
        }
    }

    pub(super) fn close(&mut self, file: &AbsPath) {
        let Some(document) = self.documents.open.remove(file) else { return };
        self.notify_closed(file);
        if document.rewritten {
            let changes = json!([{"uri": uri_of(file), "type": DiskEvent::Changed as u8}]);
            self.connection.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
        }
    }

    fn notify_closed(&self, file: &AbsPath) {
        if self.syncs("openClose") && !is_notebook(file) {
            self.connection
                .notify("textDocument/didClose", json!({"textDocument": {"uri": uri_of(file)}}));
        }
    }

    fn close_least_used(&mut self) {
        let open = self.documents.open.iter();
        let mut by_use: Vec<_> =
            open.map(|(file, document)| (document.used, file.clone())).collect();
        by_use.sort();
        for (_, file) in by_use.iter().rev().skip(OPEN_DOCUMENTS) {
            self.close(file);
        }
    }

    fn document(&mut self, file: &AbsPath) -> &mut Document {
        self.documents.open.get_mut(file).expect("its text was just sent")
    }

    fn send_text(&mut self, file: &AbsPath, text: Arc<Text>) {
        self.documents.clock += 1;
        let is_changed = |open: &&Document| open.text != text;
        let changed = self.documents.open.get(file).filter(is_changed);
        if changed.is_some_and(|open| self.needs_reopening(file, open)) {
            self.documents.count_change(file);
            self.close(file);
        }
        let used = self.documents.clock;
        match self.documents.open.get_mut(file) {
            Some(document) if document.text == text => return document.used = used,
            Some(_) => self.send_change(file, text),
            None => self.send_open(file, text),
        }
        self.notify_saved(file);
    }

    /// Whether the server cannot be trusted with a change to this document.
    fn needs_reopening(&self, file: &AbsPath, open: &Document) -> bool {
        match self.launch.spec.manner.done_when {
            // tsserver ends lines at these too, so no range of ours would be right.
            DoneWhen::CompilerAnswers => open.text.as_str().contains(['\u{2028}', '\u{2029}']),
            // clangd deadlocks if a file is closed while one change queues behind another.
            DoneWhen::Rebuilt => {
                let pushed = self.connection.inbox().pushes.get(file).and_then(|it| it.version);
                open.built_at.is_some() && pushed != Some(open.version)
            }
            _ => false,
        }
    }

    fn send_open(&mut self, file: &AbsPath, text: Arc<Text>) {
        let document = self.next_version(text);
        let item = json!({
            "uri": uri_of(file),
            "languageId": self.config.language_id(file),
            "version": document.version,
            "text": document.text.as_str(),
        });
        if self.syncs("openClose") && !is_notebook(file) {
            self.connection.notify("textDocument/didOpen", json!({"textDocument": item}));
        }
        self.documents.open.insert(file.clone(), document);
    }

    fn send_change(&mut self, file: &AbsPath, text: Arc<Text>) {
        let old = self.documents.open.remove(file).expect("it is open");
        let done_when = self.launch.spec.manner.done_when;
        let keeps_build = done_when == DoneWhen::Rebuilt
            && old.built_at == Some(self.documents.changes)
            && same_directives(&old.text, &text);
        self.documents.count_change(file);
        let change = match done_when {
            DoneWhen::CompilerAnswers => ranged_change(&old.text, &text),
            _ => json!({"text": text.as_str()}),
        };
        let document = Document {
            built_at: (keeps_build || done_when == DoneWhen::Heard)
                .then_some(self.documents.changes),
            replayed: old.replayed,
            rewritten: old.rewritten,
            ..self.next_version(text)
        };
        let identity = json!({"uri": uri_of(file), "version": document.version});
        let mut params = json!({"textDocument": identity, "contentChanges": [change]});
        if done_when == DoneWhen::Rebuilt {
            // Skips the debounce, or the build itself where the file must be reopened anyway.
            params["wantDiagnostics"] = keeps_build.into();
        }
        if self.syncs("change") && !is_notebook(file) {
            self.connection.notify("textDocument/didChange", params);
        }
        self.documents.open.insert(file.clone(), document);
    }

    /// A document as it is when just opened.
    fn next_version(&mut self, text: Arc<Text>) -> Document {
        self.documents.last_version += 1;
        Document {
            version: self.documents.last_version,
            text,
            pushes_before: self.connection.inbox().push_count,
            built_at: Some(self.documents.changes),
            replayed: false,
            rewritten: false,
            used: self.documents.clock,
        }
    }

    /// Some servers check a file only when it is saved.
    fn notify_saved(&self, file: &AbsPath) {
        let sync = self.capability("/textDocumentSync");
        let save = &sync["save"];
        // A bare number is the older form, which asks for every notification.
        let is_wanted =
            *save == true || save.is_object() || sync.as_u64().is_some_and(|kind| kind > 0);
        if self.launch.spec.manner.is_general() && is_wanted && !is_notebook(file) {
            let mut params = json!({"textDocument": {"uri": uri_of(file)}});
            if save["includeText"] == true {
                params["text"] = self.documents.open[file].text.as_str().into();
            }
            self.connection.notify("textDocument/didSave", params);
        }
    }
}

/// Only the lines that differ. tsserver then parses less, and vtsls crashes on a change of the
/// whole text.
fn ranged_change(old: &Text, new: &Text) -> Value {
    let line = |text: &Text, number| text.offset(Point { line: number, column: 1 });
    let same = |old_line: u32, new_line: u32| {
        old.as_str()[line(old, old_line)..line(old, old_line + 1)]
            == new.as_str()[line(new, new_line)..line(new, new_line + 1)]
    };
    let (old_count, new_count) = (old.line_count(), new.line_count());
    let shorter = old_count.min(new_count);
    let head = (1..shorter).take_while(|&number| same(number, number)).count() as u32;
    let tail = (0..shorter - head)
        .take_while(|&back| same(old_count - back, new_count - back))
        .count() as u32;
    let position = |number| old.position(Point { line: number, column: 1 }, Encoding::Utf16);
    json!({
        "range": {"start": position(head + 1), "end": position(old_count + 1 - tail)},
        "text": new.as_str()[line(new, head + 1)..line(new, new_count + 1 - tail)],
    })
}
