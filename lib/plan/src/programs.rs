//! What a call does, as far as its words and the names around it say. The facts are in
//! `programs.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::words::base_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Static,
    Test,
    Build,
    Other,
}

#[derive(Deserialize)]
#[serde(from = "String")]
struct List(Vec<Vec<String>>);

#[derive(Deserialize)]
struct Purposes {
    r#static: List,
    tests: List,
    builds: List,
    others: List,
}

#[derive(Deserialize)]
struct Table {
    fixers: List,
    only_checking: List,
    bundlers: List,
    linters: List,
    text_checks: List,
    emitters: List,
    interpreters: List,
    failing_for_fixes: List,
    #[serde(flatten)]
    programs: Purposes,
    names: Purposes,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("programs.toml")).expect("the table is valid"));

impl From<String> for List {
    fn from(text: String) -> Self {
        let words = |entry: &str| entry.split_whitespace().map(str::to_owned).collect();
        Self(text.split(',').map(words).collect())
    }
}

impl List {
    /// The length of the longest entry that matches.
    fn longest(&self, words: &[String]) -> Option<usize> {
        self.0.iter().filter(|entry| entry_matches(entry, words)).map(Vec::len).max()
    }

    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|entry| entry[0] == word)
    }
}

impl Purposes {
    fn lists(&self) -> [(Purpose, &List); 4] {
        [
            (Purpose::Static, &self.r#static),
            (Purpose::Test, &self.tests),
            (Purpose::Other, &self.others),
            (Purpose::Build, &self.builds),
        ]
    }
}

fn entry_matches(entry: &[String], words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    if entry[0] != base_name(program) {
        return false;
    }
    let mut subcommands = arguments.iter().filter(|word| !word.starts_with('-'));
    entry[1..].iter().all(|wanted| {
        if wanted.starts_with('-') {
            arguments.contains(wanted)
        } else {
            subcommands.next() == Some(wanted)
        }
    })
}

/// What a call does. `around` is what the names of its task, step and job say.
pub fn purpose(words: &[String], around: Option<Purpose>) -> Purpose {
    let is_interpreter = is_interpreter(words);
    let is_code =
        |word: &String| ["-c", "-Ic", "-e", "-p", "-pe", "-ne", "-", "--eval"].contains(&&**word);
    let mut options = words[1..].iter().take_while(|word| word.starts_with('-'));
    let is_inline = is_interpreter && (words.len() == 1 || options.any(is_code));
    match (own_purpose(words), around) {
        (Some(own), _) => own,
        (None, Some(Purpose::Static)) => Purpose::Static,
        (None, _) if is_inline => Purpose::Other,
        // Many a script that is called `test` lints first.
        (None, Some(Purpose::Test)) if !is_interpreter => Purpose::Static,
        (None, _) => around.unwrap_or(Purpose::Static),
    }
}

/// What the table, the program's name or the name of the script that it runs says.
pub fn own_purpose(words: &[String]) -> Option<Purpose> {
    let is_name = |word: &&String| !word.starts_with('-') && !word.contains(char::is_whitespace);
    let is_interpreter = is_interpreter(words);
    let names = words.iter().filter(is_name).take(if is_interpreter { 4 } else { 2 });
    let has_check_flag =
        words.iter().any(|word| ["--check", "--test", "--verify"].contains(&&**word));
    purpose_of_call(words).or(if has_check_flag {
        Some(Purpose::Static)
    } else {
        purpose_of_names(names)
    })
}

/// The last name that says anything decides, as `lint` does in `scripts/build.go lint`.
pub fn purpose_of_names<'a>(names: impl Iterator<Item = &'a String>) -> Option<Purpose> {
    names
        .filter_map(|name| {
            purpose_of_name(base_name(name))
                .or_else(|| purpose_of_name(name).filter(|_| !name.starts_with('/')))
        })
        .last()
}

/// What the table says.
pub fn purpose_of_call(words: &[String]) -> Option<Purpose> {
    if is_bundler(words) {
        return Some(Purpose::Build);
    }
    let lists = TABLE.programs.lists();
    let matching =
        lists.iter().filter_map(|(purpose, list)| Some((list.longest(words)?, *purpose)));
    matching.max_by_key(|(length, _)| *length).map(|(_, purpose)| purpose)
}

/// What a name such as `lint:types` or `Run the tests` says.
pub fn purpose_of_name(name: &str) -> Option<Purpose> {
    let name = name.to_lowercase();
    let parts: Vec<&str> = name.split(|letter: char| !letter.is_alphanumeric()).collect();
    if parts
        .iter()
        .any(|part| ["lint", "check", "fmt", "diff"].iter().any(|end| part.ends_with(end)))
    {
        return Some(Purpose::Static);
    }
    let lists = TABLE.names.lists();
    let found = lists.iter().find(|(_, list)| parts.iter().any(|part| list.has(part)));
    found.map(|(purpose, _)| *purpose)
}

pub fn is_fixer(words: &[String]) -> bool {
    let only_checks = words.iter().any(|word| TABLE.only_checking.has(word))
        || (words[0] == "isort" && words.iter().any(|word| word == "-c"));
    let writes = words.iter().any(|word| word == "--write");
    TABLE.fixers.longest(words).is_some() && (writes || !only_checks)
}

/// Whether a fixer has been told to fail if it fixes anything.
pub fn fails_for_fixes(words: &[String]) -> bool {
    words.iter().any(|word| TABLE.failing_for_fixes.has(word))
}

/// Whether the call runs code of the project's own.
fn is_interpreter(words: &[String]) -> bool {
    TABLE.interpreters.longest(words).is_some() || words[0].starts_with("python")
}

/// Whether the call runs a file of the project's own, which may do anything, whatever its name.
pub fn runs_script(words: &[String]) -> bool {
    let is_file = |word: &String| !word.starts_with('-') && base_name(word).contains('.');
    is_interpreter(words) && words.get(1).is_some_and(is_file)
}

/// Also with a path, a version or a target, as in `/usr/bin/arm-none-eabi-gcc-12`.
pub fn is_c_compiler(program: &str) -> bool {
    let name = base_name(program).trim_end_matches(|letter| "-.0123456789".contains(letter));
    ["c++", "cc", "clang", "clang++", "g++", "gcc"]
        .contains(&name.rsplit('-').next().unwrap_or(name))
}

pub fn is_bundler(words: &[String]) -> bool {
    TABLE.bundlers.longest(words).is_some()
}

pub fn is_linter(words: &[String]) -> bool {
    TABLE.linters.longest(words).is_some()
}

pub fn needs_nothing_built(words: &[String]) -> bool {
    TABLE.text_checks.longest(words).is_some()
}

pub fn is_emitter(words: &[String]) -> bool {
    TABLE.emitters.longest(words).is_some() && !words.iter().any(|word| word == "--noEmit")
}

/// Whether the call only asks for a version or for help.
pub fn is_inquiry(words: &[String]) -> bool {
    let is_flag =
        |word: &String| ["--version", "-version", "--help", "-vV", "-Vv"].contains(&&**word);
    match &words[1..] {
        [only] if ["version", "-V", "help"].contains(&&**only) => true,
        [only] if only == "-v" => ["node", "npm", "tsc", "yarn", "pnpm"].contains(&&*words[0]),
        arguments => arguments.len() <= 3 && arguments.iter().any(is_flag),
    }
}

/// Whether the call looks for files that earlier commands have changed.
pub fn looks_for_changes(words: &[String]) -> bool {
    let mut operands = words[1..].iter().filter(|word| !word.starts_with('-'));
    match &*words[0] {
        "diff" | "cmp" => true,
        "git" => {
            let names_commits = words.iter().any(|word| {
                word.contains("..") && !word.contains("../")
                    || word.contains("origin/")
                    || word.contains("HEAD~")
                    || word.contains("HEAD^")
            });
            let compares =
                |word: &String| ["diff", "diff-files", "diff-index", "status"].contains(&&**word);
            let lists_changes = words.iter().any(|word| word == "ls-files")
                && words.iter().any(|word| word == "-m" || word == "--modified");
            (operands.any(compares) && !names_commits) || lists_changes
        }
        _ => false,
    }
}

/// Whether a comparison tells by its status. Without an option for that, git only prints.
pub fn fails_for_changes(words: &[String]) -> bool {
    words[0] != "git" || words.iter().any(|word| word == "--exit-code" || word == "--quiet")
}

/// The programs of the table, which get stand-ins from the start.
pub fn names() -> impl Iterator<Item = &'static str> {
    let lists = TABLE.programs.lists().map(|(_, list)| list);
    lists
        .into_iter()
        .chain([&TABLE.fixers, &TABLE.bundlers])
        .flat_map(|list| &list.0)
        .map(|entry| &*entry[0])
}
