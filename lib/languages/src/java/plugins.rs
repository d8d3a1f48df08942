//! Reads what the compilers and the plugins that check print, under Maven or Gradle.

use lsphook_model::finding::{Severity, Stage};
use lsphook_model::path::AbsPath;
use lsphook_tools::answer::Assurance;
use lsphook_tools::formats;
use lsphook_tools::outcome::{Found, Outcome};
use lsphook_tools::run::Run;

/// The code of a finding that the formatter mends.
const SPOTLESS: &str = "spotless";
const KOTLIN: &str = r"^(?:\[(?<severity>ERROR|WARNING)\] |e: |(?<severity2>w): )(?<file>(?:file://)?/.+\.kts?):(?: \()?(?<line>\d+)(?::|, )(?<column>\d+)\)?:? (?<message>.+)$";
/// Checkstyle's and SpotBugs' own forms, and that of most other linters.
const LINTERS: [&str; 4] = [
    r"^\[\w+\] (?<file>\S.*\.\w+):\[(?<line>\d+)(?:,(?<column>\d+))?\] \(\w+\) (?<code>\w+): (?<message>.+)$",
    r"^(?:\[ant:checkstyle\] )?\[(?:ERROR|WARN)\] (?<file>/.+\.\w+):(?<line>\d+):(?:(?<column>\d+):)? (?<message>.+) \[(?<code>\w+)\]$",
    r"^\[\w+\] (?<message>.+?) \[.*\] At (?<file>\S+\.java):\[lines? (?<line>\d+).* (?<code>\w+)$",
    r"^(?:\[\w+\] )?(?<file>/[^:]+\.(?:java|kts?)):(?<line>\d+):(?:(?<column>\d+):?)?\s(?<message>.+)$",
];
/// PMD names a class where the others name a file.
const PMD: &str = r"^\[\w+\] PMD Failure: (?<file>[\w.]+):(?<line>\d+) Rule:(?<code>\w+) Priority:\d+ (?<message>.+)$";

/// A warning is an error where the compiler says that it has failed for it.
pub fn of_compilers(run: &Run<'_>, folder: &AbsPath, text: &str) -> Vec<Found> {
    let mut found = formats::lines(run.launch, folder, text);
    found.extend(formats::lines_by(run.launch, folder, text, KOTLIN));
    let summary = "warnings found and -Werror specified";
    found.retain(|found| !found.finding.message.starts_with(summary));
    if text.contains(summary) {
        for found in found.iter_mut().filter(|found| found.finding.severity == Severity::Warning) {
            found.finding.severity = Severity::Error;
            found.finding.stage = Stage::Type;
        }
    }
    found
}

/// What a plugin that has failed in this module's folder has rejected.
pub fn of_linter(run: &Run<'_>, folder: &AbsPath, text: &str) -> Vec<Found> {
    if let Some((_, listing)) = text.split_once("had format violations:") {
        let names = listing.lines().map(|line| line.trim_start_matches("[ERROR]").trim());
        let files = names.map(|name| folder.join(name)).filter(|file| file.is_file());
        let mut finding = run.top_of("it is not formatted", Stage::Format);
        finding.code = SPOTLESS.into();
        return files.map(|file| Found::new(file, finding.clone())).collect();
    }
    let read = |pattern| formats::lines_by(run.launch, folder, text, pattern);
    let mut found = read(PMD);
    for found in &mut found {
        let class = found.file.file_name().unwrap_or_default().to_string_lossy();
        found.file = folder.join(format!("{}.java", class.replace('.', "/")));
    }
    if found.is_empty() {
        found = LINTERS.into_iter().map(read).find(|found| !found.is_empty()).unwrap_or_default();
    }
    for found in &mut found {
        found.file = in_sources(folder, &found.file);
        found.finding.code = format!("lint/{}", found.finding.code).trim_end_matches('/').into();
    }
    found.retain(|found| found.file.is_file());
    found
}

/// Some plugins give only the end of a file's path.
fn in_sources(folder: &AbsPath, file: &AbsPath) -> AbsPath {
    if file.is_file() {
        return file.clone();
    }
    let walk = ignore::WalkBuilder::new(folder).parents(false).require_git(false).build();
    let mut paths = walk.flatten().filter_map(|entry| AbsPath::new(entry.path()));
    paths.find(|path| path.ends_with(file.relative_to(folder))).unwrap_or(file.clone())
}

/// A part of the build has failed for a cause that is no finding, so no change is known to be sound.
pub fn note_gap(run: &Run<'_>, outcome: &mut Outcome, cause: &str) {
    let cause = run.launch.explain(cause);
    let root = std::slice::from_ref(&run.launch.root);
    let files = if run.files.is_empty() { root } else { run.files };
    outcome.is_blocked = true;
    outcome.excuse(files, |_| Some(Assurance::Skipped(cause.clone())));
}
