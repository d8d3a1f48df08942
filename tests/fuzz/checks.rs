//! What must hold of each parser for any input. The fuzzer and the property tests both call these.

use std::time::Duration;

use lsphook_adapters::patch::{self, Change, FilePatch, Hunk};
use lsphook_adapters::shell;
use lsphook_broker::wire::{self, Command, Delivery, HookRequest, Request, Response};
use lsphook_lsp::framing::{self, Framer};
use lsphook_model::event::{Call, ContextId, Event, EventKind, OldText, Write};
use lsphook_model::finding::Point;
use lsphook_model::path::AbsPath;
use lsphook_model::text::{Encoding, LineHashes, LineMap, Moved, Text};
use lsphook_nav::edit::{self, Edit};
use lsphook_workspace::files::text::{self, FileEncoding};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub struct Target {
    pub name: &'static str,
    pub check: fn(&[u8]),
    /// Pieces from which telling inputs are made.
    pub words: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 6] = [
    Target { name: "lsp-framing", check: lsp_framing, words: || words(FRAMING) },
    Target { name: "socket-frames", check: socket_frames, words: messages },
    Target { name: "patches", check: patches, words: || words(PATCH) },
    Target { name: "shell", check: shell_commands, words: || words(SHELL) },
    Target { name: "positions", check: positions, words: || words(SOURCE) },
    Target { name: "edits", check: edits, words: || words(SOURCE) },
];

const FRAMING: &str = "Content-Length: ¦content-length:¦Content-Type: x¦\r\n¦\r\n\r\n¦\n¦0¦2¦-1¦\
    99999999999999999999¦{}¦junk¦Content-Length: 2\r\n\r\n{}";
const PATCH: &str = "*** Begin Patch\n¦*** End Patch\n¦*** Add File: ¦*** Update File: ¦\
    *** Delete File: ¦*** Move to: ¦*** End of File¦@@¦\n¦\r\n¦-¦+¦ ¦a.py¦é";
const SHELL: &str = "cat ¦cd ¦sed -n ¦head -n ¦1,9p ¦bash -c ¦apply_patch ¦a.py ¦..¦/¦<<E\n¦\nE\n¦\
    <<<¦<¦2>¦$(¦(¦)¦'¦\"¦\\¦`¦;¦&¦|¦#¦{¦\n¦ ¦é¦*** Begin Patch\n¦*** Add File: b\n";
const SOURCE: &str = "\n¦\r\n¦\r¦a¦bc¦ ¦(¦é¦😀¦\u{feff}¦\u{2028}¦|";

const ENCODINGS: [Encoding; 3] = [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32];

fn words(list: &str) -> Vec<Vec<u8>> {
    list.split('¦').map(Into::into).collect()
}

/// How reads cut a stream does not matter, and any body survives framing and stray output.
fn lsp_framing(input: &[u8]) {
    let bodies = |stream: &[u8], chunk: usize| {
        let (mut framer, mut bodies) = (Framer::default(), Vec::new());
        for bytes in stream.chunks(chunk) {
            framer.feed(bytes);
            loop {
                match framer.next_body() {
                    Ok(Some(body)) => bodies.push(Some(body)),
                    Ok(None) => break,
                    Err(_) => return [bodies, vec![None]].concat(),
                }
            }
        }
        bodies
    };
    let chunk = usize::from(input.first().map_or(0, |byte| byte % 32)) + 1;
    assert_eq!(bodies(input, chunk), bodies(input, usize::MAX));

    let junk: Vec<u8> = input.iter().copied().filter(|&byte| byte != b':').collect();
    let stream = [&junk[..], &framing::frame(input), &junk, &framing::frame(b"{}")].concat();
    assert_eq!(bodies(&stream, chunk * 8), [Some(input.to_vec()), Some(b"{}".to_vec())]);
}

fn messages() -> Vec<Vec<u8>> {
    let path = AbsPath::new("/p/a.py").unwrap();
    let write =
        Write { path: path.clone(), moved_from: None, old_text: OldText::Whole("é".into()) };
    let hook = HookRequest {
        event: Event {
            context: ContextId { session: "s".into(), agent: None },
            folder: path.clone(),
            cwd: path,
            kind: EventKind::After(Call { writes: vec![write], ..Call::default() }),
        },
        spent: Duration::from_millis(1),
        from_command: false,
        patience: None,
        command_path: None,
        elsewhere: Vec::new(),
    };
    let commands = [Command::Hook(Box::new(hook)), Command::Ping, Command::Status { wait: true }];
    let requests = commands.map(|command| body(&Request { caller: Default::default(), command }));
    let responses = [Response::Report(Delivery::default()), Response::Failed("no".into())];
    let numbers = [vec![0], vec![1], vec![2], vec![252, 0, 0, 0, 7], vec![253; 9]];
    requests.into_iter().chain(responses.iter().map(body)).chain(numbers).collect()
}

fn body(message: &impl Serialize) -> Vec<u8> {
    let mut frame = wire::frame(message).unwrap();
    let body = frame.split_off(4);
    assert_eq!(wire::frame_length(frame.try_into().unwrap()).unwrap(), body.len());
    body
}

/// Whatever decodes can be sent on unchanged, and is refused when cut short or extended.
fn socket_frames(input: &[u8]) {
    fn survives<T: Serialize + DeserializeOwned>(input: &[u8]) {
        let Ok(message) = wire::decode::<T>(input) else { return };
        let sent = body(&message);
        assert_eq!(body(&wire::decode::<T>(&sent).unwrap()), sent);
        assert!(wire::decode::<T>(&sent[..sent.len() - 1]).is_err());
        assert!(wire::decode::<T>(&[&sent[..], &[0]].concat()).is_err());
    }
    survives::<Request>(input);
    survives::<Response>(input);
    if let Some(greeting) = input.first_chunk() {
        assert_eq!(wire::Greeting::read(greeting).is_ok(), input.starts_with(b"LSPH"));
    }
}

/// No path is made up, and no line of a file passes for a marker.
fn patches(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for FilePatch { path, change } in patch::parse(&format!("*** Begin Patch\n{text}")).unwrap() {
        assert!(!path.is_empty() && text.contains(&path));
        if let Change::Update { hunks, .. } = change {
            let undo = patch::replacements(&hunks).unwrap_or_default();
            assert!(undo.iter().all(|step| !step.new.is_empty()));
        }
    }

    let text = text.replace('\r', "");
    let signed = |sign| text.split('\n').map(|line| format!("{sign}{line}\n")).collect::<String>();
    let body = [" ", "-", "+", "+"].map(signed).concat();
    let hunk = Hunk { anchor: None, old: signed("").repeat(2), new: signed("").repeat(3) };
    let change = Change::Update { move_to: None, hunks: vec![hunk] };
    let envelope = format!("*** Begin Patch\n*** Update File: a\n@@\n{body}*** End Patch\n");
    assert_eq!(patch::parse(&envelope).unwrap(), [FilePatch { path: "a".into(), change }]);
}

/// No file is made up, and quoted text is never taken for a command.
fn shell_commands(input: &[u8]) {
    let text = String::from_utf8_lossy(input).replace('\0', "");
    for file in shell::parse(&text).reads {
        assert!(!file.path.is_empty() && file.path.chars().all(|it| text.contains(it)));
    }

    let name = format!("a{text}");
    let quoted = shlex::try_quote(&name).unwrap();
    let script = shell::parse(&format!("echo {quoted}; cat {quoted}"));
    assert_eq!(script.reads.iter().map(|file| &file.path).collect::<Vec<_>>(), [&name]);
    assert!(script.patches.is_empty() && !script.background);
}

/// Every place survives each encoding, any other is clamped, and lines are followed truly.
fn positions(input: &[u8]) {
    if let Ok((text, encoding)) = text::decode(input) {
        assert_eq!(encoding.encode(text.as_str()).as_deref(), Some(input));
        assert!(encoding != FileEncoding::Legacy || str::from_utf8(input).is_err());
    }

    let content = String::from_utf8_lossy(&input[..input.len().min(256)]);
    let text = Text::new(content.to_string());
    let (mut line, mut start) = (0, 0);
    for (offset, character) in content.char_indices().chain([(content.len(), '\0')]) {
        if character != '\n' || !content[..offset].ends_with('\r') {
            let before = &content[start..offset];
            let widths = [before.len(), before.encode_utf16().count(), before.chars().count()];
            let point = text.point_at(offset);
            assert_eq!(text.offset(point), offset);
            for (encoding, width) in ENCODINGS.into_iter().zip(widths) {
                let position = text.position(point, encoding);
                assert_eq!((position.line, position.character as usize), (line, width));
                assert_eq!(text.point(position, encoding), point);
            }
        }
        if character == '\n' || (character == '\r' && !content[offset..].starts_with("\r\n")) {
            (line, start) = (line + 1, offset + 1);
        }
    }
    for (pair, encoding) in input.chunks_exact(2).take(8).zip(ENCODINGS.into_iter().cycle()) {
        let [line, column] = [pair[0] % 16, pair[1] % 16].map(|it| u32::from(it).wrapping_sub(2));
        assert!(content.is_char_boundary(text.offset(Point { line, column })));
        let position = serde_json::from_value(json!({"line": line, "character": column})).unwrap();
        let point = text.point(position, encoding);
        assert_eq!(text.point_at(text.offset(point)), point);
    }

    let (old, new) = content.split_once('|').unwrap_or((&content, ""));
    let [old, new] = [old, new].map(|side| Text::new(side.into()));
    let map = LineMap::between(&LineHashes::exact(old.lines()), &LineHashes::exact(new.lines()));
    let mut last = 0;
    for number in 1..=old.line_count() {
        if let Moved::To(now) = map.follow(number) {
            assert!(last < now && now <= new.line_count() && !map.wrote(now));
            assert_eq!(old.line(number), new.line(now));
            last = now;
        }
    }
}

/// Edits give the intended text in any order and encoding, and stray ones are refused.
fn edits(input: &[u8]) {
    let content = String::from_utf8_lossy(input);
    let pieces: Vec<_> = content.split('|').collect();
    let (mut old, mut new, mut script) = (String::new(), String::new(), Vec::new());
    for triple in pieces.chunks_exact(3) {
        // The dots keep edits apart, and keep their ends out of the middle of a `\r\n`.
        old += &format!(".{}.", triple[0]);
        new += &format!(".{}.{}", triple[0], triple[2]);
        script.push(Edit { range: old.len()..old.len() + triple[1].len(), text: triple[2].into() });
        old += triple[1];
    }
    script.reverse();
    let text = Text::new(old.clone());
    for encoding in ENCODINGS {
        let at = |offset| text.position(text.point_at(offset), encoding);
        let raw = script.iter().map(|Edit { range, text }| {
            json!({"range": {"start": at(range.start), "end": at(range.end)}, "newText": text})
        });
        let read = edit::read_edits(&raw.collect::<Value>(), &text, encoding).unwrap();
        assert_eq!(edit::apply(&old, &read).unwrap(), new);
    }

    // Narrowing may change the kind of a line end, and nothing else.
    let narrowed: Vec<_> = script.into_iter().flat_map(|it| edit::narrow(&old, it)).collect();
    let flat = |text: &str| text.replace(['\r', '\n'], "");
    assert_eq!(flat(&edit::apply(&old, &narrowed).unwrap()), flat(&new));

    let stray = input.chunks_exact(2).take(3).map(|ends| Edit {
        range: usize::from(ends[0] % 32)..usize::from(ends[1] % 32),
        text: "#".into(),
    });
    let stray: Vec<_> = stray.collect();
    let crosses =
        |a: &Edit, b: &Edit| a != b && a.range.start < b.range.end && b.range.start < a.range.end;
    let fits =
        |a: &Edit| content.get(a.range.clone()).is_some() && stray.iter().all(|b| !crosses(a, b));
    assert_eq!(edit::apply(&content, &stray).is_ok(), stray.iter().all(fits));
}
