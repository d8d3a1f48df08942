//! Who imports whom. Edges are only ever added, as a stale one costs no more than an early check.
//!
//! Parsing takes longer than reading, so the files wait in a queue that a thread works through. A
//! question first helps to empty that queue, so its answer is whole.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard};

use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_workspace::files::text;
use lsphook_workspace::files::tree::Index;
use xxhash_rust::xxh3::xxh3_64;

use super::Source;
use crate::Language;

/// Past this much waiting text, a file waits as its path alone, and is read again.
const QUEUED_BYTES: usize = 1 << 20;
const FILES_PER_HELPER: usize = 500;

/// Half of the processors are left to the servers, which start at the same time.
static MOST_HELPERS: LazyLock<usize> = LazyLock::new(|| {
    std::thread::available_parallelism().map_or(0, |count| (count.get() / 2).clamp(1, 4) - 1)
});

#[derive(Default)]
pub struct Graph(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    progress: Condvar,
}

#[derive(Default)]
struct State {
    queue: Vec<(AbsPath, Option<String>)>,
    queued_bytes: usize,
    /// How many files have left the queue and are being parsed.
    in_work: usize,
    has_worker: bool,
    /// The threads that work beside it while the queue is long.
    helpers: usize,
    files: Vec<AbsPath>,
    numbers: HashMap<AbsPath, u32>,
    /// The hash of a key, and a file that imports it.
    edges: BTreeSet<(u32, u32)>,
    /// A key, and another that stands for the same file.
    aliases: BTreeSet<(u32, u32)>,
}

impl Index for Graph {
    fn wants(file: &AbsPath) -> bool {
        Language::of_file(file).syntax.has_imports()
    }

    fn learn(&mut self, file: &AbsPath, text: &str) {
        let syntax = Language::of_file(file).syntax;
        if !syntax.has_imports() && !syntax.dialect(file).has_own_grammar() {
            return;
        }
        let mut state = self.0.lock();
        let mut kept = None;
        if syntax.has_imports() && state.queued_bytes + text.len() <= QUEUED_BYTES {
            state.queued_bytes += text.len();
            kept = Some(text.to_owned());
        }
        state.queue.push((file.clone(), kept));
        if !state.has_worker {
            let shared = self.0.clone();
            let worker = std::thread::Builder::new().name("imports".into());
            state.has_worker = worker.spawn(move || shared.work_in_background()).is_ok();
        }
        if state.queue.len() > FILES_PER_HELPER * (state.helpers + 1)
            && state.helpers < *MOST_HELPERS
        {
            let shared = self.0.clone();
            let helper = std::thread::Builder::new().name("imports".into());
            state.helpers += usize::from(helper.spawn(move || shared.help()).is_ok());
        }
        self.0.progress.notify_all();
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.has_worker = false;
        state.queue.clear();
        self.0.progress.notify_all();
    }
}

impl Graph {
    pub fn importers(&self, file: &AbsPath) -> impl Iterator<Item = AbsPath> + use<> {
        let state = self.0.complete();
        let importers = state.keys(file).into_iter().flat_map(|key| state.importers_of(key));
        importers.cloned().collect::<Vec<_>>().into_iter()
    }

    /// The files that import any of these, directly or not, nearest first, at most `most`.
    pub fn dependents(&self, files: &[AbsPath], most: usize) -> Vec<AbsPath> {
        if files.is_empty() {
            return Vec::new();
        }
        let state = self.0.complete();
        let mut found: Vec<&AbsPath> = files.iter().collect();
        let mut seen: HashSet<&AbsPath> = files.iter().collect();
        let mut seen_keys = HashSet::new();
        let mut next = 0;
        while next < found.len() && found.len() - files.len() < most {
            for key in state.keys(found[next]) {
                if !seen_keys.insert(key) {
                    continue;
                }
                for importer in state.importers_of(key) {
                    if seen.insert(importer) {
                        found.push(importer);
                    }
                }
            }
            next += 1;
        }
        found.into_iter().skip(files.len()).take(most).cloned().collect()
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    fn work_in_background(&self) {
        let mut state = self.lock();
        while state.has_worker {
            state = self.work_or_wait(state);
        }
    }

    fn help(&self) {
        let mut state = self.lock();
        while !state.queue.is_empty() {
            state = self.work_or_wait(state);
        }
        state.helpers -= 1;
    }

    /// The state once every file that was queued is in it.
    fn complete(&self) -> MutexGuard<'_, State> {
        let mut state = self.lock();
        while !state.queue.is_empty() || state.in_work > 0 {
            state = self.work_or_wait(state);
        }
        state
    }

    fn work_or_wait<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let Some((file, kept)) = state.queue.pop() else {
            return self.progress.wait(state).expect("no holder panics");
        };
        state.queued_bytes -= kept.as_ref().map_or(0, String::len);
        state.in_work += 1;
        drop(state);
        // A panic must not leave a question waiting for this file.
        let keys = std::panic::catch_unwind(|| Keys::read(&file, kept)).unwrap_or_default();
        let mut state = self.lock();
        state.add(file, keys);
        state.in_work -= 1;
        if state.queue.is_empty() {
            state.queue.shrink_to(64);
            self.progress.notify_all();
        }
        state
    }
}

impl State {
    fn add(&mut self, file: AbsPath, keys: Keys) {
        self.aliases.extend(keys.aliases.iter().map(|(key, alias)| (hash(key), hash(alias))));
        if keys.imported.is_empty() {
            return;
        }
        let next = self.files.len() as u32;
        let number = *self.numbers.entry(file.clone()).or_insert(next);
        if number == next {
            self.files.push(file);
        }
        self.edges.extend(keys.imported.iter().map(|key| (hash(key), number)));
    }

    fn importers_of(&self, key: u32) -> impl Iterator<Item = &AbsPath> {
        let edges = self.edges.range((key, 0)..=(key, u32::MAX));
        edges.map(|&(_, number)| &self.files[number as usize])
    }

    fn keys(&self, file: &AbsPath) -> Vec<u32> {
        let provided = Language::of_file(file).syntax.provided(file);
        let own: Vec<_> = provided.iter().map(|key| hash(key)).collect();
        let aliases = own.iter().flat_map(|key| self.aliases.range((*key, 0)..=(*key, u32::MAX)));
        aliases.map(|(_, alias)| *alias).chain(own.iter().copied()).collect()
    }
}

#[derive(Default)]
struct Keys {
    imported: Vec<String>,
    aliases: Vec<(String, String)>,
}

impl Keys {
    fn read(file: &AbsPath, kept: Option<String>) -> Self {
        let syntax = Language::of_file(file).syntax;
        // Otherwise the first edit in this language would wait for its query to be compiled.
        if let Some(grammar) = syntax.dialect(file).grammar {
            grammar.query();
        }
        if !syntax.has_imports() {
            return Self::default();
        }
        let text = kept.or_else(|| Some(text::read(file).ok()?.as_str().to_owned()));
        let (file, script) = syntax.script(file, text.as_deref().unwrap_or_default());
        let head = head_with_imports(&file, &script);
        Self { imported: syntax.imported(&head), aliases: syntax.aliases(&head) }
    }
}

/// The start of a text, as far as its last import. In most files that is a small part.
pub(super) fn head_with_imports(file: &AbsPath, text: &str) -> Arc<Source> {
    let syntax = Language::of_file(file).syntax;
    let head = |end: usize| Source::new(file.clone(), Text::new(text[..end].to_owned()));
    if syntax.dialect(file).grammar.is_none() {
        return head(text.len());
    }
    let words = syntax.import_words().iter();
    let Some(last) = words.filter_map(|word| last_mention(text, word)).max() else {
        let empty = head(0);
        empty.read_facts_uncached();
        return empty;
    };
    let is_markup = syntax.code_ranges(file, "").is_some();
    let mut least = if is_markup { text.len() } else { last };
    loop {
        let line_end = memchr::memchr(b'\n', &text.as_bytes()[least..]);
        let end = line_end.map_or(text.len(), |at| least + at + 1);
        let source = head(end);
        let import = source.read_facts_uncached().import_around(last);
        let node = import.and_then(|import| source.node(&import.statement));
        let is_whole = node.is_some_and(|node| !node.has_error()) || !source.has_syntax_error();
        if is_whole || end == text.len() {
            return source;
        }
        // The cut went through a statement or a string.
        least = text.len().min(end + (end - last) * 4 + end / 2);
    }
}

/// A word that starts with a line end is found on the first line too.
fn last_mention(text: &str, word: &str) -> Option<usize> {
    let runs_on = |at: &usize| {
        word.ends_with(char::is_alphabetic)
            && text[at + word.len()..].starts_with(char::is_alphabetic)
    };
    let Some(at) = memchr::memmem::rfind_iter(text.as_bytes(), word).find(|at| !runs_on(at)) else {
        return text.starts_with(word.trim_start()).then_some(0);
    };
    Some(at + word.len() - word.trim_start().len())
}

fn hash(key: &str) -> u32 {
    xxh3_64(key.as_bytes()) as u32
}
