//! Who is calling, from where, and what becomes of bad input.

use lsphook_adapters::{Harness, is_harness_variable};
use lsphook_model::event::Report;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{Run, payloads, project, seeded};

fn every_capture() -> Vec<(Harness, String)> {
    let mut captures = Vec::new();
    for folder in std::fs::read_dir(payloads()).unwrap().map(|entry| entry.unwrap().path()) {
        let harness = Harness::named(folder.file_name().unwrap().to_str().unwrap()).unwrap();
        for file in std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = file.file_stem().unwrap().display();
            captures.push((harness, format!("{}/{name}", harness.name())));
        }
    }
    captures.sort();
    assert!(captures.len() > 100);
    captures
}

#[test]
fn the_payload_overrules_any_claim_and_any_inherited_variable() {
    for (harness, name) in every_capture() {
        // Gemini runs no other harness's hooks, and a short payload of Copilot's could be its own.
        for claimed in Harness::ALL.into_iter().filter(|claimed| *claimed != Harness::Gemini) {
            let run = Run::captured(&name)
                .claim(claimed)
                .variable("DROID_PROJECT_DIR", "/outer")
                .variable("session_id", "outer")
                .variable("CLAUDE_CODE_SESSION_ID", "outer");
            assert_eq!(run.exchange().harness, harness, "{name} claimed as {claimed:?}");
        }
    }
}

#[test]
fn a_bare_payload_goes_by_the_claim_and_gets_defaults() {
    let bare = json!({"tool_name": "Edit", "tool_input": {"file_path": "a.py"}});
    for claimed in [Harness::Droid, Harness::Codex, Harness::Claude] {
        let run = Run::new(bare.clone()).claim(claimed);
        assert_eq!(run.exchange().harness, claimed);
        assert_eq!(run.event().folder, project(""));
        assert_eq!(run.event().context.session, "unnamed");
        assert_eq!(run.after().writes[0].path, project("a.py"));
    }
}

#[test]
fn droid_with_a_moved_settings_folder_is_known_by_its_exported_session() {
    let run = Run::captured("droid/post-read").with("transcript_path", "/x.jsonl");
    let run = run.claim(Harness::Claude).variable("DROID_PROJECT_DIR", "/home/user/project");
    assert_eq!(run.exchange().harness, Harness::Claude);
    let session = run.event().context.session;
    assert_eq!(run.variable("session_id", &session).exchange().harness, Harness::Droid);
}

#[test]
fn claudes_folder_is_where_the_session_started() {
    let after_cd = || Run::captured("claude/post-bash-after-cd");
    assert_eq!(after_cd().event().cwd, project("src"));
    assert_eq!(after_cd().event().folder, project(""));
    assert_eq!(after_cd().variable("CLAUDE_PROJECT_DIR", "/outer").event().folder, project(""));

    let own = after_cd().with("cwd", "/added").under_claude("2-1-358");
    assert_eq!(
        own.variable("CLAUDE_PROJECT_DIR", "/home/user/project").event().folder,
        project("")
    );
}

#[test]
fn no_other_harness_takes_claudes_folder() {
    for name in ["droid/post-edit", "codex/post-bash-read", "copilot/via-claude-settings-post-edit"]
    {
        let run = Run::captured(name).variable("CLAUDE_PROJECT_DIR", "/home/user");
        assert_eq!(run.event().folder, project(""), "{name}");
    }
}

#[test]
fn codexs_folder_is_not_the_calls_workdir() {
    let patch = Run::captured("codex/post-apply-patch-heredoc-after-cd").event();
    assert_eq!((patch.folder, patch.cwd), (project(""), project("src")));

    let path = "/home/user/.codex/tmp/arg0-linux/codex-arg0Ab1:/usr/bin";
    let shell = Run::captured("codex/post-bash-read-with-workdir").variable("PATH", path).event();
    assert_eq!((shell.folder, shell.cwd), (project(""), project("src")));
}

#[test]
fn a_batch_follows_only_under_a_release_that_proves_it() {
    let edit = || Run::captured("claude/post-edit");
    assert!(edit().under_claude("2-1-358").after().batch_follows);
    assert!(edit().under_claude("3-0-0").after().batch_follows);
    assert!(!edit().after().batch_follows);
    assert!(!edit().under_claude("2-0-999").after().batch_follows);
    assert!(!edit().under_claude("2-1-358").with("session_id", "inner").after().batch_follows);
}

#[test]
fn malformed_payloads_are_errors_that_quote_nothing() {
    for bytes in ["", " \n", "secret", "\"secret\"", "[\"secret\"]", "{\"secret\": ", "{} secret"] {
        let error = Run::new(Value::Null).parse(bytes.as_bytes()).err().expect(bytes).to_string();
        assert!(error.starts_with("the payload is") && !error.contains("secret"), "{error}");
    }
}

#[test]
fn broken_text_in_a_tools_output_does_not_lose_the_event() {
    let start = br#"{"tool_name":"Read","tool_input":{"file_path":"\ud83d\ude00\\ud83d.py"},"x":""#;
    for output in [&br"cut \ud83d"[..], br"\ude00\ud83d\n", b"\xff\xfe"] {
        let bytes = ["\u{feff}".as_bytes(), start, output, b"\"}"].concat();
        let kind = Run::new(Value::Null).parse(&bytes).unwrap().event.unwrap().kind;
        assert!(format!("{kind:?}").contains(r"😀\\ud83d.py"), "{kind:?}");
    }
}

#[test]
fn servers_get_the_users_variables_and_not_the_harnesses() {
    let theirs = "CLAUDE_PROJECT_DIR CLAUDECODE ANTHROPIC_BASE_URL CODEX_HOME OPENAI_API_KEY \
        FACTORY_PROJECT_DIR GOOGLE_GEMINI_BASE_URL COPILOT_CLI AI_AGENT tool_response cwd prompt";
    let users = "PATH HOME VIRTUAL_ENV GOFLAGS CARGO_HOME RUST_SRC_PATH https_proxy no_proxy \
        npm_config_prefix GOOGLE_APPLICATION_CREDENTIALS OpenCV_DIR";
    for name in theirs.split_whitespace() {
        assert!(is_harness_variable(name), "{name}");
    }
    for name in users.split_whitespace() {
        assert!(!is_harness_variable(name), "{name}");
    }
}

fn pointers(json: &Value, at: &str) -> Vec<String> {
    let fields = json.as_object().into_iter().flatten();
    fields
        .flat_map(|(key, value)| {
            let pointer = format!("{at}/{}", key.replace('/', "~1"));
            pointers(value, &pointer).into_iter().chain([pointer])
        })
        .collect()
}

#[test]
fn any_field_may_be_missing_or_of_another_type() {
    let report = Report { text: "news".into(), ..Report::default() };
    for (_, name) in every_capture() {
        let original = Run::captured(&name).json;
        for pointer in pointers(&original, "") {
            for odd in [Value::Null, json!(""), json!(-1), json!([{}])] {
                let mut json = original.clone();
                *json.pointer_mut(&pointer).unwrap() = odd;
                let answer = Run::new(json).exchange().answer(&report);
                assert!(answer.is_empty() || answer.contains("news"), "{name} {pointer}");
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_string_with_any_escapes_is_accepted(text in r"(\\u[dD][89c-f]0[0-9]|\\\\|\\n|u|é){0,12}") {
        let bytes = format!(r#"{{"tool_response": "{text}"}}"#);
        prop_assert!(Run::new(Value::Null).parse(bytes.as_bytes()).is_ok());
    }
}
