//! An answer about an older state. A server is shown the old texts where that comes to the same.
//! Otherwise a second instance of the checker runs in a private checkout.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use lsphook_languages::behaviour;
use lsphook_model::finding::{Finding, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_model::version::Version;

use super::checkouts::{self, SharedCheckout};
use super::headers::drop_unreal_errors;
use super::member::Member;
use super::task::{Checked, Task, set_aside};
use super::{Files, Handle};
use lsphook_checkers::checker::{Checker, Examined, Question};
use lsphook_checkers::routing::Launch;
use lsphook_languages::{Language, mentions};
use lsphook_workspace::files::checkout::Checkout;
use lsphook_workspace::files::text::Unreadable;
use lsphook_workspace::files::tree::{Reader, Snapshot};

/// A server is not asked to open more.
const MOST_SHOWN: usize = 300;
/// A replay checker's server is stopped after this long unused.
pub const REPLAY_CHECKER_IDLE: Duration = Duration::from_secs(30);

pub struct Replay {
    /// Each file that differed then.
    past: Vec<(AbsPath, Version)>,
    store: Reader,
    /// Those of them to show a server. `None` if that would not come to the same.
    shown: Option<Vec<(AbsPath, Version)>>,
    is_inexact: bool,
    checkout: SharedCheckout,
    /// Taken at once for a checker that is sure to need it.
    snapshot: Option<Snapshot>,
    scout: Handle,
}

pub struct ReplayChecker {
    pub checker: Arc<Checker>,
    pub used: Instant,
    /// The checkout's round that it knows of.
    round: u64,
}

impl Replay {
    /// `store` has the texts of `past`.
    pub fn plan(
        member: &Member,
        subjects: &[AbsPath],
        mut past: Vec<(AbsPath, Version)>,
        store: Reader,
        files: &Files,
        checkout: SharedCheckout,
        scout: Handle,
    ) -> Self {
        let spec = &member.launch.spec;
        let is_seen = |file: &AbsPath| {
            if spec.single_file
                || (behaviour(spec).is_costly && Language::of_file(file).syntax.is_unit(file))
            {
                subjects.contains(file) || member.is_configured_by(file, files)
            } else {
                member.can_notice(file, true, files)
            }
        };
        // An ignored file may hold secrets, so its old text is written out only if it is needed.
        past.retain(|(file, _)| {
            files.get(file).is_none_or(|entry| !entry.ignored) || is_seen(file)
        });
        for (_, version) in &mut past {
            if !store.has(*version) && *version != Version::Absent {
                *version = Version::Unknown;
            }
        }
        let noticed: Vec<_> = past.iter().filter(|(file, _)| is_seen(file)).cloned().collect();
        // A file that is shown empty is still found, in place of any other of its name.
        let is_unchanged =
            |file: &AbsPath| past.binary_search_by(|(path, _)| path.cmp(file)).is_err();
        let shadows = |file: &AbsPath| {
            !behaviour(spec).covers_project
                && files.index.importers(file).any(|importer| is_unchanged(&importer))
        };
        let can_show = |(file, version): &(AbsPath, Version)| {
            spec.handles(file)
                && !(*version == Version::Absent && files.get(file).is_some() && shadows(file))
                && files.aliases(file).next().is_none()
        };
        let is_inexact = noticed.iter().any(|(_, version)| *version == Version::Unknown);
        let known: Vec<_> =
            noticed.into_iter().filter(|(_, version)| *version != Version::Unknown).collect();
        let shown = Some(known).filter(|known| {
            !spec.reads_disk() && known.len() <= MOST_SHOWN && known.iter().all(can_show)
        });
        Self {
            snapshot: shown.is_none().then(|| files.settled_snapshot()),
            past,
            store,
            shown,
            is_inexact,
            checkout,
            scout,
        }
    }

    pub async fn run(self, task: &Task) -> Result<Checked> {
        let past: BTreeMap<_, _> = self.past.iter().cloned().collect();
        let mut question = task.question.clone();
        let fault = |file: &AbsPath| match past.get(file) {
            Some(Version::Stored(_)) => None,
            Some(Version::Absent) => Some(Unreadable::Missing),
            _ => (!file.is_file()).then_some(Unreadable::Missing),
        };
        let mut settled = set_aside(&mut question.files, fault);
        let shown = match &self.shown {
            Some(shown) => self.show(task, shown, &question.files).await?,
            None => None,
        };
        let mut examined = match shown {
            Some(examined) => examined,
            None => self.in_checkout(task, Question { changed: None, ..question }).await?,
        };
        examined.answers.append(&mut settled);
        let paged = examined.answers.keys().chain(&task.paged);
        let known = paged.filter_map(|file| {
            Some((file, past.get(file).filter(|version| **version != Version::Unknown)?))
        });
        let texts =
            known.map(|(file, version)| (file.clone(), self.store.text(*version))).collect();
        Ok(Checked { examined, texts, is_inexact: self.is_inexact })
    }

    /// Has the running server take each of these files for what it was. `None` if it may not heed that.
    async fn show(
        &self,
        task: &Task,
        shown: &[(AbsPath, Version)],
        files: &[AbsPath],
    ) -> Result<Option<Examined>> {
        let mut lease = task.checker.lease().await?;
        if !lease.server()?.heeds_texts() {
            return Ok(None);
        }
        let (mut texts, mut deleted) = (Vec::new(), Vec::new());
        for (file, version) in shown {
            let syntax = Language::of_file(file).syntax;
            match (*version != Version::Absent, file.exists()) {
                (false, false) => continue,
                (true, false) => deleted.push(syntax.module_name(file)),
                (_, true) => {}
            }
            texts.push((
                file.clone(),
                self.store.text(*version).unwrap_or_else(|| Text::new(syntax.absent_text().into())),
            ));
        }
        let mut answers = lease.check_as(texts, files).await?;
        lease.server()?.end_replay(files);
        // Some servers look for modules only on disk. These were there at the time.
        let is_artefact = |finding: &Finding| {
            finding.stage == Stage::Parse
                && deleted.iter().any(|name| mentions(&finding.message, name))
        };
        for answer in answers.values_mut() {
            answer.seen.retain(|seen| !is_artefact(&seen.finding));
        }
        Ok(Some(Examined { answers, ..Examined::default() }))
    }

    async fn in_checkout(&self, task: &Task, question: Question) -> Result<Examined> {
        let snapshot = match self.snapshot.clone() {
            Some(snapshot) => snapshot,
            None => self.scout.ask(|scout| scout.files.settled_snapshot()).await?,
        };
        let checkout = self.checkout.clone().lock_owned().await;
        let checkout =
            checkouts::update(checkout, snapshot, self.past.clone(), self.store.clone()).await?;
        let real = task.checker.launch();
        if real.writes_in_checkout() {
            let mut lease = task.checker.lease().await?;
            let site = checkouts::own_site(&real, checkout, &task.state);
            return lease.examine_past_at(site, question).await;
        }

        let apart = real.with_own_caches();
        let launch = Arc::new(apart.in_checkout(checkout.top()));
        std::fs::create_dir_all(&launch.root)?;
        let mut second = task.state.replay_checker.lock().await;
        let second = second.get_or_insert_with(|| ReplayChecker {
            checker: task.checker.sibling(launch.clone()),
            used: Instant::now(),
            round: 0,
        });
        let examined = if launch.spec.is_command() {
            let mut lease = second.checker.lease().await?;
            let site = checkouts::site(&apart, checkout, &mut second.round);
            lease.examine_past_at(site, question).await?
        } else {
            second.ask_server(&launch, &checkout, task, question).await?
        };
        second.used = Instant::now();
        Ok(examined)
    }
}

impl ReplayChecker {
    /// The question and the answer name files as the workspace does.
    async fn ask_server(
        &mut self,
        launch: &Launch,
        checkout: &Checkout,
        task: &Task,
        question: Question,
    ) -> Result<Examined> {
        for (file, event) in checkout.events_since(&mut self.round) {
            let is_manifest = launch.spec.is_manifest(&file);
            self.checker.tell(file, event, is_manifest);
            // Not every server reads its settings again at once.
            if is_manifest {
                self.checker.restart();
            }
        }
        let placed = |files: &[AbsPath]| files.iter().map(|file| launch.place_of(file)).collect();
        let question = Question {
            files: placed(&question.files),
            open: placed(&question.open),
            changed: None,
            ..question
        };
        let hosts = task
            .hosts
            .iter()
            .map(|(header, host)| (launch.place_of(header), launch.place_of(host)))
            .collect();
        let mut lease = self.checker.lease().await?;
        let mut examined = lease.examine(question).await?;
        drop_unreal_errors(&mut lease, &mut examined.answers, &hosts).await?;

        for (file, mut answer) in std::mem::take(&mut examined.answers) {
            for seen in &mut answer.seen {
                launch.finding_in_workspace(&mut seen.finding);
            }
            examined.answers.insert(launch.in_workspace(&file), answer);
        }
        Ok(examined)
    }
}
