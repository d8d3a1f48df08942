//! The command reference.

use std::collections::BTreeSet;
use std::fs;

use clap::{Arg, Command, CommandFactory};
use lsphook::cli::Cli;

use super::assert_current;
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
    let mut text = "\n## All commands\n\n| `lsphook ...` | Does |\n|---|---|\n".to_owned();
    text.extend(commands.iter().map(|it| summary(it)));
    text += "\n## Arguments\n";
    text += "\nEvery command takes these options.\n";
    text += &table(top.get_arguments().filter(|it| it.is_global_set()).filter_map(row));
    let all_rows = Vec::from_iter(commands.iter().flat_map(|it| own_rows(it)));
    let is_common = |row: &String| all_rows.iter().filter(|it| *it == row).count() > 2;
    text += "\nThese arguments mean the same wherever a command takes them.\n";
    text += &table(BTreeSet::from_iter(all_rows.iter().cloned()).into_iter().filter(is_common));
    text += "\nThe rest belong to one or two commands.\n";
    text += "\n| Command | Argument | Meaning |\n|---|---|---|\n";
    let mut done = BTreeSet::new();
    for row in all_rows.iter().filter(|row| !is_common(row) && done.insert(*row)) {
        let takers = commands.iter().filter(|it| own_rows(it).any(|own| own == *row));
        text += &format!("| `{}` {row}", Vec::from_iter(takers.map(|it| name_of(it))).join("`, `"));
    }
    text
}

fn summary(command: &Command) -> String {
    let usage = command.clone().render_usage().to_string().replace(" [OPTIONS]", "");
    let forms = usage.lines().filter_map(|line| Some(line.split_once("lsphook ")?.1));
    let mut does = about(command).trim_end_matches('.').to_owned();
    let aliases: Vec<_> = command.get_visible_aliases().collect();
    if !aliases.is_empty() {
        does += &format!(". Also `{}`", aliases.join("`, `"));
    }
    format!("| `{}` | {} |\n", cell(&Vec::from_iter(forms).join("`, `")), cell(&does))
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

fn own_rows(command: &Command) -> impl Iterator<Item = String> {
    command.get_arguments().filter(|argument| !argument.is_global_set()).filter_map(row)
}

fn table(rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.collect();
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
    let is_shown = !argument.is_hide_set() && argument.get_id() != "help";
    (is_shown && !meaning.is_empty()).then(|| format!("| {short}`{argument}` | {meaning} |\n"))
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace('\n', " ")
}
