//! The command reference comes from the commands, and the manual's links lead somewhere.
//! `LSPHOOK_BLESS=1` rewrites the reference.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Arg, Command, CommandFactory};
use lsphook::cli::Cli;

use crate::support::{Sandbox, repository};

const PAGE: &str = "docs/commands.md";
const START: &str = "<!-- Generated: LSPHOOK_BLESS=1 cargo test --test it manual -->\n";
const HOOKS: [&str; 5] = ["session-start", "on-read", "on-write", "on-stop", "session-end"];

/// The generated part runs to the end of the page.
#[test]
fn the_command_reference_is_current() {
    let file = repository().join(PAGE);
    let text = fs::read_to_string(&file).unwrap();
    let (prose, old) = text.split_once(START).expect("the page marks its generated part");
    let new = reference();
    if std::env::var_os("LSPHOOK_BLESS").is_some() {
        fs::write(file, format!("{prose}{START}{new}")).unwrap();
    } else {
        assert!(old == new, "{PAGE} is outdated. Run this test with LSPHOOK_BLESS=1.");
    }
}

/// The hooks parse their own arguments, so their part of the page is prose.
#[test]
fn the_hooks_command_lines_are_as_the_reference_gives_them() {
    let (sandbox, page) = (Sandbox::new(""), fs::read_to_string(repository().join(PAGE)).unwrap());
    for hook in HOOKS {
        let help = sandbox.run(hook, &["--help"], "").ok();
        let forms: Vec<_> =
            help.lines().filter_map(|it| it.split_once(&format!("{hook} ["))).collect();
        assert!(!forms.is_empty(), "no usage in:\n{help}");
        for (_, arguments) in forms {
            assert!(page.contains(&format!("HOOK [{arguments}\n")), "{PAGE} lacks [{arguments}");
        }
        assert!(page.contains(&format!("| `{hook}` |")), "{PAGE} lacks {hook}");
    }
}

fn reference() -> String {
    let mut top = Cli::command().disable_help_subcommand(true);
    top.build();
    let commands = below(&top);
    let mut text = "\n## All commands\n\n| Command | Does |\n|---|---|\n".to_owned();
    for command in &commands {
        let name = name_of(command);
        text += &format!("| [`{name}`](#{}) | {} |\n", anchor(name), cell(&about(command)));
    }
    text += "\n## Global options\n";
    text += &table(top.get_arguments().filter(|argument| argument.is_global_set()));
    for command in commands {
        let usage = command.clone().render_usage().to_string();
        let usage: Vec<_> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
        text += &format!("\n## {}\n\n{}.", name_of(command), about(command).trim_end_matches('.'));
        let aliases: Vec<_> = command.get_visible_aliases().collect();
        if !aliases.is_empty() {
            text += &format!(" Also `{}`.", aliases.join("`, `"));
        }
        text += &format!("\n\n```\n{}\n```\n", usage.join("\n"));
        text += &table(command.get_arguments().filter(|argument| !argument.is_global_set()));
    }
    text
}

/// Every visible subcommand, each before its own.
fn below(command: &Command) -> Vec<&Command> {
    let visible =
        command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help");
    visible.flat_map(|it| [it].into_iter().chain(below(it))).collect()
}

fn name_of(command: &Command) -> &str {
    command.get_bin_name().unwrap().trim_start_matches("lsphook ")
}

fn about(command: &Command) -> String {
    let about = command.get_about();
    about.unwrap_or_else(|| panic!("`{}` has no description", command.get_name())).to_string()
}

fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let shown = arguments.filter(|it| !it.is_hide_set() && it.get_id() != "help");
    let rows: String = shown.filter_map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

/// `None` where the usage line says all that there is.
fn row(argument: &Arg) -> Option<String> {
    let mut sentences = Vec::from_iter(argument.get_help().map(ToString::to_string));
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let values: Vec<_> = values.iter().map(|value| value.get_name()).collect();
        if !values.is_empty() {
            sentences.push(format!("One of `{}`", values.join("`, `")));
        }
        let defaults = argument.get_default_values().iter();
        sentences.extend(defaults.map(|value| format!("The default is {}", value.display())));
    }
    let short = argument.get_short().map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
    let meaning = cell(&sentences.join(". "));
    (!meaning.is_empty()).then(|| format!("| {short}`{argument}` | {meaning} |\n"))
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace('\n', " ")
}

#[test]
fn every_relative_link_leads_somewhere() {
    let mut pages = pages_under(&repository().join("docs"));
    pages.push(repository().join("README.md"));
    let (mut followed, mut broken) = (0, Vec::new());
    for page in pages {
        for link in links(&fs::read_to_string(&page).unwrap()) {
            followed += 1;
            if !leads_somewhere(&page, &link) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(followed > 0 && broken.is_empty(), "these links lead nowhere: {broken:#?}");
}

#[test]
fn a_link_to_a_missing_page_or_heading_is_noticed() {
    let text = "[a](commands.md#exit-codes) `[b](code)` [c](https://example.com) [d](gone.md 'D')\n\
                ```\n[e](fenced)\n```\n[f]: #gone\n";
    let page = repository().join(PAGE);
    let judged = links(text).into_iter().map(|link| (leads_somewhere(&page, &link), link));
    let expected = [(true, "commands.md#exit-codes"), (false, "gone.md"), (false, "#gone")];
    assert_eq!(judged.collect::<Vec<_>>(), expected.map(|(ok, link)| (ok, link.to_owned())));
}

fn pages_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| pages_under(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "md") => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}

/// The targets of inline links and of link definitions, less those with a scheme.
fn links(text: &str) -> Vec<String> {
    let mut links = Vec::new();
    for line in unfenced(text) {
        let line: String = line.split('`').step_by(2).collect();
        let defined = line.strip_prefix('[').and_then(|rest| Some(rest.split_once("]: ")?.1));
        let targets = line.split("](").skip(1).chain(defined);
        links.extend(targets.filter_map(|rest| rest.split([')', ' ']).next()).map(str::to_owned));
    }
    links.retain(|link| !link.contains(':'));
    links
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (path, fragment) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { page.to_owned() } else { page.parent().unwrap().join(path) };
    let has_heading = |text: String| {
        let mut headings = unfenced(&text).filter(|line| line.starts_with('#'));
        headings.any(|heading| anchor(heading.trim_start_matches('#')) == fragment)
    };
    target.canonicalize().is_ok_and(|it| it.starts_with(repository().canonicalize().unwrap()))
        && (fragment.is_empty()
            || target.extension().is_none_or(|extension| extension != "md")
            || fs::read_to_string(&target).is_ok_and(has_heading))
}

fn unfenced(text: &str) -> impl Iterator<Item = &str> {
    let mut fenced = false;
    text.lines().filter(move |line| {
        let is_fence = line.trim_start().starts_with("```");
        fenced ^= is_fence;
        !fenced && !is_fence
    })
}

/// As GitHub names a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim().chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}
