//! Old errors stay old and an agent's stay its own, whatever git does in between.

mod excuses;
mod model;
mod neighbours;
mod rules;

use crate::support::Sandbox;

/// A repository under ty, which is the quickest real checker.
fn repository(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new(fixture).with_tools(&["ty", "python3"]);
    sandbox.write("ty.toml", "");
    sandbox.with_git()
}
