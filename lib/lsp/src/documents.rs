//! Keeps a server's view equal to the disk, except for old text that is shown on purpose.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use serde_json::json;

use super::strategy::Change;
use super::{Server, uri_of};
use lsphook_workspace::files::notebook::is_notebook;
use lsphook_workspace::files::text;
use lsphook_workspace::files::tree::DiskEvent;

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

    pub fn iter(&self) -> impl Iterator<Item = (&AbsPath, DiskEvent)> {
        self.files.iter().map(|(file, event)| (file, *event))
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
    /// Changed files that a lazy server may have yet to take in.
    pub unloaded: BTreeSet<AbsPath>,
}

pub struct Document {
    pub version: i64,
    pub text: Arc<Text>,
    /// How many pushes had come when this text was sent.
    pub pushes_before: u64,
    /// [`Server::shared_changes`] when the server last read all that this file includes.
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

    pub fn open_documents(&self) -> &HashMap<AbsPath, Document> {
        &self.documents.open
    }

    /// Counts the changes to files that other files may include.
    pub fn shared_changes(&self) -> u64 {
        self.documents.changes
    }

    /// The changed files that a lazy server may have yet to take in.
    pub fn unloaded(&mut self) -> &mut BTreeSet<AbsPath> {
        &mut self.documents.unloaded
    }

    pub fn take_unloaded(&mut self) -> BTreeSet<AbsPath> {
        std::mem::take(self.unloaded())
    }

    fn count_change(&mut self, file: &AbsPath) {
        if !self.language.is_unit(file) {
            self.documents.changes += 1;
        }
    }

    /// While this stays the same, so does every text that the server knows.
    pub fn generation(&self) -> u64 {
        self.documents.generation
    }

    /// Has the server take `text` for the file, until the next [`Self::catch_up`].
    pub fn pretend(&mut self, file: &AbsPath, text: Arc<Text>) {
        self.documents.generation += 1;
        if !self.is_open(file) {
            self.count_change(file);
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
                None => self.count_change(&file),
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
                    self.count_change(&file);
                    self.close(&file);
                }
            }
        }
        if !changes.is_empty() {
            self.connection.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
        }
        if events.reconfigure {
            self.documents.changes += 1;
            // A server may otherwise take seconds to see a new package or new settings.
            self.connection.tell_settings();
        }
        self.close_least_used();
    }

    /// One of which nothing is known hears only what it has asked to, if it has asked.
    fn wants_to_hear(&self, file: &AbsPath, event: DiskEvent) -> bool {
        let registrations = &self.connection.inbox().registrations;
        !self.behaviour.is_unknown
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
        self.documents.changes = changes;
        self.document(file).built_at = Some(changes);
    }

    fn note_unloaded(&mut self, file: &AbsPath) {
        if self.behaviour.loads_lazily && self.launch.spec.handles(file) {
            self.documents.unloaded.insert(file.clone());
        }
    }

    pub fn reopen(&mut self, file: &AbsPath) {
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
        if changed.is_some_and(|open| self.strategy.needs_reopening(self, file, open)) {
            self.count_change(file);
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
        let Change { mut params, is_built } = self.strategy.change(self, &old, &text);
        self.count_change(file);
        let document = Document {
            built_at: is_built.then_some(self.documents.changes),
            replayed: old.replayed,
            rewritten: old.rewritten,
            ..self.next_version(text)
        };
        params["textDocument"] = json!({"uri": uri_of(file), "version": document.version});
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
        if self.behaviour.needs_settings_and_saves && is_wanted && !is_notebook(file) {
            let mut params = json!({"textDocument": {"uri": uri_of(file)}});
            if save["includeText"] == true {
                params["text"] = self.documents.open[file].text.as_str().into();
            }
            self.connection.notify("textDocument/didSave", params);
        }
    }
}
