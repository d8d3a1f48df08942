//! Hook command lines. They depend only on where the binaries are, so an update keeps them.

use std::env::consts::EXE_SUFFIX;

use anyhow::{Context, Result, bail};
use lsphook_adapters::{Harness, Hook};
use lsphook_model::path::AbsPath;
use lsphook_workspace::platform;

use super::quoting::{self, Shell};

/// Stands for the folder of the hook binaries in the templates.
pub const PLACEHOLDER: &str = "@HOOKS_DIR@";

/// The folder of the real `lsphook` executable, where the hook binaries are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HooksDir(pub AbsPath);

impl HooksDir {
    pub fn locate() -> Result<Self> {
        let program = std::env::current_exe().and_then(|program| program.canonicalize());
        let program = program.context("cannot tell where lsphook is")?;
        program.parent().and_then(AbsPath::new).map(Self).context("lsphook is in no folder")
    }

    pub fn binaries(&self) -> impl Iterator<Item = AbsPath> {
        Hook::ALL.into_iter().map(|hook| self.binary(hook.name()))
    }

    fn binary(&self, name: &str) -> AbsPath {
        self.0.join(format!("{name}{EXE_SUFFIX}"))
    }

    pub fn ensure_complete(&self) -> Result<()> {
        match self.binaries().find(|binary| !binary.is_file()) {
            Some(binary) => bail!("the hook binary {binary} is missing"),
            None => Ok(()),
        }
    }

    pub fn text(&self) -> Result<&str> {
        self.0.to_str().with_context(|| format!("{} is not UTF-8; settings cannot name it", self.0))
    }

    pub fn command(&self, hook: &str, harness: Harness) -> Result<String> {
        let program = |folder: &Self| anyhow::Ok(format!("{}/{hook}{EXE_SUFFIX}", folder.text()?));
        let word = if platform::IS_WINDOWS {
            // The shell there depends on what the user has installed, so a path that needs no
            // quotes is best, and the system keeps a short name for most folders.
            let short = platform::short_spelling(&self.0).map(Self);
            let mut spellings = [self].into_iter().chain(&short).flat_map(program);
            match spellings.find(|spelling| quoting::is_plain(spelling)) {
                Some(plain) => plain,
                None => Shell::on_windows(harness).quote(&program(self)?)?,
            }
        } else {
            Shell::Posix.quote(&program(self)?)?
        };
        Ok(format!("{word} --harness {}", harness.name()))
    }
}

/// The binary's folder, for a command line such as an install from any folder writes.
pub fn dir_of(command: &str) -> Option<HooksDir> {
    let [program, flag, harness] = <[String; 3]>::try_from(quoting::split(command)?).ok()?;
    let program = AbsPath::new(program)?;
    let folder = HooksDir(program.parent()?);
    let is_hook = folder.binaries().any(|binary| binary == program);
    let is_ours = is_hook && flag == "--harness" && Harness::named(&harness).is_some();
    is_ours.then_some(folder)
}

pub fn is_ours(command: &str) -> bool {
    dir_of(command).is_some()
}
