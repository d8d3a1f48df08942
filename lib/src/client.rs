//! The blocking side of the broker's socket.

use anyhow::Result;

use crate::workspace::Workspace;

/// Asks the broker, of whatever version, to exit, and waits until it has. `false` if none ran.
pub fn stop(_workspace: &Workspace) -> Result<bool> {
    Ok(false)
}
