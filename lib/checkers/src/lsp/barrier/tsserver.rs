//! Asks tsserver directly, through the language server in front of it. Its pushes are ignored:
//! during a load, an empty one can come for a broken file.

use anyhow::Result;
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::{Assurance, Raw, skipped};
use crate::lsp::tsserver::{EXECUTE, command, range};
use crate::lsp::{Server, uri_of};
use lsphook_workspace::config::{DoneWhen, Toolchain};

const SEMANTIC: &str = "semanticDiagnosticsSync";
const KINDS: [&str; 2] = ["syntacticDiagnosticsSync", SEMANTIC];

impl Server {
    /// tsserver checks nothing until it is asked.
    pub(super) fn prompt_tsserver(&self, file: &AbsPath) {
        self.connection.prompt(EXECUTE, command(SEMANTIC, json!({"file": file})));
    }

    pub(super) async fn ask_tsserver(&mut self, files: &[AbsPath]) -> Result<Raw> {
        let mut raw = self.ask_once(files).await?;
        // tsserver knows only the projects that have a file open.
        for (file, answer) in &mut raw {
            for open_first in [false, true] {
                if !matches!(answer.1, Assurance::Final | Assurance::Unbuilt(_))
                    && (!open_first || self.open(file).is_ok())
                {
                    *answer = self
                        .ask_once(std::slice::from_ref(file))
                        .await?
                        .remove(file)
                        .unwrap_or_default();
                }
            }
        }
        Ok(raw)
    }

    /// For a file that its tsconfig leaves out, tsserver makes up settings, and with them errors.
    pub(super) async fn excuse_strays(&self, raw: &mut Raw) -> Result<()> {
        let is_native = self.launch.spec.toolchain == Toolchain::TypescriptNative;
        if !is_native && self.launch.spec.manner.done_when != DoneWhen::CompilerAnswers {
            return Ok(());
        }
        // tsserver has been asked about open files along with their findings.
        let is_doubtful = |file: &AbsPath, items: &[Value]| {
            (if self.is_open(file) { is_native } else { !items.is_empty() })
                && self.has_config(file)
        };
        let files: Vec<_> = raw
            .iter()
            .filter(|(file, (items, _))| is_doubtful(file, items))
            .map(|(file, _)| file.clone())
            .collect();
        let ask = |file: &AbsPath| match is_native {
            true => json!({"textDocument": {"uri": uri_of(file)}}),
            false => project_question(file),
        };
        let method = if is_native { "custom/projectInfo" } else { EXECUTE };
        let answers =
            self.connection.request_all(method, &Vec::from_iter(files.iter().map(ask))).await?;
        for (file, answer) in files.into_iter().zip(answers) {
            raw.extend(answer.ok().as_ref().and_then(excuse).map(|excuse| (file, excuse)));
        }
        Ok(())
    }

    fn has_config(&self, file: &AbsPath) -> bool {
        let mut folders = file.ancestors().take_while(|it| it.starts_with(&self.launch.root));
        folders.any(|folder| folder.join("tsconfig.json").exists())
    }

    async fn ask_once(&self, files: &[AbsPath]) -> Result<Raw> {
        // By plain path: only the URIs of open files get converted.
        let of_kinds = |file| KINDS.map(|kind| command(kind, json!({"file": file})));
        let open =
            Vec::from_iter(files.iter().filter(|it| self.is_open(it) && self.has_config(it)));
        let batch =
            files.iter().flat_map(of_kinds).chain(open.iter().copied().map(project_question));
        let mut answers = self.connection.request_all(EXECUTE, &Vec::from_iter(batch)).await?;
        let projects = answers.split_off(files.len() * KINDS.len());
        let of_file = |answers: &[Result<Value, _>]| {
            let mut items = Vec::new();
            for answer in answers {
                match answer.as_ref().map(|answer| answer["body"].as_array()) {
                    Ok(Some(body)) => items.extend(body.iter().map(as_lsp)),
                    Ok(None) => return skipped("tsserver gave no report for it"),
                    Err(refusal) => return skipped(refusal),
                }
            }
            (items, Assurance::Final)
        };
        let mut raw: Raw =
            files.iter().cloned().zip(answers.chunks(KINDS.len()).map(of_file)).collect();
        for (file, project) in open.into_iter().zip(projects) {
            raw.extend(project.ok().as_ref().and_then(excuse).map(|excuse| (file.clone(), excuse)));
        }
        Ok(raw)
    }
}

fn project_question(file: &AbsPath) -> Value {
    command("projectInfo", json!({"file": file, "needFileNameList": false}))
}

/// What to say in place of a file's findings, if its project is one that tsserver made up.
fn excuse(project: &Value) -> Option<(Vec<Value>, Assurance)> {
    let config =
        project["configFilePath"].as_str().or(project["body"]["configFileName"].as_str())?;
    (config.is_empty() || config.contains("inferredProject"))
        .then_some((Vec::new(), Assurance::Unbuilt("no tsconfig includes it")))
}

fn as_lsp(item: &Value) -> Value {
    let related = item["relatedInformation"].as_array().into_iter().flatten();
    let related = related.filter_map(|note| {
        let uri = uri_of(note["span"]["file"].as_str()?.as_ref());
        let location = json!({"uri": uri, "range": range(&note["span"])});
        Some(json!({"message": note["message"], "location": location}))
    });
    let severity = match item["category"].as_str() {
        Some("error") => 1,
        Some("warning") => 2,
        _ => 4,
    };
    json!({
        "range": range(item),
        "severity": severity,
        "message": item["text"],
        "code": item["code"],
        "source": item["source"].as_str().unwrap_or("ts"),
        "relatedInformation": related.collect::<Value>(),
    })
}
