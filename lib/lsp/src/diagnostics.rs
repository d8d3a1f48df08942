//! Reads diagnostics one by one and leniently, so that an off-spec one costs no other.

use lsp_types::Position;
use lsphook_model::finding::{Finding, Point, Related, Severity, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use serde_json::Value;

use lsphook_tools::answer::{Answer, Seen};

use crate::strategy::Report;
use crate::{Server, path_of, position};

const MESSAGE_CHARACTERS: usize = 4_000;
/// For a source or a code.
const LABEL_CHARACTERS: usize = 100;
const RELATED_PLACES: usize = 4;

/// What the client must ask of a server's language.
pub trait LanguageRules: Sync {
    /// A server's finding as the project's own tools would have it. `None` if they would not.
    fn review(&self, file: &AbsPath, text: &Text, finding: Finding) -> Option<Finding>;

    /// Whether a finding in a notebook's script comes only from its being made a script.
    fn is_notebook_artefact(&self, file: &AbsPath, script: &Text, finding: &Finding) -> bool;

    /// Whether no other file includes this one, as with a C source.
    fn is_unit(&self, file: &AbsPath) -> bool;
}

impl Server {
    pub fn understand(&self, file: &AbsPath, (items, assurance): Report) -> Answer {
        if items.is_empty() && !self.is_open(file) {
            return Answer { assurance, ..Answer::default() };
        }
        let text = self.text_of(file).unwrap_or_default();
        let mut seen = Vec::new();
        for raw in items {
            if let Some(finding) = self.finding(&raw, &text)
                && let Some(finding) = self.language.review(file, &text, finding)
            {
                seen.push(Seen { finding, raw });
            }
        }
        Answer { text, seen, assurance }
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
