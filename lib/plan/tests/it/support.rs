//! What the tests and the example share: a caller of the crate, and a plan as text.

use std::collections::BTreeMap;
use std::fmt::Write;

use lsphook_model::path::AbsPath;
use lsphook_plan::{FailsBy, Plan, Request, Role, Sandbox, SkipKind, find};
use lsphook_workspace::platform::{Confinement, confining};

const CHECKS: &str = "actionlint, basedpyright, biome, black, cargo build, cargo check, cargo clippy, cargo doc, \
    cargo fmt, cargo test, clang-format, cmake, codespell, eslint, flake8, go build, go fmt, go mod tidy, go test, \
    go vet, gofmt, gofumpt, goimports, golangci-lint, isort, mvn, mypy, oxlint, prettier, pylint, pyright, ruff, \
    rustfmt, shellcheck, staticcheck, stylelint, svelte-check, tsc, tsgo, ty, typos, vue-tsc, xo";

/// The caller's variables, with the pinned tools first on the PATH.
pub fn variables() -> BTreeMap<String, String> {
    let variable = |name: &str| std::env::var(name).ok();
    let home = variable("HOME").expect("HOME is set");
    let tools = variable("LSPHOOK_TOOLS").unwrap_or(format!("{home}/.cache/lsphook-tools"));
    // prek would download uv if it did not find the one beside it.
    let path =
        format!("{tools}/bin:{}:{tools}/runners/bin", variable("PATH").expect("PATH is set"));
    BTreeMap::from([("HOME".into(), home), ("PATH".into(), path)])
}

/// Finds the plan, confined where the system can do that.
pub fn plan_of(workspace: &AbsPath, env: &BTreeMap<String, String>) -> Plan {
    let scratch = tempfile::tempdir().expect("a scratch folder can be made");
    let checks: Vec<Vec<&str>> =
        CHECKS.split(',').map(|check| check.split_whitespace().collect()).collect();
    let known_programs: Vec<String> = checks.iter().map(|check| check[0].to_owned()).collect();
    let is_check = |words: &[String]| {
        checks.iter().any(|check| words.len() >= check.len() && words[..check.len()] == check[..])
    };
    let rights =
        Confinement { readable: AbsPath::new("/").into_iter().collect(), ..Confinement::default() };
    find(&Request {
        workspace,
        scratch: &AbsPath::new(scratch.path()).expect("the path is absolute"),
        env,
        sandbox: if !confining(workspace).holds() {
            Sandbox::Trusted
        } else {
            Sandbox::Confined(rights)
        },
        is_check: &is_check,
        known_programs: &known_programs,
    })
}

/// One line for each command, and for each skipped step whose kind is not `hidden`.
pub fn render(plan: &Plan, hidden: &[SkipKind]) -> String {
    let mut text = String::new();
    for command in &plan.commands {
        let name = command.source.file.file_name().unwrap_or_default().display();
        let role = if command.role == Role::Check { "check" } else { "build" };
        write!(text, "{name}:{} {role}", command.source.line).unwrap();
        if !command.folder.as_os_str().is_empty() {
            write!(text, " in {}", command.folder.display()).unwrap();
        }
        text += ":";
        for (name, value) in &command.env {
            write!(text, " {name}={value}").unwrap();
        }
        write!(text, " {}", command.words.join(" ")).unwrap();
        if let Some(files) = &command.files {
            write!(text, " <{}>", files.include.join(" & ")).unwrap();
            for pattern in &files.exclude {
                write!(
                    text,
                    " <not {}>",
                    if pattern.contains("|png|") { "binary" } else { pattern }
                )
                .unwrap();
            }
        }
        if command.fails_by != FailsBy::Status {
            write!(text, " [{:?}]", command.fails_by).unwrap();
        }
        if command.programs.is_some() {
            text += " [own environment]";
        }
        if let Some(install) = &command.install {
            write!(text, " [needs {install}]").unwrap();
        }
        text += "\n";
    }
    for step in plan.skipped.iter().filter(|step| !hidden.contains(&step.kind)) {
        let name = step.source.file.file_name().unwrap_or_default().display();
        writeln!(
            text,
            "{name}:{} {:?}: {} ({})",
            step.source.line, step.kind, step.step, step.reason
        )
        .unwrap();
    }
    text
}
