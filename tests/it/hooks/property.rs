//! Over random edits, the errors told minus the errors fixed equal a fresh check minus the
//! baseline, which an error leaves when it is fixed.
//!
//! No two lines of the project are alike, so a line's text names its error.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{fixed_count, python};
use crate::support::{Agent, HARNESSES, Sandbox, Text};

const FILES: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Line {
    Sound,
    Broken,
    /// Broken while the library's function is strict.
    Call,
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    Insert {
        file: usize,
        at: usize,
        line: Line,
    },
    Delete {
        file: usize,
        at: usize,
    },
    /// Breaks or mends every call, in files that the edit does not touch.
    FlipLibrary,
}

#[derive(Clone, Copy, Debug)]
enum Writer {
    Tool,
    Shell,
    FailingShell,
}

fn line() -> impl Strategy<Value = Line> {
    prop_oneof![Just(Line::Sound), Just(Line::Broken), Just(Line::Call)]
}

fn step() -> impl Strategy<Value = (Edit, Writer)> {
    let edit = prop_oneof![
        3 => (0..FILES, 0..9usize, line()).prop_map(|(file, at, line)| Edit::Insert { file, at, line }),
        2 => (0..FILES, 0..9usize).prop_map(|(file, at)| Edit::Delete { file, at }),
        1 => Just(Edit::FlipLibrary),
    ];
    (
        edit,
        prop_oneof![3 => Just(Writer::Tool), 2 => Just(Writer::Shell), 1 => Just(Writer::FailingShell)],
    )
}

/// The project as it should be on disk, which knows its own errors.
#[derive(Default)]
struct Model {
    files: [Vec<(Line, String)>; FILES],
    lenient: bool,
    lines_made: usize,
}

impl Model {
    /// Returns the changed file's name and text.
    fn apply(&mut self, edit: Edit) -> (String, String) {
        let file = match edit {
            Edit::Insert { file, at, line } => {
                self.lines_made += 1;
                let n = self.lines_made;
                let text = match line {
                    Line::Sound => format!("sound{n}: int = {n}"),
                    Line::Broken => format!("broken{n}: int = 'text'"),
                    Line::Call => format!("call{n} = take('text')"),
                };
                self.files[file].insert(at.min(self.files[file].len()), (line, text));
                file
            }
            Edit::Delete { file, at } => {
                if let Some(at) = at.checked_rem(self.files[file].len()) {
                    self.files[file].remove(at);
                }
                file
            }
            Edit::FlipLibrary => {
                self.lenient = !self.lenient;
                let kind = if self.lenient { "object" } else { "int" };
                return (
                    "library.py".to_owned(),
                    format!("def take(value: {kind}) -> None: ...\n"),
                );
            }
        };
        let lines = self.files[file].iter().flat_map(|(_, text)| [text.as_str(), "\n"]);
        (format!("m{file}.py"), format!("from library import take\n{}", String::from_iter(lines)))
    }

    fn errors(&self) -> BTreeSet<String> {
        let is_broken = |line: &Line| match line {
            Line::Sound => false,
            Line::Broken => true,
            Line::Call => !self.lenient,
        };
        let lines = self.files.iter().flatten();
        lines.filter(|(line, _)| is_broken(line)).map(|(_, text)| text.clone()).collect()
    }
}

/// The text of each line at which `told` lists an error.
fn lines_named(sandbox: &Sandbox, told: &Text) -> Vec<String> {
    let line_at = |place: String| {
        let (file, line) = place.rsplit_once(':').unwrap();
        sandbox.read(file).lines().nth(line.parse::<usize>().unwrap() - 1).unwrap().to_owned()
    };
    told.errors().into_iter().map(line_at).collect()
}

fn write(agent: &Agent<'_>, writer: Writer, (file, text): (String, String)) -> Text {
    let command = format!("printf %s {} > {file}", shlex::try_quote(&text).unwrap());
    match writer {
        Writer::Tool => agent.write(&file, &text),
        Writer::Shell => agent.shell(&command),
        Writer::FailingShell => {
            agent.failing_shell(&format!("{command}; false")).and(agent.next_hook())
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 9,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_time: 20_000,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn told_minus_fixed_is_a_fresh_check_minus_the_baseline(
        harness in prop::sample::select(&HARNESSES[..]),
        start in prop::collection::vec((0..FILES, line()), 4..12),
        steps in prop::collection::vec(step(), 1..40),
    ) {
        let sandbox = python("//- library.py\ndef take(value: int) -> None: ...")
            .with_config("[policy]\nmax_per_file = 1000\nmax_per_report = 1000\nquick_fixes = false");
        let mut model = Model::default();
        for (file, line) in start {
            let (file, text) = model.apply(Edit::Insert { file, at: 0, line });
            sandbox.write(file, text);
        }
        let agent = sandbox.agent(harness).started();

        let mut baseline = model.errors();
        let mut standing = BTreeSet::new();
        let (mut told_count, mut fixed) = (0, 0);
        for step in steps.into_iter().map(Some).chain([None]) {
            let told = match step {
                Some((edit, writer)) => write(&agent, writer, model.apply(edit)),
                None => agent.later(),
            };
            let errors = model.errors();
            baseline.retain(|line| errors.contains(line));
            standing.retain(|line| errors.contains(line));
            fixed += fixed_count(&told);
            for line in lines_named(&sandbox, &told) {
                prop_assert!(errors.contains(&line), "{line} is no error:\n{told}");
                prop_assert!(!baseline.contains(&line), "{line} is old:\n{told}");
                prop_assert!(standing.insert(line), "told twice:\n{told}");
                told_count += 1;
            }
        }

        let at_stop = BTreeSet::from_iter(lines_named(&sandbox, &agent.stop()));
        sandbox.lsphook(&["stop"]).ok();
        let check = sandbox.lsphook(&["check", "--limit", "1000"]).stdout;
        let fresh = BTreeSet::from_iter(lines_named(&sandbox, &check));
        prop_assert_eq!(&fresh, &model.errors());
        prop_assert_eq!(&standing, &(&fresh - &baseline));
        prop_assert_eq!(told_count, fixed + standing.len());
        prop_assert_eq!(at_stop, standing);
    }
}
