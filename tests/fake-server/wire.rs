//! Frames and URIs, written apart from the product's so that a fault in one shows against the other.

use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use serde_json::{Value, json};

/// `None` at the end of input. A malformed frame is the client's bug, and panics.
pub fn receive() -> Option<Value> {
    let mut input = io::stdin().lock();
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.read_line(&mut line).ok()? == 0 {
            return None;
        }
        match line.strip_prefix("Content-Length: ") {
            Some(value) => length = value.trim().parse().ok(),
            None if line == "\r\n" => break,
            None => {}
        }
    }
    let mut body = vec![0; length.expect("a frame has a Content-Length")];
    input.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).expect("a frame holds JSON"))
}

pub fn send(mut message: Value) {
    message["jsonrpc"] = json!("2.0");
    send_body(&message.to_string());
}

pub fn send_body(body: &str) {
    send_bytes(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
}

pub fn notify(method: &str, params: Value) {
    send(json!({"method": method, "params": params}));
}

pub fn send_bytes(bytes: &[u8]) {
    let mut output = io::stdout().lock();
    // A client that has gone shows as the end of input.
    let _ = output.write_all(bytes).and_then(|()| output.flush());
}

pub fn path_of(uri: &str) -> PathBuf {
    let mut parts = uri.trim_start_matches("file://").split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let (hex, rest) = part.split_at(2);
        bytes.push(u8::from_str_radix(hex, 16).expect("two hex digits follow a percent sign"));
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8(bytes).expect("the path is UTF-8").into()
}
