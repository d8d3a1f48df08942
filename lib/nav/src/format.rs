//! Formats a file with the project's own formatter, else with the first of its servers that can.

use anyhow::{Context, ensure};
use anyhow::{Result, bail};
use lsphook_model::path::AbsPath;
use lsphook_model::plain::shorten;
use serde_json::{Value, json};
use std::process::Stdio;
use tokio::io::AsyncWriteExt;

use super::edit::Draft;
use super::edit::Edit;
use super::guide::{Feature, feature};
use super::inquiry::{Inquiry, NO_SERVER};
use super::language::Family;
use super::outline::document;
use super::source::Source;
use super::{Change, Reply};
use lsphook_checkers::lsp::Operation;
use lsphook_checkers::routing::Purpose;
use lsphook_checkers::routing::{Launch, Route};
use lsphook_workspace::platform::ProcessGroup;

const FORMAT: Feature =
    feature("textDocument/formatting", "/documentFormattingProvider", "formatting");

pub async fn plan(inquiry: &Inquiry<'_>, file: &AbsPath) -> Result<Reply> {
    let source = inquiry.source(file)?;
    match inquiry.access.formatter(file.clone()).await? {
        Some(Route::Ready(launch)) => {
            let text = filter(&launch, &source).await.with_context(|| launch.spec.name.clone())?;
            return rewriting(inquiry, &source, text, launch.spec.name.clone());
        }
        Some(Route::Unavailable(why)) => bail!("{}: {}", inquiry.shown(file), why.reason),
        None => {}
    }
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

/// The change that gives a file this text.
pub fn rewriting(
    inquiry: &Inquiry<'_>,
    source: &Source,
    text: String,
    name: String,
) -> Result<Reply> {
    let mut draft = Draft::new(inquiry);
    draft.edit(&source.file, vec![Edit { range: 0..source.as_str().len(), text }])?;
    Ok(Reply::Change(Change::of(name, draft.finish()?)))
}

async fn filter(launch: &Launch, source: &Source) -> Result<String> {
    let (mut command, file) = (launch.command(), source.file.to_string());
    command
        .args(launch.args.iter().map(|word| word.replace("${file}", &file)))
        .stdin(Stdio::piped());
    let (_group, mut child) = ProcessGroup::spawn(&mut command).context("it does not start")?;
    let mut input = child.stdin.take().expect("it is piped");
    let feed = async move { input.write_all(source.as_str().as_bytes()).await };
    let output = tokio::join!(feed, child.wait_with_output()).1?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", launch.explain(&shorten(complaint.trim(), 400)));
    ensure!(!output.stdout.is_empty() || source.as_str().trim().is_empty(), "it printed nothing");
    Ok(String::from_utf8(output.stdout)?)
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
