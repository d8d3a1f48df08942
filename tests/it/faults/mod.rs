//! Faults, load and bad input never cost the agent its turn, its machine or its files.

mod bounds;
mod broker;
mod files;
mod parsers;
mod security;
mod servers;
#[path = "../../soak/mod.rs"]
mod soak;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::support::{Fake, Sandbox};

/// A project with one clean file, `a.fake`, under the scripted server with these flags.
fn project(flags: &str) -> (Sandbox, Fake) {
    let sandbox = Sandbox::new("//- a.fake\nfine");
    let fake = sandbox.fake(flags);
    (sandbox, fake)
}

/// The running broker's private folder.
fn state_dir(sandbox: &Sandbox) -> PathBuf {
    Path::new(sandbox.status()["log"].as_str().unwrap()).parent().unwrap().to_owned()
}

fn brokers(sandbox: &Sandbox) -> Vec<u32> {
    let is_broker = |(pid, command): (u32, String)| command.contains(" serve ").then_some(pid);
    sandbox.processes().into_iter().filter_map(is_broker).collect()
}

fn server_pids(fake: &Fake) -> Vec<u32> {
    fake.starts().iter().map(|start| start["pid"].as_u64().unwrap() as u32).collect()
}

fn backdate(path: &Path, age: Duration) {
    File::open(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
}

/// Everything below `folder`. Links are not followed.
fn descendants(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let with_own = |entry: std::fs::DirEntry| {
        let is_folder = entry.file_type().unwrap().is_dir();
        let below = if is_folder { descendants(&entry.path()) } else { Vec::new() };
        below.into_iter().chain([entry.path()])
    };
    entries.flat_map(with_own).collect()
}
