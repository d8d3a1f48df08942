//! Roots and toolchains of TypeScript, Rust, Go and C, on the real servers.

use serde_json::json;

use super::{check, servers};
use crate::support::{Droid, Sandbox, tool};

const BROKEN_TS: &str = "export const n: number = 'one';\n";

/// Each project is checked by its own major version of TypeScript.
#[test]
fn typescript_5_and_7_live_side_by_side() {
    let sandbox = Sandbox::new("//- five/tsconfig.json\n{}\n//- seven/tsconfig.json\n{}");
    sandbox.install_typescript("five", 5);
    sandbox.install_typescript("seven", 7);
    let agent = sandbox.agent(Droid);
    agent.write("seven/a.ts", BROKEN_TS).assert_errors(&["seven/a.ts:1"]);
    // With no server, the project's own compiler answers with the edit.
    agent.write("five/b.ts", BROKEN_TS).assert_errors(&["five/b.ts:1"]);
    sandbox.install("typescript-language-server");
    agent.write("five/a.ts", BROKEN_TS).assert_errors(&["five/a.ts:1"]);
    assert_eq!(servers(&sandbox), ["tsc seven", "typescript-language-server five"]);
}

#[test]
fn another_major_version_never_stands_in() {
    let sandbox =
        Sandbox::new("//- package.json\n{\"devDependencies\": {\"typescript\": \"^7.0.0\"}}")
            .with_tools(&["typescript-language-server", "tsc"]);
    sandbox.write("a.ts", BROKEN_TS);
    check(&sandbox, &["a.ts"]).assert_line(&["not checked", "TypeScript ^7.0.0", "npm install"]);
}

#[test]
fn a_file_in_no_project_gets_whatever_is_installed() {
    for (program, name, server) in [("tsc7", "tsc", "tsc ."), ("vtsls", "vtsls", "vtsls .")] {
        let sandbox = Sandbox::new("").with_tools(&["node"]);
        std::os::unix::fs::symlink(tool(program), sandbox.bin.join(name)).unwrap();
        sandbox.write("scripts/a.ts", BROKEN_TS);
        check(&sandbox, &["scripts/a.ts"]).assert_errors(&["scripts/a.ts:1"]);
        assert_eq!(servers(&sandbox), [server]);
    }
}

#[test]
fn one_typescript_server_serves_a_monorepo_with_references() {
    let sandbox = Sandbox::new(
        r#"
        //- lib/tsconfig.json
        {"compilerOptions": {"composite": true, "outDir": "dist"}}
        //- lib/index.ts
        export const name = "";
        //- app/tsconfig.json
        {"references": [{"path": "../lib"}]}
        //- app/main.ts
        import { name } from "../lib/index";
        export const n: number = name;
        "#,
    );
    // As pnpm does, each package links to the one copy.
    for folder in [".", "lib", "app"] {
        sandbox.install_typescript(folder, 7);
    }
    check(&sandbox, &["app/main.ts", "lib/index.ts"]).assert_errors(&["app/main.ts:2"]);
    assert_eq!(servers(&sandbox), ["tsc ."]);
}

#[test]
fn a_cargo_workspace_is_one_root_and_what_it_leaves_out_has_its_own() {
    let sandbox = Sandbox::new(
        "
        //- Cargo.toml
        workspace = { members = ['crates/*'], exclude = ['excluded'], resolver = '2' }
        //- ../loose/a.rs
        ",
    )
    .with_tools(&["cargo"]);
    let packages = [
        ("crates/listed", "dev-dependencies.implied.path = '../../implied'"),
        ("crates/listed/nested", "[workspace]"),
        ("implied", ""),
        ("excluded", ""),
    ];
    for (folder, more) in packages {
        let name = folder.rsplit('/').next().unwrap();
        let manifest = format!("package = {{ name = '{name}', edition = '2021' }}\n{more}");
        sandbox.write(format!("{folder}/Cargo.toml"), manifest);
        sandbox.write(format!("{folder}/src/lib.rs"), "pub const A: u8 = \"one\";\n");
    }
    for (folder, _) in packages {
        let file = format!("{folder}/src/lib.rs");
        check(&sandbox, &[&file]).assert_errors(&[&format!("{file}:1")]);
    }
    assert_eq!(servers(&sandbox), ["cargo .", "cargo crates/listed/nested", "cargo excluded"]);
    sandbox.sh("find . -name target").ok().assert_silent();
    check(&sandbox, &["../loose/a.rs"]).assert_line(&["not checked", "cargo init"]);
    check(&sandbox, &["--workspace", "implied", "implied/src/lib.rs"])
        .assert_line(&["not checked", "start the session there"]);
}

#[test]
fn a_toolchain_that_is_not_installed_is_named_and_not_fetched() {
    let sandbox = Sandbox::new(
        "
        //- Cargo.toml
        package = { name = 'a', edition = '2021' }
        //- src/lib.rs
        ",
    )
    .with_tools(&["cargo"])
    .with_env("RUSTUP_TOOLCHAIN", "1.41.1");
    check(&sandbox, &["src/lib.rs"]).assert_line(&["not checked", "1.41.1", "is not installed"]);
}

#[test]
fn go_work_joins_the_modules_that_it_uses() {
    let sandbox = Sandbox::new(
        "
        //- go.work
        go 1.21
        use (
            ./app
            ./lib // and not ./apart
        )
        //- lib/go.mod
        module example.com/lib
        //- lib/lib.go
        package lib
        const Name = \"\"
        //- app/go.mod
        module example.com/app
        //- app/app.go
        package app
        import \"example.com/lib\"
        var N int = lib.Name
        //- apart/go.mod
        module example.com/apart
        //- apart/apart.go
        package apart
        var N int = \"\"
        ",
    )
    .with_tools(&["gopls"]);
    check(&sandbox, &["app/app.go", "lib/lib.go", "apart/apart.go"])
        .assert_errors(&["app/app.go:3", "apart/apart.go:2"]);
    assert_eq!(servers(&sandbox), ["gopls .", "gopls apart"]);
}

#[test]
fn c_needs_flags_and_finds_them_in_a_build_folder() {
    let sandbox = Sandbox::new("//- include/a.h\nint known(void);").with_tools(&["clangd"]);
    // The compiler would not have the user's flag.
    sandbox.configure("[checks.compiler]\nenabled = false");
    sandbox.write(
        sandbox.home.join(".config/clangd/config.yaml"),
        "CompileFlags:\n  Add: [-DUSERS=1]",
    );
    let text = "#include <a.h>\nint f(void) { return known() + USERS + FLAG; }\n";
    let agent = sandbox.agent(Droid);
    agent
        .write("src/a.c", text)
        .assert_errors(&[])
        .assert_line(&["not checked", "compile_commands.json"]);
    agent.write("src/b.c", text).assert_silent();

    let configure = |flags: &str| {
        let command = format!("cc -Iinclude {flags} -c src/a.c");
        let database =
            json!([{"directory": sandbox.project, "file": "src/a.c", "command": command}]);
        sandbox.write("out/build/debug/compile_commands.json", database.to_string());
    };
    configure("");
    check(&sandbox, &["src/a.c"]).assert_errors(&["src/a.c:2"]);
    configure("-DFLAG=1");
    sandbox.lsphook(&["check", "src/a.c"]).ok();

    let flood: String = (0..30).map(|it| format!("int v{it} = unknown{it};\n")).collect();
    agent.write("src/a.c", &flood).assert_has("30 new errors");
    assert!(!sandbox.path(".cache").exists());
}

#[test]
fn a_symlinked_root_is_the_same_root() {
    let sandbox = Sandbox::new("//- pyproject.toml\n//- a.py\nv: int = 1").with_tools(&["ty"]);
    let link = sandbox.root.join("link");
    std::os::unix::fs::symlink(&sandbox.project, &link).unwrap();
    sandbox.lsphook(&["check", "a.py"]).ok();
    let file = link.join("a.py");
    let agent = sandbox.agent(Droid).in_folder(&link);
    agent.edit(file.to_str().unwrap(), "1", "'one'").assert_errors(&["a.py:1"]);
    assert_eq!(servers(&sandbox), ["ty ."]);
}

#[test]
fn a_root_never_lies_above_the_workspace() {
    let sandbox = Sandbox::new("//- ../top\n//- a.fake\nfine").with_git();
    sandbox.fake("");
    sandbox.configure("[servers.fake]\nroot_markers = ['top']");
    sandbox.lsphook(&["check", "a.fake"]).ok();
    assert_eq!(servers(&sandbox), ["fake ."]);
}
