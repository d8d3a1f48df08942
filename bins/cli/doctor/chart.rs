//! What the examination found, as text and as JSON. No problem or note is without a remedy.

use anstyle::Style;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::{counted, plain};
use serde_json::{Value, json};

use crate::cli::output::{self, BAD, DOUBTFUL, GOOD, STRONG};

const FAINT: Style = Style::new().dimmed();
const LABEL_WIDTH: usize = 12;

pub struct Chart {
    pub workspace: AbsPath,
    pub configuration: Entry,
    pub broker: Entry,
    pub harnesses: Vec<Entry>,
    pub languages: Vec<Entry>,
    pub checks: Vec<Entry>,
}

/// One thing that was examined.
#[derive(Default)]
pub struct Entry {
    pub subject: String,
    /// Empty for an entry that only the JSON has.
    pub summary: String,
    /// Labelled lines, for people.
    pub details: Vec<(&'static str, String)>,
    /// The same facts for `--json`; null for an entry that has only remarks.
    pub facts: Value,
    pub remarks: Vec<Remark>,
}

pub struct Remark {
    /// Otherwise a note, which leaves the exit status alone.
    pub is_problem: bool,
    /// A stable name, for scripts.
    kind: String,
    cause: String,
    remedy: String,
}

impl Remark {
    pub fn problem(kind: &str, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { is_problem: true, kind: kind.into(), cause: cause.into(), remedy: remedy.into() }
    }

    pub fn note(kind: &str, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::problem(kind, cause, remedy).grave_if(false)
    }

    /// From a message of the form `cause; remedy`. One that is all cause gets the usual remedy.
    pub fn from_message(kind: &str, message: &str, usual_remedy: &str) -> Self {
        let (cause, remedy) = message.rsplit_once("; ").unwrap_or((message, usual_remedy));
        Self::problem(kind, cause, remedy)
    }

    pub fn grave_if(self, condition: bool) -> Self {
        Self { is_problem: self.is_problem && condition, ..self }
    }
}

impl Entry {
    pub fn new(subject: impl Into<String>, summary: impl Into<String>) -> Self {
        Self { subject: subject.into(), summary: summary.into(), ..Self::default() }
    }

    fn print(&self, width: usize) {
        let (style, mark) = match self.remarks.iter().map(|remark| remark.is_problem).max() {
            Some(true) => (BAD, '✗'),
            Some(false) => (DOUBTFUL, '!'),
            None => (GOOD, '✓'),
        };
        let (subject, summary) = (plain(&self.subject), plain(&self.summary));
        output::line(format_args!(
            "  {style}{mark}{style:#} {STRONG}{subject:width$}{STRONG:#}  {summary}"
        ));
        let labelled = |style: Style, label: &str, text: &str| {
            output::line(format_args!("      {style}{label:LABEL_WIDTH$}{style:#} {}", plain(text)))
        };
        for (label, text) in &self.details {
            labelled(FAINT, label, text);
        }
        for remark in &self.remarks {
            let (style, label) =
                if remark.is_problem { (BAD, "problem") } else { (DOUBTFUL, "note") };
            labelled(style, label, &remark.cause);
            labelled(STRONG, "remedy", &remark.remedy);
        }
    }
}

impl Chart {
    pub fn problems(&self) -> usize {
        self.remarks(true).count()
    }

    pub fn print(&self) {
        let title = format!("Workspace {}", plain(&self.workspace.to_string()));
        print_section(&title, [&self.configuration, &self.broker]);
        print_section("Harnesses", &self.harnesses);
        print_section("Languages", &self.languages);
        if !self.checks.is_empty() {
            print_section("The project's own checks", &self.checks);
        }
        let notes = match self.remarks(false).count() {
            0 => String::new(),
            count => format!(", {}", counted(count, "note")),
        };
        match self.problems() {
            0 => output::line(format_args!("{GOOD}No problems{GOOD:#}{notes}.")),
            count => {
                output::line(format_args!("{BAD}{}{BAD:#}{notes}.", counted(count, "problem")))
            }
        }
    }

    pub fn as_json(&self) -> Value {
        let one = |(entry, Remark { kind, cause, remedy, .. }): (&Entry, &Remark)| {
            let subject = &entry.subject;
            json!({"subject": subject, "kind": kind, "cause": cause, "remedy": remedy})
        };
        let remarks = |are_problems| self.remarks(are_problems).map(one).collect::<Value>();
        let facts = |entries: &[Entry]| -> Value {
            entries
                .iter()
                .map(|entry| entry.facts.clone())
                .filter(|facts| !facts.is_null())
                .collect()
        };
        json!({
            "ok": self.problems() == 0,
            "version": env!("CARGO_PKG_VERSION"),
            "workspace": self.workspace,
            "problems": remarks(true),
            "notes": remarks(false),
            "configuration": self.configuration.facts,
            "broker": self.broker.facts,
            "harnesses": facts(&self.harnesses),
            "languages": facts(&self.languages),
            "checks": facts(&self.checks),
        })
    }

    fn remarks(&self, are_problems: bool) -> impl Iterator<Item = (&Entry, &Remark)> {
        let first = [&self.configuration, &self.broker].into_iter();
        let entries = first.chain(&self.harnesses).chain(&self.languages).chain(&self.checks);
        let all = entries.flat_map(|entry| entry.remarks.iter().map(move |remark| (entry, remark)));
        all.filter(move |(_, remark)| remark.is_problem == are_problems)
    }
}

fn print_section<'a>(title: &str, entries: impl IntoIterator<Item = &'a Entry>) {
    let shown: Vec<_> = entries.into_iter().filter(|entry| !entry.summary.is_empty()).collect();
    let width = shown.iter().map(|entry| entry.subject.chars().count()).max().unwrap_or_default();
    output::line(format_args!("{STRONG}{title}{STRONG:#}"));
    for entry in &shown {
        entry.print(width);
    }
    output::line("");
}
