//! Hook command lines. They depend only on where the binaries are, so an update keeps them.

use anyhow::{Context, Result, bail};
use lsphook_adapters::{Harness, Hook};
use lsphook_model::path::AbsPath;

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
        Hook::ALL.into_iter().map(|hook| self.0.join(hook.name()))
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
        let program = format!("{}/{hook}", self.text()?);
        Ok(format!("{} --harness {}", shlex::try_quote(&program)?, harness.name()))
    }
}

/// The binary's folder, for a command line such as an install from any folder writes.
pub fn dir_of(command: &str) -> Option<HooksDir> {
    let [program, flag, harness] = <[String; 3]>::try_from(shlex::split(command)?).ok()?;
    let program = AbsPath::new(program)?;
    let is_hook = Hook::ALL.iter().any(|hook| program.ends_with(hook.name()));
    let is_ours = is_hook && flag == "--harness" && Harness::named(&harness).is_some();
    program.parent().filter(|_| is_ours).map(HooksDir)
}

pub fn is_ours(command: &str) -> bool {
    dir_of(command).is_some()
}
