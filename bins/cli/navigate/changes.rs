//! Shows a change, and with `--apply` writes it from this process and tells the errors it caused.

use anyhow::{Result, bail};
use lsphook_core::event::{OldText, Report, Write};
use lsphook_core::nav::edit::{Hunk, Step};
use lsphook_core::nav::{Change, Offer, Plan, Question};
use lsphook_core::report::{counted, plain, shorten};
use lsphook_core::text::{self, margin};
use serde_json::{Value, json};

use super::printer::{LISTED, Printer, merged};
use crate::cli::link::Link;
use crate::cli::output::{self, BAD, Failure, GOOD};

/// The most lines that one side of one hunk shows.
const HUNK_LINES: usize = 40;
const LINE_CHARACTERS: usize = 200;

pub fn change(
    printer: &Printer,
    link: &Link,
    question: &Question,
    change: &Change,
    apply: bool,
) -> Result<()> {
    let name = &change.name;
    let (verb, done, object) = match question {
        Question::Rename(_, new) => ("rename", "renamed", format!("{name} to {new}")),
        Question::Move { old, new } => {
            ("move", "moved", format!("{} to {}", printer.path(old), printer.path(new)))
        }
        Question::Format(file) => {
            ("format", "formatted", format!("{} with {name}", printer.path(file)))
        }
        _ => ("replace", "replaced", name.clone()),
    };
    let report = apply.then(|| write(printer, link, &change.plan)).transpose()?;
    let title = match report {
        _ if change.plan.steps.is_empty() => format!("nothing to change: {verb} {object}."),
        Some(_) => format!("{done} {object}: {}.", scope(&change.plan)),
        None => format!(
            "preview, nothing written (add --apply): {verb} {object}: {}.",
            scope(&change.plan)
        ),
    };
    let mut lines = vec![plain(&title)];
    lines.extend(diff(printer, &change.plan, apply));
    lines.extend(change.notes.iter().map(|note| format!("note: {}", plain(note))));
    let object =
        merged(object_of(printer, &change.plan, report.as_ref()), json!({"notes": change.notes}));
    printer.finish(lines, object, Some(&change.leftovers));
    tell(printer, &change.plan, report);
    Ok(())
}

pub fn fixes(
    printer: &Printer,
    link: &Link,
    place: &str,
    findings: &[String],
    offers: Vec<Offer>,
    apply: Option<usize>,
) -> Result<()> {
    let place = plain(place);
    if findings.is_empty() {
        let gaps: String = printer.gaps.iter().map(|gap| format!("; {}", plain(gap))).collect();
        bail!("there is no error or warning at {place}{gaps}");
    } else if offers.is_empty() {
        let message =
            format!("no quick fix is offered at {place} for: {}", plain(&findings.join("; ")));
        bail!(Failure { message, data: json!({"findings": findings}), code: output::FAILED });
    }
    if let Some(number) = apply {
        let Some(Offer { title, plan, .. }) = number.checked_sub(1).and_then(|it| offers.get(it))
        else {
            bail!("there is no fix {number} at {place}; they are numbered 1 to {}", offers.len());
        };
        let report = write(printer, link, plan)?;
        let mut lines = vec![format!("applied fix {number}, {}: {}.", plain(title), scope(plan))];
        lines.extend(diff(printer, plan, true));
        printer.finish(
            lines,
            merged(object_of(printer, plan, Some(&report)), json!({"title": title})),
            None,
        );
        tell(printer, plan, Some(report));
        return Ok(());
    }
    let noun = if offers.len() == 1 { "fix" } else { "fixes" };
    let mut lines =
        vec![format!("{} {noun} at {place}, nothing written (add --apply N):", offers.len())];
    let numbered: Vec<_> = (1..).zip(&offers).collect();
    lines.extend(printer.list(&numbered, LISTED, |(number, Offer { title, finding, plan })| {
        let title = plain(&format!("{number}. {title}  [{}]", findings[*finding]));
        [vec![title], diff(printer, plan, false)].concat().join("\n")
    }));
    let one = |(number, offer): &(usize, &Offer)| {
        let about =
            json!({"number": number, "title": offer.title, "finding": findings[offer.finding]});
        merged(about, object_of(printer, &offer.plan, None))
    };
    let listed: Value = printer.capped(&numbered, LISTED).iter().map(one).collect();
    printer.finish(
        lines,
        json!({"status": "preview", "count": offers.len(), "fixes": listed}),
        None,
    );
    Ok(())
}

fn write(printer: &Printer, link: &Link, plan: &Plan) -> Result<Report> {
    if plan.steps.is_empty() {
        return Ok(Report::default());
    }
    let write_of = |step: &Step| {
        let old_text = match step.origin().map(|origin| text::read(origin)) {
            Some(Ok(text)) => OldText::Whole(text.as_str().to_owned()),
            Some(Err(_)) => OldText::Unknown,
            None => OldText::Absent,
        };
        let moved_from = step.origin().filter(|_| !step.stays() && step.to.is_some()).cloned();
        Some(Write { path: step.paths().last()?.clone(), moved_from, old_text })
    };
    let writes = plan.steps.iter().filter_map(write_of).collect();
    Ok(link.reporting(writes, || plan.commit(printer.workspace))?.1)
}

fn tell(printer: &Printer, plan: &Plan, report: Option<Report>) {
    if let Some(report) = report.filter(|_| !printer.globals.json && !plan.steps.is_empty()) {
        output::line(if report.text.is_empty() {
            "no new errors."
        } else {
            report.text.trim_end()
        });
    }
}

fn scope(plan: &Plan) -> String {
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

fn diff(printer: &Printer, plan: &Plan, applied: bool) -> Vec<String> {
    let relocated: Vec<_> = plan.steps.iter().filter(|step| !step.stays()).collect();
    let mut lines = printer.list(&relocated, LISTED, |step| {
        let [from, to] =
            [step.origin(), step.to.as_ref()].map(|it| it.map(|path| printer.path(path)));
        plain(&match (from, to) {
            (Some(from), Some(to)) => format!("{from} -> {to}"),
            (Some(from), None) => format!("{from} is deleted"),
            (None, to) => format!("{} is new", to.unwrap_or_default()),
        })
    });
    lines.extend(printer.list(&hunks(plan), LISTED, |(step, hunk)| {
        let place = plain(&format!("{}:{}:", path_of(printer, step, applied), hunk.line));
        [vec![place], hunk_lines(printer, hunk)].concat().join("\n")
    }));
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

fn object_of(printer: &Printer, plan: &Plan, report: Option<&Report>) -> Value {
    let change = |(step, hunk): &(&Step, &Hunk)| {
        let file = path_of(printer, step, report.is_some());
        let (before, after) = (hunk.before.join("\n"), hunk.after.join("\n"));
        json!({"file": file, "line": hunk.line, "before": before, "after": after})
    };
    let relocation = |step: &Step| {
        let [from, to] =
            [step.origin(), step.to.as_ref()].map(|it| it.map(|path| printer.path(path)));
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
