//! What is worth telling, and how long a hook may wait for it.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use ignore::gitignore::Gitignore;
use lsphook_engine::report::Caps;
use lsphook_model::event::{Call, EventKind};
use lsphook_model::finding::{Finding, Severity};

use super::names::wildcard;
use super::patterns::path_set;
use super::values::Table;

#[derive(Clone, Debug)]
pub struct Policy {
    pub min_severity: Severity,
    pub max_per_file: usize,
    pub max_per_report: usize,
    pub max_bytes: usize,
    pub quick_fixes: bool,
    pub report_reads: bool,
    /// Say nothing before the turn ends.
    pub end_of_turn_only: bool,
    pub stop_check: bool,
    pub stop_for_lint: bool,
    pub write_budget: Duration,
    pub read_budget: Duration,
    pub stop_budget: Duration,
    sources: Filter,
    codes: Filter,
    /// The patterns of `include` and of `exclude`.
    paths: [Vec<String>; 2],
    /// The same two, compiled at their first use, which no hook makes.
    path_sets: OnceLock<[Gitignore; 2]>,
}

impl Policy {
    pub(super) fn new(table: &Table) -> Self {
        Self {
            min_severity: table.choice("min_severity").unwrap_or(Severity::Warning),
            max_per_file: table.number("max_per_file") as usize,
            max_per_report: table.number("max_per_report") as usize,
            max_bytes: table.number("max_bytes") as usize,
            quick_fixes: table.flag("quick_fixes"),
            report_reads: table.flag("report_reads"),
            end_of_turn_only: table.flag("end_of_turn_only"),
            stop_check: table.flag("stop_check"),
            stop_for_lint: table.flag("stop_for_lint"),
            write_budget: Duration::from_millis(table.number("write_budget_ms")),
            read_budget: Duration::from_millis(table.number("read_budget_ms")),
            stop_budget: Duration::from_millis(table.number("stop_budget_ms")),
            sources: Filter::new(table, "allow_sources", "deny_sources"),
            codes: Filter::new(table, "allow_codes", "deny_codes"),
            paths: ["include", "exclude"].map(|key| table.list(key)),
            path_sets: OnceLock::new(),
        }
    }

    pub fn caps(&self) -> Caps {
        let Self { max_per_file, max_per_report, max_bytes, quick_fixes, .. } = *self;
        Caps { max_per_file, max_per_report, max_bytes, quick_fixes }
    }

    /// The same for any two that let the same findings through.
    pub fn describe_filters(&self) -> String {
        format!("{:?}", (self.min_severity, &self.sources, &self.codes, &self.paths))
    }

    /// How long a hook may wait.
    pub fn budget_for(&self, event: &EventKind) -> Duration {
        match event {
            EventKind::Stop(_) => self.stop_budget,
            _ if event.call().is_some_and(Call::only_reads) => self.read_budget,
            _ => self.write_budget,
        }
    }

    /// `file` is relative to the workspace.
    pub fn covers(&self, file: &Path) -> bool {
        let compile = |paths: &Vec<String>| path_set(paths).unwrap_or_else(|_| Gitignore::empty());
        let [include, exclude] = self.path_sets.get_or_init(|| self.paths.each_ref().map(compile));
        let is_in = |set: &Gitignore| {
            !file.has_root() && set.matched_path_or_any_parents(file, false).is_ignore()
        };
        (include.is_empty() || is_in(include)) && !is_in(exclude)
    }

    /// The severity floor and the lists of sources and codes.
    pub fn admits(&self, finding: &Finding) -> bool {
        let Finding { source, code, .. } = finding;
        // People copy a code from the compiler (TS2322) or from a report (ts 2322).
        let spellings = || [code.clone(), format!("{source}{code}"), format!("{source} {code}")];
        finding.severity <= self.min_severity
            && self.sources.passes(|| [source.clone()])
            && self.codes.passes(spellings)
    }
}

#[derive(Clone, Debug)]
struct Filter {
    allow: Vec<String>,
    deny: Vec<String>,
}

impl Filter {
    fn new(table: &Table, allow: &str, deny: &str) -> Self {
        let lowercase =
            |key| table.list(key).iter().map(|pattern| pattern.to_lowercase()).collect();
        Self { allow: lowercase(allow), deny: lowercase(deny) }
    }

    fn passes<const N: usize>(&self, spellings: impl FnOnce() -> [String; N]) -> bool {
        if self.allow.is_empty() && self.deny.is_empty() {
            return true;
        }
        let spellings = spellings().map(|spelling| spelling.to_lowercase());
        let listed = |list: &[String]| {
            list.iter().any(|pattern| spellings.iter().any(|spelling| wildcard(pattern, spelling)))
        };
        (self.allow.is_empty() || listed(&self.allow)) && !listed(&self.deny)
    }
}
