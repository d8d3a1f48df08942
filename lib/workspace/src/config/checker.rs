//! One server's or check's description. Whatever sets it apart is a field here, never its name.

use std::collections::BTreeMap;
use std::path::Path;

use lsphook_model::finding::{Finding, SECONDHAND, Source};
use serde_json::json;

use super::kind::{CommandSpec, Kind, ServerSpec};
use super::names::{Names, wildcard};
use super::parts::{Grading, Rights};
use super::schema::Heading;
use super::values::Table;
use super::{Language, Origin};

#[derive(Clone, Debug)]
pub struct CheckerSpec {
    pub name: String,
    pub kind: Kind,
    /// It judges each file by itself, so a change has no dependents.
    pub single_file: bool,
    /// Codes that mean the same as another checker's, each with the name that they share. A key with
    /// a `*` is a pattern for messages.
    pub synonyms: BTreeMap<String, String>,

    pub built_in: bool,
    pub enabled: bool,
    /// The project's tests run it for real.
    pub verified: bool,
    /// Never empty.
    pub command: Vec<String>,
    pub install: Vec<String>,
    /// For a server that no one command installs.
    pub install_hint: Option<String>,
    /// Identifiers of languages.
    pub languages: Vec<String>,
    pub extensions: Vec<String>,
    pub filenames: Vec<String>,
    pub root_markers: Vec<String>,
    pub group: String,
    /// The folder of the language whose code finds its projects.
    pub toolchain: Option<String>,
    pub only_if_configured: bool,
    /// It runs only where the project's CI runs it.
    pub only_in_plan: bool,

    /// The user has asked for this built-in server, and not only left it on.
    pub chosen: bool,
    pub command_origin: Origin,
    pub configured_by: Vec<String>,
    /// Arguments with which a working program exits at once, with success.
    pub probe: Vec<String>,
    /// Debian installs it as `NAME-19`, with no `NAME` unless asked.
    pub numbered: bool,
    /// Other programs that it cannot work without.
    pub needs: Vec<String>,
    pub runs_project_code: bool,
    pub env: BTreeMap<String, String>,
    pub files: Names,
    pub markers: Names,
    pub manifests: Names,
    /// The outermost folder with one of these is the root, if there is one.
    pub outer_markers: Names,
    /// Files of other languages that its own may use.
    pub also_reads: Names,
    pub rights: Rights,
    pub grading: Grading,
    /// The words that start it in CI, such as `ruff check`.
    pub invoked_as: Vec<String>,
    /// The files in its root that it rewrites, such as a lock file.
    pub writes: Vec<String>,
    /// The folders that it writes beside its manifests. It gets a mirror or a copy to write them in.
    pub outputs: Vec<String>,
    /// It is from a `[checks]` table.
    pub is_check: bool,
    pub(super) language_id: Option<String>,
    hiding_sources: Vec<String>,
    hiding_codes: Vec<String>,
    hiding_messages: Vec<String>,
}

impl CheckerSpec {
    /// `None` without a command, as when the layer that gave it is gone.
    pub(super) fn new(
        name: &str,
        table: &Table,
        known: &[Language],
        drivers: &[&str],
    ) -> Option<Self> {
        let command = Some(table.list("command")).filter(|command| !command.is_empty())?;
        let is_users = |key| *table.origin(key) != Origin::BuiltIn;
        let text = |key| table.text(key).map(str::to_owned);
        // These describe the built-in program, and would misjudge another.
        let of_program =
            |key| if is_users("command") && !is_users(key) { vec![] } else { table.list(key) };

        let languages = table.list("languages");
        let files = |key, of: fn(&Language) -> &Vec<String>| {
            let spoken = known.iter().filter(|language| languages.contains(&language.id));
            table.choice(key).unwrap_or_else(|| spoken.flat_map(of).cloned().collect::<Vec<_>>())
        };
        let extensions = files("extensions", |language| &language.extensions);
        let filenames = files("filenames", |language| &language.filenames);

        let (root_markers, configured_by) =
            (table.list("root_markers"), table.list("configured_by"));
        let mut manifests =
            [table.list("manifests"), table.list("outer_markers"), root_markers.clone()].concat();
        manifests
            .extend(configured_by.iter().filter_map(|sign| Some(sign.split(':').next()?.into())));
        let read = known.iter().filter(|language| table.list("also_reads").contains(&language.id));
        let also_read: Vec<_> = read.flat_map(|language| language.extensions.clone()).collect();
        Some(Self {
            name: name.to_owned(),
            kind: Kind::new(table, drivers),
            rights: Rights::new(table),
            grading: Grading::new(table),
            is_check: table.is_check(),
            writes: table.list("writes"),
            outputs: table.list("outputs"),
            invoked_as: table.list("invoked_as"),
            outer_markers: Names::new(&table.list("outer_markers"), &[]),
            also_reads: Names::new([], &also_read),
            single_file: table.flag("single_file"),
            synonyms: table.map("synonyms"),
            built_in: table.built_in,
            enabled: table.flag("enabled"),
            verified: table.flag("verified") && !is_users("command"),
            install: table.list("install"),
            install_hint: text("install_hint"),
            group: text("group").unwrap_or_else(|| name.to_owned()),
            toolchain: text("toolchain"),
            only_if_configured: table.flag("only_if_configured"),
            only_in_plan: table.flag("only_in_plan"),
            chosen: table.built_in && (is_users("enabled") || is_users("command")),
            command_origin: table.origin("command").clone(),
            probe: of_program("probe"),
            numbered: table.flag("numbered"),
            needs: of_program("needs"),
            runs_project_code: table.flag("runs_project_code"),
            env: table.map("env"),
            files: Names::new(&filenames, &extensions),
            markers: Names::new(&root_markers, &[]),
            manifests: Names::new(&manifests, &[]),
            language_id: text("language_id"),
            hiding_sources: table.list("hiding_sources"),
            hiding_codes: table.list("hiding_codes"),
            hiding_messages: table.list("hiding_messages"),
            command,
            languages,
            extensions,
            filenames,
            root_markers,
            configured_by,
        })
    }

    pub fn as_server(&self) -> Option<&ServerSpec> {
        match &self.kind {
            Kind::Server(server) => Some(server),
            Kind::Command(_) => None,
        }
    }

    pub fn as_command(&self) -> Option<&CommandSpec> {
        match &self.kind {
            Kind::Server(_) => None,
            Kind::Command(command) => Some(command),
        }
    }

    pub fn is_server(&self) -> bool {
        self.as_server().is_some()
    }

    pub fn is_command(&self) -> bool {
        self.as_command().is_some()
    }

    /// Whether it judges the files on the disk, and no text that it is sent.
    pub fn reads_disk(&self) -> bool {
        self.as_server().is_none_or(|server| server.reads_disk)
    }

    /// This server with a command given on the command line.
    pub fn with_command(&self, command: &[String]) -> Self {
        let (command, command_origin) = (command.to_vec(), Origin::CommandLine);
        let rights = Rights {
            is_confined: self.rights.is_asked_for && self.rights.is_confined,
            ..self.rights.clone()
        };
        Self {
            command,
            command_origin,
            rights,
            probe: Vec::new(),
            needs: Vec::new(),
            ..self.clone()
        }
    }

    /// A program of which nothing is known, for `file`, in the roots that `usual` would have.
    pub fn stranger(name: &str, file: &Path, usual: Option<&Self>) -> Self {
        let mut table = Table::new(Heading::Server, name, false);
        let file_name = file.file_name().map(|name| name.to_string_lossy());
        let markers = usual.map(|usual| &usual.root_markers);
        for (key, value) in [
            ("command", json!([name])),
            ("filenames", json!([file_name])),
            ("extensions", json!(usual.map(|usual| &usual.extensions))),
            ("root_markers", json!(markers)),
        ] {
            table.set(key, &value, Origin::CommandLine);
        }
        Self::new(name, &table, &[], &[]).expect("it has a command")
    }

    /// This check for another program, by whose name it then goes.
    pub fn for_program(&self, program: &str) -> Self {
        let name = program.rsplit('/').next().unwrap_or(program).to_owned();
        let mut spec =
            Self { invoked_as: vec![name.clone()], group: name.clone(), name, ..self.clone() };
        spec.command[0] = program.to_owned();
        spec
    }

    /// The name of the code that runs it, for a command that needs more than one run and one format.
    pub fn driver(&self) -> Option<&str> {
        self.as_command()?.driver.as_deref()
    }

    /// Whether this check has the last word over that group of servers, or takes its place.
    pub fn speaks_for(&self, group: &str) -> bool {
        let groups = self
            .as_command()
            .into_iter()
            .flat_map(|command| command.judges.iter().chain(&command.replaces));
        groups.into_iter().any(|known| known == group)
    }

    /// The table that describes it, as a user would head it.
    pub fn heading(&self) -> String {
        format!(
            "[{}.{}]",
            if self.is_check { Heading::Check } else { Heading::Server }.name(),
            self.name
        )
    }

    /// Whether it leaves to another checker whether the code compiles.
    pub fn only_lints(&self) -> bool {
        self.grading.is_all_lint() || self.synonyms.values().any(|synonym| synonym == SECONDHAND)
    }

    pub fn handles_everything(&self) -> bool {
        self.filenames.iter().any(|name| name == "*")
    }

    pub fn handles(&self, file: &Path) -> bool {
        self.files.matches(file)
    }

    /// A change to this file can change any of the server's answers.
    pub fn is_manifest(&self, file: &Path) -> bool {
        self.manifests.matches(file)
    }

    /// Whether this is a syntax or import error, which can hide others.
    pub fn hides_others(&self, source: &str, code: &str, message: &str) -> bool {
        let listed =
            |list: &[String], text: &str| list.iter().any(|pattern| wildcard(pattern, text));
        listed(&self.hiding_sources, source)
            || listed(&self.hiding_codes, code)
            || listed(&self.hiding_messages, &message.to_lowercase())
    }

    /// How to get it: a command to paste, or else a few words.
    pub fn how_to_install(&self) -> Option<String> {
        let command = shlex::try_join(self.install.iter().map(String::as_str)).ok();
        command.filter(|command| !command.is_empty()).or_else(|| self.install_hint.clone())
    }
}

impl Source for CheckerSpec {
    fn name(&self) -> &str {
        &self.name
    }

    fn meaning(&self, finding: &Finding) -> Option<String> {
        let by_message = || {
            let mut patterns = self.synonyms.iter().filter(|(key, _)| key.contains('*'));
            patterns.find(|(pattern, _)| wildcard(pattern, &finding.message)).map(|(_, name)| name)
        };
        by_message().or(self.synonyms.get(&finding.code)).cloned()
    }
}
