//! Proves that confinement works, with a confined shell. Kernels claim rights that they lack, rules
//! on some mounts deny what they allow, and a sandbox around us may forbid one of our own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};

use lsphook_model::path::AbsPath;

use super::{Confinement, Confining, SYSTEM_FOLDERS, system};

/// The arguments are what it must be able to read, unless they have been removed meanwhile. It may
/// write `/dev/zero` and not `/dev/null`. Anyone can write to both, and that changes nothing, so the
/// proof needs no room on any disk.
const SCRIPT: &str = r#"
for path do true < "$path" || [ ! -e "$path" ] || echo unreadable; done
true > /dev/zero || echo unwritable
true > /dev/null && echo escaped
kill -0 "$PPID" && echo signalled
echo ended
"#;
/// How far the workspace's top folder is searched for a file to read.
const MOST_ENTRIES: usize = 100;

/// The proof is made once in each process, and takes a few milliseconds.
pub fn confining(workspace: &AbsPath) -> Confining {
    static PROVED: Mutex<BTreeMap<AbsPath, Confining>> = Mutex::new(BTreeMap::new());
    let mut proved = PROVED.lock().unwrap_or_else(PoisonError::into_inner);
    proved.entry(workspace.clone()).or_insert_with(|| prove(workspace)).clone()
}

fn prove(workspace: &AbsPath) -> Confining {
    let Some(shell) = AbsPath::new("/bin/sh").filter(|_| system::is_offered()) else {
        return Confining::Nothing;
    };
    let confinement = Confinement {
        readable: SYSTEM_FOLDERS
            .iter()
            .filter_map(AbsPath::new)
            .chain([workspace.clone()])
            .collect(),
        writable: AbsPath::new("/dev/zero").into_iter().collect(),
        ..Confinement::default()
    };
    let mut command = confinement.command(&shell);
    command.args(["-c", SCRIPT, "sh"]).args(samples(workspace));
    command.env_clear().current_dir("/").stdin(Stdio::null());
    match command.output() {
        Ok(output) => judge(
            &String::from_utf8_lossy(&output.stdout),
            &String::from_utf8_lossy(&output.stderr),
        ),
        Err(error) => Confining::Broken(format!("a confined program does not start ({error})")),
    }
}

/// The folder and one of its files, as far as we can read them ourselves.
fn samples(workspace: &AbsPath) -> Vec<AbsPath> {
    let Ok(entries) = fs::read_dir(workspace) else { return Vec::new() };
    let entries = entries.flatten().take(MOST_ENTRIES);
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let mut files = files.map(|entry| workspace.join(entry.file_name()));
    [workspace.clone()].into_iter().chain(files.find(|file| File::open(file).is_ok())).collect()
}

fn judge(printed: &str, complaints: &str) -> Confining {
    let has = |word: &str| printed.lines().any(|line| line == word);
    let broken = |how: &str| Confining::Broken(format!("a confined program {how}"));
    if !has("ended") {
        broken(&format!("does not start ({})", complaints.lines().next().unwrap_or("no message")))
    } else if has("escaped") {
        broken("can write outside its folders")
    } else if has("unreadable") {
        broken("cannot read the workspace")
    } else if has("unwritable") {
        broken("cannot write where it is allowed to")
    } else if has("signalled") {
        Confining::ButForSignals
    } else {
        Confining::Whole
    }
}
