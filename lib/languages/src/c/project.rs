//! Where the checks get a project's compile commands from: without them, errors are false.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use lsphook_tools::launch::{Cause, Launch, Unavailable};
use lsphook_tools::programs;
use lsphook_tools::project::{Project, strings};
use lsphook_tools::step::Step;
use lsphook_tools::survey::{Survey, stable_hash};
use lsphook_workspace::config::{CheckerSpec, read_text};
use lsphook_workspace::platform::Stamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::database::{self, Database, FILE_NAME as DATABASE};
use super::recipe::{CMAKE_CACHE, Recipe, System};
use crate::{Found, steps_of};

pub(super) const CALLER: &[&str] =
    &["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SDKROOT", "CLANGD_FLAGS"];

/// Each compiles every unit once more.
const MOST_CONFIGURATIONS: usize = 2;
const BUILD_FILES: [&str; 5] =
    ["CMakeLists.txt", "meson.build", "Makefile", "configure.ac", "BUILD.bazel"];
/// A Makefile with none of these only runs tasks.
const SIGNS_OF_COMPILING: [&str; 6] = ["CC", "CXX", "CFLAGS", "cc ", "++ ", ".o"];

/// What routing tells the drivers, as their last argument.
#[derive(Default, Serialize, Deserialize)]
pub struct Setup {
    /// The first that configures counts.
    pub recipes: Vec<Recipe>,
    /// They count if no recipe configures.
    pub users_database: Option<AbsPath>,
    pub users_folder: Option<AbsPath>,
    /// Where clangd looks for the private compile commands.
    pub export: Option<AbsPath>,
}

impl Setup {
    /// Its paths are those of the workspace.
    pub fn of(launch: &Launch) -> Result<Self> {
        let text = launch.text_in_workspace(launch.args.last().map_or("", String::as_str));
        serde_json::from_str(&text).context("its last argument must be `${setup}`")
    }

    /// What the user's own build in `root` gives, or else the build system's defaults.
    fn without_ci(survey: &Survey, root: &AbsPath) -> Self {
        let users_database = flags_in(survey, root).filter(|flags| flags.ends_with(DATABASE));
        let cache = || newest_in_build_folders(survey, root, CMAKE_CACHE);
        let made =
            users_database.clone().or_else(cache).filter(|file| survey.watch(file).is_some());
        let users_folder = made.map(|file| file.canonical().join(".."));
        let users = users_folder.as_ref().and_then(|folder| Recipe::of_build_folder(folder, root));
        let plain = System::ALL.into_iter().filter(|system| builds_with(survey, *system, root));
        let plain = plain.map(|system| Recipe::plain(system, root.clone()));
        let mut recipes =
            Vec::from_iter(users.into_iter().chain(plain.filter(|_| users_database.is_none())));
        recipes.retain(|recipe| is_installed(survey, recipe.system.program()));
        // Another build system would hide a fault in the files of the first.
        let first = recipes.first().map(|recipe| recipe.system);
        recipes.retain(|recipe| Some(recipe.system) == first);
        let export = users_database.is_none().then(|| private_database(survey, root));
        Self { recipes, users_database, users_folder, export }
    }
}

pub(super) fn is_build_folder(name: &str) -> bool {
    name == "out" || name.to_ascii_lowercase().contains("build")
}

/// A file of compile commands that lsphook writes for clangd.
pub(super) fn private_database(survey: &Survey, root: &AbsPath) -> AbsPath {
    survey.scratch.join(format!("clangd/{:016x}/{DATABASE}", stable_hash(&json!(root))))
}

/// The run for a project whose CI has no build that can be followed.
pub(super) fn for_check(survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Option<Found> {
    if !chosen_by_ci(survey).is_empty() {
        return None;
    }
    let root = root_of(survey, anchor)?;
    let setup = Setup::without_ci(survey, &root);
    let build_file = setup.recipes.first().and_then(|recipe| recipe.system.file_in(&recipe.source));
    let sign = build_file.or(setup.users_database.clone())?;
    let reason = format!("by {}", sign.relative_to(&survey.workspace).display());
    with_setup(survey, spec, Project { reason, ..Project::at(root, CALLER) }, &setup)
}

/// The run for one of CI's commands. `None` if it needs none of its own.
pub(super) fn for_step(survey: &Survey, spec: &CheckerSpec, step: Step) -> Option<Found> {
    let chosen = chosen_by_ci(survey);
    let refusal = |reason: &str| Some(Err(Unavailable::new(Cause::Unsuited, spec, reason)));
    let Some(rank) = chosen.iter().position(|other| other.step.command == step.command) else {
        let recipe = Recipe::of_step(&step);
        let is_part = |other: &Configuration| {
            let joins = |recipe: &Recipe| other.takes_in(&step, recipe);
            recipe.as_ref().is_none_or(joins)
        };
        return match &recipe {
            _ if chosen.iter().any(is_part) => None,
            Some(recipe) if !is_installed(survey, recipe.system.program()) => {
                refusal(&format!("{} is not installed", recipe.system.program()))
            }
            Some(recipe) if has_build_file(survey, recipe) => {
                refusal(&format!("only {MOST_CONFIGURATIONS} of CI's configurations are checked"))
            }
            _ => refusal("its build files are not in the project"),
        };
    };
    let Configuration { mut step, recipe, missing_compilers } = chosen.into_iter().nth(rank)?;
    let root = recipe.source.clone();
    let mut setup = Setup::without_ci(survey, &root);
    if rank > 0 {
        setup = Setup { users_folder: setup.users_folder, ..Setup::default() };
    }
    // The folder is private, and make runs its own rules.
    step.builds.retain(|build| build.words[0] != "mkdir" && recipe.system != System::Make);
    // The variables belong to this recipe alone.
    step.env.clear();
    let identity = json!(recipe);
    setup.recipes.retain(|other| *other != recipe);
    setup.recipes.insert(0, recipe);
    let mut project = Project::at(root, CALLER).running(spec, step);
    project.identity = identity;
    project.paths.clear();
    if let Some(compiler) = missing_compilers.first().filter(|_| spec.driver() == Some("compiler"))
    {
        let remark = format!(
            "CI compiles with {compiler}, which is not installed, so the usual compiler stands in for it"
        );
        project.remarks.push(remark);
    }
    with_setup(survey, spec, project, &setup)
}

struct Configuration {
    step: Step,
    recipe: Recipe,
    missing_compilers: Vec<String>,
}

impl Configuration {
    /// Whether the step repeats this one, or is a further call of make in its job.
    fn takes_in(&self, step: &Step, recipe: &Recipe) -> bool {
        let is_further_call = recipe.system == System::Make
            && (self.recipe.system, &self.recipe.source) == (System::Make, &recipe.source)
            && self.step.command.job == step.command.job;
        is_further_call || self.recipe == *recipe
    }
}

/// Those of CI's configurations that are most likely to work here, and to reject the most.
fn chosen_by_ci(survey: &Survey) -> Vec<Configuration> {
    let compiler = survey.config.checks.iter().find(|check| check.driver() == Some("compiler"));
    let mut all: Vec<Configuration> = Vec::new();
    for step in compiler.map(|compiler| steps_of(survey, compiler)).unwrap_or_default() {
        let Some(mut recipe) = Recipe::of_step(&step) else { continue };
        if !has_build_file(survey, &recipe) || !is_installed(survey, recipe.system.program()) {
            continue;
        }
        let missing_compilers = recipe.drop_missing_compilers(|name| is_installed(survey, name));
        match all.iter_mut().find(|other| other.takes_in(&step, &recipe)) {
            Some(earlier) if earlier.recipe != recipe => {
                if !earlier.recipe.options.iter().any(|word| is_goal(word)) {
                    earlier.recipe.options.push("all".into());
                }
                earlier
                    .recipe
                    .options
                    .extend(recipe.options.into_iter().filter(|word| is_goal(word)));
            }
            Some(_) => {}
            None => all.push(Configuration { step, recipe, missing_compilers }),
        }
    }
    let is_foreign = |one: &Configuration| {
        one.recipe.is_for_another_machine() || !one.missing_compilers.is_empty()
    };
    all.sort_by_key(|one| {
        let depth = one.recipe.source.components().count();
        (is_foreign(one), depth, Reverse(one.recipe.has_fatal_warnings()))
    });
    let native = all.iter().filter(|one| !is_foreign(one)).count();
    all.truncate(native.clamp(1, MOST_CONFIGURATIONS));
    all
}

fn is_goal(word: &str) -> bool {
    !word.starts_with('-') && !word.contains('=')
}

/// The compile commands name the programs, so the check's own is only a stand-in.
fn with_setup(
    survey: &Survey,
    spec: &CheckerSpec,
    mut project: Project,
    setup: &Setup,
) -> Option<Found> {
    let system = setup.recipes.first().map(|recipe| recipe.system);
    if spec.driver() == Some("configure")
        && system.is_none_or(|system| system.program() != spec.name)
    {
        return None;
    }
    if !survey.confines(spec) && !survey.config.trust.covers_project() {
        let reason = "the build can run any program, so unconfined it needs `lsphook trust`";
        return Some(Err(Unavailable::new(Cause::Untrusted, spec, reason)));
    }
    project.builder = Some("cmake");
    project.starts_without_ignored = system.is_some();
    project.variables.insert("setup", json!(json!(setup).to_string()));
    project.readable.extend(named_folders(survey));
    if let Some(database) = &setup.users_database {
        project.revision = json!(survey.watch(database));
        add_folders(survey, database, &mut project);
    }
    let program = programs::find(survey, spec, &project.root, |_| true);
    Some(program.map(|program| (program, project)))
}

/// The nearest folder with compile commands, else the outermost with a build file.
fn root_of(survey: &Survey, anchor: &AbsPath) -> Option<AbsPath> {
    let folders = || survey.upwards(anchor).filter(|folder| survey.may_crawl(folder));
    let has_database =
        |folder: &AbsPath| flags_in(survey, folder).is_some_and(|flags| flags.ends_with(DATABASE));
    let outermost = |system| folders().filter(|folder| builds_with(survey, system, folder)).last();
    survey
        .upwards(anchor)
        .find(has_database)
        .or_else(|| System::ALL.into_iter().find_map(outermost))
}

fn builds_with(survey: &Survey, system: System, folder: &AbsPath) -> bool {
    survey.watch(folder);
    let compiles = |file: AbsPath| {
        read_text(&file).is_ok_and(|text| SIGNS_OF_COMPILING.iter().any(|sign| text.contains(sign)))
    };
    // Configuring writes such a Makefile, so a checkout has none.
    let is_written = || survey.has(folder, "Makefile.in") || survey.has(folder, "Makefile.am");
    system
        .file_in(folder)
        .is_some_and(|file| system != System::Make || (!is_written() && compiles(file)))
}

fn has_build_file(survey: &Survey, recipe: &Recipe) -> bool {
    recipe.source.starts_with(&survey.workspace) && recipe.system.file_in(&recipe.source).is_some()
}

fn is_installed(survey: &Survey, program: &str) -> bool {
    programs::on_path(survey, program).next().is_some()
}

/// The folders that the caller's variables add to the compiler's.
pub(super) fn named_folders(survey: &Survey) -> Vec<AbsPath> {
    let values = CALLER.iter().filter_map(|name| survey.environment.get(name));
    let folders = values.flat_map(std::env::split_paths).filter_map(AbsPath::new);
    folders.filter(|folder| survey.may_crawl(folder)).collect()
}

/// What routing needs of a file of flags, which may be large.
fn digest(survey: &Survey, flags: &AbsPath, root: &AbsPath) -> Arc<Value> {
    survey.remember(flags, || {
        let mut copy = None;
        let words: Vec<_> = match Database::read(flags, root) {
            Ok(database) => {
                let file = private_database(survey, flags);
                if database.was_moved && database::write(&file, database.entries()).is_ok() {
                    copy = Some(file);
                }
                database.entries().flat_map(|entry| entry.arguments.clone()).collect()
            }
            Err(_) => read_text(flags).unwrap_or_default().lines().map(str::to_owned).collect(),
        };
        let paths = words.iter().filter_map(|word| {
            AbsPath::new(word.trim_start_matches("-isystem").trim_start_matches("-I"))
        });
        let outside = paths.filter(|path| !path.starts_with(&survey.workspace));
        json!({"folders": BTreeSet::from_iter(outside), "copy": copy})
    })
}

/// A copy with this machine's paths, if the compile commands were made elsewhere.
pub(super) fn with_local_paths(survey: &Survey, flags: &AbsPath, root: &AbsPath) -> AbsPath {
    digest(survey, flags, root)["copy"].as_str().and_then(AbsPath::new).unwrap_or(flags.clone())
}

/// The folders outside the workspace that the build uses.
pub(super) fn add_folders(survey: &Survey, flags: &AbsPath, project: &mut Project) {
    let digest = digest(survey, flags, &project.root);
    project.linked.extend(strings(&digest["folders"]).filter_map(AbsPath::new));
    project.linked.push(flags.canonical().join(".."));
}

/// The flags of another build system are not made anew here.
pub(super) fn stale_flags(survey: &Survey, file: &AbsPath) -> Option<String> {
    BUILD_FILES.iter().find(|name| file.ends_with(name))?;
    let setup = Setup::without_ci(survey, &root_of(survey, &file.parent()?)?);
    let database = setup.users_database.filter(|_| setup.recipes.is_empty())?;
    let name = database.relative_to(&survey.workspace).display();
    Some(format!("the compile flags in {name} are stale until the build is configured again"))
}

pub(super) fn flags_in(survey: &Survey, folder: &AbsPath) -> Option<AbsPath> {
    let own = [DATABASE, "compile_flags.txt"].into_iter().find(|name| survey.has(folder, name));
    // A link into a build folder may dangle.
    let own = own.map(|name| folder.join(name)).filter(|file| survey.watch(file).is_some());
    own.or_else(|| newest_in_build_folders(survey, folder, DATABASE))
}

fn newest_in_build_folders(survey: &Survey, folder: &AbsPath, name: &str) -> Option<AbsPath> {
    let subfolders = |folder: &AbsPath, wanted: fn(&str) -> bool| -> Vec<AbsPath> {
        let listing = survey.listing(folder);
        let named = listing.iter().filter(|name| wanted(name)).map(|name| folder.join(name));
        named.filter(|path| path.is_dir()).take(32).collect()
    };
    // `build`, then `build/debug`, then `out/build/debug`.
    let mut level = subfolders(folder, is_build_folder);
    for depth in 0..3 {
        let holders = level.iter().filter(|folder| survey.has(folder, name));
        let age = |file: &AbsPath| Stamp::at(file).map(|stamp| stamp.changed_ns);
        if let Some(newest) = holders.map(|folder| folder.join(name)).max_by_key(age) {
            return Some(newest);
        }
        level.retain(|folder| depth == 0 || folder.ends_with("build"));
        level = level.iter().flat_map(|folder| subfolders(folder, |_| true)).collect();
    }
    None
}
