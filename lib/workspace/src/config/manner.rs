//! How a checker behaves. `strategy` in a table picks one of these sets of properties.

use serde::Deserialize;

/// The name of a set of properties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    Auto,
    Pull,
    Tsserver,
    Gopls,
    Clangd,
    /// Not a language server but a command, as `cargo check` is.
    Cargo,
    RustAnalyzer,
}

/// How to know that an answer is final.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DoneWhen {
    /// By a pull, else a versioned push, else the end of progress and a quiet period.
    Heard,
    Pulled,
    /// The compiler behind the server has answered a request of its own.
    CompilerAnswers,
    /// A command that pushes for every package has returned.
    CommandReturns,
    /// A push has the version of a document that was built afresh.
    Rebuilt,
    /// Its own requests to build the project have been answered.
    Built,
    Exited,
    /// It is for navigation only, and says when it is at rest.
    AtRest,
}

#[derive(Clone, Copy, Debug)]
pub struct Manner {
    pub done_when: DoneWhen,
    /// One answer covers every file of the project.
    pub covers_project: bool,
    /// It takes a changed file in only when it is asked about it.
    pub loads_lazily: bool,
    /// It remembers that a folder was missing, or was there, until it is told otherwise.
    pub remembers_folders: bool,
    /// Each file that it is asked about costs a build.
    pub is_costly: bool,
    /// It can be set to work on a file before it is asked, and keeps what it finds.
    pub works_ahead: bool,
}

impl Manner {
    /// It is driven by nothing but the protocol and its table.
    pub fn is_general(self) -> bool {
        matches!(self.done_when, DoneWhen::Heard | DoneWhen::Built)
    }

    pub(super) fn building(self) -> Self {
        Self { done_when: DoneWhen::Built, covers_project: true, loads_lazily: true, ..self }
    }
}

impl Strategy {
    pub(super) fn manner(self) -> Manner {
        let plain = |done_when| Manner {
            done_when,
            covers_project: false,
            loads_lazily: false,
            remembers_folders: false,
            is_costly: false,
            works_ahead: false,
        };
        match self {
            Self::Auto => plain(DoneWhen::Heard),
            Self::Pull => Manner { remembers_folders: true, ..plain(DoneWhen::Pulled) },
            Self::Tsserver => Manner { works_ahead: true, ..plain(DoneWhen::CompilerAnswers) },
            Self::Gopls => Manner {
                covers_project: true,
                loads_lazily: true,
                ..plain(DoneWhen::CommandReturns)
            },
            Self::Clangd => {
                Manner { is_costly: true, works_ahead: true, ..plain(DoneWhen::Rebuilt) }
            }
            Self::Cargo => Manner { covers_project: true, ..plain(DoneWhen::Exited) },
            Self::RustAnalyzer => Manner { loads_lazily: true, ..plain(DoneWhen::AtRest) },
        }
    }
}
