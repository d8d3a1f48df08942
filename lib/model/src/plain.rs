//! Text from users and servers stays text: it cannot start a line, pass for a finding, close a
//! wrapper tag or drive a terminal.

const EXCERPT_CHARACTERS: usize = 160;
const LABELS: [&str; 3] = ["error", "warning", "note"];

/// `text` on one line, with all that could be taken for more than text made harmless.
pub fn plain(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        match character {
            ' ' | '\t' | '\u{a0}' if ends_with_place(before) && starts_with_label(after) => {
                safe.push('\u{b7}')
            }
            '\t' | '\u{a0}' => safe.push(' '),
            '<' if names_wrapper(after) => safe.push_str("<\\"),
            _ if is_invisible(character) => safe.extend(character.escape_unicode()),
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

/// These break lines, reorder text or hide it.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
        || ('\u{e0000}'..='\u{e007f}').contains(&character)
}

fn ends_with_place(text: &str) -> bool {
    text.strip_suffix(':').is_some_and(|rest| rest.ends_with(|last: char| last.is_ascii_digit()))
}

fn starts_with_label(text: &str) -> bool {
    LABELS.iter().any(|label| text.trim_start().starts_with(label))
}

/// Harnesses wrap text in tags with compound names, which the tags of markup seldom have. An
/// opening tag with an underscore is left alone, being more likely a generic type.
fn names_wrapper(after_bracket: &str) -> bool {
    let closing = after_bracket.trim_start().strip_prefix('/');
    let rest = closing.map_or(after_bracket, str::trim_start);
    let name = rest
        .split(|character: char| !character.is_ascii_alphabetic() && !"-_".contains(character))
        .next()
        .unwrap_or_default();
    let inner = name.trim_matches(['-', '_']);
    inner.contains('-') || (closing.is_some() && inner.contains('_'))
}

/// A source line without its indentation, or the part of a long one that is around `column`.
pub fn excerpt(line: &str, column: u32) -> String {
    let skipped = (column as usize).saturating_sub(EXCERPT_CHARACTERS / 2);
    if line.trim().chars().nth(EXCERPT_CHARACTERS).is_none() || skipped == 0 {
        return shorten(line.trim(), EXCERPT_CHARACTERS);
    }
    let rest: String = line.chars().skip(skipped).take(EXCERPT_CHARACTERS + 1).collect();
    format!("...{}", shorten(rest.trim(), EXCERPT_CHARACTERS))
}

pub fn shorten(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.to_owned(),
    }
}

/// `1 error`, `2 errors`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
