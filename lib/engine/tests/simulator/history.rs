//! What happens in one run: a project, its checkers, and who does what when.

use std::collections::BTreeMap;
use std::fmt;

use fastrand::Rng;

use crate::project::{FIRST_IN_PACKAGE, FileNumber, Kind, Line, Package, Tree, package};

pub const AGENTS: usize = 3;
const FILES: FileNumber = 4;
const NAMES: u8 = 3;

#[derive(Clone, Debug)]
pub struct History {
    /// Chooses the delays, the crashes and the scanner's guesses.
    pub seed: u64,
    pub layout: Layout,
    pub setup: Setup,
    pub temper: Temper,
    pub start: Vec<(FileNumber, Line)>,
    /// What the other branch adds.
    pub theirs: Vec<(FileNumber, Line)>,
    pub actions: Vec<Action>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One folder, in which no two lines are alike.
    Flat,
    /// Two packages as in Go, with names and lines that are alike, and imports. A half-written
    /// file is a syntax error there, and agents keep mostly to a package each.
    Packages,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setup {
    /// Answers file by file, and can be shown older text.
    Server,
    /// Answers with the edit for the whole project, from the disk.
    Compiler,
    /// A server that is sometimes wrong, and the project's check.
    ServerAndCheck,
    /// Each package is a root with a compiler of its own.
    CompilerPerPackage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Temper {
    Quick,
    Slow,
    Crashing,
}

#[derive(Clone, Copy, Debug)]
pub struct Action {
    pub pause_ms: u64,
    /// `None` for the person.
    pub agent: Option<usize>,
    pub deed: Deed,
    pub manner: Manner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    Insert(FileNumber, usize, Line),
    Remove(FileNumber, usize),
    MoveLine(FileNumber, usize, FileNumber),
    MoveFile(FileNumber, FileNumber),
    Delete(FileNumber),
    /// Writes the file that was last deleted again.
    Restore,
    /// Rewords the message of every wrong line.
    Rename(u32),
    Commit,
    CheckOut,
    Stash,
    Pop,
    Merge,
    Discard,
    /// In one command, so that the broker never sees the line.
    InsertCommitAndLeave(FileNumber, Line),
    Read(FileNumber),
    Stop,
    RestartBroker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    Tool,
    Shell,
    /// The files are empty for a while.
    SlowShell,
    /// No hook comes after it.
    FailingShell,
    /// It writes after its call has returned, and runs until the stop.
    BackgroundShell,
    /// The report is never printed.
    LostReport,
}

impl History {
    pub fn random(seed: u64, layout: Layout) -> Self {
        let rng = Rng::with_seed(seed);
        let mut random = Random { rng, layout, lines: 0, labels: [].into(), has_suspects: false };
        let setup = match layout {
            Layout::Flat => random.pick(&[Setup::Server, Setup::Compiler, Setup::ServerAndCheck]),
            Layout::Packages => random.pick(&[Setup::Compiler, Setup::CompilerPerPackage]),
        };
        random.has_suspects = setup == Setup::ServerAndCheck;
        let agents = random.rng.usize(1..=AGENTS);
        Self {
            seed,
            layout,
            setup,
            temper: random.pick(&[Temper::Quick, Temper::Slow, Temper::Slow, Temper::Crashing]),
            start: random.several(2..10, Random::placed_line),
            theirs: random.several(0..4, Random::placed_line),
            actions: random.several(5..40, |random| random.action(agents)),
        }
    }

    pub fn tree(lines: &[(FileNumber, Line)], mut tree: Tree) -> Tree {
        for (file, line) in lines {
            tree.0.entry(*file).or_default().push(*line);
        }
        tree
    }

    /// Each history that is this one with one thing less.
    pub fn simpler(&self) -> impl Iterator<Item = Self> + use<> {
        let mut all = Vec::new();
        let mut add = |change: &dyn Fn(&mut Self)| {
            let mut history = self.clone();
            change(&mut history);
            all.push(history);
        };
        for index in (0..self.actions.len()).rev() {
            add(&|history| _ = history.actions.remove(index));
        }
        for index in (0..self.start.len()).rev() {
            add(&|history| _ = history.start.remove(index));
        }
        for index in (0..self.theirs.len()).rev() {
            add(&|history| _ = history.theirs.remove(index));
        }
        if self.temper != Temper::Quick {
            add(&|history| history.temper = Temper::Quick);
        }
        for (index, action) in self.actions.iter().enumerate().rev() {
            if action.manner != Manner::Tool {
                add(&|history| history.actions[index].manner = Manner::Tool);
            }
        }
        all.into_iter()
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}, {:?}", self.setup, self.temper)?;
        for (place, lines) in [("has", &self.start), ("has on the other branch", &self.theirs)] {
            for (file, line) in lines {
                writeln!(f, "f{file} {place} `{line}`")?;
            }
        }
        Ok(())
    }
}

struct Random {
    rng: Rng,
    layout: Layout,
    lines: u32,
    /// The last label of each package.
    labels: BTreeMap<Package, u32>,
    has_suspects: bool,
}

impl Random {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn several<T>(
        &mut self,
        count: std::ops::Range<usize>,
        make: impl Fn(&mut Self) -> T,
    ) -> Vec<T> {
        (0..self.rng.usize(count)).map(|_| make(self)).collect()
    }

    fn file(&mut self) -> FileNumber {
        let first = if self.layout == Layout::Flat { 0 } else { FIRST_IN_PACKAGE };
        first + self.rng.u8(..FILES)
    }

    fn placed_line(&mut self) -> (FileNumber, Line) {
        let file = self.file();
        (file, self.line(file))
    }

    fn line(&mut self, file: FileNumber) -> Line {
        let name = self.rng.u8(..NAMES);
        let kind = match self.rng.u8(..24) {
            0..7 => Kind::Wrong,
            7..12 => Kind::Defines(name),
            12..19 => Kind::Uses(name),
            19 => Kind::Garbled,
            20..22 if self.has_suspects => Kind::Suspect,
            20 if self.layout == Layout::Packages => Kind::Imports(name),
            _ => Kind::Plain,
        };
        self.lines += 1;
        let label = self.labels.entry(package(file)).or_default();
        *label += 1;
        Line { number: self.lines, label: *label, kind, spelling: 0 }
    }

    fn action(&mut self, agents: usize) -> Action {
        let file = self.file();
        let mut other = self.file();
        if package(other) != package(file) {
            other = file ^ 1;
        }
        let at = self.rng.usize(..8);
        let deed = match self.rng.u8(..100) {
            0..27 => Deed::Insert(file, at, self.line(file)),
            27..42 => Deed::Remove(file, at),
            42..44 => Deed::Rename(self.line(file).number),
            44..49 => Deed::MoveLine(file, at, other),
            49..52 => Deed::MoveFile(file, other),
            52..56 => Deed::Delete(file),
            56..60 => Deed::Restore,
            60..66 => Deed::Commit,
            66..71 => Deed::CheckOut,
            71..74 => Deed::Stash,
            74..78 => Deed::Pop,
            78..81 => Deed::Merge,
            81..82 => Deed::Discard,
            82..84 => Deed::InsertCommitAndLeave(file, self.line(file)),
            84..87 => Deed::Read(file),
            87..97 => Deed::Stop,
            _ => Deed::RestartBroker,
        };
        // A rename that git takes away before anyone has looked cannot be followed.
        let needs_look = matches!(deed, Deed::Rename(_));
        let manners = [
            Manner::Shell,
            Manner::SlowShell,
            Manner::FailingShell,
            Manner::BackgroundShell,
            Manner::LostReport,
        ];
        let mut action = Action {
            pause_ms: self.pick(&[0, 0, 1, 20, 300, 1_500, 4_000, 60_000]),
            agent: (self.rng.u8(..6) > 0 || needs_look).then(|| self.rng.usize(..agents)),
            manner: if self.rng.bool() { Manner::Tool } else { self.pick(&manners) },
            deed,
        };
        if self.layout == Layout::Packages && self.rng.u8(..4) > 0 {
            action.agent = action.agent.map(|_| usize::from(package(file)) % agents);
            if self.rng.bool() {
                action.manner = Manner::SlowShell;
            }
        }
        action
    }
}
