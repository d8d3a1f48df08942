//! The command reference.

use std::fs;

use clap::{Arg, Command, CommandFactory};
use lsphook::cli::Cli;

use super::assert_current;
use super::links::anchor;
use crate::support::{HOOKS, Sandbox, repository};

pub const PAGE: &str = "docs/commands.md";

#[test]
fn the_command_reference_is_current() {
    assert_current(PAGE, &reference());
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
