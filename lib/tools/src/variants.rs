//! A check runs once for each set of flags that the project's scripts give it. Merged, one run's
//! `--strict` would reach another's files, and one run's `--select` would hide another's rules.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::path::AbsPath;
use serde_json::json;

use super::project::{Project, check_root, configuration, runs_of};
use super::scripts::Invocation;
use super::survey::Survey;
use lsphook_workspace::config::{CommandTraits, Selection, ServerSpec};

/// A run with one of these is not the one that fails CI.
const NOT_JUDGING: &[&str] = &["--exit-zero", "--fix", "--watch", "--write"];

/// What counts of one run.
#[derive(Clone)]
struct Variant {
    flags: Vec<String>,
    /// With neither these nor a selection, the tool's configuration says which files.
    paths: BTreeSet<AbsPath>,
    selection: Option<Selection>,
    is_strict: bool,
}

impl Variant {
    fn new(run: &Invocation, spec: &ServerSpec, traits: &CommandTraits, root: &AbsPath) -> Self {
        let mut paths = BTreeSet::from_iter(run.paths(&traits.taken_flags));
        if paths.is_empty() && !root.starts_with(&run.folder) {
            paths.insert(run.folder.clone());
        }
        paths.retain(|_| traits.takes_paths);
        Self {
            flags: run.flags(&traits.taken_flags),
            selection: run.selection.clone().filter(|_| traits.takes_paths),
            is_strict: run.is_strict(spec),
            paths,
        }
    }

    /// Variants that agree in this are made as one run, on the paths of all.
    fn kind(&self) -> (Vec<String>, bool, Option<Selection>) {
        (self.flags.clone(), self.paths.is_empty(), self.selection.clone())
    }
}

/// With no run in any script, that is `plain` alone.
pub fn of(survey: &Survey, spec: &ServerSpec, plain: Project) -> Vec<Project> {
    let mut kinds = BTreeMap::new();
    for variant in scripted(survey, spec, &plain.root) {
        let known = kinds.entry(variant.kind()).or_insert(variant.clone());
        known.paths.extend(variant.paths);
        known.is_strict |= variant.is_strict;
    }
    let (are_several, mut covered) = (kinds.len() > 1, BTreeSet::new());
    let project = |(kind, variant): (_, Variant)| {
        let (mut project, paths) = (plain.clone(), inside(&plain.root, &variant.paths));
        let names = paths.iter().map(|it| it.relative_to(&plain.root).to_string_lossy().into());
        let arguments = Vec::from_iter(variant.flags.into_iter().chain(names));
        if are_several {
            project.identity = json!([plain.identity, kind]);
        }
        let hook = variant.selection.as_ref().map(|_| "its hook's files".to_owned());
        let parts = [Some(arguments.join(" ")), hook, project.description.take()];
        let parts = Vec::from_iter(parts.into_iter().flatten().filter(|it| !it.is_empty()));
        project.description = Some(parts.join(", ")).filter(|it| !it.is_empty());
        project.arguments.extend(arguments);
        project.is_strict |= variant.is_strict;
        project.is_repeat = !covered.insert((paths.clone(), variant.selection.clone()));
        Project { paths, selection: variant.selection, ..project }
    };
    let projects = Vec::from_iter(kinds.into_iter().map(project));
    if projects.is_empty() { vec![plain] } else { projects }
}

/// The runs that count for the project in `root`.
fn scripted(survey: &Survey, spec: &ServerSpec, root: &AbsPath) -> Vec<Variant> {
    let Some(traits) = &spec.traits else { return Vec::new() };
    // One that is made further down may be for a project of its own.
    let is_ours = |run: &Invocation| {
        root.starts_with(&run.folder)
            || check_root(survey, spec, &run.folder).is_some_and(|(other, _)| other == *root)
    };
    let runs = runs_of(survey, spec, root).into_iter().filter(is_ours);
    let mut runs = Vec::from_iter(runs.map(|run| (Variant::new(&run, spec, traits, root), run)));
    prefer(&mut runs, |(it, run)| run.is_certain || !it.flags.is_empty() || !it.paths.is_empty());
    let overlaps = |path: &AbsPath| path.starts_with(root) || root.starts_with(path);
    prefer(&mut runs, |(it, _)| it.paths.is_empty() || it.paths.iter().any(overlaps));
    let has_judge = prefer(&mut runs, |(_, run)| !run.has_any(NOT_JUDGING));

    let mut variants = Vec::from_iter(runs.into_iter().map(|(variant, _)| variant));
    // CI then runs it in some way that is not read, and so by its configuration alone.
    if !has_judge && configuration(survey, spec, root).is_some() {
        variants.extend(variants.clone().into_iter().map(|it| Variant { flags: Vec::new(), ..it }));
    }
    variants
}

/// Keeps only the runs that suit, if any do, and says whether any do.
fn prefer<T>(runs: &mut Vec<T>, suits: impl Fn(&T) -> bool) -> bool {
    let any_suits = runs.iter().any(&suits);
    runs.retain(|run| !any_suits || suits(run));
    any_suits
}

/// Those in `root`, less any that lies in another and would be checked twice.
fn inside(root: &AbsPath, paths: &BTreeSet<AbsPath>) -> Vec<AbsPath> {
    let is_outermost = |it: &&AbsPath| !it.ancestors().skip(1).any(|outer| paths.contains(&outer));
    paths.iter().filter(is_outermost).filter(|path| path.starts_with(root)).cloned().collect()
}
