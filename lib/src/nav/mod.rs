//! Navigation and refactoring by name.

use serde::{Deserialize, Serialize};

use crate::engine::Access;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {}

pub async fn answer(_query: Query, _access: &Access) -> Outcome {
    Outcome {}
}
