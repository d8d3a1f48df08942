//! The first release's view of the settings, which has no checks in it.

use serde_json::Value;

use super::schema::{Heading, Key};
use super::{Given, Loader, Origin};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Section {
    Top,
    Policy,
    Broker,
    Server,
    Language,
}

impl Section {
    pub const ALL: [Self; 5] =
        [Self::Top, Self::Policy, Self::Broker, Self::Server, Self::Language];

    fn heading(self) -> Heading {
        [Heading::Top, Heading::Policy, Heading::Broker, Heading::Server, Heading::Language]
            [self as usize]
    }

    pub fn name(self) -> &'static str {
        self.heading().name()
    }

    pub fn is_named(self) -> bool {
        self.heading().is_named()
    }

    pub fn keys(self) -> &'static [Key] {
        self.heading().keys()
    }

    pub fn key(self, name: &str) -> Option<&'static Key> {
        self.heading().key(name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Setting {
    pub section: Section,
    pub name: String,
    pub key: &'static str,
    pub value: Value,
    pub origin: Origin,
}

fn setting(Given { section, name, key, value, origin }: Given) -> Option<Setting> {
    let section = Section::ALL.into_iter().find(|it| it.heading() == section)?;
    Some(Setting { section, name, key, value, origin })
}

#[doc(hidden)]
impl Loader {
    pub fn settings(&self) -> impl Iterator<Item = Setting> {
        self.given().filter_map(setting)
    }

    pub fn settings_for_trust(&self) -> Vec<Setting> {
        self.given_for_trust().into_iter().filter_map(setting).collect()
    }
}
