use serde_json::json;

use super::{assert_holds, assert_holds_for, without_server};
use crate::support::{Claude, Sandbox};

fn project(tool: &str, table: &str) -> Sandbox {
    let sandbox = Sandbox::new("//- shapes.py\ndef area(w: int) -> int:\n    return 1");
    let code = |source: [&str; 2]| json!({"cell_type": "code", "execution_count": null, "metadata": {}, "outputs": [], "source": source});
    let cells = [
        json!({"cell_type": "markdown", "metadata": {}, "source": ["# Title"]}),
        code(["%matplotlib inline\n", "from shapes import area"]),
        code(["old: int = 'text'\n", "print(area(2))"]),
    ];
    let metadata = json!({"language_info": {"name": "python"}});
    let notebook =
        json!({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4});
    sandbox.write("n.ipynb", serde_json::to_string_pretty(&notebook).unwrap());
    sandbox.write("pyproject.toml", format!("[project]\nname = 'demo'\nversion = '1'\n{table}\n"));
    sandbox.with_tools(&[tool, "python3"])
}

fn place(sandbox: &Sandbox) -> String {
    let line = sandbox.read("n.ipynb").lines().position(|line| line.contains("area(2)"));
    format!("n.ipynb:{}", line.unwrap() + 1)
}

fn assert_cell_is_named(sandbox: &Sandbox) {
    let held = assert_holds(sandbox, ["n.ipynb", "area(2)", "area(gone)"], &[&place(sandbox)]);
    held.assert_line(&[&format!("{}:21: ", place(sandbox)), "cell 3, line 2: "]);
    assert_eq!(held.errors().len() + held.warnings().len(), 1, "{held}");
}

fn assert_module_reaches_it(sandbox: &Sandbox) {
    let (agent, edit) = (sandbox.agent(Claude).started(), ["shapes.py", "w: int", "w: str"]);
    assert_holds_for(&agent, edit, &[&place(sandbox)]).assert_has("cell 3, line 2: ");
}

#[test]
fn a_server_that_knows_no_notebooks_checks_them() {
    let sandbox = project("pyright", "");
    assert_cell_is_named(&sandbox);
    assert_module_reaches_it(&sandbox);
}

#[test]
fn a_server_and_its_check_agree_on_the_cell() {
    assert_cell_is_named(&project("ty", "[tool.ty]"));
}

#[test]
fn each_type_checkers_command_names_the_cell() {
    for tool in ["ty", "pyrefly", "basedpyright"] {
        let lenient = if tool == "basedpyright" { "typeCheckingMode = 'standard'" } else { "" };
        let sandbox = without_server(project(tool, &format!("[tool.{tool}]\n{lenient}")), tool);
        assert_cell_is_named(&sandbox);
        if tool == "ty" {
            assert_module_reaches_it(&sandbox);
        }
    }
}

#[test]
fn ruff_names_the_cell() {
    let sandbox = project("ruff", "[tool.ruff.lint]\nselect = ['F']");
    assert_cell_is_named(
        &["pyright", "basedpyright", "ty", "pyrefly"].into_iter().fold(sandbox, without_server),
    );
    // One mistake is told once, though a type checker finds it too.
    assert_cell_is_named(&project("ruff", "[tool.ruff.lint]\nselect = ['F']").with_tools(&["ty"]));
}

#[test]
fn a_notebook_is_as_large_as_its_code_and_not_as_its_pictures() {
    for tool in ["ty", "pyright"] {
        let sandbox = project(tool, &format!("[tool.{tool}]"));
        let picture = json!({"output_type": "display_data", "metadata": {}, "data": {"image/png": "A".repeat(3 << 20)}});
        let outputs = format!("\"outputs\": [\n{picture}\n]");
        sandbox.write("n.ipynb", sandbox.read("n.ipynb").replace("\"outputs\": []", &outputs));
        assert_module_reaches_it(&sandbox);
    }
}
