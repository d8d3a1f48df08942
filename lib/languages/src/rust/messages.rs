//! Reads what `cargo check --message-format=json` prints.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use lsphook_model::finding::{Finding, Fix, Point, Related, Severity, Splice, Stage, gist};
use lsphook_model::path::AbsPath;
use serde::Deserialize;

use lsphook_tools::launch::Launch;
use lsphook_workspace::config::read_text;

/// The borrow checker's errors, which appear only in a function that is well typed.
const FLOW_CODES: &[&str] = &[
    "E0004", "E0005", "E0373", "E0381", "E0382", "E0384", "E0499", "E0502", "E0503", "E0505",
    "E0506", "E0507", "E0508", "E0509", "E0515", "E0521", "E0594", "E0596", "E0597", "E0716",
];
const RELATED_PLACES: usize = 4;

#[derive(Deserialize)]
struct Line {
    package_id: String,
    target: Option<Target>,
    /// For a build script that has run.
    out_dir: Option<AbsPath>,
    message: Option<Message>,
    #[serde(default)]
    filenames: Vec<String>,
}

#[derive(Deserialize)]
struct Target {
    src_path: AbsPath,
    kind: Vec<String>,
}

#[derive(Deserialize)]
struct Message {
    message: String,
    level: String,
    code: Option<Code>,
    spans: Vec<Span>,
    children: Vec<Message>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: u32,
    line_end: u32,
    column_start: u32,
    column_end: u32,
    is_primary: bool,
    label: Option<String>,
    suggested_replacement: Option<String>,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

impl Span {
    fn start(&self) -> Point {
        Point { line: self.line_start, column: self.column_start }
    }

    fn end(&self) -> Point {
        Point { line: self.line_end, column: self.column_end }
    }

    /// An error inside a macro belongs where the macro is used.
    fn outermost(&self) -> &Self {
        self.expansion.as_ref().map_or(self, |expansion| expansion.span.outermost())
    }
}

#[derive(Default)]
pub struct Build {
    pub findings: BTreeMap<AbsPath, Vec<Finding>>,
    pub packages: BTreeSet<String>,
    pub scripts: BTreeSet<AbsPath>,
    /// The first files of the workspace's crates that run during the build.
    pub own_code: BTreeSet<AbsPath>,
    /// The files and folders that the build scripts say they read.
    watched: Vec<AbsPath>,
    /// The first file of each of the workspace's crates that the build got to.
    crate_roots: HashSet<AbsPath>,
    /// The makefile rules in which rustc lists each finished crate's files.
    listings: Vec<String>,
    unique: HashSet<(AbsPath, Point, String)>,
}

/// What one line adds to a build.
pub enum Step {
    CrateFinished,
    Found(AbsPath, Box<Finding>),
}

pub type Tally = BTreeMap<(AbsPath, String), usize>;

impl Build {
    pub fn read_line(&mut self, line: &[u8], launch: &Launch) -> Option<Step> {
        memchr::memmem::find(line, b"\"path+file:")?;
        let line: Line = serde_json::from_slice(line).ok()?;
        self.packages.extend(package_name(&line.package_id));
        self.watched.extend(
            line.out_dir
                .iter()
                .flat_map(|folder| watched_by_script(folder, &line.package_id))
                .flatten(),
        );
        let target = line.target?;
        self.crate_roots.insert(target.src_path.clone());
        if target.kind == ["custom-build"] {
            self.scripts.insert(target.src_path.clone());
        }
        if target.kind == ["custom-build"] || target.kind == ["proc-macro"] {
            self.own_code.insert(target.src_path.clone());
        }
        if let Some(artifact) = line.filenames.first() {
            self.listings.extend(listing(artifact.as_ref()));
            return Some(Step::CrateFinished);
        }
        let (file, finding) = finding(&line.message?, &target, launch)?;
        // A library's errors come twice, the second time from its tests.
        self.unique.insert((file.clone(), finding.start, finding.message.clone())).then_some(())?;
        self.findings.entry(file.clone()).or_default().push(finding.clone());
        Some(Step::Found(file, Box::new(finding)))
    }

    pub fn has_error(&self) -> bool {
        self.findings.values().flatten().any(Finding::is_error)
    }

    pub fn needs_variable(&self, name: &str) -> bool {
        let complaint = format!("environment variable `{name}` not defined");
        self.findings.values().flatten().any(|finding| finding.message.contains(&complaint))
    }

    /// All that the finished crates and the build scripts have read, or failed to.
    pub fn inputs(&self, root: &AbsPath) -> impl Iterator<Item = AbsPath> {
        let rules = self.listings.iter().flat_map(|listing| listing.lines());
        let listed = rules
            .filter_map(|rule| rule.strip_suffix(':'))
            .map(|path| root.join(path.replace("\\ ", " ")));
        let missing = self
            .findings
            .values()
            .flatten()
            .filter_map(|note| note.message.strip_prefix("couldn't read `")?.split('`').next());
        listed.chain(missing.map(|path| root.join(path))).chain(self.watched.iter().cloned())
    }

    /// How many findings say each thing in each file.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::new();
        for (file, findings) in &self.findings {
            for finding in findings {
                *tally.entry((file.clone(), gist(finding))).or_default() += 1;
            }
        }
        tally
    }

    /// Whether a finished crate was built from the file.
    pub fn lists(&self, file: &AbsPath) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy().replace(' ', "\\ ") + ":";
        let rules = self.listings.iter().flat_map(|listing| listing.lines());
        rules.filter(|rule| rule.ends_with(&name)).any(|rule| {
            let path = rule.trim_end_matches(':').replace("\\ ", " ");
            // Paths are relative to the workspace, and may pass through `..`.
            file.ends_with(path.rsplit("../").next().unwrap_or(&path))
        })
    }

    /// Whether rustc looked at the file. After a failure there are no listings to say for sure.
    pub fn covers(&self, file: &AbsPath, succeeded: bool) -> bool {
        if self.crate_roots.contains(file) || !file.exists() || self.lists(file) {
            return true;
        }
        let is_own_crate = file.ends_with("src/main.rs")
            || file.parent().is_some_and(|folder| folder.ends_with("src/bin"));
        let beside = |root: &AbsPath| {
            !root.ends_with("build.rs")
                && root.parent().is_some_and(|folder| file.starts_with(folder))
        };
        !succeeded && !is_own_crate && self.crate_roots.iter().any(beside)
    }
}

/// A script that names nothing is run again after any change in its package.
fn watched_by_script(out_dir: &AbsPath, package_id: &str) -> Option<Vec<AbsPath>> {
    let package = lsp_types::Url::parse(package_id.strip_prefix("path+")?)
        .ok()?
        .to_file_path()
        .ok()
        .and_then(AbsPath::new)?;
    let said = ["../output", "../run/stdout"]
        .iter()
        .find_map(|name| read_text(&out_dir.join(name)).ok())?;
    let named = said
        .lines()
        .filter_map(|line| Some(package.join(line.split_once(":rerun-if-changed=")?.1)));
    Some(Some(Vec::from_iter(named)).filter(|paths| !paths.is_empty()).unwrap_or(vec![package]))
}

/// From `path+file:///folder#name@1.0.0`, or `path+file:///name#1.0.0`.
fn package_name(id: &str) -> Option<String> {
    let (url, fragment) = id.rsplit_once('#')?;
    fragment.split_once('@').map(|(name, _)| name).or(url.rsplit('/').next()).map(str::to_owned)
}

/// `libname-hash.rmeta` has its files listed in `name-hash.d`.
fn listing(artifact: &Path) -> Option<String> {
    let stem = artifact.file_stem()?.to_str()?;
    read_text(&artifact.with_file_name(format!("{}.d", stem.strip_prefix("lib")?))).ok()
}

fn finding(message: &Message, target: &Target, launch: &Launch) -> Option<(AbsPath, Finding)> {
    let severity = match message.level.as_str() {
        "warning" if !message.spans.is_empty() => Severity::Warning,
        level if level.starts_with("error") && !message.message.starts_with("aborting due to") => {
            Severity::Error
        }
        _ => return None,
    };
    let file_of = |span: &Span| launch.root.join(&span.file_name);
    let primary = message.spans.iter().find(|span| span.is_primary);
    let label = primary
        .and_then(|span| span.label.as_deref())
        .filter(|label| !label.is_empty() && !message.message.contains(label));
    let text = label
        .map_or_else(|| message.message.clone(), |label| format!("{}: {label}", message.message));
    let code = message.code.as_ref().map(|code| code.code.clone()).unwrap_or_default();
    let stage = match severity {
        Severity::Error if launch.spec.hides_others("rustc", &code, &text) => Stage::Parse,
        Severity::Error if FLOW_CODES.contains(&code.as_str()) => Stage::Flow,
        Severity::Error if code.is_empty() || code.starts_with("E0") => Stage::Type,
        _ => Stage::Lint,
    };
    let place = primary.map(Span::outermost);
    let labels = message
        .spans
        .iter()
        .filter(|span| !span.is_primary)
        .filter_map(|span| Some((span, span.label.as_ref()?)));
    let notes = message.children.iter().filter(|child| child.level == "note");
    let notes = notes.filter_map(|child| Some((child.spans.first()?, &child.message)));
    let related = labels
        .chain(notes)
        .filter(|(span, text)| !text.is_empty() && !span.file_name.starts_with('/'));
    let related = related.map(|(span, text)| Related {
        file: file_of(span),
        at: span.start(),
        message: text.clone(),
    });
    let top = Point { line: 1, column: 1 };
    let finding = Finding {
        start: place.map_or(top, Span::start),
        end: place.map_or(top, Span::end),
        severity,
        message: text,
        text: String::new(),
        source: if code.starts_with("clippy::") { "clippy" } else { "rustc" }.into(),
        code,
        stage,
        unit: target.src_path.relative_to(&launch.root).to_string_lossy().into_owned(),
        related: related.take(RELATED_PLACES).collect(),
        fixes: message.children.iter().flat_map(|child| fixes(child, &launch.root)).collect(),
    };
    Some((place.map_or_else(|| target.src_path.clone(), file_of), finding))
}

/// Replacements for one and the same place are alternatives; otherwise they are parts of one fix.
fn fixes(help: &Message, root: &AbsPath) -> Vec<Fix> {
    let splice = |span: &Span| {
        let text = span.suggested_replacement.clone()?;
        Some(Splice {
            file: root.join(&span.file_name),
            start: span.start(),
            end: span.end(),
            text,
        })
    };
    let edits: Vec<_> = help.spans.iter().filter_map(splice).collect();
    let fix = |edits: &[Splice]| Fix { title: help.message.clone(), edits: edits.to_vec() };
    match edits.as_slice() {
        [] => Vec::new(),
        [first, second, ..] if first.start == second.start => edits.chunks(1).map(fix).collect(),
        all => vec![fix(all)],
    }
}

/// A manifest that is wrong stops cargo before any JSON. Its error names the file, and may name a place.
pub fn manifest_error(stderr: &str, root: &AbsPath) -> Option<(AbsPath, Finding)> {
    let mut lines = stderr.lines().skip_while(|line| !line.starts_with("error: "));
    let first = lines.next()?.strip_prefix("error: ")?;
    let placed = lines.find_map(|line| line.trim().strip_prefix("--> ")).and_then(|place| {
        let mut parts = place.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some((
            root.join(parts.next().filter(|file| file.ends_with(".toml"))?),
            line,
            column,
            first.to_owned(),
        ))
    });
    let named = || {
        let (_, rest) = stderr.rsplit_once("failed to parse manifest at `")?;
        let message = rest.split("Caused by:").last()?.trim().lines().next()?;
        Some((root.join(rest.split('`').next()?), 1, 1, message.to_owned()))
    };
    let is_unresolved = ["failed to select a version", "failed to load manifest", "cyclic package"]
        .iter()
        .any(|sign| stderr.contains(sign))
        && !stderr.contains("offline")
        || stderr.contains("--locked was passed");
    let unresolved =
        || Some((root.join("Cargo.toml"), 1, 1, cause(stderr).filter(|_| is_unresolved)?));
    let (file, line, column, message) = placed.or_else(named).or_else(unresolved)?;
    let finding = Finding {
        start: Point { line, column },
        end: Point { line, column },
        severity: Severity::Error,
        message,
        text: String::new(),
        source: "cargo".into(),
        code: String::new(),
        stage: Stage::Parse,
        unit: String::new(),
        related: Vec::new(),
        fixes: Vec::new(),
    };
    Some((file, finding))
}

/// For a build script that failed: its package's folder, unless it is a dependency's, and what it said.
pub fn failed_script(stderr: &str) -> Option<(Option<AbsPath>, String)> {
    let (_, rest) = stderr.split_once("error: failed to run custom build command for `")?;
    let folder = rest
        .lines()
        .next()?
        .split_once(" (")
        .and_then(|(_, rest)| AbsPath::new(rest.trim_end_matches([')', '`'])));
    let said = rest.lines().map(str::trim).skip_while(|line| *line != "--- stderr").skip(1);
    let mut said = said.filter(|line| {
        !line.is_empty() && !line.starts_with("thread '") && !line.starts_with("note:")
    });
    Some((
        folder,
        format!("the build script fails: {}", said.next().unwrap_or("it gives no reason")),
    ))
}

/// Cargo's first error and its innermost cause.
pub fn cause(stderr: &str) -> Option<String> {
    let mut lines = stderr.lines().map(str::trim).skip_while(|line| !line.starts_with("error"));
    let first = lines.next()?.trim_start_matches("error: ");
    let rest: Vec<_> = lines.collect();
    let inner = rest.iter().rposition(|line| *line == "Caused by:").and_then(|at| rest.get(at + 1));
    Some(inner.map_or_else(|| first.to_owned(), |inner| format!("{first}: {inner}")))
}
