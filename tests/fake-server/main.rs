//! A language server that misbehaves on request. It speaks the real protocol, its diagnostics
//! follow from the text alone (see `analysis`), and it waits on gates that a test holds, never on
//! a clock.

mod analysis;
mod control;
mod faults;
mod server;
mod wire;

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use clap::{Parser, ValueEnum};
use control::Control;
use faults::Fault;

#[derive(Parser, Clone)]
#[command(version)]
struct Options {
    /// The folder shared with the test: the record, the gates and `script.json`
    #[arg(long)]
    control: Option<PathBuf>,
    /// How diagnostics reach the client
    #[arg(long, value_enum, default_value_t = Mode::Pull)]
    mode: Mode,
    /// The `source` of every diagnostic
    #[arg(long, default_value = "fake")]
    source: String,
    /// Push nothing for a file that was clean and still is
    #[arg(long)]
    silent_when_clean: bool,
    /// Send every push twice
    #[arg(long)]
    doubled: bool,
    /// Begin progress and push an empty list; after the gate, push the truth and end the progress
    #[arg(long)]
    progress: bool,
    /// Begin a progress that never ends
    #[arg(long)]
    endless_progress: bool,
    /// Do nothing until a registration, a configuration request and a progress token are answered
    #[arg(long)]
    asks: bool,
    /// Add diagnostics that break the specification, and ranges outside the text
    #[arg(long)]
    off_spec: bool,
    /// Ignore SIGTERM, `exit` and the end of input, and start a child that does too
    #[arg(long)]
    stubborn: bool,
    /// What goes wrong
    #[arg(long, value_enum)]
    fault: Option<Fault>,
    /// The fault strikes at each message that holds this text: a method, or a word in a document
    #[arg(long, default_value = "initialize", value_name = "TEXT")]
    on: String,
    /// The fault strikes only in the first N processes
    #[arg(long, value_name = "N")]
    times: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Mode {
    /// Answer `textDocument/diagnostic`, and push nothing
    Pull,
    /// Push, with the document's version
    Push,
    /// Push, without a version
    Unversioned,
    /// Advertise pull and never answer one, but push with versions
    IgnoredPull,
}

fn main() {
    let mut options = Options::parse();
    let child = options.stubborn.then(faults::become_stubborn);
    let control = Control::new(options.control.clone());
    let earlier_starts = control.record_start(child);
    if options.times.is_some_and(|times| earlier_starts >= times) {
        options.fault = None;
    }

    // Messages are read and recorded even while the server waits at a gate.
    let (sender, messages) = mpsc::channel();
    let (recorder, reader_options) = (control.clone(), options.clone());
    thread::spawn(move || {
        while let Some(message) = wire::receive() {
            recorder.record_message(&message);
            if faults::due(&reader_options, &message) == Some(Fault::Deaf) {
                faults::hang();
            }
            if sender.send(message).is_err() {
                break;
            }
        }
    });

    let stubborn = options.stubborn;
    server::Server::new(options, control).serve(messages);
    if stubborn {
        faults::hang();
    }
}
