//! Finds Maven and Gradle, and what they have downloaded for the user.

use lsphook_model::path::AbsPath;
use lsphook_tools::launch::{Cause, Unavailable};
use lsphook_tools::programs;
use lsphook_tools::project::Project;
use lsphook_tools::survey::{Survey, stable_hash};
use lsphook_workspace::config::{CheckerSpec, Origin, read_text};
use lsphook_workspace::platform;
use serde_json::json;

use super::maven::Settings;
use crate::Found;

pub fn is_gradle(spec: &CheckerSpec) -> bool {
    spec.driver() == Some("gradle")
}

pub fn maven_settings(survey: &Survey) -> Settings {
    let Some(home) = survey.in_home("") else { return Settings::default() };
    let file = home.join(".m2/settings.xml");
    survey.watch(&file);
    let mut settings = Settings::read(&read_text(&file).unwrap_or_default(), &home);
    settings.repository.get_or_insert(home.join(".m2/repository"));
    settings
}

/// Gives a run of Maven or Gradle its program and its folders.
pub fn equip(survey: &Survey, spec: &CheckerSpec, mut project: Project) -> Found {
    let settings = maven_settings(survey);
    project.variables.insert("repository", json!(settings.repository));
    project.readable.extend(settings.repository);
    project.readable.extend(survey.path_variable("JAVA_HOME"));
    let wrapped = if is_gradle(spec) {
        refuse_without_sockets(survey, spec)?;
        // Not its properties or its init scripts, which may hold passwords.
        let home = survey.folder_of("GRADLE_USER_HOME", ".gradle");
        let part = |name| home.as_ref().map(|home| home.join(name));
        let jdks = part("jdks").map(|folder| subfolders(survey, &folder)).unwrap_or_default();
        let jdks = Vec::from_iter(jdks.iter().map(AbsPath::to_string)).join(",");
        let downloads = part("caches/modules-2").filter(|folder| folder.is_dir());
        survey.watch(&home.clone().unwrap_or(survey.workspace.clone()));
        project.variables.insert("caches", json!(downloads.as_ref().and_then(AbsPath::parent)));
        project.variables.insert("jdks", json!(jdks));
        project.readable.extend(downloads.into_iter().chain(part("jdks")));
        from_wrapper(survey, spec, &project.root, "gradle/wrapper/gradle-wrapper.properties", home)
    } else {
        let name = format!("maven/{:016x}.xml", stable_hash(&json!(settings.mirrors)));
        let file = survey.scratch.join(name);
        let is_written =
            file.exists() || platform::write_atomically(&file, settings.mirrors.as_bytes()).is_ok();
        project.variables.insert("settings", json!(is_written.then_some(&file)));
        project.readable.push(file);
        let home = survey.folder_of("MAVEN_USER_HOME", ".m2");
        from_wrapper(survey, spec, &project.root, ".mvn/wrapper/maven-wrapper.properties", home)
    };
    let program = match wrapped {
        Some(program) => program,
        None => programs::for_step(survey, spec, &project)?,
    };
    Ok((program, project))
}

fn refuse_without_sockets(survey: &Survey, spec: &CheckerSpec) -> Result<(), Unavailable> {
    let is_free = !survey.confines(spec) || spec.rights.network;
    if is_free || survey.config.trust.covers_project() || platform::can_give_loopback() {
        return Ok(());
    }
    let reason = "Gradle needs sockets, and this system gives it no network of its own, so it waits \
        until the user runs `lsphook trust`";
    Err(Unavailable::new(Cause::Untrusted, spec, reason))
}

/// The version that the project's wrapper has downloaded. The wrapper itself would write there.
fn from_wrapper(
    survey: &Survey,
    spec: &CheckerSpec,
    root: &AbsPath,
    properties: &str,
    home: Option<AbsPath>,
) -> Option<AbsPath> {
    if spec.command_origin != Origin::BuiltIn {
        return None;
    }
    let text = survey.upwards(root).find_map(|folder| read_text(&folder.join(properties)).ok())?;
    let address = text.lines().find(|line| line.starts_with("distributionUrl"))?;
    let archive = address.trim_end().rsplit('/').next()?.strip_suffix(".zip")?;
    let all = home?.join("wrapper/dists");
    let versions = [archive, archive.trim_end_matches("-bin")].map(|name| all.join(name));
    // A folder that is named by a hash holds it, directly or in one more.
    let mut folders = Vec::from_iter(versions.iter().flat_map(|folder| subfolders(survey, folder)));
    folders.extend(Vec::from_iter(folders.iter().flat_map(|folder| subfolders(survey, folder))));
    let mut programs = folders.iter().map(|folder| folder.join("bin").join(&spec.command[0]));
    programs.find(|program| program.is_file())
}

fn subfolders(survey: &Survey, folder: &AbsPath) -> Vec<AbsPath> {
    survey
        .listing(folder)
        .iter()
        .map(|name| folder.join(name))
        .filter(|path| path.is_dir())
        .collect()
}
