//! What the agent is told.

use lsphook_workspace::platform::native_spelling;
use serde_json::json;

use crate::machine::Machine;

pub const FILES: &[(&str, &str)] = &[
    ("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\n"),
    ("app/__init__.py", ""),
    ("app/shapes.py", "def area(side: int) -> int:\r\n    return side * side\r\n"),
    ("app/report.py", "from app.shapes import area\n\nTOTAL = area(2)\n"),
    ("app/old.py", "OLD: int = 'wrong from the start'\n"),
];

fn assert_tells_what_an_edit_breaks_elsewhere(server: &str) {
    let machine = Machine::new(server, FILES).started();
    let told = machine.edit("app/shapes.py", "side: int", "side: int, unit: str");
    told.assert_errors(&["app/report.py:3"]);
    machine.stop().assert_errors(&["app/report.py:3"]);
    machine.edit("app/report.py", "(2)", "(2, 'm')").assert_errors(&[]).assert_has("fixed");
    machine.stop().assert_errors(&[]).assert_lacks("not checked");
}

#[test]
fn ty_tells_what_an_edit_breaks_elsewhere() {
    assert_tells_what_an_edit_breaks_elsewhere("ty");
}

/// On Windows it starts through a `.cmd` shim, and spells a drive as `c%3A`.
#[test]
fn pyright_tells_what_an_edit_breaks_elsewhere() {
    assert_tells_what_an_edit_breaks_elsewhere("pyright");
}

#[test]
fn ruff_holds_the_turn_in_a_project_that_configures_it() {
    let files = [FILES, &[("ruff.toml", "lint.select = ['F']\n")]].concat();
    let machine = Machine::new("ty", &files).started();
    machine.edit("app/report.py", "from", "import os\nfrom");
    machine.stop().assert_line(&["app/report.py:1:8", "F401"]);
    machine.edit("app/report.py", "import os\n", "");
    machine.stop().assert_lacks("app/report.py:");
}

#[test]
fn a_powershell_command_is_told_what_it_broke_and_what_it_showed() {
    let machine = Machine::new("ty", FILES).started();
    let removal = json!({"command": r"Remove-Item app\shapes.py"});
    let remove = || std::fs::remove_file(machine.project.join("app/shapes.py")).unwrap();
    machine.call("PowerShell", removal, remove).assert_errors(&["app/report.py:1"]);
    let reading = json!({"command": r"Get-Content -Path .\app\old.py | Select-Object -First 5"});
    machine.call("PowerShell", reading, || {}).assert_has("app/old.py:1");
}

#[test]
fn a_file_is_one_file_however_a_tool_spells_it() {
    let machine = Machine::new("ty", FILES).started();
    let file = machine.project.join("app/report.py");
    let native = native_spelling(&file);
    let mut spellings = vec![file.to_string(), native.replace("report.py", "../app/report.py")];
    if cfg!(windows) {
        spellings.extend([native.to_lowercase(), native.to_uppercase(), format!(r"\\?\{native}")]);
    }
    for spelling in spellings {
        machine.edit_as(&spelling, "(2)", "('2')").assert_errors(&["app/report.py:3"]);
        machine.edit("app/report.py", "('2')", "(2)").assert_has("fixed");
    }
}

/// The old state is checked in a private checkout, whose paths must be turned back.
#[test]
fn check_since_tells_new_errors_from_old_ones() {
    let machine = Machine::new("ty", FILES);
    machine.write("app/report.py", "from app.shapes import volume\n");
    let checked = machine.lsphook(&["check", "--since", "HEAD"]).assert_code(1);
    checked.stdout.assert_errors(&["app/report.py:1"]);
    machine.lsphook(&["check"]).stdout.assert_errors(&["app/old.py:1", "app/report.py:1"]);
}

#[test]
fn a_check_that_runs_in_a_copy_names_the_real_files() {
    let machine = Machine::new("ty", FILES);
    // Given a path outside its folder, ruff prints the whole of it, with the drive.
    machine.configure(
        "[checks.in-copy]\n\
         command = ['ruff', 'check', '--no-cache', '--select=F', '--output-format=pylint', '${workspace}']\n\
         extensions = ['py']\n\
         in_copy = true\n",
    );
    let machine = machine.started();
    machine.edit("app/report.py", "from", "import os\nfrom");
    machine.stop().assert_errors(&["app/report.py:1"]).assert_lacks("scratch");
}

#[test]
fn what_git_brings_is_not_the_agents() {
    let machine = Machine::new("ty", FILES);
    machine.git(&["checkout", "-q", "-b", "other"]);
    machine.write("app/theirs.py", "THEIRS: int = 'wrong'\n");
    machine.git(&["add", "-A"]);
    machine.git(&["commit", "-q", "-m", "theirs"]);
    machine.git(&["checkout", "-q", "-"]);
    let machine = machine.started();
    let checkout = || machine.git(&["checkout", "-q", "other"]);
    machine.call("Bash", json!({"command": "git checkout other"}), checkout).assert_errors(&[]);
    machine.stop().assert_errors(&[]);
}
