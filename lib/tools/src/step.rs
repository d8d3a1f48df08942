//! A command of the project's plan, matched with the table of the tool that it runs.

use std::collections::{BTreeMap, BTreeSet};

use lsphook_model::path::AbsPath;
use lsphook_plan::{Command, FailsBy, Role};
use lsphook_workspace::config::{CheckerSpec, wildcard};
use serde_json::{Value, json};

use super::survey::Survey;

/// Variables of CI that concern output and caches, or that name places on its machine.
const DROPPED_VARIABLES: &[&str] = &[
    "*COLOR*",
    "*_OUTPUT_FORMAT",
    "*CACHE*",
    "*_HOME",
    "*_WRAPPER",
    "GOPATH",
    "GOPROXY",
    "GOTOOLCHAIN",
    "HOME",
    "VIRTUAL_ENV",
];
/// The word after a flag like these may be the flag's value, though it is a path.
const FLAGS_WITH_PATHS: &[&str] = &[
    "*config*",
    "*dir*",
    "*exclude*",
    "*path*",
    "--ignore",
    "--ignore-pattern",
    "--project",
    "--python",
    "-c",
    "-p",
];

#[derive(Clone, Debug)]
pub struct Step {
    pub command: Command,
    pub folder: AbsPath,
    /// The words after the tool's name, less the flags that its table drops.
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The earlier commands of its job whose files it may read, in their order.
    pub builds: Vec<Build>,
}

/// A command that generates or builds.
#[derive(Clone, Debug)]
pub struct Build {
    pub words: Vec<String>,
    pub folder: AbsPath,
    pub env: BTreeMap<String, String>,
    /// It is a check too, whose own run tells why it fails.
    pub is_check: bool,
    /// The folders, or the one file, that it builds from.
    pub sources: Vec<AbsPath>,
}

impl Build {
    fn new(survey: &Survey, command: &Command) -> Self {
        let words = filled(survey, &command.words);
        let folder = survey.workspace.join(&command.folder);
        let source = match &words[..] {
            [program, from, _] if program == "cp" => folder.join(from),
            _ => folder.clone(),
        };
        let env = environment(survey, command);
        Self { words, folder, env, is_check: command.role == Role::Check, sources: vec![source] }
    }
}

impl Step {
    /// `None` if the command is not this tool's, or cannot fail. `writes_files` says of an earlier
    /// check whether it also builds.
    pub fn new(
        survey: &Survey,
        spec: &CheckerSpec,
        index: usize,
        writes_files: impl Fn(&Command) -> bool,
    ) -> Option<Self> {
        let command = &survey.plan.commands[index];
        let tool = spec.as_command()?;
        let given = arguments_for(spec, &filled(survey, &command.words))?;
        if let Some(flags) = &tool.gating_flags
            && command.fails_by == FailsBy::Status
            && !given.iter().any(|word| flags.contains(word))
        {
            return None;
        }
        let mut builds = Vec::new();
        for earlier in survey.plan.commands[..index].iter().filter(|other| other.job == command.job)
        {
            if earlier.role == Role::Build || writes_files(earlier) {
                builds.push(Build::new(survey, earlier));
            }
        }
        // Formatting depends on nothing that is built.
        if !tool.mended_by.is_empty() {
            builds.clear();
        }
        Some(Self {
            folder: survey.workspace.join(&command.folder),
            arguments: without_flags(&given, &tool.dropped_flags),
            env: environment(survey, command),
            builds,
            command: command.clone(),
        })
    }

    /// Differs between any two steps that may give different findings.
    pub fn fingerprint(&self) -> Value {
        let builds: Vec<_> =
            self.builds.iter().map(|build| (&build.words, &build.folder, &build.env)).collect();
        json!([self.arguments, self.env, self.command.files, self.command.fails_by, builds])
    }

    /// As a person would run it from the workspace's top.
    pub fn line(&self) -> String {
        command_line(&self.command)
    }

    /// Whether CI's command has one of these flags. A flag may have its value, as `--max-warnings 0` has.
    pub fn has_any(&self, flags: &[String]) -> bool {
        let line = format!(" {} ", self.command.words.join(" ").replace('=', " "));
        flags.iter().any(|flag| line.contains(&format!(" {flag} ")))
    }

    /// The files and folders that it is given to check. Empty if it is given none, or if that is unsure.
    pub fn paths(&self, spec: &CheckerSpec) -> Vec<AbsPath> {
        if self.has_globs(spec) {
            return Vec::new();
        }
        self.operands(spec).into_iter().map(|at| self.folder.join(&self.arguments[at])).collect()
    }

    pub fn has_globs(&self, spec: &CheckerSpec) -> bool {
        self.operands(spec).into_iter().any(|at| is_glob(&self.arguments[at]))
    }

    /// Its arguments less the files, folders and globs that it is given to check.
    pub fn options(&self, spec: &CheckerSpec) -> Vec<String> {
        let operands = self.operands(spec);
        let options = self.arguments.iter().enumerate().filter(|(at, _)| !operands.contains(at));
        options.map(|(_, word)| word.clone()).collect()
    }

    /// Whether it is plain which arguments are the files to check. One that follows a flag may be
    /// that flag's value.
    pub fn has_plain_operands(&self, spec: &CheckerSpec) -> bool {
        let takes_value =
            |word: &String| word.starts_with('-') && word != "--" && !word.contains('=');
        let operands = self.operands(spec);
        operands.iter().all(|at| !self.arguments[..*at].last().is_some_and(takes_value))
    }

    /// Their indices among the arguments.
    fn operands(&self, spec: &CheckerSpec) -> BTreeSet<usize> {
        let mut operands = BTreeSet::new();
        let mut previous = "";
        for (at, word) in self.arguments.iter().enumerate() {
            let is_value = previous.starts_with('-')
                && !previous.contains('=')
                && FLAGS_WITH_PATHS.iter().any(|pattern| wildcard(pattern, previous));
            previous = word;
            let path = self.folder.join(word);
            if !word.starts_with('-')
                && !is_value
                && (is_glob(word) || path.is_dir() || (path.is_file() && spec.handles(&path)))
            {
                operands.insert(at);
            }
        }
        operands
    }

    /// Whether a build reads the file, or the command names it, as it may name its configuration.
    pub fn may_read(&self, file: &AbsPath) -> bool {
        let mut sources = self.builds.iter().flat_map(|build| &build.sources);
        sources.any(|source| file.starts_with(source)) || self.is_among(file, &self.arguments)
    }

    /// Whether one of its flags or variables names the file.
    pub fn names(&self, file: &AbsPath, spec: &CheckerSpec) -> bool {
        self.is_among(file, &self.options(spec))
    }

    fn is_among(&self, file: &AbsPath, words: &[String]) -> bool {
        words.iter().chain(self.env.values()).any(|word| {
            let value = word.rsplit('=').next().unwrap_or(word);
            !value.is_empty() && self.folder.join(value) == *file
        })
    }
}

pub fn command_line(command: &Command) -> String {
    let words: Vec<_> =
        command.words.iter().map(|word| word.replace("${workspace}", "$PWD")).collect();
    let line = shell_words(&words);
    if command.folder.as_os_str().is_empty() {
        return line;
    }
    format!("cd {} && {line}", shell_words(&[command.folder.to_string_lossy().into_owned()]))
}

/// Quotes only the words that a shell would split or expand.
pub fn shell_words(words: &[String]) -> String {
    let quoted = words.iter().map(|word| {
        let is_plain = !word.is_empty()
            && word.chars().all(|letter| letter.is_alphanumeric() || "+,-./:=@_".contains(letter));
        if is_plain { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// The words after the tool's name and subcommand, if these words start that tool.
pub fn arguments_for(spec: &CheckerSpec, words: &[String]) -> Option<Vec<String>> {
    let (program, rest) = words.split_first()?;
    let other_modes = &spec.as_command()?.other_modes;
    if rest.iter().any(|word| other_modes.contains(word)) {
        return None;
    }
    spec.invoked_as.iter().find_map(|name| {
        let mut parts = name.split(' ');
        if parts.next() != program.rsplit('/').next() {
            return None;
        }
        // Flags may come before a subcommand, as in `cargo --locked test`.
        let mut arguments = rest.to_vec();
        for part in parts {
            let at = arguments.iter().position(|word| word == part || !word.starts_with('-'))?;
            if arguments.remove(at) != part {
                return None;
            }
        }
        Some(arguments)
    })
}

/// A flag that ends in `=` has a value, which may also be the next word. `*` stands for any text.
pub fn without_flags(words: &[String], flags: &[impl AsRef<str>]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let (name, has_value) =
            word.split_once('=').map_or((&**word, false), |(name, _)| (name, true));
        let mut flags = flags.iter().map(AsRef::as_ref);
        match flags.find(|flag| word.starts_with('-') && wildcard(flag.trim_end_matches('='), name))
        {
            Some(flag) if flag.ends_with('=') && !has_value => _ = words.next(),
            Some(_) => {}
            None => kept.push(word.clone()),
        }
    }
    kept
}

/// The values of a flag that has these names, in either spelling.
pub fn values<'a>(words: &'a [String], names: &[&str]) -> Vec<&'a str> {
    let mut values = Vec::new();
    for (at, word) in words.iter().enumerate() {
        match word.split_once('=') {
            Some((name, value)) if names.contains(&name) => values.push(value),
            None if names.contains(&word.as_str()) => {
                values.extend(words.get(at + 1).map(String::as_str))
            }
            _ => {}
        }
    }
    values
}

fn is_glob(word: &str) -> bool {
    word.contains(['*', '{'])
}

fn filled(survey: &Survey, words: &[String]) -> Vec<String> {
    words.iter().map(|word| word.replace("${workspace}", &survey.workspace.to_string())).collect()
}

fn environment(survey: &Survey, command: &Command) -> BTreeMap<String, String> {
    let mut env = command.env.clone();
    env.retain(|name, _| !DROPPED_VARIABLES.iter().any(|pattern| wildcard(pattern, name)));
    for value in env.values_mut() {
        *value = value.replace("${workspace}", &survey.workspace.to_string());
    }
    env
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn a_flag_is_dropped_with_its_value_in_either_spelling() {
        let given =
            words("--format json src --format=full --fix --fixable --cache-dir /a --strict");
        let kept = without_flags(&given, &["--format=", "--fix", "--cache-*="]);
        assert_eq!(kept, words("src --fixable --strict"));
        assert_eq!(values(&given, &["--format"]), ["json", "full"]);
    }

    #[test]
    fn only_the_words_that_a_shell_would_change_are_quoted() {
        assert_eq!(
            shell_words(&["--a=b".into(), "src/*.ts".into(), "it's".into()]),
            r"--a=b 'src/*.ts' 'it'\''s'"
        );
    }
}
