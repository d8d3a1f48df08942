//! The checked configuration. The rest of the code sees only this, never the files.

mod built_in;
mod checker;
mod coerce;
mod environment;
mod import;
mod kind;
mod layer;
mod loader;
mod names;
mod parts;
mod patterns;
mod policy;
pub mod schema;
mod steps;
mod trust;
mod values;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use built_in::BuiltIn;
pub use checker::CheckerSpec;
pub use coerce::closest;
pub use environment::Environment;
pub use import::{Imported, import};
pub use kind::{CommandSpec, Kind, ServerSpec};
pub use layer::{mistakes_in, read_text};
pub use loader::{Loader, PROJECT_FILE, runtime_dir};
use lsphook_model::path::AbsPath;
pub use names::{Names, wildcard};
pub use policy::Policy;
use schema::Heading;
pub use steps::DeclaredStep;
pub use trust::Trust;
pub use values::{Given, Origin};
use values::{Table, Values};

use crate::platform::{self, Confining};

#[derive(Clone, Debug)]
pub struct Config {
    pub policy: Policy,
    pub broker: BrokerSettings,
    /// The enabled servers, in order of preference.
    pub servers: Vec<Arc<CheckerSpec>>,
    pub disabled_servers: Vec<Arc<CheckerSpec>>,
    /// The enabled checks.
    pub checks: Vec<Arc<CheckerSpec>>,
    /// The commands that tables add to the project's plan.
    pub steps: Vec<DeclaredStep>,
    pub formatters: Vec<Arc<CheckerSpec>>,
    pub languages: Vec<Language>,
    /// The project's own toolchain must not run. It has no trust, and needs that because the user
    /// asks for it or because nothing can be confined.
    pub restricted: bool,
    /// What the system has been proved to do in this workspace, whatever the user wants.
    pub confining: Confining,
    /// The user wants programs confined, and this system cannot do that.
    pub lacks_confinement: bool,
    pub system_servers: bool,
    /// Programs can be confined here, and the user has not turned that off.
    pub confines: bool,
    pub trust: Trust,
    /// For all live servers together. `None` where the system does not tell how much there is.
    pub max_memory_bytes: Option<u64>,
    sources: Names,
    linted: Names,
    manifests: Names,
    /// Indices into `servers`, as is the next.
    servers_by_extension: HashMap<String, Vec<usize>>,
    servers_by_name: Vec<usize>,
    language_by_extension: HashMap<String, String>,
}

impl Config {
    fn new(values: &Values, trust: Trust, confining: &Confining) -> Self {
        let languages: Vec<_> =
            values.tables(Heading::Language).map(|(id, table)| Language::new(id, table)).collect();
        let drivers: Vec<_> =
            values.tables(Heading::Check).filter_map(|(_, table)| table.text("driver")).collect();
        let spec = |(name, table)| CheckerSpec::new(name, table, &languages, &drivers);
        let (mut servers, disabled_servers): (Vec<_>, Vec<_>) = values
            .tables(Heading::Server)
            .filter_map(spec)
            .map(Arc::new)
            .partition(|server| server.enabled);
        servers.sort_by_key(|server| !server.chosen);

        let checks = values
            .tables(Heading::Check)
            .filter(|(_, table)| table.text("step").is_none())
            .filter_map(spec);
        let formats =
            |spec: &Arc<CheckerSpec>| spec.as_command().is_some_and(|command| command.formats);
        let (mut formatters, checks): (Vec<_>, Vec<_>) =
            checks.filter(|check| check.enabled).map(Arc::new).partition(formats);
        formatters.sort_by_key(|formatter| formatter.built_in);
        let of_languages = languages.iter().map(|language| (&language.extensions, &language.id));
        let of_servers =
            servers.iter().filter_map(|spec| Some((&spec.extensions, spec.language_id.as_ref()?)));
        let language_by_extension = of_languages
            .chain(of_servers)
            .flat_map(|(extensions, id)| {
                extensions.iter().map(|ending| (ending.clone(), id.clone()))
            })
            .collect();
        let mut servers_by_extension = HashMap::<_, Vec<_>>::new();
        for (index, server) in servers.iter().enumerate() {
            for extension in &server.extensions {
                servers_by_extension.entry(extension.clone()).or_default().push(index);
            }
        }
        let (linters, others): (Vec<_>, Vec<_>) = checks
            .iter()
            .filter(|check| !check.handles_everything())
            .partition(|check| check.built_in && check.only_lints());
        let wants_confinement = values.table(Heading::Top).flag("confine");
        let lacks_confinement = wants_confinement && !confining.holds();
        Self {
            servers_by_extension,
            servers_by_name: (0..servers.len())
                .filter(|&index| !servers[index].filenames.is_empty())
                .collect(),
            policy: Policy::new(values.table(Heading::Policy)),
            broker: BrokerSettings::new(values.table(Heading::Broker)),
            restricted: (values.table(Heading::Top).flag("restricted") || lacks_confinement)
                && !trust.covers_project(),
            confining: confining.clone(),
            lacks_confinement,
            system_servers: values.table(Heading::Top).flag("system_servers"),
            confines: wants_confinement && !lacks_confinement,
            sources: Names::union(servers.iter().chain(others).map(|server| &server.files)),
            linted: Names::union(linters.into_iter().map(|check| &check.files)),
            manifests: Names::union(servers.iter().chain(&checks).map(|server| &server.manifests)),
            language_by_extension,
            servers,
            disabled_servers,
            checks,
            steps: values
                .tables(Heading::Check)
                .filter_map(|(_, table)| DeclaredStep::new(table))
                .collect(),
            formatters,
            languages,
            trust,
            max_memory_bytes: values
                .table(Heading::Broker)
                .choice("max_memory_bytes")
                .or_else(|| Some(platform::available_bytes()? / 2)),
        }
    }

    pub fn is_source(&self, file: &Path) -> bool {
        self.sources.matches(file)
    }

    /// No source, but a file that a linter may have a plugin for, such as Markdown.
    pub fn is_document(&self, file: &Path) -> bool {
        self.linted.matches(file) && !self.is_source(file)
    }

    /// The servers that could take the file, in order of preference.
    pub fn servers_of(&self, file: &Path) -> Vec<&Arc<CheckerSpec>> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut indices: Vec<usize> = names::extensions(&name)
            .filter_map(|extension| self.servers_by_extension.get(extension))
            .flatten()
            .chain(self.servers_by_name.iter().filter(|&&index| self.servers[index].handles(file)))
            .copied()
            .collect();
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| &self.servers[index]).collect()
    }

    pub fn is_manifest(&self, file: &Path) -> bool {
        self.manifests.matches(file)
    }

    /// People's names for what the server checks.
    pub fn language_names(&self, server: &CheckerSpec) -> Vec<String> {
        let spoken =
            self.languages.iter().filter(|language| server.languages.contains(&language.id));
        let mut names: Vec<_> = spoken.map(|language| language.name.clone()).collect();
        names.dedup();
        if names.is_empty() {
            names.extend(server.extensions.iter().map(|extension| format!("*.{extension}")));
            names.extend(server.filenames.iter().cloned());
        }
        names
    }

    /// The protocol's name for the file's language.
    pub fn language_id(&self, file: &Path) -> &str {
        let named = |language: &&Language| language.named.matches(file);
        let by_extension = || {
            let name = file.file_name()?.to_string_lossy();
            let known =
                names::extensions(&name).find_map(|ending| self.language_by_extension.get(ending));
            // Most languages are named after their extension.
            let served =
                |ending| self.servers_by_extension.get_key_value(ending).map(|(known, _)| known);
            known.or_else(|| names::extensions(&name).find_map(served))
        };
        let by_name = self.languages.iter().rfind(named).map(|language| &language.id);
        by_name.or_else(by_extension).map_or("plaintext", String::as_str)
    }
}

#[derive(Clone, Debug)]
pub struct Language {
    /// The protocol's name for it.
    pub id: String,
    /// People's name for it. Dialects share one.
    pub name: String,
    pub extensions: Vec<String>,
    pub filenames: Vec<String>,
    /// Projects in any language have such files.
    pub is_data: bool,
    /// A text that parses, and has an error that only a real check finds.
    pub plant: Option<String>,
    named: Names,
}

impl Language {
    fn new(id: &str, table: &Table) -> Self {
        let filenames = table.list("filenames");
        Self {
            id: id.to_owned(),
            name: table.text("name").unwrap_or(id).to_owned(),
            extensions: table.list("extensions"),
            is_data: table.flag("data"),
            plant: table.text("plant").map(str::to_owned),
            named: Names::new(&filenames, &[]),
            filenames,
        }
    }
}

#[derive(Clone, Debug)]
pub struct BrokerSettings {
    pub idle: Duration,
    pub server_idle: Duration,
    pub server_timeout: Duration,
    pub server_retry: Duration,
    pub watch: bool,
    /// Across all workspaces.
    pub max_servers: usize,
    pub log_file: Option<AbsPath>,
    pub log_level: log::LevelFilter,
    pub max_log_bytes: u64,
    /// All private build folders together.
    pub max_build_bytes: u64,
}

impl BrokerSettings {
    fn new(table: &Table) -> Self {
        let level = table.text("log_level").and_then(|level| level.parse().ok());
        Self {
            idle: Duration::from_secs(table.number("idle_seconds")),
            server_idle: Duration::from_secs(table.number("server_idle_seconds")),
            server_timeout: Duration::from_secs(table.number("server_timeout_seconds")),
            server_retry: Duration::from_secs(table.number("server_retry_seconds")),
            watch: table.flag("watch"),
            max_servers: table.number("max_servers") as usize,
            log_file: table.text("log_file").and_then(AbsPath::new),
            log_level: level.unwrap_or(log::LevelFilter::Info),
            max_log_bytes: table.number("max_log_bytes"),
            max_build_bytes: table.number("max_build_bytes"),
        }
    }
}
