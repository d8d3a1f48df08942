//! Families, `insert`, `delete`, `actions`, `fix FILE` and moves of folders and symbols, on the
//! usual server of each main language.

use super::{Navigate, projects};
use crate::support::Sandbox;

/// Runs a command with `--apply`, which the project's checks must accept.
#[track_caller]
fn apply(sandbox: &Sandbox, command: &str) {
    sandbox.tell(&format!("{command} --apply")).assert_lacks(": error:");
    sandbox.lsphook(&["check"]).ok();
}

#[track_caller]
fn rename_a_family(sandbox: &Sandbox, method: &str, count: usize) {
    apply(sandbox, &format!("rename Square.{method} {method}2"));
    let renamed = sandbox.sh(&format!("grep -row {method}2 . | wc -l")).ok();
    assert_eq!(renamed.trim(), count.to_string());
}

/// `spare` is the definition of a function of that name.
#[track_caller]
fn insert_and_delete(sandbox: &Sandbox, file: &str, used: &str, spare: &str) {
    let before = sandbox.read(file);
    for side in ["--before", "--after"] {
        sandbox.run("lsphook", &["insert", file, used, side, "--apply"], spare).ok();
        let text = sandbox.read(file);
        let opening = format!("{used}(");
        assert_eq!(
            text.find(spare).unwrap() < text.find(&opening).unwrap(),
            side == "--before",
            "{text}"
        );
        assert_eq!(sandbox.json(&format!("delete {file} spare"))["status"], "preview");
        apply(sandbox, &format!("delete {file} spare"));
        assert_eq!(sandbox.read(file), before);
    }
    sandbox.refusal(&format!("delete {file} {used} --apply")).assert_has("still has");
}

/// Applies the first action whose title has the word, and takes it back.
#[track_caller]
fn act_and_undo(sandbox: &Sandbox, file: &str, line: u32, word: &str) {
    let before = sandbox.read(file);
    let offers = sandbox.json(&format!("actions {file}:{line}"));
    let is_wanted = |action: &&serde_json::Value| {
        action["title"].as_str().unwrap().to_lowercase().contains(word)
    };
    let wanted = offers["actions"].as_array().and_then(|all| all.iter().find(is_wanted));
    let number = &wanted.unwrap_or_else(|| panic!("no action to {word} in {offers:#}"))["number"];
    sandbox.tell(&format!("actions {file}:{line} --apply {number}")).assert_has("applied action");
    assert_ne!(sandbox.read(file), before);
    sandbox.tell("undo");
    assert_eq!(sandbox.read(file), before);
}

#[track_caller]
fn fix_a_file(sandbox: &Sandbox, file: &str, [good, bad]: [&str; 2]) {
    let before = sandbox.read(file);
    assert!(before.contains(good), "{before}");
    sandbox.write(file, before.replacen(good, bad, 1));
    apply(sandbox, &format!("fix {file}"));
    assert_eq!(sandbox.read(file), before);
}

#[test]
fn python() {
    let sandbox = Sandbox::new(projects::PYTHON).with_tools(&["pyright", "ruff"]);
    rename_a_family(&sandbox, "size", 4);
    insert_and_delete(&sandbox, "app/shapes.py", "area", "def spare() -> None:\n    pass\n");
    fix_a_file(&sandbox, "app/shapes.py", ["import math\n", "import os\nimport math\n"]);
    apply(&sandbox, "move total app/sums.py");
    sandbox.tell("definition total").assert_has("app/sums.py");
    apply(&sandbox, "move app geometry");
    assert!(sandbox.read("geometry/report.py").starts_with("from geometry.shapes import"));
}

#[test]
fn typescript() {
    let sandbox = Sandbox::new(projects::TYPESCRIPT)
        .with_typescript(5)
        .with_tools(&["typescript-language-server"]);
    rename_a_family(&sandbox, "size", 4);
    insert_and_delete(&sandbox, "src/shapes.ts", "area", "export function spare() {}\n");
    act_and_undo(&sandbox, "src/shapes.ts", 3, "extract");
    fix_a_file(
        &sandbox,
        "src/report.ts",
        ["import {", "import { total } from \"./shapes\";\nimport {"],
    );
    apply(&sandbox, "move total src/parts/sums.ts");
    sandbox.tell("definition total").assert_has("src/parts/sums.ts");
    apply(&sandbox, "move src/parts src/deep/parts");
    assert!(sandbox.read("src/deep/parts/sums.ts").contains("../../shapes"));
}

#[test]
fn go() {
    let sandbox = Sandbox::new(projects::GO).with_tools(&["gopls"]);
    rename_a_family(&sandbox, "Size", 4);
    insert_and_delete(&sandbox, "shapes/shapes.go", "Area", "func spare() {}\n");
    act_and_undo(&sandbox, "shapes/shapes.go", 11, "inline");
    fix_a_file(&sandbox, "shapes/shapes.go", ["import \"math\"\n\n", ""]);
    apply(&sandbox, "move Total shapes/sums.go");
    sandbox.tell("definition Total").assert_has("shapes/sums.go");
    apply(&sandbox, "move shapes internal/shapes");
    assert!(sandbox.read("report/report.go").contains("app/internal/shapes"));
}

#[test]
fn a_rename_in_go_covers_the_files_behind_a_tag() {
    let sandbox = Sandbox::new(
        "//- go.mod
        module app

        go 1.21
        //- all.go
        package app

        type Sizer interface{ Size() int }

        func Total(it Sizer) int { return it.Size() + unit() }
        //- plain.go
        //go:build !extra

        package app

        func unit() int { return 1 }
        //- extra.go
        //go:build extra

        package app

        type box struct{}
        type shoe struct{}

        func (box) Size() int { return unit() }
        func (shoe) Size(eu bool) {}
        func unit() int { return 2 }

        var boxed = Total(box{})",
    )
    .with_tools(&["gopls"]);
    assert_eq!(sandbox.places("references Total", "references"), ["all.go:5", "extra.go:12"]);
    apply(&sandbox, "rename plain.go unit step");
    apply(&sandbox, "rename Sizer.Size Extent");
    apply(&sandbox, "rename extra.go box crate");
    let tagged = sandbox.read("extra.go");
    for part in ["(crate) Extent() int { return step() }", "(shoe) Size(", "func step()"] {
        assert!(tagged.contains(part), "{part} is not in {tagged}");
    }
    apply(&sandbox, "rename extra.go step unit");
    assert!(sandbox.read("plain.go").contains("func unit()"));
}

#[test]
fn rust() {
    let sandbox = Sandbox::new(projects::RUST).with_tools(&["rust-analyzer", "rustfmt"]);
    rename_a_family(&sandbox, "size", 4);
    insert_and_delete(&sandbox, "src/shapes.rs", "area", "pub fn spare() {}\n");
    act_and_undo(&sandbox, "src/shapes.rs", 7, "inline");
    fix_a_file(&sandbox, "src/report.rs", ["let factor", "let mut factor"]);
    sandbox.refusal("move total src/report.rs --apply").assert_has("cannot move a symbol");
    sandbox.sh("mkdir src/shapes && mv src/shapes.rs src/shapes/mod.rs").ok();
    apply(&sandbox, "move src/shapes src/figures");
    assert!(sandbox.read("src/report.rs").starts_with("use crate::figures::"));
}

#[test]
fn cpp() {
    let sandbox = Sandbox::new(projects::CPP).with_tools(&["clangd"]);
    rename_a_family(&sandbox, "size", 5);
    insert_and_delete(&sandbox, "shapes.cpp", "area", "int spare() { return 1; }\n");
    act_and_undo(&sandbox, "shapes.cpp", 9, "extract");
    sandbox.write_all(
        "//- parts/unit.h\n#include \"../shapes.h\"\n//- unit.cpp\n#include \"parts/unit.h\"",
    );
    apply(&sandbox, "move parts deep/parts");
    assert_eq!(sandbox.read("unit.cpp"), "#include \"deep/parts/unit.h\"\n");
}

#[test]
fn the_projects_own_formatter_comes_before_the_servers() {
    let sandbox =
        Sandbox::new("//- .clang-format\nIndentWidth: 7\n//- a.c\nint f(void){int a=1;return a;}")
            .with_tools(&["clang-format", "python3"]);
    sandbox.tell("format a.c --apply").assert_has("with clang-format");
    assert!(sandbox.read("a.c").contains("\n       int a = 1;"));

    let sandbox = Sandbox::new(
        "//- package.json\n{}\n//- .prettierrc\n{\"semi\": false}\n//- a.ts\nexport const a=1;",
    )
    .with_tools(&["node"]);
    std::os::unix::fs::symlink(
        crate::support::tools_dir().join("web/node_modules"),
        sandbox.path("node_modules"),
    )
    .unwrap();
    sandbox.tell("format a.ts --apply").assert_has("with prettier");
    assert_eq!(sandbox.read("a.ts"), "export const a = 1\n");
}
