use serde_json::Value;

use super::{assert_holds, assert_holds_for, assert_passes, without_server};
use crate::support::{Claude, Sandbox, tools_dir};

pub const SOURCES: &str = r#"
//- src/shapes.ts
export function area(w: number) { return Number(w); }
//- src/report.ts
import { area } from "./shapes.ts";
export const old: number = "text";
area(1);
"#;
pub const TSCONFIG: &str = r#"{"include": ["src"], "compilerOptions": {"strict": true, "noEmit": true,
    "module": "preserve", "allowImportingTsExtensions": true, "lib": ["es5"], "types": [], "skipLibCheck": true}}"#;
pub const RETYPE: [&str; 3] = ["src/shapes.ts", "w: number", "w: string"];

/// Version 7 is its own server, and version 5 has none.
fn project(major: u32, fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new(SOURCES).with_typescript(major);
    sandbox.write("package.json", "{}");
    sandbox.write("tsconfig.json", TSCONFIG);
    sandbox.write_all(fixture);
    sandbox
}

#[test]
fn tsc_runs_for_each_tsconfig_that_the_scripts_name() {
    let fixture = r#"
        //- package.json
        {"scripts": {"check": "tsc && tsc -p tsconfig.test.json"}}
        //- tsconfig.test.json
        {"extends": "./tsconfig.json", "include": ["test"]}
        //- test/shapes.ts
        import { area } from "../src/shapes.ts";
        area(2);
    "#;
    for major in [5, 7] {
        let (sandbox, both) = (project(major, fixture), ["src/report.ts:3", "test/shapes.ts:2"]);
        assert_holds(&sandbox, RETYPE, &both).assert_errors(&both);
        assert_holds(&sandbox, ["test/shapes.ts", "area(2)", "area('two')"], &["test/shapes.ts:2"]);
    }
}

#[test]
fn tsc_gets_the_flags_that_the_scripts_give_it() {
    let script = "tsc --noUnusedParameters --noImplicitAny false -i --tsBuildInfoFile state";
    for major in [5, 7] {
        let sandbox = project(major, "//- state\n{}");
        sandbox.write("package.json", format!(r#"{{"scripts": {{"check": "{script}"}}}}"#));
        let agent = sandbox.agent(Claude).started();
        assert_holds_for(&agent, ["src/shapes.ts", "Number(w)", "Number(1)"], &["src/shapes.ts:1"]);
        assert_passes(&agent, ["src/shapes.ts", "w: number", "w"]);
    }
}

#[test]
fn a_file_outside_every_tsconfig_does_not_hold_the_turn() {
    for major in [5, 7] {
        let sandbox = project(major, "").with_tools(&["typescript-language-server"]);
        let agent = sandbox.agent(Claude).started();
        agent.write("test/a.test.ts", "describe('a', () => {});\nexport {};\n");
        agent.later();
        agent.stop().assert_silent();
    }
}

fn package(sandbox: &Sandbox, name: &str, source: &str, references: &str) {
    let options = r#""composite": true, "outDir": "dist", "rootDir": "src", "module": "preserve", "lib": ["es5"], "types": []"#;
    let config = format!(
        r#"{{"compilerOptions": {{{options}}}, "include": ["src"], "references": [{references}]}}"#
    );
    sandbox.write(format!("packages/{name}/tsconfig.json"), config);
    sandbox.write(format!("packages/{name}/src/index.ts"), source);
    let needs = if source.contains("import") { r#""base": "*""# } else { "" };
    let manifest =
        format!(r#"{{"name": "{name}", "types": "dist/index.d.ts", "dependencies": {{{needs}}}}}"#);
    sandbox.write(format!("packages/{name}/package.json"), manifest);
    sandbox.sh(&format!("ln -s ../packages/{name} node_modules/{name}")).ok();
}

fn monorepo(major: u32, references: &str) -> Sandbox {
    let fixture =
        "//- package.json\n{\"workspaces\": [\"packages/*\"]}\n//- .gitignore\ndist\nnode_modules";
    let sandbox = Sandbox::new(fixture).with_typescript(major);
    package(&sandbox, "base", "export function area(w: number) { return 1; }\n", "");
    package(&sandbox, "app", "import { area } from 'base';\narea(1);\n", references);
    sandbox.with_git()
}

const RETYPE_BASE: [&str; 3] = ["packages/base/src/index.ts", "w: number", "w: string"];

#[test]
fn a_referenced_project_is_read_from_its_sources() {
    for major in [5, 7] {
        let sandbox = monorepo(major, r#"{"path": "../base"}"#);
        assert_holds(&sandbox, RETYPE_BASE, &["packages/app/src/index.ts:2"]);
    }
}

#[test]
fn a_stale_build_does_not_hide_what_a_reference_breaks() {
    let sandbox = monorepo(7, r#"{"path": "../base"}"#);
    sandbox.sh("node_modules/.bin/tsc -b packages/app").ok();
    assert_holds(&sandbox, RETYPE_BASE, &["packages/app/src/index.ts:2"]);
}

#[test]
fn a_package_that_is_seen_through_its_build_is_named() {
    let sandbox = monorepo(7, "");
    sandbox.sh("node_modules/.bin/tsc -p packages/base").ok();
    let told = assert_passes(&sandbox.agent(Claude).started(), RETYPE_BASE);
    told.assert_line(&["packages/app", "dist", "stale"]);
}

#[test]
fn only_the_check_of_a_changed_leaf_runs() {
    let sandbox = monorepo(7, r#"{"path": "../base"}"#);
    package(&sandbox, "leaf", "export const v: number = 1;\n", "");
    let agent = sandbox.agent(Claude).started();
    agent.shell("for f in packages/*/src/index.ts; do echo >> $f; done");
    agent.later();
    agent.stop().assert_silent();
    // Each run notes its cost.
    sandbox.sh("find ~/.cache/lsphook -name cost -delete").ok();
    assert_holds_for(
        &agent,
        ["packages/leaf/src/index.ts", "= 1", "= 'one'"],
        &["packages/leaf/src/index.ts:1"],
    );
    assert_eq!(sandbox.sh("find ~/.cache/lsphook -name cost").ok().lines().count(), 1);
    let chart = sandbox.lsphook(&["doctor", "--json"]).json();
    let checks = chart["checks"].as_array().unwrap();
    let ran: Vec<&Value> =
        checks.iter().filter(|it| !it["last_ms"].is_null()).map(|it| &it["root"]).collect();
    assert_eq!(checks.len(), 3, "{checks:#?}");
    assert_eq!(ran, [sandbox.path("packages/leaf").to_str().unwrap()], "{checks:#?}");
}

#[test]
fn tsc_sees_the_packages_of_yarns_plug_and_play() {
    let sandbox = Sandbox::new(SOURCES).with_tools(&["yarn", "node", "typescript-language-server"]);
    sandbox.write("tsconfig.json", TSCONFIG);
    sandbox.write_all(
        r#"
        //- package.json
        {"dependencies": {"half": "file:../half", "typescript": "file:../typescript.tgz"}}
        //- ../half/package.json
        {"name": "half", "version": "1.0.0", "types": "index.d.ts"}
        //- ../half/index.d.ts
        export function half(n: number): number;
        //- .yarnrc.yml
        enableNetwork: false
        enableTelemetry: false
        //- yarn.lock
        "#,
    );
    let packages = tools_dir().join("npm/node_modules");
    sandbox
        .sh(&format!(
            "tar -cf - -C '{}' typescript | gzip -1 > ../typescript.tgz",
            packages.display()
        ))
        .ok();
    sandbox.sh("yarn install --no-immutable").ok();
    let edit =
        ["src/shapes.ts", "export f", "import { half } from 'half';\nhalf('two');\nexport f"];
    assert_holds(&sandbox, edit, &["src/shapes.ts:2"]);
}

#[test]
fn deno() {
    let project = || {
        let sandbox = Sandbox::new(SOURCES).with_tools(&["deno", "typescript-language-server"]);
        sandbox.write("deno.json", "{}");
        sandbox
    };
    assert_holds(&without_server(project(), "deno"), RETYPE, &["src/report.ts:3"]);
    let sandbox = project();
    assert_holds(&sandbox, RETYPE, &["src/report.ts:3"]).assert_errors(&["src/report.ts:3"]);
    let own_global = ["src/shapes.ts", "Number(w)", "Deno.pid + Number(w)"];
    assert_passes(&sandbox.agent(Claude).started(), own_global).assert_silent();
}
