//! The rows of a job's matrix.

use serde_json::{Map, Value, json};

use super::expression::OPEN;

/// GitHub refuses a larger matrix.
pub const MOST_ROWS: usize = 256;
/// Before `exclude` is applied.
const MOST_COMBINATIONS: usize = 20_000;

type Row = Map<String, Value>;

/// `None` if there are too many.
pub fn rows(matrix: &Value) -> Option<Vec<Value>> {
    let Some(matrix) = matrix.as_object() else {
        let row = if matrix.is_null() { json!({}) } else { json!({ OPEN: true }) };
        return Some(vec![row]);
    };
    let axes: Vec<_> =
        matrix.iter().filter(|(key, _)| *key != "include" && *key != "exclude").collect();
    let mut rows = if axes.is_empty() { Vec::new() } else { vec![Row::new()] };
    for (key, values) in &axes {
        let values = values.as_array().map_or(std::slice::from_ref(*values), Vec::as_slice);
        if rows.len() * values.len() > MOST_COMBINATIONS {
            return None;
        }
        let mut wider = Vec::new();
        for row in &rows {
            for value in values {
                let mut row = row.clone();
                row.insert((*key).clone(), value.clone());
                wider.push(row);
            }
        }
        rows = wider;
    }

    let listed = |key: &str| {
        matrix.get(key).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object)
    };
    rows.retain(|row| !listed("exclude").any(|excluded| covers(row, excluded)));
    let original_count = rows.len();
    for included in listed("include") {
        let is_axis = |key: &String| axes.iter().any(|(axis, _)| *axis == key);
        let mut is_placed = false;
        for row in &mut rows[..original_count] {
            if included.iter().all(|(key, value)| {
                !is_axis(key) || row.get(key).is_some_and(|own| is_same(own, value))
            }) {
                row.extend(included.clone());
                is_placed = true;
            }
        }
        if !is_placed {
            rows.push(included.clone());
        }
    }
    if rows.is_empty() {
        return Some(vec![json!({ OPEN: true })]);
    }
    if rows.len() > MOST_ROWS { None } else { Some(rows.into_iter().map(Value::Object).collect()) }
}

fn covers(row: &Row, part: &Row) -> bool {
    part.iter().all(|(key, wanted)| match (row.get(key), wanted) {
        (Some(Value::Object(inner)), Value::Object(wanted)) => covers(inner, wanted),
        (found, _) => found.is_some_and(|found| is_same(found, wanted)),
    })
}

/// `3.9` is the same as `"3.9"`.
fn is_same(one: &Value, other: &Value) -> bool {
    super::expression::to_text(one) == super::expression::to_text(other)
}
