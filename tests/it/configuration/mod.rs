//! Configuration, trust, and which server a file gets.

mod commands;
mod files;
mod languages;
mod policy;
mod programs;
mod python;
mod roots;
mod settings;
mod trust;

use std::path::Path;

use serde_json::json;

use crate::support::{Fake, Sandbox, Text};

/// What `lsphook check` says, whatever its exit code.
#[track_caller]
fn check(sandbox: &Sandbox, files: &[&str]) -> Text {
    sandbox.lsphook(&[&["check"], files].concat()).all()
}

/// `name root` for each of the broker's servers, sorted, with roots relative to the project.
#[track_caller]
fn servers(sandbox: &Sandbox) -> Vec<String> {
    let status = sandbox.status();
    let describe = |server: &serde_json::Value| {
        let root = sandbox.project.join(server["root"].as_str().unwrap());
        let root = Path::new(".").join(root.strip_prefix(&sandbox.project).unwrap());
        let root = root.to_str().unwrap().trim_start_matches("./").trim_end_matches('/').to_owned();
        format!(
            "{} {}",
            server["name"].as_str().unwrap(),
            if root.is_empty() { "." } else { &root }
        )
    };
    let mut all: Vec<_> = status["servers"].as_array().unwrap().iter().map(describe).collect();
    all.sort();
    all
}

/// A shell script that runs the scripted server.
fn script_for(fake: &Fake, flags: &str) -> String {
    let command = shlex::try_join(fake.command(flags).iter().map(String::as_str)).unwrap();
    format!("#!/bin/sh\nexec {command}\n")
}

/// A `[servers.NAME]` table for the scripted server, open for more keys.
fn table_for(name: &str, fake: &Fake, flags: &str) -> String {
    format!("[servers.{name}]\ncommand = {}\n", json!(fake.command(flags)))
}
