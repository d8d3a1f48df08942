//! The syntax of Go.

mod moves;
mod refactoring;
mod transfer;

use std::ops::Range;
use std::path::Path;

use lsphook_model::path::AbsPath;

use super::Go;
use crate::syntax::{Dialect, Grammar, Navigation, Source, Spot, Syntax};

static GRAMMAR: Grammar = Grammar::new(
    || tree_sitter_go::LANGUAGE.into(),
    &[include_str!("syntax.scm")],
    &[
        ("var_spec", "name"),
        ("const_spec", "name"),
        ("field_declaration", "name"),
        ("var_spec_list", ""),
        ("var_declaration", ""),
        ("const_declaration", ""),
        ("type_declaration", ""),
    ],
    &[],
);

static DIALECT: Dialect = Dialect {
    grammar: Some(&GRAMMAR),
    keywords: "_ break case chan const continue default defer else fallthrough for func go goto \
        if import interface map package range return select struct switch type var",
    line_comment: Some("//"),
    implements_apart: true,
    ..Dialect::UNKNOWN
};

impl Syntax for Go {
    fn dialect(&self, _: &Path) -> &'static Dialect {
        &DIALECT
    }

    fn import_words(&self) -> &'static [&'static str] {
        &["\nimport", "; import", "\npackage "]
    }

    /// A file sees all of its own folder. Another package goes by the last part of its path.
    fn imported(&self, source: &Source) -> Vec<String> {
        let mut keys = vec![format!("go:{}", source.file.join(".."))];
        for (_, item) in source.import_items() {
            let name = source.slice(&item.name).rsplit('/').next().unwrap_or_default();
            keys.push(format!("go:{name}"));
        }
        keys
    }

    fn provided(&self, file: &AbsPath) -> Vec<String> {
        let folder = file.join("..");
        vec![format!("go:{folder}"), format!("go:{}", self.module_name(file))]
    }

    /// The package at a module's top goes by the module's name.
    fn aliases(&self, source: &Source) -> Vec<(String, String)> {
        let Some(name) = self.declared_module(source) else { return Vec::new() };
        vec![(format!("go:{}", source.file.join("..")), format!("go:{name}"))]
    }

    fn module_name(&self, file: &Path) -> String {
        file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
    }

    fn absent_text(&self) -> &'static str {
        "//go:build ignore\n\npackage ignore\n"
    }
}

impl Navigation for Go {
    fn declared_module(&self, source: &Source) -> Option<String> {
        package_name(source).map(|name| source.slice(&name).to_owned())
    }

    /// A package has two declarations of one name only in files that are never built together.
    fn are_twins(&self, declaration: &Spot, mention: &Spot) -> bool {
        let place = |spot: &Spot| {
            let source = &spot.source;
            let definition = spot.definition().filter(|_| spot.is_top_level())?;
            let receiver = source.facts().marked_in("receiver", &definition.extent).pop();
            let receiver =
                receiver.map(|range| source.slice(&range).trim_start_matches('*').to_owned());
            Some((self.declared_module(source), receiver))
        };
        declaration.file().parent() == mention.file().parent()
            && declaration.file() != mention.file()
            && !["init", "main"].contains(&mention.word())
            && place(declaration).is_some_and(|own| Some(own) == place(mention))
    }

    /// Any type may fit a library's private interface by chance.
    fn is_public_interface(&self, name: &str) -> bool {
        name == "error" || name.starts_with(char::is_uppercase)
    }
}

fn package_name(source: &Source) -> Option<Range<usize>> {
    source.facts().marked("package").first().cloned()
}
