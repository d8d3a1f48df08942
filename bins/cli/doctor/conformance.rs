//! Puts one server, with no check beside it, through an agent's work in a temporary project. A
//! server is `verified` if it passes every part that its language's sample has.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use lsphook_model::path::AbsPath;
use lsphook_model::plain::plain;
use lsphook_workspace::config::{CheckerSpec, Loader, read_text};
use serde::Deserialize;
use serde_json::json;

use crate::cli::Globals;
use crate::cli::output::{self, BAD, GOOD};
use crate::cli::setup::stage::Stage;
use crate::install::HooksDir;

const SAMPLES: &str = include_str!("samples.toml");

/// Each edit is a text in `file`, and what takes its place.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sample {
    files: BTreeMap<String, String>,
    file: String,
    /// Breaks `file` itself.
    error: [String; 2],
    /// Breaks nothing, and moves the line of that error.
    harmless: [String; 2],
    /// Breaks only `caller`, which is never opened.
    signature: Option<[String; 2]>,
    caller: Option<String>,
}

pub fn run(name: &str, sample: Option<&Path>, globals: &Globals) -> Result<ExitCode> {
    let loader = lsphook_languages::load_config(&globals.workspace()?);
    let spec = loader.config().servers.iter().find(|server| server.name == name);
    let spec =
        spec.with_context(|| format!("no server is named {name}; `lsphook servers` lists them"))?;
    let sample = match sample {
        Some(file) => {
            toml::from_str(&read_text(&globals.cwd()?.join(file)).map_err(|why| anyhow!("{why}"))?)
                .with_context(|| file.display().to_string())?
        }
        None => built_in(spec)
            .with_context(|| format!("there is no sample for {name}; give one with --sample"))?,
    };
    let hooks = HooksDir::locate()?;
    let mut stage = Stage::new(&hooks, globals)?;
    // A framework's server needs the framework, which the project at hand may have.
    let packages = globals.cwd()?.join("node_modules");
    if ["package.json", "tsconfig.json"].iter().any(|name| sample.files.contains_key(*name))
        && packages.is_dir()
    {
        lsphook_workspace::platform::symlink(&packages, &stage.project.join("node_modules"))?;
    }
    let config_file = stage.project.join("../config.toml");
    fs::write(&config_file, alone(spec, &loader)?)?;
    stage.config_file = Some(config_file);
    let parts = Trial { stage: &stage, sample: &sample }.parts()?;
    let is_verified = parts.iter().all(|(_, outcome)| outcome.is_ok());
    if globals.json {
        let parts = parts.iter().map(
            |(part, outcome)| json!({"part": part, "fault": outcome.as_ref().err().map(ToString::to_string)}),
        );
        output::json(&json!({"server": name, "ok": is_verified, "parts": Vec::from_iter(parts)}));
    } else {
        for (part, outcome) in &parts {
            match outcome {
                Ok(()) => output::line(format_args!("  {GOOD}✓{GOOD:#} {part}")),
                Err(fault) => output::line(format_args!(
                    "  {BAD}✗{BAD:#} {part}: {}",
                    plain(&fault.to_string())
                )),
            }
        }
    }
    Ok(if is_verified { ExitCode::SUCCESS } else { output::FAILED.into() })
}

/// The one under the server's name, else the first that it takes.
fn built_in(spec: &CheckerSpec) -> Option<Sample> {
    let mut all: BTreeMap<String, Sample> = toml::from_str(SAMPLES).expect("the tests read them");
    let mut names = [&spec.name].into_iter().chain(&spec.languages);
    names
        .find_map(|name| all.remove(name))
        .or_else(|| all.into_values().find(|sample| spec.handles(sample.file.as_ref())))
}

/// The user's configuration, with every other server and every check turned off.
fn alone(spec: &CheckerSpec, loader: &Loader) -> Result<String> {
    let users = loader.user_file().and_then(|file| read_text(file).ok()).unwrap_or_default();
    let (mut settings, config) = (toml::from_str::<serde_json::Value>(&users)?, loader.config());
    for other in config.servers.iter().filter(|server| server.name != spec.name) {
        settings["servers"][&other.name]["enabled"] = false.into();
    }
    for check in &config.checks {
        settings["checks"][&check.name]["enabled"] = false.into();
    }
    settings["servers"][&spec.name]["enabled"] = true.into();
    Ok(toml::to_string(&settings)?)
}

struct Trial<'a> {
    stage: &'a Stage<'a>,
    sample: &'a Sample,
}

impl Trial<'_> {
    fn parts(&self) -> Result<Vec<(&'static str, Result<()>)>> {
        let Sample { files, file, error, harmless, signature, caller } = self.sample;
        files.iter().try_for_each(|(name, text)| self.stage.write(name, text))?;
        if let Err(why) = self.stage.start(file)?
            && !why.contains("said nothing")
        {
            return Ok(vec![("it starts", Err(anyhow!(why)))]);
        }
        let before = self.files();
        let mut parts = vec![
            ("an error in the edited file", self.break_and_mend(error, file, false)),
            ("a harmless edit", self.harmless(harmless, false).and(self.harmless(harmless, true))),
            ("a shell edit", self.break_and_mend(error, file, true)),
        ];
        let callers = signature.as_ref().zip(caller.as_ref());
        parts.extend(callers.map(|(edit, caller)| {
            ("a broken unopened caller", self.break_and_mend(edit, caller, false))
        }));
        self.stage.write(file, &files[file].replacen(&error[0], &error[1], 1))?;
        parts.push(("an old error that shifts", self.harmless(harmless, false)));
        let left = Vec::from_iter(
            self.files()
                .difference(&before)
                .chain(before.iter().filter(|file| !files.contains_key(*file)))
                .cloned(),
        );
        parts.push((
            "nothing left in the project",
            left.is_empty().then_some(()).with_context(|| left.join(", ")),
        ));
        Ok(parts)
    }

    fn break_and_mend(&self, [old, new]: &[String; 2], broken: &str, by_shell: bool) -> Result<()> {
        let told = self.stage.edit(&self.sample.file, [old, new], by_shell)?;
        let mended =
            self.stage.edit(&self.sample.file, [new, old], by_shell)? + &self.stage.stop()?;
        ensure!(
            findings(&told).any(|line| line.starts_with(broken)),
            "nothing was told of {broken}: {told}"
        );
        ensure!(findings(&mended).next().is_none(), "an error outlived its fix: {mended}");
        Ok(())
    }

    fn harmless(&self, [old, new]: &[String; 2], backwards: bool) -> Result<()> {
        let edit = if backwards { [new, old] } else { [old, new] }.map(String::as_str);
        let told = self.stage.edit(&self.sample.file, edit, false)? + &self.stage.stop()?;
        ensure!(findings(&told).next().is_none(), "this was told: {told}");
        Ok(())
    }

    /// Less a lock file, which a build tool may write.
    fn files(&self) -> BTreeSet<String> {
        fn walk(folder: &AbsPath) -> Vec<AbsPath> {
            let entries = fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| folder.join(entry.file_name()));
            let entries = entries.filter(|path| !path.is_symlink());
            entries.flat_map(|path| if path.is_dir() { walk(&path) } else { vec![path] }).collect()
        }
        let names = walk(&self.stage.project)
            .into_iter()
            .map(|path| path.relative_to(&self.stage.project).display().to_string());
        names.filter(|name| !name.ends_with(".lock") && name != ".lsphook.toml").collect()
    }
}

fn findings(report: &str) -> impl Iterator<Item = &str> {
    report.lines().filter(|line| line.contains(": error: ") || line.contains(": warning: "))
}
