//! Turns findings into the text that a model reads.
//!
//! Every finding starts a line with `path:line:column: error|warning:`, and a heading always gives
//! the true total. The tone is neutral, and only the end of a turn asks for action.

mod fitting;
mod formatting;
mod item;
mod listing;
mod merging;
mod notice;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub use fitting::DETAILED;
pub use item::{ReportItem, Topic};
pub use listing::{Listed, Listing};
use lsphook_model::event::Report;
use lsphook_model::finding::FindingId;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::{counted, plain, shorten};
pub use notice::{Notice, first_few, name_some};
use serde::{Deserialize, Serialize};

use self::fitting::Room;

const MOST_NOTICES: usize = 6;
/// Kept free for each heading.
const HEADING_BYTES: usize = 150;
const SUMMARY_CHARACTERS: usize = 160;
const APPLIED: &str = "the change was applied. ";
/// The topics that get a section, in their order.
const SECTIONS: [Topic; 5] =
    [Topic::Standing, Topic::New, Topic::Unknown, Topic::Counted, Topic::Read];

/// How much one report may hold.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Caps {
    pub max_per_file: usize,
    pub max_per_report: usize,
    pub max_bytes: usize,
    pub quick_fixes: bool,
}

/// Each notice with the files that it is about.
pub type Notices = BTreeMap<Notice, BTreeSet<AbsPath>>;

/// All that one report says. Checkers are given by name.
#[derive(Default)]
pub struct News {
    /// The report answers for a change.
    pub applied: bool,
    pub items: Vec<ReportItem>,
    /// How many errors that were told are fixed.
    pub fixed: usize,
    /// The errors that were told, and that the project's check does not confirm.
    pub withdrawn: Vec<ReportItem>,
    /// The changed or read files that each checker is still checking.
    pub pending: BTreeMap<String, BTreeSet<AbsPath>>,
    /// The other files that are still to be checked.
    pub dependents: BTreeSet<AbsPath>,
    /// The checkers that the agent was told are behind, and that no longer are.
    pub caught_up: BTreeSet<String>,
    /// The checkers that had not finished when the stop's time was up.
    pub unfinished: BTreeSet<String>,
    /// The checkers that a stop did not wait for, since the turn is held anyway.
    pub still_running: BTreeSet<String>,
    pub notices: Notices,
}

#[derive(Default)]
pub struct Rendered {
    pub report: Report,
    pub listed: Vec<FindingId>,
    /// These are in a total, but were left out for want of room.
    pub counted: Vec<FindingId>,
    /// These were left out because another finding says the same.
    pub merged: Vec<FindingId>,
}

pub fn render(news: &News, caps: &Caps, folder: &Path) -> Rendered {
    let mut rendered = Rendered::default();
    let items = merging::merge(news.items.clone(), &mut rendered.merged);
    let about = |topic| Vec::from_iter(items.iter().filter(|item| item.topic == topic));
    rendered.listed.extend(about(Topic::Shown).iter().map(|item| item.id));
    let elsewhere = about(Topic::UnknownElsewhere);
    rendered.counted.extend(elsewhere.iter().map(|item| item.id));

    // What the report does not cover is said last, but gets its room first.
    let has_more_to_say =
        news.applied || news.fixed > 0 || items.iter().any(|item| item.topic < Topic::Shown);
    let mut closing = Vec::new();
    let mut closing_bytes = 0;
    let about_checkers = lines_about_checkers(news, folder);
    let about_gaps = lines_about_gaps(news, &elsewhere, has_more_to_say, folder);
    for line in about_checkers.into_iter().chain(about_gaps) {
        let line = format!("lsphook: {line}");
        if closing_bytes + line.len() < caps.max_bytes / 2 {
            closing_bytes += line.len() + 1;
            closing.push(line);
        }
    }

    let mut room = Room {
        bytes: caps.max_bytes - closing_bytes,
        findings: caps.max_per_report,
        per_file: caps.max_per_file,
    };
    let mut lines = Vec::new();
    for topic in SECTIONS {
        let section = about(topic);
        if section.is_empty() {
            continue;
        }
        let heading =
            heading(topic, &section, news.applied && lines.is_empty(), news.fixed, folder);
        room.take(heading.len().max(HEADING_BYTES.min(room.bytes / 4)));
        lines.push(heading);
        lines.extend(rendered.add_section(&section, &mut room, caps, folder));
    }
    if news.fixed > 0 && about(Topic::New).is_empty() {
        lines.insert(0, format!("lsphook: {}.", fixed_phrase(news.fixed)));
    }
    lines.append(&mut closing);
    if let Some(first) = lines.first() {
        rendered.report.summary = summary(first, &rendered.report);
    }
    rendered.report.text = lines.join("\n");
    rendered
}

impl Rendered {
    /// Gives the lines below a heading, and notes which of the items they list.
    fn add_section(
        &mut self,
        items: &[&ReportItem],
        room: &mut Room,
        caps: &Caps,
        folder: &Path,
    ) -> Vec<String> {
        let command = formatting::command_line(items.iter().copied(), folder, room.bytes / 3);
        if let Some(command) = &command {
            room.take(command.len() + 1);
        }
        let mut fitted = room.fit(items, caps.quick_fixes, folder);
        for (index, item) in items.iter().enumerate() {
            if item.fails && [Topic::Standing, Topic::New].contains(&item.topic) {
                self.report.failing += 1;
            }
            if fitted.listed.contains(&index) {
                self.listed.push(item.id);
                self.report.diagnostics.push(item.diagnostic(folder));
            } else {
                self.counted.push(item.id);
            }
        }
        fitted.lines.extend(command);
        fitted.lines
    }
}

fn heading(
    topic: Topic,
    items: &[&ReportItem],
    applied: bool,
    fixed: usize,
    folder: &Path,
) -> String {
    let lead = if applied { APPLIED } else { "" };
    let doubt = if items.iter().any(|item| item.unconfirmed) { ", unconfirmed" } else { "" };
    let total = totals(items, "");
    let body = match topic {
        Topic::New => {
            let late = if applied { "" } else { " from earlier changes" };
            let fixed =
                if fixed > 0 { format!(" ({})", fixed_phrase(fixed)) } else { String::new() };
            format!("{lead}{}{late}{doubt}{fixed}", totals(items, "new "))
        }
        Topic::Unknown => format!(
            "{lead}{total} of unknown origin, as nothing was checked before the change{doubt}"
        ),
        Topic::Counted => format!("{total} that an earlier report only counted{doubt}"),
        Topic::Standing => {
            let stand = if items.len() == 1 { "stands" } else { "stand" };
            let them = if items.len() == 1 { "it" } else { "them" };
            let has_lint = items.iter().any(|item| !item.finding.is_error());
            let why = if has_lint { ", which the project's checks reject" } else { "" };
            format!(
                "{total} that your changes caused still {stand}{doubt}{why}. Fix {them} before you \
                 finish, or say why not"
            )
        }
        _ => {
            let files: BTreeSet<_> = items.iter().map(|item| item.file.clone()).collect();
            let have = if files.len() == 1 { "has" } else { "have" };
            format!("{} {have} {total}{doubt}", name_some(&files, folder))
        }
    };
    format!("lsphook: {body}:")
}

/// For example, `2 new errors and 1 new warning`.
fn totals(items: &[&ReportItem], adjective: &str) -> String {
    let errors = items.iter().filter(|item| item.finding.is_error()).count();
    let mut parts = Vec::new();
    for (number, noun) in [(errors, "error"), (items.len() - errors, "warning")] {
        if number > 0 {
            parts.push(counted(number, &format!("{adjective}{noun}")));
        }
    }
    parts.join(" and ")
}

fn fixed_phrase(fixed: usize) -> String {
    format!("{} {} fixed", counted(fixed, "earlier error"), is_or_are(fixed))
}

fn is_or_are(number: usize) -> &'static str {
    if number == 1 { "is" } else { "are" }
}

fn lines_about_checkers(news: &News, folder: &Path) -> Vec<String> {
    let names = |names: &BTreeSet<String>| first_few(names.iter().map(|name| plain(name)));
    let mut lines = Vec::new();
    if !news.unfinished.is_empty() {
        lines.push(format!(
            "not checked yet: {} did not finish in time, so there may be new errors. Run `lsphook \
             check` before you finish.",
            names(&news.unfinished)
        ));
    }
    if !news.still_running.is_empty() {
        lines.push(format!(
            "{} {} still running. Anything more will be told when you stop again.",
            names(&news.still_running),
            is_or_are(news.still_running.len())
        ));
    }
    if !news.withdrawn.is_empty() {
        let places = first_few(news.withdrawn.iter().map(|item| item.place(folder)));
        lines.push(format!(
            "the project's own check accepts {places}, so what was told there needs no fix."
        ));
    }
    if !news.caught_up.is_empty() {
        lines.push(format!("{} caught up.", names(&news.caught_up)));
    }
    lines
}

/// Says what the report does not cover. The count of dependents is no reason for a report by
/// itself, so it is given only where the report `has_more_to_say`.
fn lines_about_gaps(
    news: &News,
    elsewhere: &[&ReportItem],
    has_more_to_say: bool,
    folder: &Path,
) -> Vec<String> {
    let mut lines = Vec::new();
    let other = if news.items.iter().any(|item| item.topic == Topic::New) { " other" } else { "" };
    for (checker, files) in &news.pending {
        lines.push(format!(
            "not checked yet: {} ({} is still working). Any{other} errors will follow.",
            name_some(files, folder),
            plain(checker)
        ));
    }
    if !news.dependents.is_empty() && has_more_to_say {
        lines.push(format!(
            "{} {} not checked yet. Any errors will follow.",
            counted(news.dependents.len(), "dependent file"),
            is_or_are(news.dependents.len())
        ));
    }
    if !elsewhere.is_empty() {
        let total = totals(elsewhere, "");
        lines.push(format!(
            "other files have {total} of unknown origin (lsphook check lists them)."
        ));
    }
    for (notice, files) in news.notices.iter().take(MOST_NOTICES) {
        lines.push(notice.line(files, folder));
    }
    let untold: BTreeSet<_> = news.notices.values().skip(MOST_NOTICES).flatten().cloned().collect();
    if !untold.is_empty() {
        let files = name_some(&untold, folder);
        lines.push(format!("also not checked: {files} (lsphook check says why)."));
    }
    lines
}

/// The line for the person who is watching.
fn summary(first_line: &str, report: &Report) -> String {
    let line = first_line.replace(APPLIED, "");
    let mut summary =
        line.split(". Fix ").next().unwrap_or_default().trim_end_matches(':').to_owned();
    if let Some(first) = report.diagnostics.first()
        && !summary.contains(&first.file)
    {
        summary += &format!(" ({})", plain(&first.file));
    }
    shorten(&summary, SUMMARY_CHARACTERS)
}

/// For a turn that is let go, with this many files still unchecked.
pub fn turn_ended(unchecked: usize) -> Report {
    let mut report = Report::default();
    if unchecked > 0 {
        let files = counted(unchecked, "file");
        report.summary = format!("lsphook: {files} {} not checked yet", is_or_are(unchecked));
    }
    report
}

/// What a model is told when its session starts, in under 120 tokens.
pub fn introduction(command_path: Option<&Path>) -> String {
    let place = command_path
        .map(|path| format!(" ({})", plain(&path.to_string_lossy())))
        .unwrap_or_default();
    format!(
        "lsphook reports new errors after your edits. Its shell command{place} is exact, unlike grep:\n\
         lsphook definition|references|hover|callers|callees|implementations [FILE] NAME\n\
         lsphook symbols QUERY, outline FILE, check [PATH]\n\
         lsphook rename NAME NEW, delete NAME, replace NAME <code, move OLD NEW, format|fix FILE,\n\
         signature NAME --add|--remove PARAMETER (all preview; --apply writes)"
    )
}
