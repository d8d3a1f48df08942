//! The state of one query. Each file is read once, so all of its positions refer to one text.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use lsphook_model::path::AbsPath;
use lsphook_model::plain::counted;
use memchr::memmem::Finder;
use serde_json::Value;

use super::client::Client;
use super::{Outcome, Refused, Reply, Trace};
use lsphook_checkers::checker::Checker;
use lsphook_checkers::routing::Purpose;
use lsphook_languages::Language;
use lsphook_languages::syntax::{Source, Spot, is_library_folder};
use lsphook_lsp::{Connection, path_of};
use lsphook_scout::{Access, Survey};
use lsphook_workspace::config::CheckerSpec;
use lsphook_workspace::files::notebook::is_notebook;
use lsphook_workspace::files::text;
use lsphook_workspace::files::text::Unreadable;

pub const NO_SERVER: &str = "no language server is known for this kind of file";

pub struct QueryContext<'a> {
    pub access: &'a Access,
    pub wants_raw: bool,
    survey: tokio::sync::OnceCell<Arc<Survey>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    sources: HashMap<AbsPath, Arc<Source>>,
    by_uri: HashMap<String, Option<Arc<Source>>>,
    mentions: HashMap<String, Vec<Spot>>,
    /// The data files that hold each of those names, perhaps not as a whole word.
    data_files: HashMap<String, Vec<Arc<Source>>>,
    /// Each file's main server, or why it has none.
    routes: HashMap<AbsPath, Result<Arc<Checker>, String>>,
    consulted: Vec<(String, Arc<Connection>)>,
    /// The file that the caller named.
    focus: Option<AbsPath>,
    /// Servers see these files with all of their code switched on.
    switched_on: Vec<Arc<Source>>,
    gaps: Vec<String>,
    trace: Trace,
}

/// Things sorted by the main server of their files.
pub struct Sorted<T> {
    pub served: Vec<(Arc<Checker>, Vec<T>)>,
    /// With the reason.
    pub unserved: Vec<(T, String)>,
}

impl<'a> QueryContext<'a> {
    pub fn new(access: &'a Access, wants_raw: bool) -> Self {
        Self { access, wants_raw, survey: Default::default(), state: Mutex::default() }
    }

    pub fn conclude(self, reply: Result<Reply>, debug: bool) -> Outcome {
        let reply = reply.map_err(|error| {
            error.downcast().unwrap_or_else(|error| Refused::because(format!("{error:#}")))
        });
        let State { gaps, mut trace, consulted, .. } = std::mem::take(&mut *self.state());
        if debug {
            for (name, connection) in &consulted {
                trace
                    .log
                    .extend(connection.inbox().log.iter().map(|line| format!("{name}: {line}")));
            }
        }
        Outcome { reply, gaps, trace }
    }

    /// Searches cover this file even if it is ignored, and its like even if their language is unknown.
    pub fn focus_on(&self, file: &AbsPath) {
        self.state().focus = Some(file.clone());
    }

    /// From now on, servers see no code in this file as switched off. Says whether that is a change.
    pub fn switch_on(&self, source: &Arc<Source>) -> bool {
        let has_conditions = source.syntax.without_conditions(source).is_some();
        if has_conditions {
            let enclosing = source.syntax.enclosing_files(&source.file);
            let mut sources =
                Vec::from_iter(enclosing.iter().filter_map(|file| self.source(file).ok()));
            sources.push(source.clone());
            self.state().switched_on = sources;
        }
        has_conditions
    }

    pub fn is_switched_on(&self, file: &AbsPath) -> bool {
        self.state().switched_on.iter().any(|source| source.file == *file)
    }

    /// A server that the caller chose for one file takes that file's like too.
    pub fn takes(&self, spec: &CheckerSpec, file: &AbsPath) -> bool {
        let is_alike = |focus: &AbsPath| focus.extension() == file.extension();
        (spec.handles(file) && !is_notebook(file))
            || (spec.extensions.is_empty() && self.state().focus.as_ref().is_some_and(is_alike))
    }

    /// Records why the answer may be incomplete.
    pub fn gap(&self, reason: String) {
        let gaps = &mut self.state().gaps;
        if !gaps.contains(&reason) {
            gaps.push(reason);
        }
    }

    pub fn gaps(&self) -> Vec<String> {
        self.state().gaps.clone()
    }

    pub fn spent(&self, phase: &str, since: Instant) {
        let phases = &mut self.state().trace.phases;
        match phases.iter_mut().find(|(name, _)| name == phase) {
            Some((_, total)) => *total += since.elapsed(),
            None => phases.push((phase.to_owned(), since.elapsed())),
        }
    }

    pub fn keep_raw(&self, method: &str, result: &Value) {
        if self.wants_raw {
            self.state().trace.raw.push((method.to_owned(), result.to_string()));
        }
    }

    pub fn is_library(&self, file: &AbsPath) -> bool {
        let Ok(within) = file.strip_prefix(&self.access.workspace) else { return true };
        within.iter().any(|name| is_library_folder(&name.to_string_lossy()))
    }

    /// It is among the files that a search has covered, so it is not ignored.
    pub fn is_listed(&self, file: &AbsPath) -> bool {
        self.survey.get().is_some_and(|survey| {
            survey.sources.binary_search(file).is_ok() || !survey.config.is_source(file)
        })
    }

    /// For messages.
    pub fn shown(&self, file: &AbsPath) -> String {
        file.relative_to(&self.access.workspace).display().to_string()
    }

    pub fn source(&self, file: &AbsPath) -> Result<Arc<Source>> {
        if let Some(source) = self.state().sources.get(file) {
            return Ok(source.clone());
        }
        let text = text::read(file).with_context(|| self.shown(file))?;
        Ok(self.adopt(Source::new(file.clone(), text)))
    }

    pub fn source_at(&self, uri: &str) -> Option<Arc<Source>> {
        if let Some(known) = self.state().by_uri.get(uri) {
            return known.clone();
        }
        let read = path_of(uri).ok_or_else(|| anyhow!("{uri} is not a file")).and_then(|file| {
            let known = self.state().sources.get(&file).cloned();
            known.map_or_else(|| self.source(&file.canonical()), Ok)
        });
        // A server's index may remember a file that is gone.
        let source = read.inspect_err(|error| {
            if error.downcast_ref() != Some(&Unreadable::Missing) {
                self.gap(format!("the server names a place that cannot be shown: {error:#}"));
            }
        });
        self.state().by_uri.entry(uri.to_owned()).or_insert(source.ok()).clone()
    }

    pub async fn survey(&self) -> Result<Arc<Survey>> {
        let survey = self.survey.get_or_try_init(|| async {
            let since = Instant::now();
            let survey = self.access.survey().await?;
            self.spent("list the files", since);
            anyhow::Ok(Arc::new(survey))
        });
        Ok(survey.await?.clone())
    }

    /// The workspace's files whose text passes `test`.
    pub async fn search(
        &self,
        test: impl Fn(&[u8]) -> bool + Send + 'static,
    ) -> Result<Vec<Arc<Source>>> {
        let survey = self.survey().await?;
        if let Some(gap) = &survey.gap {
            self.gap(gap.clone());
        }
        let since = Instant::now();
        let focus = self.state().focus.clone();
        let workspace = self.access.workspace.clone();
        let scan = move || {
            let more = focus.map_or(Vec::new(), |focus| unlisted(focus, &survey, &workspace));
            survey.sources.iter().chain(&more).filter_map(|file| sift(file, &test)).collect()
        };
        let sifted: Vec<_> = tokio::task::spawn_blocking(scan).await?;
        let mut found = Vec::new();
        let mut unread = Vec::new();
        for result in sifted {
            match result {
                Ok(source) => found.push(self.adopt(source)),
                Err(failure) => unread.push(failure),
            }
        }
        if let Some((file, why)) = unread.first() {
            let files = counted(unread.len(), "file");
            let first = self.shown(file);
            self.gap(format!("{files} could not be searched, such as {first}: {why}"));
        }
        // A link and its target are one file.
        found.sort_by(|a, b| a.file.cmp(&b.file));
        found.dedup_by(|a, b| a.file == b.file);
        self.spent("search the text", since);
        Ok(found)
    }

    /// The files that have one of these texts in them.
    pub async fn containing(&self, texts: &[&str]) -> Result<Vec<Arc<Source>>> {
        let finders: Vec<_> = texts.iter().map(|text| Finder::new(text).into_owned()).collect();
        self.search(move |bytes| finders.iter().any(|finder| finder.find(bytes).is_some())).await
    }

    /// Every occurrence of the word in the workspace, in order.
    pub async fn mentions(&self, name: &str) -> Result<Vec<Spot>> {
        if let Some(known) = self.state().mentions.get(name) {
            return Ok(known.clone());
        }
        let sources = self.containing(&[name]).await?;
        let found: Vec<_> = sources.iter().flat_map(|source| source.mentions(name)).collect();
        self.state().mentions.insert(name.to_owned(), found.clone());
        let data_files = sources.into_iter().filter(|source| source.dialect.is_data).collect();
        self.state().data_files.insert(name.to_owned(), data_files);
        Ok(found)
    }

    /// Those that a search for the name's mentions has met. In a notebook, a name may follow `\n`.
    pub fn data_files_with(&self, name: &str) -> Vec<Arc<Source>> {
        self.state().data_files.get(name).cloned().unwrap_or_default()
    }

    pub async fn by_server<T>(
        &self,
        things: Vec<T>,
        file_of: fn(&T) -> &AbsPath,
    ) -> Result<Sorted<T>> {
        let mut files: Vec<_> = things.iter().map(file_of).cloned().collect();
        files.dedup();
        self.route(files).await?;
        let mut sorted = Sorted { served: Vec::new(), unserved: Vec::new() };
        let state = self.state();
        for thing in things {
            match &state.routes[file_of(&thing)] {
                Ok(checker) => {
                    match sorted.served.iter_mut().find(|(known, _)| Arc::ptr_eq(known, checker)) {
                        Some((_, group)) => group.push(thing),
                        None => sorted.served.push((checker.clone(), vec![thing])),
                    }
                }
                Err(reason) => sorted.unserved.push((thing, reason.clone())),
            }
        }
        Ok(sorted)
    }

    pub async fn checker_of(&self, file: &AbsPath) -> Result<Arc<Checker>> {
        self.route(vec![file.clone()]).await?;
        let route = self.state().routes[file].clone();
        route.map_err(|reason| anyhow!("{}: {reason}", self.shown(file)))
    }

    /// Hold one client at a time, or two queries could each wait for the other's.
    pub async fn client(&self, checker: &Arc<Checker>) -> Result<Client<'_>> {
        let since = Instant::now();
        let name = checker.launch().spec.name.clone();
        let mut lease = checker.lease().await.with_context(|| name.clone())?;
        lease.server()?.load_changes().await.with_context(|| name.clone())?;
        let connection = lease.server()?.connection().clone();
        self.spent(&format!("wait for {name}"), since);
        let switched_on = {
            let state = &mut *self.state();
            if !state.consulted.iter().any(|(_, known)| Arc::ptr_eq(known, &connection)) {
                state.consulted.push((name, connection));
            }
            state.switched_on.clone()
        };
        let mut client = Client::new(self, lease)?;
        for source in
            switched_on.iter().filter(|source| checker.launch().spec.handles(&source.file))
        {
            client.open(source)?;
        }
        Ok(client)
    }

    async fn route(&self, mut files: Vec<AbsPath>) -> Result<()> {
        files.retain(|file| !self.state().routes.contains_key(file));
        let mut by_build = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            let build = Language::of_file(&file).build_of.and_then(|build_of| {
                build_of(self.source(&file).ok()?.as_str(), &self.access.environment)
            });
            by_build.entry(build).or_default().push(file);
        }
        for (build, files) in by_build {
            let other = build.map(|(name, value)| self.access.with_variable(name, &value));
            self.route_with(other.as_ref().unwrap_or(self.access), files).await?;
        }
        Ok(())
    }

    async fn route_with(&self, access: &Access, files: Vec<AbsPath>) -> Result<()> {
        let since = Instant::now();
        let routed = access.route(files.clone(), Purpose::Navigation).await?;
        self.spent("route", since);
        let routes = &mut self.state().routes;
        let served = routed.groups.into_iter().map(|(checker, files)| (Ok(checker), files));
        let unserved = routed.unavailable.into_iter().map(|(why, files)| (Err(why.reason), files));
        let unknown = Err(NO_SERVER.to_owned());
        // A linter that stands beside a missing main server can answer nothing here.
        let (linted, served): (Vec<_>, Vec<_>) = served.partition(|(route, _)| {
            route.as_ref().is_ok_and(|checker: &Arc<Checker>| checker.launch().spec.single_file)
        });
        for (route, files) in
            served.into_iter().chain(unserved).chain(linted).chain([(unknown, files)])
        {
            for file in files {
                routes.entry(file).or_insert_with(|| route.clone());
            }
        }
        Ok(())
    }

    fn adopt(&self, source: Arc<Source>) -> Arc<Source> {
        self.state().sources.entry(source.file.clone()).or_insert(source).clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }
}

fn unlisted(focus: AbsPath, survey: &Survey, workspace: &AbsPath) -> Vec<AbsPath> {
    let mut files = Vec::new();
    if !survey.config.is_source(&focus) && survey.gap.is_none() {
        let entries = ignore::WalkBuilder::new(workspace).require_git(false).build().flatten();
        let alike = entries.filter(|entry| entry.path().extension() == focus.extension());
        files.extend(alike.filter_map(|entry| AbsPath::new(entry.path())));
    }
    if survey.sources.binary_search(&focus).is_err() {
        files.push(focus);
    }
    files
}

/// `None` for a file that fails the test, or that no one would edit.
fn sift(
    file: &AbsPath,
    test: impl Fn(&[u8]) -> bool,
) -> Option<Result<Arc<Source>, (AbsPath, Unreadable)>> {
    let is_data = Language::of_file(file).syntax.dialect(file).is_data;
    let bytes = match text::read_bytes(file) {
        Ok(bytes) => bytes,
        Err(why @ (Unreadable::Denied | Unreadable::TooLarge)) if !is_data => {
            return Some(Err((file.clone(), why)));
        }
        Err(_) => return None,
    };
    if !test(&bytes) && std::str::from_utf8(&bytes).is_ok() {
        return None;
    }
    let (text, _) = text::decode(&bytes).ok()?;
    test(text.as_str().as_bytes()).then(|| Ok(Source::new(file.canonical(), text)))
}
