//! The tables that lsphook ships with. They lie in the languages' folders, which pass them in.

use std::path::Path;
use std::sync::OnceLock;

use super::Language;
use super::layer::Layer;
use super::schema::Heading;
use super::values::{Origin, Values};

/// The built-in languages, servers and checks, in the form of a user's file.
pub struct BuiltIn {
    texts: &'static [&'static str],
    layers: OnceLock<Vec<Layer>>,
}

impl BuiltIn {
    /// Within a group of servers, the order of the texts is the order of preference.
    pub const fn new(texts: &'static [&'static str]) -> Self {
        Self { texts, layers: OnceLock::new() }
    }

    /// The languages as they are built in, whatever any file says.
    pub fn languages(&self) -> Vec<Language> {
        let values = self.values();
        values.tables(Heading::Language).map(|(id, table)| Language::new(id, table)).collect()
    }

    pub(super) fn values(&self) -> Values {
        let layers = self.layers.get_or_init(|| {
            self.texts.iter().map(|text| Layer::parse(text, Path::new("/"))).collect()
        });
        let mut values = Values::defaults();
        for layer in layers {
            debug_assert_eq!(layer.mistakes, []);
            for entry in &layer.entries {
                values.apply(entry, Origin::BuiltIn);
            }
        }
        values
    }
}
