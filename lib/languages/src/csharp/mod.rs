//! C#.

mod references;

use std::fs;

use anyhow::Result;
use lsphook_model::path::AbsPath;
use lsphook_tools::outcome::Outcome;
use lsphook_tools::programs;
use lsphook_tools::project::{ANY_TOOLCHAIN, Project};
use lsphook_tools::run::{self, Run};
use lsphook_tools::step::Step;
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;
use serde_json::json;

use super::variants::{self, Variant};
use super::{Found, Language, Projects, USUAL};

pub static CSHARP: Language =
    Language { ids: &["csharp"], drivers: &[("dotnet", check)], projects: &Dotnet, ..USUAL };

const SOLUTIONS: [&str; 2] = [".slnx", ".sln"];
const PROJECTS: [&str; 1] = [".csproj"];

struct Dotnet;

impl Projects for Dotnet {
    fn planned(&self, survey: &Survey, spec: &CheckerSpec, steps: Vec<Step>) -> Vec<Found> {
        let runs = if spec.only_lints() {
            steps.into_iter().map(Ok).collect()
        } else {
            variants::choose(survey, spec, steps, |step| Some(as_build(step)))
        };
        let run = |step: Step| {
            let paths = read_folders(survey, &step).unwrap_or_default();
            let project = Project::at(step.folder.clone(), ANY_TOOLCHAIN).running(spec, step);
            equip(survey, spec, Project { paths, reads_only_paths: true, ..project })
        };
        runs.into_iter().map(|step| run(step?)).collect()
    }

    /// The outermost solution is built, or else the nearest project.
    fn checks(&self, survey: &Survey, spec: &CheckerSpec, anchor: &AbsPath) -> Vec<Found> {
        let file_in = |folder: AbsPath, endings: &[&str]| {
            let listing = survey.listing(&folder);
            let named = |ending: &&str| listing.iter().find(|name| name.ends_with(ending)).cloned();
            Some((endings.iter().find_map(named)?, folder))
        };
        let folders = || survey.upwards(anchor).filter(|folder| survey.may_crawl(folder));
        let solution = folders().filter_map(|folder| file_in(folder, &SOLUTIONS)).last();
        let found = solution.or_else(|| folders().find_map(|folder| file_in(folder, &PROJECTS)));
        let Some((name, root)) = found else { return Vec::new() };
        let reason = format!("configured by {name}");
        let project = Project { reason, arguments: vec![name], ..Project::at(root, ANY_TOOLCHAIN) };
        vec![equip(survey, spec, project)]
    }
}

/// The folders whose code a build of one project reads. `None` for any other build.
fn read_folders(survey: &Survey, step: &Step) -> Option<Vec<AbsPath>> {
    let is_project = |name: &&String| PROJECTS.iter().any(|ending| name.ends_with(ending));
    let mut paths = step.arguments.iter().filter(|word| step.folder.join(word).exists());
    let (word, None) = (paths.next()?, paths.next()) else { return None };
    let mut file = step.folder.join(word);
    if !is_project(&word) {
        file = file.join(survey.listing(&file).iter().find(is_project)?);
    }
    references::folders(survey, &file)
}

fn check(run: &mut Run<'_>) -> Result<Outcome> {
    // NuGet fails for a source that is not there, and then does not name the package that it lacks.
    fs::create_dir_all(run.launch.folders.private.join("packages"))?;
    // It would take a lock in `/tmp` to migrate its folders, unless they are marked as migrated.
    let migrations = run.launch.folders.notes.join("NuGet/Migrations");
    fs::create_dir_all(&migrations)?;
    fs::write(migrations.join("1"), "")?;
    run::plain(run)
}

/// `dotnet test` builds what `dotnet build` does, and what follows its `--` is for the tests.
fn as_build(step: &Step) -> Variant {
    let mut variant = Variant { depth: 1, ..Variant::default() };
    for word in step.arguments.iter().take_while(|word| *word != "--") {
        let is_solution = SOLUTIONS.iter().any(|ending| word.ends_with(ending));
        let word = if word == "--configuration" { "-c".into() } else { word.replace('\\', "/") };
        if !step.folder.join(&word).exists() {
            variant.settings.push(word.clone());
        } else if !is_solution {
            variant.parts.push(word.clone());
        }
        variant.arguments.push(word);
    }
    variant
}

/// Packages come from those that the user has restored.
fn equip(survey: &Survey, spec: &CheckerSpec, mut project: Project) -> Found {
    let program = programs::for_step(survey, spec, &project)?;
    let packages = survey.folder_of("NUGET_PACKAGES", ".nuget/packages");
    let packages = packages.filter(|folder| survey.watch(folder).is_some());
    project.variables.insert("packages", json!(packages));
    project.readable.extend(packages);
    // The SDK lies beside the program, and not in a folder above `bin`.
    let sdk = program.canonical().join("..");
    if !survey.is_in_workspace(&program) {
        let parts =
            ["host", "library-packs", "metadata", "packs", "sdk", "sdk-manifests", "shared"];
        project.readable.extend(parts.map(|name| sdk.join(name)));
    }
    Ok((program, project))
}
