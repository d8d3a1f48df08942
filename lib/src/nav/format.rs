//! Formats a file with the first of its servers that can.

use anyhow::{Result, bail};
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::edit::Draft;
use super::guide::{Feature, feature};
use super::inquiry::{Inquiry, NO_SERVER};
use super::language::Family;
use super::outline::document;
use super::source::Source;
use super::{Change, Reply};
use crate::checkers::lsp::Operation;
use crate::checkers::routing::Purpose;

const FORMAT: Feature =
    feature("textDocument/formatting", "/documentFormattingProvider", "formatting");

pub async fn plan(inquiry: &Inquiry<'_>, file: &AbsPath) -> Result<Reply> {
    let source = inquiry.source(file)?;
    let routed = inquiry.access.route(vec![file.clone()], Purpose::Navigation).await?;
    let mut causes = Vec::new();
    for (checker, _) in routed.groups {
        let mut guide = inquiry.guide(&checker).await?;
        if let Err(lack) = guide.require(FORMAT) {
            causes.push(lack.to_string());
            continue;
        }
        guide.open(&source)?;
        let mut params = document(file);
        params["options"] = indentation(&source);
        let mut draft = Draft::new(inquiry);
        match guide.ask(FORMAT, params).await? {
            Value::Null => {}
            edits => draft.take(vec![Operation::Edit(file.clone(), edits)], guide.encoding)?,
        }
        let (name, plan) = (guide.name().to_owned(), draft.finish()?);
        return Ok(Reply::Change(Change { name, plan, leftovers: Vec::new(), notes: Vec::new() }));
    }
    causes.extend(routed.unavailable.into_iter().map(|(why, _)| why.reason));
    if causes.is_empty() {
        causes.push(NO_SERVER.to_owned());
    } else if source.language.family == Family::Python {
        causes.push("ruff formats Python where it is installed".to_owned());
    }
    bail!("{}: {}", inquiry.shown(file), causes.join("; "))
}

/// For servers that have no configuration to go by: as most of the file is indented now.
fn indentation(source: &Source) -> Value {
    let (mut steps, mut tabs, mut previous) = ([0_usize; 9], 0, 0);
    for line in source.text.lines().filter(|line| !line.trim().is_empty()) {
        let spaces = line.len() - line.trim_start_matches(' ').len();
        tabs += usize::from(line.starts_with('\t'));
        if let Some(count) = steps.get_mut(spaces.saturating_sub(previous)) {
            *count += 1;
        }
        previous = spaces;
    }
    let size = [8, 2, 4].into_iter().max_by_key(|&size| steps[size]).unwrap_or(4);
    json!({"tabSize": size, "insertSpaces": tabs <= steps[size]})
}
