//! Which of a folder's files are scripts, and how each kind is read.

use std::collections::VecDeque;
use std::sync::LazyLock;

use lsphook_model::path::AbsPath;
use regex::Regex;

use super::{Line, Passage, places, shell, steps, wrappers};
use crate::survey::Survey;
use lsphook_workspace::config::read_text;

const RECIPES: &[&str] = &["GNUmakefile", "Justfile", "Makefile", "justfile"];
#[rustfmt::skip]
const FILES: &[&str] = &[
    ".gitlab-ci.yml", ".travis.yml", "Taskfile.yaml", "Taskfile.yml", "azure-pipelines.yml",
    "bitbucket-pipelines.yml", "hatch.toml", "mise.toml", "noxfile.py", "package.json", "pixi.toml",
    "pyproject.toml", "tasks.py", "tox.ini", "tox.toml",
];
const FOLDERS: &[&str] = &[".ci", ".circleci", ".github/workflows", "ci", "scripts"];
const FILES_PER_FOLDER: usize = 40;
const HOOKS: &str = ".pre-commit-config.yaml";
/// The name of a script may follow these.
const SHELLS: &[&str] = &[".", "bash", "exec", "sh", "source"];

pub fn read(survey: &Survey, folder: &AbsPath) -> Vec<Line> {
    let mut known = scripts_in(survey, folder);
    let mut unread = VecDeque::from_iter(known.iter().map(|it| (it.clone(), folder.clone())));
    let mut all = Vec::new();
    while let Some((script, start)) = unread.pop_front() {
        if survey.watch(&script).is_none() {
            continue;
        }
        for line in lines(&script, passages(survey, &script, &start)) {
            let called = called_script(&line).filter(|it| it.starts_with(&survey.workspace));
            if let Some(called) = called.filter(|it| !known.contains(it)) {
                known.push(called.clone());
                unread.push_back((called, line.folder.clone()));
            }
            all.push(line);
        }
    }
    let hooks = folder.join(HOOKS);
    if survey.has(folder, HOOKS) && survey.watch(&hooks).is_some() {
        let is_manual = all.iter().flat_map(|it| &it.words).any(|it| it.contains("--hook-stage"));
        let document = survey.document(&hooks);
        all.extend(lines(&hooks, wrappers::of_hooks(&document, folder, &survey.config, is_manual)));
    }
    all
}

fn scripts_in(survey: &Survey, folder: &AbsPath) -> Vec<AbsPath> {
    let is_here = |path: &&&str| path.split('/').next().is_some_and(|top| survey.has(folder, top));
    let is_script = |name: &&String| {
        !name.contains('.') || [".sh", ".yml", ".yaml"].iter().any(|it| name.ends_with(it))
    };
    let files = FILES.iter().chain(RECIPES).filter(is_here);
    let mut scripts = Vec::from_iter(files.map(|it| folder.join(it)));
    for inner in FOLDERS.iter().filter(is_here).map(|it| folder.join(it)) {
        let names = survey.listing(&inner);
        let names = names.iter().filter(is_script).take(FILES_PER_FOLDER);
        scripts.extend(names.map(|it| inner.join(it)));
    }
    scripts
}

fn called_script(line: &Line) -> Option<AbsPath> {
    let only_leads =
        |word: &str| SHELLS.contains(&word) || word.contains('=') || word.starts_with('-');
    let program = line.words.iter().find(|word| !only_leads(word))?;
    (line.is_command && program.ends_with(".sh")).then(|| line.folder.join(program))
}

fn passages(survey: &Survey, script: &AbsPath, folder: &AbsPath) -> Vec<Passage> {
    let text = || read_text(script).unwrap_or_default().replace('\r', "");
    let extension = script.extension().and_then(|it| it.to_str());
    let mut passages = match extension {
        Some("json" | "toml" | "yaml" | "yml") if !survey.document(script).is_null() => {
            steps::read(&survey.document(script), folder, &survey.config)
        }
        Some("ini") => vec![Passage::command(tox_commands(&text()), folder)],
        Some("py") => vec![Passage::command(python_commands(&text()), folder)],
        _ => vec![Passage::command(text(), folder)],
    };
    if matches!(extension, Some("ini" | "toml")) {
        passages.iter_mut().for_each(|it| it.text = places::with_default_arguments(&it.text));
    }
    passages
}

fn lines(script: &AbsPath, passages: Vec<Passage>) -> Vec<Line> {
    let (mut lines, is_recipe) = (Vec::new(), RECIPES.iter().any(|name| script.ends_with(name)));
    for Passage { text, folder, is_command, selection } in passages {
        for shell::Command { folder, words } in shell::commands(&text, &folder, is_recipe) {
            let (script, selection) = (script.clone(), selection.clone());
            lines.push(Line { script, folder, words, is_command, selection });
        }
    }
    lines
}

/// The values of `commands`, less the conditions before them, as in `py3-types: mypy`.
fn tox_commands(text: &str) -> String {
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^commands[[:word:]]* *=(.*(?:\n[ \t#].*|\n$)*)").expect("it is valid")
    });
    // A command that starts with a dash may fail.
    static LEAD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[ \t]*(?:[[:word:]!,{}.-]+: |- .*)").expect("it is valid")
    });
    let values = VALUE.captures_iter(text).map(|it| LEAD.replace_all(&it[1], "").into_owned());
    Vec::from_iter(values).join("\n")
}

/// What each call of a `run` method is given. An argument that is no plain text becomes a variable.
fn python_commands(text: &str) -> String {
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\.run\(((?:[^()]|\([^()]*\))*)\)").expect("it is valid"));
    static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"#.*|f?"([^"]*)"|f?'([^']*)'|([^\s,][^,]*)"#).expect("it is valid")
    });
    let command = |call: regex::Captures<'_>| {
        let words = ARGUMENT.captures_iter(&call[1]).filter_map(|it| {
            it.get(1).or(it.get(2)).map(|text| text.as_str()).or(it.get(3).map(|_| "$_"))
        });
        Vec::from_iter(words).join(" ")
    };
    Vec::from_iter(CALL.captures_iter(text).map(command)).join("\n")
}
