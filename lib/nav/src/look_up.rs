//! A symbol's definition, and its hover text.

use anyhow::{Result, bail};
use serde_json::Value;

use super::client::{DEFINITION, Feature, feature};
use super::context::QueryContext;
use super::extent::extent_of;
use super::place::Placed;
use super::resolve::{Intent, resolve};
use super::{Definition, Refused, Reply, Subject};

const HOVER: Feature = feature("textDocument/hover", "/hoverProvider", "hover");

pub async fn definition(context: &QueryContext<'_>, subject: &Subject) -> Result<Reply> {
    let symbol = resolve(context, subject, Intent::LookUp).await?;
    let mut client = context.client(&symbol.checker).await?;
    client.require(DEFINITION)?;
    if context.wants_raw || symbol.declarations.is_empty() {
        // For the server's own answer, or its own reason for giving none.
        client.ask_at(DEFINITION, &symbol.mentions[0], Value::Null).await?;
    }
    if symbol.declarations.is_empty() {
        return Err(symbol.unknown());
    }
    let mut definitions: Vec<Definition> = Vec::new();
    for spot in &symbol.declarations {
        let source = &spot.source;
        let place = spot.place();
        let is_module = spot.offset == 0 && !spot.spells(&symbol.name);
        let extent = if is_module { None } else { extent_of(&mut client, spot).await? };
        let range = extent.unwrap_or(spot.word_range());
        let lines = source.line_of(range.start)..=source.line_of(range.end);
        let within = |outer: &Definition| {
            let end = outer.first_line + outer.body.len() as u32;
            outer.place.file == place.file && (outer.first_line..end).contains(&place.line)
        };
        if !definitions.iter().any(within) {
            let body = lines.clone().map(|line| source.text.line(line).to_owned()).collect();
            definitions.push(Definition { place, first_line: *lines.start(), body });
        }
    }
    Ok(Reply::Definitions { name: symbol.name.clone(), definitions })
}

pub async fn hover(context: &QueryContext<'_>, subject: &Subject) -> Result<Reply> {
    let symbol = resolve(context, subject, Intent::LookUp).await?;
    // At a given position, a type may be narrower than where it is declared.
    let at = if subject.is_placed() { &symbol.mentions[0] } else { &symbol.at };
    let mut client = context.client(&context.checker_of(at.file()).await?).await?;
    let contents = text_of(&client.ask_at(HOVER, at, Value::Null).await?["contents"]);
    if contents.trim().is_empty() {
        let message = format!("{} has nothing to say about `{}`", client.name(), symbol.name);
        bail!(Refused::at(at.place(), message));
    }
    Ok(Reply::Hover { place: at.place(), contents: tidy(&contents), name: symbol.name.clone() })
}

fn text_of(contents: &Value) -> String {
    match contents {
        Value::Array(parts) => parts.iter().map(text_of).collect::<Vec<_>>().join("\n\n"),
        _ => contents.as_str().or(contents["value"].as_str()).unwrap_or_default().to_owned(),
    }
}

/// Drops the marks that only a renderer of Markdown needs.
fn tidy(markdown: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    let mut fenced = false;
    for line in markdown.lines().map(str::trim_end) {
        if line.starts_with("```") {
            fenced = !fenced;
        } else if fenced {
            lines.push(line.to_owned());
        } else if line == "---" || line.is_empty() {
            if lines.last().is_some_and(|last| !last.is_empty()) {
                lines.push(String::new());
            }
        } else {
            lines.push(line.replace("&nbsp;", " ").replace("\\_", "_").replace("\\*", "*"));
        }
    }
    lines.join("\n").trim().to_owned()
}
