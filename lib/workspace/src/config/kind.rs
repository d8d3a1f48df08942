//! A checker is a language server or a command. Each kind has keys that mean nothing to the other.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::values::Table;

#[derive(Clone, Debug)]
pub enum Kind {
    Server(Box<ServerSpec>),
    Command(Box<CommandSpec>),
}

impl Kind {
    /// A `[servers]` table describes a command if its `strategy` names one of the `drivers`.
    pub(super) fn new(table: &Table, drivers: &[&str]) -> Self {
        let strategy = table.text("strategy").unwrap_or_default();
        if table.is_check() {
            Self::Command(Box::new(CommandSpec::new(table, table.text("driver"))))
        } else if drivers.contains(&strategy) {
            Self::Command(Box::new(CommandSpec::new(table, Some(strategy))))
        } else {
            Self::Server(Box::new(ServerSpec::new(table, strategy)))
        }
    }
}

/// What only a language server has.
#[derive(Clone, Debug)]
pub struct ServerSpec {
    /// The name of the code that asks it for findings, and knows when its answer is final.
    pub strategy: String,
    /// It gives true answers about files that are not open.
    pub checks_unopened: bool,
    /// It ignores the text that it is sent.
    pub reads_disk: bool,
    /// How long after a push with no version no further push is expected.
    pub quiet: Duration,
    /// How long to wait for a server that may say nothing.
    pub silence: Duration,
    pub settings: Value,
    pub initialization_options: Value,
}

impl ServerSpec {
    fn new(table: &Table, strategy: &str) -> Self {
        let tree = |key| table.get(key).cloned().unwrap_or_else(|| json!({}));
        Self {
            strategy: strategy.to_owned(),
            checks_unopened: table.flag("checks_unopened"),
            reads_disk: table.flag("reads_disk"),
            quiet: Duration::from_millis(table.number("quiet_ms")),
            silence: Duration::from_millis(table.number("silence_ms")),
            settings: tree("settings"),
            initialization_options: tree("initialization_options"),
        }
    }
}

/// What only a command has.
#[derive(Clone, Debug)]
pub struct CommandSpec {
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
    /// It judges each file alone, and may be given only the edited files in place of its paths.
    pub takes_files: bool,
    /// Words with which it fails for want of something on this machine, each with what to tell the agent.
    pub unready: BTreeMap<String, String>,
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
    /// The same files give the same findings in any work tree.
    pub shares_baselines: bool,
}

impl CommandSpec {
    fn new(table: &Table, driver: Option<&str>) -> Self {
        let text = |key| table.text(key).map(str::to_owned);
        Self {
            driver: driver.map(str::to_owned),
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
            takes_files: table.flag("takes_files"),
            unready: table.map("unready"),
            replaces: table.list("replaces"),
            judges: table.list("judges"),
            server_suffices: table.flag("server_suffices"),
            source: text("source"),
            learns_inputs: table.flag("learns_inputs"),
            shares_baselines: table.flag("shares_baselines"),
        }
    }
}
