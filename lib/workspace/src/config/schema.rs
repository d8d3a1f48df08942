//! Every key, with its type, default and meaning. Checking and the manual both come from here.

use lsphook_model::limits;
use serde_json::Value;

/// The kind of table that a key is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Heading {
    Top,
    Policy,
    Broker,
    Server,
    Check,
    Language,
}

impl Heading {
    pub const ALL: &[Self] =
        &[Self::Top, Self::Policy, Self::Broker, Self::Server, Self::Check, Self::Language];

    pub fn name(self) -> &'static str {
        match self {
            Self::Top => "",
            Self::Policy => "policy",
            Self::Broker => "broker",
            Self::Server => "servers",
            Self::Check => "checks",
            Self::Language => "languages",
        }
    }

    /// It holds one table per name, not keys.
    pub fn is_named(self) -> bool {
        matches!(self, Self::Server | Self::Check | Self::Language)
    }

    pub fn keys(self) -> &'static [Key] {
        match self {
            Self::Top => TOP,
            Self::Policy => POLICY,
            Self::Broker => BROKER,
            Self::Server => SERVER,
            Self::Check => CHECK,
            Self::Language => LANGUAGE,
        }
    }

    pub fn key(self, name: &str) -> Option<&'static Key> {
        self.all_keys().find(|key| key.name == name)
    }

    /// With those that describe the built-in programs' quirks, which the manual leaves out.
    pub(super) fn all_keys(self) -> impl Iterator<Item = &'static Key> {
        let quirks = if matches!(self, Self::Server | Self::Check) { QUIRKS } else { &[] };
        self.keys().iter().chain(quirks)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Flag,
    /// Less than `least` is a mistake. More than `most` counts as `most`.
    Number {
        least: u64,
        most: u64,
    },
    Choice(&'static [&'static str]),
    Text,
    /// Text in which case does not count, and `_` is `-`.
    Word,
    /// May start with `~`, or be relative to the file that gives it.
    Path,
    List,
    Command,
    Extensions,
    Globs,
    /// A table of text.
    Map,
    /// A table of anything.
    Tree,
}

#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    /// As JSON. Empty for none.
    pub default: &'static str,
    pub meaning: &'static str,
}

impl Key {
    pub fn default_value(&self) -> Option<Value> {
        serde_json::from_str(self.default).ok()
    }
}

const fn key(name: &'static str, kind: Kind, default: &'static str, meaning: &'static str) -> Key {
    Key { name, kind, default, meaning }
}

const fn between(least: u64, most: u64) -> Kind {
    Kind::Number { least, most }
}

pub const UNBOUNDED: u64 = i64::MAX as u64;
const YEAR_SECONDS: u64 = 365 * 24 * 3600;

use Kind::{Choice, Command, Extensions, Flag, Globs, List, Map, Path, Text, Tree, Word};

#[rustfmt::skip]
const TOP: &[Key] = &[
    key("restricted", Flag, "false", "Withhold a project's own toolchain too until `lsphook trust`"),
    key("confine", Flag, "true", "Have the kernel confine servers and checks. With `false`, programs inside the workspace need `lsphook trust`"),
    key("system_servers", Flag, "true", "Use a server in `/usr/bin`, `/usr/local/bin` and the like even if that folder is not on PATH"),
];

// The budgets stop short of the timeouts that the hooks are installed with.
#[rustfmt::skip]
const POLICY: &[Key] = &[
    key("min_severity", Choice(&["error", "warning", "info", "hint"]), r#""warning""#, "The least severe finding to report"),
    key("max_per_file", between(1, UNBOUNDED), "20", "Findings listed for one file"),
    key("max_per_report", between(1, UNBOUNDED), "50", "Findings listed in one report"),
    key("max_bytes", between(100, limits::REPORT_BYTES as u64), "9000", "The size of one report"),
    key("quick_fixes", Flag, "true", "Show the server's fixes under an error"),
    key("report_reads", Flag, "true", "Report a file's known errors when it is read"),
    key("end_of_turn_only", Flag, "false", "Say nothing until the turn is about to end"),
    key("stop_check", Flag, "true", "Continue the turn while errors that it caused still stand"),
    key("stop_for_lint", Flag, "true", "Also continue it, once, for a lint finding that fails the project's check"),
    key("write_budget_ms", between(0, 25_000), "3000", "How long a hook waits after a write"),
    key("read_budget_ms", between(0, 25_000), "1000", "How long a hook waits after a read"),
    key("stop_budget_ms", between(0, 110_000), "30000", "How long a hook waits at the end of a turn"),
    key("allow_sources", List, "[]", "If any are given, report only these sources"),
    key("deny_sources", List, "[]", "Never report these sources"),
    key("allow_codes", List, "[]", "If any are given, report only these codes"),
    key("deny_codes", List, "[]", "Never report these codes"),
    key("include", Globs, "[]", "If any are given, report only on these paths"),
    key("exclude", Globs, "[]", "Never report on these paths"),
];

#[rustfmt::skip]
const BROKER: &[Key] = &[
    key("runtime_dir", Path, "", "Keep sockets, logs and build folders in `lsphook/` under this folder, not under `~/.cache`. Only in the user's file"),
    key("idle_seconds", between(0, YEAR_SECONDS), "1800", "The broker exits after this long unused"),
    key("server_idle_seconds", between(0, YEAR_SECONDS), "600", "A server is stopped after this long unused"),
    key("server_timeout_seconds", between(1, YEAR_SECONDS), "60", "A server that is silent this long while it is asked is restarted. One that reports progress gets five times as long"),
    key("server_retry_seconds", between(0, YEAR_SECONDS), "60", "A server that keeps failing is left alone this long"),
    key("watch", Flag, "true", "Have the system notify changes. Switch it off where it cannot, as on a network file system; the tree is then walked. Read when the broker starts"),
    key("max_servers", between(1, UNBOUNDED), "8", "Live servers across all workspaces"),
    key("max_memory_bytes", between(1, UNBOUNDED), "", "The memory of all live servers together. By default half of the machine's, or of the cgroup's"),
    key("log_file", Path, "", "The broker's log, in place of the one in its runtime folder"),
    key("log_level", Choice(&["off", "error", "warn", "info", "debug", "trace"]), r#""info""#, "How much is logged"),
    key("max_log_bytes", between(1, UNBOUNDED), "4194304", "The size of a log"),
    key("max_build_bytes", between(0, UNBOUNDED), "10737418240", "The size of all private build folders together"),
];

#[rustfmt::skip]
const SERVER: &[Key] = &[
    key("command", Command, "", "The program and its arguments"),
    key("extensions", Extensions, "", "The files that it gets, in place of those of `languages`"),
    key("filenames", List, "", "The same, by whole name, such as `Dockerfile`"),
    key("languages", List, "", "The same, by the identifiers of languages"),
    key("language_id", Text, "", "The protocol's name for the language of `extensions`"),
    key("root_markers", List, "", "The nearest folder with one of these is the root; with none, the workspace is"),
    key("manifests", List, "", "Other files whose change can change any answer"),
    key("enabled", Flag, "true", "`false` turns it off; an explicit `true` prefers it within its group"),
    key("group", Text, "", "Of the servers in one group, one runs"),
    key("configured_by", List, "", "Files, or `pyproject.toml:tool.NAME`, that show a project to use it, which puts it first in its group"),
    key("only_if_configured", Flag, "false", "Run only where `configured_by` is found"),
    key("strategy", Word, r#""auto""#, "How it is asked, and when its answer is final: `auto`, `pull`, or the strategy of a built-in server"),
    key("env", Map, "", "Environment variables, over the caller's"),
    key("settings", Tree, "", "Answers to `workspace/configuration`"),
    key("initialization_options", Tree, "", "Sent with `initialize`"),
    key("quiet_ms", between(0, 25_000), "150", "`auto`: how long after a push no further one is expected"),
    key("silence_ms", between(0, 110_000), "2500", "`auto`: how long to wait for a server that may say nothing"),
    key("install", Command, "", "What `lsphook servers install` runs, and a report suggests"),
    key("confine", Flag, "", "Have the kernel confine it. By default that holds for a built-in server, unless you have changed its `command`"),
    ALLOW_READ,
    ALLOW_WRITE,
    ALLOW_NETWORK,
];

#[rustfmt::skip]
const CHECK: &[Key] = &[
    key("command", Command, "", "The program and its arguments. It runs in the root"),
    key("extensions", Extensions, "", "The files that it checks, in place of those of `languages`"),
    key("filenames", List, "", "The same, by whole name"),
    key("languages", List, "", "The same, by the identifiers of languages"),
    key("manifests", List, "", "Its other inputs, such as `*.proto`"),
    key("root_markers", List, "", "Each folder with one of these is a root; with none, the workspace is"),
    key("configured_by", List, "", "Files, or `pyproject.toml:tool.NAME`. If any are given, it runs only where one is found, with that folder as its root"),
    key("enabled", Flag, "true", "`false` turns it off; an explicit `true` runs it without `configured_by`"),
    key("output", Choice(&["pattern", "sarif", "json"]), r#""pattern""#, "How to read what it prints"),
    key("pattern", Text, "", "`pattern`: a regular expression for one line, with groups named `file`, `line`, `column`, `severity`, `code` and `message`. By default the form `a.c:1:2: error: text`"),
    key("fields", Map, "", "`json`: JSON pointers for the same names, and for `each` finding, with `*` for every item of a list"),
    key("counts_from", between(0, 1), "1", "The number of the first line and column"),
    key("lint", Flag, "false", "Its findings are told as warnings, and hold the turn only by `stop_for_lint`"),
    key("fails_on_warnings", Flag, "false", "Its warnings fail the project's CI too"),
    key("with_edit", Flag, "false", "The hook after an edit waits for it. That holds anyway where no server does the job"),
    key("in_copy", Flag, "false", "Run it in a private copy of the workspace, where it may write"),
    key("formats", Flag, "false", "It is no check but the formatter for `lsphook format`, from stdin to stdout. `${file}` in its command is the file's path"),
    key("group", Text, "", "Of the checks in one group, one runs"),
    key("install", Command, "", "What a report suggests when it is missing"),
    key("env", Map, "", "Environment variables, over the caller's"),
    key("confine", Flag, "true", "Have the kernel confine it"),
    key("step", Choice(&["check", "build"]), "", "Makes `command` a command of the plan, which is read as the built-in table of its tool says. Only `env`, `enabled` and the keys below then count"),
    key("folder", Text, "", "For a step: where it runs, from the workspace's top"),
    key("job", between(0, UNBOUNDED), "", "For a step: it runs after the earlier `build` steps with this number"),
    key("fails_by", Choice(&["status", "output", "changes"]), "", "For a step: CI also fails if it prints anything, or if it changes a file"),
    key("files_matching", List, "", "For a step: it is given the files whose paths match all these regular expressions"),
    key("files_not_matching", List, "", "For a step: less those that match any of these"),
    key("from", Text, "", "For a step: the commands that are found in this CI file no longer run"),
    ALLOW_READ,
    ALLOW_WRITE,
    ALLOW_NETWORK,
];

const ALLOW_READ: Key =
    key("allow_read", List, "", "Further files and folders that it may read when confined");
const ALLOW_WRITE: Key = key("allow_write", List, "", "Those that it may write");
const ALLOW_NETWORK: Key = key("allow_network", Flag, "", "It may use TCP and UDP when confined");

#[rustfmt::skip]
const QUIRKS: &[Key] = &[
    key("install_hint", Text, "", ""),
    key("verified", Flag, "", ""),
    key("toolchain", Text, "", ""),
    key("probe", List, "", ""),
    key("numbered", Flag, "", ""),
    key("needs", List, "", ""),
    key("runs_project_code", Flag, "", ""),
    key("loopback", Flag, "", ""),
    key("checks_unopened", Flag, "", ""),
    key("single_file", Flag, "", ""),
    key("also_reads", List, "", ""),
    key("outer_markers", List, "", ""),
    key("reads_disk", Flag, "", ""),
    key("driver", Text, "", ""),
    key("invoked_as", List, "", ""),
    key("like", Text, "", ""),
    key("strict_flags", List, "", ""),
    key("dropped_flags", List, "", ""),
    key("gating_flags", List, "", ""),
    key("failure_statuses", List, "", ""),
    key("other_modes", List, "", ""),
    key("format_codes", List, "", ""),
    key("mended_by", List, "", ""),
    key("message", Text, "", ""),
    key("takes_files", Flag, "", ""),
    key("unready", Map, "", ""),
    key("only_in_plan", Flag, "", ""),
    key("ignored_messages", List, "", ""),
    key("replaces", List, "", ""),
    key("writes", List, "", ""),
    key("outputs", List, "", ""),
    key("judges", List, "", ""),
    key("server_suffices", Flag, "", ""),
    key("source", Text, "", ""),
    key("learns_inputs", Flag, "", ""),
    key("shares_baselines", Flag, "", ""),
    key("lint_codes", List, "", ""),
    key("error_codes", List, "", ""),
    key("blocking_codes", List, "", ""),
    key("synonyms", Map, "", ""),
    key("hiding_sources", List, "", ""),
    key("hiding_codes", List, "", ""),
    key("hiding_messages", List, r#"["*syntax error*", "*parse error*", "*parsing error*"]"#, ""),
];

#[rustfmt::skip]
const LANGUAGE: &[Key] = &[
    key("name", Text, "", "The name that people use"),
    key("extensions", Extensions, "", "Its files, by extension"),
    key("filenames", List, "", "Its files, by whole name"),
    key("data", Flag, "", ""),
    key("plant", Text, "", ""),
];
