//! What must work alike on Linux, macOS and Windows, with the real ty, ruff, pyright and git. These
//! tests use no shell and no link, and take the tools from PATH. `tests/windows.sh` runs them under
//! Wine.

mod hooks;
mod install;
mod machine;
#[path = "../it/support/output.rs"]
#[allow(dead_code)]
mod output;
mod refactorings;
mod system;
