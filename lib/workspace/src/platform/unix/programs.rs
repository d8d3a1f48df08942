//! What counts as a program, and the variables that any program needs.

use std::ffi::OsString;
use std::process::Command;

use lsphook_model::path::AbsPath;

/// For what differs in other programs there, such as the layout of a Python environment.
pub const IS_WINDOWS: bool = false;
/// No program starts without these of the caller's variables.
pub const SYSTEM_VARIABLES: &[&str] = &[];
/// Every server and check gets these.
pub const FIXED_VARIABLES: &[(&str, &str)] = &[];
/// These name the folder for temporary files.
pub const TEMPORARY_VARIABLES: &[&str] = &["TMPDIR"];

/// This process's variables, less those that `withhold` names.
pub fn variables(withhold: impl Fn(&str) -> bool) -> Vec<(String, String)> {
    let as_text = |(name, value): (OsString, OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    std::env::vars_os().filter_map(as_text).filter(|(name, _)| !withhold(name)).collect()
}

/// The file that runs when a shell is given this path.
pub fn program_at(path: AbsPath) -> AbsPath {
    path
}

/// Starts a program, or a script by its `#!` line.
pub fn command(program: &AbsPath) -> Command {
    Command::new(program)
}
