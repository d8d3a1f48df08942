//! Writing whole files.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::os;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// A file's mode, owner and group. On Windows the mode says only whether the file is read-only.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ownership(pub(super) u32, pub(super) u32, pub(super) u32);

impl Ownership {
    pub fn of(metadata: &Metadata) -> Self {
        os::files::ownership(metadata)
    }
}

/// Fails if anything is there, a link included.
pub fn create(path: &Path, bytes: &[u8], ownership: Option<Ownership>) -> io::Result<()> {
    fill(&File::create_new(path)?, bytes, ownership)
}

/// Replaces the file in one step, through any symbolic link, keeping its mode.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut target = path.to_owned();
    // Link by link, since the last one may point at a file that does not exist yet.
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&target) else { break };
        target = target.parent().unwrap_or(Path::new("")).join(next);
    }
    let folder = target.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    let ownership = fs::metadata(&target).ok().map(|old| Ownership::of(&old));
    fill(draft.as_file(), bytes, ownership)?;
    let mut draft = draft.into_temp_path();
    os::files::replace(&draft, &target)?;
    draft.disable_cleanup(true);
    Ok(())
}

fn fill(mut file: &File, bytes: &[u8], ownership: Option<Ownership>) -> io::Result<()> {
    if let Some(ownership) = ownership {
        os::files::set_ownership(file, ownership)?;
    }
    file.write_all(bytes)?;
    file.sync_data()
}
