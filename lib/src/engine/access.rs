//! What a command needs from the engine: the workspace's files and their checkers, as of now.

use std::sync::Arc;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use tokio::sync::oneshot;

use super::projects::ToolchainId;
use super::{Engine, Handle, Message, headers};
use crate::broker::wire::Caller;
use crate::checkers::checker::Checker;
use crate::checkers::routing::{Purpose, Route, Unavailable};
use crate::config::{Config, Environment};

pub struct Access {
    pub workspace: AbsPath,
    pub(super) scratch: AbsPath,
    pub(super) environment: Environment,
    handle: Handle,
    toolchain: ToolchainId,
    server_command: Option<Vec<String>>,
}

/// Files, sorted by who can answer for them.
#[derive(Default)]
pub struct Routed {
    /// A file with several servers is in several groups, its main server's first.
    pub groups: Vec<(Arc<Checker>, Vec<AbsPath>)>,
    pub unavailable: Vec<(Unavailable, Vec<AbsPath>)>,
    pub(super) hosts: headers::Hosts,
}

impl Routed {
    pub(super) fn has(&self, file: &AbsPath) -> bool {
        let served = self.groups.iter().map(|(_, files)| files);
        served
            .chain(self.unavailable.iter().map(|(_, files)| files))
            .any(|files| files.contains(file))
    }
}

/// The workspace after every write that has finished.
pub struct Survey {
    pub config: Arc<Config>,
    /// The files of known languages that are not ignored, sorted.
    pub sources: Vec<AbsPath>,
    pub manifests: Vec<AbsPath>,
    /// Why `sources` may lack some.
    pub gap: Option<String>,
    pub nested_work_trees: Vec<AbsPath>,
}

pub(super) enum Ask {
    Survey(oneshot::Sender<Survey>),
    Route {
        files: Vec<AbsPath>,
        purpose: Purpose,
        toolchain: ToolchainId,
        command: Option<Vec<String>>,
        reply: oneshot::Sender<Routed>,
    },
}

impl Access {
    pub async fn survey(&self) -> Result<Survey> {
        self.ask(Ask::Survey).await
    }

    /// The checkers learn of every write that has finished. Paths must be canonical.
    pub async fn route(&self, files: Vec<AbsPath>, purpose: Purpose) -> Result<Routed> {
        let (toolchain, command) = (self.toolchain, self.server_command.clone());
        self.ask(|reply| Ask::Route { files, purpose, toolchain, command, reply }).await
    }

    async fn ask<T>(&self, ask: impl FnOnce(oneshot::Sender<T>) -> Ask) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.handle.send(Message::Access(ask(reply)));
        answer.await.context("the broker is stopping")
    }
}

impl Engine {
    pub(super) fn access(&mut self, caller: Caller) -> Access {
        self.refresh_setup();
        Access {
            workspace: self.workspace.root.clone(),
            scratch: self.workspace.scratch_dir(),
            handle: self.handle.clone(),
            toolchain: self.toolchain(caller.environment.clone()),
            environment: caller.environment,
            server_command: caller.server_command,
        }
    }

    pub(super) fn grant(&mut self, ask: Ask) {
        self.refresh(true);
        // Whose the changes are is for the next hook to say, but their effect cannot wait.
        self.heed_setup_changes();
        match ask {
            Ask::Survey(reply) => {
                let sources = self.tree.sources(&self.workspace.root).cloned().collect();
                let manifests = self
                    .tree
                    .within(&self.workspace.root)
                    .filter(|(file, entry)| !entry.ignored && self.config.is_manifest(file));
                let manifests = manifests.map(|(file, _)| file.clone()).collect();
                let _ = reply.send(Survey {
                    config: self.config.clone(),
                    sources,
                    manifests,
                    gap: self.tree.gap().cloned(),
                    nested_work_trees: self.tree.nested().cloned().collect(),
                });
            }
            Ask::Route { files, purpose, toolchain, command, reply } => {
                let _ = reply.send(self.sort_files(files, purpose, toolchain, command.as_deref()));
            }
        }
    }

    fn sort_files(
        &mut self,
        files: Vec<AbsPath>,
        purpose: Purpose,
        toolchain: ToolchainId,
        command: Option<&[String]>,
    ) -> Routed {
        let mut routed = Routed { hosts: headers::hosts(&files, &self.tree), ..Routed::default() };
        for file in files {
            if self.tree.get(&file).is_none() {
                self.tree.name(&file);
            }
            let routes = match command.zip(self.toolchains.get_mut(&toolchain)) {
                Some((command, toolchain)) => vec![toolchain.router.with_command(&file, command)],
                None => self.routes(toolchain, &file, purpose),
            };
            for route in routes {
                match route {
                    Route::Ready(launch) => add(
                        &mut routed.groups,
                        self.project(launch, &file).checker.clone(),
                        &file,
                        Arc::ptr_eq,
                    ),
                    Route::Unavailable(reason) => {
                        add(&mut routed.unavailable, reason, &file, Unavailable::eq)
                    }
                }
            }
        }
        routed
    }
}

fn add<K>(
    groups: &mut Vec<(K, Vec<AbsPath>)>,
    key: K,
    file: &AbsPath,
    same: impl Fn(&K, &K) -> bool,
) {
    match groups.iter_mut().find(|(known, _)| same(known, &key)) {
        Some((_, files)) => files.push(file.clone()),
        None => groups.push((key, vec![file.clone()])),
    }
}
