//! Random histories of an agent, a person and git. `ty check` says which errors stand, and the step
//! that first brought one says whose it is. Every line of code is unique, and so names its error.
//!
//! `LSPHOOK_MODEL_STEPS=10000` makes a long run, and `LSPHOOK_MODEL_SEED` picks its first history.

use std::collections::{BTreeMap, BTreeSet};

use super::repository;
use crate::support::{Agent, Claude, Codex, Droid, Sandbox, Text};

const STEPS_IN_A_HISTORY: u64 = 50;
/// A report with more would only count some of them.
const MOST_OWN_ERRORS: usize = 3;
const NAMES: u64 = 3;
const COMMIT: &str = "git add -A && git commit -q --allow-empty -m more";

#[derive(Clone, Copy, PartialEq)]
enum Author {
    Agent,
    Person,
    Git,
}

struct History<'s> {
    sandbox: &'s Sandbox,
    agent: Agent<'s>,
    random: u64,
    /// The code at each `path:line` that has an error.
    standing: BTreeMap<String, String>,
    /// An error that both have brought at some time may be taken for either's.
    agents: BTreeSet<String>,
    others: BTreeSet<String>,
    /// The agent's errors that have held a turn. They need not hold another.
    held: BTreeSet<String>,
    branch: u64,
    /// What stood on each branch when it was left.
    left: BTreeMap<u64, BTreeSet<String>>,
    story: Vec<String>,
}

impl History<'_> {
    fn below(&mut self, bound: u64) -> u64 {
        self.random =
            self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.random >> 33) % bound
    }

    fn any_file(&mut self) -> String {
        let listing = self.sandbox.sh("ls m*.py").ok();
        let files = Vec::from_iter(listing.lines());
        files[self.below(files.len() as u64) as usize].to_owned()
    }

    /// A command that changes a file or two.
    fn any_change(&mut self) -> String {
        let (file, other, id) = (self.any_file(), self.any_file(), self.story.len());
        // The first line is the import.
        let lines = self.sandbox.read(&file).lines().count() as u64;
        let (line, name) = (1 + self.below(lines), self.below(NAMES));
        match self.below(9) {
            0 | 1 => format!("sed -i '{line}a print(gone_{id})' {file}"),
            2 => format!("sed -i '{line}a use_{id} = names.name_{name}' {file}"),
            3 => format!(
                "sed -i 's/^name_{name} /lost_{name} /;t;s/^lost_{name} /name_{name} /' names.py"
            ),
            4 | 5 if line > 1 => format!("sed -i {line}d {file}"),
            6 if line > 1 && file != other => {
                format!("sed -n {line}p {file} >> {other} && sed -i {line}d {file}")
            }
            7 => format!("mv {file} m{id}_moved.py"),
            _ => format!("sed -i '{line}a fine_{id} = {id}' {file}"),
        }
    }

    fn step(&mut self) {
        let own = self.standing.iter().filter(|(_, code)| self.agents.contains(*code));
        let own = Vec::from_iter(own.map(|(place, _)| place.clone()));
        let (change, other) = (self.any_change(), self.below(3));
        match self.below(16) {
            _ if own.len() > MOST_OWN_ERRORS => {
                let (file, line) = own[0].split_once(':').unwrap();
                self.run(Author::Agent, &format!("sed -i {line}d {file}"));
            }
            0..=4 => self.run(Author::Agent, &change),
            5 => self.run(Author::Agent, &format!("{change} && {COMMIT}")),
            6..=8 => self.run(Author::Person, &change),
            9 => {
                self.run(Author::Git, "git add -A && git stash -q");
                self.run(Author::Git, "git stash pop -q || true");
            }
            10 | 11 => {
                self.left.insert(self.branch, self.standing.values().cloned().collect());
                self.branch = other;
                self.run(Author::Git, &format!("{COMMIT} && git checkout -q b{other}"));
            }
            12 | 13 if other != self.branch => {
                let [verb, flags] = [["merge", "-m merge"], ["rebase", ""]][self.below(2) as usize];
                self.run(Author::Git, COMMIT);
                let mut sides = self.left[&other].clone();
                sides.extend(self.standing.values().cloned());
                let combine = format!("git {verb} -q {flags} b{other} || git {verb} --abort");
                self.story.push(format!("agent: {combine}"));
                let told = self.agent.shell(&combine);
                self.look();
                self.agents
                    .extend(self.standing.values().filter(|it| !sides.contains(*it)).cloned());
                self.assert_all_its_own(&told);
            }
            _ => self.stop(),
        }
    }

    fn run(&mut self, author: Author, command: &str) {
        let is_person = author == Author::Person;
        self.story.push(format!("{}: {command}", if is_person { "person" } else { "agent" }));
        let told =
            if is_person { self.sandbox.sh(command).ok() } else { self.agent.shell(command) };
        let new = self.look();
        match author {
            Author::Agent => {
                self.held.retain(|code| !new.contains(code));
                self.agents.extend(new);
            }
            Author::Person => self.others.extend(new),
            Author::Git => {}
        }
        self.assert_all_its_own(&told);
    }

    /// Asks the oracle, and returns the errors that have come.
    fn look(&mut self) -> Vec<String> {
        let before = BTreeSet::from_iter(std::mem::take(&mut self.standing).into_values());
        for finding in self.sandbox.sh("ty check --output-format=concise").stdout.lines() {
            if let [file, line, _, " error", ..] = Vec::from_iter(finding.split([':', '[']))[..] {
                let text = self.sandbox.read(file);
                let code = text.lines().nth(line.parse::<usize>().unwrap() - 1).unwrap();
                self.standing.insert(format!("{file}:{line}"), code.to_owned());
            }
        }
        self.standing.values().filter(|code| !before.contains(*code)).cloned().collect()
    }

    fn assert_all_its_own(&mut self, told: &Text) {
        self.story.extend(told.lines().map(|line| format!("    {line}")));
        for place in places(told) {
            let is_own = self.standing.get(&place).is_some_and(|code| self.agents.contains(code));
            assert!(is_own, "{place} is not the agent's error:\n{}", self.story.join("\n"));
        }
    }

    fn stop(&mut self) {
        self.story.push("agent stops".into());
        let told = self.agent.stop();
        self.assert_all_its_own(&told);
        for (place, code) in &self.standing {
            let is_due = self.agents.contains(code)
                && !self.others.contains(code)
                && self.held.insert(code.clone());
            let is_told = places(&told).contains(place);
            assert!(!is_due || is_told, "{place} lets the turn end:\n{}", self.story.join("\n"));
        }
    }
}

/// With those that are only listed, as in `and 3 more like this, at a.py:1,2; b.py:3`.
fn places(told: &Text) -> Vec<String> {
    let lists = told.lines().filter_map(|line| Some(line.split_once("more like this, at ")?.1));
    let mut places = told.errors();
    for (file, lines) in lists.flat_map(|it| it.split("; ")).filter_map(|it| it.split_once(':')) {
        places.extend(lines.split(',').map(|line| format!("{file}:{line}")));
    }
    places
}

fn play(seed: u64) {
    let sandbox = repository("//- names.py\nname_0 = 0\n\n\n\nname_1 = 1\n\n\n\nname_2 = 2");
    for n in 0..3 {
        let code = format!(
            "import names\nprint(old_{n})\nfine_{n}_0 = 0\nuse_{n}_0 = names.name_{n}\nfine_{n}_1 = 1\n"
        );
        sandbox.write(format!("m{n}.py"), code);
    }
    sandbox.sh(&format!("{COMMIT} && git branch b1 && git branch b2 && git checkout -qb b0")).ok();
    let mut history = History {
        agent: sandbox.agent([Claude, Codex, Droid][seed as usize % 3]).started(),
        sandbox: &sandbox,
        random: seed,
        standing: BTreeMap::new(),
        agents: BTreeSet::new(),
        others: BTreeSet::new(),
        held: BTreeSet::new(),
        branch: 0,
        left: BTreeMap::new(),
        story: vec![format!("seed {seed}")],
    };
    history.others = history.look().into_iter().collect();
    assert_eq!(history.others.len(), 3, "the oracle sees the old errors");
    history.left = (0..3).map(|branch| (branch, history.others.clone())).collect();
    for _ in 0..STEPS_IN_A_HISTORY {
        history.step();
    }
    history.stop();
}

#[test]
fn random_histories_agree_with_the_oracle() {
    let number = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let (first, steps) = (number("LSPHOOK_MODEL_SEED", 0), number("LSPHOOK_MODEL_STEPS", 150));
    for seed in first..first + steps / STEPS_IN_A_HISTORY {
        play(seed);
    }
}
