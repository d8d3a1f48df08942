//! Moves of a symbol that would close an import cycle.

use super::Navigate;
use super::meaning::assert_stopped;
use crate::support::{Sandbox, Text};

#[test]
fn python_imports_in_a_function_what_would_close_a_cycle() {
    let fixture = r#"
        //- pyproject.toml
        [tool.ruff.lint]
        select = ["F", "I"]
        //- app/__init__.py
        //- app/core.py
        from __future__ import annotations

        STEP = 2


        class Box:
            def size(self) -> int:
                return measure(self) + Crate().depth


        class Crate(Box):
            depth = STEP


        USUAL: type[Box] = Box
        UNIT = 1


        def measure(box: Box) -> int:
            """In steps."""
            return STEP * UNIT if isinstance(box, Box) else 0


        def early(is_late: bool) -> int:
            return LATE if is_late else 0


        FIRST = early(False)
        LATE = 1
        //- app/tool.py
        WORDS = []


        def count() -> int:
            return len(WORDS)


        if __name__ == "__main__":
            WORDS.append("one")
            print(count())
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["ty", "ruff", "python3"]);
    sandbox.tell("move measure app/sizes.py --apply").assert_has("to avoid an import cycle");
    let expected = r#"
if TYPE_CHECKING:
    from app.core import Box


def measure(box: Box) -> int:
    """In steps."""
    from app.core import STEP, UNIT, Box

    return STEP *"#;
    Text(sandbox.read("app/sizes.py")).assert_has(expected);
    // A class needs its base at once, so it is the old module that waits.
    sandbox.tell("move Crate app/crates.py --apply");
    assert!(sandbox.read("app/core.py").contains("        from app.crates import Crate\n"));
    for first in ["core", "sizes", "crates"] {
        let script = format!("import app.{first}, app.core; print(app.core.Box().size())");
        assert_eq!(sandbox.sh(&format!("python3 -B -c '{script}'")).ok().trim(), "4");
    }
    sandbox.sh("ruff check -qn && ruff format -qn --check").ok();

    assert_stopped(&sandbox, "move early app/other.py", "import early", "import cycle");
    assert_stopped(&sandbox, "move count app/other.py", "import count", "import cycle");
}

#[test]
fn a_typescript_import_that_the_compiler_drops_closes_no_cycle() {
    let fixture = r#"
        //- tsconfig.json
        {"compilerOptions": {"strict": true, "noEmit": true, "module": "esnext", "moduleResolution": "bundler", "types": []}}
        //- limits.ts
        import { check } from "./checks";
        export const limit = check(undefined);
        //- checks.ts
        import { Store } from "./store";
        export function check(store?: Store): number { return store ? 1 : 0; }
        //- store.ts
        import { limit } from "./limits";
        export class Store { size(): number { return room(); } }
        export function room(): number { return limit; }
        "#;
    let project = |fixture: &str| {
        Sandbox::new(fixture).with_tools(&["typescript-language-server"]).with_typescript(5)
    };
    project(fixture).tell("move room room.ts --apply");
    let keeping = project(&fixture.replace("\"strict\"", "\"verbatimModuleSyntax\""));
    assert_stopped(&keeping, "move room room.ts", "room.ts", "import cycle");
}

#[test]
fn a_module_that_loads_on_demand_is_not_made_to_load_at_once() {
    let fixture = "
        //- app/__init__.py
        //- app/plots.py
        import tkinter


        def window() -> object:
            return tkinter.Tk()
        //- app/sums.py
        def double(number: int) -> int:
            return number * 2


        def unused() -> None:
            pass
        //- app/screen.py
        def show() -> object:
            from app.plots import window

            return window()
        //- app/main.py
        from app.screen import show
        from app.sums import double

        ACTIONS = [show, double]
    ";
    let sandbox = Sandbox::new(fixture).with_tools(&["ty", "python3"]);
    assert_stopped(&sandbox, "move double app/plots.py", "import window", "order");
    sandbox.tell("move unused app/plots.py --apply");
    // Nothing is gained by putting off a library that loads anyway.
    sandbox.write("app/screen.py", format!("import tkinter\n{}", sandbox.read("app/screen.py")));
    sandbox.tell("move double app/plots.py --apply");
}
