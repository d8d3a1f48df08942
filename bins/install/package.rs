//! The binaries of a wheel or an npm package. Their package manager may move or delete them at any
//! time, so the hooks run a copy in the user's data folder.

use std::fs;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use lsphook_workspace::platform;

use super::command::HooksDir;
use super::places::Places;

/// Lies beside a package's binaries, and holds their checksum.
const CHECKSUM: &str = "package-checksum";
/// Lies beside the copy, and holds that checksum and the package's folder, a line each.
const ORIGIN: &str = "origin";

pub struct Package {
    folder: HooksDir,
    checksum: String,
}

impl Package {
    /// `None` if this program is not part of a package.
    pub fn running() -> Option<Self> {
        let folder = HooksDir::locate().ok()?;
        let checksum = fs::read_to_string(folder.0.join(CHECKSUM)).ok()?;
        Some(Self { folder, checksum: checksum.trim().to_owned() })
    }

    /// Whether the hooks' copy was made from this package, which has been upgraded since.
    pub fn has_outdated_copy(&self, places: &Places) -> bool {
        Self::origin_of(&places.copied_binaries())
            .is_some_and(|origin| origin.folder == self.folder && origin.checksum != self.checksum)
    }

    pub fn has_copy_in(&self, folder: &AbsPath) -> bool {
        Self::origin_of(folder).is_some_and(|origin| origin.checksum == self.checksum)
    }

    /// The package as it was when this copy was made.
    fn origin_of(copy: &AbsPath) -> Option<Self> {
        let origin = fs::read_to_string(copy.join(ORIGIN)).ok()?;
        let (checksum, folder) = origin.split_once('\n')?;
        Some(Self { folder: HooksDir(AbsPath::new(folder)?), checksum: checksum.to_owned() })
    }

    /// Makes or renews the copy. Returns whether it replaced other binaries.
    pub fn copy(&self, places: &Places) -> Result<bool> {
        let copy = places.copied_binaries();
        let mut has_replaced = false;
        for entry in fs::read_dir(&self.folder.0)? {
            let entry = entry?;
            if entry.file_name() == CHECKSUM {
                continue;
            }
            let file = copy.join(entry.file_name());
            has_replaced |= copy_program(&fs::read(entry.path())?, &file)
                .with_context(|| format!("cannot write {file}"))?;
        }
        // This comes last, so that a copy that was cut short still counts as outdated.
        let origin = format!("{}\n{}", self.checksum, self.folder.0);
        platform::write_atomically(&copy.join(ORIGIN), origin.as_bytes())?;
        Ok(has_replaced)
    }
}

/// Returns whether another program was there.
fn copy_program(program: &[u8], file: &AbsPath) -> Result<bool> {
    let old = fs::read(file).ok();
    let differs = old.as_deref() != Some(program);
    if differs && let Err(error) = platform::write_atomically(file, program) {
        // Windows lets a running program be renamed, but not replaced.
        fs::rename(file, file.with_extension("old")).or(Err(error))?;
        platform::write_atomically(file, program)?;
    }
    platform::make_executable(file)?;
    Ok(differs && old.is_some())
}
