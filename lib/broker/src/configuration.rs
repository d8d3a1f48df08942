//! The configuration that is in force in a broker. [`PolicyGuard`] decides which text of the
//! project's file that is, and this module gives the guard what it needs from the disk.

use std::fs;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use lsphook_engine::ids::Time;
use lsphook_engine::{Engine, PolicyGuard, ProjectText};
use lsphook_model::event::{Event, EventKind};
use lsphook_model::path::AbsPath;
use lsphook_workspace::config::{Config, Loader, PROJECT_FILE};
use lsphook_workspace::files::workspace::Workspace;
use lsphook_workspace::platform::{self, Stamp};

use crate::wire;

/// A file written this recently can be written again without a new stamp.
const CLOCK_TICK: Duration = Duration::from_millis(20);

pub struct Configuration {
    workspace: Workspace,
    loader: Loader,
    guard: PolicyGuard,
    /// The guard as it was last written to the runtime folder.
    saved: Option<PolicyGuard>,
    /// The stamp of the project's file when it was last read. `None` while that proves nothing.
    read_at: Option<Option<Stamp>>,
    /// The withheld text was trusted when that was last looked up.
    was_trusted: bool,
    /// What would be wrong if the withheld text were in force.
    problems_of_withheld: Vec<String>,
}

impl Configuration {
    /// With `resumes`, the broker has an earlier broker's sessions, and so takes over its guard.
    pub fn load(workspace: &Workspace, resumes: bool) -> Self {
        let saved = if resumes { saved_guard(workspace) } else { None };
        let from_disk = || PolicyGuard::new(Loader::read_project_text(&workspace.root));
        let guard = saved.clone().unwrap_or_else(from_disk);
        let mut configuration = Self {
            workspace: workspace.clone(),
            loader: loader_with(workspace, guard.in_force().clone()),
            guard,
            saved,
            read_at: None,
            was_trusted: true,
            problems_of_withheld: Vec::new(),
        };
        configuration.save();
        configuration
    }

    pub fn config(&self) -> &Arc<Config> {
        self.loader.config()
    }

    /// What is wrong with the files, or withheld.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = self.loader.problems().to_vec();
        if self.guard.withheld().is_some() {
            problems.push(format!(
                "an agent has changed {PROJECT_FILE}, which does not apply while its session goes \
                 on; the user can apply it with `lsphook reload`"
            ));
            problems.extend(self.problems_of_withheld.iter().cloned());
        }
        problems
    }

    pub fn is_muted(&self, event: &Event, core: &Engine) -> bool {
        let is_stop = matches!(event.kind, EventKind::Stop(_));
        self.guard.is_muted(core.top_session(&event.context), is_stop)
    }

    /// Reads what has changed, before the engine hears of `event`. Says whether the result differs.
    pub fn refresh(&mut self, core: &Engine, now: Time, event: Option<&Event>) -> bool {
        let start = event.and_then(|event| match &event.kind {
            EventKind::Start(start) => Some((&event.context, start)),
            _ => None,
        });
        self.guard.observe_sessions(start, |session| core.session_state(session, now));
        self.read_project_file(core, now, event);

        let in_shell = core.session_running_lsphook(now);
        self.guard.observe_mute(self.workspace.mute_file().exists(), in_shell);
        // `lsphook trust` shows the text to whoever runs it, so a person has approved the text.
        let is_trusted = self.is_withheld_text_trusted();
        if is_trusted && !self.was_trusted && in_shell.is_none() {
            self.guard.approve();
        }
        self.was_trusted = is_trusted;

        self.save();
        self.loader.use_project_text(self.guard.in_force());
        self.loader.refresh()
    }

    /// For `lsphook reload`. From an agent's shell, that applies nothing that is withheld.
    pub fn reload(&mut self, core: &Engine, now: Time) {
        if core.session_running_lsphook(now).is_none() {
            self.guard.approve();
            self.save();
        }
        self.loader.use_project_text(self.guard.in_force());
        self.loader.refresh();
        let fresh = loader_with(&self.workspace, self.guard.in_force().clone());
        if fresh.problems().is_empty() {
            self.loader = fresh;
        }
    }

    fn read_project_file(&mut self, core: &Engine, now: Time, event: Option<&Event>) {
        let file = self.workspace.root.join(PROJECT_FILE);
        let stamp = Stamp::at(&file);
        if self.read_at == Some(stamp) {
            return;
        }
        let is_recent = stamp.is_some_and(|stamp| stamp.is_within(CLOCK_TICK));
        self.read_at = if is_recent { None } else { Some(stamp) };
        // A deletion shows in the time of the file's folder.
        let changed = stamp.or_else(|| Stamp::at(&self.workspace.root));
        let written = changed.map_or(now, |stamp| now - stamp.age());
        let reporter = event.filter(|event| reports_write_to(event, &file));
        let writer = match reporter {
            Some(event) => Some(core.top_session(&event.context)),
            None => core.session_writing(&file, written),
        };
        let before = self.guard.withheld().cloned();
        self.guard.observe_text(Loader::read_project_text(&self.workspace.root), writer);
        if let Some(text) = self.guard.withheld().filter(|text| Some(*text) != before.as_ref()) {
            // Trust that a text had before an agent put it there is no approval of that.
            self.was_trusted = true;
            let loader = loader_with(&self.workspace, text.clone());
            self.problems_of_withheld = loader.problems().to_vec();
        }
    }

    fn is_withheld_text_trusted(&self) -> bool {
        matches!(self.guard.withheld(), Some(Ok(text)) if self.loader.is_trusted(text))
    }

    fn save(&mut self) {
        if self.saved.as_ref() == Some(&self.guard) {
            return;
        }
        self.saved = Some(self.guard.clone());
        if let Err(error) = save_guard(&self.workspace, &self.guard) {
            log::debug!("the policy in force is not saved: {error:#}");
        }
    }
}

/// The configuration that a broker last had in force, for a hook that cannot reach the broker.
pub fn last_in_force(workspace: &Workspace) -> Arc<Config> {
    let text = match saved_guard(workspace) {
        Some(guard) => guard.in_force().clone(),
        None => Loader::read_project_text(&workspace.root),
    };
    let user_file = workspace.runtime.config_file.clone();
    Loader::config_for_hook(&workspace.root, user_file, &lsphook_languages::BUILT_IN, text)
}

/// The workspace's configuration, with this text in place of the project's file.
pub(crate) fn loader_with(workspace: &Workspace, text: ProjectText) -> Loader {
    let user_file = workspace.runtime.config_file.clone();
    Loader::with_project_text(&workspace.root, user_file, &lsphook_languages::BUILT_IN, text)
}

/// Whether this is the end of a call that names the file. Not every harness announces a call.
fn reports_write_to(event: &Event, file: &AbsPath) -> bool {
    let EventKind::After(call) = &event.kind else { return false };
    let is_written = call
        .writes
        .iter()
        .any(|write| write.path == *file || write.moved_from.as_ref() == Some(file));
    is_written || call.shell.as_ref().is_some_and(|shell| shell.command.contains(PROJECT_FILE))
}

fn guard_file(workspace: &Workspace) -> AbsPath {
    workspace.dir.join("policy")
}

fn save_guard(workspace: &Workspace, guard: &PolicyGuard) -> Result<()> {
    let file = guard_file(workspace);
    let fresh = file.with_extension("new");
    platform::private_file().truncate(true).open(&fresh)?.write_all(&wire::encode(guard)?)?;
    Ok(platform::replace(&fresh, &file)?)
}

fn saved_guard(workspace: &Workspace) -> Option<PolicyGuard> {
    wire::decode(&fs::read(guard_file(workspace)).ok()?).ok()
}
