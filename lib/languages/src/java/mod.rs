//! Java, and Kotlin where Maven or Gradle builds it.

mod gradle;
mod jdtls;
mod maven;
mod plugins;
mod reactor;
mod syntax;
mod tools;

use lsphook_model::finding::{Finding, Point};
use lsphook_model::path::AbsPath;
use lsphook_model::text::{Text, margin};
use serde_json::json;

use super::{Found, Language, Projects, USUAL, variants};
use lsphook_tools::launch::{Cause, Unavailable};
use lsphook_tools::programs;
use lsphook_tools::project::Project;
use lsphook_tools::step::Step;
use lsphook_tools::survey::{Survey, list};
use lsphook_workspace::config::{CheckerSpec, read_text};

pub static JAVA: Language = Language {
    ids: &["java"],
    strategies: &[("jdtls", &jdtls::Jdtls)],
    variables: CALLER,
    drivers: &[("maven", reactor::check), ("gradle", gradle::check)],
    projects: &Java,
    syntax: &Java,
    ..USUAL
};

const CALLER: &[&str] = &["JAVA_HOME", "GRADLE_USER_HOME"];
const BUILD_FILES: [&str; 3] = ["pom.xml", "build.gradle", "build.gradle.kts"];
const GRADLE_FILES: [&str; 4] =
    ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

struct Java;

impl Projects for Java {
    fn project(
        &self,
        survey: &Survey,
        spec: &CheckerSpec,
        anchor: &AbsPath,
    ) -> Result<Project, Unavailable> {
        let mut project = Project::at(Project::marked(survey, spec, anchor).root, CALLER);
        let has = |name: &&str| survey.has(&project.root, name);
        let is_gradles = !has(&"pom.xml") && GRADLE_FILES.iter().any(has);
        if is_gradles && survey.confines(spec) && !spec.rights.network {
            let reason = format!(
                "Gradle needs sockets, which confinement denies; the user can put `confine = false` under {}",
                spec.heading()
            );
            return Err(Unavailable::new(Cause::Unsuited, spec, reason));
        }
        // It is used only where the project has no wrapper.
        let gradle = programs::on_path(survey, "gradle")
            .find(|program| !programs::is_projects(survey, program));
        let gradle = gradle
            .map(|program| program.canonical().join("../.."))
            .filter(|home| home.join("lib").is_dir());
        // Not Maven's settings, which may hold passwords.
        let repository = tools::maven_settings(survey).repository;
        let lombok = repository.as_ref().and_then(|repository| lombok(repository, &project.root));
        project.variables.extend([
            ("home", json!(survey.in_home(""))),
            ("repository", json!(repository)),
            ("lombok", json!(lombok)),
            ("gradle_home", json!(gradle)),
            ("offline", json!(survey.confines(spec))),
        ]);
        project.readable.extend(repository.into_iter().chain(survey.path_variable("JAVA_HOME")));
        Ok(project)
    }

    /// jdtls marks a method that overrides nothing, and javac its annotation.
    fn as_checks_place(&self, text: &Text, finding: Finding) -> Finding {
        let above = (1..finding.start.line).rev();
        let mut annotations =
            above.take_while(|line| text.line(*line).trim_start().starts_with('@'));
        match annotations.find(|line| text.line(*line).contains("@Override")) {
            Some(line) if finding.message.contains(" must override ") => {
                let start = Point { line, column: margin(text.line(line)).len() as u32 + 1 };
                Finding { start, end: start, ..finding }.quoting(text)
            }
            _ => finding,
        }
    }

    fn planned(&self, survey: &Survey, spec: &CheckerSpec, steps: Vec<Step>) -> Vec<Found> {
        let static_part = |step: &Step| {
            if tools::is_gradle(spec) {
                gradle::static_part(&step.arguments)
            } else {
                maven::static_part(&step.folder, &step.arguments)
            }
        };
        let run = |step: Step| {
            let project = Project::at(step.folder.clone(), CALLER).running(spec, step);
            tools::equip(survey, spec, Project { paths: Vec::new(), ..project })
        };
        let runs = variants::choose(survey, spec, steps, static_part);
        runs.into_iter().map(|step| run(step?)).collect()
    }

    /// It runs once, at the top of a build of several modules. Maven's files count before Gradle's.
    fn checks(&self, survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Vec<Found> {
        let root = Project::marked(survey, spec, anchor).root;
        let mut signs = ["pom.xml"].iter().chain(&GRADLE_FILES);
        let sign = signs.find(|name| survey.has(&root, name));
        let Some(sign) = sign.filter(|name| tools::is_gradle(spec) != (**name == "pom.xml")) else {
            return Vec::new();
        };
        let goal =
            if tools::is_gradle(spec) { gradle::COMPILING_TASK } else { maven::LAST_STATIC_PHASE };
        let reason = format!("configured by {sign}");
        let project = Project { reason, arguments: vec![goal.into()], ..Project::at(root, CALLER) };
        vec![tools::equip(survey, spec, project)]
    }

    /// Maven compiles against stale classes.
    fn starts_clean(&self, spec: &CheckerSpec) -> bool {
        spec.driver() == Some("maven")
    }
}

/// The newest copy that Maven has, if a build file names it. Without it, its members are unknown.
fn lombok(repository: &AbsPath, root: &AbsPath) -> Option<AbsPath> {
    let modules = list(root).into_iter().map(|name| root.join(name)).chain([root.clone()]);
    let mut files = modules.flat_map(|module| BUILD_FILES.map(|name| module.join(name)));
    files.find(|file| read_text(file).is_ok_and(|text| text.contains("lombok")))?;
    let folder = repository.join("org/projectlombok/lombok");
    let jar = |version: &String| folder.join(format!("{version}/lombok-{version}.jar"));
    let numbers =
        |version: &String| Vec::from_iter(version.split('.').map(|part| part.parse::<u32>().ok()));
    list(&folder)
        .into_iter()
        .filter(|version| jar(version).exists())
        .max_by_key(numbers)
        .as_ref()
        .map(jar)
}
