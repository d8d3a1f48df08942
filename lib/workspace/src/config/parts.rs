//! The parts of a checker's description that have rules of their own.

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
    /// Its processes talk to each other through sockets.
    pub loopback: bool,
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
            loopback: table.flag("loopback"),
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
    ignored_messages: Vec<String>,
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
            ignored_messages: table.list("ignored_messages"),
            blocking_codes: table.list("blocking_codes"),
        }
    }

    pub fn is_all_lint(&self) -> bool {
        self.lint_codes == ["*"]
    }

    pub fn ignores(&self, finding: &Finding) -> bool {
        self.ignored_messages.iter().any(|pattern| wildcard(pattern, &finding.message))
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
