//! What an agent is told through the hooks, and the commands that look after the broker.

mod baselines;
mod budgets;
mod check;
mod commands;
mod compilers;
mod contexts;
mod contract;
mod dependents;
mod freshness;
mod halfway;
mod hidden;
mod history;
mod inference;
mod layout;
mod news;
mod packages;
mod pending;
mod portable;
mod property;
mod reports;
mod servers;
mod stop;
mod wrappers;
mod writers;

use crate::support::{Sandbox, Text};

const TSCONFIG: &str = r#"
//- package.json
{"name": "demo", "version": "0.1.0"}
//- tsconfig.json
{"compilerOptions": {"strict": true, "noEmit": true, "jsx": "preserve", "allowJs": true, "checkJs": true}}
"#;

/// A Python project under ty, which is the quickest real server.
fn python(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new(fixture).with_tools(&["ty"]);
    sandbox.write("pyproject.toml", "[project]\nname = \"demo\"\nversion = \"0.1.0\"\n");
    sandbox
}

/// A project under TypeScript 7. The fixture may bring its own `tsconfig.json`.
fn typescript(fixture: &str) -> Sandbox {
    Sandbox::new(&format!("{TSCONFIG}{}", fixture.trim_start_matches('\n'))).with_typescript(7)
}

/// The same under TypeScript 5 and one of the servers that wrap it.
fn typescript_5(server: &str, fixture: &str) -> Sandbox {
    Sandbox::new(&format!("{TSCONFIG}{}", fixture.trim_start_matches('\n')))
        .with_typescript(5)
        .with_tools(&[server])
}

fn go(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new(fixture).with_tools(&["gopls"]);
    sandbox.write("go.mod", "module demo\n\ngo 1.22\n");
    sandbox
}

/// A crate on a machine with cargo and no rust-analyzer.
fn rust(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new(fixture).with_tools(&["cargo"]);
    if !sandbox.path("Cargo.toml").exists() {
        let manifest = "[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
        sandbox.write("Cargo.toml", manifest);
    }
    sandbox
}

/// A C or C++ project whose compilation database lists each source file of the fixture.
fn clang(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new(fixture).with_tools(&["clangd"]);
    let files = fixture.lines().filter_map(|line| line.trim().strip_prefix("//- "));
    let entry = |file| {
        let command = format!("cc -Iinclude -c {file}");
        serde_json::json!({"directory": sandbox.project, "file": file, "command": command})
    };
    let entries: Vec<_> = files.filter(|file| !file.ends_with(".h")).map(entry).collect();
    sandbox.write("compile_commands.json", serde_json::to_string(&entries).unwrap());
    sandbox
}

/// Makes hooks give up soon, for a test that holds the answer back.
fn shorten_budgets(sandbox: &Sandbox) {
    sandbox.configure("[policy]\nwrite_budget_ms = 700\nread_budget_ms = 700");
}

fn restore_budgets(sandbox: &Sandbox) {
    sandbox.configure("[policy]\nwrite_budget_ms = 25000\nread_budget_ms = 25000");
}

/// How many errors the text says are fixed.
fn fixed_count(told: &Text) -> usize {
    let number_before = |(at, _)| told[..at].rsplit([' ', '(']).next()?.parse::<usize>().ok();
    told.match_indices(" earlier error").filter_map(number_before).sum()
}

/// `count` Python lines with one error each, all of one cause.
fn python_errors(prefix: &str, count: usize) -> String {
    (0..count).map(|n| format!("{prefix}{n}: int = \"text\"\n")).collect()
}
