//! `lsphook check`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use lsphook_broker::check::{CheckRequest, Checked, Unchecked};
use lsphook_broker::wire::{Command, Response};
use lsphook_engine::report::{Listed, first_few};
use lsphook_model::finding::Severity;
use lsphook_model::path::AbsPath;
use lsphook_model::plain::{counted, plain};
use lsphook_workspace::files::workspace::Workspace;
use serde_json::{Value, json};

use super::Globals;
use super::link::{Link, unexpected};
use super::output::{self, BAD, DOUBTFUL, FAILED, Failure, GOOD, UNCHECKED};

const USUAL_LIMIT: usize = 200;

#[derive(Args)]
pub struct Arguments {
    paths: Vec<PathBuf>,
    /// Only the errors that the work tree adds to this git revision
    #[arg(long, value_name = "REV")]
    since: Option<String>,
}

pub fn run(arguments: Arguments, globals: &Globals) -> Result<ExitCode> {
    let could_not = |error: anyhow::Error| match error.downcast::<Failure>() {
        Ok(failure) => failure,
        Err(error) => Failure { message: format!("{error:#}"), data: Value::Null, code: UNCHECKED },
    };
    let checked = check(arguments, globals).map_err(could_not)?;
    if let Ok(workspace) = globals.workspace()
        && !checked.unchecked.is_empty()
    {
        // They may be why.
        lsphook_languages::load_config(&workspace)
            .problems()
            .iter()
            .for_each(|it| output::remark(format_args!("lsphook: {}", plain(it))));
    }
    checked.trace.iter().filter(|_| globals.debug).for_each(output::remark);
    let findings = &checked.listing.findings;
    let errors =
        findings.iter().filter(|listed| listed.diagnostic.severity == Severity::Error).count();
    let shown = &findings[..findings.len().min(globals.limit_or(USUAL_LIMIT))];
    let is_complete = checked.unchecked.iter().all(|unchecked| unchecked.minor)
        && (checked.files > 0 || checked.unchecked.is_empty());
    if globals.json {
        output::json(&json!({
            "diagnostics": shown.iter().map(as_json).collect::<Vec<_>>(),
            "count": findings.len(),
            "errors": errors,
            "warnings": findings.len() - errors,
            "files": checked.files,
            "complete": is_complete,
            "unconfirmed": checked.listing.unconfirmed,
            "unchecked": checked.unchecked,
        }));
    } else {
        for Listed { text, raw, .. } in shown {
            output::line(text.replacen(": error:", &format!(": {BAD}error{BAD:#}:"), 1).replacen(
                ": warning:",
                &format!(": {DOUBTFUL}warning{DOUBTFUL:#}:"),
                1,
            ));
            raw.iter().for_each(|raw| output::line(format_args!("    {}", plain(raw))));
        }
        checked.unchecked.iter().for_each(print_unchecked);
        print_totals(&checked, errors, shown.len());
    }
    Ok(ExitCode::from(match (errors, is_complete) {
        (1.., _) => FAILED,
        (0, false) => UNCHECKED,
        (0, true) => 0,
    }))
}

/// A path elsewhere is checked by its own workspace's engine.
fn check(arguments: Arguments, globals: &Globals) -> Result<Checked> {
    let (home, folder) = (globals.workspace()?, globals.cwd()?.canonical());
    let mut groups: Vec<(Workspace, Vec<AbsPath>)> = Vec::new();
    for given in &arguments.paths {
        let base = if globals.workspace.is_some() && !folder.join(given).exists() {
            &home.root
        } else {
            &folder
        };
        let path = base.join(given).canonical();
        anyhow::ensure!(
            path.exists(),
            "there is no file or folder {}",
            plain(&given.to_string_lossy())
        );
        let workspace = home.runtime.workspace_of_file(&path, &home);
        match groups.iter_mut().find(|(known, _)| known.root == workspace.root) {
            Some((_, paths)) => paths.push(path),
            None => groups.push((workspace, vec![path])),
        }
    }
    if groups.is_empty() {
        groups.push((home.clone(), vec![home.root.clone()]));
    }
    let folder = if globals.workspace.is_some() && !folder.starts_with(&home.root) {
        home.root
    } else {
        folder
    };
    let mut all = Checked::default();
    for (workspace, paths) in groups {
        let request = CheckRequest {
            paths,
            since: arguments.since.clone(),
            folder: folder.clone(),
            timeout: globals.timeout,
            raw: globals.raw,
        };
        match Link::to(workspace, globals)?.ask(Command::Check(request))? {
            Response::Checked(checked) => all.absorb(checked),
            other => return Err(unexpected(&other)),
        }
    }
    Ok(all)
}

fn as_json(listed: &Listed) -> Value {
    let mut value = json!(listed.diagnostic);
    if let Some(raw) = &listed.raw {
        value["raw"] = serde_json::from_str(raw).unwrap_or_default();
    }
    value
}

fn print_unchecked(Unchecked { files, reason, .. }: &Unchecked) {
    let names = first_few(files.iter().cloned());
    output::line(format_args!("{DOUBTFUL}not checked:{DOUBTFUL:#} {names} ({reason})"));
}

fn print_totals(checked: &Checked, errors: usize, shown: usize) {
    let total = checked.listing.findings.len();
    let (files, doubt) = (
        counted(checked.files, "file"),
        if checked.listing.unconfirmed { " (unconfirmed)" } else { "" },
    );
    if total > 0 {
        let rest = if shown < total {
            format!("; {} more not shown (--limit 0 shows all)", total - shown)
        } else {
            String::new()
        };
        output::line(format_args!(
            "{} and {} in {files} checked{doubt}{rest}.",
            counted(errors, "error"),
            counted(total - errors, "warning")
        ));
    } else if checked.files > 0 || checked.unchecked.is_empty() {
        output::line(format_args!("{GOOD}No errors{GOOD:#} in {files} checked{doubt}."));
    }
}
