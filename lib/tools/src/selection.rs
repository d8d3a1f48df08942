//! Lists the files that pre-commit would give a hook, anew for each run, as files come and go.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use regex::Regex;

use super::launch::Launch;
use lsphook_workspace::config::Selection;
use lsphook_workspace::files::tree::is_foreign_folder;

/// The launch with the files of its selection as its last arguments. `None` if that is empty.
pub fn applied(launch: &Launch) -> Option<Cow<'_, Launch>> {
    let Some(selection) = &launch.spec.placing.selection else {
        return Some(Cow::Borrowed(launch));
    };
    let mut applied = launch.clone();
    let files = files(selection, launch);
    // A name that starts with a dash must not pass for a flag.
    let paths = files.iter().map(|file| Path::new(".").join(file.relative_to(&launch.root)));
    applied.args.extend(paths.map(|path| path.to_string_lossy().into_owned()));
    let placing = &mut Arc::make_mut(&mut applied.spec).placing;
    placing.paths.extend(files.iter().map(|file| launch.in_workspace(file)));
    (!files.is_empty()).then_some(Cow::Owned(applied))
}

/// A pattern that only Python can read leaves nothing out.
fn files(Selection { top, wanted, unwanted }: &Selection, launch: &Launch) -> Vec<AbsPath> {
    let [wanted, unwanted] = [wanted, unwanted]
        .map(|patterns| Vec::from_iter(patterns.iter().filter_map(|it| Regex::new(it).ok())));
    let is_selected = |file: &AbsPath| {
        let original = launch.in_workspace(file);
        let path = original.relative_to(top).to_string_lossy();
        wanted.iter().all(|it| it.is_match(&path)) && !unwanted.iter().any(|it| it.is_match(&path))
    };
    let all = unignored(&launch.folders().workspace, launch.root.clone());
    all.filter(|it| launch.spec.handles(it)).filter(is_selected).collect()
}

/// The files in `root`, by the rules from `workspace` down. Those above would hide a private copy.
fn unignored(workspace: &AbsPath, root: AbsPath) -> impl Iterator<Item = AbsPath> + use<> {
    let mut walk = ignore::WalkBuilder::new(workspace);
    walk.hidden(false).ignore(false).parents(false).require_git(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(move |entry| match entry.path() {
        above if root.starts_with(above) => true,
        path => path.starts_with(&root) && !(path.is_dir() && is_foreign_folder(path)),
    });
    let files = walk.build().flatten().filter(|it| it.file_type().is_some_and(|it| it.is_file()));
    files.filter_map(|it| AbsPath::new(it.path()))
}
