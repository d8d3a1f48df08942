//! Shows a change, and with `--apply` writes it from this process and tells the errors it caused.

use anyhow::{Result, bail};
use lsphook_model::event::{Call, EventKind, OldText, Report, Write};
use lsphook_model::finding::{Diagnostic, Severity};
use lsphook_model::plain::{counted, plain};
use lsphook_model::text::words;
use lsphook_nav::edit::{Journal, Receipt, Step};
use lsphook_nav::{Change, Offer, Plan};
use lsphook_workspace::files::text;
use serde_json::{Value, json};

use super::diff::{diff, object_of, scope};
use super::printer::{LISTED, Printer, merged};
use crate::cli::link::Link;
use crate::cli::output::{self, Failure};

/// What a change is called, before and after it is made. `{}` in `object` is its own name.
pub struct Wording {
    pub verb: &'static str,
    pub done: &'static str,
    pub object: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writing {
    Preview,
    Anyway,
    /// It must leave the program as sound as it was, or is not kept.
    IfHarmless,
}

pub struct Editor<'a> {
    pub printer: &'a Printer<'a>,
    pub link: &'a Link,
    pub journal: Journal,
}

impl Editor<'_> {
    pub fn change(&self, wording: &Wording, change: &Change, writing: Writing) -> Result<()> {
        let printer = self.printer;
        let plan = &change.plan;
        let Wording { verb, done, .. } = wording;
        let object = wording.object.replacen("{}", &change.name, 1);
        let doubtful: Vec<_> =
            change.leftovers.iter().filter(|leftover| leftover.is_code).cloned().collect();
        let doubts = doubtful.len();
        let places = format!("the change may break {}", counted(doubts, "place"));
        let report = match writing {
            Writing::Preview => None,
            Writing::Anyway => Some(self.commit(plan)?),
            Writing::IfHarmless if doubts > 0 => {
                let message =
                    format!("nothing was written: {places}. Mend them first, or add --force");
                return Err(printer.stop(message, &doubtful));
            }
            Writing::IfHarmless => Some(self.write_if_harmless(change)?),
        };
        let title = match report {
            _ if plan.steps.is_empty() => format!("nothing to change: {verb} {object}."),
            Some(_) => format!("{done} {object}: {}.", scope(plan)),
            None => {
                format!("preview, nothing written (add --apply): {verb} {object}: {}.", scope(plan))
            }
        };
        let mut lines = vec![plain(&title)];
        lines.extend(diff(printer, plan, report.is_some()));
        lines.extend(change.notes.iter().map(|note| format!("note: {}", plain(note))));
        let object =
            merged(object_of(printer, plan, report.as_ref()), json!({"notes": change.notes}));
        printer.finish(lines, object, Some(&change.leftovers));
        self.tell(plan, report, (doubts > 0).then_some(places));
        Ok(())
    }

    pub fn undo(&self) -> Result<()> {
        let printer = self.printer;
        let undo = self.journal.last_change()?;
        let plan = &undo.plan;
        let ((), report) = self.write(plan, || self.journal.undo(&undo))?;
        let mut lines = vec![format!("undid the last change: {}.", scope(plan))];
        lines.extend(diff(printer, plan, true));
        printer.finish(lines, object_of(printer, plan, Some(&report)), None);
        self.tell(plan, Some(report), None);
        Ok(())
    }

    pub fn fixes(
        &self,
        place: &str,
        findings: &[String],
        offers: &[Offer],
        apply: Option<usize>,
    ) -> Result<()> {
        if findings.is_empty() {
            let gaps: String =
                self.printer.gaps.iter().map(|gap| format!("; {}", plain(gap))).collect();
            bail!("there is no error or warning at {place}{gaps}");
        } else if offers.is_empty() {
            let message =
                format!("no quick fix is offered at {place} for: {}", plain(&findings.join("; ")));
            bail!(Failure { message, data: json!({"findings": findings}), code: output::FAILED });
        }
        self.offer(["fix", "fixes"], place, findings, offers, apply)
    }

    /// Lists the offers, or writes the one with this number.
    pub fn offer(
        &self,
        [noun, nouns]: [&str; 2],
        place: &str,
        findings: &[String],
        offers: &[Offer],
        apply: Option<usize>,
    ) -> Result<()> {
        let printer = self.printer;
        if let Some(number) = apply {
            let Some(Offer { title, plan, .. }) =
                number.checked_sub(1).and_then(|index| offers.get(index))
            else {
                bail!(
                    "there is no {noun} {number} at {place}; they are numbered 1 to {}",
                    offers.len()
                );
            };
            let report = self.commit(plan)?;
            let mut lines =
                vec![format!("applied {noun} {number}, {}: {}.", plain(title), scope(plan))];
            lines.extend(diff(printer, plan, true));
            printer.finish(
                lines,
                merged(object_of(printer, plan, Some(&report)), json!({"title": title})),
                None,
            );
            self.tell(plan, Some(report), None);
            return Ok(());
        }
        let count = offers.len();
        let name = if count == 1 { noun } else { nouns };
        let mut lines =
            vec![format!("{count} {name} at {place}, nothing written (add --apply N):")];
        let numbered: Vec<_> = (1..).zip(offers).collect();
        lines.extend(printer.list(
            &numbered,
            LISTED,
            |(number, Offer { title, finding, plan })| {
                let title = plain(&format!("{number}. {title}  [{}]", findings[*finding]));
                [vec![title], diff(printer, plan, false)].concat().join("\n")
            },
        ));
        let one = |(number, offer): &(usize, &Offer)| {
            let about =
                json!({"number": number, "title": offer.title, "finding": findings[offer.finding]});
            merged(about, object_of(printer, &offer.plan, None))
        };
        let listed: Value = printer.capped(&numbered, LISTED).iter().map(one).collect();
        printer.finish(lines, json!({"status": "preview", "count": count, nouns: listed}), None);
        Ok(())
    }

    fn commit(&self, plan: &Plan) -> Result<Report> {
        if plan.steps.is_empty() {
            return Ok(Report::default());
        }
        let (_, report) = self.write(plan, || self.journal.commit(plan))?;
        Ok(report)
    }

    /// The project's checks judge the change on disk, where they can see it.
    fn write_if_harmless(&self, change: &Change) -> Result<Report> {
        let plan = &change.plan;
        if plan.steps.is_empty() {
            return Ok(Report::default());
        }
        // What earlier edits have caused must not pass for this one's doing.
        let earlier = self.link.announce(EventKind::After, &Call::default())?.text;
        let (receipt, mut report) = self.write(plan, || self.journal.commit(plan))?;
        // An error that holds no turn, as in a file that the checks leave out, still shows that code broke.
        let has_new_error = report.text.contains(" new error")
            && report.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
        let is_harmful = (has_new_error || report.failing > 0)
            && !only_awaits_uses(&report, &change.new_parameters);
        report.text = [report.text.as_str(), &earlier].join("\n").trim().to_owned();
        if !is_harmful {
            return Ok(report);
        }
        let message = match self.roll_back(receipt) {
            Ok(()) => {
                report.text = report.text.replacen("lsphook: the change was applied. ", "", 1);
                "nothing was kept: the change causes errors. Add --force to keep it with them"
                    .into()
            }
            Err(error) => format!(
                "the change causes errors, which stand: it could not be rolled back ({error:#})"
            ),
        };
        if !self.printer.globals.json {
            output::line(&report.text);
        }
        let data = json!({"report": report.text, "diagnostics": report.diagnostics});
        bail!(Failure { message, data, code: output::FAILED })
    }

    fn roll_back(&self, receipt: Receipt) -> Result<()> {
        let undo = receipt.into_undo();
        self.write(&undo.plan, || self.journal.undo(&undo))?;
        Ok(())
    }

    fn write<T>(&self, plan: &Plan, commit: impl FnOnce() -> Result<T>) -> Result<(T, Report)> {
        let write_of = |step: &Step| {
            let old_text = match step.origin().map(|origin| text::read(origin)) {
                Some(Ok(text)) => OldText::Whole(text.as_str().to_owned()),
                Some(Err(_)) => OldText::Unknown,
                None => OldText::Absent,
            };
            let moved_from = step.origin().filter(|_| !step.stays() && step.to.is_some()).cloned();
            Some(Write { path: step.paths().last()?.clone(), moved_from, old_text })
        };
        self.link.reporting(plan.steps.iter().filter_map(write_of).collect(), commit)
    }

    /// `doubt` is why no errors would be too much to promise.
    fn tell(&self, plan: &Plan, report: Option<Report>, doubt: Option<String>) {
        let Some(report) = report else { return };
        if self.printer.globals.json || plan.steps.is_empty() {
            return;
        }
        match doubt {
            _ if !report.text.is_empty() => output::line(report.text.trim_end()),
            Some(doubt) => output::line(format!("not confirmed: {doubt}.")),
            None => output::line("no new errors."),
        }
    }
}

/// Whether all that the checks found is that new parameters are unused. That is told, but it is no
/// reason to roll back, since a body cannot use a parameter before it has one.
fn only_awaits_uses(report: &Report, parameters: &[String]) -> bool {
    const SIGNS: [&str; 5] = ["unused", "never read", "never used", "not used", "not accessed"];
    let is_about_one = |diagnostic: &Diagnostic| {
        let message = diagnostic.message.to_lowercase();
        SIGNS.iter().any(|sign| message.contains(sign))
            && words(&diagnostic.message).any(|word| parameters.iter().any(|name| name == word))
    };
    report.diagnostics.len() >= report.failing && report.diagnostics.iter().all(is_about_one)
}
