//! A Jupyter notebook's code as one script, and the way from there back into the file.

use std::path::Path;

use jsonc_parser::ast::{Object, StringLit, Value};
use lsphook_model::finding::{Finding, Point};
use lsphook_model::text::{Text, margin};

/// Cells that start with one of these still hold Python.
const PYTHON_MAGICS: [&str; 4] = ["%%time", "%%capture", "%%prun", "%%debug"];

#[derive(Default)]
pub struct Notebook {
    pub script: Text,
    lines: Vec<Line>,
}

struct Line {
    /// Counted from 1, as are the next two.
    cell: u32,
    /// Among the cells with code only.
    code_cell: u32,
    number: u32,
    /// Where in the file it starts.
    offset: usize,
}

pub fn is_notebook(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "ipynb")
}

/// The notebook with each cell's outputs and attachments emptied. Every line keeps its number.
pub fn without_outputs(bytes: &[u8]) -> Option<Vec<u8>> {
    let json = std::str::from_utf8(bytes).ok()?;
    let parsed = jsonc_parser::parse_to_ast(json, &Default::default(), &Default::default()).ok()?;
    let top = parsed.value?;
    let mut emptied = Vec::new();
    for cell in top.as_object()?.get_array("cells")?.elements.iter().filter_map(Value::as_object) {
        emptied.extend(cell.get_array("outputs").map(|outputs| outputs.range));
        emptied.extend(cell.get_object("attachments").map(|attachments| attachments.range));
    }
    emptied.sort_by_key(|range| range.start);

    let mut code = Vec::new();
    let mut copied = 0;
    for range in emptied {
        // The brackets stay, and the line ends between them.
        code.extend(&bytes[copied..=range.start]);
        copied = range.end - 1;
        code.extend(bytes[range.start..copied].iter().filter(|byte| **byte == b'\n'));
    }
    code.extend(&bytes[copied..]);
    Some(code)
}

impl Notebook {
    /// Empty if its kernel is not Python's. The error says why the text is no notebook.
    pub fn read(json: &str) -> Result<Self, String> {
        let parsed = jsonc_parser::parse_to_ast(json, &Default::default(), &Default::default());
        let parsed = parsed.map_err(|error| format!("it is not valid JSON: {error}"))?.value;
        let Some(Value::Object(top)) = parsed else { return Ok(Self::default()) };
        let cells = top.get_array("cells").ok_or("it has no list of cells")?.elements.iter();
        let cells = cells.filter_map(Value::as_object).zip(1..).filter(|_| is_python(&top));
        let is_code = |cell: &Object<'_>| {
            cell.get_string("cell_type").is_some_and(|kind| kind.value == "code")
        };
        let (mut script, mut lines) = (String::new(), Vec::new());
        for ((object, cell), code_cell) in cells.filter(|(object, _)| is_code(object)).zip(1..) {
            let source = source_lines(object);
            let is_foreign = source.first().is_some_and(|(first, _)| {
                first.starts_with("%%")
                    && !PYTHON_MAGICS.iter().any(|magic| first.starts_with(magic))
            });
            for ((code, offset), number) in source.into_iter().zip(1..) {
                script.extend([
                    if is_foreign { String::new() } else { without_magic(&code) },
                    "\n".into(),
                ]);
                lines.push(Line { cell, code_cell, number, offset });
            }
        }
        Ok(Self { script: Text::new(script), lines })
    }

    /// The script's line for one in a cell. Some tools count only the cells that have code.
    pub fn line_of(&self, cell: u32, number: u32, counts_all: bool) -> u32 {
        let is_past = |line: &Line| {
            (if counts_all { line.cell } else { line.code_cell }, line.number) > (cell, number)
        };
        self.lines.partition_point(|line| !is_past(line)) as u32
    }

    /// A finding in the script, as one in the file that names its cell.
    pub fn place(&self, finding: Finding, json: &Text) -> Finding {
        let number = finding.start.line.clamp(1, self.lines.len().max(1) as u32);
        let Some(line) = self.lines.get(number as usize - 1) else { return finding };
        let before = self.script.line(number).chars().take(finding.start.column as usize - 1);
        let start: Point = json.point_at(line.offset + escaped_length(&String::from_iter(before)));
        let message = format!("cell {}, line {}: {}", line.cell, line.number, finding.message);
        let (related, fixes) = (Vec::new(), Vec::new());
        Finding { start, end: start, message, related, fixes, ..finding.quoting(&self.script) }
    }
}

fn is_python(top: &Object<'_>) -> bool {
    let of = |table, key| top.get_object("metadata")?.get_object(table)?.get_string(key);
    let language = of("kernelspec", "language").or_else(|| of("language_info", "name"));
    language.is_none_or(|language| language.value.eq_ignore_ascii_case("python"))
}

/// Each with its offset in the file. A source is one string, or a list of pieces.
fn source_lines(cell: &Object<'_>) -> Vec<(String, usize)> {
    let listed = cell.get_array("source").into_iter().flat_map(|list| &list.elements);
    let pieces = listed.filter_map(Value::as_string_lit).chain(cell.get_string("source"));
    let (mut lines, mut is_open) = (Vec::<(String, usize)>::new(), false);
    for StringLit { value, range } in pieces {
        let mut offset = range.start + 1;
        for part in value.split_inclusive('\n') {
            let code = part.replace(['\r', '\n'], "");
            match lines.last_mut().filter(|_| is_open) {
                Some((line, _)) => line.push_str(&code),
                None => lines.push((code, offset.min(range.end - 1))),
            }
            (offset, is_open) = (offset + escaped_length(part), !part.ends_with('\n'));
        }
    }
    lines
}

fn escaped_length(text: &str) -> usize {
    serde_json::Value::from(text).to_string().len() - 2
}

/// IPython's own lines become Python that declares the same names.
fn without_magic(line: &str) -> String {
    let is_magic = |code: &str| {
        let mut characters = code.trim_start().trim_start_matches('%').chars();
        match code.trim_start().chars().next() {
            Some('%') => characters.next().is_some_and(char::is_alphabetic),
            Some('!' | '?') => characters.nth(1) != Some('='),
            _ => false,
        }
    };
    let is_name =
        |text: &str| text.chars().all(|letter| letter.is_alphanumeric() || "_,. ".contains(letter));
    match line.split_once('=') {
        _ if is_magic(line) => format!("{}pass", margin(line)),
        Some((target, value)) if is_name(target) && is_magic(value) => {
            format!("{target}= eval('')")
        }
        _ if line.trim_end().ends_with('?') && is_name(line.trim_end().trim_end_matches('?')) => {
            String::new()
        }
        _ => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::Notebook;

    #[test]
    fn both_forms_of_a_source_give_one_script_without_magics() {
        let json = r#"{"cells": [
            {"cell_type": "markdown", "source": "text"},
            {"cell_type": "code", "source": ["%pip install x\n", "files = !ls\n", "a ", "= 1"]},
            {"cell_type": "code", "source": "%%bash\nls"},
            {"cell_type": "code", "source": "a?\nb = (a\n  != 2)"}]}"#;
        let notebook = Notebook::read(json).unwrap();
        assert_eq!(
            notebook.script.as_str(),
            "pass\nfiles = eval('')\na = 1\n\n\n\nb = (a\n  != 2)\n"
        );
        assert_eq!([notebook.line_of(4, 2, true), notebook.line_of(3, 2, false)], [7, 7]);
    }
}
