//! Reads findings from what a check prints: by a pattern, from SARIF, or from any JSON.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use lsp_types::Url;
use lsphook_model::finding::{Finding, Point, Severity, Stage, gist};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_workspace::files::notebook::{Notebook, is_notebook};
use lsphook_workspace::files::text;
use regex::{Captures, Regex, RegexBuilder};
use serde_json::Value;

use super::launch::Launch;
use super::outcome::Found;
use super::run::Output;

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

#[derive(Default)]
pub struct Reading {
    pub found: Vec<Found>,
    /// The files that the tool says it has read.
    pub read: BTreeSet<AbsPath>,
    /// Why some of the output could not be read.
    pub unread: Option<String>,
}

pub fn read(launch: &Launch, output: &Output) -> Reading {
    let mut reader = Reader::new(launch, &launch.root);
    match launch.spec.as_command().map(|command| (command.output.as_str(), &command.fields)) {
        Some(("sarif", _)) => {
            let fields = SARIF.map(|(name, pointer)| (name.into(), pointer.into()));
            reader.read_json(&output.stdout, &fields.into());
        }
        // stylelint prints its report there.
        Some(("json", fields)) if output.stdout.trim().is_empty() => {
            reader.read_json(&output.stderr, fields)
        }
        Some(("json", fields)) => reader.read_json(&output.stdout, fields),
        _ => reader.read_lines(&format!("{}\n{}", output.stdout, output.stderr)),
    }
    reader.reading
}

/// The findings in a text, by the check's pattern. Paths start at `folder`.
pub fn lines(launch: &Launch, folder: &AbsPath, text: &str) -> Vec<Found> {
    let mut reader = Reader::new(launch, folder);
    reader.read_lines(text);
    reader.reading.found
}

/// On Windows, lets a pattern's `file` start with a drive, whose colon it would take for the end.
fn with_drives(pattern: &str) -> String {
    if !lsphook_workspace::platform::IS_WINDOWS {
        return pattern.to_owned();
    }
    pattern.replace("<file>/", r"<file>[/\\]").replace("<file>", "<file>(?:[A-Za-z]:)?")
}

/// The same by another pattern, for a command that runs several tools.
pub fn lines_by(launch: &Launch, folder: &AbsPath, text: &str, pattern: &str) -> Vec<Found> {
    let mut reader = Reader::new(launch, folder);
    reader.read_by(text, pattern);
    reader.reading.found
}

/// Some tools colour their output whatever they are told.
pub fn without_colour(text: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[A-Za-z]").expect("the pattern is valid"));
    COLOUR.replace_all(text, "")
}

struct Reader<'a> {
    launch: &'a Launch,
    folder: &'a AbsPath,
    /// Each is parsed once, however many findings it has. `None` for one that cannot be read.
    notebooks: HashMap<AbsPath, Option<(Notebook, Text)>>,
    reading: Reading,
}

impl<'a> Reader<'a> {
    fn new(launch: &'a Launch, folder: &'a AbsPath) -> Self {
        Self { launch, folder, notebooks: HashMap::new(), reading: Reading::default() }
    }

    fn read_lines(&mut self, text: &str) {
        let own = self.launch.spec.as_command().and_then(|command| command.pattern.as_deref());
        self.read_by(text, own.unwrap_or(USUAL_PATTERN));
    }

    /// Indented lines below a finding belong to its message, unless the pattern has a `\n` and so
    /// may span lines itself.
    fn read_by(&mut self, text: &str, pattern: &str) {
        let text = without_colour(text).replace("\r\n", "\n");
        let Ok(regex) = RegexBuilder::new(&with_drives(pattern)).multi_line(true).build() else {
            self.reading.unread = Some("its pattern is not valid".into());
            return;
        };
        if pattern.contains("\\n") || pattern.contains('\n') {
            for groups in regex.captures_iter(&text) {
                self.add_match(&groups);
            }
        } else {
            let mut is_open = false;
            for line in text.lines() {
                let last = self
                    .reading
                    .found
                    .last_mut()
                    .filter(|_| is_open && line.starts_with([' ', '\t']));
                match (regex.captures(line), last) {
                    (Some(groups), _) => is_open = self.add_match(&groups),
                    (None, Some(last)) => {
                        is_open = last.finding.message.len() < MESSAGE_CHARACTERS;
                        last.finding.message.extend(["\n", line]);
                    }
                    (None, None) => is_open = false,
                }
            }
        }
        // Some tools say everything again in a summary.
        let mut seen = HashSet::new();
        let found = &mut self.reading.found;
        found.retain(|found| {
            seen.insert((found.file.clone(), found.finding.start, gist(&found.finding)))
        });
    }

    /// A pattern with alternatives numbers its further groups of one name, as in `file2`.
    fn add_match(&mut self, groups: &Captures<'_>) -> bool {
        self.add(|name| {
            let group = groups.name(name).or_else(|| groups.name(&format!("{name}2")))?;
            Some(group.as_str().to_owned())
        })
    }

    /// The text may hold several documents. A field that an item lacks is sought in those around it.
    fn read_json(&mut self, text: &str, fields: &BTreeMap<String, String>) {
        let prose = text.split_inclusive('\n').take_while(|line| !line.starts_with(['{', '[']));
        let mut rest = &text[prose.map(str::len).sum()..];
        while rest.starts_with(['{', '[']) {
            let mut documents = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            let Some(Ok(document)) = documents.next() else {
                self.reading.unread = Some("its output is not JSON, or is cut off".into());
                return;
            };
            rest = rest[documents.byte_offset()..].trim_start();
            for trail in trails(&document, fields.get("each").map_or("", String::as_str)) {
                self.add(|name| {
                    let pointer = fields.get(name)?;
                    let value = trail.iter().rev().find_map(|holder| holder.pointer(pointer))?;
                    value.as_str().map(str::to_owned).or(value.as_number().map(ToString::to_string))
                });
            }
            for trail in
                fields.get("read").into_iter().flat_map(|pointer| trails(&document, pointer))
            {
                let name = trail.last().and_then(|value| value.as_str());
                self.reading.read.extend(name.map(|name| self.folder.join(name)));
            }
        }
    }

    /// Says whether the fields made a finding.
    fn add(&mut self, field: impl Fn(&str) -> Option<String>) -> bool {
        let Some(command) = self.launch.spec.as_command() else { return false };
        let severity = severity(&field("severity").unwrap_or_default());
        let message = field("message").or(command.message.clone());
        let (Some(name), Some(message)) = (field("file"), message.clone()) else {
            if severity <= Severity::Warning {
                let what = message.or(field("file")).unwrap_or_default();
                self.reading.unread =
                    Some(format!("one of its findings lacks a file or a message: {what}"));
            }
            return false;
        };
        let number = |name| {
            let given: u32 = field(name)?.parse().ok()?;
            Some((given.saturating_add(1) - command.counts_from).max(1))
        };
        let start =
            Point { line: number("line").unwrap_or(1), column: number("column").unwrap_or(1) };
        let end = number("end_line")
            .zip(number("end_column"))
            .map(|(line, column)| Point { line, column });
        let code = field("code").unwrap_or_default();
        let mut finding =
            finding(self.launch, start, end.unwrap_or(start).max(start), severity, &code, &message);

        let file = self.locate(&name);
        // A bare list of files cannot be told from the tool's other output in any other way.
        if command.message.is_some() && !file.is_file() {
            return false;
        }
        if let Some(cell) = number("cell").or(number("code_cell")).filter(|_| is_notebook(&file)) {
            finding = self.place_in_notebook(&file, finding, cell, field("cell").is_some());
        }
        self.reading.found.push(Found::new(file, finding));
        true
    }

    /// Some tools give paths from the folder of their configuration, which may lie above their own.
    fn locate(&self, name: &str) -> AbsPath {
        if let Some(path) = Url::parse(name).ok().and_then(|url| url.to_file_path().ok()) {
            return self.folder.join(path);
        }
        let folders = self
            .folder
            .ancestors()
            .take_while(|above| above.starts_with(&self.launch.folders.workspace));
        folders
            .map(|folder| folder.join(name))
            .find(|file| file.exists())
            .unwrap_or(self.folder.join(name))
    }

    fn place_in_notebook(
        &mut self,
        file: &AbsPath,
        mut finding: Finding,
        cell: u32,
        counts_all_cells: bool,
    ) -> Finding {
        let parsed = self.notebooks.entry(file.clone()).or_insert_with(|| {
            let json = text::read(file).ok()?;
            Some((Notebook::read(json.as_str()).ok()?, json))
        });
        let Some((notebook, json)) = parsed else {
            let top = Point { line: 1, column: 1 };
            let message = format!("cell {cell}, line {}: {}", finding.start.line, finding.message);
            return Finding { start: top, end: top, message, ..finding };
        };
        finding.start.line = notebook.line_of(cell, finding.start.line, counts_all_cells);
        notebook.place(finding, json)
    }
}

/// Each value that a pointer with `*` leads to, after the values that hold it.
fn trails<'a>(document: &'a Value, pointer: &str) -> Vec<Vec<&'a Value>> {
    let mut trails = vec![vec![document]];
    for key in pointer.split('/').skip(1) {
        let mut longer = Vec::new();
        for trail in trails {
            let inner: Vec<_> = match (trail[trail.len() - 1], key) {
                (Value::Array(items), "*") => items.iter().collect(),
                (Value::Object(table), "*") => table.values().collect(),
                (other, _) => other.get(key).into_iter().collect(),
            };
            longer.extend(inner.into_iter().map(|value| [&trail[..], &[value]].concat()));
        }
        trails = longer;
    }
    trails
}

fn severity(name: &str) -> Severity {
    match name.to_lowercase().as_str() {
        "warning" | "warn" | "minor" | "1" => Severity::Warning,
        "note" | "info" | "information" | "notice" | "hint" | "advice" | "none" => Severity::Info,
        _ => Severity::Error,
    }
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
    let source = spec.as_command().and_then(|command| command.source.clone());
    Finding {
        start,
        end,
        severity,
        message: message.trim().chars().take(MESSAGE_CHARACTERS).collect(),
        text: String::new(),
        source: source.unwrap_or(spec.name.clone()),
        code: code.to_owned(),
        stage,
        unit: String::new(),
        related: Vec::new(),
        fixes: Vec::new(),
    }
}
