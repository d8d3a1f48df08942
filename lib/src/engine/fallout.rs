//! The files that a change may have broken, each with how soon it should be checked.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::path::AbsPath;
use lsphook_model::text::words;

use super::projects::covers_project;
use crate::config::Config;
use crate::files::tree::Tree;
use crate::languages::impact::{Family, Reach, mentions};
use crate::ledger::{FileChange, Rank};

/// How many dependents are checked after an edit that should touch none.
pub const SPOT_CHECKS: usize = 8;
/// How many files are searched for a changed name.
const SEARCHED_FILES: usize = 5_000;
const MOST_NAMES: usize = 100;

#[derive(Default)]
pub struct Fallout {
    pub ranks: BTreeMap<AbsPath, Rank>,
    /// The names whose declarations changed.
    pub names: BTreeSet<String>,
    /// The files in which more than comments changed.
    pub recoded: Vec<AbsPath>,
    /// It may show outside the changed files' own crates.
    pub travels: bool,
}

impl Fallout {
    /// Unless the texts are read `closely`, every dependent is taken to be touched.
    pub fn of(files: &[FileChange], closely: bool, tree: &Tree, config: &Config) -> Self {
        let mut fallout = Self::default();
        let (mut public, mut private, mut alters) = (Vec::new(), Vec::new(), false);
        let mut likely = BTreeSet::new();
        for file in files {
            let reach = if closely { reach(file, tree) } else { Reach::everything() };
            if !reach.code {
                continue;
            }
            fallout.recoded.push(file.path.clone());
            fallout.travels |= reach.alters || reach.importers || reach.tests;
            if !reach.importers && !reach.alters && reach.names.is_empty() {
                private.push(file.path.clone());
                continue;
            }
            public.push(file.path.clone());
            alters |= reach.alters;
            if reach.importers {
                likely.extend(tree.imports.importers(&file.path).cloned());
            }
            if !reach.names.is_empty() && (reach.global || has_unread_imports(&file.path, config)) {
                let users = users_among(kin(&file.path, tree), &mut reach.names.clone(), tree);
                public.extend(users.iter().cloned());
                likely.extend(users);
            }
            fallout.names.extend(reach.names.into_iter().take(MOST_NAMES - fallout.names.len()));
        }
        let dependents = tree.imports.dependents(&public, usize::MAX);
        likely.extend(users_among(dependents.iter(), &mut fallout.names.clone(), tree));
        let unsearched = dependents.len() > SEARCHED_FILES && !fallout.names.is_empty();
        let is_mentioned = !likely.is_empty() || unsearched;
        match (is_mentioned, alters) {
            (true, _) => fallout.rank(dependents, Rank::Rest),
            (false, true) => fallout.rank(dependents, Rank::Quiet),
            (false, false) => fallout.rank(dependents.into_iter().take(SPOT_CHECKS), Rank::Quiet),
        }
        fallout.rank(tree.imports.dependents(&private, SPOT_CHECKS), Rank::Quiet);
        fallout.rank(likely, Rank::Likely);
        fallout.ranks.retain(|file, _| {
            tree.get(file).is_some_and(|entry| entry.unreadable.is_none() && !entry.ignored)
        });
        fallout
    }

    fn rank(&mut self, files: impl IntoIterator<Item = AbsPath>, rank: Rank) {
        for file in files {
            self.ranks.entry(file).and_modify(|known| *known = rank.min(*known)).or_insert(rank);
        }
    }
}

fn reach(file: &FileChange, tree: &Tree) -> Reach {
    match (tree.store.reader.text(file.old), tree.store.reader.text(file.new)) {
        (Some(old), Some(new)) => Reach::of(&file.path, &old, &new),
        // A file that comes or goes takes all its names with it.
        (old, new) => {
            let reach = Reach::of(&file.path, &old.unwrap_or_default(), &new.unwrap_or_default());
            Reach { names: reach.names, global: reach.global, ..Reach::everything() }
        }
    }
}

/// Whether the file's users can be found only by the names that they mention.
fn has_unread_imports(file: &AbsPath, config: &Config) -> bool {
    let servers = || config.servers.iter().filter(|spec| spec.handles(file));
    Family::of(file).is_none()
        && servers().any(|spec| !spec.single_file)
        && !servers().any(|spec| covers_project(spec))
}

/// The files of the same language.
fn kin<'a>(file: &'a AbsPath, tree: &'a Tree) -> impl Iterator<Item = &'a AbsPath> {
    let family = Family::of(file);
    tree.sources(tree.root()).filter(move |other| {
        Family::of(other) == family && (family.is_some() || other.extension() == file.extension())
    })
}

/// The files that mention one of the names, or one that an earlier file gave it with `as`.
fn users_among<'a>(
    files: impl Iterator<Item = &'a AbsPath>,
    names: &mut BTreeSet<String>,
    tree: &Tree,
) -> Vec<AbsPath> {
    let most = if names.is_empty() { 0 } else { SEARCHED_FILES };
    let mut users = Vec::new();
    for file in files.take(most) {
        let text = tree.string(file).unwrap_or_default();
        let used: Vec<_> = names.iter().filter(|name| mentions(&text, name)).cloned().collect();
        users.extend(used.first().map(|_| file.clone()));
        for renaming in used.iter().map(|name| format!("{name} as ")) {
            let aliases = text.split(&renaming).skip(1).filter_map(|rest| words(rest).next());
            let room = MOST_NAMES.saturating_sub(names.len());
            names.extend(aliases.take(room).map(str::to_owned));
        }
    }
    users
}
