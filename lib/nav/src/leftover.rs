//! The places that an answer lists for review, and why.

use std::collections::BTreeSet;

use lsphook_languages::syntax::{Hazard, Spot};

use super::Leftover;
use super::place::Placed;

/// The most pressing first. Those before `NamesFile` may break the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Overrides,
    Hazard(Hazard),
    LookedUp,
    NamesFile,
    Example,
    String,
    OtherLanguage,
    Comment,
}

impl Reason {
    pub const UNVERIFIED: Self = Self::Hazard(Hazard::Unverified);

    pub fn may_break(self) -> bool {
        self < Self::NamesFile
    }

    fn label(self) -> &'static str {
        match self {
            Self::Overrides => "a library calls it by this name",
            Self::Hazard(Hazard::Unverified) => "unverified",
            Self::Hazard(Hazard::Place) => "depends on the file's place",
            Self::Hazard(Hazard::ModuleState) => "module state",
            Self::Hazard(Hazard::Cycle) => "import cycle",
            Self::Hazard(Hazard::LoadOrder) => "depends on the order of loading",
            Self::Hazard(Hazard::Numbering) => "implicit numbering",
            Self::Hazard(Hazard::Effect) => "may have an effect",
            Self::Hazard(Hazard::Mock) => "mocks the old module",
            Self::Hazard(Hazard::LastTest) => "its class's last test",
            Self::Hazard(Hazard::PassedOn) => "passed on as a value",
            Self::Hazard(Hazard::Parameters) => "has other parameters",
            Self::Hazard(Hazard::Arguments) => "its arguments cannot be matched",
            Self::Hazard(Hazard::ArgumentOrder) => "its arguments would run in another order",
            Self::LookedUp => "found by name at run time",
            Self::NamesFile => "names the file",
            Self::Example => "doc test",
            Self::String => "string",
            Self::OtherLanguage => "other language",
            Self::Comment => "comment",
        }
    }
}

pub fn from_hazards(hazards: Vec<(Spot, Hazard)>) -> impl Iterator<Item = (Spot, Reason)> {
    hazards.into_iter().map(|(spot, hazard)| (spot, Reason::Hazard(hazard)))
}

/// One for each line, code first.
pub fn for_review(mut places: Vec<(Spot, Reason)>) -> Vec<Leftover> {
    places.sort_by_key(|(spot, reason)| (*reason, spot.clone()));
    let mut lines = BTreeSet::new();
    let mut leftovers = Vec::new();
    for (spot, reason) in places {
        if lines.insert((spot.file().clone(), spot.line())) {
            let is_code = reason.may_break();
            leftovers.push(Leftover {
                place: spot.place(),
                reason: reason.label().into(),
                is_code,
            });
        }
    }
    leftovers
}
