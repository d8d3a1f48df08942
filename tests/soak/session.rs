//! One agent at work in files of its own, with a model of what it should be told.
//!
//! No two lines of a session's files are alike, so a line's text names its error.

use std::collections::BTreeSet;

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

use crate::support::{Agent, Sandbox, Text};

const MOST_LINES: usize = 6;

/// In these templates, `#` stands for a number and `@` for the session's name.
pub struct Language {
    library: &'static str,
    lenient: &'static str,
    strict: &'static str,
    pub user: &'static str,
    head: &'static str,
    /// Broken while the library is strict.
    call: &'static str,
    sound: &'static str,
    broken: &'static str,
}

pub const LANGUAGES: [Language; 3] = [
    Language {
        library: "@_library.py",
        lenient: "def take(value: object) -> None: ...\n",
        strict: "def take(value: int) -> None: ...\n",
        user: "@_user.py",
        head: "from @_library import take",
        call: "call = take('text')",
        sound: "sound# = #",
        broken: "broken# = gone#",
    },
    Language {
        library: "@_library.ts",
        lenient: "export function take(value: unknown) { return value; }\n",
        strict: "export function take(value: number) { return value; }\n",
        user: "@_user.ts",
        head: "import { take } from './@_library';",
        call: "export const call = take('text');",
        sound: "export const sound# = #;",
        broken: "export const broken# = gone#;",
    },
    Language {
        library: "@/@_library.go",
        lenient: "package p\n\nfunc take(value any) any { return value }\n",
        strict: "package p\n\nfunc take(value int) any { return value }\n",
        user: "@/@_user.go",
        head: "package p",
        call: "var Call = take(\"text\")",
        sound: "var Sound# = #",
        broken: "var Broken# = gone#",
    },
];

/// One language's pair of files.
#[derive(Default)]
struct Pair {
    strict: bool,
    /// Each with whether it is broken.
    lines: Vec<(String, bool)>,
}

#[derive(Default)]
pub struct Tally {
    pub made: usize,
    /// Told in the result of the edit that made them.
    pub prompt: usize,
    pub repeated: usize,
    /// Told before, and back before the edit that mended them was checked.
    pub excused: usize,
    /// Told, though gone, old or another session's.
    pub stale: usize,
    /// Passed over in silence, or never told.
    pub lost: usize,
}

pub struct Session<'s> {
    pub agent: Agent<'s>,
    pub tally: Tally,
    pub random: TestRng,
    sandbox: &'s Sandbox,
    name: String,
    pairs: [Pair; 3],
    lines_made: usize,
    told: BTreeSet<String>,
    /// Told, and then mended by an edit that was not checked. If it is back before a check, it has
    /// been there all along for all that the agent has heard.
    unconfirmed: BTreeSet<String>,
    /// It has been told in this round that a checker is behind, which is said only once.
    is_behind: bool,
}

impl<'s> Session<'s> {
    /// Writes the session's files, each pair with one old error.
    pub fn new(sandbox: &'s Sandbox, agent: Agent<'s>, name: String, random: TestRng) -> Self {
        let (tally, pairs, lines_made, told, unconfirmed, is_behind) = Default::default();
        let session = Self {
            agent,
            tally,
            random,
            sandbox,
            name,
            pairs,
            lines_made,
            told,
            unconfirmed,
            is_behind,
        };
        for (index, language) in LANGUAGES.iter().enumerate() {
            sandbox.write(session.own(language.library), language.lenient);
            sandbox.write(session.own(language.user), session.user_text(index));
        }
        session
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    pub fn own(&self, template: &str) -> String {
        template.replace('@', &self.name)
    }

    /// One tool call, or the end of a turn.
    pub fn step(&mut self) {
        let index = self.below(LANGUAGES.len());
        let (language, before) = (&LANGUAGES[index], self.standing());
        let (at, roll) = (self.below(self.pairs[index].lines.len() + 1), self.below(20));
        let pair = &mut self.pairs[index];
        let (file, text) = match roll {
            0 => return self.hear(&self.agent.stop(), Cue::Stop),
            1..=2 => return self.hear(&self.agent.read(&self.own(language.user)), Cue::Other),
            3..=6 => {
                pair.strict = !pair.strict;
                let text = if pair.strict { language.strict } else { language.lenient };
                (language.library, text.to_owned())
            }
            _ => {
                if pair.lines.len() >= MOST_LINES || (roll <= 10 && at < pair.lines.len()) {
                    pair.lines.remove(at % pair.lines.len());
                } else {
                    self.lines_made += 1;
                    let template = if roll > 13 { language.broken } else { language.sound };
                    let line = template.replace('#', &self.lines_made.to_string());
                    pair.lines.insert(at, (line, roll > 13));
                }
                (language.user, self.user_text(index))
            }
        };
        let file = self.own(file);
        let print = format!("printf %s {}", shlex::try_quote(&text).unwrap());
        let told = match self.below(12) {
            // The others' hooks find the file empty meanwhile.
            0 => self.agent.shell(&format!("(sleep 0.03; {print}) > {file}")),
            1..=2 => self.agent.shell(&format!("{print} > {file}")),
            _ => self.agent.write(&file, &text),
        };
        let is_unchecked = self.is_behind || told.contains("not checked");
        if is_unchecked {
            self.unconfirmed.extend(&self.told - &self.standing());
        }
        self.hear(&told, Cue::Other);
        for error in &self.standing() - &before {
            self.tally.made += 1;
            let may_be_known = self.unconfirmed.remove(&error);
            if self.told.contains(&error) {
                self.tally.prompt += 1;
            } else if may_be_known {
                self.tally.excused += 1;
                self.told.insert(error);
            } else if !is_unchecked {
                eprintln!("{} was not told of `{error}`, but:\n{told}", self.label());
                self.tally.lost += 1;
            }
        }
    }

    /// With the broker at rest, the next hook must bring all that is still untold.
    pub fn collect(&mut self) {
        self.hear(&self.agent.next_hook(), Cue::Other);
        self.unconfirmed.clear();
        self.is_behind = false;
        for error in &self.standing() - &self.told {
            eprintln!("{} was never told of `{error}`", self.label());
            self.tally.lost += 1;
            self.told.insert(error);
        }
    }

    /// How many errors a fresh check of its files should find.
    pub fn errors(&self) -> usize {
        self.standing().len() + LANGUAGES.len()
    }

    fn hear(&mut self, told: &Text, cue: Cue) {
        let standing = self.standing();
        self.told.retain(|error| standing.contains(error));
        self.is_behind |= told.contains("not checked yet");
        let mut is_news = true;
        for row in told.lines() {
            // What follows such a heading is a file's known errors, old ones included.
            if row.contains(" has ") && row.ends_with(':') {
                is_news = false;
            } else if row.contains(" new error") && row.ends_with(':') {
                is_news = true;
            }
            let Some(place) = Text(row.into()).errors().pop() else { continue };
            let (file, line) = place.rsplit_once(':').unwrap();
            let text = self.sandbox.read(file);
            let error = text.lines().nth(line.parse::<usize>().unwrap() - 1).unwrap_or_default();
            let is_own = file.contains(&self.own("@_"));
            if is_own && standing.contains(error) {
                let again = !self.told.insert(error.to_owned());
                self.tally.repeated += usize::from(again && is_news && cue != Cue::Stop);
            } else if is_news || !is_own || !error.contains("gone0") {
                eprintln!("{} should not have been told of {place}:\n{told}", self.label());
                self.tally.stale += 1;
            }
        }
    }

    fn standing(&self) -> BTreeSet<String> {
        let mut errors = BTreeSet::new();
        for (pair, language) in self.pairs.iter().zip(&LANGUAGES) {
            errors.extend(pair.lines.iter().filter(|line| line.1).map(|line| line.0.clone()));
            if pair.strict {
                errors.insert(language.call.to_owned());
            }
        }
        errors
    }

    fn user_text(&self, index: usize) -> String {
        let Language { head, call, broken, .. } = LANGUAGES[index];
        let lines = self.pairs[index].lines.iter().flat_map(|(line, _)| [line, "\n"]);
        let (head, lines) = (self.own(head), String::from_iter(lines));
        format!("{head}\n{lines}{call}\n{}\n", broken.replace('#', "0"))
    }

    fn label(&self) -> String {
        format!("{} on {}", self.name, self.agent.harness.name())
    }
}

/// The end of a turn lists again what was told before.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cue {
    Stop,
    Other,
}
