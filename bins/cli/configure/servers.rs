//! `lsphook servers`. The only place that ever installs one, and only when asked.

use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail};
use clap::Args;
use lsphook_model::path::AbsPath;
use lsphook_workspace::config::{CheckerSpec, Config, closest};
use serde::Serialize;
use serde_json::json;

use super::Setup;
use crate::cli::output::{self, DOUBTFUL, Failure, GOOD, STRONG};

#[derive(Args)]
pub struct Arguments {
    /// A server, or a language to install the preferred server of
    name: String,
    /// Print the command, and do not run it
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    languages: Vec<String>,
    extensions: &'a [String],
    root_markers: &'a [String],
    command: &'a [String],
    enabled: bool,
    verified: bool,
    installed: bool,
    program: Option<AbsPath>,
    /// Why it cannot run.
    problem: Option<String>,
    install: Option<String>,
}

pub(super) fn list(setup: &Setup) -> ExitCode {
    let config = setup.loader.config();
    let router = setup.router(config.clone());
    let mut rows = Vec::new();
    for spec in config.servers.iter().chain(&config.disabled_servers) {
        let found = router.locate(spec);
        rows.push(Row {
            name: &spec.name,
            languages: config.language_names(spec),
            extensions: &spec.extensions,
            root_markers: &spec.root_markers,
            command: &spec.command,
            enabled: spec.enabled,
            verified: spec.verified,
            installed: found.is_ok(),
            program: found.clone().ok(),
            problem: found.err(),
            install: spec.how_to_install(),
        });
    }
    if setup.globals.json {
        output::json(&json!({"servers": rows, "problems": setup.loader.problems()}));
        return ExitCode::SUCCESS;
    }

    let width = rows.iter().map(|row| row.name.len()).max().unwrap_or_default();
    let columns = |name: &str, languages: &str, verified: &str| {
        format!("{name:width$}  {languages:<22}  {verified:<8}")
    };
    output::line(format_args!(
        "{STRONG}{}  STATE{STRONG:#}",
        columns("SERVER", "LANGUAGES", "TESTED")
    ));
    for row in &rows {
        let state = match (&row.program, &row.problem) {
            _ if !row.enabled => "disabled".to_owned(),
            (Some(program), _) => format!("{GOOD}{program}{GOOD:#}"),
            (None, problem) => {
                let problem = problem.as_deref().unwrap_or_default();
                problem.strip_prefix(&format!("{} is ", row.name)).unwrap_or(problem).to_owned()
            }
        };
        let verified = if row.verified { "verified" } else { "untested" };
        output::line(format_args!(
            "{}  {state}",
            columns(row.name, &row.languages.join(", "), verified)
        ));
    }
    for problem in setup.loader.problems() {
        output::remark(format_args!("{DOUBTFUL}lsphook:{DOUBTFUL:#} {problem}"));
    }
    ExitCode::SUCCESS
}

pub(super) fn install(setup: &Setup, arguments: &Arguments) -> Result<ExitCode> {
    let config = setup.loader.config();
    let spec = named(config, &arguments.name)?;
    let (name, shown) = (&spec.name, spec.how_to_install());
    let Some((manager, args)) = spec.install.split_first() else {
        let hint = shown.unwrap_or_else(|| format!("give `install` in [servers.{name}]"));
        bail!("no one command installs {name} everywhere; {hint}");
    };
    let shown = shown.unwrap_or_default();
    if arguments.dry_run {
        if setup.globals.json {
            output::json(&json!({"name": name, "command": spec.install, "program": null}))
        } else {
            output::line(shown)
        }
        return Ok(ExitCode::SUCCESS);
    }

    let manager = (setup.router(config.clone()).users_program(manager))
        .with_context(|| format!("`{shown}` needs {manager}, which is not installed"))?;
    output::remark(format_args!("{STRONG}{shown}{STRONG:#}"));
    // Away from the project, whose files could redirect the package manager.
    let status = Command::new(&manager)
        .args(args)
        .current_dir(std::env::home_dir().unwrap_or_else(|| "/".into()))
        .stdout(Stdio::from(std::io::stderr()))
        .status()
        .with_context(|| format!("cannot run {manager}"))?;
    if !status.success() {
        bail!("`{shown}` failed ({status})");
    }
    let program = setup.router(config.clone()).locate(spec).map_err(|problem| {
        anyhow::anyhow!("`{shown}` succeeded, but is its folder on PATH? {problem}")
    })?;
    if setup.globals.json {
        output::json(&json!({"name": name, "command": spec.install, "program": program}))
    } else {
        output::line(format_args!("{name} is installed at {program}."))
    }
    Ok(ExitCode::SUCCESS)
}

fn named<'a>(config: &'a Config, name: &str) -> Result<&'a CheckerSpec, Failure> {
    let all = || config.servers.iter().chain(&config.disabled_servers).map(|spec| &**spec);
    let speaks = |spec: &&CheckerSpec| {
        config.language_names(spec).iter().any(|language| language.eq_ignore_ascii_case(name))
    };
    all()
        .find(|spec| spec.name.eq_ignore_ascii_case(name))
        .or_else(|| all().find(speaks))
        .ok_or_else(|| {
            let advice = closest(name, all().map(|spec| spec.name.as_str()))
                .map_or("`lsphook servers` lists them".into(), |near| {
                    format!("did you mean `{near}`?")
                });
            Failure::usage(format!("there is no server or language `{name}`; {advice}"))
        })
}
