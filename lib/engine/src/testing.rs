//! Values that the unit tests build on.

use std::time::Duration;

use lsphook_model::event::ContextId;
use lsphook_model::finding::{Finding, Point, Severity, Stage};
use lsphook_model::path::AbsPath;
use lsphook_model::version::{Blob, Version};

use crate::changes::{Author, Authorship};
use crate::ids::{AgentId, CheckerId, HookId, OperationId, Time, TurnId};
use crate::input::{
    ChangeSet, FileChange, HookCall, HookKind, Impact, Profile, Reach, Scope, Urgency,
};

pub const CHECKER: CheckerId = CheckerId(1);
pub const ANN: AgentId = AgentId(1);
pub const BOB: AgentId = AgentId(2);

pub fn at(milliseconds: u64) -> Time {
    Time(Duration::from_millis(milliseconds))
}

pub fn path(name: &str) -> AbsPath {
    AbsPath::new(format!("/p/{name}")).unwrap()
}

/// Version 0 is no file at all.
pub fn version(number: u64) -> Version {
    if number == 0 { Version::Absent } else { Version::Stored(Blob { offset: number, length: 1 }) }
}

pub fn edit(name: &str, old: u64, new: u64) -> FileChange {
    FileChange::new(path(name), version(old), version(new))
}

pub fn change(files: &[FileChange]) -> ChangeSet {
    let named = files.iter().map(|file| (file.path.clone(), Urgency::Named)).collect();
    let impact = Impact { reach: Reach::Everything, files: named, spreads: true };
    ChangeSet { files: files.to_vec(), impacts: [(CHECKER, impact)].into(), ..ChangeSet::default() }
}

/// `number` names both the stretch and the turn.
pub fn by(author: Author, number: u64) -> Authorship {
    Authorship { author, operation: OperationId(number), turn: TurnId(number) }
}

pub fn profile(scope: Scope) -> Profile {
    Profile {
        id: CHECKER,
        name: "checker".into(),
        root: path(""),
        environments: [Default::default()].into(),
        scope,
        answers_with_edit: true,
        reads_disk: false,
        is_interruptible: true,
        surveys_cheaply: false,
        checks: [].into(),
        yields: false,
        is_covered: false,
        only_lints: false,
        endings: [].into(),
        least_batch: 1,
    }
}

pub fn hook(session: &str, kind: HookKind) -> HookCall {
    HookCall {
        id: HookId(1),
        context: ContextId { session: session.into(), agent: None },
        folder: path(""),
        environment: Default::default(),
        kind,
        budget: Duration::from_secs(3),
        spent: Duration::ZERO,
        from_command: false,
        is_patient: false,
        is_muted: false,
        command_path: None,
        elsewhere: Vec::new(),
        problems: Vec::new(),
    }
}

pub fn error(line: u32, text: &str) -> Finding {
    let place = Point { line, column: 1 };
    Finding {
        start: place,
        end: place,
        severity: Severity::Error,
        message: format!("`{text}` is wrong"),
        text: text.into(),
        source: String::new(),
        code: String::new(),
        stage: if text == "bad syntax" { Stage::Parse } else { Stage::Type },
        unit: String::new(),
        related: Vec::new(),
        fixes: Vec::new(),
    }
}
