//! The code that rust-analyzer does not resolve: doc tests, and what `#[cfg]` switches off.

use std::ops::Range;
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use lsphook_workspace::files::text;

use crate::syntax::{Expansion, ExpansionBuilder, Source};

/// The words after a fence that leave a block a doc test which must compile.
const COMPILED: [&str; 4] = ["", "rust", "no_run", "should_panic"];

/// Each doc test becomes a module at the file's end, in which the crate has its outer name.
pub fn doc_tests(source: &Arc<Source>) -> Option<Expansion> {
    let mut builder = ExpansionBuilder::new(source, source.as_str());
    let mut own_name = None;
    // Within a fenced block, whether it is a doc test.
    let mut fence = None;
    for line in doc_lines(source) {
        let text = source.slice(&line);
        let code = text.trim_start();
        let start = line.end - code.len();
        match (code.strip_prefix("```"), fence) {
            (Some(words), None) => {
                let is_compiled =
                    |word: &str| COMPILED.contains(&word) || word.starts_with("edition");
                let is_test = words.split([',', ' ']).all(is_compiled);
                fence = Some(is_test);
                if is_test {
                    let name = own_name.get_or_insert_with(|| crate_name(&source.file));
                    builder.add(&format!(
                        "\nmod doc_test_{start} {{\nuse crate as {name};\nfn test() {{\n"
                    ));
                }
            }
            (Some(_), Some(is_test)) => {
                fence = None;
                if is_test {
                    builder.add("}}\n");
                }
            }
            (None, Some(true)) if code != "#" && !code.contains("extern crate ") => {
                let hidden = if code.starts_with("# ") { 2 } else { 0 };
                builder.copy(start + hidden..line.end);
                builder.add("\n");
            }
            (None, Some(_)) => {}
            (None, None) => keep_links(&mut builder, text, line.start),
        }
    }
    builder.finish(source.file.clone(), true)
}

/// The text of each line of documentation, without the marks of its comment.
fn doc_lines(source: &Source) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    for doc in source.facts().marked("doc") {
        let mut start = doc.start;
        for line in source.slice(doc).split_inclusive('\n') {
            let is_starred = start > doc.start && line.trim_start().starts_with("* ");
            let skipped = if is_starred { line.len() - line.trim_start().len() + 1 } else { 0 };
            lines.push(start + skipped..start + line.trim_end().len().max(skipped));
            start += line.len();
        }
    }
    lines
}

/// rust-analyzer resolves a link such as [`Self::name`] where it stands, but does not rename it.
fn keep_links(builder: &mut ExpansionBuilder, text: &str, start: usize) {
    for (open, _) in text.match_indices(['[', '(']) {
        let inner = &text[open + 1..];
        let length = inner.find(|next: char| !next.is_alphanumeric() && !"_:`!".contains(next));
        let is_link = text[open..].starts_with('[') || text[..open].ends_with(']');
        if let Some(length) = length.filter(|_| is_link) {
            builder.keep(start + open + 1..start + open + 1 + length);
        }
    }
}

fn crate_name(file: &AbsPath) -> String {
    let name = file.ancestors().find_map(|folder| {
        let manifest: toml::Table =
            text::read(&folder.join("Cargo.toml")).ok()?.as_str().parse().ok()?;
        let name_in = |table: &str| manifest.get(table)?.get("name")?.as_str();
        Some(name_in("lib").or(name_in("package"))?.replace('-', "_"))
    });
    name.unwrap_or("_".to_owned())
}

/// The text with spaces for its conditions, so that all of its code is switched on.
pub fn without_conditions(source: &Source) -> Option<Arc<Source>> {
    let conditions = source.facts().marked("condition");
    if conditions.is_empty() {
        return None;
    }
    let mut text = source.as_str().to_owned();
    for range in conditions {
        let blank = |byte: u8| if byte.is_ascii_whitespace() { char::from(byte) } else { ' ' };
        text.replace_range(
            range.clone(),
            &source.slice(range).bytes().map(blank).collect::<String>(),
        );
    }
    Some(source.with_text(text))
}

/// The files that may hold the `mod` lines through which this one is compiled.
pub fn enclosing_files(file: &AbsPath) -> Vec<AbsPath> {
    let mut files = Vec::new();
    for folder in file.ancestors().skip(1).take_while(|folder| !folder.join("Cargo.toml").exists())
    {
        files.extend(["lib.rs", "main.rs", "mod.rs"].map(|name| folder.join(name)));
        files.push(folder.join(folder.with_extension("rs")));
    }
    files.retain(|other| other != file && other.is_file());
    files
}
