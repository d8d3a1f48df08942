//! Java.

mod jdtls;
mod maven;
mod syntax;

use lsphook_model::finding::{Finding, Point};
use lsphook_model::path::AbsPath;
use lsphook_model::text::{Text, margin};
use serde_json::json;

use super::toolchain::with_program;
use super::{Found, Language, Projects, USUAL};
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
    projects: &Java,
    syntax: &Java,
    ..USUAL
};

const CALLER: &[&str] = &["JAVA_HOME"];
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
        let gradle =
            programs::on_path(survey, "gradle").find(|it| !programs::is_projects(survey, it));
        let gradle =
            gradle.map(|it| it.canonical().join("../..")).filter(|it| it.join("lib").is_dir());
        // Not Maven's settings, which may hold passwords.
        let repository = survey.in_home(".m2/repository");
        let lombok = repository.as_ref().and_then(|it| lombok(it, &project.root));
        project.variables.extend([
            ("home", json!(survey.in_home(""))),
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
        let mut found: Vec<Found> = Vec::new();
        for mut step in steps {
            let Some(arguments) = maven::static_part(&step.arguments) else { continue };
            step.arguments = arguments;
            let plain = self.project(survey, spec, &step.folder);
            let project = plain
                .map(|plain| Project { root: step.folder.clone(), ..plain }.running(spec, step));
            found.push(project.and_then(|project| {
                with_program(survey, spec, Project { paths: Vec::new(), ..project })
            }));
        }
        found
    }

    /// Maven runs once, at the top of a build of several modules.
    fn checks(&self, survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Vec<Found> {
        let project = self.project(survey, spec, anchor).ok();
        let found = |mut project: Project| {
            project.reason = "configured by pom.xml".into();
            project.arguments = vec![maven::LAST_STATIC_PHASE.into()];
            Ok((programs::find(survey, spec, &project.root, |_| true)?, project))
        };
        Vec::from_iter(project.filter(|it| survey.has(&it.root, "pom.xml")).map(found))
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
        |version: &String| Vec::from_iter(version.split('.').map(|it| it.parse::<u32>().ok()));
    list(&folder).into_iter().filter(|it| jar(it).exists()).max_by_key(numbers).as_ref().map(jar)
}
