//! Each `console` block of the manual shows what its commands really print. A page's blocks run in
//! their order, in one fresh copy of `docs/shapes`.

use std::fs;

use crate::support::{Sandbox, repository};

const OPENING: &str = "```console\n";
const PROMPT: &str = "$ ";

macro_rules! pages {
    ($($test:ident: $page:literal,)*) => {
        const PAGES: &[&str] = &[$($page),*];
        $(#[test]
        fn $test() {
            assert_examples_are_real($page);
        })*
    };
}

pages! {
    blame: "blame.md",
    checks: "checks.md",
    commands: "commands.md",
    configuration: "configuration.md",
    harnesses: "harnesses.md",
    install: "install.md",
    languages: "languages.md",
    limits: "limits.md",
    navigation: "navigation.md",
    plan: "plan.md",
    reports: "reports.md",
    security: "security.md",
    troubleshooting: "troubleshooting.md",
    tutorial: "tutorial.md",
    work_trees: "work-trees.md",
}

#[test]
fn no_other_page_has_an_example() {
    for entry in fs::read_dir(repository().join("docs")).unwrap().flatten() {
        let has_example = fs::read_to_string(entry.path()).is_ok_and(|text| text.contains(OPENING));
        let name = entry.file_name().into_string().unwrap();
        assert_eq!(has_example, PAGES.contains(&name.as_str()), "{name}");
    }
}

fn assert_examples_are_real(page: &str) {
    let sandbox = Sandbox::new("").with_tools(&["lsphook", "ty", "ruff", "python3"]);
    let project = repository().join("docs/shapes/.");
    sandbox.sh(&format!("cp -r '{}' .", project.display())).ok();
    let sandbox = sandbox.with_git();

    let file = repository().join("docs").join(page);
    let text = fs::read_to_string(&file).unwrap();
    let mut pieces = text.split(OPENING);
    let mut real = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (block, prose) = piece.split_once("```").unwrap();
        real += OPENING;
        for command in block.lines().filter_map(|line| line.strip_prefix(PROMPT)) {
            real += &format!("{PROMPT}{command}\n{}", output_of(&sandbox, command));
        }
        real += &format!("```{prose}");
    }
    if std::env::var_os("LSPHOOK_BLESS").is_some() {
        fs::write(file, real).unwrap();
    } else {
        assert!(real == text, "{page} is outdated. LSPHOOK_BLESS=1 would make it:\n{real}");
    }
}

/// With the sandbox's folders as a user's would be, and with each duration the same.
fn output_of(sandbox: &Sandbox, command: &str) -> String {
    let mut printed = sandbox.sh(&format!("exec 2>&1; {command}")).stdout.to_string();
    for (folder, name) in [
        (&sandbox.project, "~/shapes"),
        (&sandbox.bin, "~/.local/bin"),
        (&sandbox.home, "~"),
        (&sandbox.root, "~"),
    ] {
        printed = printed.replace(folder.to_str().unwrap(), name);
    }
    let mut output = String::new();
    for line in printed.lines() {
        match line.rsplit_once(" (") {
            Some((start, time)) if time.ends_with(" s)") => output += &format!("{start} (0.1 s)\n"),
            _ => output += &format!("{line}\n"),
        }
    }
    output
}
