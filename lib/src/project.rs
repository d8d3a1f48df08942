//! What other programs use.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use lsphook_model::event::{Event, EventKind, Report};
use lsphook_model::finding::Diagnostic;
use lsphook_model::path::AbsPath;

use lsphook_broker::Embedded;
use lsphook_broker::check::CheckRequest;
use lsphook_broker::client::Client;
use lsphook_broker::wire::{Caller, Command, HookRequest, Request, Response};
use lsphook_workspace::config::Environment;
use lsphook_workspace::files::workspace::{Runtime, Workspace};

const TIMEOUT: Duration = Duration::from_secs(120);
/// Lets a request say what it did not get to.
const GRACE: Duration = Duration::from_secs(1);

/// A workspace, with the servers and checks that the user's configuration gives it.
pub struct Project {
    workspace: Workspace,
    engine: Engine,
}

enum Engine {
    Here(Embedded),
    /// With the program that starts it.
    Broker(PathBuf),
}

/// What a check has found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// Errors and warnings. Their paths are relative to [`Project::root`].
    pub findings: Vec<Diagnostic>,
    /// Those of the findings that the project's CI rejects. They would hold an agent's turn.
    pub failing: Vec<Diagnostic>,
    /// Each file that could not be checked, with the reason.
    pub unchecked: Vec<(String, String)>,
}

impl Verdict {
    /// Whether everything was checked, and no finding fails.
    pub fn is_clean(&self) -> bool {
        self.unchecked.is_empty() && self.failing.is_empty()
    }
}

impl Project {
    /// Opens the git work tree that holds `folder`, or else the folder itself. The engine runs in
    /// this process, and its servers end when the project is dropped.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let workspace = workspace_of(folder.as_ref())?;
        Ok(Self { engine: Engine::Here(Embedded::start(&workspace)?), workspace })
    }

    /// The same through the workspace's broker, which keeps servers and sessions from one process
    /// to the next, as a hook needs. `program` is the `lsphook` that starts one if none runs.
    pub fn connect(folder: impl AsRef<Path>, program: impl Into<PathBuf>) -> Result<Self> {
        Ok(Self {
            workspace: workspace_of(folder.as_ref())?,
            engine: Engine::Broker(program.into()),
        })
    }

    /// The workspace's top folder.
    pub fn root(&self) -> &AbsPath {
        &self.workspace.root
    }

    /// All findings in these files and folders, which are relative to [`Self::root`].
    pub fn check(&self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Verdict> {
        self.verdict(
            paths.into_iter().map(|path| self.root().join(path).canonical()).collect(),
            None,
        )
    }

    /// The findings that the work tree adds to a git revision.
    pub fn check_since(&self, revision: &str) -> Result<Verdict> {
        self.verdict(vec![self.root().clone()], Some(revision.to_owned()))
    }

    /// Takes what an agent did, and gives what it should be told. That then counts as told.
    pub fn report(&self, mut event: Event) -> Result<Report> {
        if let EventKind::Before(call) | EventKind::After(call) = &mut event.kind {
            call.canonicalize();
        }
        let request = HookRequest {
            event,
            spent: Duration::ZERO,
            from_command: false,
            patience: None,
            command_path: None,
            elsewhere: Vec::new(),
        };
        match self.ask(Command::Hook(Box::new(request)))? {
            Response::Report(delivery) => Ok(delivery.report),
            _ => bail!("the broker gave an answer of the wrong kind"),
        }
    }

    fn verdict(&self, paths: Vec<AbsPath>, since: Option<String>) -> Result<Verdict> {
        for path in &paths {
            ensure!(path.exists(), "there is no file or folder {path}");
        }
        let request = CheckRequest {
            paths,
            since,
            folder: self.root().clone(),
            timeout: TIMEOUT,
            raw: false,
        };
        let Response::Checked(checked) = self.ask(Command::Check(request))? else {
            bail!("the broker gave an answer of the wrong kind")
        };
        let mut unchecked = Vec::new();
        for gap in checked.gaps() {
            unchecked.extend(gap.files.iter().map(|file| (file.clone(), gap.reason.clone())));
        }
        let failing = checked.failing().map(|listed| listed.diagnostic.clone()).collect();
        let findings = checked.listing.findings.into_iter().map(|listed| listed.diagnostic);
        Ok(Verdict { findings: findings.collect(), failing, unchecked })
    }

    fn ask(&self, command: Command) -> Result<Response> {
        let caller = Caller { environment: Environment::capture(|_| false), server_command: None };
        let (request, budget) = (Request { caller, command }, TIMEOUT + GRACE);
        let response = match &self.engine {
            Engine::Here(embedded) => embedded.ask(request, budget, |_| {})?,
            Engine::Broker(program) => {
                let (workspace, starter) = (&self.workspace, Some(program.as_path()));
                let reply = Client { workspace, starter, started: Instant::now(), budget }
                    .ask(|| request.clone(), |_| {})?;
                let response = reply.response.clone();
                reply.acknowledge();
                response
            }
        };
        match response {
            Response::Failed(reason) => bail!(reason),
            response => Ok(response),
        }
    }
}

fn workspace_of(folder: &Path) -> Result<Workspace> {
    let folder = AbsPath::current_dir()?.join(folder);
    ensure!(folder.is_dir(), "there is no folder {folder}");
    Ok(Runtime::locate(None).workspace_of_session(&folder))
}
