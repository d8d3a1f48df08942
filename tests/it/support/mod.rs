//! What every test stands on. A test is files, edits and the text that the agent sees:
//!
//! ```ignore
//! let sandbox = Sandbox::new(
//!     "
//!     //- a.py
//!     v: int = 1
//!     ",
//! )
//! .with_tools(&["ty"]);
//! let agent = sandbox.agent(Droid).started();
//! agent.edit("a.py", "1", "'one'").assert_errors(&["a.py:1"]);
//! agent.edit("a.py", "'one'", "2").assert_has("is fixed");
//! sandbox.lsphook(&["check"]).assert_code(0);
//! ```
//!
//! | Type | Is |
//! |---|---|
//! | [`Sandbox`] | a throwaway home, project and PATH, which checks on drop that nothing is left |
//! | [`Agent`] | a harness's side of the hooks |
//! | [`Fake`] | the test's side of the scripted server in `tests/fake-server` |
//! | [`Text`], [`Output`] | what was said, with assertions that show all of it when they fail |

mod agent;
mod fake;
mod harnesses;
mod output;
mod payloads;
mod processes;
mod sandbox;
mod tools;

pub use agent::{Agent, Fired};
pub use fake::{Fake, Gate};
pub use harnesses::{approve_hooks, offline};
pub use output::{Output, Text, run};
pub use payloads::Harness::{self, Claude, Codex, Droid};
pub use payloads::{Change, HARNESSES};
pub use processes::{comes_true, descriptors, is_alive, kill, signal, wait_until};
pub use sandbox::Sandbox;
pub use tools::{HOOKS, binary, repository, tool, tools_dir};
