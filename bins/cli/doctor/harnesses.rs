//! Whether each harness would run our hooks, and whether one ever has. Being installed is never
//! taken for having fired.

use std::fs;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use lsphook_adapters::Harness;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::counted;
use lsphook_workspace::files::workspace::Runtime;
use serde_json::json;

use super::Patient;
use super::chart::{Entry, Remark};
use crate::install::status::{Installed, Scope, Status};
use crate::install::{HooksDir, Installer, Kind, Package, Places, Problem};
use crate::program;

/// Where the plugin looks for `lsphook` besides PATH, under the home folder.
const PLUGINS_PROGRAMS: [&str; 2] = [".local/bin/lsphook", ".cargo/bin/lsphook"];
/// An older failure of a hook says nothing about the present.
const RECENT: Duration = Duration::from_secs(24 * 3600);

pub fn examine(Patient { workspace, .. }: &Patient) -> Result<Vec<Entry>> {
    let installer = Installer::new()?;
    let project = Some(&workspace.root).filter(|_| workspace.may_crawl());
    let statuses = Harness::ALL.map(|harness| (harness, installer.status(harness, project)));
    let has_hooks = statuses.iter().any(|(_, status)| !status.installed.is_empty());
    let mut entries = Vec::new();
    for (harness, status) in statuses {
        let fired = last_fired(&workspace.runtime, harness);
        let mut entry = if status.present || !status.installed.is_empty() {
            describe(&status, fired, has_hooks, &installer.places)
        } else {
            Entry::default()
        };
        let seconds = fired.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        entry.facts = json!({
            "harness": status.harness,
            "present": status.present,
            "installed": status.installed,
            "trust": status.trust,
            "last_fired": seconds.map(|since| since.as_secs()),
        });
        entries.push(entry);
    }
    if entries.iter().all(|entry| entry.summary.is_empty()) {
        let cause = format!("none of {} is here", Harness::ALL.map(Harness::name).join(", "));
        let remark = Remark::note("no_harness", cause, "once you have one, run `lsphook install`");
        let entry = Entry::new("hooks", "no harness is on PATH or has settings");
        entries.push(Entry { remarks: vec![remark], ..entry });
    }
    entries.extend(recent_failure(&workspace.runtime));
    Ok(entries)
}

/// `has_hooks` if any harness has them. One without them is then the user's choice.
fn describe(status: &Status, fired: Option<SystemTime>, has_hooks: bool, places: &Places) -> Entry {
    let name = status.harness;
    let trusted = !status.trust.is_empty()
        && !status.problems.iter().any(|problem| problem.kind == Kind::Untrusted);
    let state = match (status.installed.is_empty(), trusted) {
        (true, _) => "hooks not installed",
        (false, true) => "hooks installed and trusted",
        (false, false) => "hooks installed",
    };
    let firing = match fired {
        Some(time) => format!("; last fired {}", ago(time)),
        None if status.installed.is_empty() => String::new(),
        None => "; not seen firing yet".into(),
    };
    let mut entry = Entry::new(name, format!("{state}{firing}"));
    let install = format!("run `lsphook install --harness {name}`");
    if status.installed.is_empty() {
        let cause =
            format!("{name} is on this machine, but lsphook's hooks are not installed in it");
        entry.remarks.push(Remark::problem("not_installed", cause, &install).grave_if(!has_hooks));
    }
    entry.remarks.extend(status.problems.iter().map(remark_on));
    for installed in &status.installed {
        let label = match installed.scope {
            Scope::User => "user",
            Scope::Project => "project",
            Scope::Plugin => "plugin",
        };
        let files: Vec<_> = installed.files.iter().map(AbsPath::to_string).collect();
        entry.details.push((label, files.join(", ")));
        entry.remarks.extend(remark_on_binaries(installed, places, &install));
    }
    if fired.is_none()
        && !status.installed.is_empty()
        && entry.remarks.iter().all(|remark| !remark.is_problem)
    {
        let cause = format!("{name} has never run one of the hooks");
        let remedy = format!("start a new {name} session and have it edit a file; then ask again");
        entry.remarks.push(Remark::note("never_fired", cause, remedy));
    }
    entry
}

fn remark_on(Problem { kind, cause, remedy }: &Problem) -> Remark {
    Remark::problem(json!(kind).as_str().unwrap_or_default(), cause, remedy)
}

/// What the settings cannot show.
fn remark_on_binaries(installed: &Installed, places: &Places, install: &str) -> Option<Remark> {
    let Some(folder) = &installed.hooks_dir else {
        let is_found = program::is_on_path()
            || PLUGINS_PROGRAMS.iter().any(|path| which::which(places.home.join(path)).is_ok());
        let cause = "the plugin finds no `lsphook` on PATH, so it does nothing";
        let remedy = "link lsphook into ~/.local/bin";
        return (!is_found).then(|| Remark::problem("missing_binary", cause, remedy));
    };
    let cannot_run = |hook: &AbsPath| hook.is_file() && which::which(hook).is_err();
    if let Some(hook) = HooksDir(folder.clone()).binaries().find(cannot_run) {
        let cause = format!("the hook binary {hook} is not executable");
        return Some(Remark::problem("missing_binary", cause, "restore its mode with `chmod +x`"));
    }
    if Package::running().is_some_and(|package| package.has_copy_in(folder)) {
        return None;
    }
    let ours = HooksDir::locate().ok()?.0;
    (folder.is_dir() && folder.canonical() != ours).then(|| {
        let cause = format!("the hooks run the lsphook in {folder}, not this one in {ours}");
        Remark::note("other_copy", cause, format!("to use this one, {install}"))
    })
}

/// A failure is a problem until a hook fires after it.
fn recent_failure(runtime: &Runtime) -> Option<Entry> {
    let log = runtime.hook_log();
    let failed = modified(&log).filter(|time| time.elapsed().unwrap_or_default() < RECENT)?;
    let text = String::from_utf8_lossy(&fs::read(&log).ok()?).into_owned();
    let (_, last) = text.lines().next_back()?.split_once(" WARN ")?;
    let is_latest = Harness::ALL.iter().all(|other| last_fired(runtime, *other) <= Some(failed));
    let remedy =
        "if it recurs, `lsphook logs` has each failure, and `lsphook install` renews the hooks";
    let remarks = vec![Remark::problem("hook_failed", last, remedy).grave_if(is_latest)];
    let since = if is_latest { "none has fired since" } else { "others have fired since" };
    Some(Entry { remarks, ..Entry::new("hooks", format!("one failed {}; {since}", ago(failed))) })
}

fn last_fired(runtime: &Runtime, harness: Harness) -> Option<SystemTime> {
    modified(&runtime.fired_dir().join(harness.name()))
}

fn modified(file: &AbsPath) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn ago(time: SystemTime) -> String {
    let seconds = time.elapsed().unwrap_or_default().as_secs() as usize;
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    match units.into_iter().find(|(length, _)| seconds >= *length) {
        Some((length, unit)) => format!("{} ago", counted(seconds / length, unit)),
        None => "under a minute ago".into(),
    }
}
