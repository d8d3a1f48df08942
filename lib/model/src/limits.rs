//! The sizes past which input is refused. `docs/limits.md` states them for users.

/// A hook's payload.
pub const PAYLOAD_BYTES: usize = 64 << 20;
/// A source file.
pub const FILE_BYTES: u64 = 4 << 20;
/// One line of a source file. A longer one means that the file is minified.
pub const LINE_BYTES: usize = 100_000;
/// A message from a language server.
pub const LSP_FRAME_BYTES: usize = 64 << 20;
/// What one run of a check prints.
pub const CHECK_OUTPUT_BYTES: u64 = 256 << 20;
/// A message on the broker's socket.
pub const SOCKET_FRAME_BYTES: usize = 32 << 20;
/// Files and folders followed in one workspace.
pub const TREE_ENTRIES: usize = 500_000;
/// Folders within folders.
pub const TREE_DEPTH: usize = 64;
/// Ignored folders that are followed so that servers learn of generated code.
pub const IGNORED_FOLDERS: usize = 2_000;
/// The stored copy of a workspace's sources.
pub const SNAPSHOT_BYTES: u64 = 512 << 20;
/// A report. Several harnesses cut a hook's text near 10,000 bytes.
pub const REPORT_BYTES: usize = 9_000;
/// The values in a payload or in a server's message. Parsed, each takes about 100 bytes.
pub const JSON_VALUES: usize = 2_000_000;
/// What may wait to be written to a server that is not reading.
pub const UNREAD_BYTES: usize = 256 << 20;

/// Says, without parsing it, whether this JSON keeps to [`JSON_VALUES`].
pub fn has_few_values(json: &[u8]) -> bool {
    let (mut values, mut rest) = (0, json);
    while json.len() > JSON_VALUES
        && values <= JSON_VALUES
        && let Some((byte, after)) = rest.split_first()
    {
        values += usize::from(matches!(byte, b',' | b'[' | b'{'));
        rest = if *byte == b'"' { after_string(after) } else { after };
    }
    values <= JSON_VALUES
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}
