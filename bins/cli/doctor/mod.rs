//! `lsphook doctor`: walks the way from a harness to a server, and names what blocks it.
//! It mends nothing, and writes nothing into the project.

mod broker;
mod chart;
mod checks;
mod conformance;
mod harnesses;
mod languages;
mod settings;

use std::process::ExitCode;
use std::thread;
use std::time::Instant;

use anyhow::Result;
use chart::Chart;
use lsphook_workspace::config::Loader;
use lsphook_workspace::files::workspace::Workspace;

use super::Globals;
use super::output::{self, progress};

/// What every part of the examination looks at.
struct Patient<'a> {
    globals: &'a Globals,
    workspace: Workspace,
    loader: Loader,
    deadline: Instant,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// In place of the usual examination, put this server through the conformance test
    #[arg(long, value_name = "SERVER")]
    conform: Option<String>,
    /// The test's project, for a language that has none built in
    #[arg(long, value_name = "FILE", requires = "conform")]
    sample: Option<std::path::PathBuf>,
}

pub fn run(arguments: &Arguments, globals: &Globals) -> Result<ExitCode> {
    if globals.server_cmd.is_some() {
        let why = "doctor tries the servers that hooks would run, so --server-cmd does not apply";
        return Err(output::Failure::usage(why).into());
    }
    if let Some(server) = &arguments.conform {
        return conformance::run(server, arguments.sample.as_deref(), globals);
    }
    let deadline = Instant::now() + globals.timeout;
    let workspace = globals.workspace()?;
    let loader = lsphook_languages::load_config(&workspace);
    let patient = Patient { globals, workspace, loader, deadline };

    let (broker, languages) = thread::scope(|scope| {
        let broker = scope.spawn(|| broker::examine(&patient));
        let languages = languages::examine(&patient);
        progress("Waiting for the broker");
        (broker.join().expect("the examination does not panic"), languages)
    });
    progress("");
    let chart = Chart {
        workspace: patient.workspace.root.clone(),
        configuration: settings::examine(&patient),
        broker,
        harnesses: harnesses::examine(&patient)?,
        languages: languages?,
        checks: checks::examine(&patient),
    };
    if globals.json {
        output::json(&chart.as_json())
    } else {
        chart.print()
    }
    Ok(if chart.problems() == 0 { ExitCode::SUCCESS } else { output::FAILED.into() })
}
