//! What counts as a program, and the variables that any program needs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::process::Command;

use lsphook_model::path::AbsPath;

use super::paths::native_spelling;

pub const IS_WINDOWS: bool = true;
#[rustfmt::skip]
pub const SYSTEM_VARIABLES: &[&str] = &[
    "APPDATA", "COMSPEC", "LOCALAPPDATA", "NUMBER_OF_PROCESSORS", "OS", "PATHEXT",
    "PROCESSOR_ARCHITECTURE", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "SYSTEMDRIVE",
    "SYSTEMROOT", "USERNAME", "USERPROFILE", "WINDIR",
];
/// Without the first, a `.cmd` shim that starts `node` would run the project's own `node.cmd`.
/// Without the second, Python prints in the system's code page.
pub const FIXED_VARIABLES: &[(&str, &str)] =
    &[("NoDefaultCurrentDirectoryInExePath", "1"), ("PYTHONIOENCODING", "utf-8")];
pub const TEMPORARY_VARIABLES: &[&str] = &["TEMP", "TMP", "TMPDIR"];
/// In the order in which they are tried.
const EXTENSIONS: [&str; 4] = ["exe", "com", "cmd", "bat"];

/// Case does not count in a name, so all are in upper case. `HOME` is the user's profile, which is
/// where harnesses and toolchains keep their files whatever a shell has set.
pub fn variables(withhold: impl Fn(&str) -> bool) -> Vec<(String, String)> {
    let mut variables = BTreeMap::new();
    for (name, value) in std::env::vars_os() {
        let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) else { continue };
        let upper = name.to_ascii_uppercase();
        // cmd.exe keeps each drive's current folder under a name such as `=C:`.
        if !name.starts_with('=') && (SYSTEM_VARIABLES.contains(&&*upper) || !withhold(&name)) {
            variables.insert(upper, value);
        }
    }
    if let Some(home) = std::env::home_dir() {
        variables.insert("HOME".into(), home.to_string_lossy().into_owned());
    }
    variables.into_iter().collect()
}

/// npm puts a script for `sh` under the bare name, and the program for Windows beside it.
pub fn program_at(path: AbsPath) -> AbsPath {
    if has_program_extension(&path) {
        return path;
    }
    let candidates = EXTENSIONS.iter().map(|extension| path.with_added_extension(extension));
    let found = candidates.filter_map(AbsPath::new).find(|candidate| candidate.is_file());
    found.unwrap_or(path)
}

/// The system knows nothing of `#!` lines, so the interpreter is looked up on the command's PATH.
pub fn command(program: &AbsPath) -> Command {
    let Some(interpreter) = interpreter_of(program) else {
        return Command::new(native_spelling(program));
    };
    let mut command = Command::new(interpreter);
    command.arg(native_spelling(program));
    command
}

fn has_program_extension(path: &AbsPath) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn interpreter_of(script: &AbsPath) -> Option<String> {
    if has_program_extension(script) {
        return None;
    }
    let mut start = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let words = start.strip_prefix("#!")?.lines().next()?.split_whitespace();
    let mut names = words.filter_map(|word| word.rsplit(['/', '\\']).next());
    names.find(|name| *name != "env" && !name.starts_with('-')).map(str::to_owned)
}
