//! The code in doctests and in notebooks.

use std::ops::Range;
use std::sync::Arc;

use jsonc_parser::ast::Value;
use lsphook_workspace::files::text;

use crate::syntax::{Expansion, ExpansionBuilder, Source};

/// How the name of each function starts that holds a docstring's examples.
pub const DOCTEST: &str = "_doctest_";

const TEST_SETTINGS: [&str; 5] =
    ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "Makefile"];

/// Each docstring's examples become a function at the module's end, since they see its names.
pub fn doctests(source: &Arc<Source>) -> Option<Expansion> {
    if !source.as_str().contains(">>> ") {
        return None;
    }
    let mut builder = ExpansionBuilder::new(source, source.as_str());
    for docstring in source.facts().marked("docstring") {
        if !source.slice(docstring).contains(">>> ") {
            continue;
        }
        builder.add(&format!("\n\ndef {DOCTEST}{}():\n    pass\n", docstring.start));
        let mut is_in_example = false;
        for line in source.line_of(docstring.start)..=source.line_of(docstring.end) {
            let code = source.code_of_line(line);
            let text = source.slice(&code);
            is_in_example = text.starts_with(">>> ") || (is_in_example && text.starts_with("... "));
            if is_in_example {
                builder.add("    ");
                builder.copy(code.start + ">>> ".len()..code.end);
                builder.add("\n");
            }
        }
    }
    builder.finish(source.file.clone(), runs_doctests(source))
}

/// Many projects write examples that nothing runs.
fn runs_doctests(source: &Source) -> bool {
    let mut settings =
        source.file.ancestors().flat_map(|folder| TEST_SETTINGS.map(|name| folder.join(name)));
    source.as_str().contains("doctest")
        || settings
            .any(|file| text::read(&file).is_ok_and(|text| text.as_str().contains("doctest")))
}

/// The cells become a script beside the notebook.
pub fn notebook(source: &Arc<Source>) -> Option<Expansion> {
    let parsed =
        jsonc_parser::parse_to_ast(source.as_str(), &Default::default(), &Default::default());
    let Some(Value::Object(top)) = parsed.ok()?.value else { return None };
    let mut builder = ExpansionBuilder::new(source, "");
    for cell in top.get_array("cells")?.elements.iter().filter_map(Value::as_object) {
        if cell.get_string("cell_type").is_none_or(|kind| kind.value != "code") {
            continue;
        }
        let listed = cell.get_array("source").into_iter().flat_map(|list| &list.elements);
        for string in listed.filter_map(Value::as_string_lit).chain(cell.get_string("source")) {
            copy_json_string(&mut builder, source, string.range.start + 1..string.range.end - 1);
        }
        builder.add("\n");
    }
    builder.finish(source.file.join(format!("{}.py", source.file)), true)
}

fn copy_json_string(builder: &mut ExpansionBuilder, source: &Source, mut rest: Range<usize>) {
    while !rest.is_empty() {
        let text = source.slice(&rest);
        // IPython's `%time f()` runs the rest of its line.
        if let Some(magic) = ["%timeit ", "%time "].iter().find(|magic| text.starts_with(**magic)) {
            rest.start += magic.len();
            continue;
        }
        let Some(escape) = text.find('\\') else { return builder.copy(rest) };
        builder.copy(rest.start..rest.start + escape);
        let length = if text[escape..].starts_with("\\u") { 6 } else { 2 };
        let quoted = format!("\"{}\"", &text[escape..escape + length]);
        // Half of a surrogate pair is no character, and can only be in a string or a comment.
        builder.add(&serde_json::from_str::<String>(&quoted).unwrap_or_default());
        rest.start += escape + length;
    }
}
