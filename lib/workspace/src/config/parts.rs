//! The parts of a checker's description that have rules of their own.

use std::collections::BTreeMap;

use lsphook_model::finding::{Finding, Severity, Stage};

use super::names::wildcard;
use super::values::{Origin, Table};

/// What the kernel lets it do.
#[derive(Clone, Debug)]
pub struct Rights {
    pub is_confined: bool,
    /// The user has asked for that in so many words.
    pub is_asked_for: bool,
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub network: bool,
}

impl Rights {
    pub(super) fn new(table: &Table) -> Self {
        let is_asked_for = table.is_check() || table.given_keys().any(|key| key == "confine");
        // Nothing is known of what another program needs, and the user has chosen it.
        let is_built_in_program = table.built_in && *table.origin("command") == Origin::BuiltIn;
        Self {
            is_confined: table.choice("confine").unwrap_or(is_built_in_program),
            is_asked_for,
            read: table.list("allow_read"),
            write: table.list("allow_write"),
            network: table.flag("allow_network"),
        }
    }
}

/// What its findings mean for the project's CI.
#[derive(Clone, Debug)]
pub struct Grading {
    pub fails_on_warnings: bool,
    /// Words in a CI's command line that make its warnings fail too.
    pub strict_flags: Vec<String>,
    lint_codes: Vec<String>,
    /// Told as errors, though `lint_codes` has them.
    error_codes: Vec<String>,
    ignored_codes: Vec<String>,
    ignored_messages: Vec<String>,
    /// Their fixes never change what a program does.
    safe_fix_codes: Vec<String>,
    /// With one of these errors, it has not looked at the whole project.
    blocking_codes: Vec<String>,
}

impl Grading {
    pub(super) fn new(table: &Table) -> Self {
        Self {
            fails_on_warnings: table.flag("fails_on_warnings"),
            strict_flags: table.list("strict_flags"),
            lint_codes: if table.flag("lint") {
                vec!["*".into()]
            } else {
                table.list("lint_codes")
            },
            error_codes: table.list("error_codes"),
            ignored_codes: table.list("ignored_codes"),
            ignored_messages: table.list("ignored_messages"),
            safe_fix_codes: table.list("safe_fix_codes"),
            blocking_codes: table.list("blocking_codes"),
        }
    }

    pub fn is_all_lint(&self) -> bool {
        self.lint_codes == ["*"]
    }

    pub fn ignores(&self, finding: &Finding) -> bool {
        lists(&self.ignored_codes, finding)
            || self.ignored_messages.iter().any(|pattern| wildcard(pattern, &finding.message))
    }

    pub fn has_safe_fix(&self, finding: &Finding) -> bool {
        lists(&self.safe_fix_codes, finding)
    }

    pub fn is_blocked_by(&self, finding: &Finding) -> bool {
        finding.is_error() && lists(&self.blocking_codes, finding)
    }

    /// The finding as an agent is told it, and whether the project's CI fails on it.
    pub fn grade(&self, mut finding: Finding) -> (Finding, bool) {
        let is_strict = self.fails_on_warnings && finding.severity == Severity::Warning;
        let fails = finding.is_error() || is_strict || finding.stage == Stage::Format;
        let is_lint = ![Stage::Parse, Stage::Format].contains(&finding.stage)
            && lists(&self.lint_codes, &finding);
        if is_lint && !lists(&self.error_codes, &finding) {
            (finding.severity, finding.stage) =
                (finding.severity.max(Severity::Warning), Stage::Lint);
        }
        (finding, fails)
    }
}

fn lists(codes: &[String], finding: &Finding) -> bool {
    codes.iter().any(|code| wildcard(code, &finding.code))
}

/// What only a command has.
#[derive(Clone, Debug)]
pub struct CommandTraits {
    /// The code in its language's folder that runs it, if one run and one format are not enough.
    pub driver: Option<String>,
    pub output: String,
    pub pattern: Option<String>,
    pub fields: BTreeMap<String, String>,
    pub counts_from: u32,
    pub with_edit: bool,
    pub in_copy: bool,
    /// It is a formatter.
    pub formats: bool,
    /// The flags of CI's command that concern output, fixing, watching and caches, and are left
    /// out. One that ends in `=` has a value.
    pub dropped_flags: Vec<String>,
    /// If any are given, CI's command fails by its exit status only with one of these flags.
    pub gating_flags: Option<Vec<String>>,
    /// The exit statuses with which it has finished and found something. Empty for any.
    pub failure_statuses: Vec<i32>,
    /// For a check of formatting: the command that mends its findings.
    pub mended_by: Vec<String>,
    /// The codes of the findings that this command mends, if it has others too.
    pub format_codes: Vec<String>,
    /// With one of these flags it does another job, whose output cannot be read.
    pub other_modes: Vec<String>,
    /// What its findings say, where its output gives only their files.
    pub message: Option<String>,
    /// It would trust stale files in its `outputs`, so those are removed before each run.
    pub starts_clean: bool,
    /// The checks, and groups of servers, that it makes needless where it applies.
    pub replaces: Vec<String>,
    /// It has the last word over these groups of servers.
    pub judges: Vec<String>,
    /// That it is missing is not worth a word while that group has a server.
    pub server_suffices: bool,
    /// What its findings are tagged with, if not its name.
    pub source: Option<String>,
    /// Each run says which files it read.
    pub learns_inputs: bool,
    /// It answers for one compilation unit at a time.
    pub by_unit: bool,
    /// The same files give the same findings in any work tree.
    pub shares_baselines: bool,
}

impl CommandTraits {
    pub(super) fn new(table: &Table) -> Self {
        let text = |key| table.text(key).map(str::to_owned);
        Self {
            // A server's table can name a command only by the strategy of that name.
            driver: text("driver").or(text("strategy").filter(|_| !table.is_check())),
            output: text("output").unwrap_or_default(),
            pattern: text("pattern"),
            fields: table.map("fields"),
            counts_from: table.number("counts_from") as u32,
            with_edit: table.flag("with_edit") || !table.is_check(),
            in_copy: table.flag("in_copy"),
            formats: table.flag("formats"),
            dropped_flags: table.list("dropped_flags"),
            gating_flags: table.choice("gating_flags"),
            failure_statuses: table
                .list("failure_statuses")
                .iter()
                .flat_map(|status| status.parse())
                .collect(),
            mended_by: table.list("mended_by"),
            format_codes: table.list("format_codes"),
            other_modes: table.list("other_modes"),
            message: text("message"),
            starts_clean: table.flag("starts_clean"),
            replaces: table.list("replaces"),
            judges: table.list("judges"),
            server_suffices: table.flag("server_suffices"),
            source: text("source"),
            learns_inputs: table.flag("learns_inputs"),
            by_unit: table.flag("by_unit"),
            shares_baselines: table.flag("shares_baselines"),
        }
    }
}
