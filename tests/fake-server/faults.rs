//! The ways in which the server fails. Each is set off by a message, so it is repeatable.

use std::io::{self, Write};
use std::process::{self, Command, Stdio};
use std::{env, thread};

use clap::ValueEnum;
use serde_json::{Value, json};

use crate::{Options, wire};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Fault {
    /// Exit with status 1, after a line on stderr
    Crash,
    /// Go on reading, but never answer or exit
    Hang,
    /// Stop reading, so that the client's writes block
    Deaf,
    /// Give no more diagnostics, but answer other requests
    Mute,
    /// Write stray lines and a frame that is not JSON, then go on
    Junk,
    /// Send a valid frame of 8 MiB, then go on
    Big,
    /// Announce a frame of a terabyte, and send it
    Huge,
    /// Write 16 MiB to stderr, then go on
    Flood,
    /// Send a message that is nested 100,000 deep
    Deep,
    /// Send a message of 8 MB that holds four million values
    Dense,
}

pub fn due(options: &Options, message: &Value) -> Option<Fault> {
    options.fault.filter(|_| message.to_string().contains(&options.on))
}

impl Fault {
    pub fn strike(self) {
        let mebibyte = || format!("{}\n", "x".repeat(1023)).repeat(1024);
        match self {
            Self::Crash => {
                eprintln!("fake-server: crashed on request");
                process::exit(1);
            }
            Self::Hang => hang(),
            Self::Junk => wire::send_bytes(
                b"Starting up...\n\xff\xfe\r\n\r\nContent-Length: 8\r\n\r\nnot JSON",
            ),
            Self::Big => wire::notify(
                "window/logMessage",
                json!({"type": 4, "message": mebibyte().repeat(8)}),
            ),
            Self::Huge => {
                wire::send_bytes(b"Content-Length: 1000000000000\r\n\r\n");
                let chunk = mebibyte();
                while io::stdout().write_all(chunk.as_bytes()).is_ok() {}
                process::exit(1);
            }
            Self::Flood => drop(io::stderr().write_all(mebibyte().repeat(16).as_bytes())),
            Self::Deep => {
                wire::send_body(&format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)))
            }
            Self::Dense => wire::send_body(&format!("[{}0]", "0,".repeat(4_000_000))),
            // These belong to the reader and to the server.
            Self::Deaf | Self::Mute => {}
        }
    }
}

pub fn hang() -> ! {
    loop {
        thread::park();
    }
}

/// Returns the child's id. A shell sets the signals to be ignored, which `exec` and children inherit.
pub fn become_stubborn() -> u32 {
    const MARK: &str = "FAKE_SERVER_IGNORES_SIGNALS";
    if env::var_os(MARK).is_none() {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"trap '' TERM HUP INT; exec "$@""#, "sh"]);
        shell.args(env::args_os()).env(MARK, "1");
        // The tests for Windows build this program too, and do not use it.
        #[cfg(unix)]
        let _ = std::os::unix::process::CommandExt::exec(&mut shell);
        panic!("cannot run /bin/sh: {}", io::Error::last_os_error());
    }
    Command::new("sleep").arg("600").stdin(Stdio::null()).spawn().expect("sleep starts").id()
}
