//! Values as people write them, made regular. What could mean two things is refused with advice.

use std::path::Path;

use serde_json::Value;

use super::schema::{Key, Kind};

const OTHER_WORDS: &[(&str, &str)] = &[
    ("warn", "warning"),
    ("warnings", "warning"),
    ("warning", "warn"),
    ("errors", "error"),
    ("information", "info"),
];

pub(super) fn coerce(key: &Key, value: Value, folder: &Path) -> Result<Value, String> {
    let wrong = |wanted: &str, example: &str| {
        let found: String = value.to_string().chars().take(60).collect();
        format!("`{0}` must be {wanted}, not {found}; write {0} = {example}", key.name)
    };
    let unquoted = value.as_str().map(|text| text.trim().to_lowercase());
    let list = || texts(&value).map_err(|items| wrong("a list of strings", &items));
    match key.kind {
        Kind::Flag if value.is_boolean() => Ok(value),
        Kind::Flag => {
            let off = value == 0 || matches!(unquoted.as_deref(), Some("false" | "no" | "off"));
            Err(wrong("true or false", if off { "false" } else { "true" }))
        }
        Kind::Number { least, most } => {
            let whole =
                value.as_f64().filter(|number| number.fract() == 0.0 && *number >= least as f64);
            let example =
                unquoted.filter(|text| text.parse::<u64>().is_ok_and(|number| number >= least));
            let wanted = format!("a whole number from {least}");
            whole
                .map(|number| (number as u64).min(most).into())
                .ok_or_else(|| wrong(&wanted, example.as_deref().unwrap_or(key.default)))
        }
        Kind::Choice(words) => {
            let word = unquoted.unwrap_or_default().replace('_', "-");
            let means = |choice: &str| choice == word || OTHER_WORDS.contains(&(&word, choice));
            let example = closest(&word, words.iter().copied()).unwrap_or(words[0]);
            let found = words.iter().find(|word| means(word)).map(|&word| word.into());
            found.ok_or_else(|| {
                wrong(&format!("one of {}", words.join(", ")), &format!("{example:?}"))
            })
        }
        Kind::Text if value.is_string() => Ok(value),
        Kind::Word => match unquoted {
            Some(word) => Ok(word.replace('_', "-").into()),
            None => Err(wrong("a string", key.default)),
        },
        Kind::Text => Err(wrong("a string", "\"...\"")),
        Kind::Path => match value.as_str().filter(|path| !path.is_empty()) {
            Some(path) => Ok(folder.join(expand_home(path)).to_string_lossy().into()),
            None => Err(wrong("a path", "\"~/some/path\"")),
        },
        Kind::List | Kind::Globs => Ok(list()?.into()),
        Kind::Command => match list()? {
            words if words.first().is_some_and(|program| !program.is_empty()) => {
                Ok(words.iter().map(|word| expand_home(word)).collect())
            }
            _ => Err(wrong("a program and its arguments", "[\"program\", \"--stdio\"]")),
        },
        Kind::Extensions => {
            Ok(list()?.iter().map(|ending| ending.trim().trim_start_matches(['*', '.'])).collect())
        }
        Kind::Map => {
            let pair = |(name, it): (&String, _)| Some((name.clone(), Value::from(scalar(it)?)));
            let map = value.as_object().and_then(|map| map.iter().map(pair).collect());
            map.ok_or_else(|| wrong("a table of strings", "{ NAME = \"value\" }"))
        }
        Kind::Tree if value.is_object() => Ok(value),
        Kind::Tree => Err(wrong("a table", "{ name = \"value\" }")),
    }
}

/// The known word that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.into_iter().map(|name| {
        let part = word.len() >= 4 && name.contains(word);
        (strsim::normalized_damerau_levenshtein(word, name) + if part { 0.4 } else { 0.0 }, name)
    });
    scored
        .filter(|(score, _)| *score >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// One word stands for a list of one. The error is the list that was probably meant.
fn texts(value: &Value) -> Result<Vec<String>, String> {
    let example = || "[\"...\"]".to_owned();
    match value {
        Value::Array(items) => items.iter().map(scalar).collect::<Option<_>>().ok_or_else(example),
        Value::String(text) if text.contains([' ', ',']) => {
            Err(format!("{:?}", shlex::split(&text.replace(',', " ")).ok_or_else(example)?))
        }
        Value::String(text) => Ok(vec![text.clone()]),
        _ => Err(example()),
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn expand_home(path: &str) -> String {
    let rest = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| path.strip_prefix(home));
    match (rest, std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest).to_string_lossy().into_owned(),
        _ => path.to_owned(),
    }
}
