//! Servers whose edits are partial, odd or harmful, and writes that must be all or none.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::thread;

use serde_json::{Value, json};

use super::{Navigate, places};
use crate::support::{Fake, Sandbox};

const FILES: &str = "//- a.fake\ndef old\n//- b.fake\nuse old";
const RENAME: &str = "rename a.fake old new --apply";

/// Replaces three characters of the first line with `new`.
fn edits_at(character: u32) -> Value {
    let at = |character| json!({"line": 0, "character": character});
    json!([{"range": {"start": at(character), "end": at(character + 3)}, "newText": "new"}])
}

fn edit_of(file: &str) -> Value {
    json!({"textDocument": {"uri": format!("$ROOT/{file}"), "version": null}, "edits": edits_at(4)})
}

fn renames_with(fake: &Fake, edit: Value) {
    let results = json!({"textDocument/rename": edit});
    fake.script(json!({"capabilities": {"renameProvider": true}, "results": results}));
}

/// Every file of the project, with its text.
fn tree(sandbox: &Sandbox) -> String {
    sandbox.sh("grep -r '' . | sort; find . -type d | sort").ok().0
}

/// The server edits only the file that it was asked in.
#[test]
fn a_caller_that_the_server_overlooks_is_flagged_or_renamed() {
    let sandbox = Sandbox::new(FILES);
    let fake = sandbox.unconfigured_fake("partial");
    let server = shlex::try_join(fake.command("").iter().map(String::as_str)).unwrap();
    let command = format!("rename a.fake old new --server-cmd \"{server}\"");
    let edit = json!({"changes": {"$ROOT/a.fake": edits_at(4)}});
    renames_with(&fake, edit.clone());
    let partial = sandbox.json(&command);
    assert_eq!(
        (places(&partial["leftovers"]), &partial["complete"]),
        (vec!["b.fake:1".into()], &json!(false))
    );
    sandbox.tell(&command).assert_line(&["b.fake:1: use old", "unverified"]);

    let definition = json!({"uri": "$ROOT/a.fake", "range": edits_at(4)[0]["range"]});
    fake.script(json!({
        "capabilities": {"renameProvider": true, "definitionProvider": true},
        "results": {"textDocument/rename": edit, "textDocument/definition": definition},
    }));
    let whole = sandbox.json(&format!("{command} --apply"));
    assert_eq!(
        (&whole["scope"], &whole["complete"]),
        (&json!({"files": 2, "edits": 2}), &json!(true))
    );
    assert_eq!(
        whole["changes"][1],
        json!({"file": "b.fake", "line": 1, "before": "use old", "after": "use new"})
    );
    assert_eq!(sandbox.read("b.fake"), "use new\n");
}

/// An empty edit, and one that also creates, renames and deletes files.
#[test]
fn an_empty_edit_fails_and_file_operations_go_with_the_text() {
    let sandbox = Sandbox::new(&format!("{FILES}\n//- sub/gone.fake\n//- dir/inner/c.fake\nc"));
    let fake = sandbox.fake("");
    for empty in [json!(null), json!({}), json!({"changes": {"$ROOT/a.fake": []}})] {
        renames_with(&fake, empty);
        sandbox.refusal(RENAME).assert_has("no edit");
    }
    let operations = [
        edit_of("a.fake"),
        json!({"kind": "rename", "oldUri": "$ROOT/b.fake", "newUri": "$ROOT/deep/er/b.fake"}),
        edit_of("deep/er/b.fake"),
        json!({"kind": "create", "uri": "$ROOT/b.fake"}),
        edit_of("b.fake"),
        json!({"kind": "delete", "uri": "$ROOT/sub/gone.fake"}),
        json!({"kind": "rename", "oldUri": "$ROOT/dir", "newUri": "$ROOT/folder"}),
    ];
    renames_with(&fake, json!({"documentChanges": operations}));
    sandbox
        .tell(RENAME)
        .assert_has("b.fake -> deep/er/b.fake")
        .assert_has("sub/gone.fake is deleted");
    let files =
        "./a.fake:def new\n./b.fake:new\n./deep/er/b.fake:use new\n./folder/inner/c.fake:c\n";
    assert_eq!(tree(&sandbox), format!("{files}.\n./deep\n./deep/er\n./folder\n./folder/inner\n"));
}

#[test]
fn an_edit_that_cannot_be_made_whole_changes_nothing() {
    let sandbox =
        Sandbox::new(&format!("{FILES}\n//- ../outside.fake\nuse old\n//- locked.fake\nuse old"));
    symlink("../outside.fake", sandbox.path("link.fake")).unwrap();
    fs::set_permissions(sandbox.path("locked.fake"), Permissions::from_mode(0o444)).unwrap();
    let fake = sandbox.fake("");
    let before = tree(&sandbox);
    let overlapping = json!([edits_at(3)[0], edits_at(4)[0]]);
    let moving = |to: &str| json!({"kind": "rename", "oldUri": "$ROOT/b.fake", "newUri": format!("$ROOT/{to}")});
    let unwritable = json!({"kind": "create", "uri": "$ROOT/locked.fake/z.fake"});
    for (operations, cause) in [
        (vec![edit_of("../outside.fake")], "outside the workspace"),
        (vec![edit_of("link.fake")], "outside the workspace"),
        (vec![moving("../b.fake")], "outside the workspace"),
        (vec![moving("locked.fake")], "exists already"),
        (vec![edit_of("absent.fake")], "no such file"),
        (vec![edit_of("locked.fake")], "read-only"),
        (vec![json!({"textDocument": {"uri": "$ROOT/b.fake"}, "edits": overlapping})], "overlap"),
        // This fails only once the others have been written.
        (vec![edit_of("b.fake"), moving("deep/b.fake"), unwritable], "nothing was changed"),
    ] {
        let all = [vec![edit_of("a.fake")], operations].concat();
        renames_with(&fake, json!({"documentChanges": all}));
        sandbox.refusal(&format!("{RENAME} --force")).assert_has(cause);
        assert_eq!(tree(&sandbox), before, "{cause}");
    }
    assert_eq!(sandbox.read("../outside.fake"), "use old\n");
}

#[test]
fn a_file_that_changes_meanwhile_is_not_overwritten() {
    let sandbox = Sandbox::new(FILES);
    let fake = sandbox.fake("");
    renames_with(&fake, json!({"documentChanges": [edit_of("a.fake"), edit_of("b.fake")]}));
    let start = fake.hold_start();
    thread::scope(|scope| {
        let rename = scope.spawn(|| sandbox.refusal(RENAME));
        fake.wait_for("initialize");
        sandbox.write("a.fake", "a person's line\ndef old\n");
        start.open();
        rename.join().unwrap().assert_has("changed meanwhile");
    });
    assert_eq!(sandbox.read("b.fake"), "use old\n");
}

#[test]
fn only_the_edited_bytes_differ() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let files = |name: &str| {
        [
            ("a.fake", format!("\u{feff}def {name}\r\nmixed\nends\rno end").into_bytes()),
            ("latin.fake", [b"\xe9\xe8\xff ", name.as_bytes(), b" \x81\n"].concat()),
            ("wide.fake", utf16(&format!("\u{feff}😀é {name}\r\n"))),
            ("real.fake", format!("😀é {name}\n").into_bytes()),
        ]
    };
    for (encoding, [latin, astral]) in [("utf-16", [4, 4]), ("utf-8", [7, 7])] {
        let sandbox = Sandbox::new("");
        for (path, bytes) in files("old") {
            sandbox.write(path, bytes);
        }
        fs::set_permissions(sandbox.path("a.fake"), Permissions::from_mode(0o751)).unwrap();
        symlink("real.fake", sandbox.path("link.fake")).unwrap();
        let changes = json!({
            "$ROOT/a.fake": edits_at(4),
            "$ROOT/latin.fake": edits_at(latin),
            "$ROOT/wide.fake": edits_at(astral),
            "$ROOT/link.fake": edits_at(astral),
            "$ROOT/real.fake": edits_at(astral),
        });
        sandbox.fake("").script(json!({
            "capabilities": {"renameProvider": true, "positionEncoding": encoding},
            "results": {"textDocument/rename": {"changes": changes}},
        }));
        sandbox.tell(RENAME).assert_has("4 edits in 4 files");
        for (path, bytes) in files("new") {
            assert_eq!(fs::read(sandbox.path(path)).unwrap(), bytes, "{path} with {encoding}");
        }
        assert!(sandbox.path("link.fake").is_symlink());
        assert_eq!(
            fs::metadata(sandbox.path("a.fake")).unwrap().permissions().mode() & 0o777,
            0o751
        );
    }
}

#[test]
fn a_server_that_lacks_a_capability_or_never_answers_is_named() {
    let sandbox = Sandbox::new(FILES);
    let fake = sandbox.fake("");
    let start = fake.hold_start();
    sandbox.refusal("hover a.fake old --timeout 0.2").assert_has("--timeout");
    start.open();
    for command in [
        "definition old",
        "references old",
        "hover old",
        "outline a.fake",
        "symbols old",
        "format a.fake",
        RENAME,
    ] {
        sandbox.refusal(command).assert_has("fake does not support");
    }
    sandbox.tell("move a.fake c.fake").assert_line(&["incomplete:", "fake does not support"]);
}
