//! A symbol's definition, and its hover text.

use anyhow::{Result, bail};
use serde_json::Value;

use super::extent::definition_range;
use super::guide::{DEFINITION, Feature, feature};
use super::inquiry::Inquiry;
use super::resolve::{Intent, resolve};
use super::{Definition, Refused, Reply, Subject};

const HOVER: Feature = feature("textDocument/hover", "/hoverProvider", "hover");

pub async fn definition(inquiry: &Inquiry<'_>, subject: &Subject) -> Result<Reply> {
    let symbol = resolve(inquiry, subject, Intent::LookUp).await?;
    let mut guide = inquiry.guide(&symbol.checker).await?;
    guide.require(DEFINITION)?;
    if inquiry.wants_raw || symbol.declarations.is_empty() {
        // For the server's own answer, or its own reason for giving none.
        guide.ask_at(DEFINITION, &symbol.mentions[0], Value::Null).await?;
    }
    if symbol.declarations.is_empty() {
        return Err(symbol.unknown());
    }
    let mut definitions: Vec<Definition> = Vec::new();
    for spot in &symbol.declarations {
        let (source, place) = (&spot.source, spot.place());
        let is_module = spot.offset == 0 && !spot.spells(&symbol.name);
        let range = if is_module { 0..0 } else { definition_range(spot, None) };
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

pub async fn hover(inquiry: &Inquiry<'_>, subject: &Subject) -> Result<Reply> {
    let symbol = resolve(inquiry, subject, Intent::LookUp).await?;
    // At a given position, a type may be narrower than where it is declared.
    let at = if subject.is_placed() { &symbol.mentions[0] } else { &symbol.at };
    let mut guide = inquiry.guide(&inquiry.checker_of(at.file()).await?).await?;
    let contents = text_of(&guide.ask_at(HOVER, at, Value::Null).await?["contents"]);
    if contents.trim().is_empty() {
        let message = format!("{} has nothing to say about `{}`", guide.name(), symbol.name);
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
    let (mut lines, mut fenced) = (Vec::new(), false);
    for line in markdown.lines().map(str::trim_end) {
        if line.starts_with("```") {
            fenced = !fenced;
        } else if fenced {
            lines.push(line.to_owned());
        } else if line == "---" || line.is_empty() {
            lines.extend(lines.last().is_some_and(|last| !last.is_empty()).then(String::new));
        } else {
            lines.push(line.replace("&nbsp;", " ").replace("\\_", "_").replace("\\*", "*"));
        }
    }
    lines.join("\n").trim().to_owned()
}
