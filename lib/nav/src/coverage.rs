//! Gets a server to know the files that a question is about, so that a first answer is as whole as
//! a later one. What has been done for a server is remembered, so a warm question pays nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use lsphook_model::path::AbsPath;
use lsphook_model::plain::counted;

use super::client::Client;
use super::declarations::Definitions;
use super::outline::Entry;
use lsphook_languages::syntax::Source;
use lsphook_lsp::{Coverage, DiskEvents};
use lsphook_workspace::platform::Stamp;

/// The most files that one step opens.
const MOST_OPENED: usize = 400;
/// How many files are built at once, which bounds the server's memory.
const BUILT_AT_ONCE: usize = 12;

/// What is known about one server process.
#[derive(Default)]
pub struct Memory {
    /// When each file was last opened for a question.
    pub shown: HashMap<AbsPath, i64>,
    /// Deleted files that an index no longer holds.
    purged: HashSet<AbsPath>,
    pub definitions: Definitions,
    /// By the hash of the text that they describe.
    pub outlines: HashMap<AbsPath, (u64, Arc<[Entry]>)>,
}

impl Client<'_> {
    pub fn memory(&mut self) -> &mut Memory {
        self.server().notes()
    }

    pub fn is_index(&self) -> bool {
        self.coverage == Coverage::Built
    }

    /// Prepares for requests that name these files.
    pub async fn present(&mut self, sources: &[Arc<Source>]) -> Result<()> {
        match self.coverage {
            Coverage::Lagging => self.introduce(sources).await,
            Coverage::Built => self.build(sources).await,
            // Even a server that knows all files may check a package anew for each request, unless a file of it is open.
            _ => self.open_all(sources),
        }
    }

    /// Prepares for requests whose answers may lie in these files.
    pub async fn introduce(&mut self, sources: &[Arc<Source>]) -> Result<()> {
        let since = Instant::now();
        let mut unread = match self.coverage {
            Coverage::Whole => return Ok(()),
            Coverage::Projects => return self.load_projects(sources).await,
            Coverage::Open => sources.to_vec(),
            Coverage::Lagging | Coverage::Discovered | Coverage::Built => self.unread(sources),
        };
        if self.is_index() && !self.is_pretending() {
            self.purge().await?;
        }
        if unread.len() > MOST_OPENED && self.coverage != Coverage::Lagging {
            let rest = counted(unread.len() - MOST_OPENED, "more file");
            self.context.gap(format!("{} has yet to read {rest} with this name", self.name()));
        }
        unread.truncate(MOST_OPENED);
        for batch in unread.chunks(BUILT_AT_ONCE) {
            let now = Stamp::now_ns() - 2 * Stamp::LAG_NS;
            if self.coverage == Coverage::Built {
                self.close_surplus();
                self.build(batch).await?;
            } else {
                self.open_all(batch)?;
            }
            if !self.is_pretending() {
                let shown = batch.iter().map(|source| (source.file.clone(), now));
                self.memory().shown.extend(shown);
            }
        }
        self.context.spent("open the files", since);
        Ok(())
    }

    /// Has an index read again those of its files that have changed, and says whether any had.
    pub async fn refresh(&mut self, sources: &[Arc<Source>]) -> Result<bool> {
        if !self.is_index() {
            return Ok(false);
        }
        let own = sources.iter().filter(|source| !self.context.is_library(&source.file));
        let stale = self.unread(&own.cloned().collect::<Vec<_>>());
        if !stale.is_empty() {
            self.introduce(&stale).await?;
        }
        Ok(!stale.is_empty())
    }

    pub fn close_surplus(&mut self) {
        self.server().catch_up(DiskEvents::default());
    }

    fn unread(&mut self, sources: &[Arc<Source>]) -> Vec<Arc<Source>> {
        let coverage = self.coverage;
        let changed = |source: &Arc<Source>| match coverage {
            Coverage::Discovered => 0,
            _ => Stamp::at(&source.file).map_or(0, |stamp| stamp.changed_ns),
        };
        let headers = sources.iter().filter(|source| source.syntax.is_header(&source.file));
        let headers = headers.map(changed).max().unwrap_or(0);
        let shown = &self.memory().shown;
        let is_unread = |source: &&Arc<Source>| {
            shown.get(&source.file).is_none_or(|&at| at <= changed(source).max(headers))
        };
        sources.iter().filter(is_unread).cloned().collect()
    }

    /// An index forgets a deleted file only by building it empty.
    async fn purge(&mut self) -> Result<()> {
        let built: Vec<_> = self.connection.inbox().pushes.keys().cloned().collect();
        let gone: HashSet<_> = built.into_iter().filter(|file| !file.exists()).collect();
        let fresh: Vec<_> = gone.difference(&self.memory().purged).cloned().collect();
        for batch in fresh.chunks(BUILT_AT_ONCE) {
            for file in batch {
                self.server().pretend(file, Arc::default());
            }
            self.server().check(batch).await.with_context(|| self.name().to_owned())?;
            self.close_surplus();
        }
        self.memory().purged = gone;
        Ok(())
    }

    fn open_all(&mut self, sources: &[Arc<Source>]) -> Result<()> {
        for source in sources {
            self.open(source)?;
        }
        Ok(())
    }

    async fn build(&mut self, sources: &[Arc<Source>]) -> Result<()> {
        self.open_all(sources)?;
        let files: Vec<_> = sources.iter().map(|source| source.file.clone()).collect();
        self.server().check(&files).await.with_context(|| self.name().to_owned())?;
        Ok(())
    }
}
