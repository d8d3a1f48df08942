//! The syntax of Go.

use std::path::Path;

use lsphook_model::path::AbsPath;

use super::Go;
use crate::Syntax;

impl Syntax for Go {
    fn has_imports(&self) -> bool {
        true
    }

    /// A file sees all of its own folder. Another package goes by the last part of its path.
    fn imported(&self, file: &AbsPath, text: &str) -> Vec<String> {
        let head = text.lines().take_while(|line| {
            !["func ", "type ", "var ", "const "].iter().any(|it| line.starts_with(it))
        });
        let paths = head.filter_map(|line| line.split('"').nth(1));
        let names =
            paths.filter_map(|path| path.rsplit('/').next()).map(|name| format!("go:{name}"));
        names.chain([format!("go:{}", file.join(".."))]).collect()
    }

    fn provided(&self, file: &AbsPath) -> Vec<String> {
        let folder = file.join("..");
        vec![format!("go:{folder}"), format!("go:{}", self.module_name(file))]
    }

    /// The package at a module's top goes by the module's name.
    fn aliases(&self, file: &AbsPath, text: &str) -> Vec<(String, String)> {
        let name = text.lines().find_map(|line| line.strip_prefix("package "));
        Vec::from_iter(
            name.map(|name| (format!("go:{}", file.join("..")), format!("go:{}", name.trim()))),
        )
    }

    fn module_name(&self, file: &Path) -> String {
        file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
    }

    fn absent_text(&self) -> &'static str {
        "//go:build ignore\n\npackage ignore\n"
    }

    fn is_directive(&self, line: &str) -> bool {
        line.starts_with("//go:") || line.starts_with("// +build")
    }

    fn states_result(&self, _: &str) -> bool {
        true
    }

    fn without_receiver<'a>(&self, code: &'a str) -> &'a str {
        code.strip_prefix("func (")
            .and_then(|rest| rest.split_once(')'))
            .map_or(code, |(_, rest)| rest)
    }
}
