//! The syntax of C and C++.

use std::path::Path;

use lsphook_model::path::AbsPath;
use lsphook_model::text::words;

use super::{C, Clang};
use crate::{Language, Syntax};

const UNIT_ENDINGS: [&str; 8] = ["c", "cc", "cpp", "cxx", "c++", "C", "m", "mm"];

/// A file that others include.
pub fn is_header(file: &Path) -> bool {
    Language::of_file(file).is(&C) && !Clang.is_unit(file)
}

impl Syntax for Clang {
    fn has_imports(&self) -> bool {
        true
    }

    fn imported(&self, _: &AbsPath, text: &str) -> Vec<String> {
        text.lines().filter_map(included).map(|name| format!("c:{name}")).collect()
    }

    fn provided(&self, file: &AbsPath) -> Vec<String> {
        vec![format!("c:{}", file.file_name().unwrap_or_default().to_string_lossy())]
    }

    fn is_unit(&self, file: &Path) -> bool {
        file.extension().is_some_and(|ending| UNIT_ENDINGS.iter().any(|unit| ending == *unit))
    }

    fn is_directive(&self, line: &str) -> bool {
        line.starts_with('#') && !line.ends_with('\\')
    }

    fn states_result(&self, header: &str) -> bool {
        !words(header).any(|word| ["auto", "constexpr", "template"].contains(&word))
    }
}

fn included(line: &str) -> Option<&str> {
    let directive = line.trim_start().strip_prefix('#')?.trim_start();
    let rest = directive.strip_prefix("include").or(directive.strip_prefix("import"))?;
    rest.split(['"', '<', '>']).nth(1)?.rsplit('/').next()
}
