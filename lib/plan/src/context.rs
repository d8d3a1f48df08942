//! What a call inherits from the job, the step and the launchers around it.

use std::path::PathBuf;

use lsphook_model::path::AbsPath;

use crate::plan::{FileFilter, Source};
use crate::programs::{Purpose, purpose_of_name};
use crate::stage::Env;

#[derive(Clone, Debug)]
pub struct Context {
    pub job: usize,
    pub source: Source,
    pub folder: PathBuf,
    pub env: Env,
    pub gate: Gate,
    pub system: System,
    /// What the nearest telling name says, for a program that is not known.
    pub purpose: Option<Purpose>,
    pub programs: Option<AbsPath>,
    pub install: Option<String>,
    /// The files of the git hook that makes the call.
    pub hook: Option<FileFilter>,
    /// A fixer is a check here, as in a hook, and fails if it changes a file.
    pub fixers_check: bool,
    /// How many scripts and launchers the call has come through.
    pub depth: usize,
}

/// Whether a failure here fails the change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gate {
    Status,
    Output,
    /// The script searches the output, and may fail for some of it.
    Filtered,
    /// With the reason.
    None(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    Windows,
    MacOs,
}

impl Context {
    pub fn new(job: usize, source: Source) -> Self {
        Self {
            job,
            source,
            folder: PathBuf::new(),
            env: Env::new(),
            gate: Gate::Status,
            system: System::Linux,
            purpose: None,
            programs: None,
            install: None,
            hook: None,
            fixers_check: false,
            depth: 0,
        }
    }

    pub fn at(&self, source: Source) -> Self {
        Self { source, ..self.clone() }
    }

    pub fn in_folder(&self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self.clone() }
    }

    /// Within a task or a step of this name.
    pub fn named(&self, name: &str) -> Self {
        Self { purpose: purpose_of_name(name).or(self.purpose), ..self.clone() }
    }

    /// Within a job or a workflow of this name. One that is called `build` may do anything.
    pub fn in_job_named(&self, name: &str) -> Self {
        let purpose = purpose_of_name(name).filter(|purpose| *purpose != Purpose::Build);
        Self { purpose: purpose.or(self.purpose), ..self.clone() }
    }

    /// Moves leading `NAME=value` words into the variables, and gives the other words.
    pub fn with_assignments<'a>(&self, words: &'a [String]) -> (Self, &'a [String]) {
        let mut context = self.clone();
        let mut rest = words;
        while let Some((name, value)) = rest.first().and_then(|word| word.split_once('=')) {
            context.env.insert(name.to_owned(), value.to_owned());
            rest = &rest[1..];
        }
        (context, rest)
    }

    pub fn gates(&self) -> bool {
        !matches!(self.gate, Gate::None(_))
    }

    pub fn allow_failure(&mut self, reason: &'static str) {
        if self.gates() {
            self.gate = Gate::None(reason);
        }
    }
}

impl System {
    pub fn of_runner(label: &str) -> Self {
        let label = label.to_lowercase();
        if label.contains("windows") {
            Self::Windows
        } else if label.contains("macos") || label == "osx" {
            Self::MacOs
        } else {
            Self::Linux
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "Linux",
            Self::Windows => "Windows",
            Self::MacOs => "macOS",
        }
    }
}
