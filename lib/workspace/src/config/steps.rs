//! A `[checks]` table with the key `step`, which declares one command of the project's plan.

use std::collections::BTreeMap;

use super::values::{Origin, Table};

#[derive(Clone, Debug)]
pub struct DeclaredStep {
    /// It generates or builds, and is no check.
    pub builds: bool,
    pub command: Vec<String>,
    pub folder: String,
    pub env: BTreeMap<String, String>,
    pub job: u64,
    pub fails_by: String,
    /// For a git hook: the patterns that choose its files.
    pub include: Option<Vec<String>>,
    pub exclude: Vec<String>,
    /// The CI file whose commands it takes the place of.
    pub from: Option<String>,
    pub origin: Origin,
}

impl DeclaredStep {
    /// `None` for any other check, and for a step that is turned off.
    pub(super) fn new(table: &Table) -> Option<Self> {
        let kind = table.text("step")?;
        let command = table.list("command");
        (table.flag("enabled") && !command.is_empty()).then(|| Self {
            builds: kind == "build",
            command,
            folder: table.text("folder").unwrap_or_default().to_owned(),
            env: table.map("env"),
            job: table.number("job"),
            fails_by: table.text("fails_by").unwrap_or_default().to_owned(),
            include: table.choice("files_matching"),
            exclude: table.list("files_not_matching"),
            from: table.text("from").map(str::to_owned),
            origin: table.origin("command").clone(),
        })
    }
}
