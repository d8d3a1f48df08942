//! Splits a server's output into messages. Stray output between them is passed over.

use anyhow::{Result, bail};
use lsphook_model::limits;

const HEADER: &[u8] = b"content-length:";
/// Junk that has no end of headers within this many bytes is dropped.
const HEADER_BYTES: usize = 8 << 10;

#[derive(Default)]
pub struct Framer {
    buffer: Vec<u8>,
    /// The length of the body that starts the buffer, once its headers are consumed.
    body: Option<usize>,
}

impl Framer {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// The next whole body, if one has arrived. Fails on a frame over the limit.
    pub fn next_body(&mut self) -> Result<Option<Vec<u8>>> {
        if self.body.is_none() {
            self.body = self.consume_headers()?;
        }
        let Some(length) = self.body.take_if(|length| *length <= self.buffer.len()) else {
            return Ok(None);
        };
        let rest = self.buffer.split_off(length);
        Ok(Some(std::mem::replace(&mut self.buffer, rest)))
    }

    fn consume_headers(&mut self) -> Result<Option<usize>> {
        let (mut length, mut line_start) = (None, 0);
        for line_end in memchr::memchr_iter(b'\n', &self.buffer) {
            let line = self.buffer[line_start..line_end].trim_ascii();
            line_start = line_end + 1;
            match length {
                Some(length) if line.is_empty() => {
                    if length > limits::LSP_FRAME_BYTES as u128 {
                        bail!("it sent a message of {length} bytes, over the limit");
                    }
                    self.buffer.drain(..line_start);
                    return Ok(Some(length as usize));
                }
                _ => length = content_length(line).or(length),
            }
        }
        self.buffer.drain(..self.buffer.len().saturating_sub(HEADER_BYTES));
        Ok(None)
    }
}

/// The header may follow junk that has no line end.
fn content_length(line: &[u8]) -> Option<u128> {
    let at = line.windows(HEADER.len()).rposition(|name| name.eq_ignore_ascii_case(HEADER))?;
    str::from_utf8(&line[at + HEADER.len()..]).ok()?.trim().parse().ok()
}

pub fn frame(body: &[u8]) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}
