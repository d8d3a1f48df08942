//! The work tree, and what each deed does to it.

use crate::history::Deed;
use crate::project::{FileNumber, Line, Repository, Tree};

pub struct Desk {
    tree: Tree,
    repository: Repository,
    deleted: Option<(FileNumber, Vec<Line>)>,
}

/// One step of a deed.
pub struct Move {
    pub after: Tree,
    pub what: String,
    pub way: Way,
}

pub enum Way {
    Edit,
    /// An edit that is committed at once.
    OwnCommit,
    Restore,
    /// Git drew on this commit.
    Git(Tree),
}

impl Desk {
    pub fn new(ours: Tree, theirs: Tree) -> Self {
        Self { repository: Repository::new(ours.clone(), theirs), tree: ours, deleted: None }
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Nothing happens if the deed cannot be done.
    pub fn perform(&mut self, deed: Deed) -> Vec<Move> {
        let Deed::InsertCommitAndLeave(file, line) = deed else {
            return Vec::from_iter(self.step(deed));
        };
        let insert =
            self.step(Deed::Insert(file, 0, line)).map(|step| Move { way: Way::OwnCommit, ..step });
        [insert, self.step(Deed::Commit), self.step(Deed::CheckOut)].into_iter().flatten().collect()
    }

    fn step(&mut self, deed: Deed) -> Option<Move> {
        let (tree, git) = (&mut self.tree, &mut self.repository);
        let (what, way) = match deed {
            Deed::Insert(file, at, line) => {
                insert(tree, file, at, line);
                (format!("writes `{line}` in f{file}"), Way::Edit)
            }
            Deed::Remove(file, at) => {
                (format!("removes `{}` from f{file}", remove(tree, file, at)?), Way::Edit)
            }
            Deed::MoveLine(from, at, to) => {
                let line = remove(tree, from, at)?;
                insert(tree, to, at / 2, line);
                (format!("moves `{line}` from f{from} to f{to}"), Way::Edit)
            }
            Deed::MoveFile(from, to) => {
                let lines = tree.0.remove(&from)?;
                tree.0.remove(&to).map(|other| tree.0.insert(from, other));
                tree.0.insert(to, lines);
                (format!("swaps the names f{from} and f{to}"), Way::Edit)
            }
            Deed::Delete(file) => {
                self.deleted = Some((file, tree.0.remove(&file)?));
                (format!("deletes f{file}"), Way::Edit)
            }
            Deed::Restore => {
                let is_free = |(file, lines): &mut (FileNumber, Vec<Line>)| {
                    !tree.0.contains_key(file) && !lines.iter().any(|line| tree.has(line))
                };
                let (file, lines) = self.deleted.take_if(is_free)?;
                tree.0.insert(file, lines);
                (format!("writes f{file} again"), Way::Restore)
            }
            Deed::Rename(spelling) => {
                tree.respell(spelling);
                (format!("renames a symbol to w{spelling} in every file"), Way::Edit)
            }
            Deed::Commit => {
                git.commit(tree);
                ("commits".into(), Way::Edit)
            }
            Deed::CheckOut => {
                ("checks out the other branch".into(), Way::Git(git.check_out(tree)?))
            }
            Deed::Stash => ("stashes".into(), Way::Git(git.stash(tree)?)),
            Deed::Pop => ("pops the stash".into(), Way::Git(git.pop(tree)?)),
            Deed::Merge => ("merges the other branch".into(), Way::Git(git.merge(tree)?)),
            Deed::Discard => ("discards all changes".into(), Way::Git(git.discard(tree)?)),
            Deed::InsertCommitAndLeave(..) | Deed::Read(_) | Deed::Stop | Deed::RestartBroker => {
                return None;
            }
        };
        Some(Move { after: tree.clone(), what, way })
    }
}

fn insert(tree: &mut Tree, file: FileNumber, at: usize, line: Line) {
    let lines = tree.0.entry(file).or_default();
    lines.insert(at.min(lines.len()), line);
}

fn remove(tree: &mut Tree, file: FileNumber, at: usize) -> Option<Line> {
    let lines = tree.0.get_mut(&file)?;
    Some(lines.remove(at.checked_rem(lines.len())?))
}
