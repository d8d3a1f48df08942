//! The symbols that a file declares.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::client::{Client, Feature, feature};
use super::context::QueryContext;
use super::place::Placed;
use super::target::path_of_name;
use super::{Item, Reply};
use lsphook_languages::syntax::{Label, Source, Spot};
use lsphook_lsp::uri_of;

pub const OUTLINE: Feature =
    feature("textDocument/documentSymbol", "/documentSymbolProvider", "outlines");
const MOST_REMEMBERED: usize = 300;
const OUTLINED_AT_ONCE: usize = 24;
/// In the protocol's order.
const KINDS: &str = "file module namespace package class method property field constructor enum \
    interface function variable constant string number boolean array object key null variant \
    struct event operator type";

#[derive(Clone, Debug)]
pub struct Entry {
    /// Its containers, then its own name.
    pub path: Vec<String>,
    pub kind: &'static str,
    /// The offset of its name.
    pub at: usize,
    pub range: Range<usize>,
    pub depth: u32,
    /// It lies within a function or a value.
    pub is_local: bool,
    /// It only groups others, as an `impl` does.
    pub is_block: bool,
}

impl Entry {
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn item(&self, source: &Arc<Source>) -> Item {
        let kind = if self.is_block { "impl" } else { self.kind };
        let item = source.spot(self.at).item(&self.path, kind);
        Item { depth: self.depth, end_line: source.line_of(self.range.end), ..item }
    }

    pub fn is_listed(&self) -> bool {
        !self.is_local || ["class", "function", "struct"].contains(&self.kind)
    }
}

/// What an outline says of a declaration.
pub struct Scope {
    /// Its containers, then its own name.
    pub path: Vec<String>,
    /// `None` for what outlines leave out, such as parameters.
    pub entry: Option<Entry>,
}

impl Scope {
    pub fn of(spot: &Spot, outline: &[Entry]) -> Self {
        let mut declared = outline.iter().filter(|entry| !entry.is_block);
        if let Some(entry) = declared.find(|entry| entry.at == spot.offset) {
            return Self { path: entry.path.clone(), entry: Some(entry.clone()) };
        }
        let around =
            |entry: &&Entry| entry.range.contains(&spot.offset) && entry.name() != spot.word();
        let mut path = outline.iter().rfind(around).map_or(Vec::new(), |entry| entry.path.clone());
        path.push(spot.word().to_owned());
        Self { path, entry: None }
    }
}

pub fn kind_of(raw: &Value) -> &'static str {
    let index = raw.as_u64().and_then(|number| number.checked_sub(1));
    index.and_then(|index| KINDS.split_whitespace().nth(index as usize)).unwrap_or("symbol")
}

impl Client<'_> {
    /// In the file's order. Empty if the server has none to give.
    pub async fn outline(&mut self, source: &Arc<Source>) -> Result<Arc<[Entry]>> {
        Ok(self.outlines(std::slice::from_ref(source)).await?.remove(0))
    }

    pub async fn outlines(&mut self, sources: &[Arc<Source>]) -> Result<Vec<Arc<[Entry]>>> {
        let hash = |source: &Source| xxh3_64(source.as_str().as_bytes());
        let remembered = &self.memory().outlines;
        let known = |source: &Arc<Source>| {
            let (of_text, outline) = remembered.get(&source.file)?;
            (*of_text == hash(source)).then(|| outline.clone())
        };
        let mut outlines: Vec<_> = sources.iter().map(known).collect();
        let wanted = |index: &usize| outlines[*index].is_none() && self.offers(OUTLINE);
        let unknown: Vec<_> = (0..sources.len()).filter(wanted).collect();
        for indices in unknown.chunks(OUTLINED_AT_ONCE) {
            let batch: Vec<_> = indices.iter().map(|&index| sources[index].clone()).collect();
            self.close_surplus();
            self.present(&batch).await?;
            let params: Vec<_> = batch.iter().map(|source| document(&source.file)).collect();
            let answers = self.ask_all(OUTLINE.method, &params).await?;
            for ((&index, source), answer) in indices.iter().zip(&batch).zip(answers) {
                let Ok(answer @ Value::Array(_)) = answer else { continue };

                let outline = self.read_outline(&answer, source);
                let remembered = &mut self.memory().outlines;
                if remembered.len() >= MOST_REMEMBERED {
                    remembered.clear();
                }
                remembered.insert(source.file.clone(), (hash(source), outline.clone()));
                outlines[index] = Some(outline);
            }
        }
        Ok(outlines.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// Nesting is taken from the ranges, which serves the flat form of the answer too.
    fn read_outline(&self, answer: &Value, source: &Arc<Source>) -> Arc<[Entry]> {
        let mut entries = Vec::new();
        let mut pending = vec![answer];
        while let Some(list) = pending.pop() {
            for raw in list.as_array().into_iter().flatten() {
                pending.push(&raw["children"]);
                entries.extend(self.read_entry(raw, source));
            }
        }
        entries.sort_by_key(|entry| (entry.range.start, std::cmp::Reverse(entry.range.end)));
        let mut around: Vec<usize> = Vec::new();
        for index in 0..entries.len() {
            let range = entries[index].range.clone();
            around.retain(|&outer| {
                entries[outer].range.end >= range.end && entries[outer].range != range
            });
            if let Some(parent) = around.last().map(|&parent| entries[parent].clone()) {
                let entry = &mut entries[index];
                let holds_locals = ["constant", "constructor", "function", "method", "variable"];
                // `self.x = 1` in a method declares a member of the class.
                let is_field = source.spot(entry.at).is_accessed() && parent.path.len() > 1;
                let containers = &parent.path[..parent.path.len() - usize::from(is_field)];
                entry.path.splice(..0, containers.iter().cloned());
                entry.depth = parent.depth + u32::from(!is_field);
                entry.is_local =
                    parent.is_local || (holds_locals.contains(&parent.kind) && !is_field);
            }
            around.push(index);
        }
        entries.into()
    }

    fn read_entry(&self, raw: &Value, source: &Arc<Source>) -> Option<Entry> {
        let label = raw["name"].as_str()?;
        let range = self.range(raw.get("range").unwrap_or(&raw["location"]["range"]), source);
        let selected =
            raw.get("selectionRange").map_or(range.clone(), |raw| self.range(raw, source));
        let read = source.syntax.read_label(label);
        let mut path = match read {
            Label::Name(name) | Label::Block(name) if !name.contains(['"', '\'']) => {
                path_of_name(name)
            }
            _ => Vec::new(),
        };
        if path.is_empty() {
            path.push(label.to_owned());
        }
        let name =
            source.mentions_in(path.last()?, selected.clone()).into_iter().find(Spot::is_code);
        let name = name.unwrap_or_else(|| source.spot(selected.start));
        if name.is_imported() {
            return None;
        }
        Some(Entry {
            path,
            kind: kind_of(&raw["kind"]),
            at: name.offset,
            range,
            depth: 0,
            is_local: false,
            is_block: matches!(read, Label::Block(_)),
        })
    }
}

pub fn document(file: &AbsPath) -> Value {
    json!({"textDocument": {"uri": uri_of(file)}})
}

pub async fn list(context: &QueryContext<'_>, file: &AbsPath) -> Result<Reply> {
    let source = context.source(file)?;
    let mut client = context.client(&context.checker_of(file).await?).await?;
    client.require(OUTLINE)?;
    client.present(std::slice::from_ref(&source)).await?;
    let answer = client.ask(OUTLINE, document(file)).await?;
    let outline = client.read_outline(&answer, &source);
    let items = outline.iter().filter(|entry| entry.is_listed()).map(|entry| entry.item(&source));
    Ok(Reply::Items { name: context.shown(file), items: items.collect() })
}
