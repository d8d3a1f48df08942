//! Each server that the table calls verified passes `doctor --conform`.

pub mod java;

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use crate::support::{Sandbox, tools_dir};

/// The server's program is among the `tools`, with all that it needs.
#[track_caller]
fn conforms(server: &str, tools: &[&str]) {
    let sandbox = java::with_maven_repository(Sandbox::new("").with_tools(tools));
    let packages = if server == "tsc" { "ts7/node_modules" } else { "web/node_modules" };
    symlink(tools_dir().join(packages), sandbox.path("node_modules")).unwrap();
    let said = sandbox.lsphook(&["doctor", "--conform", server]).ok();
    said.assert_has("✓ an error in the edited file").assert_has("✓ nothing left in the project");
}

macro_rules! servers {
    ($(#[$attribute:meta])? []) => {};
    ($(#[$attribute:meta])? [$test:ident: $server:literal $tools:expr, $($rest:tt)*]) => {
        #[test]
        $(#[$attribute])?
        fn $test() {
            super::conforms($server, &$tools);
        }
        servers!($(#[$attribute])? [$($rest)*]);
    };
}

mod usual {
    servers!([
        pyright: "pyright" ["pyright"],
        basedpyright: "basedpyright" ["basedpyright"],
        ty: "ty" ["ty"],
        pyrefly: "pyrefly" ["pyrefly", "python3"],
        zuban: "zuban" ["zuban"],
        ruff: "ruff" ["ruff"],
        typescript: "typescript-language-server" ["typescript-language-server"],
        vtsls: "vtsls" ["vtsls"],
        tsc: "tsc" ["node"],
        eslint: "eslint" ["vscode-eslint-language-server", "node"],
        deno: "deno" ["deno"],
        vue: "vue" ["typescript-language-server"],
        svelte: "svelteserver" ["svelteserver", "node"],
        cargo: "cargo" ["cargo"],
        gopls: "gopls" ["gopls"],
        clangd: "clangd" ["clangd"],
        jdtls: "jdtls" ["jdtls", "python3"],
        prisma: "prisma-language-server" ["prisma-language-server", "node"],
        bash: "bash-language-server" ["bash-language-server", "shellcheck", "node"],
        dockerfile: "docker-langserver" ["docker-langserver", "node"],
        css: "vscode-css-language-server" ["vscode-css-language-server", "node"],
        json: "vscode-json-languageserver" ["vscode-json-languageserver", "node"],
        yaml: "yaml-language-server" ["yaml-language-server", "node"],
        toml: "tombi" ["tombi"],
    ]);
}

mod further {
    servers!(#[ignore = "tests/conform.sh runs it, on a quiet machine"] [
        lua: "lua-language-server" ["lua-language-server"],
        fortran: "fortls" ["fortls"],
        php: "intelephense" ["intelephense", "node"],
        astro: "astro-ls" ["astro-ls", "node"],
        gleam: "gleam" ["gleam"],
        taplo: "taplo" ["taplo"],
        r: "r-languageserver" ["R"],
        dart: "dart" ["dart"],
        cue: "cue" ["cue"],
        fish: "fish-lsp" ["fish-lsp", "fish", "node"],
    ]);
}

#[test]
fn a_pyright_that_waits_to_hear_of_its_settings() {
    let sandbox = Sandbox::new("").with_tools(&["node"]);
    let server = tools_dir().join("old-pyright/node_modules/.bin/pyright-langserver");
    symlink(server, sandbox.bin.join("pyright-langserver")).unwrap();
    let said = sandbox.lsphook(&["doctor", "--conform", "pyright"]).ok();
    said.assert_has("✓ an error in the edited file");
}

#[test]
fn a_user_can_bring_a_sample() {
    let sandbox = Sandbox::new("").with_tools(&["vscode-css-language-server", "node"]);
    let conform = |file: &str, error: &str| {
        let sample = format!(
            "file = '{file}'\nerror = ['red;', '{error}']\nharmless = ['a {{', \"\\na {{\"]\nfiles.'{file}' = 'a {{ b {{ color: red; }} }}'"
        );
        sandbox.write("sample.toml", sample);
        sandbox.lsphook(&[
            "doctor",
            "--conform",
            "vscode-css-language-server",
            "--sample",
            "sample.toml",
        ])
    };
    conform("a.scss", "red; {").ok();
    conform("a.less", "red; {").ok();
    conform("a.scss", "blue;")
        .assert_code(1)
        .stdout
        .assert_line(&["✗", "an error in the edited file"]);
}

#[test]
fn the_table_calls_no_other_server_verified() {
    let table = Sandbox::new("").lsphook(&["servers", "--json"]).json();
    let servers = table["servers"].as_array().unwrap().iter();
    // It serves only navigation, whose tests take it on their tour.
    let servers = servers.filter(|it| it["name"] != "rust-analyzer");
    let verified: BTreeSet<_> = servers
        .filter(|it| it["verified"] == true)
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    let untested = Vec::from_iter(
        verified.iter().filter(|name| !include_str!("mod.rs").contains(&format!(": \"{name}\" ["))),
    );
    assert!(verified.len() > 20 && untested.is_empty(), "{untested:?} of {verified:?}");
}
