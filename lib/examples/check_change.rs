//! Lists the errors that a work tree adds to its last commit, and fails if there are any.
//!
//!     cargo run -p lsphook-core --example check_change -- FOLDER

use std::process::ExitCode;

use lsphook_core::Project;

fn main() -> anyhow::Result<ExitCode> {
    let folder = std::env::args_os().nth(1).unwrap_or(".".into());
    let verdict = Project::open(folder)?.check_since("HEAD")?;
    for finding in &verdict.findings {
        println!("{}:{}: {}", finding.file, finding.line, finding.message);
    }
    for (file, reason) in &verdict.unchecked {
        println!("{file} was not checked: {reason}");
    }
    Ok(if verdict.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
