//! The hooks of `known.yaml`.

use std::path::Path;
use std::sync::LazyLock;

use crate::yaml::{self, Node};

static HOOKS: LazyLock<Vec<Node>> = LazyLock::new(|| {
    yaml::parse(include_str!("known.yaml"), Path::new("known.yaml")).expect("the table is valid")
});

pub fn definition(repository: &str, id: &str) -> Option<Node> {
    let is_it = |hook: &&Node| hook["id"].text() == id && repository.contains(hook["repo"].text());
    HOOKS[0].items().iter().find(is_it).cloned()
}
