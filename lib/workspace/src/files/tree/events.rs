//! What servers must be told of the disk.

use std::collections::{HashMap, HashSet};

use lsphook_model::path::AbsPath;

use super::{Index, Tree};

/// Numbered as in the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiskEvent {
    Created = 1,
    Changed = 2,
    Deleted = 3,
}

pub struct Event {
    pub file: AbsPath,
    pub event: DiskEvent,
    /// The outermost folder that came or went with the file.
    pub folder: Option<AbsPath>,
}

impl<I: Index> Tree<I> {
    pub fn take_events(&mut self) -> Vec<Event> {
        let touched = std::mem::take(&mut self.touched);
        let created = touched.iter().filter(|(_, event)| *event == DiskEvent::Created);
        let created: HashSet<_> = created.map(|(file, _)| file).collect();
        let mut known = HashMap::new();
        let mut shares = |folder: &AbsPath, event: DiskEvent| {
            *known.entry((folder.clone(), event as u8)).or_insert_with(|| match event {
                DiskEvent::Created => self.within(folder).all(|(file, _)| created.contains(file)),
                DiskEvent::Changed => false,
                DiskEvent::Deleted => !folder.exists(),
            })
        };
        let with_folder = |&(ref file, event): &(AbsPath, DiskEvent)| {
            let above = file.ancestors().skip(1).take_while(|folder| *folder != self.root);
            let folder = above.take_while(|folder| shares(folder, event)).last();
            Event { file: file.clone(), event, folder }
        };
        touched.iter().map(with_folder).collect()
    }
}
