//! Evaluates `${{ }}` expressions as far as their contexts are known. `None` is a value that only
//! CI knows.

use github_actions_expressions::call::{Call, Function};
use github_actions_expressions::op::{BinExpr, BinOp};
use github_actions_expressions::{Evaluation, Expr, SpannedExpr};
use serde_json::Value;

use crate::words::UNKNOWN;
use crate::yaml::Node;

/// An object with this key has more properties than are known.
pub const OPEN: &str = "*";

/// Whether an `if` holds.
pub fn condition(text: &str, contexts: &Value) -> Option<bool> {
    if text.trim().is_empty() {
        return Some(true);
    }
    let value =
        if text.contains("${{") { value(text, contexts)? } else { evaluate(text, contexts)? };
    Some(is_truthy(&value))
}

/// Replaces each expression in a text.
pub fn text(template: &str, contexts: &Value) -> String {
    let mut result = String::new();
    let mut rest = template;
    while let Some((before, expression, after)) = next_expression(rest) {
        result += before;
        result += &evaluate(expression, contexts).map_or(UNKNOWN.into(), |value| to_text(&value));
        rest = after;
    }
    result + rest
}

/// A node as JSON. A scalar that is one expression keeps that expression's type.
pub fn json(node: &Node, contexts: &Value) -> Value {
    match node.as_text() {
        Some(text) if text.contains("${{") => value(text, contexts).unwrap_or(UNKNOWN.into()),
        _ if node.is_list() => node.items().iter().map(|item| json(item, contexts)).collect(),
        _ if node.is_map() => {
            node.entries().iter().map(|(key, item)| (key.clone(), json(item, contexts))).collect()
        }
        _ => node.to_json(),
    }
}

pub fn to_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn value(template: &str, contexts: &Value) -> Option<Value> {
    match next_expression(template.trim()) {
        Some(("", expression, "")) => evaluate(expression, contexts),
        _ => Some(text(template, contexts).into()),
    }
}

/// What is before the first expression, the expression, and what is after it.
fn next_expression(template: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = template.split_once("${{")?;
    let mut is_quoted = false;
    for (index, letter) in rest.char_indices() {
        is_quoted ^= letter == '\'';
        if !is_quoted && rest[index..].starts_with("}}") {
            return Some((before, &rest[..index], &rest[index + 2..]));
        }
    }
    None
}

fn evaluate(expression: &str, contexts: &Value) -> Option<Value> {
    reduce(&Expr::parse(expression.trim()).ok()?, contexts)
}

fn reduce(expression: &SpannedExpr, contexts: &Value) -> Option<Value> {
    let value = match &expression.inner {
        Expr::Literal(_) => from_evaluation(expression.consteval()?),
        Expr::Identifier(name) => property(contexts, name.as_str())?,
        Expr::Context(context) => follow_path(&context.parts, contexts)?,
        Expr::UnExpr { expr, .. } => Value::Bool(!is_truthy(&reduce(expr, contexts)?)),
        Expr::BinExpr(operation) => operate(operation, contexts)?,
        Expr::Call(call) => apply(call, contexts)?,
        Expr::Star | Expr::Index(_) => return None,
    };
    if value.as_str() == Some(UNKNOWN) { None } else { Some(value) }
}

fn follow_path(parts: &[SpannedExpr], contexts: &Value) -> Option<Value> {
    let (first, parts) = parts.split_first()?;
    let mut value = reduce(first, contexts)?;
    let mut is_spread = false;
    for part in parts {
        let key = match &part.inner {
            Expr::Identifier(name) => name.as_str().to_owned(),
            Expr::Index(index) if !matches!(index.inner, Expr::Star) => {
                to_text(&reduce(index, contexts)?)
            }
            _ => {
                // `*` turns a list into the list of its items' properties.
                value.as_array()?;
                is_spread = true;
                continue;
            }
        };
        value = match &value {
            Value::Array(items) if is_spread => {
                items.iter().map(|item| property(item, &key)).collect::<Option<_>>()?
            }
            _ => property(&value, &key)?,
        };
    }
    Some(value)
}

fn property(value: &Value, key: &str) -> Option<Value> {
    match value {
        Value::Object(object) => {
            match object.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)) {
                Some((_, found)) => Some(found.clone()),
                None if object.contains_key(OPEN) => None,
                None => Some(Value::Null),
            }
        }
        Value::Array(items) => Some(
            key.parse().ok().and_then(|index: usize| items.get(index)).cloned().unwrap_or_default(),
        ),
        Value::String(text) if text == UNKNOWN => None,
        _ => Some(Value::Null),
    }
}

fn operate(operation: &BinExpr, contexts: &Value) -> Option<Value> {
    let left = reduce(&operation.lhs, contexts);
    let right = reduce(&operation.rhs, contexts);
    let operator = match operation.op {
        BinOp::And => {
            return match left {
                Some(left) if !is_truthy(&left) => Some(left),
                Some(_) => right,
                None => right.filter(|right| !is_truthy(right)),
            };
        }
        BinOp::Or => return if is_truthy(left.as_ref()?) { left } else { right },
        BinOp::Eq => "==",
        BinOp::Neq => "!=",
        BinOp::Gt => ">",
        BinOp::Ge => ">=",
        BinOp::Lt => "<",
        BinOp::Le => "<=",
    };
    fold(&format!("{} {operator} {}", literal(&left?)?, literal(&right?)?))
}

fn apply(call: &Call, contexts: &Value) -> Option<Value> {
    match call.func {
        Function::Success | Function::Always => return Some(true.into()),
        Function::Failure | Function::Cancelled => return Some(false.into()),
        Function::HashFiles => return None,
        // GitHub also takes single quotes and trailing commas, and workflows rely on that.
        Function::FromJSON => {
            let text = to_text(&reduce(call.args.first()?, contexts)?);
            return jsonc_parser::parse_to_serde_value(&text, &Default::default())
                .ok()
                .filter(|_| !text.contains(UNKNOWN));
        }
        _ => {}
    }
    let mut arguments = Vec::new();
    for argument in &call.args {
        arguments.push(literal(&reduce(argument, contexts)?)?);
    }
    fold(&format!("{:?}({})", call.func, arguments.join(", ")))
}

/// A known value as an expression, so that the crate applies GitHub's rules of comparison to it.
fn literal(value: &Value) -> Option<String> {
    let text = value.to_string();
    if text.contains(UNKNOWN) || value.get(OPEN).is_some() {
        return None;
    }
    Some(format!("fromJSON('{}')", text.replace('\'', "''")))
}

fn fold(constant: &str) -> Option<Value> {
    Some(from_evaluation(Expr::parse(constant).ok()?.consteval()?))
}

fn from_evaluation(evaluation: Evaluation) -> Value {
    match evaluation {
        Evaluation::String(text) => text.into(),
        Evaluation::Number(number) if number.fract() == 0.0 => (number as i64).into(),
        Evaluation::Number(number) => number.into(),
        Evaluation::Boolean(truth) => truth.into(),
        Evaluation::Null => Value::Null,
        Evaluation::Array(items) => items.into_iter().map(from_evaluation).collect(),
        Evaluation::Object(object) => {
            let mut entries: Vec<_> = object.into_iter().collect();
            entries.sort_by(|one, other| one.0.cmp(&other.0));
            entries.into_iter().map(|(key, item)| (key, from_evaluation(item))).collect()
        }
    }
}

fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(truth) => *truth,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        _ => true,
    }
}
