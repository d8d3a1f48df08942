//! C and C++ are checked only with the project's compile flags: without them, errors are false.

use std::collections::BTreeSet;

use lsphook_model::path::AbsPath;
use serde_json::json;

use super::cmake;
use super::compiler::Database;
use crate::Found;
use lsphook_tools::launch::{Cause, Unavailable};
use lsphook_tools::programs;
use lsphook_tools::project::Project;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{CheckerSpec, read_text};
use lsphook_workspace::platform::{self, Stamp};

const DATABASE: &str = "compile_commands.json";
pub(super) const CALLER: &[&str] =
    &["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SDKROOT", "CLANGD_FLAGS"];

const BUILD_FILES: [&str; 5] =
    ["CMakeLists.txt", "meson.build", "Makefile", "configure.ac", "BUILD.bazel"];
/// clangd stops at 20 errors, which hides new ones behind old ones.
const NO_ERROR_LIMIT: &str = "CompileFlags:\n  Add: [-ferror-limit=0]\n";

pub(super) fn is_build_folder(name: &str) -> bool {
    name == "out" || name.to_ascii_lowercase().contains("build")
}

pub(super) fn for_server(
    survey: &Survey,
    spec: &CheckerSpec,
    anchor: &AbsPath,
) -> Result<Project, Unavailable> {
    let found =
        survey.upwards(anchor).find_map(|folder| Some((flags_in(survey, &folder)?, folder)));
    let configured = survey.upwards(anchor).filter(|folder| survey.has(folder, ".clangd")).last();
    let found = found.or_else(|| configured.map(|folder| (folder.join(".clangd"), folder)));
    let has_own_folder =
        spec.command.iter().any(|arg| arg.contains("-compile-commands-dir") && !arg.contains("${"));
    if found.is_none() && !has_own_folder {
        let reason = "C and C++ files have no compile flags here; generate compile_commands.json \
            (`cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON`, `meson setup build` or \
            `bear -- make`), or list the flags in compile_flags.txt";
        return Err(Unavailable::new(Cause::Unsuited, spec, reason));
    }

    let (flags, root) = found.unzip();
    let mut project = Project::at(root.unwrap_or_else(|| survey.default_root(anchor)), CALLER);
    // clangd itself looks only beside the sources and in `build/`.
    let folder = flags.as_ref().and_then(AbsPath::parent).filter(|it| *it != project.root);
    project.variables.insert("compile_commands_dir", json!(folder));
    let private = private_configuration(survey);
    // Unasked, clangd runs a few of clang-tidy's checks, which add a sixth to each answer's time.
    let configures = |folder| [".clang-tidy", ".clangd"].iter().any(|it| survey.has(&folder, it));
    let wants_tidy = survey.upwards(&project.root).any(configures)
        || private.as_ref().is_some_and(|(_, text)| text.contains("ClangTidy"));
    project.variables.insert("clang_tidy", json!(wants_tidy.to_string()));
    project
        .env
        .extend(private.as_ref().map(|(folder, _)| ("XDG_CONFIG_HOME", Some(folder.to_string()))));
    project.revision = json!([flags.as_ref().and_then(|it| survey.watch(it)), private]);
    project.description = flags.as_ref().map(AbsPath::to_string);
    project.readable.extend(private.map(|(folder, _)| folder));
    flags.iter().for_each(|flags| add_folders(survey, flags, &mut project));
    project.dependencies.extend(flags);
    Ok(project)
}

/// The compile commands name the programs, so the check's own is only a stand-in.
pub(super) fn for_check(survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Option<Found> {
    let (database, root) =
        survey.upwards(anchor).find_map(|it| Some((flags_in(survey, &it)?, it)))?;
    let is_cmake = spec.driver() == Some("cmake");
    if !database.ends_with(DATABASE) || (is_cmake && !cmake::has_made(&database)) {
        return None;
    }
    let mut project = Project::at(root.clone(), CALLER);
    project.reason = format!("by {}", database.relative_to(&survey.workspace).display());
    (project.builder, project.revision) = (Some("cmake"), json!(survey.watch(&database)));
    project.variables.insert("database", json!(database.canonical()));
    add_folders(survey, &database, &mut project);
    if !survey.confines(spec) && !survey.config.trust.covers_project() {
        let reason =
            "the compile commands can name any program, so unconfined they need `lsphook trust`";
        return Some(Err(Unavailable::new(Cause::Untrusted, spec, reason)));
    }
    Some(programs::find(survey, spec, &root, |_| true).map(|program| (program, project)))
}

/// The folders outside the workspace that the build uses.
fn add_folders(survey: &Survey, flags: &AbsPath, project: &mut Project) {
    let commands = survey.remember(flags, || {
        let words = Database::read(flags).map(|it| it.words()).unwrap_or_else(|_| {
            read_text(flags).unwrap_or_default().lines().map(str::to_owned).collect()
        });
        let paths = words.iter().filter_map(|word| {
            AbsPath::new(word.trim_start_matches("-isystem").trim_start_matches("-I"))
        });
        json!(BTreeSet::from_iter(paths.filter(|path| !path.starts_with(&survey.workspace))))
    });
    project.linked.extend(
        commands.as_array().into_iter().flatten().filter_map(|it| AbsPath::new(it.as_str()?)),
    );
    let named = CALLER
        .iter()
        .filter_map(|name| survey.environment.get(name))
        .flat_map(std::env::split_paths);
    project
        .readable
        .extend(named.filter_map(AbsPath::new).filter(|folder| survey.may_crawl(folder)));
    project.linked.push(flags.canonical().join(".."));
}

/// Only CMake's flags are made anew here.
pub(super) fn stale_flags(survey: &Survey, file: &AbsPath) -> Option<String> {
    BUILD_FILES.iter().find(|name| file.ends_with(name))?;
    let database = survey.upwards(&file.parent()?).find_map(|folder| flags_in(survey, &folder))?;
    let name = database.relative_to(&survey.workspace).display();
    let reason =
        format!("the compile flags in {name} are stale until the build is configured again");
    (database.ends_with(DATABASE) && !cmake::has_made(&database)).then_some(reason)
}

fn flags_in(survey: &Survey, folder: &AbsPath) -> Option<AbsPath> {
    if let Some(name) =
        [DATABASE, "compile_flags.txt"].into_iter().find(|it| survey.has(folder, it))
    {
        // A link into a build folder may dangle.
        if survey.watch(&folder.join(name)).is_some() {
            return Some(folder.join(name));
        }
    }
    let subfolders = |folder: &AbsPath, wanted: fn(&str) -> bool| -> Vec<AbsPath> {
        let listing = survey.listing(folder);
        let named = listing.iter().filter(|name| wanted(name)).map(|name| folder.join(name));
        named.filter(|it| it.is_dir()).take(32).collect()
    };
    // `build`, then `build/debug`, then `out/build/debug`.
    let mut level = subfolders(folder, is_build_folder);
    for depth in 0..3 {
        let holders = level.iter().filter(|it| survey.has(it, DATABASE));
        let age = |file: &AbsPath| Stamp::at(file).map(|stamp| stamp.changed_ns);
        if let Some(newest) = holders.map(|it| it.join(DATABASE)).max_by_key(age) {
            return Some(newest);
        }
        level.retain(|it| depth == 0 || it.ends_with("build"));
        level = level.iter().flat_map(|it| subfolders(it, |_| true)).collect();
    }
    None
}

/// A folder to stand in for the user's configuration folder, and the text of clangd's file in it.
fn private_configuration(survey: &Survey) -> Option<(AbsPath, String)> {
    let users =
        survey.folder_of("XDG_CONFIG_HOME", ".config").map(|it| it.join("clangd/config.yaml"));
    let users =
        users.filter(|file| survey.watch(file).is_some()).and_then(|it| read_text(&it).ok());
    let text =
        users.map_or(NO_ERROR_LIMIT.into(), |users| format!("{users}\n---\n{NO_ERROR_LIMIT}"));
    let name = format!("clangd/{:016x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes()));
    let folder = survey.scratch.join(name);
    let file = folder.join("clangd/config.yaml");
    if !file.exists() {
        platform::ensure_private_dir(&folder).ok()?;
        platform::write_atomically(&file, text.as_bytes()).ok()?;
    }
    Some((folder, text))
}
