//! Edits inside a function's body can reach other files, through what is inferred from it.

use super::typescript;
use crate::support::{Codex, Sandbox};

#[test]
fn an_inferred_result_reaches_its_callers_with_the_edit() {
    let sandbox = typescript(
        "
        //- src/shapes.ts
        export function area(w: number, h: number) {
          const product = w * h;
          return product;
        }
        //- src/index.ts
        export { area as surface } from './shapes';
        //- src/report.ts
        import { surface } from './index';
        export const size: number = surface(2, 3);
    ",
    );
    let agent = sandbox.agent(Codex).started();
    agent.edit("src/shapes.ts", "= w * h", "= `${w * h}`").assert_errors(&["src/report.ts:2"]);
}

#[test]
fn a_members_inferred_type_reaches_far_users_by_the_end_of_the_turn() {
    let sandbox = Sandbox::new(
        "
        //- shapes.py
        class Box:
            def __init__(self) -> None:
                width = 1
                self.width = width
        //- zuser.py
        from shapes import Box
        width: int = Box().width
    ",
    )
    .with_tools(&["pyright"]);
    for number in 0..10 {
        sandbox.write(format!("near{number}.py"), "import shapes\n");
    }
    let agent = sandbox.agent(Codex).started();
    agent.edit("shapes.py", "width = 1", "width = 'wide'");
    agent.stop().assert_errors(&["zuser.py:2"]);
}

#[test]
fn a_global_declaration_reaches_files_that_import_nothing() {
    let sandbox = typescript(
        "
        //- src/globals.d.ts
        declare const VERSION: string;
        //- src/about.ts
        export const about: string = VERSION;
    ",
    );
    let agent = sandbox.agent(Codex).started();
    agent.edit("src/globals.d.ts", "string", "number").assert_errors(&["src/about.ts:1"]);
    agent.shell("rm src/globals.d.ts").assert_errors(&["src/about.ts:1"]).assert_has("VERSION");
}
