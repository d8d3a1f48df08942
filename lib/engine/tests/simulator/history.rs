//! What happens in one run: a project, its checkers, and who does what when.

use std::fmt;

use fastrand::Rng;

use crate::project::{FileNumber, Kind, Line, Tree};

pub const AGENTS: usize = 3;
const FILES: FileNumber = 4;
const NAMES: u8 = 3;

#[derive(Clone, Debug)]
pub struct History {
    /// Chooses the delays, the crashes and the scanner's guesses.
    pub seed: u64,
    pub setup: Setup,
    pub temper: Temper,
    pub start: Vec<(FileNumber, Line)>,
    /// What the other branch adds.
    pub theirs: Vec<(FileNumber, Line)>,
    pub actions: Vec<Action>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setup {
    /// Answers file by file, and can be shown older text.
    Server,
    /// Answers with the edit for the whole project, from the disk.
    Compiler,
    /// A server that is sometimes wrong, and the project's check.
    ServerAndCheck,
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
    pub fn random(seed: u64) -> Self {
        let mut random = Random { rng: Rng::with_seed(seed), lines: 0, has_suspects: false };
        let setup = random.pick(&[Setup::Server, Setup::Compiler, Setup::ServerAndCheck]);
        random.has_suspects = setup == Setup::ServerAndCheck;
        let agents = random.rng.usize(1..=AGENTS);
        Self {
            seed,
            setup,
            temper: random.pick(&[Temper::Quick, Temper::Slow, Temper::Slow, Temper::Crashing]),
            start: random.several(2..10, |it| (it.file(), it.line())),
            theirs: random.several(0..4, |it| (it.file(), it.line())),
            actions: random.several(5..40, |it| it.action(agents)),
        }
    }

    pub fn tree(lines: &[(FileNumber, Line)], mut tree: Tree) -> Tree {
        lines.iter().for_each(|(file, line)| tree.0.entry(*file).or_default().push(*line));
        tree
    }

    /// Each history that is this one with one thing less.
    pub fn simpler(&self) -> impl Iterator<Item = Self> + use<> {
        let mut all = Vec::new();
        let mut vary = |count: usize, change: &dyn Fn(&mut Self, usize) -> bool| {
            for index in (0..count).rev() {
                let mut history = self.clone();
                all.extend(change(&mut history, index).then_some(history));
            }
        };
        let count = self.actions.len();
        vary(count, &|it, at| (it.actions.remove(at), true).1);
        vary(self.start.len(), &|it, at| (it.start.remove(at), true).1);
        vary(self.theirs.len(), &|it, at| (it.theirs.remove(at), true).1);
        vary(1, &|it, _| std::mem::replace(&mut it.temper, Temper::Quick) != Temper::Quick);
        vary(count, &|it, at| {
            std::mem::replace(&mut it.actions[at].manner, Manner::Tool) != Manner::Tool
        });
        all.into_iter()
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}, {:?}", self.setup, self.temper)?;
        for (place, lines) in [("has", &self.start), ("has on the other branch", &self.theirs)] {
            lines.iter().try_for_each(|(file, line)| writeln!(f, "f{file} {place} `{line}`"))?;
        }
        Ok(())
    }
}

struct Random {
    rng: Rng,
    lines: u32,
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
        self.rng.u8(..FILES)
    }

    fn line(&mut self) -> Line {
        let name = self.rng.u8(..NAMES);
        let kind = match self.rng.u8(..24) {
            0..7 => Kind::Wrong,
            7..12 => Kind::Defines(name),
            12..19 => Kind::Uses(name),
            19 => Kind::Garbled,
            20..22 if self.has_suspects => Kind::Suspect,
            _ => Kind::Plain,
        };
        self.lines += 1;
        Line { number: self.lines, kind, spelling: 0 }
    }

    fn action(&mut self, agents: usize) -> Action {
        let (file, other, at) = (self.file(), self.file(), self.rng.usize(..8));
        let deed = match self.rng.u8(..100) {
            0..27 => Deed::Insert(file, at, self.line()),
            27..42 => Deed::Remove(file, at),
            42..44 => Deed::Rename(self.line().number),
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
            82..84 => Deed::InsertCommitAndLeave(file, self.line()),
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
        Action {
            pause_ms: self.pick(&[0, 0, 1, 20, 300, 1_500, 4_000, 60_000]),
            agent: (self.rng.u8(..6) > 0 || needs_look).then(|| self.rng.usize(..agents)),
            manner: if self.rng.bool() { Manner::Tool } else { self.pick(&manners) },
            deed,
        }
    }
}
