//! C and C++.

mod cmake;
mod compiler;
mod project;

use std::path::Path;

use lsphook_model::path::AbsPath;
use lsphook_model::text::words;

use super::{Found, Language, Projects, Syntax};
use lsphook_tools::launch::Unavailable;
use lsphook_tools::project::Project;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{ServerSpec, Toolchain};

pub static C: Language = Language {
    ids: &["c", "cpp"],
    imported_endings: &["inc", "inl", "ipp", "tpp", "def", "m", "mm", "cu", "cuh"],
    toolchains: &[Toolchain::Clang],
    variables: project::CALLER,
    drivers: &[("compiler", compiler::check), ("cmake", cmake::check)],
    build_of: None,
    projects: &Clang,
    syntax: &Clang,
};

const UNIT_ENDINGS: [&str; 8] = ["c", "cc", "cpp", "cxx", "c++", "C", "m", "mm"];

struct Clang;

/// A file that others include.
pub fn is_header(file: &Path) -> bool {
    Language::of_file(file).is(&C) && !Clang.is_unit(file)
}

impl Projects for Clang {
    fn project(
        &self,
        survey: &Survey,
        spec: &ServerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        project::for_server(survey, spec, anchor)
    }

    fn checks(&self, survey: &Survey, spec: &ServerSpec, anchor: &AbsPath) -> Vec<Found> {
        Vec::from_iter(project::for_check(survey, spec, anchor))
    }

    fn is_landmark(&self, name: &str) -> bool {
        project::is_build_folder(name)
    }

    fn caveat(&self, survey: &Survey, file: &AbsPath) -> Option<String> {
        project::stale_flags(survey, file)
    }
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
