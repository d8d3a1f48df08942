//! The errors that get planted, as data.

use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use crate::files::text;

pub const RUST: &str = "pub const PLANTED: u32 = \"text\";\n";
/// YAML would take it for a string if it began with the parenthesis.
const NO_PARSER_ACCEPTS: &str = "]) }{ = ( \"\n";

struct Plant {
    /// The protocol's names.
    languages: &'static [&'static str],
    /// The file's first line with this start stays above the text.
    keeps: Option<&'static str>,
    text: &'static str,
}

const fn plant(languages: &'static [&'static str], text: &'static str) -> Plant {
    Plant { languages, keeps: None, text }
}

/// Where the language allows, one that parses, so that finding it takes a real check.
const PLANTS: &[Plant] = &[
    plant(&["python"], "planted: int = \"text\"\nprint(planted, not_defined)\n"),
    plant(&["typescript", "typescriptreact"], "export const planted: number = \"text\";\n"),
    plant(&["rust"], RUST),
    Plant { keeps: Some("package "), ..plant(&["go"], "var planted int = \"text\"\n") },
    plant(&["c", "cpp"], "int planted(void) { return not_declared; }\n"),
    plant(&["php"], "<?php\nfunction planted( {\n"),
    plant(&["fortran"], "module planted\n  integer :: twice\n  integer :: twice\nend module\n"),
    plant(&["svelte", "vue"], "<script>\nconst planted = ;\n</script>\n"),
    plant(&["astro"], "---\nconst planted = ;\n---\n"),
];

pub fn exists_for(language: &str) -> bool {
    find(language).is_some()
}

/// What stands in for the whole of `file`.
pub fn text_for(language: &str, file: &AbsPath) -> Text {
    let Some(plant) = find(language) else { return unparsable() };
    let kept = plant.keeps.and_then(|start| {
        let text = text::read(file).ok()?;
        text.lines().find(|line| line.starts_with(start)).map(|line| format!("{line}\n"))
    });
    Text::new(kept.unwrap_or_default() + plant.text)
}

pub fn unparsable() -> Text {
    Text::new(NO_PARSER_ACCEPTS.into())
}

fn find(language: &str) -> Option<&'static Plant> {
    PLANTS.iter().find(|plant| plant.languages.contains(&language))
}
