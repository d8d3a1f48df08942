//! What a file held at some time. The text itself lies in a store, which only the broker reads.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Version {
    Absent,
    Stored(Blob),
    /// It was there, but its text is not known.
    Unknown,
}

/// A text's place in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    pub offset: u64,
    pub length: u32,
}

impl Version {
    /// The file is missing or empty.
    pub fn is_blank(self) -> bool {
        matches!(self, Self::Absent | Self::Stored(Blob { length: 0, .. }))
    }
}
