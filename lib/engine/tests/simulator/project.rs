//! A toy language, and a toy git. Each line has a number of its own, which names its error.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub type FileNumber = u8;
pub type Name = u8;
pub type Package = u8;

/// The files before this one are in the top folder. The others are in packages of two files each.
pub const FIRST_IN_PACKAGE: FileNumber = 4;

pub fn package(file: FileNumber) -> Package {
    if file < FIRST_IN_PACKAGE { 0 } else { file / 2 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub number: u32,
    /// Stands in the line's text. Lines in different packages may share it, and are then alike.
    pub label: u32,
    pub kind: Kind,
    /// Of the symbol that a wrong line mentions, and its message quotes.
    pub spelling: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Plain,
    Wrong,
    Defines(Name),
    /// An error unless a file of its package defines the name.
    Uses(Name),
    /// An error unless some file defines the name. It then hides the other errors in its file.
    Imports(Name),
    /// What this agent's half-done write leaves of a file. It hides all errors in its package.
    Truncated(usize),
    /// A syntax error, which hides all other errors in its file.
    Garbled,
    /// Sound, but the server claims otherwise.
    Suspect,
}

impl Kind {
    /// Whether an error on such a line hides others.
    pub fn masks(self) -> bool {
        matches!(self, Self::Garbled | Self::Imports(_) | Self::Truncated(_))
    }

    /// The name without which the line is an error.
    pub fn needs(self) -> Option<Name> {
        match self {
            Self::Uses(name) | Self::Imports(name) => Some(name),
            _ => None,
        }
    }
}

impl Line {
    pub fn truncated(agent: usize, file: FileNumber) -> Self {
        let number = 1_000 + u32::from(file);
        Self { number, label: 0, kind: Kind::Truncated(agent), spelling: 0 }
    }

    /// Whether this is another line with the same text.
    pub fn is_alike(&self, other: &Self) -> bool {
        self.number != other.number && (self.label, self.kind) == (other.label, other.kind)
    }

    /// The same for a line before and after a rename.
    pub fn unspelled(self) -> Self {
        Self { spelling: 0, ..self }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Plain => write!(f, "plain"),
            Kind::Wrong => write!(f, "wrong w{}", self.spelling),
            Kind::Defines(name) => write!(f, "def n{name}"),
            Kind::Uses(name) => write!(f, "use n{name}"),
            Kind::Imports(name) => write!(f, "import n{name}"),
            Kind::Truncated(_) => write!(f, "truncated"),
            Kind::Garbled => write!(f, "garbled"),
            Kind::Suspect => write!(f, "suspect"),
        }?;
        write!(f, " #{}", self.label)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree(pub BTreeMap<FileNumber, Vec<Line>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Error {
    pub line: Line,
    pub file: FileNumber,
    /// Counted from 1.
    pub row: u32,
    pub is_hidden: bool,
}

impl Tree {
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.0.values().flatten()
    }

    pub fn placed(&self) -> impl Iterator<Item = (FileNumber, &Line)> {
        self.0.iter().flat_map(|(file, lines)| lines.iter().map(|line| (*file, line)))
    }

    pub fn has(&self, line: &Line) -> bool {
        self.lines().any(|own| own.number == line.number)
    }

    pub fn respell(&mut self, spelling: u32) {
        for line in self.0.values_mut().flatten().filter(|line| line.kind == Kind::Wrong) {
            line.spelling = spelling;
        }
    }

    pub fn unspelled(&self) -> Self {
        let mut tree = self.clone();
        tree.respell(0);
        tree
    }

    /// `with_suspects` gives the server's view.
    pub fn errors(&self, with_suspects: bool) -> Vec<Error> {
        let mut errors = Vec::new();
        for (&file, lines) in &self.0 {
            let is_error = |line: &Line| self.is_error(file, line.kind, with_suspects);
            let is_masked = lines.iter().any(|line| line.kind.masks() && is_error(line));
            let is_cut_off = self.placed().any(|(other, line)| {
                matches!(line.kind, Kind::Truncated(_)) && package(other) == package(file)
            });
            for (&line, row) in lines.iter().zip(1..).filter(|(line, _)| is_error(line)) {
                let is_hidden = match line.kind {
                    Kind::Garbled | Kind::Truncated(_) => false,
                    Kind::Imports(_) => is_cut_off,
                    _ => is_cut_off || is_masked,
                };
                errors.push(Error { line, file, row, is_hidden });
            }
        }
        errors
    }

    fn is_error(&self, file: FileNumber, kind: Kind, with_suspects: bool) -> bool {
        match kind {
            Kind::Wrong | Kind::Garbled | Kind::Truncated(_) => true,
            Kind::Uses(name) => !self.placed().any(|(other, line)| {
                line.kind == Kind::Defines(name) && package(other) == package(file)
            }),
            Kind::Imports(name) => !self.lines().any(|line| line.kind == Kind::Defines(name)),
            Kind::Suspect => with_suspects,
            Kind::Plain | Kind::Defines(_) => false,
        }
    }

    pub fn differing(&self, other: &Self) -> BTreeSet<FileNumber> {
        let files = self.0.keys().chain(other.0.keys());
        files.filter(|file| self.0.get(file) != other.0.get(file)).copied().collect()
    }

    /// This tree with the lines that `theirs` has added to `base` or taken from it.
    fn merged(&self, base: &Self, theirs: &Self) -> Self {
        let mut merged = self.clone();
        for lines in merged.0.values_mut() {
            lines.retain(|line| theirs.has(line) || !base.has(line));
        }
        for (file, lines) in &theirs.0 {
            for line in lines.iter().filter(|line| !base.has(line) && !self.has(line)) {
                merged.0.entry(*file).or_default().push(*line);
            }
        }
        merged
    }
}

/// Two branches and a stash. Each operation gives the commit that it drew on, or `None` where git
/// would refuse.
#[derive(Clone, Default)]
pub struct Repository {
    branches: [Tree; 2],
    current: usize,
    base: Tree,
    /// Each with the commit that it was made on.
    stashes: Vec<(Tree, Tree)>,
}

impl Repository {
    pub fn new(ours: Tree, theirs: Tree) -> Self {
        Self { base: ours.clone(), branches: [ours, theirs], ..Self::default() }
    }

    pub fn head(&self) -> &Tree {
        &self.branches[self.current]
    }

    pub fn commit(&mut self, disk: &Tree) {
        self.branches[self.current] = disk.clone();
    }

    pub fn discard(&self, disk: &mut Tree) -> Option<Tree> {
        disk.clone_from(self.head());
        Some(disk.clone())
    }

    pub fn check_out(&mut self, disk: &mut Tree) -> Option<Tree> {
        if disk != self.head() {
            return None;
        }
        self.current = 1 - self.current;
        self.discard(disk)
    }

    pub fn stash(&mut self, disk: &mut Tree) -> Option<Tree> {
        if disk == self.head() {
            return None;
        }
        self.stashes.push((disk.clone(), self.head().clone()));
        self.discard(disk)
    }

    pub fn pop(&mut self, disk: &mut Tree) -> Option<Tree> {
        let is_clean = disk == self.head();
        let (stash, base) = self.stashes.pop_if(|_| is_clean)?;
        *disk = if base == *disk { stash.clone() } else { disk.merged(&base, &stash) };
        Some(stash)
    }

    pub fn merge(&mut self, disk: &mut Tree) -> Option<Tree> {
        let theirs = self.branches[1 - self.current].clone();
        if disk != self.head() {
            return None;
        }
        *disk = disk.merged(&self.base, &theirs);
        self.commit(disk);
        self.base = theirs.clone();
        Some(theirs)
    }
}
