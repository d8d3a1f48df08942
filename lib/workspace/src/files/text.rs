//! From a file's bytes to its text. What cannot be source code is refused with the reason.

use std::fmt;
use std::io::{ErrorKind, Read};
use std::path::Path;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use lsphook_model::limits;
use lsphook_model::text::Text;
use serde::{Deserialize, Serialize};

use super::notebook;
use crate::platform;

/// The size of a notebook with its outputs. Its code has the limit of any source file.
const NOTEBOOK_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unreadable {
    Missing,
    Denied,
    NotAFile,
    TooLarge,
    Binary,
    Minified,
    OddName,
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => write!(f, "there is no such file"),
            Self::Denied => write!(f, "it cannot be read"),
            Self::NotAFile => write!(f, "it is not a regular file"),
            Self::TooLarge => write!(f, "it is larger than {} MiB", limits::FILE_BYTES >> 20),
            Self::OddName => write!(f, "its path is not UTF-8"),
            Self::Binary => write!(f, "it is a binary file"),
            Self::Minified => {
                write!(f, "it is minified, with a line over {} bytes", limits::LINE_BYTES)
            }
        }
    }
}

impl std::error::Error for Unreadable {}

/// How a file's text is stored. Encoding the decoded text gives the same bytes again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileEncoding {
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
    /// Anything else, read as Windows-1252, which gives each byte a character of its own.
    Legacy,
}

impl FileEncoding {
    /// `None` if the text has a character that this encoding lacks.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let marked = || std::iter::once(0xfeff).chain(text.encode_utf16());
        Some(match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithBom => format!("\u{feff}{text}").into(),
            Self::Utf16Le => marked().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => marked().flat_map(u16::to_be_bytes).collect(),
            Self::Legacy => match WINDOWS_1252.encode(text) {
                (bytes, _, false) => bytes.into_owned(),
                _ => return None,
            },
        })
    }
}

pub fn read(path: &Path) -> Result<Text, Unreadable> {
    Ok(decode(&read_code(path)?)?.0)
}

/// The bytes that matter to a checker. A large notebook comes without the long strings of its
/// outputs, such as pictures, so these bytes must never be written back.
pub fn read_code(path: &Path) -> Result<Vec<u8>, Unreadable> {
    match read_bytes(path) {
        Err(Unreadable::TooLarge) if notebook::is_notebook(path) => {
            let code = notebook::without_outputs(&read_at_most(path, NOTEBOOK_BYTES)?);
            code.filter(|code| code.len() as u64 <= limits::FILE_BYTES).ok_or(Unreadable::TooLarge)
        }
        read => read,
    }
}

/// Never blocks on a FIFO, and never reads past the size limit.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Unreadable> {
    read_at_most(path, limits::FILE_BYTES)
}

fn read_at_most(path: &Path, most: u64) -> Result<Vec<u8>, Unreadable> {
    let file = platform::open_without_blocking(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Unreadable::Missing,
        _ => Unreadable::Denied,
    })?;
    let metadata = file.metadata().map_err(|_| Unreadable::Denied)?;
    if !metadata.is_file() {
        return Err(Unreadable::NotAFile);
    }
    if path.to_str().is_none() {
        return Err(Unreadable::OddName);
    }
    if metadata.len() > most {
        return Err(Unreadable::TooLarge);
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    match file.take(most + 1).read_to_end(&mut bytes) {
        Ok(length) if length as u64 > most => Err(Unreadable::TooLarge),
        Ok(_) => Ok(bytes),
        Err(_) => Err(Unreadable::Denied),
    }
}

pub fn decode(bytes: &[u8]) -> Result<(Text, FileEncoding), Unreadable> {
    let (claimed, mark) = encoding_rs::Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let (content, encoding) =
        match claimed.decode_without_bom_handling_and_without_replacement(&bytes[mark..]) {
            Some(content) if claimed == UTF_16LE => (content, FileEncoding::Utf16Le),
            Some(content) if claimed == UTF_16BE => (content, FileEncoding::Utf16Be),
            Some(content) if mark > 0 => (content, FileEncoding::Utf8WithBom),
            Some(content) => (content, FileEncoding::Utf8),
            None => (WINDOWS_1252.decode_without_bom_handling(bytes).0, FileEncoding::Legacy),
        };
    if content.contains('\0') {
        return Err(Unreadable::Binary);
    }
    let text = Text::new(content.into_owned());
    // A notebook holds its pictures in long lines.
    let is_long = bytes.len() > limits::LINE_BYTES && !text.as_str().contains("\"nbformat\"");
    if is_long && text.lines().any(|line| line.len() > limits::LINE_BYTES) {
        return Err(Unreadable::Minified);
    }
    Ok((text, encoding))
}
