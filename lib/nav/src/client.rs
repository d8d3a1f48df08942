//! A leased server that is asked in terms of spots. Protocol positions end here.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use lsphook_model::path::AbsPath;
use lsphook_model::text::{Encoding, Text};
use serde_json::{Value, json};

use super::context::QueryContext;
use lsphook_checkers::checker::Lease;
use lsphook_checkers::routing::Launch;
use lsphook_languages::syntax::{Source, Spot, sources_of};
use lsphook_lsp::{Behaviour, Coverage};
use lsphook_lsp::{Connection, METHOD_NOT_FOUND, Refusal, Server, offset_of, path_of, uri_of};

/// How long a server that we do not know may report progress before it is asked anyway.
const PROGRESS_PATIENCE: Duration = Duration::from_secs(15);

/// A request, the capability that announces it, and what a user would call it.
#[derive(Clone, Copy)]
pub struct Feature {
    pub method: &'static str,
    pub capability: &'static str,
    pub title: &'static str,
}

pub const fn feature(
    method: &'static str,
    capability: &'static str,
    title: &'static str,
) -> Feature {
    Feature { method, capability, title }
}

pub const DEFINITION: Feature =
    feature("textDocument/definition", "/definitionProvider", "definitions");
pub const REFERENCES: Feature =
    feature("textDocument/references", "/referencesProvider", "references");
const HIGHLIGHTS: Feature =
    feature("textDocument/documentHighlight", "/documentHighlightProvider", "highlights");

#[derive(Debug)]
pub struct Unsupported(String);

impl std::fmt::Display for Unsupported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

pub struct Client<'a> {
    pub context: &'a QueryContext<'a>,
    pub launch: Arc<Launch>,
    pub connection: Arc<Connection>,
    pub encoding: Encoding,
    pub coverage: Coverage,
    behaviour: Behaviour,
    lease: Lease,
    /// Texts that the server takes for its files until the lease ends.
    pretended: HashMap<AbsPath, Arc<Source>>,
}

impl<'a> Client<'a> {
    pub fn new(context: &'a QueryContext<'a>, mut lease: Lease) -> Result<Self> {
        let server = lease.server()?;
        Ok(Self {
            context,
            launch: server.launch.clone(),
            connection: server.connection().clone(),
            encoding: server.encoding(),
            coverage: server.behaviour.coverage,
            behaviour: server.behaviour,
            lease,
            pretended: HashMap::new(),
        })
    }

    pub fn server(&mut self) -> &mut Server {
        self.lease.server().expect("a client is made only for a server")
    }

    pub fn name(&self) -> &str {
        &self.launch.spec.name
    }

    pub fn offers(&self, feature: Feature) -> bool {
        let inbox = self.connection.inbox();
        let declared = inbox.capabilities.as_ref().and_then(|all| all.pointer(feature.capability));
        declared.is_some_and(|value| !value.is_null() && *value != false)
            || inbox.registrations.has(feature.method)
    }

    pub fn require(&self, feature: Feature) -> Result<()> {
        if self.offers(feature) { Ok(()) } else { Err(self.lacks(feature)) }
    }

    fn lacks(&self, Feature { method, title, .. }: Feature) -> anyhow::Error {
        anyhow!(Unsupported(format!("{} does not support {title} ({method})", self.name())))
    }

    pub fn open(&mut self, source: &Source) -> Result<()> {
        if let Some(text) = self.switched_on(source) {
            if self.server().text_of(&source.file).ok().as_ref() != Some(&text) {
                self.server().pretend(&source.file, text);
            }
            return Ok(());
        }
        let shown = self.context.shown(&source.file);
        let held = self.server().open(&source.file)?;
        ensure!(held == source.text, "{shown} changed meanwhile; try again");
        Ok(())
    }

    pub fn pretend(&mut self, source: Arc<Source>) {
        self.memory().shown.remove(&source.file);
        let text = self.switched_on(&source).unwrap_or_else(|| source.text.clone());
        self.server().pretend(&source.file, text);
        self.pretended.insert(source.file.clone(), source);
    }

    /// What the server sees in place of the text. Every position is the same in both. A linter's
    /// edits may repeat what it sees, so it sees the text itself.
    fn switched_on(&self, source: &Source) -> Option<Arc<Text>> {
        if self.launch.spec.single_file || !self.context.is_switched_on(&source.file) {
            return None;
        }
        Some(source.syntax.without_conditions(source)?.text.clone())
    }

    pub fn is_pretending(&self) -> bool {
        !self.pretended.is_empty()
    }

    pub fn stop_pretending(&mut self) {
        self.pretended.clear();
        self.close_surplus();
    }

    pub fn at(&self, spot: &Spot) -> Value {
        let text = &spot.source.text;
        let position = text.position(text.point_at(spot.offset), self.encoding);
        json!({"textDocument": {"uri": uri_of(spot.file())}, "position": position})
    }

    /// The question that a command is about. A refusal is an error that names the server.
    pub async fn ask(&mut self, feature: Feature, params: Value) -> Result<Value> {
        match self.ask_all(feature.method, &[params]).await?.remove(0) {
            Ok(result) => {
                self.context.keep_raw(feature.method, &result);
                Ok(result)
            }
            Err(refusal) if refusal.code == METHOD_NOT_FOUND => Err(self.lacks(feature)),
            Err(refusal) => Err(refusal).with_context(|| format!("{} refuses", self.name())),
        }
    }

    pub async fn ask_at(&mut self, feature: Feature, spot: &Spot, more: Value) -> Result<Value> {
        self.require(feature)?;
        self.present(std::slice::from_ref(&spot.source)).await?;
        let mut params = self.at(spot);
        for (key, value) in more.as_object().into_iter().flatten() {
            params[key] = value.clone();
        }
        self.ask(feature, params).await
    }

    /// A refusal is an answer of null.
    pub async fn ask_leniently(&mut self, method: &str, batch: &[Value]) -> Result<Vec<Value>> {
        Ok(self.ask_all(method, batch).await?.into_iter().map(Result::unwrap_or_default).collect())
    }

    /// Asks again if the server turns out to have been loading.
    pub async fn ask_all(
        &mut self,
        method: &str,
        batch: &[Value],
    ) -> Result<Vec<Result<Value, Refusal>>> {
        loop {
            let loaded = self.loaded().await?;
            let since = Instant::now();
            let answers = self.connection.request_all(method, batch).await;
            self.context.spent(method, since);
            if !loaded || !self.is_loading() || self.has_loaded_before() {
                return answers.with_context(|| self.name().to_owned());
            }
        }
    }

    /// A server that is not built in may report progress for the very request that it was sent.
    fn has_loaded_before(&self) -> bool {
        self.behaviour.is_unknown && self.connection.inbox().progress_ended.is_some()
    }

    fn is_loading(&self) -> bool {
        let inbox = self.connection.inbox();
        if self.behaviour.tells_status {
            return !inbox.is_loaded && inbox.fault.is_none();
        }
        // The answers of the other known servers wait for the load.
        self.behaviour.is_unknown && !inbox.progress.is_empty()
    }

    async fn loaded(&mut self) -> Result<bool> {
        let gap = format!("{} is still loading", self.name());
        if !self.is_loading() {
            return Ok(true);
        } else if self.context.gaps().contains(&gap) {
            return Ok(false);
        }
        let since = Instant::now();
        let is_unknown = self.behaviour.is_unknown;
        let idle = self.server().idle();
        let waited = if is_unknown {
            tokio::time::timeout(PROGRESS_PATIENCE, idle).await.ok()
        } else {
            Some(idle.await)
        };
        self.context.spent(&format!("wait for {}", self.name()), since);
        let loaded = waited.transpose().with_context(|| self.name().to_owned())?.is_some();
        if !loaded {
            self.context.gap(gap);
        }
        Ok(loaded)
    }

    /// With the declaration.
    pub async fn references(&mut self, spot: &Spot, name: &str) -> Result<Vec<Spot>> {
        let context = json!({"context": {"includeDeclaration": true}});
        let mut found = self.ask_at(REFERENCES, spot, context.clone()).await?;
        if self.refresh(&sources_of(&self.spots(&found, name))).await? {
            found = self.ask_at(REFERENCES, spot, context).await?;
        }
        Ok(self.spots(&found, name))
    }

    /// The same symbol's mentions in the spot's own file.
    pub async fn highlights(&mut self, spot: &Spot, name: &str) -> Result<Vec<Spot>> {
        self.require(HIGHLIGHTS)?;
        self.present(std::slice::from_ref(&spot.source)).await?;
        let found = self.ask_leniently(HIGHLIGHTS.method, &[self.at(spot)]).await?.remove(0);
        let ranges = found.as_array().into_iter().flatten();
        let ranges = ranges.map(|highlight| self.range(&highlight["range"], &spot.source));
        Ok(ranges
            .filter_map(|range| spot.source.mentions_in(name, range).into_iter().next())
            .collect())
    }

    /// Reads any of the protocol's forms of location. Each spot is at `name` if its range holds it.
    pub fn spots(&self, result: &Value, name: &str) -> Vec<Spot> {
        let items = result.as_array().map_or(std::slice::from_ref(result), Vec::as_slice);
        items.iter().filter_map(|item| self.spot(item, name)).collect()
    }

    pub fn spot(&self, item: &Value, name: &str) -> Option<Spot> {
        let first = |keys: &[&str]| keys.iter().find_map(|key| item.get(key));
        let source = self.source_at(first(&["targetUri", "uri"])?.as_str()?)?;
        let range =
            self.range(first(&["targetSelectionRange", "selectionRange", "range"])?, &source);
        let named = source.mentions_in(name, range.clone()).into_iter().next();
        // A module is given as its file's start, or as all of it.
        let is_module = range.start == 0 && range.end >= source.as_str().trim_end().len();
        Some(named.filter(|_| !is_module).unwrap_or_else(|| source.spot(range.start)))
    }

    pub fn source_at(&self, uri: &str) -> Option<Arc<Source>> {
        // A text that the server is shown need not be on disk.
        if self.is_pretending()
            && let Some(source) = path_of(uri).and_then(|file| self.pretended.get(&file))
        {
            return Some(source.clone());
        }
        let source = self.context.source_at(uri)?;
        Some(self.pretended.get(&source.file).cloned().unwrap_or(source))
    }

    pub fn range(&self, range: &Value, source: &Source) -> Range<usize> {
        let start = offset_of(&range["start"], &source.text, self.encoding);
        start..offset_of(&range["end"], &source.text, self.encoding).max(start)
    }
}
