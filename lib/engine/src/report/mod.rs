//! Turns findings into the text that a model reads. Pure.
//!
//! Every finding starts a line with `path:line:column: error|warning:`, and a heading always gives
//! the true total. The tone is neutral: only the end of a turn asks for action.

mod entry;
mod fitting;
mod formatting;
mod listing;
mod merging;
mod notice;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub use entry::{ReportItem, Topic};
pub use fitting::DETAILED;
pub use listing::{Listed, Listing};
use lsphook_model::event::Report;
use lsphook_model::finding::FindingId;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::{counted, plain, shorten};
pub use notice::{Notice, first_few, name_some};
use serde::{Deserialize, Serialize};

use self::fitting::Room;

const MOST_NOTICES: usize = 6;
/// Kept free for headings.
const HEADING_BYTES: usize = 150;

/// How much one report may hold.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Caps {
    pub max_per_file: usize,
    pub max_per_report: usize,
    pub max_bytes: usize,
    pub quick_fixes: bool,
}

#[derive(Default)]
pub struct News {
    /// It answers for a change.
    pub applied: bool,
    pub entries: Vec<ReportItem>,
    pub fixed: usize,
    /// Files that are still being checked, by server.
    pub pending: BTreeMap<String, BTreeSet<AbsPath>>,
    pub dependents: BTreeSet<AbsPath>,
    pub notices: BTreeMap<Notice, BTreeSet<AbsPath>>,
}

/// What a report says of the checkers themselves.
#[derive(Default)]
pub struct Asides {
    /// Checkers that the agent was told are behind, and no longer are.
    pub caught_up: BTreeSet<String>,
    /// Errors that were told, and that the project's check does not confirm.
    pub withdrawn: Vec<ReportItem>,
    /// Checks that had not finished when the turn's time was up.
    pub unfinished: BTreeSet<String>,
    /// Checks that a stop did not wait for, since the turn is held anyway.
    pub still_running: BTreeSet<String>,
}

#[derive(Default)]
pub struct Rendered {
    pub report: Report,
    pub listed: Vec<FindingId>,
    /// In a total, but left out for want of room.
    pub counted: Vec<FindingId>,
    /// Left out because another says the same.
    pub merged: Vec<FindingId>,
}

pub fn render(news: &News, asides: &Asides, caps: &Caps, folder: &Path) -> Rendered {
    let mut rendered = Rendered::default();
    let entries = merging::merge(news.entries.clone(), &mut rendered.merged);
    let about =
        |topic| entries.iter().filter(move |entry| entry.topic == topic).collect::<Vec<_>>();
    rendered.listed.extend(about(Topic::Shown).iter().map(|entry| entry.id));

    let elsewhere = about(Topic::UnknownElsewhere);
    rendered.counted.extend(elsewhere.iter().map(|entry| entry.id));
    let speaks =
        news.applied || news.fixed > 0 || entries.iter().any(|entry| entry.topic < Topic::Shown);
    let mut closing = aside_lines(asides, folder);
    closing.extend(closing_lines(news, &elsewhere, speaks, folder));
    let mut spare = caps.max_bytes / 2;
    closing
        .retain(|line| spare.checked_sub(line.len() + 1).inspect(|left| spare = *left).is_some());
    let taken = caps.max_bytes / 2 - spare;

    let mut room = Room {
        bytes: caps.max_bytes - taken,
        findings: caps.max_per_report,
        per_file: caps.max_per_file,
    };
    let (mut lines, mut fixed) = (Vec::new(), news.fixed);
    for topic in [Topic::Standing, Topic::New, Topic::Unknown, Topic::Counted, Topic::Read] {
        let section = about(topic);
        if section.is_empty() {
            continue;
        }
        let heading =
            heading(topic, &section, news.applied && lines.is_empty(), &mut fixed, folder);
        room.bytes =
            room.bytes.saturating_sub(heading.len().max(HEADING_BYTES.min(room.bytes / 4)));
        let command = formatting::command_line(section.iter().copied(), folder, room.bytes / 3);
        room.bytes = room.bytes.saturating_sub(command.as_ref().map_or(0, |line| line.len() + 1));
        let fitted = room.fit(&section, caps.quick_fixes, folder);
        lines.push(heading);
        lines.extend(fitted.lines);
        lines.extend(command);
        if [Topic::Standing, Topic::New].contains(&topic) {
            rendered.report.failing += section.iter().filter(|entry| entry.fails).count();
        }
        for (index, entry) in section.iter().enumerate() {
            if fitted.listed.contains(&index) {
                rendered.listed.push(entry.id);
                rendered.report.diagnostics.push(entry.diagnostic(folder));
            } else {
                rendered.counted.push(entry.id);
            }
        }
    }
    if fixed > 0 {
        lines.insert(0, format!("lsphook: {}.", fixed_phrase(fixed)));
    }
    lines.append(&mut closing);
    rendered.report.summary =
        lines.first().map(|first| summary(first, &rendered)).unwrap_or_default();
    rendered.report.text = lines.join("\n");
    rendered
}

fn heading(
    topic: Topic,
    entries: &[&ReportItem],
    applied: bool,
    fixed: &mut usize,
    folder: &Path,
) -> String {
    let lead = if applied { "the change was applied. " } else { "" };
    let doubt = if entries.iter().any(|entry| entry.unconfirmed) { ", unconfirmed" } else { "" };
    let body = match topic {
        Topic::New => {
            let mended = Some(std::mem::take(fixed))
                .filter(|fixed| *fixed > 0)
                .map(|fixed| format!(" ({})", fixed_phrase(fixed)));
            let late = if applied { "" } else { " from earlier changes" };
            format!("{lead}{}{late}{doubt}{}", totals(entries, "new "), mended.unwrap_or_default())
        }
        Topic::Unknown => format!(
            "{lead}{} of unknown origin, as nothing was checked before the change{doubt}",
            totals(entries, "")
        ),
        Topic::Counted => {
            format!("{} that an earlier report only counted{doubt}", totals(entries, ""))
        }
        Topic::Standing => {
            let (verb, pronoun) =
                if entries.len() == 1 { ("stands", "it") } else { ("stand", "them") };
            let has_lint = entries.iter().any(|entry| !entry.finding.is_error());
            let why = if has_lint { ", which the project's checks reject" } else { "" };
            format!(
                "{} that your changes caused still {verb}{doubt}{why}. Fix {pronoun} before you \
                 finish, or say why not",
                totals(entries, "")
            )
        }
        _ => {
            let files: BTreeSet<_> = entries.iter().map(|entry| entry.file.clone()).collect();
            format!(
                "{} {} {}{doubt}",
                name_some(&files, folder),
                if files.len() == 1 { "has" } else { "have" },
                totals(entries, "")
            )
        }
    };
    format!("lsphook: {body}:")
}

/// `2 new errors and 1 new warning`.
fn totals(entries: &[&ReportItem], adjective: &str) -> String {
    let errors = entries.iter().filter(|entry| entry.finding.is_error()).count();
    let parts = [(errors, "error"), (entries.len() - errors, "warning")]
        .into_iter()
        .filter(|(number, _)| *number > 0);
    parts
        .map(|(number, noun)| counted(number, &format!("{adjective}{noun}")))
        .collect::<Vec<_>>()
        .join(" and ")
}

fn fixed_phrase(fixed: usize) -> String {
    format!("{} {} fixed", counted(fixed, "earlier error"), be(fixed))
}

fn be(number: usize) -> &'static str {
    if number == 1 { "is" } else { "are" }
}

fn aside_lines(asides: &Asides, folder: &Path) -> Vec<String> {
    let names = |names: &BTreeSet<String>| first_few(names.iter().map(|name| plain(name)));
    let place = |entry: &ReportItem| format!("{}:{}", entry.name(folder), entry.finding.start.line);
    let mut lines = Vec::new();
    if !asides.unfinished.is_empty() {
        lines.push(format!(
            "lsphook: not checked yet: {} did not finish in time, so there may be new errors. Run \
             `lsphook check` before you finish.",
            names(&asides.unfinished)
        ));
    }
    if !asides.still_running.is_empty() {
        lines.push(format!(
            "lsphook: {} {} still running. Anything more will be told when you stop again.",
            names(&asides.still_running),
            be(asides.still_running.len())
        ));
    }
    if !asides.withdrawn.is_empty() {
        lines.push(format!(
            "lsphook: the project's own check accepts {}, so what was told there needs no fix.",
            first_few(asides.withdrawn.iter().map(place))
        ));
    }
    if !asides.caught_up.is_empty() {
        lines.push(format!("lsphook: {} caught up.", names(&asides.caught_up)));
    }
    lines
}

/// What the report does not cover.
fn closing_lines(
    news: &News,
    elsewhere: &[&ReportItem],
    speaks: bool,
    folder: &Path,
) -> Vec<String> {
    let mut lines = Vec::new();
    let other = if news.entries.iter().any(|it| it.topic == Topic::New) { " other" } else { "" };
    for (server, files) in &news.pending {
        lines.push(format!(
            "not checked yet: {} ({} is still working). Any{other} errors will follow.",
            name_some(files, folder),
            plain(server)
        ));
    }
    if let remaining @ 1.. = news.dependents.len()
        && speaks
    {
        lines.push(format!(
            "{} {} not checked yet. Any errors will follow.",
            counted(remaining, "dependent file"),
            be(remaining)
        ));
    }
    if !elsewhere.is_empty() {
        lines.push(format!(
            "other files have {} of unknown origin (lsphook check lists them).",
            totals(elsewhere, "")
        ));
    }
    lines.extend(
        news.notices.iter().take(MOST_NOTICES).map(|(notice, files)| notice.line(files, folder)),
    );
    let untold: BTreeSet<_> = news.notices.values().skip(MOST_NOTICES).flatten().cloned().collect();
    if !untold.is_empty() {
        lines.push(format!(
            "also not checked: {} (lsphook check says why).",
            name_some(&untold, folder)
        ));
    }
    lines.into_iter().map(|line| format!("lsphook: {line}")).collect()
}

fn summary(first_line: &str, rendered: &Rendered) -> String {
    let gist = first_line.replace("the change was applied. ", "");
    let gist = gist.split(". Fix ").next().unwrap_or_default().trim_end_matches(':');
    let place = rendered
        .report
        .diagnostics
        .first()
        .filter(|first| !gist.contains(&first.file))
        .map(|first| format!(" ({})", plain(&first.file)));
    shorten(&format!("{gist}{}", place.unwrap_or_default()), 160)
}

/// For a turn that is let go.
pub fn turn_ended(unchecked: usize) -> Report {
    let summary = (unchecked > 0).then(|| {
        format!("lsphook: {} {} not checked yet", counted(unchecked, "file"), be(unchecked))
    });
    Report { summary: summary.unwrap_or_default(), ..Report::default() }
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
         lsphook rename NAME NEW, delete NAME, replace NAME <code, move OLD NEW, format|fix FILE (preview; --apply writes)"
    )
}
