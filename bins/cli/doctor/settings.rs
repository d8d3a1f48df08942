//! What in the workspace's own set-up keeps every hook quiet.

use lsphook_workspace::config::Config;
use lsphook_workspace::config::schema::Heading;
use lsphook_workspace::config::{Loader, Origin};
use lsphook_workspace::platform::{Confining, Watcher};
use serde_json::json;

use super::Patient;
use super::chart::{Entry, Remark};

pub fn examine(Patient { workspace, loader, .. }: &Patient) -> Entry {
    let files = loader.user_file().cloned().into_iter().chain([loader.project_file()]);
    let files: Vec<_> = files.filter(|file| file.exists()).map(|file| file.to_string()).collect();
    let summary = if files.is_empty() { "the defaults".into() } else { files.join(", ") };
    let mut entry = Entry::new("configuration", summary);
    let (config, muted) = (loader.config(), workspace.mute_file().exists());
    entry.facts = json!({
        "files": files,
        "muted": muted,
        "trusted": config.trust.covers_project(),
        "restricted": config.restricted,
    });

    let (state, meaning) = confinement(config);
    let changes =
        if config.broker.watch && Watcher::new().is_some() { "watched" } else { "walked" };
    (entry.facts["confinement"], entry.facts["changes"]) = (state.into(), changes.into());
    if config.lacks_confinement && matches!(config.confining, Confining::Broken(_)) {
        let remedy = "run `lsphook trust` in each project whose code may run with your rights";
        entry.remarks.push(Remark::note("confinement", meaning.clone(), remedy));
    }
    entry.details = vec![("confinement", meaning), ("changes", format!("the files are {changes}"))];
    for message in loader.problems() {
        entry.remarks.push(if loader.mistakes().any(|mistake| mistake == message) {
            Remark::problem("configuration", message, "correct the file, which is ignored as it is")
        } else {
            let kind = if config.trust.covers_project() { "configuration" } else { "untrusted" };
            Remark::from_message(kind, message, "run `lsphook trust`")
        });
    }
    if muted {
        let cause = "this workspace is muted, so the hooks say nothing";
        entry.remarks.push(Remark::problem("muted", cause, "run `lsphook unmute`"));
    }
    let policy = &config.policy;
    if policy.end_of_turn_only {
        let keys = policy_keys(loader, &["end_of_turn_only", "stop_check"]);
        let remedy = "remove `end_of_turn_only` to have each edit reported";
        entry.remarks.push(if policy.stop_check {
            Remark::note("policy", format!("nothing is told until a turn ends: {keys}"), remedy)
        } else {
            let cause = format!("nothing is told during a turn or at its end: {keys}");
            Remark::problem("policy", cause, "remove either setting")
        });
    } else if policy.write_budget.is_zero() {
        let keys = policy_keys(loader, &["write_budget_ms"]);
        let cause = format!("no hook waits for a server, so errors arrive a step late: {keys}");
        entry.remarks.push(Remark::note("policy", cause, "raise or remove that setting"));
    }
    entry
}

fn confinement(config: &Config) -> (&'static str, String) {
    let rule = "so a program inside the workspace needs `lsphook trust`";
    match &config.confining {
        Confining::Nothing => ("unavailable", format!("this system has none, {rule}")),
        Confining::Broken(how) => ("unavailable", format!("on this system {how}, {rule}")),
        _ if !config.confines => ("off", format!("turned off, {rule}")),
        Confining::ButForSignals => {
            ("partial", "files and sockets; this kernel cannot restrict signals".into())
        }
        Confining::Whole => ("whole", "files, sockets and signals".into()),
    }
}

/// Those of these keys that a file sets, each with its value and its place.
pub fn policy_keys(loader: &Loader, keys: &[&str]) -> String {
    let given = loader.given().filter(|setting| {
        setting.section == Heading::Policy
            && setting.origin != Origin::BuiltIn
            && keys.contains(&setting.key)
    });
    let given =
        given.map(|setting| format!("`{} = {}` at {}", setting.key, setting.value, setting.origin));
    given.collect::<Vec<_>>().join(" and ")
}
