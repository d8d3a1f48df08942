//! What `install` and `uninstall` share: choosing the settings, and telling what became of each.
//! One harness's failure never stops another's.

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lsphook_adapters::Harness;
use lsphook_model::path::AbsPath;
use lsphook_workspace::files::workspace::Runtime;
use serde::Serialize;
use similar::TextDiff;

use crate::cli::Globals;
use crate::cli::output::{self, BAD, DOUBTFUL, GOOD, STRONG};
use crate::install::{Change, HooksDir, Installer, Places, Site};

#[derive(Args)]
pub struct Selection {
    /// Only this harness's hooks; may be repeated
    #[arg(long = "harness", value_name = "NAME", value_parser = harness_name())]
    #[arg(value_delimiter = ',', ignore_case = true)]
    pub harnesses: Vec<Harness>,
    /// Only this project's settings, not the user's
    #[arg(long)]
    pub project: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

fn harness_name() -> impl TypedValueParser<Value = Harness> {
    PossibleValuesParser::new(Harness::ALL.map(Harness::name))
        .try_map(|name| Harness::named(&name).ok_or("no such harness"))
}

impl Selection {
    /// Those named, else those that pass the test.
    pub fn harnesses_or(&self, test: impl Fn(Harness) -> bool) -> Vec<Harness> {
        let chosen = |harness: &Harness| match &self.harnesses[..] {
            [] => test(*harness),
            named => named.contains(harness),
        };
        Harness::ALL.into_iter().filter(chosen).collect()
    }

    /// The project's root, with `--project`.
    pub fn root(&self, globals: &Globals, places: &Places) -> Result<Option<AbsPath>> {
        if !self.project {
            return Ok(None);
        }
        let folder = globals.cwd()?.join(globals.workspace.clone().unwrap_or_default());
        if !folder.is_dir() {
            bail!("--workspace: there is no folder {folder}");
        }
        let workspace = usual_runtime(places).workspace_of_session(&folder);
        if !workspace.may_crawl() {
            bail!("--project: {} is not a project; run this inside one", workspace.root);
        }
        Ok(Some(workspace.root))
    }
}

/// Unlike `Globals::runtime` this makes no folder, as a dry run must not.
pub fn usual_runtime(places: &Places) -> Runtime {
    Runtime { dir: places.cache.join("lsphook"), config_file: None }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Installed,
    /// Something of the user's is in the place of a hook.
    Incomplete,
    Removed,
    Unchanged,
    Failed,
}

#[derive(Serialize)]
pub struct Outcome {
    harness: &'static str,
    pub state: State,
    pub files: Vec<AbsPath>,
    /// Only in a dry run.
    diff: Option<String>,
    /// What is left for the user to do or to know.
    pub notes: Vec<String>,
    error: Option<String>,
}

/// Installs `hooks` at the site, or with `None` removes ours.
pub fn change(
    installer: &mut Installer,
    site: &Site,
    hooks: Option<&HooksDir>,
    dry_run: bool,
) -> Outcome {
    let mut outcome = Outcome {
        harness: site.harness.name(),
        state: State::Failed,
        files: Vec::new(),
        diff: None,
        notes: Vec::new(),
        error: None,
    };
    let done = installer.plan(site, hooks).and_then(|plan| {
        if dry_run {
            outcome.diff = Some(plan.changes().map(diff).collect());
        } else {
            installer.apply(site, &plan)?;
        }
        outcome.state = match (plan.changes().next(), hooks) {
            _ if !plan.obstacles.is_empty() => State::Incomplete,
            (None, _) => State::Unchanged,
            (Some(_), Some(_)) => State::Installed,
            (Some(_), None) => State::Removed,
        };
        outcome.files = plan.files.into_iter().map(|change| change.file).collect();
        outcome.notes = plan.obstacles.iter().map(ToString::to_string).collect();
        Ok(())
    });
    outcome.error = done.err().map(|error| format!("{error:#}"));
    outcome
}

impl Outcome {
    pub fn print(&self) {
        let name = format!("{STRONG}{}:{STRONG:#}", self.harness);
        if let Some(error) = &self.error {
            return output::remark(format_args!("{name} {BAD}failed:{BAD:#} {error}"));
        }
        let (style, what, place) = match (self.state, self.diff.is_some()) {
            _ if self.files.is_empty() => (DOUBTFUL, "no hooks installed", ""),
            (State::Unchanged, _) => (GOOD, "already installed", " in "),
            (State::Removed, false) => (GOOD, "hooks removed", " from "),
            (State::Removed, true) => (GOOD, "would remove the hooks", " from "),
            (State::Incomplete, false) => (DOUBTFUL, "some hooks installed", " in "),
            (_, false) => (GOOD, "hooks installed", " in "),
            (_, true) => (GOOD, "would install the hooks", " in "),
        };
        let files: Vec<_> = self.files.iter().map(AbsPath::to_string).collect();
        output::line(format_args!("{name} {style}{what}{style:#}{place}{}", files.join(", ")));
        if let Some(diff) = self.diff.as_ref().filter(|diff| !diff.is_empty()) {
            output::line(diff.trim_end_matches('\n'));
        }
        for note in &self.notes {
            output::line(format_args!("  {DOUBTFUL}note:{DOUBTFUL:#} {note}"));
        }
    }
}

fn diff(Change { file, old, new, .. }: &Change) -> String {
    let name =
        |text: &Option<String>| text.as_ref().map_or("/dev/null".into(), |_| file.to_string());
    let [before, after] = [old, new].map(|text| text.as_deref().unwrap_or_default());
    TextDiff::from_lines(before, after).unified_diff().header(&name(old), &name(new)).to_string()
}
