//! All that is known of a language lies in its folder: a table of its files, servers and checks,
//! and the code that finds its projects, reads its imports and drives its checks. The languages in
//! `others.toml` need no code.

pub mod c;
mod csharp;
mod dart;
mod data;
pub mod go;
mod java;
pub mod python;
pub mod rust;
pub mod syntax;
mod toolchain;
pub mod typescript;
mod uninstalled;
mod variants;

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use lsphook_lsp::strategy::auto::Auto;
use lsphook_lsp::strategy::pull::Pull;
use lsphook_lsp::{Behaviour, LanguageRules, Strategy};
use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
pub use syntax::{Graph, Syntax, mentions};
pub use toolchain::{Found, Projects, with_program};
pub use uninstalled::{Lack, Packages};

use lsphook_plan::{Command, Role};
use lsphook_tools::run::{self, Driver};
use lsphook_tools::step::Step;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{
    self, BuiltIn, CheckerSpec, Environment, Kind, Loader, ServerSpec,
};
use lsphook_workspace::files::workspace::Workspace;

pub static BUILT_IN: BuiltIn = BuiltIn::new(&[
    include_str!("python/table.toml"),
    include_str!("typescript/table.toml"),
    include_str!("rust/table.toml"),
    include_str!("go/table.toml"),
    include_str!("c/table.toml"),
    include_str!("java/table.toml"),
    include_str!("csharp/table.toml"),
    include_str!("dart/table.toml"),
    include_str!("data/table.toml"),
    include_str!("others.toml"),
    include_str!("other_checks.toml"),
    include_str!("any.toml"),
]);

/// The configuration of a workspace, over the built-in tables.
pub fn load_config(workspace: &Workspace) -> Loader {
    Loader::new(&workspace.root, workspace.runtime.config_file.clone(), &BUILT_IN)
}

pub struct Language {
    /// The identifiers of its dialects in the tables.
    ids: &'static [&'static str],
    /// The extensions of other files that its own may import.
    imported_endings: &'static [&'static str],
    /// The value of the key `toolchain` with which a table has this code find its projects.
    toolchain: Option<&'static str>,
    /// What `doctor` calls the toolchain.
    pub toolchain_label: &'static str,
    /// The code that asks its servers, by the value of the key `strategy`.
    strategies: &'static [(&'static str, &'static dyn Strategy)],
    /// The caller's variables that bear on which checkers its files get.
    variables: &'static [&'static str],
    /// The code that runs its commands, by the value of the key `driver`.
    drivers: &'static [(&'static str, Driver)],
    /// For a language in which a source can ask for a build other than the usual one.
    pub build_of: Option<BuildOf>,
    pub projects: &'static dyn Projects,
    pub packages: Option<&'static dyn Packages>,
    pub syntax: &'static dyn Syntax,
}

/// Gives the variable, with its value, that has a server build this text. `None` if it needs none.
type BuildOf = fn(&str, &Environment) -> Option<(&'static str, String)>;

struct Usual;

impl Projects for Usual {}
impl Syntax for Usual {}

const USUAL: Language = Language {
    ids: &[],
    imported_endings: &[],
    toolchain: None,
    toolchain_label: "toolchain",
    strategies: &[],
    variables: lsphook_tools::project::ANY_TOOLCHAIN,
    drivers: &[],
    build_of: None,
    projects: &Usual,
    packages: None,
    syntax: &Usual,
};

static OTHER: Language = USUAL;
static ALL: [&Language; 10] = [
    &python::PYTHON,
    &typescript::TYPESCRIPT,
    &rust::RUST,
    &go::GO,
    &c::C,
    &java::JAVA,
    &csharp::CSHARP,
    &dart::DART,
    &data::DATA,
    &OTHER,
];

impl Language {
    pub fn of_file(file: &Path) -> &'static Self {
        static BY_ENDING: LazyLock<HashMap<String, &Language>> = LazyLock::new(|| {
            let (dialects, mut endings) = (BUILT_IN.languages(), HashMap::new());
            for language in ALL.into_iter().rev() {
                let own =
                    dialects.iter().filter(|dialect| language.ids.contains(&dialect.id.as_str()));
                let own = own.flat_map(|dialect| dialect.extensions.iter().map(String::as_str));
                endings.extend(
                    own.chain(language.imported_endings.iter().copied())
                        .map(|ending| (ending.to_owned(), language)),
                );
            }
            endings
        });
        let known = file.extension().and_then(|ending| BY_ENDING.get(ending.to_str()?));
        known.map_or(&OTHER, |language| language)
    }

    pub fn of_checker(spec: &CheckerSpec) -> &'static Self {
        let is_its = |language: &&Self| match (language.toolchain, &spec.toolchain) {
            (Some(own), Some(wanted)) => own == wanted,
            (None, None) => spec.languages.iter().any(|id| language.ids.contains(&id.as_str())),
            _ => false,
        };
        ALL.into_iter().find(is_its).unwrap_or(&OTHER)
    }

    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl LanguageRules for Language {
    fn review(&self, file: &AbsPath, text: &Text, finding: Finding) -> Option<Finding> {
        let finding = self.projects.as_checks_place(text, finding);
        let is_real = self.projects.is_foreign(file, text).is_none()
            && !self.projects.is_artefact(file, text, &finding);
        is_real.then_some(finding)
    }

    fn is_notebook_artefact(&self, file: &AbsPath, script: &Text, finding: &Finding) -> bool {
        Self::of_file(file).projects.is_artefact(file, script, finding)
    }

    fn is_unit(&self, file: &AbsPath) -> bool {
        Self::of_file(file).syntax.is_unit(file)
    }
}

/// What asks a server.
pub fn strategy(spec: &ServerSpec) -> &'static dyn Strategy {
    let mut own = ALL.iter().flat_map(|language| language.strategies);
    match own.find(|(name, _)| *name == spec.strategy) {
        Some((_, strategy)) => *strategy,
        None if spec.strategy == "pull" => &Pull,
        None => &Auto,
    }
}

pub fn behaviour(spec: &CheckerSpec) -> Behaviour {
    match &spec.kind {
        Kind::Server(server) => strategy(server).behaviour(),
        Kind::Command(_) => {
            Behaviour { covers_project: !checks_by_unit(spec), ..Behaviour::default() }
        }
    }
}

/// Whether this is a check that answers for one compilation unit at a time.
pub fn checks_by_unit(spec: &CheckerSpec) -> bool {
    Language::of_checker(spec).projects.checks_by_unit(spec)
}

/// What runs a command.
pub fn driver(spec: &CheckerSpec) -> Driver {
    let name = spec.driver();
    let mut drivers = ALL.iter().flat_map(|language| language.drivers);
    drivers.find(|(known, _)| Some(*known) == name).map_or(run::plain, |(_, driver)| *driver)
}

/// The commands of the plan that start this tool.
pub fn steps_of(survey: &Survey, spec: &CheckerSpec) -> Vec<Step> {
    let writes_files = |command: &Command| {
        ALL.iter().any(|language| language.projects.writes_files(survey, command))
    };
    let checks =
        survey.plan.commands.iter().enumerate().filter(|(_, command)| command.role == Role::Check);
    checks.filter_map(|(index, _)| Step::new(survey, spec, index, writes_files)).collect()
}

/// What the checkers cannot see of a change to this file.
pub fn caveat(survey: &Survey, file: &AbsPath) -> Option<String> {
    let own = Language::of_file(file);
    // A build file is in no language.
    let asked =
        ALL.iter().filter(|language| language.is(own) || (own.is(&OTHER) && language.is(&c::C)));
    asked.into_iter().find_map(|language| language.projects.caveat(survey, file))
}

/// Whether callers who differ in this variable may get different checkers.
pub fn bears_on_routing(variable: &str) -> bool {
    let own = ALL.iter().flat_map(|language| language.variables);
    own.chain(lsphook_tools::programs::VARIABLES).any(|pattern| config::wildcard(pattern, variable))
}
