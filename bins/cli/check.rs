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
    // A check is left out where its table has a mistake, or waits for trust.
    if let Ok(workspace) = globals.workspace() {
        for problem in lsphook_languages::load_config(&workspace).problems() {
            output::remark(format_args!("lsphook: {}", plain(problem)));
        }
    }
    if globals.debug {
        for line in &checked.trace {
            output::remark(line);
        }
    }
    let findings = &checked.listing.findings;
    let shown = &findings[..findings.len().min(globals.limit_or(USUAL_LIMIT))];
    if globals.json {
        print_json(&checked, shown);
    } else {
        print_text(&checked, shown);
    }
    let code = if checked.failing().next().is_some() {
        FAILED
    } else if checked.gaps().next().is_some() {
        UNCHECKED
    } else {
        0
    };
    Ok(ExitCode::from(code))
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

fn is_error(listed: &Listed) -> bool {
    listed.diagnostic.severity == Severity::Error
}

fn print_json(checked: &Checked, shown: &[Listed]) {
    let mut diagnostics = Vec::new();
    for listed in shown {
        let mut diagnostic = json!(listed.diagnostic);
        diagnostic["fails"] = listed.fails.into();
        if let Some(raw) = &listed.raw {
            diagnostic["raw"] = serde_json::from_str(raw).unwrap_or_default();
        }
        diagnostics.push(diagnostic);
    }
    let findings = &checked.listing.findings;
    let errors = findings.iter().filter(|listed| is_error(listed)).count();
    output::json(&json!({
        "diagnostics": diagnostics,
        "count": findings.len(),
        "errors": errors,
        "warnings": findings.len() - errors,
        "failing": checked.failing().count(),
        "files": checked.files,
        "complete": checked.gaps().next().is_none(),
        "unconfirmed": checked.listing.unconfirmed,
        "unchecked": checked.unchecked,
    }));
}

fn print_text(checked: &Checked, shown: &[Listed]) {
    for Listed { text, raw, .. } in shown {
        let text = text.replacen(": error:", &format!(": {BAD}error{BAD:#}:"), 1);
        output::line(text.replacen(": warning:", &format!(": {DOUBTFUL}warning{DOUBTFUL:#}:"), 1));
        if let Some(raw) = raw {
            output::line(format_args!("    {}", plain(raw)));
        }
    }
    for remedy in &checked.listing.remedies {
        output::line(remedy);
    }
    for Unchecked { files, reason, .. } in &checked.unchecked {
        let names = first_few(files.iter().cloned());
        output::line(format_args!("{DOUBTFUL}not checked:{DOUBTFUL:#} {names} ({reason})"));
    }
    print_totals(checked, shown.len());
}

fn print_totals(checked: &Checked, shown: usize) {
    let findings = &checked.listing.findings;
    let files = counted(checked.files, "file");
    let doubt = if checked.listing.unconfirmed { " (unconfirmed)" } else { "" };
    if findings.is_empty() {
        if checked.files > 0 || checked.unchecked.is_empty() {
            output::line(format_args!("{GOOD}No errors{GOOD:#} in {files} checked{doubt}."));
        }
        return;
    }
    let errors = findings.iter().filter(|listed| is_error(listed)).count();
    let warnings = counted(findings.len() - errors, "warning");
    let mut line = format!("{} and {warnings} in {files} checked{doubt}", counted(errors, "error"));
    let failing_warnings = checked.failing().filter(|listed| !is_error(listed)).count();
    if failing_warnings > 0 {
        line += &format!("; the project's checks reject {}", counted(failing_warnings, "warning"));
    }
    if shown < findings.len() {
        line += &format!("; {} more not shown (--limit 0 shows all)", findings.len() - shown);
    }
    output::line(format_args!("{line}."));
}
