//! A plan, as text and as JSON.

use lsphook_model::event::Report;
use lsphook_model::plain::{counted, plain, shorten};
use lsphook_model::text::margin;
use lsphook_nav::Plan;
use lsphook_nav::edit::{Hunk, Step};
use serde_json::{Value, json};

use super::printer::{LISTED, Printer, merged};
use crate::cli::output::{BAD, GOOD};

/// The most lines that one side of one hunk shows.
const HUNK_LINES: usize = 40;
/// Once a change is written, hunks are shown until they have taken this many bytes.
const APPLIED_BYTES: usize = 4_000;
const LINE_CHARACTERS: usize = 200;

pub fn scope(plan: &Plan) -> String {
    format!("{} in {}", counted(edits(plan), "edit"), counted(plan.steps.len(), "file"))
}

fn edits(plan: &Plan) -> usize {
    plan.steps.iter().map(|step| step.edits).sum()
}

fn hunks(plan: &Plan) -> Vec<(&Step, &Hunk)> {
    plan.steps.iter().flat_map(|step| step.hunks.iter().map(move |hunk| (step, hunk))).collect()
}

/// Where a step's lines can be read now.
fn path_of(printer: &Printer, step: &Step, applied: bool) -> String {
    let path = if applied { step.paths().last() } else { step.paths().next() };
    path.map(|path| printer.path(path)).unwrap_or_default()
}

/// Where a step's file is before it, and after it.
fn ends_of(printer: &Printer, step: &Step) -> [Option<String>; 2] {
    [step.origin(), step.to.as_ref()].map(|end| Some(printer.path(end?)))
}

pub fn diff(printer: &Printer, plan: &Plan, applied: bool) -> Vec<String> {
    let relocated: Vec<_> = plan.steps.iter().filter(|step| !step.stays()).collect();
    let mut lines = printer.list(&relocated, LISTED, |step| {
        let [from, to] = ends_of(printer, step);
        plain(&match (from, to) {
            (Some(from), Some(to)) => format!("{from} -> {to}"),
            (Some(from), None) => format!("{from} is deleted"),
            (None, to) => format!("{} is new", to.unwrap_or_default()),
        })
    });
    let show = |(step, hunk): &(&Step, &Hunk)| {
        let place = plain(&format!("{}:{}:", path_of(printer, step, applied), hunk.line));
        [vec![place], hunk_lines(printer, hunk)].concat().join("\n")
    };
    let hunks = hunks(plan);
    let mut count = 0;
    let mut bytes = 0;
    while count < hunks.len().min(LISTED) && (!applied || bytes < APPLIED_BYTES) {
        bytes += show(&hunks[count]).len();
        count += 1;
    }
    lines.extend(printer.list(&hunks, count, show));
    lines
}

fn hunk_lines(printer: &Printer, Hunk { before, after, .. }: &Hunk) -> Vec<String> {
    // Indentation is noise, unless it is what changes or gives the lines their shape.
    let is_single = matches!((&**before, &**after), ([old], [new]) if margin(old) == margin(new));
    let mut lines = Vec::new();
    for (side, sign, style) in [(before, '-', BAD), (after, '+', GOOD)] {
        let shown = printer.capped(side, HUNK_LINES);
        for line in shown {
            let line =
                if is_single { line.trim_start().into() } else { line.replace('\t', "    ") };
            let line = plain(&shorten(&line, LINE_CHARACTERS));
            lines.push(format!("  {style}{sign} {line}{style:#}"));
        }
        if shown.len() < side.len() {
            lines.push(format!("  {sign} ... ({} in all)", counted(side.len(), "line")));
        }
    }
    lines
}

pub fn object_of(printer: &Printer, plan: &Plan, report: Option<&Report>) -> Value {
    let change = |(step, hunk): &(&Step, &Hunk)| {
        let file = path_of(printer, step, report.is_some());
        let before = hunk.before.join("\n");
        let after = hunk.after.join("\n");
        json!({"file": file, "line": hunk.line, "before": before, "after": after})
    };
    let relocation = |step: &Step| {
        let [from, to] = ends_of(printer, step);
        json!({"from": from, "to": to})
    };
    let hunks = hunks(plan);
    let mut object = json!({
        "status": if report.is_some() { "applied" } else { "preview" },
        "scope": {"files": plan.steps.len(), "edits": edits(plan)},
        "count": hunks.len(),
        "changes": printer.capped(&hunks, LISTED).iter().map(change).collect::<Value>(),
        "moves": plan.steps.iter().filter(|step| !step.stays()).map(relocation).collect::<Value>(),
    });
    if let Some(Report { text, diagnostics, .. }) = report {
        object = merged(object, json!({"report": text, "diagnostics": diagnostics}));
    }
    object
}
