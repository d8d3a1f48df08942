//! Reads diagnostics one by one and leniently, so that an off-spec one costs no other.

use std::sync::Arc;

use lsp_types::Position;
use lsphook_model::finding::{Finding, Point, Related, Severity, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use serde_json::Value;

use super::{Seen, Server, path_of, position};
use lsphook_languages::Language;

const MESSAGE_CHARACTERS: usize = 4_000;
/// For a source or a code.
const LABEL_CHARACTERS: usize = 100;
const RELATED_PLACES: usize = 4;

impl Server {
    pub(super) fn understand(&self, file: &AbsPath, items: Vec<Value>) -> (Arc<Text>, Vec<Seen>) {
        if items.is_empty() && !self.is_open(file) {
            return Default::default();
        }
        let text = self.text_of(file).unwrap_or_default();
        let projects = Language::of_checker(&self.launch.spec).projects;
        let read = |raw: Value| {
            Some(Seen { finding: projects.as_checks_place(&text, self.finding(&raw, &text)?), raw })
        };
        let is_real = |seen: &Seen| !projects.is_artefact(file, &text, &seen.finding);
        let is_own = projects.is_foreign(file, &text).is_none();
        let seen = items.into_iter().filter_map(read).filter(|it| is_own && is_real(it)).collect();
        (text, seen)
    }

    fn finding(&self, raw: &Value, text: &Text) -> Option<Finding> {
        let message = raw["message"].as_str().or(raw["message"]["value"].as_str())?;
        let message: String = message.trim().chars().take(MESSAGE_CHARACTERS).collect();
        let source = label(raw["source"].as_str().unwrap_or(self.name()));
        let code = match &raw["code"] {
            Value::String(code) => label(code),
            Value::Number(code) => code.to_string(),
            _ => String::new(),
        };
        let severity = severity(&raw["severity"]);
        let stage = match severity {
            Severity::Error if self.launch.spec.hides_others(&source, &code, &message) => {
                Stage::Parse
            }
            Severity::Error => Stage::Type,
            _ => Stage::Lint,
        };
        let start = self.point(&raw["range"]["start"], text);
        let related = raw["relatedInformation"].as_array().into_iter().flatten();
        Some(Finding {
            start,
            end: self.point(&raw["range"]["end"], text).max(start),
            severity,
            message,
            text: lsphook_model::plain::excerpt(text.line(start.line), start.column),
            source,
            code,
            stage,
            unit: String::new(),
            related: related.filter_map(|item| self.related(item)).take(RELATED_PLACES).collect(),
            fixes: Vec::new(),
        })
    }

    fn related(&self, raw: &Value) -> Option<Related> {
        let file = path_of(raw["location"]["uri"].as_str()?)?;
        let start = &raw["location"]["range"]["start"];
        let Position { line, character } = position(start);
        // Only an open file is worth converting exactly: reading others would cost each finding.
        let at = match self.documents.open.get(&file) {
            Some(document) => self.point(start, &document.text),
            None => Point { line: line.saturating_add(1), column: character.saturating_add(1) },
        };
        let message = raw["message"].as_str()?.chars().take(MESSAGE_CHARACTERS).collect();
        Some(Related { file, at, message })
    }

    pub(super) fn point(&self, raw: &Value, text: &Text) -> Point {
        text.point(position(raw), self.encoding())
    }
}

fn label(text: &str) -> String {
    text.chars().take(LABEL_CHARACTERS).collect()
}

fn severity(raw: &Value) -> Severity {
    let word = raw.as_str().map_or_else(|| raw.to_string(), str::to_lowercase);
    match word.as_str() {
        "2" | "warning" | "warn" => Severity::Warning,
        "3" | "information" | "info" => Severity::Info,
        "4" | "hint" | "suggestion" | "message" => Severity::Hint,
        _ => Severity::Error,
    }
}
