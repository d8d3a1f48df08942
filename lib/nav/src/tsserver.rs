//! Questions put to tsserver itself. The language servers in front of it answer only for open
//! files, and check every file that is opened.

use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::guide::{DEFINITION, Guide};
use super::source::{Source, Spot};
use lsphook_checkers::lsp::tsserver::{EXECUTE, command, range};
use lsphook_checkers::lsp::{Operation, uri_of};

impl Guide<'_> {
    /// Opens a file of each project that is not loaded. A folder's files are taken to share one.
    pub async fn load_projects(&mut self, sources: &[Arc<Source>]) -> Result<()> {
        let mut samples: Vec<_> = sources.iter().collect();
        samples.sort_by_key(|source| source.file.parent());
        samples.dedup_by_key(|source| source.file.parent());
        samples.retain(|source| !self.server().is_open(&source.file));
        while !samples.is_empty() {
            let probe = |source: &&Arc<Source>| {
                command("projectInfo", json!({"file": source.file, "needFileNameList": false}))
            };
            let probes: Vec<_> = samples.iter().map(probe).collect();
            let mut answers = self.ask_leniently(EXECUTE, &probes).await?.into_iter();
            samples.retain(|_| answers.next().is_some_and(|answer| !answer["body"].is_object()));
            if let Some(source) = samples.pop() {
                self.open(source)?;
                // vtsls passes on an opened file only with a request of the protocol's own.
                self.ask_leniently(DEFINITION.method, &[self.at(&source.spot(0))]).await?;
            }
        }
        Ok(())
    }

    /// In the protocol's form. Only the protocol's own request is sure to see an open file's text.
    pub async fn definitions_by_path(&mut self, spots: &[Spot]) -> Result<Vec<Value>> {
        let is_open: Vec<_> = spots.iter().map(|spot| self.server().is_open(spot.file())).collect();
        let (mut open, mut closed) = (Vec::new(), Vec::new());
        for (spot, &is_open) in spots.iter().zip(&is_open) {
            let at = self.at(spot);
            let [line, offset] =
                ["line", "character"].map(|key| at["position"][key].as_u64().unwrap_or(0) + 1);
            let by_path = json!({"file": spot.file(), "line": line, "offset": offset});
            if is_open { open.push(at) } else { closed.push(command("definition", by_path)) }
        }
        let mut open = self.ask_leniently(DEFINITION.method, &open).await?.into_iter();
        let closed = self.ask_leniently(EXECUTE, &closed).await?;
        let location = |span: &Value| {
            Some(json!({"uri": uri_of(span["file"].as_str()?.as_ref()), "range": range(span)}))
        };
        let mut closed = closed.iter().map(|it| items(&it["body"]).filter_map(location).collect());
        Ok(is_open
            .iter()
            .filter_map(|&is_open| if is_open { open.next() } else { closed.next() })
            .collect())
    }

    /// For a server that does not pass `workspace/willRenameFiles` on.
    pub async fn edits_for_move(&mut self, old: &AbsPath, new: &AbsPath) -> Result<Vec<Operation>> {
        let request =
            command("getEditsForFileRename", json!({"oldFilePath": old, "newFilePath": new}));
        let answer = self.ask_all(EXECUTE, &[request]).await?.remove(0)?;
        Ok(operations(&answer["body"]))
    }

    /// Moves the statements between two spots to another file.
    pub async fn edits_for_transfer(
        &mut self,
        start: &Spot,
        end: &Spot,
        to: &AbsPath,
    ) -> Result<Vec<Operation>> {
        let number = |spot, key: &str| self.at(spot)["position"][key].as_u64().unwrap_or(0) + 1;
        let arguments = json!({
            "file": start.file(),
            "startLine": number(start, "line"),
            "startOffset": number(start, "character"),
            "endLine": number(end, "line"),
            "endOffset": number(end, "character"),
            "refactor": "Move to file",
            "action": "Move to file",
            "interactiveRefactorArguments": {"targetFile": to},
        });
        let answer =
            self.ask_all(EXECUTE, &[command("getEditsForRefactor", arguments)]).await?.remove(0)?;
        if let Some(reason) = answer["body"]["notApplicableReason"].as_str() {
            anyhow::bail!("{} refuses: {reason}", self.name());
        }
        Ok(operations(&answer["body"]["edits"]))
    }
}

fn operations(files: &Value) -> Vec<Operation> {
    let edit = |change: &Value| json!({"range": range(change), "newText": change["newText"]});
    let of_file = |file: &Value| {
        let edits = items(&file["textChanges"]).map(edit).collect();
        Some(Operation::Edit(AbsPath::new(file["fileName"].as_str()?)?, edits))
    };
    items(files).filter_map(of_file).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
