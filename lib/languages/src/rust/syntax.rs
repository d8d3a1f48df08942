//! The syntax of Rust.

use lsphook_model::text::Text;

use super::Rust;
use crate::Syntax;

impl Syntax for Rust {
    fn states_result(&self, header: &str) -> bool {
        !header.contains("impl ")
    }

    fn is_test(&self, text: &Text, line: u32) -> bool {
        let above = (1..line).rev().map(|number| text.line(number).trim());
        let attributes = above.take_while(|code| code.starts_with("#[") || code.starts_with("//"));
        attributes
            .chain([text.line(line).trim()])
            .any(|code| code.starts_with('#') && code.contains("test"))
    }
}
