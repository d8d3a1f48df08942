//! One finding as it is shown, and the merging of two that say the same.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{plain, shorten};
use crate::config::ServerSpec;
use crate::finding::{Diagnostic, Finding, Fix, Note, Stage};
use crate::ledger::FindingId;
use crate::path::AbsPath;

const MESSAGE_CHARACTERS: usize = 300;
const SHOWN_NOTES: usize = 2;
const SHOWN_FIXES: usize = 2;
/// A fix's text is shown up to this length.
const INSERTED_CHARACTERS: usize = 80;
/// How clangd starts an error that lies in a header.
const INCLUDED: &str = "In included file: ";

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
    /// Told before. It is here only so that its twin from another server is not.
    Known,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub id: FindingId,
    pub file: AbsPath,
    pub finding: Finding,
    pub topic: Topic,
    pub unconfirmed: bool,
    pub server: String,
    /// What its code means, where another server has a code for the same.
    pub meaning: Option<String>,
    /// Its source and code, and those of the findings merged into it.
    pub tags: Vec<String>,
    /// The protocol's object, as JSON, where it was asked for.
    pub raw: Option<String>,
}

impl Entry {
    pub fn new(file: AbsPath, finding: Finding, spec: &ServerSpec) -> Self {
        Self {
            id: 0,
            file,
            topic: Topic::Read,
            unconfirmed: false,
            server: spec.name.clone(),
            meaning: spec.synonyms.get(&finding.code).cloned(),
            tags: vec![format!("{} {}", finding.source, finding.code).trim().to_owned()],
            raw: None,
            finding,
        }
    }

    pub fn name(&self, folder: &Path) -> String {
        plain(&self.file.relative_to(folder).to_string_lossy())
    }

    /// A nested explanation keeps its first line and its innermost cause.
    pub fn message(&self) -> String {
        let mut lines = self.finding.message.lines().filter(|line| !line.trim().is_empty());
        let first = lines.next().unwrap_or_default().trim();
        let depth = |line: &&str| line.chars().take_while(|space| space.is_whitespace()).count();
        match lines
            .filter(|line| depth(line) > 0)
            .max_by_key(depth)
            .map(str::trim)
            .filter(|inner| *inner != first)
        {
            Some(inner) => plain(&format!(
                "{} ({})",
                shorten(first, MESSAGE_CHARACTERS),
                shorten(inner, MESSAGE_CHARACTERS / 2)
            )),
            None => plain(&shorten(first, MESSAGE_CHARACTERS)),
        }
    }

    pub fn headline(&self, folder: &Path) -> String {
        let (at, label) =
            (self.finding.start, if self.finding.is_error() { "error" } else { "warning" });
        format!(
            "{}:{}:{}: {label}: {} [{}]",
            self.name(folder),
            at.line,
            at.column,
            self.message(),
            plain(&shorten(&self.tags.join(", "), 120))
        )
    }

    pub fn source_line(&self) -> Option<String> {
        (!self.finding.text.is_empty()).then(|| format!("    {}", plain(&self.finding.text)))
    }

    pub fn note_lines(&self, folder: &Path) -> impl Iterator<Item = String> {
        // A place on the same line is in plain sight already.
        let apart = self
            .finding
            .related
            .iter()
            .filter(|note| note.file != self.file || note.at.line != self.finding.start.line);
        apart.take(SHOWN_NOTES).map(move |note| {
            let (file, message) = (
                note.file.relative_to(folder).to_string_lossy(),
                note.message.lines().next().unwrap_or_default(),
            );
            format!(
                "{}:{}:{}: note: {}",
                plain(&file),
                note.at.line,
                note.at.column,
                plain(&shorten(message, MESSAGE_CHARACTERS / 2))
            )
        })
    }

    pub fn fix_lines(&self, folder: &Path) -> Vec<String> {
        let place = format!("{}:{}", self.name(folder), self.finding.start.line);
        let place = shlex::try_quote(&place).unwrap_or_default();
        let line = |(number, fix): (usize, &Fix)| match number {
            0 => format!("    fix: {} (lsphook fix {place})", describe(fix)),
            _ => format!("    fix: {}", describe(fix)),
        };
        self.finding.fixes.iter().take(SHOWN_FIXES).enumerate().map(line).collect()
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

    fn says_same(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.finding, &other.finding);
        let is_syntax = |entry: &Self| {
            entry.finding.stage == Stage::Parse
                && entry.meaning.is_none()
                && !entry.finding.message.to_lowercase().contains("import")
        };
        let overlap = own.start <= theirs.end && theirs.start <= own.end;
        let same_meaning = self.meaning.is_some() && self.meaning == other.meaning;
        self.server != other.server
            && overlap
            && (same_meaning
                || own.message.eq_ignore_ascii_case(&theirs.message)
                || (is_syntax(self) && is_syntax(other)))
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

/// Sorted for showing, errors first, with one entry for each fault. The ids of the others go to
/// `merged`.
pub(super) fn merge(mut entries: Vec<Entry>, merged: &mut Vec<FindingId>) -> Vec<Entry> {
    let is_included = |entry: &Entry| entry.finding.message.starts_with(INCLUDED);
    entries.sort_by_key(|entry| {
        (is_included(entry), std::cmp::Reverse(entry.topic), entry.finding.severity)
    });
    let (mut kept, mut by_line) = (Vec::<Entry>::new(), HashMap::<_, Vec<usize>>::new());
    for entry in entries {
        // An error in a header shows again in each file that includes it.
        let origin = entry.finding.related.first().filter(|_| is_included(&entry));
        let place = origin.map_or((entry.file.clone(), entry.finding.start.line), |note| {
            (note.file.clone(), note.at.line)
        });
        let here = by_line.entry(place).or_default();
        match here.iter().find(|&&index| origin.is_some() || kept[index].says_same(&entry)) {
            Some(&index) => {
                merged.extend((entry.topic != Topic::Known).then_some(entry.id));
                kept[index].tags.extend(entry.tags.into_iter().filter(|_| origin.is_none()));
            }
            None => {
                here.push(kept.len());
                kept.push(entry);
            }
        }
    }
    kept.sort_by(|a, b| {
        (a.finding.severity, &a.file, a.finding.start).cmp(&(
            b.finding.severity,
            &b.file,
            b.finding.start,
        ))
    });
    kept
}

/// Every finding in both its forms, for a command that does its own capping.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub findings: Vec<Listed>,
    pub unconfirmed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub diagnostic: Diagnostic,
    pub text: String,
    pub raw: Option<String>,
}

impl Listing {
    pub fn new(entries: Vec<Entry>, folder: &Path) -> Self {
        let entries = merge(entries, &mut Vec::new());
        let text = |entry: &Entry| {
            let lines = [entry.headline(folder)]
                .into_iter()
                .chain(entry.source_line())
                .chain(entry.note_lines(folder));
            lines.collect::<Vec<_>>().join("\n")
        };
        Self {
            findings: entries
                .iter()
                .map(|entry| Listed {
                    diagnostic: entry.diagnostic(folder),
                    text: text(entry),
                    raw: entry.raw.clone(),
                })
                .collect(),
            unconfirmed: entries.iter().any(|entry| entry.unconfirmed),
        }
    }
}
