//! Decides which commits played a part in a change, and so which text git brought. A commit played
//! a part if the change moved toward it.

use std::collections::{BTreeSet, HashSet};

use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use crate::input::{CommitDiff, FileChange};

/// A commit or stash that a command may have drawn on.
#[derive(Clone, Copy, Debug, Default)]
pub struct CommitKind {
    /// The change's author made it during the command.
    pub is_own: bool,
    pub is_stash: bool,
    /// Little suggests this commit, so it counts only if every changed file is as it has it.
    pub must_match: bool,
}

/// One changed file beside a commit. `None` stands for a missing file.
pub struct FileTexts<'a> {
    pub path: &'a AbsPath,
    pub in_commit: Option<Text>,
    pub old: Option<Text>,
    pub new: Option<Text>,
    /// The file exists, but its new text is not known.
    pub is_unknown: bool,
}

/// Goes through the commits that may have played a part in one change, the oldest first.
#[derive(Default)]
pub struct CommitSelection {
    /// The files that an earlier commit accounts for in full.
    explained_files: HashSet<AbsPath>,
    /// The lines that an earlier commit accounts for.
    explained_lines: HashSet<(AbsPath, String)>,
}

/// How one commit compares with the changed files that have been seen so far.
#[derive(Default)]
struct Comparison {
    explains_more: bool,
    has_mismatch: bool,
}

impl CommitSelection {
    /// Gives the indices of the commits that played a part. `compare` must pass each changed file,
    /// with its text in the commit of that index, to the function that it is given.
    pub fn select<E>(
        commits: &[CommitKind],
        mut compare: impl FnMut(usize, &mut dyn FnMut(FileTexts<'_>)) -> Result<(), E>,
    ) -> Result<Vec<usize>, E> {
        let mut selection = Self::default();
        let mut selected = Vec::new();
        // The author's own commits matter only if git goes on to take their text away.
        let mut own = Vec::new();
        for (index, commit) in commits.iter().enumerate() {
            if commit.is_own {
                own.push(index);
                continue;
            }
            let mut comparison = Comparison::default();
            compare(index, &mut |file| selection.compare(file, &mut comparison))?;
            let has_moved_toward =
                comparison.explains_more && !(commit.must_match && comparison.has_mismatch);
            // An author that commits and then leaves the branch may leave the disk as it was.
            let follows_own = !own.is_empty() && selected.is_empty() && !commit.is_stash;
            if has_moved_toward || follows_own {
                selected.append(&mut own);
                selected.push(index);
            }
        }
        Ok(selected)
    }

    fn compare(&mut self, file: FileTexts<'_>, comparison: &mut Comparison) {
        let matches = is_same(file.in_commit.as_ref(), file.new.as_ref());
        comparison.has_mismatch |= !matches;
        if self.explained_files.contains(file.path) {
            return;
        }
        let old = lines_of(file.old.as_ref());
        let new = lines_of(file.new.as_ref());
        for line in lines_of(file.in_commit.as_ref()) {
            if !line.trim().is_empty() && new.contains(line) && !old.contains(line) {
                let is_new = self.explained_lines.insert((file.path.clone(), line.to_owned()));
                comparison.explains_more |= is_new;
            }
        }
        // That includes a change which only removes what the commit lacks.
        if matches && !file.is_unknown {
            self.explained_files.insert(file.path.clone());
            comparison.explains_more = true;
        }
    }
}

fn lines_of(text: Option<&Text>) -> BTreeSet<&str> {
    text.into_iter().flat_map(Text::lines).collect()
}

/// Whether two texts are the same but for their line ends, which git may convert.
pub fn is_same(one: Option<&Text>, other: Option<&Text>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => one.lines().eq(other.lines()),
        (one, other) => one.is_none() && other.is_none(),
    }
}

/// Puts the commits of a repository and its submodules in one order. They are given by the top
/// folder of each repository, sorted. Each commit is completed with the `changed` files of the
/// repositories that come later, which were still as before.
pub fn join_repositories(
    by_repository: Vec<(AbsPath, Vec<CommitDiff>)>,
    changed: &[FileChange],
) -> Vec<CommitDiff> {
    let moved = by_repository.iter().filter(|(_, commits)| !commits.is_empty());
    let tops = Vec::from_iter(moved.map(|(top, _)| top.clone()));
    let mut joined = Vec::new();
    for (top, commits) in by_repository {
        let comes_later = |file: &&FileChange| {
            let innermost = tops.iter().rfind(|other| file.path.starts_with(other));
            innermost.is_none_or(|other| *other > top)
        };
        for mut commit in commits {
            commit.files.extend(changed.iter().filter(comes_later).cloned());
            joined.push(commit);
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{edit, path};

    const BRANCH: CommitKind = CommitKind { is_own: false, is_stash: false, must_match: false };
    const OWN: CommitKind = CommitKind { is_own: true, ..BRANCH };
    const STASH: CommitKind = CommitKind { is_stash: true, ..BRANCH };
    const GUESS: CommitKind = CommitKind { must_match: true, ..BRANCH };

    /// Each file is its old and new text, and each commit has a text for each file. `-` is no file.
    fn selected(files: &[[&str; 2]], commits: &[(CommitKind, &[&str])]) -> Vec<usize> {
        let text = |text: &str| (text != "-").then(|| Text::new(text.to_owned()));
        let kinds = Vec::from_iter(commits.iter().map(|(kind, _)| *kind));
        let selected = CommitSelection::select::<()>(&kinds, |index, compare| {
            for (number, [old, new]) in files.iter().enumerate() {
                compare(FileTexts {
                    path: &path(&number.to_string()),
                    in_commit: text(commits[index].1[number]),
                    old: text(old),
                    new: text(new),
                    is_unknown: false,
                });
            }
            Ok(())
        });
        selected.unwrap()
    }

    #[test]
    fn a_checkout_draws_on_its_commit_whatever_the_line_ends() {
        assert_eq!(selected(&[["a\n", "b\r\n"]], &[(BRANCH, &["b\n"])]), [0]);
    }

    #[test]
    fn a_merge_draws_on_a_commit_that_it_took_a_line_from() {
        assert_eq!(selected(&[["ours", "ours\ntheirs"]], &[(BRANCH, &["base\ntheirs"])]), [0]);
    }

    #[test]
    fn a_line_that_the_author_wrote_is_not_gits() {
        assert_eq!(selected(&[["a", "a\n\ntyped"]], &[(BRANCH, &["a\n\nother"])]), [0; 0]);
    }

    #[test]
    fn removing_a_line_or_a_file_draws_on_a_commit_only_if_the_result_is_the_commits() {
        assert_eq!(selected(&[["a\nb", "a"]], &[(BRANCH, &["a"])]), [0]);
        assert_eq!(selected(&[["a", "-"]], &[(BRANCH, &["-"])]), [0]);
        assert_eq!(selected(&[["a\nb\nc", "a\nc"]], &[(BRANCH, &["a"])]), [0; 0]);
    }

    #[test]
    fn a_commit_that_explains_nothing_more_plays_no_part() {
        let commits = [(BRANCH, &["b\nx"][..]), (BRANCH, &["b\ny"]), (STASH, &["b\nc"])];
        assert_eq!(selected(&[["a", "b\nc"]], &commits), [0, 2]);
    }

    #[test]
    fn a_guess_must_match_every_changed_file() {
        let files = [["a", "b"], ["c", "d"]];
        assert_eq!(selected(&files, &[(GUESS, &["b", "c"])]), [0; 0]);
        assert_eq!(selected(&files, &[(GUESS, &["b", "d"])]), [0]);
    }

    #[test]
    fn an_own_commit_counts_only_if_git_then_leaves_it() {
        assert_eq!(selected(&[["a", "b"]], &[(OWN, &["b"])]), [0; 0]);
        assert_eq!(selected(&[], &[(OWN, &[]), (BRANCH, &[])]), [0, 1]);
        assert_eq!(selected(&[], &[(OWN, &[]), (STASH, &[])]), [0; 0]);
    }

    #[test]
    fn a_submodule_is_as_before_in_the_commit_of_its_parent() {
        let commit = || vec![CommitDiff { is_own: false, files: Vec::new() }];
        let changed = [edit("a", 1, 2), edit("sub/b", 3, 4)];
        let joined =
            join_repositories(vec![(path(""), commit()), (path("sub"), commit())], &changed);
        assert_eq!(joined[0].files, [edit("sub/b", 3, 4)]);
        assert_eq!(joined[1].files, []);
    }
}
