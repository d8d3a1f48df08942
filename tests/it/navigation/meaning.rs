//! A change keeps what the program does and leaves nothing to clean up, or names what stops it.

use super::Navigate;
use crate::support::Sandbox;

#[track_caller]
pub fn assert_stopped(sandbox: &Sandbox, command: &str, place: &str, label: &str) {
    sandbox.ask(&format!("{command} --apply")).assert_code(1).all().assert_line(&[place, label]);
}

#[test]
fn a_python_move_leaves_imports_that_the_projects_lint_accepts() {
    let fixture = r#"
        //- pyproject.toml
        [tool.ruff.lint]
        select = ["F", "I"]
        //- app/__init__.py
        //- app/base.py
        ONE = 1
        //- app/sums.py
        """Sums."""

        from math import pi

        HALF = pi / 2
        //- app/shapes.py
        import math
        import os
        from typing import TYPE_CHECKING

        from .base import ONE

        if TYPE_CHECKING:
            from decimal import Decimal

            Number = Decimal | None

        SEPARATOR = os.sep


        # A whole turn.
        def turn(os: "Number" = None) -> float:
            return math.tau * ONE if os is None else 0
        //- main.py
        from app import shapes
        from app.shapes import SEPARATOR
        from app.sums import HALF

        print(shapes.turn(), SEPARATOR, HALF)
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["ty", "ruff", "python3"]);
    let run =
        || sandbox.sh("ruff check -qn && ruff format -qn --check && python3 -B main.py").ok().0;
    let before = run();
    sandbox.tell("move turn app/sums.py --apply");
    assert_eq!(run(), before);
    assert!(sandbox.read("app/shapes.py").starts_with("import os\nfrom typing"));
    sandbox.tell("move SEPARATOR app/base.py --apply");
    assert_eq!(run(), before);
    assert!(
        sandbox
            .read("main.py")
            .starts_with("from app.base import SEPARATOR\nfrom app.sums import HALF, turn\n")
    );
}

#[test]
fn module_state_cycles_and_mocks_stop_a_python_move() {
    let fixture = r#"
        //- pyproject.toml
        //- state.py
        import os

        count = 0
        STEP = 1

        def bump() -> None:
            global count
            count += 1

        def read() -> int:
            return count

        def step() -> int:
            return STEP

        def place() -> str:
            return os.getcwd()

        FIRST = step()
        //- test_state.py
        from unittest.mock import patch

        patch("state.os")
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["ty"]);
    assert_stopped(&sandbox, "move bump other.py", "state.py:7", "module state");
    assert_stopped(&sandbox, "move read other.py", "state.py:7", "module state");
    assert_stopped(&sandbox, "move step other.py", "from other import step", "import cycle");
    assert_stopped(&sandbox, "move place other.py", "test_state.py:3", "mocks the old module");
    assert!(!sandbox.path("other.py").exists());
}

#[test]
fn a_moved_python_file_keeps_its_data_and_its_mocks() {
    let fixture = r#"
        //- app/__init__.py
        //- app/deep/__init__.py
        //- app/rate.txt
        7
        //- app/rates.py
        from pathlib import Path

        RATE = (Path(__file__).parent / "rate.txt").read_text()
        //- app/roots.py
        from pathlib import Path

        ROOT = Path(__file__).parents[1]
        //- main.py
        from unittest.mock import patch

        with patch("app.rates.RATE"):
            print("patched")
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["python3"]);
    sandbox.tell("move app/rates.py app/deep/ --apply");
    sandbox.sh("python3 -B main.py").ok().assert_has("patched");
    assert_stopped(&sandbox, "move app/roots.py app/deep/", "app/roots.py:3", "the file's place");
}

#[test]
fn typescript_moves_keep_their_paths_and_stop_at_a_cycle_that_would_throw() {
    let fixture = r#"
        //- tsconfig.json
        {"compilerOptions": {"strict": true, "noEmit": true, "module": "esnext", "moduleResolution": "bundler", "types": []}}
        //- src/theme.css
        //- src/view.ts
        import "./theme.css";

        export const logo = new URL("./logo.png?url", import.meta.url);
        //- src/view.test.ts
        declare const vi: { mock(path: string): void };
        vi.mock("./view");
        export {};
        //- src/sums.ts
        export const base = 2;
        export const double = base * 2;
        export const twice = double + 1;
        let count = 0;
        export function bump() { count++; }
        export function early(): number { return late(); }
        export function late(): number { return base > 1 ? 1 : early(); }
        "#;
    let sandbox =
        Sandbox::new(fixture).with_tools(&["typescript-language-server"]).with_typescript(5);
    sandbox.tell("move src/view.ts src/pages/view.ts --apply");
    sandbox.tell("move src/theme.css src/styles/theme.css --apply");
    let expected = "import \"../styles/theme.css\";\n\nexport const logo = new URL(\"../logo.png?url\", import.meta.url);\n";
    assert_eq!(sandbox.read("src/pages/view.ts"), expected);
    assert!(sandbox.read("src/view.test.ts").contains("vi.mock(\"./pages/view\")"));
    assert_stopped(&sandbox, "move double src/other.ts", "import", "import cycle");
    assert_stopped(&sandbox, "move bump src/other.ts", "src/sums.ts:5", "module state");
    sandbox.tell("move late src/other.ts --apply");
}

#[test]
fn go_takes_imports_along_and_leaves_none_unused() {
    let fixture = r#"
        //- go.mod
        module app

        go 1.21
        //- a.go
        package app

        import (
        	"errors"
        	"strings"
        )

        func Spare() error { return errors.New("spare") }

        // Loud shouts.
        func Loud(s string) string { return strings.ToUpper(s) }
        //- b.go
        package app

        import "os"

        var Arguments = os.Args
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["gopls", "gofmt"]);
    sandbox.refusal("move Loud b_windows.go").assert_has("different conditions");
    sandbox.tell("delete Spare --apply");
    sandbox.tell("move Loud b.go --apply");
    assert_eq!(sandbox.read("a.go"), "package app\n");
    assert!(sandbox.read("b.go").contains("import (\n\t\"os\"\n\t\"strings\"\n)\n"));
    sandbox.sh("gofmt -l .").ok().assert_silent();
}

#[test]
fn a_rust_rename_covers_doc_tests_links_and_twins() {
    let fixture = r#"
        //- Cargo.toml
        package = { name = 'my-app', version = '0.1.0', edition = '2021' }
        features = { extra = [] }
        //- src/lib.rs
        #[cfg(feature = "extra")]
        pub mod extra;

        /// Unlike [`one`].
        ///
        /// ```
        /// # use my_app::one;
        /// assert_eq!(one() + my_app::two(), 3);
        /// ```
        ///
        /// ```
        /// let one = 1;
        /// ```
        pub fn two() -> u8 { 2 }

        #[cfg(not(feature = "extra"))]
        pub fn one() -> u8 { 1 }

        #[cfg(feature = "extra")]
        pub fn one() -> u8 { two() - 1 }
        //- src/extra.rs
        pub fn three() -> u8 { super::one() + 2 }
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["rust-analyzer"]);
    let expected = sandbox.read("src/lib.rs").replace("one", "unit").replace("let unit", "let one");
    sandbox.tell("references one").assert_line(&["src/lib.rs:8", "[doc test]"]);
    sandbox.tell("rename one unit --apply");
    assert_eq!(sandbox.read("src/lib.rs"), expected);
    assert!(sandbox.read("src/extra.rs").contains("super::unit()"));
}

#[test]
fn a_python_rename_covers_notebooks_doctests_and_twins() {
    let fixture = r#"
        //- pyproject.toml
        //- shapes.py
        import sys

        if sys.platform == "win32":
            def area() -> int:
                return 2
        else:
            def area() -> int:
                """
                >>> area()
                1
                """
                return 1
        //- tour.ipynb
        {"cells": [
         {"cell_type": "markdown", "metadata": {}, "source": ["The area."]},
         {"cell_type": "code", "metadata": {}, "outputs": [], "source": ["from shapes import area\n", "print(\"area\", area())"]},
         {"cell_type": "code", "metadata": {}, "outputs": [], "source": "pass\narea()"}
        ], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
        "#;
    for server in ["pyright", "ty"] {
        let sandbox = Sandbox::new(fixture).with_tools(&[server]);
        let notebook = sandbox
            .read("tour.ipynb")
            .replace("area(", "size(")
            .replace("import area", "import size");
        sandbox.tell("rename shapes.py:7 area size --apply");
        assert!(!sandbox.read("shapes.py").contains("area"));
        assert_eq!(sandbox.read("tour.ipynb"), notebook);
    }
}

#[test]
fn the_projects_inherited_method_comes_before_a_librarys_namesake() {
    let fixture = r#"
        //- pyproject.toml
        //- a.py
        import urllib.request

        class Base:
            def get_method(self) -> str:
                return "GET"

        class Request(Base):
            pass

        def theirs(request: urllib.request.Request) -> str:
            return request.get_method() + urllib.request.Request.get_method(request)
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["pyright"]);
    assert_eq!(sandbox.places("definition Request.get_method", "definitions"), ["a.py:4"]);
    let theirs = sandbox.places("definition urllib.request.Request.get_method", "definitions");
    assert!(theirs[0].contains("urllib"), "{theirs:?}");
}

#[test]
fn format_and_fix_take_many_paths_and_by_default_what_differs_from_head() {
    let untidy = "import os\nv=1\n";
    let sandbox = Sandbox::new(
        "//- pyproject.toml\n[tool.ruff]\n//- old.py\nimport os\nv=1\n//- a.py\n//- notes.md",
    )
    .with_tools(&["ty", "ruff"])
    .with_git();
    for file in ["a.py", "sub/new.py"] {
        sandbox.write(file, untidy);
    }
    sandbox.tell("fix --apply").assert_has("fixed 2 files");
    sandbox.tell("format --apply").assert_has("formatted 2 files with ruff");
    assert_eq!(
        ["a.py", "sub/new.py", "old.py"].map(|file| sandbox.read(file)),
        ["v = 1\n", "v = 1\n", untidy]
    );
    sandbox.write("sub/new.py", untidy);
    assert_eq!(sandbox.json("format old.py sub")["scope"]["files"], 2);
    sandbox.ask("fix a.py:1 old.py").assert_code(2);
}

#[test]
fn c_with_no_configured_style_keeps_its_own() {
    let own = "int f(int a)\n{\n\treturn a+1;\n}\n";
    let sandbox = Sandbox::new("//- compile_flags.txt\n-xc").with_tools(&["clangd"]);
    sandbox.write("a.c", own);
    let sandbox = sandbox.with_git();
    sandbox.write("a.c", format!("{own}int g(int a)\n{{\n\tint b=a*2;\n\treturn b;\n}}\n"));
    sandbox.tell("format a.c --apply").assert_has(".clang-format");
    assert_eq!(
        sandbox.read("a.c"),
        format!("{own}int g(int a)\n{{\n\tint b = a * 2;\n\treturn b;\n}}\n")
    );
}

#[test]
fn a_moved_symbol_is_still_reexported() {
    let fixture = r#"
        //- tsconfig.json
        {"compilerOptions": {"strict": true, "noEmit": true, "module": "esnext", "moduleResolution": "bundler", "types": []}}
        //- sums.ts
        export function one() { return 1; }
        export function two() { return 2; }
        //- all.ts
        export * from './sums.js'
        //- some.ts
        export { one as unit, two } from "./sums";
        //- main.ts
        import { one } from "./all";
        import { unit } from "./some";
        one() + unit();
        //- app/__init__.py
        from .sums import *
        //- app/sums.py
        def three() -> int:
            return 3
        "#;
    let sandbox = Sandbox::new(fixture)
        .with_tools(&["typescript-language-server", "ty", "python3"])
        .with_typescript(5);
    sandbox.tell("move sums.ts one parts/one.ts --apply");
    assert_eq!(
        sandbox.read("all.ts"),
        "export * from './sums.js'\nexport { one } from './parts/one.js'\n"
    );
    assert_eq!(
        sandbox.read("some.ts"),
        "export { two } from \"./sums\";\nexport { one as unit } from \"./parts/one\";\n"
    );
    sandbox.tell("move three app/more.py --apply");
    sandbox.sh("python3 -B -c 'from app import three'").ok();
}

#[test]
fn a_neighbour_that_only_annotations_need_closes_no_cycle() {
    let fixture = "
        //- pyproject.toml
        //- a.py
        from __future__ import annotations

        class Box:
            pass

        def same(box: Box) -> Box:
            return box

        same(Box())
    ";
    let sandbox = Sandbox::new(fixture).with_tools(&["ty", "python3"]);
    sandbox.tell("move same b.py --apply");
    sandbox.sh("python3 -B -c 'import a' && python3 -B -c 'import b'").ok();
}

#[test]
fn what_does_not_need_a_symbol_does_not_stop_its_deletion() {
    let fixture = r#"
        //- compile_flags.txt
        -xc
        //- a.c
        #ifdef PREFIX
        #define spare my_spare
        #endif
        int spare(void) { return 1; }
        //- test_a.py
        import pytest

        @pytest.mark.usefixtures("home")
        @pytest.mark.parametrize("size", [pytest.param(1)])
        def test_idle(size: int) -> None:
            assert size
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["clangd", "ty"]);
    sandbox.tell("delete a.c:4:5 --apply");
    assert!(!sandbox.read("a.c").contains("return"));
    sandbox.tell("delete test_idle --apply");
    assert_eq!(sandbox.read("test_a.py"), "");
}

#[test]
fn a_prototype_whose_parameters_are_in_a_macro_goes_whole() {
    let fixture = "
        //- compile_flags.txt
        -xc
        //- a.c
        #define OF(parameters) parameters
        #define API
        API int API spare OF((int size));
        API int API kept OF((void));
        int spare(int size) { return size; }
        ";
    let sandbox = Sandbox::new(fixture).with_tools(&["clangd"]);
    sandbox.tell("delete a.c:5:5 --apply");
    assert!(sandbox.read("a.c").ends_with("#define API\nAPI int API kept OF((void));\n"));
}
