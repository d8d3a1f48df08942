//! Changes that lsphook writes, while its servers have the files.

use crate::hooks::FILES;
use crate::machine::Machine;

#[test]
fn a_rename_keeps_line_ends_and_can_be_undone() {
    for server in ["ty", "pyright"] {
        let machine = Machine::new(server, FILES).started();
        let before = machine.read("app/report.py");
        machine.lsphook(&["references", "app/shapes.py", "area"]).ok().assert_has("app/report.py");
        machine.lsphook(&["rename", "app/shapes.py", "area", "surface", "--apply"]).ok();
        assert_eq!(machine.read("app/report.py"), before.replace("area", "surface"));
        assert!(machine.read("app/shapes.py").starts_with("def surface(side: int) -> int:\r\n"));
        machine.lsphook(&["undo"]).ok();
        assert_eq!(machine.read("app/report.py"), before);
    }
}

#[test]
fn a_moved_file_takes_its_importers_along() {
    let machine = Machine::new("ty", FILES).started();
    let from = if cfg!(windows) { r"app\shapes.py" } else { "app/shapes.py" };
    machine.lsphook(&["move", from, "app/figures.py", "--apply"]).ok();
    assert!(machine.read("app/report.py").starts_with("from app.figures import area\n"));
    assert!(!machine.project.join("app/shapes.py").exists());
}
