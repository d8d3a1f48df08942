//! Gets a server to know the files that a question is about, so that a first answer is as whole as
//! a later one. What has been done for a server is remembered, so a warm question pays nothing.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::guide::{DEFINITION, Guide, REFERENCES};
use super::outline::Entry;
use super::source::{Source, Spot, sources_of};
use crate::config::Strategy;
use crate::lsp::{Connection, DiskEvents};
use crate::path::AbsPath;
use crate::platform::Stamp;
use crate::report::counted;

/// The most files that one step opens.
const MOST_OPENED: usize = 400;
/// How many files are built at once, which bounds the server's memory.
const BUILT_AT_ONCE: usize = 12;
/// A file's time comes from a clock that may lag this much.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// Which files a server's answers cover.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// All of them.
    Whole,
    /// All of them, but it reads a changed file only some time after it was told.
    Lagging,
    /// Those that it has found so far, or that have been open.
    Discovered,
    /// Those of the projects that have a file open.
    Projects,
    /// Those that it has built, as they were then.
    Built,
    /// Perhaps only the open ones.
    Open,
}

impl Reach {
    pub fn of(strategy: Strategy) -> Self {
        match strategy {
            Strategy::Gopls => Self::Whole,
            Strategy::RustAnalyzer => Self::Lagging,
            Strategy::Pull => Self::Discovered,
            Strategy::Tsserver => Self::Projects,
            Strategy::Clangd => Self::Built,
            Strategy::Auto | Strategy::Cargo => Self::Open,
        }
    }
}

/// What is known about one server process.
#[derive(Default)]
pub struct Memory {
    /// When each file was last opened for a question.
    shown: HashMap<AbsPath, i64>,
    /// Deleted files that an index no longer holds.
    purged: HashSet<AbsPath>,
    /// By the hash of the text that they describe.
    pub outlines: HashMap<AbsPath, (u64, Arc<[Entry]>)>,
}

static MEMORIES: Mutex<Vec<(Weak<Connection>, Memory)>> = Mutex::new(Vec::new());

impl Guide<'_> {
    pub fn remember<T>(&self, visit: impl FnOnce(&mut Memory) -> T) -> T {
        let mut memories = MEMORIES.lock().expect("no holder panics");
        memories.retain(|(connection, _)| connection.strong_count() > 0);
        let own = Arc::downgrade(&self.connection);
        let index = memories.iter().position(|(connection, _)| connection.ptr_eq(&own));
        let index = index.unwrap_or_else(|| {
            memories.push((own, Memory::default()));
            memories.len() - 1
        });
        visit(&mut memories[index].1)
    }

    pub fn is_index(&self) -> bool {
        self.reach == Reach::Built
    }

    pub fn forget(&self, file: &AbsPath) {
        self.remember(|memory| memory.shown.remove(file));
    }

    /// Prepares for requests that name these files.
    pub async fn present(&mut self, sources: &[Arc<Source>]) -> Result<()> {
        match self.reach {
            Reach::Lagging => self.introduce(sources).await,
            Reach::Built => self.build(sources).await,
            // Even gopls: it checks a package anew for each request, unless a file of it is open.
            _ => sources.iter().try_for_each(|source| self.open(source)),
        }
    }

    /// Prepares for requests whose answers may lie in these files.
    pub async fn introduce(&mut self, sources: &[Arc<Source>]) -> Result<()> {
        let since = Instant::now();
        let mut strangers = match self.reach {
            Reach::Whole => return Ok(()),
            Reach::Projects => return self.load_projects(sources).await,
            Reach::Open => sources.to_vec(),
            Reach::Lagging | Reach::Discovered | Reach::Built => self.strangers(sources),
        };
        if self.is_index() && !self.is_pretending() {
            self.purge().await?;
        }
        if strangers.len() > MOST_OPENED && self.reach != Reach::Lagging {
            let rest = counted(strangers.len() - MOST_OPENED, "more file");
            self.inquiry.gap(format!("{} has yet to read {rest} with this name", self.name()));
        }
        strangers.truncate(MOST_OPENED);
        for batch in strangers.chunks(BUILT_AT_ONCE) {
            let now = SystemTime::now() - CLOCK_LAG;
            let now = now.duration_since(SystemTime::UNIX_EPOCH)?.as_nanos() as i64;
            if self.reach == Reach::Built {
                self.close_surplus();
                self.build(batch).await?;
            } else {
                batch.iter().try_for_each(|source| self.open(source))?;
            }
            if !self.is_pretending() {
                let shown = batch.iter().map(|source| (source.file.clone(), now));
                self.remember(|memory| memory.shown.extend(shown));
            }
        }
        self.inquiry.spent("open the files", since);
        Ok(())
    }

    /// Has an index read again those of its files that have changed, and says whether any had.
    pub async fn refresh(&mut self, sources: &[Arc<Source>]) -> Result<bool> {
        if !self.is_index() {
            return Ok(false);
        }
        let own = sources.iter().filter(|source| !self.inquiry.is_library(&source.file));
        let stale = self.strangers(&own.cloned().collect::<Vec<_>>());
        if !stale.is_empty() {
            self.introduce(&stale).await?;
        }
        Ok(!stale.is_empty())
    }

    pub fn close_surplus(&mut self) {
        self.server().catch_up(DiskEvents::default());
    }

    fn strangers(&self, sources: &[Arc<Source>]) -> Vec<Arc<Source>> {
        let changed = |source: &Source| match self.reach {
            Reach::Discovered => 0,
            _ => Stamp::at(&source.file).map_or(0, |stamp| stamp.changed_ns),
        };
        let is_header = |it: &&Arc<Source>| {
            it.file
                .extension()
                .is_some_and(|extension| extension.to_string_lossy().starts_with('h'))
        };
        let headers = sources.iter().filter(is_header).map(|it| changed(it)).max().unwrap_or(0);
        self.remember(|memory| {
            let is_stranger = |source: &&Arc<Source>| {
                memory.shown.get(&source.file).is_none_or(|&at| at <= changed(source).max(headers))
            };
            sources.iter().filter(is_stranger).cloned().collect()
        })
    }

    /// An index forgets a deleted file only by building it empty.
    async fn purge(&mut self) -> Result<()> {
        let built: Vec<_> = self.connection.inbox().pushes.keys().cloned().collect();
        let gone: HashSet<_> = built.into_iter().filter(|file| !file.exists()).collect();
        let fresh: Vec<_> =
            self.remember(|memory| gone.difference(&memory.purged).cloned().collect());
        for batch in fresh.chunks(BUILT_AT_ONCE) {
            batch.iter().for_each(|file| self.server().pretend(file, Arc::default()));
            self.server().check(batch).await.with_context(|| self.name().to_owned())?;
            self.close_surplus();
        }
        self.remember(|memory| memory.purged = gone);
        Ok(())
    }

    async fn build(&mut self, sources: &[Arc<Source>]) -> Result<()> {
        sources.iter().try_for_each(|source| self.open(source))?;
        let files: Vec<_> = sources.iter().map(|source| source.file.clone()).collect();
        self.server().check(&files).await.with_context(|| self.name().to_owned())?;
        Ok(())
    }

    /// Where the symbol at each spot is declared, a definition first. Empty where there is none.
    pub async fn declarations(&mut self, spots: &[Spot], name: &str) -> Result<Vec<Vec<Spot>>> {
        let sources = sources_of(spots);
        match self.reach {
            Reach::Discovered | Reach::Projects => self.introduce(&sources).await?,
            _ => self.present(&sources).await?,
        }
        let mut found = self.ask_declarations(spots, name).await?;
        let astray = sources_of(found.iter().flatten().filter(|it| !it.spells(name)));
        if !name.is_empty() && self.refresh(&astray).await? {
            self.present(&sources).await?;
            found = self.ask_declarations(spots, name).await?;
        }
        if matches!(self.reach, Reach::Discovered | Reach::Projects) {
            // A file that the project leaves out is known only while it is open.
            let answered = spots.iter().zip(&found).filter(|(_, found)| !found.is_empty());
            let known: HashSet<_> = answered.map(|(spot, _)| spot.file()).collect();
            let mut again: Vec<_> =
                (0..spots.len()).filter(|&it| !known.contains(spots[it].file())).collect();
            again.retain(|&index| !self.server().is_open(spots[index].file()));
            let spots: Vec<_> = again.iter().map(|&index| spots[index].clone()).collect();
            self.present(&sources_of(&spots)).await?;
            for (index, second) in again.into_iter().zip(self.ask_declarations(&spots, name).await?)
            {
                found[index] = second;
            }
        }
        Ok(found)
    }

    async fn ask_declarations(&mut self, spots: &[Spot], name: &str) -> Result<Vec<Vec<Spot>>> {
        let mut batch: Vec<_> = spots.iter().map(|spot| self.at(spot)).collect();
        let answers = if self.reach == Reach::Projects {
            self.definitions_by_path(spots).await?
        } else if self.offers(DEFINITION) {
            self.ask_leniently(DEFINITION.method, &batch).await?
        } else if self.offers(REFERENCES) {
            batch.iter_mut().for_each(|it| it["context"] = json!({"includeDeclaration": true}));
            self.ask_leniently(REFERENCES.method, &batch).await?
        } else {
            vec![Value::Null; spots.len()]
        };
        let mut found: Vec<_> = answers.iter().map(|answer| self.spots(answer, name)).collect();
        if self.is_index() {
            // At a definition, clangd gives only the declaration.
            let details = self.ask_leniently("textDocument/symbolInfo", &batch).await?;
            for ((found, details), spot) in found.iter_mut().zip(details).zip(spots) {
                let [mut all, declared] = ["definitionRange", "declarationRange"]
                    .map(|key| self.spots(&details[0][key], name));
                // At a pure virtual method it gives the overrides, and where it knows of no symbol,
                // as in a macro's body, it guesses by the name.
                let statement = spot.after().split([';', '{']).next().unwrap_or_default();
                let is_pure = declared.contains(spot) && statement.replace(' ', "").ends_with("=0");
                if !is_pure && details[0].is_object() {
                    all.append(found);
                }
                *found = [all, declared].concat();
            }
        }
        Ok(found)
    }
}
