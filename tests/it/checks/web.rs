//! JavaScript's linters, and the frameworks whose components only their own tools can read.

use super::typescript::{RETYPE, SOURCES, TSCONFIG};
use super::{assert_holds, assert_holds_for, assert_passes, install_packages, without_server};
use crate::support::{Claude, Sandbox};

const SCRIPT: &str = "//- a.js\ndebugger;\nexport const v = 1;\n";
const DEBUGGER: [&str; 3] = ["a.js", "= 1;", "= 1;\ndebugger;"];

fn installed(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new(fixture);
    install_packages(&sandbox, ".");
    sandbox
}

/// No type checker is needed, or missed.
fn only_lint(sandbox: Sandbox) -> Sandbox {
    let servers = ["typescript-language-server", "vtsls", "tsc", "vue"];
    servers.into_iter().fold(sandbox, without_server).with_config("[checks.tsc]\nenabled = false")
}

#[test]
fn eslints_command_stands_in_for_its_server() {
    let config = "//- eslint.config.mjs\nexport default [{rules: {'no-debugger': 'error'}}];";
    let held =
        assert_holds(&only_lint(installed(&format!("{SCRIPT}{config}"))), DEBUGGER, &["a.js:3"]);
    held.assert_errors(&[]).assert_has("no-debugger");
}

#[test]
fn eslints_server_sees_what_a_change_does_to_an_unopened_importer() {
    let sandbox = installed(
        "
        //- eslint.config.mjs
        import ts from 'typescript-eslint';
        export default [ts.configs.base, {
          files: ['**/*.ts'],
          languageOptions: {parserOptions: {projectService: true}},
          rules: {'@typescript-eslint/no-floating-promises': 'error'},
        }];
        ",
    )
    .with_tools(&["vscode-eslint-language-server"]);
    sandbox.write_all(SOURCES);
    sandbox.write("tsconfig.json", TSCONFIG.replace("es5", "es2015"));
    let edit = ["src/shapes.ts", "export function", "export async function"];
    assert_holds(&only_lint(sandbox), edit, &["src/report.ts:3"])
        .assert_has("no-floating-promises");
}

#[test]
fn eslints_server_holds_the_turn_only_for_the_folders_that_the_scripts_lint() {
    let config = "//- eslint.config.mjs\nexport default [{rules: {'no-debugger': 'error'}}];";
    let sandbox = installed(&format!("{SCRIPT}{}{config}", SCRIPT.replace("a.js", "src/a.js")));
    let sandbox = only_lint(sandbox.with_tools(&["vscode-eslint-language-server"]));
    sandbox.write("Makefile", "lint:\n\tnpx eslint 'src/**/*.js'\n");
    let (agent, [_, old, new]) = (sandbox.agent(Claude).started(), DEBUGGER);
    assert_passes(&agent, DEBUGGER).assert_has("no-debugger");
    assert_holds_for(&agent, ["src/a.js", old, new], &["src/a.js:3"]);
}

#[test]
fn eslint_checks_the_documents_that_its_plugins_cover() {
    let sandbox = installed(
        "
        //- eslint.config.mjs
        const asScript = {
          preprocess: text => [{text, filename: '0.js'}],
          postprocess: lists => lists.flat(),
        };
        export default [
          {ignores: ['draft.md/*.js']},
          {files: ['**/*.md'], processor: asScript},
          {files: ['**/*.js'], rules: {'no-debugger': 'error'}},
        ];
        //- docs/use.md
        start();
        //- draft.md
        start();
        //- plain.css
        /* start */
        ",
    );
    let sandbox = only_lint(sandbox.with_tools(&["vscode-eslint-language-server"]));
    assert_holds(&sandbox, ["docs/use.md", "start()", "debugger"], &["docs/use.md:1"]);
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, ["draft.md", "start()", "debugger"]).assert_silent();
    assert_passes(&agent, ["plain.css", "start", "debugger"]).assert_lacks("eslint");
    sandbox.sh("git init -q && git add docs *.* && git commit -qm first").ok();
    sandbox.write("docs/use.md", "debugger");
    for command in [&["check"][..], &["check", "--since", "HEAD"]] {
        sandbox
            .lsphook(command)
            .assert_code(1)
            .stdout
            .assert_has("docs/use.md:")
            .assert_has("no-debugger");
    }

    sandbox.sh("git rm -q --cached eslint.config.mjs && git commit -qm less").ok();
    let without_baseline = sandbox.lsphook(&["check", "--since", "HEAD"]);
    without_baseline
        .assert_code(3)
        .stdout
        .assert_line(&["eslint-documents", "ESLint couldn't find"]);
}

#[test]
fn biome() {
    let sandbox = installed(&format!("{SCRIPT}//- biome.json\n{{}}"));
    assert_holds(&only_lint(sandbox), DEBUGGER, &["a.js:3"]).assert_has("noDebugger");
}

#[test]
fn oxlint() {
    let config = "//- .oxlintrc.json\n{\"rules\": {\"no-debugger\": \"error\"}}";
    let sandbox = Sandbox::new(&format!("{SCRIPT}{config}")).with_tools(&["oxlint", "node"]);
    assert_holds(&only_lint(sandbox), DEBUGGER, &["a.js:3"]).assert_has("no-debugger");
}

/// A project in `folder` with one component, whose third line calls `area`.
fn framework(folder: &str, packages: [&str; 2], file: &str, component: &str) -> Sandbox {
    let sandbox = installed(&SOURCES.replace("//- ", &format!("//- {folder}")));
    let [one, other] = packages;
    let manifest =
        format!(r#"{{"type": "module", "devDependencies": {{"{one}": "*", "{other}": "*"}}}}"#);
    sandbox.write(format!("{folder}package.json"), manifest);
    sandbox.write(
        format!("{folder}tsconfig.json"),
        TSCONFIG.replace(r#""es5""#, r#""es2020", "dom""#),
    );
    sandbox.write(format!("{folder}{file}"), component);
    sandbox
}

#[test]
fn vue() {
    let component = "<script setup lang=\"ts\">\nimport { area } from './shapes.ts';\n\
        </script><template><p>{{ area(2) }}</p></template>\n";
    let sandbox = framework("", ["vue", "vue-tsc"], "src/App.vue", component)
        .with_tools(&["typescript-language-server"]);
    let expected = ["src/App.vue:3", "src/report.ts:3"];
    assert_holds(&sandbox, RETYPE, &expected).assert_errors(&expected);
    // The server answers with the edit.
    let agent = sandbox.agent(Claude).started();
    agent.edit("src/App.vue", "area(2)", "area('two')").assert_errors(&["src/App.vue:3"]);
}

#[test]
fn svelte() {
    let component =
        "<script lang=\"ts\">\nimport { area } from './shapes.ts';\n</script><p>{area(2)}</p>\n";
    let sandbox = framework("", ["svelte", "svelte-check"], "src/App.svelte", component);
    assert_holds(&sandbox, RETYPE, &["src/App.svelte:3", "src/report.ts:3"]);
}

#[test]
fn astro_in_a_workspace_with_hoisted_packages() {
    let page =
        "---\nimport { area } from '../shapes.ts';\nconst size = area(2);\n---\n<p>{size}</p>\n";
    let sandbox = framework("site/", ["astro", "@astrojs/check"], "src/pages/index.astro", page);
    sandbox.write("package.json", r#"{"workspaces": ["site"]}"#);
    let (agent, edit) =
        (sandbox.agent(Claude).started(), ["site/src/shapes.ts", RETYPE[1], RETYPE[2]]);
    assert_holds_for(&agent, edit, &["site/src/pages/index.astro:3", "site/src/report.ts:3"]);
    assert!(!sandbox.path("site/.astro").exists() && !sandbox.path("site/node_modules").exists());
}

#[test]
fn an_import_of_a_deleted_declaration_leads_sveltes_server_to_the_script_beside_it() {
    let component =
        "<script lang=\"ts\">\nimport { size } from './units.js';\n</script><p>{size}</p>\n";
    let sandbox = framework("", ["svelte", "typescript"], "src/App.svelte", component)
        .with_tools(&["svelteserver"]);
    sandbox.write(
        "tsconfig.json",
        sandbox.read("tsconfig.json").replace("\"strict\": true", "\"strict\": false"),
    );
    sandbox.write_all(
        "//- src/units.js\nexport const size = 1;\n//- src/units.d.ts\nexport const size: number;",
    );
    let agent = sandbox.agent(Claude).started();
    agent.read("src/App.svelte").assert_errors(&[]);
    agent.shell("rm src/units.d.ts").and(agent.later()).assert_errors(&[]);
    agent.edit("src/App.svelte", "{size}", "{sise}").assert_errors(&["src/App.svelte:3"]);
}
