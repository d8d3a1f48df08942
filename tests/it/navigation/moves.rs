//! Moves whose imports are rewritten without a server.

use super::Navigate;
use crate::support::Sandbox;

#[test]
fn every_form_of_python_import_follows_a_module() {
    let sandbox = Sandbox::new(
        r#"
        //- src/app/__init__.py
        from . import tools
        //- src/app/base.py
        ONE = 1
        //- src/app/tools.py
        from . import base
        from .base import ONE
        //- src/app/deep/__init__.py
        //- src/app/deep/user.py
        from .. import (
            base,
            tools,  # why
        )
        from ..tools import ONE
        TWO = tools.ONE + base.ONE
        //- src/main.py
        import app.tools, app.deep.user
        import app.tools as short
        from app import tools as other
        from app.tools import *
        print(app.tools.ONE + short.ONE + other.ONE + ONE)
        PATCHED = "app.tools.ONE"
        //- scripts/tools.py
        //- scripts/run.py
        import tools
        "#,
    )
    .with_tools(&["python3"]);
    let moved = sandbox.tell("move src/app/tools.py src/app/deep/kit.py --apply");
    moved.assert_line(&["src/main.py:6", "[string]"]);
    assert_eq!(&*sandbox.sh("python3 -B src/main.py").ok(), "4\n");
    assert_eq!(sandbox.read("src/app/__init__.py"), "from .deep import kit as tools\n");
    assert_eq!(
        sandbox.read("src/app/deep/kit.py"),
        "from .. import base\nfrom ..base import ONE\n"
    );
    assert!(sandbox.read("src/app/deep/user.py").ends_with("TWO = kit.ONE + base.ONE\n"));
    assert_eq!(sandbox.read("scripts/run.py"), "import tools\n");

    sandbox
        .refusal("move src/app/base.py src/app/not-a-name.py")
        .assert_has("cannot name a module");
    sandbox.refusal("move src/app/base.py src/main.py").assert_has("exists already");
    sandbox.refusal("move src/app/base.py ../base.py").assert_has("outside the workspace");
    sandbox.refusal("move src/absent.py src/b.py").assert_has("no such file");
}

#[test]
fn includes_follow_a_header_beside_them_or_in_an_include_folder() {
    let sandbox = Sandbox::new(
        r#"
        //- include/geo/base.h
        //- include/geo/shapes.h
        #include "base.h"
        //- include/geo/all.h
        #include "shapes.h"
        //- src/a.c
        #include <geo/shapes.h>
        #  include "../include/geo/shapes.h"
        //- other/shapes.h
        //- other/b.c
        #include "shapes.h"
        "#,
    );
    sandbox.tell("move include/geo/shapes.h include/flat/ --apply");
    assert_eq!(sandbox.read("include/flat/shapes.h"), "#include \"../geo/base.h\"\n");
    assert_eq!(sandbox.read("include/geo/all.h"), "#include \"../flat/shapes.h\"\n");
    let user = "#include <flat/shapes.h>\n#  include \"../include/flat/shapes.h\"\n";
    assert_eq!(sandbox.read("src/a.c"), user);
    assert_eq!(sandbox.read("other/b.c"), "#include \"shapes.h\"\n");
}

#[test]
fn a_go_file_that_splits_its_package_is_flagged() {
    let sandbox =
        Sandbox::new("//- go.mod\nmodule m\n//- a/x.go\npackage a\n//- a/y.go\npackage a");
    assert_eq!(sandbox.json("move a/x.go a/z.go")["complete"], true);
    sandbox.tell("move a/x.go b/ --apply").assert_line(&["incomplete:", "leaves the package `a`"]);
    assert_eq!(sandbox.read("b/x.go"), "package b\n");
}

/// ruff takes a module that is not on the disk yet for a library's.
#[test]
fn the_import_of_a_new_module_is_sorted_among_the_projects_own() {
    let fixture = r#"
        //- pyproject.toml
        [tool.ruff.lint]
        select = ["F", "I"]
        //- app/__init__.py
        //- app/base.py
        ONE = 1
        //- app/sums.py
        TWO = 2
        THREE = 3
        //- main.py
        import sys

        from app.base import ONE
        from app.sums import THREE, TWO

        print(sys.argv, ONE, TWO, THREE)
        "#;
    let sandbox = Sandbox::new(fixture).with_tools(&["ty", "ruff", "python3"]);
    for change in ["move TWO app/all.py --apply", "move app/base.py app/units.py --apply"] {
        sandbox.tell(change);
        sandbox.sh("ruff check -n && python3 -B main.py").ok();
    }
}

#[test]
fn typescript_keeps_the_moved_text_less_the_name_of_its_new_file() {
    let fixture = r#"
        //- tsconfig.json
        {"compilerOptions": {"strict": true, "module": "preserve"}}
        //- formats.ts
        export const date = (text: string) => text.length
        //- checks.ts
        import * as formats from './formats'

        export function check(
          text: string,
        ) {
          return formats.date(text) // its length
        }
        export const other = 1
    "#;
    let sandbox =
        Sandbox::new(fixture).with_tools(&["typescript-language-server"]).with_typescript(5);
    // The server counts otherwise in a file that it has seen change.
    sandbox.tell("rename date day --apply");
    sandbox.tell("undo");
    sandbox.tell("move check formats.ts --apply");
    let expected = "text.length\n\nexport function check(\n  text: string,\n) {\n  \
        return date(text) // its length\n}\n";
    assert!(sandbox.read("formats.ts").ends_with(expected), "{}", sandbox.read("formats.ts"));
    assert_eq!(sandbox.read("checks.ts").trim(), "export const other = 1");
}
