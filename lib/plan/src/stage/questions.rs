//! Calls that only read, and whose output a script may need, as in `$(git ls-files)`.

use crate::programs::is_inquiry;
use crate::words::{Options, owned};

pub struct Question {
    /// What is really run, in the workspace itself.
    pub words: Vec<String>,
    /// The answer changes when files come or go.
    pub lists_files: bool,
}

const GIT_READS: &[&str] =
    &["check-ignore", "describe", "grep", "log", "ls-files", "ls-tree", "rev-list", "rev-parse"];
/// With these options, git writes a file or starts a program.
const GIT_ACTS: &[&str] = &["--output", "--open-files-in-pager", "-O", "--ext-diff", "--dirty"];

pub fn of(words: &[String]) -> Option<Question> {
    let (program, arguments) = words.split_first()?;
    let options = Options::leading(arguments, "-C");
    let mut asked = words.to_vec();
    let mut lists_files = false;
    match (&**program, options.first()) {
        ("git", subcommand) if GIT_READS.contains(&subcommand) && !options.has("-c") => {
            asked.retain(|word| !GIT_ACTS.iter().any(|option| word.starts_with(option)));
            lists_files = ["grep", "ls-files", "ls-tree"].contains(&subcommand);
        }
        ("go", "list") => {
            if words.iter().any(|word| word.contains("exec") || word.contains("-export")) {
                return None;
            }
            // With `-e`, a dependency that is not downloaded does not stop the listing.
            let position = words.iter().position(|word| word == "list")?;
            asked.insert(position + 1, "-e".into());
            lists_files = true;
        }
        ("go", "env") if !words.iter().any(|word| word == "-w" || word == "-u") => {}
        ("cargo", "metadata") => {
            asked.retain(|word| word != "--no-deps" && word != "--offline");
            asked.extend(owned(&["--no-deps", "--offline"]));
        }
        ("cargo", "locate-project") => {}
        ("cargo" | "go" | "node" | "python" | "python3" | "rustc", _)
            if words.len() == 2 && is_inquiry(words) => {}
        _ => return None,
    }
    Some(Question { words: asked, lists_files })
}
