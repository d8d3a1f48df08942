//! Reads a server's edits, and narrows an edit to the words that it changes.

use imara_diff::{Algorithm, Diff, InternedInput};
use lsphook_languages::syntax::{Edit, Misfit};
use lsphook_lsp::offset_of;
use lsphook_model::text::{Encoding, Text, is_word_character};
use serde_json::Value;

/// Reads a list of the protocol's text edits. Positions past a line's end mean its end.
pub fn read_edits(list: &Value, text: &Text, encoding: Encoding) -> Result<Vec<Edit>, Misfit> {
    let read = |raw: &Value| {
        let offset = |end: &str| {
            let position = &raw["range"][end];
            let whole = position["line"].is_u64() && position["character"].is_u64();
            if whole { Ok(offset_of(position, text, encoding)) } else { Err(Misfit::Malformed) }
        };
        let range = offset("start")?..offset("end")?;
        let new = raw["newText"].as_str().ok_or(Misfit::Malformed)?;
        let line = raw["range"]["start"]["line"].as_u64().unwrap_or_default();
        if range.start > range.end || line > text.line_count().into() {
            return Err(Misfit::Astray);
        }
        Ok(Edit { range, text: new.to_owned() })
    };
    list.as_array().ok_or(Misfit::Malformed)?.iter().map(read).collect()
}

/// An edit over several lines, as the fewest edits of whole words. The lines that stay keep their
/// line ends, and new ones get the line end that is in use there.
pub fn narrow(text: &str, edit: Edit) -> Vec<Edit> {
    let Some(old) = text.get(edit.range.clone()) else { return vec![edit] };
    if !old.contains(['\n', '\r']) && !edit.text.contains(['\n', '\r']) {
        return if old == edit.text { Vec::new() } else { vec![edit] };
    }
    let old: Vec<_> = tokens(old).collect();
    let new: Vec<_> = tokens(&edit.text).collect();
    let mut input = InternedInput::default();
    input.update_before(old.iter().map(|token| neutral(token)));
    input.update_after(new.iter().map(|token| neutral(token)));
    let mut offsets = vec![edit.range.start];
    for token in &old {
        offsets.push(offsets[offsets.len() - 1] + token.len());
    }
    let diff = Diff::compute(Algorithm::Myers, &input);
    let narrowed = diff.hunks().map(|hunk| {
        let range = offsets[hunk.before.start as usize]..offsets[hunk.before.end as usize];
        let added = new[hunk.after.start as usize..hunk.after.end as usize].iter();
        let ending = line_end_near(text, range.start);
        Edit {
            range,
            text: added.map(|token| if neutral(token) == "\n" { ending } else { token }).collect(),
        }
    });
    narrowed.collect()
}

fn neutral(token: &str) -> &str {
    if token.starts_with(['\r', '\n']) { "\n" } else { token }
}

/// Words, line ends and single characters.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let length = match first {
            '\r' if rest.starts_with("\r\n") => 2,
            _ if is_word_character(first) => {
                rest.find(|next| !is_word_character(next)).unwrap_or(rest.len())
            }
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

fn line_end_near(text: &str, offset: usize) -> &'static str {
    let next = text[offset..].find(['\r', '\n']).map(|at| offset + at);
    let Some(at) = next.or_else(|| text.rfind(['\r', '\n'])) else { return "\n" };
    match text.as_bytes()[at] {
        b'\r' if !text[at..].starts_with("\r\n") => "\r",
        b'\n' if !text[..at].ends_with('\r') => "\n",
        _ => "\r\n",
    }
}

#[cfg(test)]
mod tests {
    use lsphook_languages::syntax::apply;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    const TEXT: &str = "([ab é😀_(]|\n|\r\n){0,12}";

    /// A text in pieces, of which some are replaced: the old text, the edits and the new text.
    fn script() -> impl Strategy<Value = (String, Vec<Edit>, String)> {
        let piece = ("[abé😀]", TEXT, proptest::option::of(TEXT));
        proptest::collection::vec(piece, 0..6).prop_flat_map(|pieces| {
            let mut old = String::new();
            let mut edits = Vec::new();
            let mut new = String::new();
            for (kept, piece, replacement) in pieces {
                old += &kept;
                new += &(kept + replacement.as_ref().unwrap_or(&piece));
                let range = old.len()..old.len() + piece.len();
                edits.extend(replacement.map(|text| Edit { range, text }));
                old += &piece;
            }
            (Just(old), Just(edits).prop_shuffle(), Just(new))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(6),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn edits_in_any_order_and_encoding_give_the_new_text((old, edits, new) in script()) {
            let text = Text::new(old.clone());
            for encoding in [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32] {
                let at = |offset| text.position(text.point_at(offset), encoding);
                let raw = edits.iter().map(|Edit { range, text }| {
                    json!({"range": {"start": at(range.start), "end": at(range.end)}, "newText": text})
                });
                let read = read_edits(&raw.collect(), &text, encoding).unwrap();
                prop_assert_eq!(&apply(&old, &read).unwrap(), &new);
            }
        }

        #[test]
        fn narrowing_keeps_the_words_and_the_files_line_ends(old in TEXT, new in TEXT) {
            let crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
            let file = crlf(&format!("{old}\n"));
            let edits = narrow(&file, Edit { range: 0..file.len() - 2, text: new.clone() });
            prop_assert_eq!(apply(&file, &edits).unwrap(), crlf(&format!("{new}\n")));
        }

        #[test]
        fn any_ranges_are_applied_or_refused(
            text in TEXT,
            ranges in proptest::collection::vec((0..30_usize, 0..30_usize), 0..4),
        ) {
            let edit = |&(start, end): &(usize, usize)| Edit { range: start..end, text: "#".into() };
            let edits: Vec<_> = ranges.iter().map(edit).collect();
            let fits = edits.iter().all(|edit| text.get(edit.range.clone()).is_some());
            let crosses = |a: &Edit, b: &Edit| {
                a != b && a.range.start < b.range.end && b.range.start < a.range.end
            };
            let apart = edits.iter().all(|a| edits.iter().all(|b| !crosses(a, b)));
            prop_assert_eq!(apply(&text, &edits).is_ok(), fits && apart);
        }
    }
}
