//! A project as clangd sees it.

use lsphook_model::path::AbsPath;
use lsphook_tools::launch::{Cause, Unavailable};
use lsphook_tools::project::Project;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::{CheckerSpec, read_text};
use lsphook_workspace::platform;
use serde_json::json;

use super::project::{
    CALLER, add_folders, flags_in, named_folders, private_database, with_local_paths,
};

/// clangd stops at 20 errors, which hides new ones behind old ones.
const NO_ERROR_LIMIT: &str = "CompileFlags:\n  Add: [-ferror-limit=0]\n";

pub(super) fn project(
    survey: &Survey,
    spec: &CheckerSpec,
    anchor: &AbsPath,
) -> Result<Project, Unavailable> {
    let found = flags_for(survey, anchor);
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
    let given = flags.as_ref().map(|flags| with_local_paths(survey, flags, &project.root));
    // clangd itself looks only beside the sources and in `build/`.
    let folder = given.and_then(|flags| flags.parent()).filter(|folder| *folder != project.root);
    project.variables.insert("compile_commands_dir", json!(folder));
    project.linked.extend(folder);
    let private = private_configuration(survey);
    // Unasked, clangd runs a few of clang-tidy's checks, which add a sixth to each answer's time.
    let configures =
        |folder| [".clang-tidy", ".clangd"].iter().any(|name| survey.has(&folder, name));
    let wants_tidy = survey.upwards(&project.root).any(configures)
        || private.as_ref().is_some_and(|(_, text)| text.contains("ClangTidy"));
    project.variables.insert("clang_tidy", json!(wants_tidy.to_string()));
    project
        .env
        .extend(private.as_ref().map(|(folder, _)| ("XDG_CONFIG_HOME", Some(folder.to_string()))));
    project.revision = json!([flags.as_ref().and_then(|flags| survey.watch(flags)), private]);
    project.description = flags.as_ref().map(AbsPath::to_string);
    project.readable.extend(private.map(|(folder, _)| folder));
    project.readable.extend(named_folders(survey));
    if let Some(flags) = flags {
        add_folders(survey, &flags, &mut project);
        project.dependencies.push(flags);
    }
    Ok(project)
}

/// The user's flags, else those that the compiler's check has got from the build. Each with its root.
fn flags_for(survey: &Survey, anchor: &AbsPath) -> Option<(AbsPath, AbsPath)> {
    let users = |folder: AbsPath| Some((flags_in(survey, &folder)?, folder));
    let private = |folder: AbsPath| {
        let file = private_database(survey, &folder);
        survey.watch(&file).map(|_| (file, folder))
    };
    let configured = || {
        let folder =
            survey.upwards(anchor).filter(|folder| survey.has(folder, ".clangd")).last()?;
        Some((folder.join(".clangd"), folder))
    };
    let folders = || survey.upwards(anchor);
    folders().find_map(users).or_else(|| folders().find_map(private)).or_else(configured)
}

/// A folder to stand in for the user's configuration folder, and the text of clangd's file in it.
fn private_configuration(survey: &Survey) -> Option<(AbsPath, String)> {
    let users = survey
        .folder_of("XDG_CONFIG_HOME", ".config")
        .map(|folder| folder.join("clangd/config.yaml"));
    let users =
        users.filter(|file| survey.watch(file).is_some()).and_then(|file| read_text(&file).ok());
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
