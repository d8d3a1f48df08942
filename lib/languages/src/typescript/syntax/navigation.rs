//! What look-ups must know of TypeScript, and tsserver's own requests. The language servers in
//! front of tsserver answer only for open files, and check every file that is opened.

use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::TypeScript;
use crate::syntax::{Label, Navigation, ProjectRequests, Request, Spot};
use crate::typescript::tsserver::{EXECUTE, command, items, range};

impl Navigation for TypeScript {
    fn library_folders(&self) -> &'static [&'static str] {
        &["node_modules"]
    }

    fn project_markers(&self) -> &'static [&'static str] {
        &["tsconfig.json", "jsconfig.json"]
    }

    fn is_stub(&self, file: &AbsPath) -> bool {
        file.file_name().is_some_and(|name| name.to_string_lossy().contains(".d."))
    }

    /// A member may be called `catch`, and a variable `number`. The grammar tells them apart.
    fn is_built_in(&self, mention: &Spot) -> bool {
        let node = mention.source.node(&mention.word_range());
        let is_keyword = mention.dialect().is_keyword(mention.word())
            && node.is_some_and(|node| !node.kind().contains("identifier"));
        is_keyword || mention.is_marked("built_in") || mention.word() == "bigint"
    }

    /// tsserver stops a rename at each import or export. We go on through them.
    fn is_needless_alias(&self, text: &str, old: &str, new: &str) -> bool {
        text == format!("{new} as {old}") || text == format!("{old} as {new}")
    }

    fn read_label<'a>(&self, label: &'a str) -> Label<'a> {
        if label.ends_with(" callback") {
            return Label::Description;
        }
        Label::Name(label.strip_prefix("(get) ").or(label.strip_prefix("(set) ")).unwrap_or(label))
    }

    fn project_requests(&self) -> Option<&'static dyn ProjectRequests> {
        Some(&Tsserver)
    }
}

struct Tsserver;

impl ProjectRequests for Tsserver {
    fn probe(&self, file: &AbsPath) -> Request {
        request("projectInfo", json!({"file": file, "needFileNameList": false}))
    }

    fn is_loaded(&self, answer: &Value) -> bool {
        answer["body"].is_object()
    }

    fn definition(&self, file: &AbsPath, position: &Value) -> Request {
        let (line, offset) = from_one(position);
        request("definition", json!({"file": file, "line": line, "offset": offset}))
    }

    fn read_locations(&self, answer: &Value) -> Vec<(AbsPath, Value)> {
        let location = |span: &Value| Some((AbsPath::new(span["file"].as_str()?)?, range(span)));
        items(&answer["body"]).filter_map(location).collect()
    }

    fn move_file(&self, old: &AbsPath, new: &AbsPath) -> Request {
        request("getEditsForFileRename", json!({"oldFilePath": old, "newFilePath": new}))
    }

    fn move_statements(&self, from: &AbsPath, start: &Value, end: &Value, to: &AbsPath) -> Request {
        let (start_line, start_offset) = from_one(start);
        let (end_line, end_offset) = from_one(end);
        let arguments = json!({
            "file": from,
            "startLine": start_line,
            "startOffset": start_offset,
            "endLine": end_line,
            "endOffset": end_offset,
            "refactor": "Move to file",
            "action": "Move to file",
            "interactiveRefactorArguments": {"targetFile": to},
        });
        request("getEditsForRefactor", arguments)
    }

    fn read_edits(&self, answer: &Value) -> Result<Vec<(AbsPath, Value)>, String> {
        let body = &answer["body"];
        if let Some(reason) = body["notApplicableReason"].as_str() {
            return Err(reason.to_owned());
        }
        let edit = |change: &Value| json!({"range": range(change), "newText": change["newText"]});
        let of_file = |file: &Value| {
            let edits = items(&file["textChanges"]).map(edit).collect();
            Some((AbsPath::new(file["fileName"].as_str()?)?, edits))
        };
        Ok(items(body.get("edits").unwrap_or(body)).filter_map(of_file).collect())
    }
}

fn request(name: &str, arguments: Value) -> Request {
    (EXECUTE, command(name, arguments))
}

/// tsserver counts lines and columns from 1.
fn from_one(position: &Value) -> (u64, u64) {
    let number = |key: &str| position[key].as_u64().unwrap_or(0) + 1;
    (number("line"), number("character"))
}
