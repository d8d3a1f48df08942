//! The files that a change has probably broken, each with how soon it should be checked. This only
//! orders the work: all other files are checked by the end of the turn.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_engine::input::{FileChange, Urgency};
use lsphook_languages::behaviour;
use lsphook_model::path::AbsPath;
use lsphook_model::text::words;

use super::Files;
use lsphook_languages::syntax::EditImpact;
use lsphook_languages::{Language, mentions};

/// A change of more files is not read closely.
const READ_FILES: usize = 200;
/// How much of one change is parsed while a hook waits. That takes about 40 ms at most.
const PARSED_BYTES: usize = 256 << 10;
/// How many files are searched for a changed name.
const SEARCHED_FILES: usize = 5_000;
const MOST_NAMES: usize = 100;

#[derive(Default)]
pub struct Dependents {
    pub ranks: BTreeMap<AbsPath, Urgency>,
    /// The names whose declarations changed.
    pub names: BTreeSet<String>,
    /// It may show outside the changed files' own compilation units.
    pub travels: bool,
}

impl Dependents {
    pub fn of(files: &[FileChange], tree: &Files) -> Self {
        let is_read = files.len() <= READ_FILES;
        let mut reached = Self::default();
        let mut parse_budget = PARSED_BYTES;
        let mut public = Vec::new();
        let mut likely = BTreeSet::new();
        for file in files {
            let impact = if is_read {
                impact(file, tree, &mut parse_budget)
            } else {
                EditImpact::everything()
            };
            if !impact.code {
                continue;
            }
            reached.travels |= impact.alters || impact.importers || impact.tests;
            if !impact.importers && !impact.alters && impact.names.is_empty() {
                continue;
            }
            public.push(file.path.clone());
            if impact.importers {
                likely.extend(tree.index.importers(&file.path));
            }
            if !impact.names.is_empty() && (impact.global || has_unread_imports(&file.path, tree)) {
                let users =
                    users_among(same_language(&file.path, tree), &mut impact.names.clone(), tree);
                public.extend(users.iter().cloned());
                likely.extend(users);
            }
            reached.names.extend(impact.names.into_iter().take(MOST_NAMES - reached.names.len()));
        }
        let dependents = tree.index.dependents(&public, usize::MAX);
        likely.extend(users_among(dependents.iter(), &mut reached.names.clone(), tree));
        let unsearched = dependents.len() > SEARCHED_FILES && !reached.names.is_empty();
        if !likely.is_empty() || unsearched {
            reached.rank(dependents, Urgency::Dependent);
        }
        reached.rank(likely, Urgency::Likely);
        reached.ranks.retain(|file, _| {
            tree.get(file).is_some_and(|entry| entry.unreadable.is_none() && !entry.ignored)
        });
        reached
    }

    fn rank(&mut self, files: impl IntoIterator<Item = AbsPath>, rank: Urgency) {
        for file in files {
            self.ranks.entry(file).and_modify(|known| *known = rank.min(*known)).or_insert(rank);
        }
    }
}

fn impact(file: &FileChange, tree: &Files, parse_budget: &mut usize) -> EditImpact {
    let old = tree.store.reader.text(file.old);
    let new = tree.store.reader.text(file.new);
    let comes_or_goes = old.is_none() || new.is_none();
    let old = old.unwrap_or_default();
    let new = new.unwrap_or_default();
    let left = parse_budget.checked_sub(old.as_str().len().max(new.as_str().len()));
    *parse_budget = left.unwrap_or(*parse_budget);
    let impact = EditImpact::of(&file.path, &old, &new, left.is_some());
    if comes_or_goes {
        // Such a file takes all its names with it.
        return EditImpact {
            names: impact.names,
            global: impact.global,
            ..EditImpact::everything()
        };
    }
    impact
}

/// Whether the file's users can be found only by the names that they mention.
fn has_unread_imports(file: &AbsPath, tree: &Files) -> bool {
    let servers = tree.config().servers_of(file);
    !Language::of_file(file).syntax.has_imports()
        && servers.iter().any(|spec| !spec.single_file)
        && !servers.iter().any(|spec| behaviour(spec).covers_project)
}

/// The files of the same language.
fn same_language<'a>(file: &'a AbsPath, tree: &'a Files) -> impl Iterator<Item = &'a AbsPath> {
    let language = Language::of_file(file);
    tree.sources(tree.root()).filter(move |other| {
        if language.syntax.has_imports() {
            Language::of_file(other).is(language)
        } else {
            other.extension() == file.extension()
        }
    })
}

/// The files that mention one of the names, or one that an earlier file gave it with `as`.
fn users_among<'a>(
    files: impl Iterator<Item = &'a AbsPath>,
    names: &mut BTreeSet<String>,
    tree: &Files,
) -> Vec<AbsPath> {
    let most = if names.is_empty() { 0 } else { SEARCHED_FILES };
    let mut users = Vec::new();
    for file in files.take(most) {
        let text = tree.string(file).unwrap_or_default();
        let used: Vec<_> = names.iter().filter(|name| mentions(&text, name)).cloned().collect();
        if !used.is_empty() {
            users.push(file.clone());
        }
        for renaming in used.iter().map(|name| format!("{name} as ")) {
            let aliases = text.split(&renaming).skip(1).filter_map(|rest| words(rest).next());
            let room = MOST_NAMES.saturating_sub(names.len());
            names.extend(aliases.take(room).map(str::to_owned));
        }
    }
    users
}
