//! jdtls builds the whole project when it is asked to, and has pushed all by the time it answers.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use lsphook_lsp::strategy::{Reports, skipped};
use lsphook_lsp::{Behaviour, Inbox, Server, Strategy, uri_of};
use lsphook_model::path::AbsPath;
use lsphook_tools::answer::{Answer, Assurance};
use lsphook_workspace::config::CheckerSpec;
use lsphook_workspace::files::tree::DiskEvent;
use serde_json::{Value, json};
use tokio::time::timeout;

/// Of more changed files than this it only hears.
const MOST_OPENED: usize = 8;
/// Outside every project, so that its deletion has nothing read again.
const MARKER: &str = "/lsphook-marker";
/// For what it should say at once. Loading may take minutes, but not saying that it has begun.
const PATIENCE: Duration = Duration::from_secs(20);
const STATUS: &str = "language/status";
/// It is ready before it pushes what builds find. That begins with this event of its telemetry.
const INITIALIZED: &str = "java.workspace.initialized";
/// The status with which a build says that it has found errors.
const WITH_ERRORS: u8 = 2;

pub struct Jdtls;

#[derive(Default)]
struct Notes {
    /// The messages that the last build of the project gave for each file.
    last_build: Option<BTreeMap<AbsPath, Vec<String>>>,
    /// The files that were compiled ahead of the build, and the generation in which they were.
    tried: Vec<AbsPath>,
    tried_in: u64,
}

#[async_trait]
impl Strategy for Jdtls {
    fn behaviour(&self) -> Behaviour {
        Behaviour {
            covers_project: true,
            loads_lazily: true,
            needs_settings_and_saves: true,
            tells_status: true,
            ..Behaviour::default()
        }
    }

    async fn diagnose(&self, server: &mut Server, files: &[AbsPath]) -> Result<Reports> {
        await_loading(server).await?;
        // It takes a saved text in at once, and a watched file's when it gets round to it.
        for file in server.take_unloaded().iter().take(MOST_OPENED) {
            let _ = server.open(file);
        }
        await_changes(server).await?;
        let mut tried = std::mem::take(&mut server.notes::<Notes>().tried);
        if server.notes::<Notes>().tried_in != server.generation() {
            tried.clear();
        }
        // The first build may answer before all is pushed.
        server.request("java/buildWorkspace", false.into()).await?;
        if server.request("java/buildWorkspace", false.into()).await? == WITH_ERRORS {
            await_an_error(server).await?;
        }
        for file in server.open_documents().keys().filter(|file| !tried.contains(file)) {
            build_file(server, file).await?;
        }
        let mut reports = pushed(server, files, |_| true);
        let by_file = reports.iter().map(|(file, (items, _))| (file.clone(), messages(items)));
        server.notes::<Notes>().last_build = Some(by_file.collect());
        excuse_unloaded(&server.launch.spec, &mut reports);
        Ok(reports)
    }

    async fn try_alone(
        &self,
        server: &mut Server,
        files: &[AbsPath],
    ) -> Option<BTreeMap<AbsPath, Answer>> {
        if files.is_empty() || server.notes::<Notes>().last_build.is_none() {
            return None;
        }
        for file in files {
            if !server.is_open(file) || build_file(server, file).await.is_err() {
                return None;
            }
        }
        server.notes::<Notes>().tried = files.to_vec();
        server.notes::<Notes>().tried_in = server.generation();
        let spec = server.launch.spec.clone();
        let mut reports =
            pushed(server, files, |file| files.contains(file) || spec.is_manifest(file));
        excuse_unloaded(&spec, &mut reports);
        let mut harmed = BTreeMap::new();
        for file in files {
            let (items, assurance) = reports.remove(file)?;
            if assurance != Assurance::Final
                || !server.connection().inbox().pushes.contains_key(file)
            {
                return None;
            }
            let before = server.notes::<Notes>().last_build.as_ref()?.get(file);
            if !items.is_empty() && Some(&messages(&items)) != before {
                harmed.insert(file.clone(), server.understand(file, (items, assurance)));
            }
        }
        Some(harmed)
    }

    fn hear(&self, inbox: &mut Inbox, method: &str, params: &Value) {
        if method == "telemetry/event" && params["name"] == INITIALIZED {
            inbox.milestones.insert(INITIALIZED);
        } else if method == STATUS {
            inbox.milestones.insert(STATUS);
            inbox.unanswered_since = None;
            inbox.is_loaded |= params["type"] == "ServiceReady";
            if params["type"] == "Error" && !inbox.is_loaded {
                let why = params["message"].as_str().unwrap_or("it gives no reason");
                inbox.fault = Some(format!("the project did not import: {why}"));
            }
        }
    }
}

async fn await_loading(server: &mut Server) -> Result<()> {
    let connection = server.connection().clone();
    let has_begun = connection.until(|inbox| inbox.milestones.get(STATUS).copied());
    timeout(PATIENCE, has_begun).await.context("it never began to load the project")??;
    server.idle().await?;
    if server.notes::<Notes>().last_build.is_some() {
        return Ok(());
    }
    // What a build finds before this event is pushed late, and would be blamed on the next edit.
    let pushes = connection.watch(|inbox| {
        (inbox.milestones.contains(INITIALIZED) || inbox.fault.is_some()).then_some(())
    });
    // An older version, or one whose settings forbid it, never sends the event.
    if timeout(PATIENCE, pushes).await.is_err() {
        log::warn!("{}: it has not said that it is done loading", server.name());
    }
    Ok(())
}

/// jdtls works through changed files on a thread of its own, and a build could overtake them. They
/// are in once it has answered the deletion of a file that never was, which is queued behind them.
async fn await_changes(server: &Server) -> Result<()> {
    let connection = server.connection();
    let marker = server.launch.root.join(MARKER);
    let before = connection.inbox().push_count;
    let deletion = json!({"uri": uri_of(&marker), "type": DiskEvent::Deleted as u8});
    connection.notify("workspace/didChangeWatchedFiles", json!({"changes": [deletion]}));
    connection.until(|inbox| (inbox.pushes.get(&marker)?.number > before).then_some(())).await
}

/// Just after loading, it may answer before it has pushed what the import found.
async fn await_an_error(server: &Server) -> Result<()> {
    let pushed = server.connection().watch(|inbox| {
        let mut items = inbox.pushes.values().flat_map(|push| &push.items);
        items.any(is_error).then_some(())
    });
    timeout(PATIENCE, pushed).await.context("its build failed, and it has not said why")?
}

async fn build_file(server: &Server, file: &AbsPath) -> Result<Value> {
    let arguments = json!([uri_of(file), "thisFile", false, true]);
    let params = json!({"command": "java.project.refreshDiagnostics", "arguments": arguments});
    server.request("workspace/executeCommand", params).await
}

/// What it has last said of these files, and of the wanted ones that have findings.
fn pushed(server: &Server, files: &[AbsPath], is_wanted: impl Fn(&AbsPath) -> bool) -> Reports {
    let mut reports: Reports =
        files.iter().map(|file| (file.clone(), Default::default())).collect();
    for (file, push) in &server.connection().inbox().pushes {
        if !push.items.is_empty() && is_wanted(file) && file.is_file() {
            reports.insert(file.clone(), (push.items.clone(), Assurance::Final));
        }
    }
    reports
}

/// Of a module whose manifest it cannot load, and of a file in no module, it says nothing true.
fn excuse_unloaded(spec: &CheckerSpec, reports: &mut Reports) {
    let mut faults = Vec::new();
    for (file, (items, _)) in reports.iter().filter(|(file, _)| spec.is_manifest(file)) {
        if let Some(error) = items.iter().find(|item| is_error(item))
            && let Some(reason) = message(error).lines().next()
        {
            // A parent's fault is told in the first module that meets it, and spoils them all.
            let poms = file.ancestors().skip(1).map(|folder| folder.join("pom.xml"));
            let parent = poms.filter(|pom| reason.contains(&pom.to_string())).last();
            faults.push((parent.as_ref().unwrap_or(file).join(".."), reason.to_owned()));
        }
    }
    for (file, report) in reports.iter_mut().filter(|(file, _)| spec.handles(file)) {
        if let Some((_, reason)) = faults.iter().find(|(module, _)| file.starts_with(module)) {
            *report = skipped(format!("the project did not import: {reason}"));
        } else if report.0.iter().any(|item| message(item).contains("is a non-project file")) {
            *report = (Vec::new(), Assurance::Unbuilt("no module includes it"));
        }
    }
}

fn is_error(item: &Value) -> bool {
    item["severity"] == 1
}

fn message(item: &Value) -> &str {
    item["message"].as_str().unwrap_or_default()
}

fn messages(items: &[Value]) -> Vec<String> {
    let mut messages: Vec<_> = items.iter().map(|item| message(item).to_owned()).collect();
    messages.sort();
    messages
}
