//! `gopls.diagnose_files` pushes the diagnostics of every package that gopls has loaded, and only
//! then answers. gopls loads a new package only when asked about one of its files.

use std::collections::BTreeSet;

use anyhow::Result;
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::{Assurance, Raw};
use crate::lsp::{Server, uri_of};
use lsphook_workspace::platform::Stamp;

/// Asking about a file loads its package alone. For more, the known ones are first loaded together.
const LOADED_SINGLY: usize = 4;
/// These come at no set time, and only say what [`EXCLUDED`] does.
const ORPHAN_WARNINGS: [&str; 2] =
    ["No packages found for open file", "This file is within module"];
const EXCLUDED: &str = "its build constraints leave it out of the build";
const IGNORED: &str = "Go ignores testdata, and names that start with . or _";

impl Server {
    pub(super) async fn diagnose_files(&mut self, files: &[AbsPath]) -> Result<Raw> {
        let open: Vec<_> = files.iter().filter(|file| self.is_open(file)).cloned().collect();
        self.documents.unloaded.extend(open);
        let excluded = self.load_packages().await?;
        self.diagnose(files).await?;

        let mut raw: Raw = files.iter().map(|file| (file.clone(), Default::default())).collect();
        for (file, push) in &self.connection.inbox().pushes {
            let items: Vec<_> =
                push.items.iter().filter(|it| !is_about_orphan(it)).cloned().collect();
            if !items.is_empty() && (self.is_open(file) || file.exists()) {
                raw.insert(file.clone(), (items, Assurance::Final));
            }
        }
        for file in files {
            let reason = excluded.contains(file).then_some(EXCLUDED);
            if let Some(reason) = self.is_ignored(file).then_some(IGNORED).or(reason) {
                raw.insert(file.clone(), (Vec::new(), Assurance::Unbuilt(reason)));
            }
        }
        self.look_for_stuck_state(&raw);
        Ok(raw)
    }

    /// Once an import cycle is gone, gopls may hide a package's real errors for good. And it never
    /// looks again for a file to embed.
    fn look_for_stuck_state(&mut self, raw: &Raw) {
        let mut has_cycle = false;
        for (file, (items, _)) in raw {
            for message in items.iter().filter_map(|item| item["message"].as_str()) {
                has_cycle |= message.contains("import cycle");
                let stamp = embedded_path(file, message).and_then(|path| Stamp::at(&path));
                self.habits.spoiled |= stamp.is_some_and(|it| it.changed_ns > self.started_ns);
            }
        }
        self.habits.spoiled |= self.habits.had_import_cycle && !has_cycle;
        self.habits.had_import_cycle = has_cycle;
    }

    /// Has gopls load the packages of the files that have changed. Gives those that are in none.
    pub(super) async fn load_packages(&mut self) -> Result<BTreeSet<AbsPath>> {
        let is_go = |file: &&AbsPath| file.extension().is_some_and(|ending| ending == "go");
        let files = self.documents.unloaded.iter().filter(is_go);
        let files: Vec<_> = files.filter(|file| !self.is_ignored(file)).cloned().collect();
        if files.len() > LOADED_SINGLY || !(files.is_empty() || self.habits.has_answered) {
            self.diagnose(&files[..1]).await?;
        }
        let ask = |file: &AbsPath| command("gopls.list_imports", json!({"URI": uri_of(file)}));
        let batch: Vec<_> = files.iter().map(ask).collect();
        let answers = self.connection.request_all("workspace/executeCommand", &batch).await?;
        self.documents.unloaded.clear();
        let excluded = files.into_iter().zip(answers).filter(|(_, answer)| {
            answer.as_ref().is_err_and(|refusal| refusal.message.contains("no package metadata"))
        });
        Ok(excluded.map(|(file, _)| file).collect())
    }

    async fn diagnose(&mut self, files: &[AbsPath]) -> Result<()> {
        let uris: Vec<_> = files.iter().map(|file| uri_of(file)).collect();
        let params = command("gopls.diagnose_files", json!({"Files": uris}));
        self.request("workspace/executeCommand", params).await?;
        self.habits.has_answered = true;
        Ok(())
    }

    fn is_ignored(&self, file: &AbsPath) -> bool {
        let mut names = file.strip_prefix(&*self.launch.root).into_iter().flatten();
        names.any(|name| name == "testdata" || name.to_string_lossy().starts_with(['.', '_']))
    }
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
