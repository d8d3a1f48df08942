//! Keeps a session from excusing its own errors.
//!
//! An agent can write the project's configuration file, and can run `lsphook mute`. A person's
//! change applies at once. An agent's is withheld for as long as its session goes on.

use lsphook_model::event::{ContextId, Start};
use serde::{Deserialize, Serialize};

use crate::SessionState;

/// The text of the project's file, or why it cannot be read. A missing file is an empty text.
pub type ProjectText = Result<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PolicyGuard {
    in_force: ProjectText,
    withheld: Option<Withheld>,
    mute: Mute,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Withheld {
    text: ProjectText,
    /// The sessions that have had a hand in the text.
    sessions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Mute {
    Off,
    ByPerson,
    BySession(String),
}

impl PolicyGuard {
    pub fn new(text: ProjectText) -> Self {
        Self { in_force: text, withheld: None, mute: Mute::Off }
    }

    pub fn in_force(&self) -> &ProjectText {
        &self.in_force
    }

    /// The text on disk, if it is not in force.
    pub fn withheld(&self) -> Option<&ProjectText> {
        self.withheld.as_ref().map(|withheld| &withheld.text)
    }

    /// Takes the text that the file has now. `writer` is the session that may have written it.
    pub fn observe_text(&mut self, text: ProjectText, writer: Option<&str>) {
        if text == *self.withheld().unwrap_or(&self.in_force) {
            return;
        }
        let earlier = self.withheld.take();
        match writer {
            Some(session) if text != self.in_force => {
                let mut sessions = earlier.map(|earlier| earlier.sessions).unwrap_or_default();
                if !sessions.iter().any(|known| known == session) {
                    sessions.push(session.to_owned());
                }
                self.withheld = Some(Withheld { text, sessions });
            }
            _ => self.in_force = text,
        }
    }

    /// Takes whether the workspace is muted now. `muter` is the session that may have done that.
    pub fn observe_mute(&mut self, is_muted: bool, muter: Option<&str>) {
        if !is_muted {
            self.mute = Mute::Off;
        } else if self.mute == Mute::Off {
            self.mute = muter.map_or(Mute::ByPerson, |session| Mute::BySession(session.to_owned()));
        }
    }

    /// A session that has muted the hooks still has its stops judged.
    pub fn is_muted(&self, session: &str, is_stop: bool) -> bool {
        match &self.mute {
            Mute::Off => false,
            Mute::ByPerson => true,
            Mute::BySession(muter) => !is_stop || muter != session,
        }
    }

    /// A person has approved the text on disk.
    pub fn approve(&mut self) {
        if let Some(withheld) = self.withheld.take() {
            self.in_force = withheld.text;
        }
    }

    /// Applies a withheld text once its sessions are over. Not every harness says that a session
    /// has ended, so the start of another one counts too, unless that happens within their turn.
    pub fn observe_sessions(
        &mut self,
        start: Option<(&ContextId, &Start)>,
        state_of: impl Fn(&str) -> SessionState,
    ) {
        if let Some((context, Start::Compact { previous_session: Some(previous) })) = start {
            self.rename_session(previous, &context.session);
            return;
        }
        let Some(withheld) = &self.withheld else { return };
        let is_replaced = |session: &String| match start {
            Some((context, Start::Fresh | Start::Clear)) => context.session != *session,
            _ => false,
        };
        let is_over = |session: &String| match state_of(session) {
            SessionState::InTurn => false,
            SessionState::BetweenTurns => is_replaced(session),
            SessionState::Ended => true,
        };
        if withheld.sessions.iter().all(is_over) {
            self.approve();
        }
    }

    fn rename_session(&mut self, old: &str, new: &str) {
        let mut sessions = Vec::new();
        if let Some(withheld) = &mut self.withheld {
            sessions.extend(&mut withheld.sessions);
        }
        if let Mute::BySession(session) = &mut self.mute {
            sessions.push(session);
        }
        for session in sessions.into_iter().filter(|session| *session == old) {
            *session = new.to_owned();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(text: &str) -> ProjectText {
        Ok(text.to_owned())
    }

    fn context(session: &str) -> ContextId {
        ContextId { session: session.to_owned(), agent: None }
    }

    fn changed_by_ann() -> PolicyGuard {
        let mut guard = PolicyGuard::new(text("strict"));
        guard.observe_text(text("lax"), Some("ann"));
        guard
    }

    #[test]
    fn an_agents_text_is_withheld_until_a_person_changes_it() {
        let mut guard = changed_by_ann();
        guard.observe_text(text("lax"), None);
        assert_eq!(guard.in_force(), &text("strict"));
        guard.observe_text(text("mild"), None);
        assert_eq!((guard.in_force(), guard.withheld()), (&text("mild"), None));
    }

    #[test]
    fn an_agent_that_takes_its_change_back_has_nothing_withheld() {
        let mut guard = changed_by_ann();
        guard.observe_text(text("strict"), Some("ann"));
        assert_eq!(guard.withheld(), None);
    }

    #[test]
    fn a_withheld_text_applies_only_once_its_session_is_over() {
        let cases = [
            (None, SessionState::BetweenTurns, "strict"),
            (Some(("bob", Start::Fresh)), SessionState::InTurn, "strict"),
            (Some(("ann", Start::Fresh)), SessionState::BetweenTurns, "strict"),
            (Some(("bob", Start::Fresh)), SessionState::BetweenTurns, "lax"),
            (None, SessionState::Ended, "lax"),
        ];
        for (start, state, expected) in cases {
            let mut guard = changed_by_ann();
            let start = start.map(|(session, start)| (context(session), start));
            guard.observe_sessions(start.as_ref().map(|(who, how)| (who, how)), |_| state);
            assert_eq!(guard.in_force(), &text(expected), "{start:?}, {state:?}");
        }
    }

    #[test]
    fn a_session_that_gets_a_new_id_is_still_the_author() {
        let mut guard = changed_by_ann();
        guard.observe_mute(true, Some("ann"));
        let compact = Start::Compact { previous_session: Some("ann".into()) };
        guard.observe_sessions(Some((&context("anna"), &compact)), |_| SessionState::InTurn);
        guard.observe_sessions(None, |session| {
            if session == "anna" { SessionState::InTurn } else { SessionState::Ended }
        });
        assert_eq!(guard.in_force(), &text("strict"));
        assert!(!guard.is_muted("anna", true));
        assert!(guard.is_muted("anna", false) && guard.is_muted("bob", true));
    }
}
