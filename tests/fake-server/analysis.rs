//! The fake language. Diagnostics depend on nothing but the text of the files.
//!
//! | A line that holds | Gives |
//! |---|---|
//! | `ERROR message`, and likewise `WARNING`, `INFO`, `HINT` | that diagnostic, from the keyword to the line's end |
//! | `ERROR[code] message` | the same, with a code |
//! | `IMPORT file name` | an error unless `file`, in the same folder, holds `EXPORT name` |

use serde_json::{Value, json};

const SEVERITIES: [(&str, u8); 4] = [("ERROR", 1), ("WARNING", 2), ("INFO", 3), ("HINT", 4)];

/// `sibling` gives the text of another file in the same folder.
pub fn diagnose(text: &str, source: &str, sibling: impl Fn(&str) -> String) -> Vec<Value> {
    let diagnose_line = |(number, line): (usize, &str)| {
        let (start, mut diagnostic) = stated(line).or_else(|| unresolved(line, &sibling))?;
        let at = |byte| json!({"line": number, "character": line[..byte].encode_utf16().count()});
        diagnostic["range"] = json!({"start": at(start), "end": at(line.len())});
        diagnostic["source"] = json!(source);
        Some(diagnostic)
    };
    text.lines().enumerate().filter_map(diagnose_line).collect()
}

fn stated(line: &str) -> Option<(usize, Value)> {
    SEVERITIES.into_iter().find_map(|(keyword, severity)| {
        let (before, rest) = line.split_once(keyword)?;
        let diagnostic = match rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((code, rest)) => {
                json!({"severity": severity, "code": code, "message": rest.trim()})
            }
            None => json!({"severity": severity, "message": rest.trim()}),
        };
        Some((before.len(), diagnostic))
    })
}

fn unresolved(line: &str, sibling: impl Fn(&str) -> String) -> Option<(usize, Value)> {
    let (before, rest) = line.split_once("IMPORT ")?;
    let (file, name) = rest.split_once(' ')?;
    let exported = sibling(file).lines().any(|line| line.ends_with(&format!("EXPORT {name}")));
    let message = format!("{file} does not export {name}");
    (!exported).then(|| (before.len(), json!({"severity": 1, "message": message})))
}

/// What real servers have been known to send.
pub fn off_spec() -> Vec<Value> {
    let range = |start: (i64, i64), end: (i64, i64)| {
        let at = |(line, character)| json!({"line": line, "character": character});
        json!({"start": at(start), "end": at(end)})
    };
    let first = range((0, 0), (0, 1));
    vec![
        json!({"range": range((9999, 0), (9999, 5)), "severity": 1, "message": "past the end"}),
        json!({"range": range((0, 3), (0, 1)), "severity": 1, "message": "backwards"}),
        json!({"range": range((-1, -1), (0, i64::MAX)), "severity": 1, "message": "negative"}),
        json!({"range": first, "message": "no severity", "code": null, "source": null}),
        json!({"range": first, "severity": 9, "message": "unknown severity", "tags": [7]}),
        json!({"range": first, "severity": 1, "message": "odd code", "code": {"value": 1.5}}),
        json!({"range": first, "severity": 1, "message": {"kind": "markdown", "value": "markup"}}),
        json!({"severity": 1, "message": "no range"}),
        json!(null),
    ]
}
