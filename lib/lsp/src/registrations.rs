//! What a server has registered after its start: the files that it watches, and those it can be asked about.

use std::collections::BTreeMap;

use globset::{GlobBuilder, GlobMatcher};
use lsphook_model::path::AbsPath;
use serde_json::Value;

use super::path_of;
use lsphook_workspace::files::tree::DiskEvent;

const WATCHED_FILES: &str = "workspace/didChangeWatchedFiles";
const ALL_KINDS: u64 = 7;
const MOST_REGISTRATIONS: usize = 10_000;

#[derive(Default)]
pub struct Registrations(BTreeMap<(String, String), Vec<Filter>>);

/// A watcher, or one part of a document selector.
#[derive(Default)]
struct Filter {
    pattern: Option<GlobMatcher>,
    language: Option<String>,
    kinds: u64,
}

impl Registrations {
    pub fn add(&mut self, registration: &Value, root: &AbsPath) {
        let options = &registration["registerOptions"];
        let filter = |item: &Value| Filter {
            pattern: glob(item.get("globPattern").unwrap_or(&item["pattern"]), root),
            language: item["language"].as_str().or(item.as_str()).map(str::to_owned),
            kinds: item["kind"].as_u64().unwrap_or(ALL_KINDS),
        };
        let filters =
            match options["watchers"].as_array().or(options["documentSelector"].as_array()) {
                Some(items) => items.iter().map(filter).collect(),
                None => vec![Filter::default()],
            };
        if self.0.len() < MOST_REGISTRATIONS {
            self.0.insert(key(registration), filters);
        }
    }

    pub fn remove(&mut self, registration: &Value) {
        self.0.remove(&key(registration));
    }

    fn filters<'a>(&'a self, method: &'a str) -> impl Iterator<Item = &'a Filter> {
        self.0
            .iter()
            .filter(move |((known, _), _)| known == method)
            .flat_map(|(_, filters)| filters)
    }

    pub fn has(&self, method: &str) -> bool {
        self.filters(method).next().is_some()
    }

    pub fn has_watchers(&self) -> bool {
        self.has(WATCHED_FILES)
    }

    /// `None` is any kind of event.
    pub fn watches(&self, file: &AbsPath, event: Option<DiskEvent>) -> bool {
        let kinds = event.map_or(ALL_KINDS, |event| 1 << (event as u64 - 1));
        self.filters(WATCHED_FILES).any(|filter| {
            filter.kinds & kinds != 0
                && filter.pattern.as_ref().is_some_and(|pattern| pattern.is_match(file))
        })
    }

    pub fn selects(&self, method: &str, file: &AbsPath, language: &str) -> bool {
        self.filters(method).any(|filter| {
            filter.language.as_ref().is_none_or(|id| id == language)
                && filter.pattern.as_ref().is_none_or(|pattern| pattern.is_match(file))
        })
    }
}

fn key(registration: &Value) -> (String, String) {
    (registration["method"].as_str().unwrap_or_default().to_owned(), registration["id"].to_string())
}

fn glob(pattern: &Value, root: &AbsPath) -> Option<GlobMatcher> {
    let base = &pattern["baseUri"];
    let base = base.as_str().or(base["uri"].as_str()).and_then(path_of).unwrap_or(root.clone());
    let pattern = pattern.as_str().or(pattern["pattern"].as_str())?;
    let whole = if std::path::Path::new(pattern).has_root() {
        pattern.to_owned()
    } else {
        format!("{}/{pattern}", globset::escape(&base.to_string()))
    };
    Some(GlobBuilder::new(&whole).literal_separator(true).build().ok()?.compile_matcher())
}
