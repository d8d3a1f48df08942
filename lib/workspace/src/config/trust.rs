//! What the user has allowed a workspace to run. Trust is for content, so an edit withdraws it.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::{LazyLock, Mutex, PoisonError};

use lsphook_model::path::AbsPath;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::loader::is_recent;
use crate::platform::{self, Stamp};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    project: bool,
    programs: BTreeMap<String, String>,
}

/// One file per workspace, so that two `trust` commands never lose each other's work.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    workspace: String,
    /// The SHA-256 of the project's file, which is empty text if there is none.
    config: String,
    /// Each program's real path and SHA-256.
    programs: BTreeMap<String, String>,
}

impl Trust {
    /// The user has trusted the workspace, with its configuration file as it is now.
    pub fn covers_project(&self) -> bool {
        self.project
    }

    /// `program` is a real path, with no link in it.
    pub fn covers_program(&self, program: &Path) -> bool {
        let trusted = self.programs.get(&*program.to_string_lossy());
        trusted.is_some_and(|trusted| digest_file(program).is_ok_and(|now| now == *trusted))
    }

    /// As if the project's file were trusted, to learn what that would run.
    pub(super) fn of_project_only() -> Self {
        Self { project: true, programs: BTreeMap::new() }
    }

    /// Adds the record of the work tree at `from`, as it holds for the one at `to`. `config` is the
    /// text of the project's file there, if it could be read.
    pub(super) fn add(
        &mut self,
        record: &Path,
        from: &AbsPath,
        to: &AbsPath,
        config: Option<&str>,
    ) -> Result<(), String> {
        let Ok(bytes) = fs::read(record) else { return Ok(()) };
        let Ok(Record { version: VERSION, config: trusted, programs, .. }) =
            serde_json::from_slice(&bytes)
        else {
            let record = record.display();
            return Err(format!(
                "{record} is damaged or from another version; run `lsphook trust` again"
            ));
        };
        self.project |= config.is_some_and(|text| digest(text) == trusted);
        for (program, digest) in programs {
            let program = to.join(from.join(program).relative_to(from));
            self.programs.entry(program.to_string()).or_insert(digest);
        }
        Ok(())
    }
}

pub(super) fn record_file(config_dir: &AbsPath, workspace: &AbsPath) -> AbsPath {
    let name = digest(workspace.as_os_str().as_encoded_bytes());
    config_dir.join(format!("trusted/{}.json", &name[..32]))
}

pub(super) fn store(
    record: &Path,
    workspace: &AbsPath,
    config: &str,
    programs: &[AbsPath],
) -> io::Result<()> {
    let programs = programs.iter().map(|program| Ok((program.to_string(), digest_file(program)?)));
    let content = Record {
        version: VERSION,
        workspace: workspace.to_string(),
        config: digest(config),
        programs: programs.collect::<io::Result<_>>()?,
    };
    platform::write_atomically(record, &serde_json::to_vec_pretty(&content)?)
}

fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// A server can be tens of megabytes, and is asked about whenever files are routed anew.
fn digest_file(path: &Path) -> io::Result<String> {
    static KNOWN: LazyLock<Mutex<HashMap<Stamp, String>>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let mut file = File::open(path)?;
    let stamp = Stamp::of_file(&file)?;
    if let Some(digest) = known.get(&stamp) {
        return Ok(digest.clone());
    }
    let is_settled = !is_recent(&stamp);
    let mut hasher = Sha256::new();
    io::copy(&mut file, &mut hasher)?;
    let digest = format!("{:x}", hasher.finalize());
    if is_settled {
        known.insert(stamp, digest.clone());
    }
    Ok(digest)
}
