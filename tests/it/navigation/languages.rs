//! Every command on each real server.

use super::{Navigate, places, projects};
use crate::support::Sandbox;

/// How one of the `projects` spells things.
struct Project {
    fixture: &'static str,
    /// `area`, `total`, `describe` and `size`.
    names: [&'static str; 4],
    library_function: &'static str,
    keyword: &'static str,
    /// The files that define and use `area`.
    files: [&'static str; 2],
    moved: &'static str,
    /// The new `Square.size`, as an agent would write it: not indented.
    method: &'static str,
    /// A line to add to the using file, and how the formatter writes it.
    untidy: [&'static str; 2],
}

const NAMES: [&str; 4] = ["area", "total", "describe", "size"];

const PYTHON: Project = Project {
    fixture: projects::PYTHON,
    names: NAMES,
    library_function: "math.floor",
    keyword: "lambda",
    files: ["app/shapes.py", "app/report.py"],
    moved: "app/geometry/flat.py",
    method: "def size(self) -> float:\n    return 55\n",
    untidy: ["SIDES=[1,2 ]", "SIDES = [1, 2]"],
};

const TYPESCRIPT: Project = Project {
    fixture: projects::TYPESCRIPT,
    names: NAMES,
    library_function: "Math.floor",
    keyword: "typeof",
    files: ["src/shapes.ts", "src/report.ts"],
    moved: "src/geometry/flat.ts",
    method: "size(): number {\n  return 55;\n}\n",
    untidy: ["export const sides=[1,2];", "export const sides = [1, 2];"],
};

const GO: Project = Project {
    fixture: projects::GO,
    names: ["Area", "Total", "Describe", "Size"],
    library_function: "math.Floor",
    keyword: "chan",
    files: ["shapes/shapes.go", "report/report.go"],
    moved: "geometry/flat.go",
    method: "func (s *Square) Size() float64 {\n\treturn 55\n}\n",
    untidy: ["var Sides=[]int{1,2}", "var Sides = []int{1, 2}"],
};

const RUST: Project = Project {
    fixture: projects::RUST,
    names: NAMES,
    library_function: "f64::floor",
    keyword: "impl",
    files: ["src/shapes.rs", "src/report.rs"],
    moved: "src/report/flat.rs",
    method: "fn size(&self) -> f64 {\n    55.0\n}\n",
    untidy: ["pub const SIDES:[u8;2]=[1,2];", "pub const SIDES: [u8; 2] = [1, 2];"],
};

const CPP: Project = Project {
    fixture: projects::CPP,
    names: NAMES,
    library_function: "atoi",
    keyword: "template",
    files: ["shapes.cpp", "report.cpp"],
    moved: "geometry/flat.cpp",
    method: "int Square::size() const {\n  return 55;\n}\n",
    untidy: ["int sides[]={1,2};", "int sides[] = {1, 2};"],
};

fn tour(sandbox: &Sandbox, project: &Project, lacking: &[&str]) {
    look_ups(sandbox, project);
    relations(sandbox, project, lacking);
    refusals(sandbox, project);
    changes(sandbox, project);
}

/// The `file:line` of the first line that holds `text`.
fn place(sandbox: &Sandbox, file: &str, text: &str) -> String {
    let line = sandbox.read(file).lines().position(|line| line.contains(text)).unwrap();
    format!("{file}:{}", line + 1)
}

fn look_ups(sandbox: &Sandbox, project: &Project) {
    let ([area, total, _, size], [home, user]) = (project.names, project.files);
    let definition = place(sandbox, home, &format!("{area}("));
    let call = place(sandbox, user, &format!("{area}(2"));

    let cold = sandbox.json(&format!("references {area}"));
    assert_eq!(cold, sandbox.json(&format!("references {user} {area}")));
    let found = places(&cold["references"]);
    assert!(found[0] == definition && found.contains(&call), "{cold:#}");
    assert_eq!(
        (cold["count"].as_u64(), &cold["complete"]),
        (Some(found.len() as u64), &true.into())
    );
    let reasons = cold["leftovers"].as_array().unwrap().iter().map(|entry| &entry["reason"]);
    assert!(
        reasons.clone().any(|entry| entry == "string")
            && reasons.clone().any(|entry| entry == "comment")
    );

    let shown = sandbox.tell(&format!("definition {user} {area}"));
    shown.assert_line(&[&format!("{definition}: "), "width"]).assert_has("width * height");
    sandbox.tell(&format!("hover {area}")).assert_line(&["    ", "height"]);
    let library = sandbox.json(&format!("definition {}", project.library_function));
    assert!(library["definitions"][0]["file"].as_str().unwrap().starts_with('/'), "{library:#}");
    assert!(sandbox.places("symbols ARE", "symbols").contains(&definition));
    let outline = sandbox.tell(&format!("outline {home}"));
    outline.assert_has(&definition).assert_has(total).assert_lacks("return");

    let ambiguous = sandbox.json(&format!("definition {size}"));
    let candidates = ambiguous["error"]["data"]["candidates"].as_array().unwrap();
    assert_eq!(candidates.len(), 3, "{ambiguous:#}");
    for (candidate, expected) in candidates.iter().zip(places(&candidates[..].into())) {
        let target = candidate["target"].as_str().unwrap();
        assert_eq!(sandbox.places(&format!("definition {target}"), "definitions")[0], expected);
    }
}

fn relations(sandbox: &Sandbox, project: &Project, lacking: &[&str]) {
    let [area, total, describe, size] = project.names;
    let method = format!("Shape.{size}");
    let expected = [
        ("callers", area, [describe, total]),
        ("callees", describe, [area, size]),
        ("implementations", "Shape", ["Square", "Circle"]),
        ("implementations", &method, ["Square", "Circle"]),
        ("subtypes", "Shape", ["Square", "Circle"]),
        ("supertypes", "Square", ["1 supertype", "Shape"]),
    ];
    for (verb, target, [first, second]) in expected {
        let command = format!("{verb} {target}");
        if lacking.contains(&verb) {
            sandbox.refusal(&command).assert_has("does not support");
        } else {
            sandbox.tell(&command).assert_has(first).assert_has(second);
        }
    }
}

fn refusals(sandbox: &Sandbox, project: &Project) {
    let ([area, total, ..], [_, user]) = (project.names, project.files);
    let rename = |new: &str| sandbox.refusal(&format!("rename {area} {new} --apply"));
    rename("2d").assert_has("not a valid name");
    rename(project.keyword).assert_has("keyword");
    rename(total).assert_has("collide");
    if sandbox.read(user).contains("factor") {
        rename("factor").assert_has("collide").assert_has(&place(sandbox, user, "factor"));
    }
    sandbox.refusal(&format!("rename {} mine", project.library_function)).assert_has("library");
}

fn changes(sandbox: &Sandbox, project: &Project) {
    let ([area, _, _, size], [home, user]) = (project.names, project.files);
    let new = format!("{area}2");
    let before = sandbox.read(user);
    let preview = sandbox.json(&format!("rename {area} {new}"));
    assert_eq!((&preview["status"], &sandbox.read(user)), (&"preview".into(), &before));
    let applied = sandbox.json(&format!("rename {user} {area} {new} --apply"));
    assert_eq!((&applied["status"], &applied["changes"]), (&"applied".into(), &preview["changes"]));
    assert_eq!(applied["diagnostics"], serde_json::json!([]), "{applied:#}");
    let renamed = before.replace(area, &new).replace(&format!("😀 {new}"), &format!("😀 {area}"));
    assert_eq!(sandbox.read(user), renamed);
    let references = sandbox.places(&format!("references {new}"), "references");
    assert!(references.contains(&place(sandbox, user, &format!("{new}(2"))), "{references:?}");

    let before = sandbox.read(home);
    let target = format!("Square.{size}");
    sandbox.run("lsphook", &["replace", &target, "--apply"], project.method).ok();
    assert_eq!(sandbox.read(home), before.replace("return 4", "return 55").replace("4.0", "55.0"));

    let [untidy, tidy] = project.untidy;
    sandbox.write(user, format!("{renamed}{untidy}\n"));
    sandbox.tell(&format!("format {user} --apply"));
    assert!(sandbox.read(user).ends_with(&format!("\n{tidy}\n")), "{}", sandbox.read(user));

    sandbox.tell(&format!("move {home} {} --apply", project.moved)).assert_lacks(": error:");
    assert!(!sandbox.path(home).exists());
    sandbox.lsphook(&["check"]).ok();
    let found = sandbox.places(&format!("definition {user} {new}"), "definitions");
    assert!(found[0].starts_with(project.moved), "{found:?}");
}

/// Spoils the using file, and has the first fix restore it.
fn fix(sandbox: &Sandbox, file: &str, good: &str, bad: &str) {
    let before = sandbox.read(file);
    let at = place(sandbox, file, good);
    sandbox.write(file, before.replacen(good, bad, 1));
    sandbox.tell(&format!("fix {at}")).assert_line(&["1. "]).assert_line(&["  + ", good]);
    sandbox.refusal(&format!("fix {at} --apply 99")).assert_has("no fix 99");
    sandbox.tell(&format!("fix {at} --apply 1")).assert_has("applied fix 1");
    assert_eq!(sandbox.read(file), before);
    sandbox.refusal(&format!("fix {at}")).assert_has("no error or warning");
}

#[test]
fn pyright() {
    let sandbox = Sandbox::new(PYTHON.fixture).with_tools(&["pyright", "ruff"]);
    tour(&sandbox, &PYTHON, &[]);
    fix(&sandbox, "app/report.py", "import Square, area2", "import Square, area2, total");
}

#[test]
fn basedpyright() {
    let sandbox = Sandbox::new(PYTHON.fixture).with_tools(&["basedpyright", "ruff"]);
    tour(&sandbox, &PYTHON, &[]);
}

#[test]
fn ty() {
    let sandbox = Sandbox::new(PYTHON.fixture).with_tools(&["ty", "ruff"]);
    sandbox.write("app/__init__.py", "from .shapes import area as area\n");
    fix(&sandbox, "app/report.py", "import Square, area", "import Square, area, total");
    tour(&sandbox, &PYTHON, &[]);
}

#[test]
fn typescript_language_server() {
    let sandbox = Sandbox::new(TYPESCRIPT.fixture).with_tools(&["typescript-language-server"]);
    tour(&sandbox, &TYPESCRIPT, &[]);
    fix(&sandbox, "src/report.ts", "* factor", "* factorr");
}

#[test]
fn vtsls() {
    let sandbox = Sandbox::new(TYPESCRIPT.fixture).with_tools(&["vtsls"]);
    tour(&sandbox, &TYPESCRIPT, &[]);
    fix(&sandbox, "src/report.ts", "* factor", "* factorr");
}

#[test]
fn typescript_7() {
    tour(&Sandbox::new(TYPESCRIPT.fixture).with_typescript(7), &TYPESCRIPT, &[]);
}

#[test]
fn gopls() {
    tour(&Sandbox::new(GO.fixture).with_tools(&["gopls"]), &GO, &[]);
}

#[test]
fn rust_analyzer() {
    let sandbox = Sandbox::new(RUST.fixture).with_tools(&["rust-analyzer", "rustfmt"]);
    tour(&sandbox, &RUST, &["supertypes"]);
    fix(&sandbox, "src/report.rs", "* factor", "* factorr");
    sandbox
        .tell("rename src/report.rs flat level --apply")
        .assert_has("flat.rs -> src/report/level.rs");
    sandbox.lsphook(&["check"]).ok();
}

#[test]
fn clangd() {
    let sandbox = Sandbox::new(CPP.fixture).with_tools(&["clangd"]);
    tour(&sandbox, &CPP, &[]);
    fix(&sandbox, "report.cpp", "* factor", "* factorr");
}
