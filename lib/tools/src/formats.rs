//! Reads findings from what a check prints: by a pattern for a line, from SARIF, or from any JSON.

use std::collections::BTreeMap;
use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use lsp_types::Url;
use lsphook_model::finding::gist;
use lsphook_model::finding::{Finding, Point, Severity, Stage};
use lsphook_model::path::AbsPath;
use regex::{Captures, Regex};
use serde_json::Value;

use super::launch::Launch;
use super::run::{Found, Output};
use lsphook_workspace::files::notebook::{Notebook, is_notebook};
use lsphook_workspace::files::text;

const USUAL_PATTERN: &str = r"^(?<file>[^\s:][^:]*):(?<line>\d+):(?:(?<column>\d+):)? *(?:(?<severity>(?:fatal )?error|warning|note|info): *)?(?<message>.+)$";
const SARIF: [(&str, &str); 9] = [
    ("each", "/runs/*/results/*"),
    ("file", "/locations/0/physicalLocation/artifactLocation/uri"),
    ("line", "/locations/0/physicalLocation/region/startLine"),
    ("column", "/locations/0/physicalLocation/region/startColumn"),
    ("end_line", "/locations/0/physicalLocation/region/endLine"),
    ("end_column", "/locations/0/physicalLocation/region/endColumn"),
    ("severity", "/level"),
    ("code", "/ruleId"),
    ("message", "/message/text"),
];
const MESSAGE_CHARACTERS: usize = 4_000;

pub fn read(launch: &Launch, output: &Output) -> Result<Vec<Found>> {
    let traits = launch.spec.traits.as_ref().context("it is no command")?;
    match traits.output.as_str() {
        "sarif" => {
            json(launch, &output.stdout, &SARIF.map(|(name, it)| (name.into(), it.into())).into())
        }
        "json" => json(launch, &output.stdout, &traits.fields),
        _ => Ok(lines(launch, &launch.root, &[&*output.stdout, &output.stderr].join("\n"))),
    }
}

/// Indented lines below a finding belong to its message, unless the pattern has a `\n` and so spans
/// lines itself. Paths start at `folder`.
pub fn lines(launch: &Launch, folder: &AbsPath, text: &str) -> Vec<Found> {
    // Some tools colour their output whatever they are told.
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("the pattern is valid"));
    let text = &*COLOUR.replace_all(text, "");
    let pattern = launch.spec.traits.as_ref().and_then(|traits| traits.pattern.as_deref());
    let Ok(regex) = Regex::new(pattern.unwrap_or(USUAL_PATTERN)) else { return Vec::new() };
    let read = |groups: Captures<'_>| {
        found(launch, folder, |name| Some(groups.name(name)?.as_str().to_owned()))
    };
    if regex.as_str().contains("\\n") {
        return regex.captures_iter(text).filter_map(read).collect();
    }
    let (mut all, mut is_open) = (Vec::<Found>::new(), false);
    for line in text.lines() {
        if let Some(groups) = regex.captures(line) {
            let one = read(groups);
            is_open = one.is_some();
            all.extend(one);
        } else if let Some(last) =
            all.last_mut().filter(|_| is_open && line.starts_with([' ', '\t']))
        {
            is_open = last.finding.message.len() < MESSAGE_CHARACTERS;
            last.finding.message.extend(["\n", line]);
        } else {
            is_open = false;
        }
    }
    // Some tools say everything again in a summary.
    let mut seen = HashSet::new();
    all.retain(|it| seen.insert((it.file.clone(), it.finding.start, gist(&it.finding))));
    all
}

/// The text may hold several documents. A field that an item lacks is sought in those around it.
fn json(launch: &Launch, text: &str, fields: &BTreeMap<String, String>) -> Result<Vec<Found>> {
    let start = text
        .split_inclusive('\n')
        .take_while(|line| !line.starts_with(['{', '[']))
        .map(str::len)
        .sum();
    let mut documents = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
    let first = documents.next().transpose().context("its output is not JSON")?;
    let mut all = Vec::new();
    for document in first.into_iter().chain(documents.map_while(Result::ok)) {
        let mut trails = vec![vec![&document]];
        for key in fields.get("each").into_iter().flat_map(|it| it.split('/').skip(1)) {
            trails = trails.iter().flat_map(|trail| descend(trail, key)).collect();
        }
        for trail in trails {
            let field = |name: &str| {
                let value = trail.iter().rev().find_map(|it| it.pointer(fields.get(name)?))?;
                value.as_str().map(str::to_owned).or(value.as_number().map(ToString::to_string))
            };
            all.extend(found(launch, &launch.root, field));
        }
    }
    Ok(all)
}

fn descend<'a>(trail: &[&'a Value], key: &str) -> Vec<Vec<&'a Value>> {
    let inner: Vec<_> = match (trail[trail.len() - 1], key) {
        (Value::Array(items), "*") => items.iter().collect(),
        (Value::Object(table), "*") => table.values().collect(),
        (other, _) => other.get(key).into_iter().collect(),
    };
    inner.into_iter().map(|value| [trail, &[value]].concat()).collect()
}

fn found(
    launch: &Launch,
    folder: &AbsPath,
    field: impl Fn(&str) -> Option<String>,
) -> Option<Found> {
    let first = launch.spec.traits.as_ref()?.counts_from;
    let number = |name| Some((field(name)?.parse::<u32>().ok()?.saturating_add(1) - first).max(1));
    let start = Point { line: number("line").unwrap_or(1), column: number("column").unwrap_or(1) };
    let end =
        number("end_line").zip(number("end_column")).map(|(line, column)| Point { line, column });
    let severity = match field("severity").unwrap_or_default().to_lowercase().as_str() {
        "warning" | "warn" | "minor" | "1" => Severity::Warning,
        "note" | "info" | "information" | "notice" | "hint" | "advice" | "none" => Severity::Info,
        _ => Severity::Error,
    };
    let name = field("file")?;
    let by_url = Url::parse(&name).ok().and_then(|url| url.to_file_path().ok());
    let file = folder.join(by_url.unwrap_or_else(|| name.into()));
    let (code, message) = (field("code").unwrap_or_default(), field("message")?);
    let mut finding =
        finding(launch, start, end.unwrap_or(start).max(start), severity, &code, &message);
    if let Some(cell) = number("cell").or(number("code_cell")).filter(|_| is_notebook(&file)) {
        let json = text::read(&file).ok()?;
        let notebook = Notebook::read(json.as_str()).ok()?;
        finding.start.line = notebook.line_of(cell, start.line, field("cell").is_some());
        finding = notebook.place(finding, &json);
    }
    Some(Found::new(file, finding))
}

pub fn finding(
    launch: &Launch,
    start: Point,
    end: Point,
    severity: Severity,
    code: &str,
    message: &str,
) -> Finding {
    let spec = &launch.spec;
    let stage = match severity {
        Severity::Error if spec.hides_others(&spec.name, code, message) => Stage::Parse,
        Severity::Error => Stage::Type,
        _ => Stage::Lint,
    };
    Finding {
        start,
        end,
        severity,
        message: message.trim().chars().take(MESSAGE_CHARACTERS).collect(),
        text: String::new(),
        source: spec
            .traits
            .as_ref()
            .and_then(|traits| traits.source.clone())
            .unwrap_or(spec.name.clone()),
        code: code.to_owned(),
        stage,
        unit: String::new(),
        related: Vec::new(),
        fixes: Vec::new(),
    }
}
