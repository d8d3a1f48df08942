//! One finding as it is shown.

use std::path::Path;

use lsphook_model::finding::{Diagnostic, Finding, FindingId, Fix, Note, Related, Severity, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::plain::{plain, shorten};

use crate::input::Observed;
use crate::verdict::Ruling;

const MESSAGE_CHARACTERS: usize = 300;
const TAG_CHARACTERS: usize = 120;
const SHOWN_NOTES: usize = 2;
const SHOWN_FIXES: usize = 2;
/// A fix's text is shown up to this length.
const INSERTED_CHARACTERS: usize = 80;

/// Why a finding is in a report. Of two that say the same, the later topic's is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Read,
    /// Of unknown origin, in a file that the agent did not edit.
    UnknownElsewhere,
    Unknown,
    /// The agent's, and left out of an earlier report.
    Counted,
    New,
    /// The agent's, at the end of its turn.
    Standing,
    /// The harness has shown it.
    Shown,
    /// It was told before, and is here only so that its duplicate from another checker is not told.
    Known,
}

#[derive(Clone, Debug)]
pub struct ReportItem {
    pub id: FindingId,
    pub file: AbsPath,
    pub finding: Finding,
    pub topic: Topic,
    /// It is of a kind that holds a turn.
    pub fails: bool,
    /// Its checker calls it an error, but it is shown as a warning because CI does not reject it.
    pub is_demoted: bool,
    pub unconfirmed: bool,
    pub checker: String,
    /// Its checker judges each file by itself, so another's words for the same fault come first.
    pub is_from_lone_file: bool,
    /// What its code means, where another server has a code for the same.
    pub meaning: Option<String>,
    /// Its source and code, and those of the findings merged into it.
    pub tags: Vec<String>,
    /// The protocol's object, as JSON, where it was asked for.
    pub raw: Option<String>,
}

impl ReportItem {
    pub fn new(file: AbsPath, observed: &Observed, checker: &str, ruling: Ruling) -> Self {
        let mut finding = observed.finding.clone();
        let is_demoted = ruling == Ruling::Advice && finding.is_error();
        if is_demoted {
            finding.severity = Severity::Warning;
        }
        if finding.stage == Stage::Format {
            finding.text.clear();
            finding.fixes.truncate(1);
        }
        Self {
            id: 0,
            file,
            topic: Topic::Read,
            fails: ruling == Ruling::Fails,
            is_demoted,
            unconfirmed: false,
            checker: checker.to_owned(),
            is_from_lone_file: false,
            meaning: observed.meaning.clone(),
            tags: vec![format!("{} {}", finding.source, finding.code).trim().to_owned()],
            raw: None,
            finding,
        }
    }

    pub fn is_formatting(&self) -> bool {
        self.finding.stage == Stage::Format
    }

    pub fn name(&self, folder: &Path) -> String {
        plain(&self.file.relative_to(folder).to_string_lossy())
    }

    /// For example, `src/a.py:3`.
    pub fn place(&self, folder: &Path) -> String {
        format!("{}:{}", self.name(folder), self.finding.start.line)
    }

    /// A nested explanation keeps its first line and its innermost cause.
    pub fn message(&self) -> String {
        let mut lines = self.finding.message.lines().filter(|line| !line.trim().is_empty());
        let first = lines.next().unwrap_or_default().trim();
        let depth = |line: &&str| line.chars().take_while(|space| space.is_whitespace()).count();
        let mut message = shorten(first, MESSAGE_CHARACTERS);
        if let Some(innermost) = lines.filter(|line| depth(line) > 0).max_by_key(depth)
            && innermost.trim() != first
        {
            message += &format!(" ({})", shorten(innermost.trim(), MESSAGE_CHARACTERS / 2));
        }
        plain(&message)
    }

    pub fn headline(&self, folder: &Path) -> String {
        let label = if self.finding.is_error() { "error" } else { "warning" };
        let column = self.finding.start.column;
        let tags = plain(&shorten(&self.tags.join(", "), TAG_CHARACTERS));
        format!("{}:{column}: {label}: {} [{tags}]", self.place(folder), self.message())
    }

    pub fn source_line(&self) -> Option<String> {
        (!self.finding.text.is_empty()).then(|| format!("    {}", plain(&self.finding.text)))
    }

    pub fn note_lines(&self, folder: &Path) -> Vec<String> {
        // A place on the same line is in plain sight already.
        let is_apart =
            |note: &&Related| note.file != self.file || note.at.line != self.finding.start.line;
        let mut lines = Vec::new();
        for note in self.finding.related.iter().filter(is_apart).take(SHOWN_NOTES) {
            let file = plain(&note.file.relative_to(folder).to_string_lossy());
            let first_line = note.message.lines().next().unwrap_or_default();
            let message = plain(&shorten(first_line, MESSAGE_CHARACTERS / 2));
            lines.push(format!("{file}:{}:{}: note: {message}", note.at.line, note.at.column));
        }
        lines
    }

    pub fn fix_lines(&self, folder: &Path) -> Vec<String> {
        if self.is_formatting() {
            return Vec::new();
        }
        let fixes = self.finding.fixes.iter().take(SHOWN_FIXES);
        let mut lines = Vec::from_iter(fixes.map(|fix| format!("    fix: {}", describe(fix))));
        if let Some(first) = lines.first_mut() {
            let place = self.place(folder);
            *first += &format!(" (lsphook fix {})", shlex::try_quote(&place).unwrap_or_default());
        }
        lines
    }

    pub fn diagnostic(&self, folder: &Path) -> Diagnostic {
        let Finding { start, severity, message, text, source, code, related, .. } =
            self.finding.clone();
        let name = |file: &AbsPath| file.relative_to(folder).to_string_lossy().into_owned();
        let related = related.into_iter().map(|note| Note {
            file: name(&note.file),
            line: note.at.line,
            column: note.at.column,
            message: note.message,
        });
        let code = Some(code).filter(|code| !code.is_empty());
        Diagnostic {
            file: name(&self.file),
            line: start.line,
            column: start.column,
            severity,
            message,
            text,
            code,
            source,
            related: related.collect(),
        }
    }
}

fn describe(fix: &Fix) -> String {
    let title = shorten(fix.title.lines().next().unwrap_or_default(), MESSAGE_CHARACTERS / 2);
    let inserted = match fix.edits.as_slice() {
        [only] => only.text.trim(),
        _ => "",
    };
    let adds_to_title = !title.contains(inserted)
        && !inserted.contains('\n')
        && inserted.chars().count() <= INSERTED_CHARACTERS;
    plain(&if adds_to_title { format!("{title}: `{inserted}`") } else { title })
}
