//! Package managers and monorepos of JavaScript.

use crate::Project;

#[test]
fn npm_scripts_with_their_neighbours_and_helpers() {
    let package = r#"{"scripts": {
        "prepare": "husky && svelte-kit sync",
        "pretest": "run-s lint:*",
        "test": "concurrently \"npm:types\" \"vitest run\" && standard",
        "lint:code": "cross-env NODE_ENV=test eslint .",
        "lint:style": "prettier --check src/*.{js,ts}",
        "lint:style:fix": "prettier --write .",
        "pretypes": "node scripts/generate.js",
        "types": "node node_modules/typescript/bin/tsc"
    }}"#;
    let steps = [
        "npm ci",
        "npm test",
        "npm run lint:code -- --quiet",
        "npx -y @biomejs/biome@2 ci .",
        "npm run gone",
    ];
    Project::with_steps(&steps, &[("package.json", package), ("src/a.js", "")]).expect(
        "ci.yml:5 build: svelte-kit sync
         ci.yml:6 check: NODE_ENV=test eslint .
         ci.yml:6 check: prettier --check src/*.{js,ts}
         ci.yml:6 build: node scripts/generate.js
         ci.yml:6 check: tsc
         ci.yml:7 check: NODE_ENV=test eslint . --quiet
         ci.yml:8 check: biome ci .
         ci.yml:6 Test: vitest run (it runs tests)
         ci.yml:6 Static: standard (lsphook does not know this check)
         ci.yml:9 Unreadable: npm run gone (no package.json here has the script gone)",
    );
}

fn monorepo(steps: &[&str]) -> Project {
    let package = |name: &str, dependencies: &str| {
        let scripts = r#"{"build": "tsup", "types": "tsc --noEmit", "where": "basename $PWD"}"#;
        format!(
            r#"{{"name": "@p/{name}", "version": "1.0.0", "scripts": {scripts}, "dependencies": {{{dependencies}}}}}"#
        )
    };
    Project::with_steps(
        steps,
        &[
            (
                "package.json",
                r#"{"workspaces": ["packages/*"], "scripts": {"types": "turbo run types --filter=@p/app"}}"#,
            ),
            ("pnpm-workspace.yaml", "packages: ['packages/*', '!packages/old']\n"),
            (
                "turbo.json",
                r#"{"tasks": {/* Built first. */ "types": {"dependsOn": ["^build"]}, "build": {"dependsOn": ["^build"]}}}"#,
            ),
            ("packages/app/package.json", &package("app", r#""@p/ui": "workspace:*""#)),
            ("packages/core/package.json", &package("core", "")),
            ("packages/old/package.json", &package("old", "")),
            ("packages/ui/package.json", &package("ui", r#""@p/core": "workspace:*""#)),
        ],
    )
}

#[test]
fn filters_select_what_pnpm_itself_selects() {
    for options in [
        "-r",
        "--filter @p/ui...",
        "--filter ...ui",
        "--filter '@p/app^...'",
        "-F './packages/*' -F '!@p/ui'",
        "-C packages/ui",
    ] {
        let project = monorepo(&[&format!("pnpm {options} run types")]);
        let real =
            project.run(&format!("pnpm {options} --silent --workspace-concurrency=1 run where"));
        let mut real: Vec<String> = real.lines().map(|name| format!("packages/{name}")).collect();
        let mut found: Vec<String> = project
            .plan()
            .commands
            .iter()
            .map(|command| command.folder.display().to_string())
            .collect();
        real.sort();
        found.sort();
        assert!(!real.is_empty());
        assert_eq!(found, real, "{options}");
    }
}

#[test]
fn turbo_builds_dependencies_first() {
    monorepo(&["pnpm types"]).expect(
        "ci.yml:5 build in packages/core: tsup
         ci.yml:5 build in packages/ui: tsup
         ci.yml:5 check in packages/app: tsc --noEmit",
    );
}

#[test]
fn each_manager_reaches_packages_and_programs() {
    let steps = [
        "npm run types -w packages/app -- --a",
        "yarn workspace @p/ui types --b",
        "bun run --filter @p/core types --c",
        "yarn workspaces foreach -A --include @p/app run types --d",
        "pnpm --filter app exec eslint src",
        "yarn prettier --check .",
        "bunx oxlint",
    ];
    monorepo(&steps).expect(
        "ci.yml:5 check in packages/app: tsc --noEmit --a
         ci.yml:6 check in packages/ui: tsc --noEmit --b
         ci.yml:7 check in packages/core: tsc --noEmit --c
         ci.yml:8 check in packages/app: tsc --noEmit --d
         ci.yml:9 check in packages/app: eslint src
         ci.yml:10 check: prettier --check .
         ci.yml:11 check: oxlint",
    );
}
