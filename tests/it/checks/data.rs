//! JSON, YAML and TOML have dialects that a plain parser misjudges.

use crate::support::{Claude, Sandbox};

/// The first files are sound, and the last has an error in its first line.
fn assert_dialects(server: &str, sound: &[(&str, &str)], (file, broken): (&str, &str)) {
    let sandbox = Sandbox::new("//- chart/Chart.yaml\nname: demo").with_tools(&[server, "node"]);
    let agent = sandbox.agent(Claude).started();
    for (file, text) in sound {
        let told = agent.write(file, text).and(agent.later());
        assert!(
            super::places(&told).is_empty() && (told.is_empty() || !file.contains("lock")),
            "{told}"
        );
    }
    agent.stop().assert_silent();
    let told = agent.write(file, broken).and(agent.later());
    assert_eq!(super::places(&told), [format!("{file}:1")], "{told}");
}

#[test]
fn json() {
    let commented = "{\n  // why\n  \"a\": 1,\n}\n";
    let sound = [
        ("tsconfig.base.json", commented),
        (".vscode/settings.json", commented),
        ("a.jsonc", commented),
        ("remote.json", "{\"$schema\": \"https://example.invalid/schema.json\"}\n"),
        ("package-lock.json", "{,}\n"),
    ];
    assert_dialects("vscode-json-languageserver", &sound, ("b.json", "{\"a\": 1 \"b\": 2}\n"));
}

#[test]
fn yaml() {
    let sound = [
        ("stack.yaml", "Bucket: !Ref Name\nArn: !GetAtt [Role, Arn]\n"),
        (
            "chart/templates/pod.yaml",
            "{{- if .Values.on }}\nname: {{ .Release.Name }}-a\n{{- end }}\n",
        ),
        ("many.yaml", "a: &base {x: 1}\nb:\n  <<: *base\n---\nrun: ${{ matrix.os }}\n"),
        ("pnpm-lock.yaml", "a: b: c\n"),
    ];
    assert_dialects("yaml-language-server", &sound, ("b.yaml", "a: b: c\n"));
}

#[test]
fn toml() {
    let sound = [
        (
            "pyproject.toml",
            "[project]\nname = \"demo\"\nversion = \"1\"\n\n[tool.unheard-of]\nkey = 1\n",
        ),
        ("a.toml", "b.c = 1\nd = 2\nb.e = 3\n\n[x.y]\n\n[z]\n\n[x.w]\n"),
    ];
    assert_dialects("tombi", &sound, ("b.toml", "a = = 1\n"));
}

#[test]
fn test_data_that_crashes_its_server_is_named_and_fails_no_check_of_the_folder() {
    let tools = ["vscode-json-languageserver", "node", "mypy", "python3"];
    let sandbox = super::with_ci(Sandbox::new("//- a.py\nv = 1").with_tools(&tools), &["mypy ."]);
    sandbox.write("deep.json", "[".repeat(100_000) + &"]".repeat(100_000));
    sandbox.lsphook(&["check"]).assert_code(0).all().assert_line(&["not checked", "deep.json"]);
    sandbox.lsphook(&["check", "deep.json"]).assert_code(3);
}
