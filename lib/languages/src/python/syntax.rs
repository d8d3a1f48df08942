//! Python's imports meet as keys: a whole path for a relative one, and the end of a path for any other.

use std::path::Path;

use lsphook_model::path::AbsPath;
use lsphook_model::text::{Text, words};

use super::Python;
use crate::Syntax;
use lsphook_workspace::files::notebook::{Notebook, is_notebook};

impl Syntax for Python {
    fn has_imports(&self) -> bool {
        true
    }

    fn imported(&self, file: &AbsPath, text: &str) -> Vec<String> {
        let notebook = is_notebook(file).then(|| Notebook::read(text).unwrap_or_default());
        imports(&file.join(".."), notebook.as_ref().map_or(text, |it| it.script.as_str()))
    }

    fn provided(&self, file: &AbsPath) -> Vec<String> {
        let module = module_path(file);
        let ends = module.rmatch_indices('/').map(|(at, _)| format!("py:{}", &module[at + 1..]));
        ends.chain([format!("py:{module}")]).collect()
    }

    fn module_name(&self, file: &Path) -> String {
        module_path(file).rsplit('/').next().unwrap_or_default().to_owned()
    }

    fn is_global(&self, file: &Path, _: &Text) -> bool {
        file.ends_with("__builtins__.pyi")
    }

    fn comment_start(&self) -> &'static str {
        "#"
    }

    fn opens_body(&self, header: &str) -> bool {
        let before_parameters = header.split('(').next().unwrap_or_default();
        words(before_parameters).any(|word| word == "def") && header.ends_with(':')
    }

    fn states_result(&self, header: &str) -> bool {
        header.contains("->") || header.contains("def __init__(")
    }

    fn infers_members(&self, _: &Path) -> bool {
        true
    }
}

/// Without its ending, and without the name that makes a file stand for its folder.
fn module_path(file: &Path) -> String {
    let path = file.with_extension("");
    path.to_string_lossy().trim_end_matches("/__init__").to_owned()
}

fn imports(folder: &AbsPath, text: &str) -> Vec<String> {
    let (mut keys, mut lines) = (Vec::new(), text.lines());
    let code = |line: &str| line.split('#').next().unwrap_or_default().trim().to_owned();
    while let Some(line) = lines.next() {
        if !line.contains("import") && !line.ends_with('\\') {
            continue;
        }
        let mut joined = code(line);
        while (joined.starts_with("from ") && joined.contains('(') && !joined.contains(')'))
            || joined.ends_with('\\')
        {
            let Some(next) = lines.next() else { break };
            joined = joined.trim_end_matches('\\').to_owned() + " " + &code(next);
        }
        for statement in joined.split([';', ':']).map(str::trim) {
            let names = |list: &str| -> Vec<String> {
                let items = list.split(',').filter_map(|item| {
                    item.trim_matches(['(', ')', ' ']).split_whitespace().next()
                });
                items.map(|name| name.replace('.', "/")).collect()
            };
            if let Some(list) = statement.strip_prefix("import ") {
                for module in names(list) {
                    keys.extend(
                        module.match_indices('/').map(|(at, _)| format!("py:{}", &module[..at])),
                    );
                    keys.push(format!("py:{module}"));
                }
            } else if let Some((module, list)) =
                statement.strip_prefix("from ").and_then(|rest| rest.split_once(" import"))
            {
                let (module, name) = (module.trim(), module.trim().trim_start_matches('.'));
                let base = match module.len() - name.len() {
                    0 => name.replace('.', "/"),
                    dots => {
                        folder.join("../".repeat(dots - 1)).join(name.replace('.', "/")).to_string()
                    }
                };
                keys.extend(names(list).iter().map(|name| format!("py:{base}/{name}")));
                keys.push(format!("py:{base}"));
            }
        }
    }
    keys
}
