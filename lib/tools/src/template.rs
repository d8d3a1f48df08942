//! Fills in `${name}` in a checker's description.

use std::collections::BTreeMap;

use serde_json::Value;

/// Null for a variable that has no value here.
pub type Variables = BTreeMap<&'static str, Value>;

/// A word that is a list stands for all of its items.
pub fn fill_words(words: &[String], variables: &Variables) -> Vec<String> {
    let items = |value| if let Value::Array(items) = value { items } else { vec![value] };
    let values = words.iter().filter_map(|word| fill_text(word, variables)).flat_map(items);
    values.filter_map(|value| value.as_str().map(str::to_owned)).collect()
}

/// Puts values in place of `${name}`. Whatever names a variable with no value is left out.
pub fn fill(template: &Value, variables: &Variables) -> Option<Value> {
    match template {
        Value::String(text) => fill_text(text, variables),
        Value::Array(items) => {
            Some(items.iter().filter_map(|item| fill(item, variables)).collect())
        }
        Value::Object(map) if !map.is_empty() => {
            let filled =
                map.iter().filter_map(|(key, item)| Some((key.clone(), fill(item, variables)?)));
            Some(filled.collect::<serde_json::Map<_, _>>())
                .filter(|map| !map.is_empty())
                .map(Value::from)
        }
        other => Some(other.clone()),
    }
}

pub fn fill_text(template: &str, variables: &Variables) -> Option<Value> {
    let mut pieces = template.split("${");
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let known =
            piece.split_once('}').and_then(|(name, rest)| Some((variables.get(name)?, rest)));
        match known {
            Some((Value::Null, _)) => return None,
            Some((Value::String(value), rest)) => text.extend([value, rest]),
            Some((value, _)) => return Some(value.clone()),
            None => text.extend(["${", piece]),
        }
    }
    Some(text.into())
}

pub fn map_texts(value: &Value, change: &impl Fn(&String) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_texts(item, change)).collect(),
        Value::Object(table) => {
            table.iter().map(|(key, item)| (key, map_texts(item, change))).collect()
        }
        other => other.clone(),
    }
}
