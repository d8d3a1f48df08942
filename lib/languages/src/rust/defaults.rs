//! Cargo's checks for a project whose CI makes no build that lsphook can follow.

use lsphook_model::path::AbsPath;
use lsphook_tools::project::{Project, configuration};
use lsphook_tools::survey::Survey;
use lsphook_workspace::config::CheckerSpec;
use serde_json::{Value, json};

use super::commands::BACKGROUND;
use super::project::{MANIFEST, dependency_tables, packages};

/// The arguments of the run that answers with the edit.
pub fn with_the_edit(survey: &Survey, root: &AbsPath) -> Vec<String> {
    let mut arguments = vec!["--all-targets".to_owned()];
    if !has_default_members(survey, root) {
        arguments.insert(0, "--workspace".into());
    }
    arguments
}

/// `None` if the project has no use for the check.
pub fn check(survey: &Survey, spec: &CheckerSpec, plain: Project) -> Option<Project> {
    let any_manifest = |has: fn(&Value) -> bool| {
        packages(survey, &plain.root)
            .iter()
            .any(|package| has(&survey.document(&package.join(MANIFEST))))
    };
    let (applies, arguments, reason) = if spec.configured_by.is_empty() {
        (
            has_default_members(survey, &plain.root) || any_manifest(has_features),
            &["--workspace", "--all-features", "--all-targets"][..],
            "the project has features, or members that are no default",
        )
    } else {
        let is_configured = configuration(survey, spec, &plain.root).is_some()
            || any_manifest(|manifest| manifest.pointer("/lints/clippy").is_some());
        (
            spec.chosen || is_configured,
            &["--workspace", "--all-targets"][..],
            "the project configures Clippy",
        )
    };
    applies.then(|| Project {
        identity: json!(arguments),
        description: Some(arguments.join(" ")),
        builder: Some(BACKGROUND),
        arguments: arguments.iter().map(|word| (*word).to_owned()).collect(),
        reason: reason.into(),
        ..plain
    })
}

fn has_default_members(survey: &Survey, root: &AbsPath) -> bool {
    survey.document(&root.join(MANIFEST))["workspace"]["default-members"].is_array()
}

/// An optional dependency is a feature too.
fn has_features(manifest: &Value) -> bool {
    let mut dependencies = dependency_tables(manifest).filter_map(Value::as_object).flatten();
    manifest["features"].as_object().is_some_and(|features| !features.is_empty())
        || dependencies.any(|(_, dependency)| dependency["optional"] == true)
}
