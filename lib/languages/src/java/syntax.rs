//! The syntax of Java.

use super::Java;
use crate::Syntax;

impl Syntax for Java {
    fn states_result(&self, _: &str) -> bool {
        true
    }
}
