//! Every key, with its type, default and meaning. Checking and the manual both come from here.

use lsphook_model::limits;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Top,
    Policy,
    Broker,
    Server,
    Language,
}

impl Section {
    pub const ALL: [Self; 5] =
        [Self::Top, Self::Policy, Self::Broker, Self::Server, Self::Language];

    pub fn name(self) -> &'static str {
        match self {
            Self::Top => "",
            Self::Policy => "policy",
            Self::Broker => "broker",
            Self::Server => "servers",
            Self::Language => "languages",
        }
    }

    /// It holds one table per name, not keys.
    pub fn is_named(self) -> bool {
        matches!(self, Self::Server | Self::Language)
    }

    pub fn keys(self) -> &'static [Key] {
        match self {
            Self::Top => TOP,
            Self::Policy => POLICY,
            Self::Broker => BROKER,
            Self::Server => SERVER,
            Self::Language => LANGUAGE,
        }
    }

    pub fn key(self, name: &str) -> Option<&'static Key> {
        self.keys().iter().find(|key| key.name == name)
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

use Kind::{Choice, Command, Extensions, Flag, Globs, List, Map, Path, Text, Tree};

#[rustfmt::skip]
const TOP: &[Key] = &[
    key("restricted", Flag, "false", "Withhold a project's own toolchain too until `lsphook trust`"),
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
    key("strategy", Choice(&["auto", "pull", "tsserver", "gopls", "clangd", "cargo", "rust-analyzer"]), r#""auto""#, "How to know that its answer is final"),
    key("env", Map, "", "Environment variables, over the caller's"),
    key("settings", Tree, "", "Answers to `workspace/configuration`"),
    key("initialization_options", Tree, "", "Sent with `initialize`"),
    key("quiet_ms", between(0, 25_000), "150", "`auto`: how long after a push with no version no further one is expected"),
    key("silence_ms", between(0, 110_000), "2500", "`auto`: how long to wait for a server that may say nothing"),
    key("install", Command, "", "What `lsphook servers install` runs, and a report suggests"),
    // The rest describe the built-in servers' quirks, and the manual leaves them out.
    key("install_hint", Text, "", ""),
    key("verified", Flag, "", ""),
    key("toolchain", Choice(&["none", "python", "typescript", "typescript-native", "cargo", "go", "clang"]), "", ""),
    key("stands_in_for", Text, "", ""),
    key("probe", List, "", ""),
    key("version_argument", Text, r#""--version""#, ""),
    key("numbered", Flag, "", ""),
    key("needs", List, "", ""),
    key("runs_project_code", Flag, "", ""),
    key("checks_unopened", Flag, "", ""),
    key("single_file", Flag, "", ""),
    key("synonyms", Map, "", ""),
    key("echo_prefix", Text, "", ""),
    key("hiding_sources", List, "", ""),
    key("hiding_codes", List, "", ""),
    key("hiding_messages", List, r#"["*syntax error*", "*parse error*", "*parsing error*"]"#, ""),
];

#[rustfmt::skip]
const LANGUAGE: &[Key] = &[
    key("name", Text, "", "The name that people use"),
    key("extensions", Extensions, "", "Its files, by extension"),
    key("filenames", List, "", "Its files, by whole name"),
];
