//! `gopls.diagnose_files` pushes the diagnostics of every package that gopls has loaded, and only
//! then answers. gopls loads a new package only when asked about one of its files.

use std::collections::BTreeSet;

use anyhow::Result;
use async_trait::async_trait;
use lsphook_lsp::strategy::Reports;
use lsphook_lsp::{Behaviour, Coverage, Server, Strategy, uri_of};
use lsphook_model::path::AbsPath;
use lsphook_tools::answer::Assurance;
use lsphook_workspace::platform::Stamp;
use serde_json::{Value, json};

/// Asking about a file loads its package alone. For more, the known ones are first loaded together.
const LOADED_SINGLY: usize = 4;
/// These come at no set time, and only say what [`EXCLUDED`] does.
const ORPHAN_WARNINGS: [&str; 2] =
    ["No packages found for open file", "This file is within module"];
const EXCLUDED: &str = "its build constraints leave it out of the build";
const IGNORED: &str = "Go ignores testdata, and names that start with . or _";

pub struct Gopls;

#[derive(Default)]
struct Notes {
    has_answered: bool,
    had_import_cycle: bool,
}

#[async_trait]
impl Strategy for Gopls {
    fn behaviour(&self) -> Behaviour {
        Behaviour {
            covers_project: true,
            loads_lazily: true,
            coverage: Coverage::Whole,
            ..Behaviour::default()
        }
    }

    async fn diagnose(&self, server: &mut Server, files: &[AbsPath]) -> Result<Reports> {
        let open: Vec<_> = files.iter().filter(|file| server.is_open(file)).cloned().collect();
        server.unloaded().extend(open);
        let excluded = load_packages(server).await?;
        diagnose_files(server, files).await?;

        let mut reports: Reports =
            files.iter().map(|file| (file.clone(), Default::default())).collect();
        for (file, push) in &server.connection().inbox().pushes {
            let items: Vec<_> =
                push.items.iter().filter(|item| !is_about_orphan(item)).cloned().collect();
            if !items.is_empty() && (server.is_open(file) || file.exists()) {
                reports.insert(file.clone(), (items, Assurance::Final));
            }
        }
        for file in files {
            if is_ignored(server, file) {
                reports.insert(file.clone(), (Vec::new(), Assurance::Unbuilt(IGNORED)));
            } else if excluded.contains(file) {
                reports.insert(file.clone(), (Vec::new(), Assurance::Unbuilt(EXCLUDED)));
            }
        }
        look_for_stuck_state(server, &reports);
        Ok(reports)
    }

    async fn load_changes(&self, server: &mut Server) -> Result<()> {
        load_packages(server).await?;
        Ok(())
    }
}

/// Once an import cycle is gone, gopls may hide a package's real errors for good. And it never
/// looks again for a file to embed.
fn look_for_stuck_state(server: &mut Server, reports: &Reports) {
    let mut has_cycle = false;
    for (file, (items, _)) in reports {
        for message in items.iter().filter_map(|item| item["message"].as_str()) {
            has_cycle |= message.contains("import cycle");
            let stamp = embedded_path(file, message).and_then(|path| Stamp::at(&path));
            server.is_spoiled |= stamp.is_some_and(|stamp| stamp.changed_ns > server.started_ns);
        }
    }
    let had_cycle = std::mem::replace(&mut server.notes::<Notes>().had_import_cycle, has_cycle);
    server.is_spoiled |= had_cycle && !has_cycle;
}

/// Has gopls load the packages of the files that have changed. Gives those that are in none.
async fn load_packages(server: &mut Server) -> Result<BTreeSet<AbsPath>> {
    let mut files = Vec::from_iter(server.unloaded().clone());
    files.retain(|file| {
        file.extension().is_some_and(|ending| ending == "go") && !is_ignored(server, file)
    });
    if files.len() > LOADED_SINGLY || !(files.is_empty() || server.notes::<Notes>().has_answered) {
        diagnose_files(server, &files[..1]).await?;
    }
    let ask = |file: &AbsPath| command("gopls.list_imports", json!({"URI": uri_of(file)}));
    let batch: Vec<_> = files.iter().map(ask).collect();
    let answers = server.connection().request_all("workspace/executeCommand", &batch).await?;
    server.unloaded().clear();
    let mut excluded = BTreeSet::new();
    for (file, answer) in files.into_iter().zip(answers) {
        if answer.is_err_and(|refusal| refusal.message.contains("no package metadata")) {
            excluded.insert(file);
        }
    }
    Ok(excluded)
}

async fn diagnose_files(server: &mut Server, files: &[AbsPath]) -> Result<()> {
    let uris: Vec<_> = files.iter().map(|file| uri_of(file)).collect();
    let params = command("gopls.diagnose_files", json!({"Files": uris}));
    server.request("workspace/executeCommand", params).await?;
    server.notes::<Notes>().has_answered = true;
    Ok(())
}

fn is_ignored(server: &Server, file: &AbsPath) -> bool {
    let mut names = file.strip_prefix(&*server.launch.root).into_iter().flatten();
    names.any(|name| name == "testdata" || name.to_string_lossy().starts_with(['.', '_']))
}

fn command(name: &str, argument: Value) -> Value {
    json!({"command": name, "arguments": [argument]})
}

/// For an error about a `go:embed` pattern, the path before its first wildcard.
fn embedded_path(file: &AbsPath, message: &str) -> Option<AbsPath> {
    let (pattern, _) = message.strip_prefix("pattern ")?.split_once(": ")?;
    let names = pattern.trim_start_matches("all:").split('/');
    let fixed = names.take_while(|name| !name.contains(['*', '?', '[']));
    Some(fixed.fold(file.parent()?, |folder, name| folder.join(name)))
}

fn is_about_orphan(item: &Value) -> bool {
    let message = item["message"].as_str().unwrap_or_default();
    ORPHAN_WARNINGS.iter().any(|start| message.starts_with(start))
}
