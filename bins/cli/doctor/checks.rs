//! Which of the project's own checks apply, why, and what each last cost. None is run.

use std::sync::Arc;

use lsphook_checkers::probe;
use lsphook_checkers::routing::{Cause, Launch, Route, Router, Unavailable};
use lsphook_model::plain::counted;
use serde_json::json;

use super::Patient;
use super::chart::{Entry, Remark};
use crate::cli::plan::{self, Listing};
use lsphook_plan::Start;

pub fn examine(patient: &Patient) -> Vec<Entry> {
    let Patient { globals, workspace, loader, deadline } = patient;
    if !workspace.may_crawl() {
        return Vec::new();
    }
    let mut router =
        Router::of(workspace, loader.config().clone(), Arc::new(globals.environment()));
    let entry = |(route, files): (Route, usize)| match route {
        Route::Ready(launch) => ready(patient, &launch, files),
        Route::Unavailable(why) => unavailable(&why),
    };
    let mut entries: Vec<_> =
        probe::checks(workspace, &mut router, *deadline).into_iter().map(entry).collect();
    let (plan, states) = router.plan();
    entries.extend(summary(&Listing::new(&plan, &states)));
    entries
}

/// `None` for a project with no CI.
fn summary(listing: &Listing) -> Option<Entry> {
    if listing.start == Start::Configuration && listing.not_run.is_empty() {
        return None;
    }
    let gaps: Vec<_> = listing.not_run.iter().filter(|step| step.is_gap()).collect();
    let runs = counted(listing.commands.len(), "command");
    let mut entry =
        Entry::new("plan", format!("{runs} run, {} not run", counted(gaps.len(), "static step")));
    entry
        .details
        .extend(plan::remark_on_start(listing.start).map(|remark| ("note", remark.to_owned())));
    for gap in &gaps {
        entry.remarks.push(Remark::note(
            "not_run",
            gap.line(),
            "run it yourself; `lsphook plan` lists every step",
        ));
    }
    entry.facts = json!({
        "check": "plan",
        "state": "summary",
        "start": listing.start,
        "run": listing.commands.len(),
        "not_run": gaps.len(),
    });
    Some(entry)
}

fn ready(patient: &Patient, launch: &Launch, files: usize) -> Entry {
    let (name, cost) = (&launch.spec.name, launch.last_cost());
    let root = launch.root.relative_to(&patient.workspace.root).display();
    let mut entry =
        Entry::new(name, format!("{} in {root}, {}", counted(files, "file"), launch.reason));
    let how = if launch.is_confined() { "confined" } else { "with your own rights" };
    entry.details = vec![
        ("program", format!("{}, {how}", launch.program)),
        ("last run", cost.map_or("none yet".into(), |time| format!("{:.1} s", time.as_secs_f64()))),
    ];
    entry.details.extend(launch.toolchain.clone().map(|toolchain| ("with", toolchain)));
    let note =
        |remark: &String| Remark::note("stand_in", remark, "reinstall the project's own copy");
    entry.remarks = launch.remarks.iter().map(note).collect();
    entry.facts = json!({
        "check": name,
        "state": "applies",
        "reason": launch.reason,
        "files": files,
        "root": launch.root,
        "program": launch.program,
        "confined": launch.is_confined(),
        "last_ms": cost.map(|time| time.as_millis() as u64),
    });
    entry
}

fn unavailable(Unavailable { server, reason, cause }: &Unavailable) -> Entry {
    let kind = if *cause == Cause::Untrusted { "untrusted" } else { "no_check" };
    Entry {
        facts: json!({"check": server, "state": "unavailable", "reason": reason}),
        remarks: vec![Remark::from_message(kind, reason, "install what it needs")],
        ..Entry::new(server, "cannot run")
    }
}
