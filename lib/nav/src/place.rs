//! A spot as an answer shows it.

use std::borrow::Borrow;

use lsphook_languages::syntax::Spot;
use lsphook_model::finding::Point;
use lsphook_model::plain::excerpt;

use super::{Item, Place};

pub trait Placed {
    fn place(&self) -> Place;

    /// For a symbol of this path that is declared or used here.
    fn item(&self, path: &[impl Borrow<str>], kind: &str) -> Item;
}

impl Placed for Spot {
    fn place(&self) -> Place {
        let Point { line, column } = self.source.text.point_at(self.offset);
        let text = excerpt(self.source.text.line(line), column);
        Place { file: self.file().clone(), line, column, text }
    }

    fn item(&self, path: &[impl Borrow<str>], kind: &str) -> Item {
        let place = self.place();
        let name = path.join(self.dialect().separator);
        Item { name, kind: kind.to_owned(), depth: 0, end_line: place.line, place }
    }
}
