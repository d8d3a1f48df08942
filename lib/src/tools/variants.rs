//! A check runs once for each set of flags that the project's scripts give it. Merged, one run's
//! `--strict` would reach another's files, and one run's `--select` would hide another's rules.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::path::AbsPath;
use serde_json::json;

use super::project::{Project, configuration, runs_of};
use super::scripts::Invocation;
use super::survey::Survey;
use crate::config::ServerSpec;

/// A run with one of these is not the one that fails CI.
const NOT_JUDGING: &[&str] = &["--exit-zero", "--fix", "--watch", "--write"];

#[derive(Clone, Default)]
struct Variant {
    paths: BTreeSet<AbsPath>,
    is_strict: bool,
}

/// With no run in any script, that is `plain` alone.
pub fn of(survey: &Survey, spec: &ServerSpec, plain: Project) -> Vec<Project> {
    let Some(traits) = &spec.traits else { return vec![plain] };
    let mut runs = runs_of(survey, spec, &plain.root);
    let is_for_this_root = |run: &Invocation| {
        let paths = Vec::from_iter(run.paths(&traits.taken_flags));
        let overlaps = |it: &AbsPath| it.starts_with(&plain.root) || plain.root.starts_with(it);
        paths.is_empty() || paths.iter().any(overlaps)
    };
    // A lone name may be that of a job, a make target or a dependency.
    let is_surely_a_command = |run: &Invocation| {
        spec.invoked_as.as_ref().is_some_and(|name| name.contains(' '))
            || !run.flags(&traits.taken_flags).is_empty()
            || run.paths(&traits.taken_flags).next().is_some()
    };
    prefer(&mut runs, is_surely_a_command);
    prefer(&mut runs, is_for_this_root);
    let has_judge = prefer(&mut runs, |run| !NOT_JUDGING.iter().any(|flag| run.has(flag)));
    // CI then runs it some other way, such as pre-commit, and so by its configuration alone.
    let needs_bare_run = !has_judge && configuration(survey, spec, &plain.root).is_some();

    let mut variants = BTreeMap::<_, Variant>::new();
    for run in &runs {
        let flags = run.flags(&traits.taken_flags);
        for flags in [flags].into_iter().chain(needs_bare_run.then(Vec::new)) {
            let variant = variants.entry(flags).or_default();
            variant.paths.extend(run.paths(&traits.taken_flags).filter(|_| traits.takes_paths));
            variant.is_strict |= run.is_strict(spec);
        }
    }
    if variants.is_empty() {
        return vec![plain];
    }
    let are_several = variants.len() > 1;
    let project = |(flags, variant): (Vec<String>, Variant)| {
        let mut project = plain.clone();
        let arguments = [flags.clone(), inside(&plain.root, &variant.paths)].concat();
        if are_several {
            project.identity = json!([plain.identity, flags]);
            project.description = Some(arguments.join(" ")).filter(|it| !it.is_empty());
        }
        project.arguments.extend(arguments);
        project.is_strict |= variant.is_strict;
        project
    };
    variants.into_iter().map(project).collect()
}

/// Keeps only the runs that suit, if any do, and says whether any do.
fn prefer(runs: &mut Vec<Invocation>, suits: impl Fn(&Invocation) -> bool) -> bool {
    let any_suits = runs.iter().any(&suits);
    runs.retain(|run| !any_suits || suits(run));
    any_suits
}

/// The paths as arguments for a run in `root`. None stands for all of it.
fn inside(root: &AbsPath, paths: &BTreeSet<AbsPath>) -> Vec<String> {
    if paths.iter().any(|path| root.starts_with(path)) {
        return Vec::new();
    }
    // A path inside another would be checked twice.
    let outermost =
        paths.iter().filter(|it| !paths.iter().any(|outer| *it != outer && it.starts_with(outer)));
    let relative = outermost.filter_map(|path| path.strip_prefix(root).ok());
    relative.map(|path| path.to_string_lossy().into_owned()).collect()
}
