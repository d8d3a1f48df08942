//! Formats files with the project's own formatter, else with the first of their servers that can.

use std::collections::{BTreeSet, HashMap};
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use lsphook_checkers::routing::{Launch, Purpose, Route};
use lsphook_languages::syntax::{Edit, Source, apply};
use lsphook_model::path::AbsPath;
use lsphook_model::plain::shorten;
use lsphook_model::text::{LineHashes, LineMap};
use lsphook_workspace::files::git::Git;
use lsphook_workspace::platform::ProcessGroup;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::client::{Feature, feature};
use super::context::QueryContext;
use super::edit::{Draft, read_edits};
use super::outline::document;
use super::paths::Selection;
use super::{Change, Reply};

const FORMAT: Feature =
    feature("textDocument/formatting", "/documentFormattingProvider", "formatting");

enum Attempt {
    Formatted {
        tool: String,
        source: Arc<Source>,
    },
    /// Why, if a tool is known for the file.
    NoTool(Option<String>),
}

pub async fn plan(context: &QueryContext<'_>, paths: &[AbsPath]) -> Result<Reply> {
    let selection = Selection::of(context, paths).await?;
    let mut draft = Draft::new(context);
    let mut tools = BTreeSet::new();
    let mut notes = BTreeSet::new();
    for file in &selection.files {
        let source = context.source(file)?;
        // In a sweep, a server would restyle lock files and fixtures that the project never formats.
        let may_use_server = paths.contains(file) || !source.dialect.is_data;
        let attempt =
            format(context, &source, may_use_server).await.with_context(|| context.shown(file))?;
        let (tool, mut formatted) = match attempt {
            Attempt::Formatted { tool, source } => (tool, source),
            Attempt::NoTool(reason) => {
                selection.pass_over(context, file, reason)?;
                continue;
            }
        };
        if let Some(style_file) = missing_style_file(&source) {
            formatted = respaced(context, &source, &formatted)?;
            notes.insert(format!("there is no {style_file}, so only the spaces within lines that differ from HEAD are formatted"));
        }
        draft.rewrite(&formatted)?;
        tools.insert(tool);
    }
    let change = Change::of(selection.title(context, tools), draft.finish()?);
    Ok(Reply::Change(Change { notes: notes.into_iter().collect(), ..change }))
}

async fn format(
    context: &QueryContext<'_>,
    source: &Arc<Source>,
    may_use_server: bool,
) -> Result<Attempt> {
    match context.access.formatter(source.file.clone()).await? {
        Some(Route::Ready(launch)) => {
            let source = run_formatter(&launch, source).await?;
            return Ok(Attempt::Formatted { tool: launch.spec.name.clone(), source });
        }
        Some(Route::Unavailable(why)) => return Ok(Attempt::NoTool(Some(why.reason))),
        None if !may_use_server => return Ok(Attempt::NoTool(None)),
        None => {}
    }
    let routed = context.access.route(vec![source.file.clone()], Purpose::Navigation).await?;
    let mut causes = Vec::new();
    for (checker, _) in routed.groups {
        let mut client = context.client(&checker).await?;
        if let Err(lack) = client.require(FORMAT) {
            causes.push(lack.to_string());
            continue;
        }
        client.open(source)?;
        let mut params = document(&source.file);
        params["options"] = indentation(source);
        let edits = match client.ask(FORMAT, params).await? {
            Value::Null => Vec::new(),
            raw => read_edits(&raw, &source.text, client.encoding)?,
        };
        let source = source.with_text(apply(source.as_str(), &edits)?);
        return Ok(Attempt::Formatted { tool: client.name().to_owned(), source });
    }
    causes.extend(routed.unavailable.into_iter().map(|(why, _)| why.reason));
    if causes.is_empty() {
        return Ok(Attempt::NoTool(None));
    }
    causes.extend(source.syntax.formatter_hint().map(str::to_owned));
    Ok(Attempt::NoTool(Some(causes.join("; "))))
}

/// For a language that has no usual style, the file in which the project could state its own.
fn missing_style_file(source: &Source) -> Option<&'static str> {
    let names = source.syntax.style_files();
    let has_style =
        source.file.ancestors().any(|folder| names.iter().any(|name| folder.join(name).exists()));
    names.first().copied().filter(|_| !has_style)
}

/// Takes from the formatted text only the spacing within each line that differs from `HEAD`. The
/// indentation and the line breaks are the file's own style.
fn respaced(
    context: &QueryContext<'_>,
    source: &Source,
    formatted: &Source,
) -> Result<Arc<Source>> {
    let git = Git::around(&context.access.workspace, &context.access.environment);
    let committed = git.and_then(|git| git.texts("HEAD", &[&source.file]).ok()?.pop()?);
    let change = line_map(&Source::new(source.file.clone(), committed.unwrap_or_default()), source);
    let packed = |line: &str| line.split_whitespace().collect::<String>();
    let mut edits = Vec::new();
    for hunk in line_map(source, formatted).hunks() {
        let lines = hunk.new.clone().map(|number| formatted.text.line(number).trim());
        let spaced: HashMap<_, _> = lines.map(|line| (packed(line), line)).collect();
        for number in hunk.old.clone().filter(|number| change.wrote(*number)) {
            if let Some(line) = spaced.get(&packed(source.text.line(number))) {
                edits.push(Edit::replace(source.code_of_line(number), *line));
            }
        }
    }
    Ok(source.with_text(apply(source.as_str(), &edits)?))
}

fn line_map(old: &Source, new: &Source) -> LineMap {
    LineMap::between(&LineHashes::exact(old.text.lines()), &LineHashes::exact(new.text.lines()))
}

pub async fn run_formatter(launch: &Launch, source: &Source) -> Result<Arc<Source>> {
    let text = filter(launch, source).await.with_context(|| launch.spec.name.clone())?;
    Ok(source.with_text(text))
}

async fn filter(launch: &Launch, source: &Source) -> Result<String> {
    let file = source.file.to_string();
    let mut command = launch.command();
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
    let mut steps = [0_usize; 9];
    let mut tabs = 0;
    let mut previous = 0;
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
