//! A server's version, for people. Not knowing it is no fault.

use std::fs;
use std::time::Duration;

use serde_json::Value;

use super::output_of;
use crate::routing::Launch;
use lsphook_workspace::config::Origin;

/// For a program that takes the question for an order to serve.
const PATIENCE: Duration = Duration::from_secs(5);

pub async fn of_program(launch: &Launch) -> Option<String> {
    let spec = &launch.spec;
    // In the user's `node server.js`, the program is not the server.
    let is_runner = spec.command_origin != Origin::BuiltIn
        && launch.args.iter().any(|arg| *arg == "-m" || launch.root.join(arg).is_file());
    if is_runner {
        return None;
    }
    if let Some(version) = of_npm_package(launch) {
        return Some(version);
    }
    let mut question: Vec<_> = spec.probe.iter().map(String::as_str).collect();
    if question.is_empty() {
        question.push("--version");
    }
    let output = tokio::time::timeout(PATIENCE, output_of(launch, &question)).await.ok()?.ok()?;
    let said = String::from_utf8_lossy(&output.stdout);
    // Go's word for a program that was built from a source folder.
    let unnumbered = || said.contains("(devel)").then(|| "(devel)".to_owned());
    number_in(&said).or_else(unnumbered).filter(|_| output.status.success())
}

/// Some servers say it only as they start.
pub fn in_log(log: &[String]) -> Option<String> {
    number_in(log.iter().find(|line| line.contains("language server"))?)
}

fn of_npm_package(launch: &Launch) -> Option<String> {
    let program = launch.program.canonical();
    let packages = program.ancestors().take_while(|folder| !folder.ends_with("node_modules"));
    let mut packages = packages.filter(|path| path.iter().any(|part| part == "node_modules"));
    packages.find_map(|folder| {
        let manifest = fs::read(folder.join("package.json")).ok()?;
        number_in(serde_json::from_slice::<Value>(&manifest).ok()?["version"].as_str()?)
    })
}

fn number_in(text: &str) -> Option<String> {
    let words =
        text.split(|letter: char| !letter.is_ascii_alphanumeric() && !".-+".contains(letter));
    let mut words = words.map(|word| word.trim_start_matches('v').trim_end_matches('.'));
    let is_number = |word: &&str| {
        word.starts_with(|letter: char| letter.is_ascii_digit()) && word.contains('.')
    };
    words.find(is_number).map(str::to_owned)
}
