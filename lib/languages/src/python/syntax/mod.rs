//! The syntax of Python. Imports meet as keys: a whole path for a relative one, and the end of a
//! path for any other.

mod calls;
mod deferral;
mod embedded;
mod examples;
mod imports;
mod modules;
mod moves;
mod refactoring;
mod transfer;

pub use imports::is_in_standard_library;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_workspace::files::notebook::{Notebook, is_notebook};

use super::Python;
use crate::syntax::{Dialect, Expansion, Grammar, Kind, Navigation, Source, Spot, Syntax};

static TOKENS: Grammar = Grammar::new(language, &[include_str!("tokens.scm")], &[], &[]);

static BORROWER: Dialect = Dialect {
    grammar: Some(&TOKENS),
    is_borrowed: true,
    line_comment: Some("#"),
    ..Dialect::UNKNOWN
};

static GRAMMAR: Grammar = Grammar::new(
    language,
    &[include_str!("tokens.scm"), include_str!("syntax.scm")],
    &[("decorated_definition", "definition"), ("expression_statement", "")],
    &[],
);

static DIALECT: Dialect = Dialect {
    grammar: Some(&GRAMMAR),
    keywords: "False None True and as assert async await break class continue def del elif else \
        except finally for from global if import in is lambda nonlocal not or pass raise return \
        try while with yield",
    line_comment: Some("#"),
    folder_files: &["__init__"],
    top_level_gap: 2,
    redeclares_locals: true,
    imports_shadow: true,
    ..Dialect::UNKNOWN
};

fn language() -> tree_sitter::Language {
    tree_sitter_python::LANGUAGE.into()
}

impl Syntax for Python {
    fn borrowers(&self) -> Option<(&'static str, &'static Dialect)> {
        Some(("cmake cr ex exs jl nim nix pl pm ps1 r R rb tf", &BORROWER))
    }

    fn dialect(&self, file: &Path) -> &'static Dialect {
        if is_notebook(file) { &Dialect::DATA } else { &DIALECT }
    }

    fn import_words(&self) -> &'static [&'static str] {
        &["import"]
    }

    fn script<'a>(&self, file: &AbsPath, text: &'a str) -> (AbsPath, Cow<'a, str>) {
        if !is_notebook(file) {
            return (file.clone(), Cow::Borrowed(text));
        }
        let script = Notebook::read(text).unwrap_or_default().script;
        (file.join(format!("{file}.py")), Cow::Owned(script.as_str().to_owned()))
    }

    fn imported(&self, source: &Source) -> Vec<String> {
        let mut keys = Vec::new();
        for import in &source.facts().imports {
            let names = import.items.iter().map(|item| source.slice(&item.name).replace('.', "/"));
            if let Some(module) = &import.module {
                let module = source.slice(module);
                let base = match modules::resolve_relative(&source.file, module) {
                    Some(path) => path.to_string(),
                    None => module.replace('.', "/"),
                };
                keys.extend(names.map(|name| format!("py:{base}/{name}")));
                keys.push(format!("py:{base}"));
                continue;
            }
            for module in names {
                let packages = module.match_indices('/').map(|(at, _)| &module[..at]);
                keys.extend(packages.map(|package| format!("py:{package}")));
                keys.push(format!("py:{module}"));
            }
        }
        keys
    }

    fn provided(&self, file: &AbsPath) -> Vec<String> {
        let module = module_path(file);
        let ends = module.rmatch_indices('/').map(|(at, _)| format!("py:{}", &module[at + 1..]));
        ends.chain([format!("py:{module}")]).collect()
    }

    fn module_name(&self, file: &Path) -> String {
        module_path(file).rsplit('/').next().unwrap_or_default().to_owned()
    }

    fn is_global(&self, file: &AbsPath, _: &Text) -> bool {
        file.ends_with("__builtins__.pyi")
    }

    fn infers_members(&self, _: &Path) -> bool {
        true
    }
}

impl Navigation for Python {
    fn library_folders(&self) -> &'static [&'static str] {
        &["site-packages", "dist-packages"]
    }

    fn is_stub(&self, file: &AbsPath) -> bool {
        file.extension().is_some_and(|ending| ending == "pyi")
    }

    /// pytest does that with a fixture.
    fn is_injected_by_name(&self, declaration: &Spot) -> bool {
        declaration.definition().is_some_and(|definition| {
            declaration.before()[definition.extent.start..].contains("fixture")
        })
    }

    fn makes_structural(&self, base: &str) -> bool {
        base == "Protocol"
    }

    /// With `sys_platform` for `sys.platform`, a type checker can rule out no branch.
    fn without_conditions(&self, source: &Source) -> Option<Arc<Source>> {
        let mut text = source.as_str().to_owned();
        for known in ["sys.platform", "sys.version_info", "os.name"] {
            text = text.replace(known, &known.replace('.', "_"));
        }
        (text != source.as_str()).then(|| source.with_text(text))
    }

    /// As under `if sys.platform == ...`, where the server takes the other branch for dead code.
    fn are_twins(&self, declaration: &Spot, mention: &Spot) -> bool {
        if declaration.file() != mention.file() {
            return false;
        }
        let facts = declaration.source.facts();
        let (Some(one), Some(other)) = (declaration.definition(), mention.definition()) else {
            return false;
        };
        let is_local = one.kind != Kind::Function && declaration.is_marked("body");
        !is_local && !mention.is_accessed() && facts.parent_of(one) == facts.parent_of(other)
    }

    fn expansion(&self, source: &Arc<Source>) -> Option<Expansion> {
        if is_notebook(&source.file) {
            embedded::notebook(source)
        } else {
            embedded::doctests(source)
        }
    }

    fn formatter_hint(&self) -> Option<&'static str> {
        Some("ruff formats Python where it is installed")
    }
}

/// Without its ending, and without the name that makes a file stand for its folder.
fn module_path(file: &Path) -> String {
    let path = file.with_extension("");
    path.to_string_lossy().trim_end_matches("/__init__").to_owned()
}
