//! For servers that we know nothing about: a pull, else a versioned push, else a quiet period.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_tools::answer::Assurance;
use serde_json::Value;
use tokio::time::timeout_at;

use super::{Behaviour, Change, Report, Reports, Strategy, pull};
use crate::connection::NOT_NOW;
use crate::inbox::{Inbox, Push};
use crate::{DiskEvents, Document, METHOD_NOT_FOUND, Refusal, Server};

/// How long a first pull may lag behind a push before the push is taken.
const PULL_GRACE: Duration = Duration::from_millis(500);
/// A server that is still starting may be silent this many times as long.
const COLD_PATIENCE: u32 = 4;
/// For a server that begins some work at every pull.
const MOST_PULLS: usize = 3;
/// Some servers never end their progress. One that has said nothing of it for this long is not loading.
const STALLED: Duration = Duration::from_secs(5);

pub struct Auto;

#[async_trait]
impl Strategy for Auto {
    fn behaviour(&self) -> Behaviour {
        Behaviour {
            is_unknown: true,
            needs_open_files: true,
            may_be_pulled: true,
            needs_settings_and_saves: true,
            ..Behaviour::default()
        }
    }

    async fn diagnose(&self, server: &mut Server, files: &[AbsPath]) -> Result<Reports> {
        server.pull_or_listen(files).await
    }

    fn change(&self, _: &Server, _: &Document, text: &Text) -> Change {
        Change { is_built: true, ..Change::whole(text) }
    }
}

/// What a server has shown of itself while it ran.
#[derive(Default)]
pub(crate) struct Observed {
    pull: Pull,
    has_answered: bool,
    /// Files whose last push was about a replayed text.
    unheard: Vec<AbsPath>,
    /// The text that each file had when it was last sent again unchanged.
    nudged: BTreeMap<AbsPath, Arc<Text>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Pull {
    #[default]
    Untried,
    Works,
    Ignored,
    Refused,
}

enum Heard {
    Pushes(Reports),
    PullOffered,
}

impl Server {
    pub(crate) fn answers_pulls(&self) -> bool {
        self.observed.pull == Pull::Works
    }

    async fn pull_or_listen(&mut self, files: &[AbsPath]) -> Result<Reports> {
        let mut tries = 0;
        let reports = loop {
            if self.observed.pull == Pull::Refused
                || !self.offers_pull(&self.connection.inbox(), files)
            {
                self.nudge_outdated(files);
                match self.listen(files, self.observed.pull != Pull::Refused).await? {
                    Heard::Pushes(reports) => break reports,
                    Heard::PullOffered => continue,
                }
            }
            if self.observed.pull == Pull::Ignored {
                self.nudge_outdated(files);
            }
            let may_push = self.observed.pull != Pull::Works;
            let stirrings = self.connection.inbox().stirrings;
            let pulled = tokio::select! {
                biased;
                pulled = pull::request(self, files) => Ok(pulled?),
                pushed = self.pushes_instead(files), if may_push => Err(pushed?),
            };
            match pulled {
                Ok(answers) if answers.iter().any(is_unknown_method) => {
                    self.observed.pull = Pull::Refused;
                }
                Ok(answers)
                    if tries < MOST_PULLS && self.was_too_early(&answers, stirrings).await? =>
                {
                    tries += 1
                }
                Ok(answers) => {
                    self.observed.pull = Pull::Works;
                    break files
                        .iter()
                        .cloned()
                        .zip(answers.into_iter().map(pull::report))
                        .collect();
                }
                Err(reports) => {
                    self.observed.pull = Pull::Ignored;
                    break reports;
                }
            }
        };
        self.observed.has_answered = true;
        Ok(reports)
    }

    fn offers_pull(&self, inbox: &Inbox, files: &[AbsPath]) -> bool {
        files.iter().all(|file| inbox.offers_pull(file, self.config.language_id(file)))
    }

    /// A pull that is answered while the server loads is not final. Waits until it is worth another.
    async fn was_too_early(
        &self,
        answers: &[Result<Value, Refusal>],
        stirrings: u64,
    ) -> Result<bool> {
        let is_put_off = answers
            .iter()
            .any(|answer| answer.as_ref().is_err_and(|refusal| refusal.code == NOT_NOW));
        let is_loading = loading_until(&self.connection.inbox()).is_some();
        if is_put_off && !is_loading {
            self.connection.until(|inbox| (inbox.stirrings != stirrings).then_some(())).await?;
        }
        while let Some(until) = {
            let inbox = self.connection.inbox();
            loading_until(&inbox)
        } {
            let ended = self.connection.until(|inbox| inbox.progress.is_empty().then_some(()));
            timeout_at(until.into(), ended).await.unwrap_or(Ok(()))?;
        }
        Ok(is_put_off || is_loading || self.connection.inbox().stirrings != stirrings)
    }

    /// A push is not current merely because its own file is unchanged.
    fn nudge_outdated(&mut self, files: &[AbsPath]) {
        for file in files.iter().filter(|_| !self.launch.spec.single_file).collect::<Vec<_>>() {
            if self.documents.open[file].built_at != Some(self.documents.changes) {
                self.observed.nudged.insert(file.clone(), self.documents.open[file].text.clone());
                self.nudge(file);
            }
        }
    }

    /// Some servers push only what differs from their last push. With a replay as its last word,
    /// such a one would never say that the errors are gone, so it gets the disk's text back at once.
    pub fn end_replay(&mut self, files: &[AbsPath]) {
        if self.behaviour.is_unknown && self.observed.pull != Pull::Works {
            let has_spoken = |file: &&AbsPath| {
                self.is_open(file) && self.current_push(&self.connection.inbox(), file).is_some()
            };
            let spoken: Vec<_> = files.iter().filter(has_spoken).cloned().collect();
            self.observed.unheard.extend(spoken);
            self.catch_up(DiskEvents::default());
        }
    }

    /// Waits for the pushes that [`Self::end_replay`] calls for. A newer text would cancel them.
    pub async fn hear_out(&mut self) {
        self.observed.unheard.retain(|file| self.documents.open.contains_key(file));
        if !self.observed.unheard.is_empty() {
            // A server that has ended fails the next check.
            let _ = self.listen(&self.observed.unheard, false).await;
            self.observed.unheard.clear();
        }
    }

    /// Ends only if the server pushes for every file while it leaves the pull unanswered.
    async fn pushes_instead(&self, files: &[AbsPath]) -> Result<Reports> {
        let all_pushed =
            |inbox: &Inbox| files.iter().all(|file| self.current_push(inbox, file).is_some());
        self.connection.watch(|inbox| all_pushed(inbox).then_some(())).await?;
        if self.observed.pull == Pull::Untried {
            tokio::time::sleep(PULL_GRACE).await;
        }
        match self.listen(files, false).await? {
            Heard::Pushes(reports) => Ok(reports),
            Heard::PullOffered => unreachable!("no offer was asked for"),
        }
    }

    async fn listen(&self, files: &[AbsPath], heed_offer: bool) -> Result<Heard> {
        let spec = self.spec();
        let asked = Instant::now();
        let silence = spec.silence * if self.observed.has_answered { 1 } else { COLD_PATIENCE };
        loop {
            // A push during progress may be only a part.
            self.connection.until(|inbox| inbox.progress.is_empty().then_some(())).await?;
            let (news, settled) = {
                let inbox = self.connection.inbox();
                if heed_offer && self.offers_pull(&inbox, files) {
                    return Ok(Heard::PullOffered);
                }
                let active = inbox.progress_ended.map_or(asked, |ended| ended.max(asked));
                let settled = files.iter().map(|file| match self.current_push(&inbox, file) {
                    Some(push)
                        if push.version.is_some()
                            && self.observed.has_answered
                            && self.launch.spec.verified =>
                    {
                        push.at
                    }
                    Some(push) => push.at.max(inbox.progress_ended.unwrap_or(push.at)) + spec.quiet,
                    None => active + silence,
                });
                (inbox.push_count, settled.max().unwrap_or(asked))
            };
            let stirred = self.connection.watch(|inbox| {
                let offer = heed_offer && self.offers_pull(inbox, files);
                (inbox.push_count != news || !inbox.progress.is_empty() || offer).then_some(())
            });
            match timeout_at(settled.into(), stirred).await {
                Ok(stirred) => stirred?,
                Err(_) => {
                    return Ok(Heard::Pushes(
                        files.iter().map(|file| (file.clone(), self.heard(file))).collect(),
                    ));
                }
            }
        }
    }

    fn heard(&self, file: &AbsPath) -> Report {
        let inbox = self.connection.inbox();
        let was_only_nudged =
            self.observed.nudged.get(file) == Some(&self.documents.open[file].text);
        match self.current_push(&inbox, file) {
            Some(push) if push.version.is_some() => (push.items.clone(), Assurance::Final),
            Some(push) => (push.items.clone(), Assurance::Unconfirmed),
            // It may have nothing to add to what it said of the same text.
            None if was_only_nudged && let Some(push) = inbox.pushes.get(file) => {
                (push.items.clone(), Assurance::Unconfirmed)
            }
            None => (
                inbox.pushes.get(file).map(|push| push.items.clone()).unwrap_or_default(),
                Assurance::Silent,
            ),
        }
    }

    fn current_push<'a>(&self, inbox: &'a Inbox, file: &AbsPath) -> Option<&'a Push> {
        let document = &self.documents.open[file];
        inbox.pushes.get(file).filter(|push| match push.version {
            Some(version) => version == document.version,
            None => push.number > document.pushes_before,
        })
    }
}

fn loading_until(inbox: &Inbox) -> Option<Instant> {
    Some(inbox.progress_heard? + STALLED)
        .filter(|time| *time > Instant::now() && !inbox.progress.is_empty())
}

fn is_unknown_method(answer: &Result<Value, Refusal>) -> bool {
    answer.as_ref().is_err_and(|refusal| refusal.code == METHOD_NOT_FOUND)
}
