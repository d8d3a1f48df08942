//! Moves a launch into a private checkout, and the paths in its answers back.

use std::sync::Arc;

use lsphook_model::finding::Finding;
use lsphook_model::path::AbsPath;
use lsphook_workspace::platform;

use super::{Folders, Launch};
use crate::template::map_texts;

/// The checkout that a launch runs in.
#[derive(Clone, Debug)]
pub struct Relocation {
    /// The folder that stands for the root of the file system.
    top: AbsPath,
    /// The real workspace.
    original: AbsPath,
}

impl Launch {
    /// The same launch in the checkout whose top is `top`.
    pub fn in_checkout(&self, top: &AbsPath) -> Self {
        let original = self.folders.workspace.clone();
        let checkout = platform::path_under(top, &original);
        let mut launch =
            self.with_folders(Folders { workspace: checkout.clone(), ..self.folders.clone() });
        launch.root = checkout.join(self.root.relative_to(&original));
        // A script of the project's finds the rest of the project from its own path.
        let script = checkout.join(self.program.relative_to(&original));
        if script.canonical().starts_with(&checkout) && script.is_file() {
            launch.program = script;
        }
        if let Some(rights) = &mut launch.confinement {
            // mise trusts settings by their paths, so its shims would refuse the copies. Whatever
            // those run is confined too.
            launch.env.insert("MISE_TRUSTED_CONFIG_PATHS".into(), top.to_string());
            rights.readable.push(checkout.clone());
            if self.writes_in_checkout() {
                rights.writable.push(checkout);
            }
        }
        launch.relocation = Some(Relocation { top: top.clone(), original });
        launch
    }

    /// The same launch with caches of its own, so that it can run beside this one.
    pub fn with_own_caches(&self) -> Self {
        let beside = |folder: &AbsPath| {
            let name = folder.file_name().unwrap_or_default();
            folder.join("..").join(format!("{}-copy", name.display()))
        };
        let old = &self.folders;
        let new = Folders {
            private: beside(&old.private),
            build: beside(&old.build),
            notes: beside(&old.notes),
            ..old.clone()
        };
        let mut launch = self.with_folders(new.clone());
        if let Some(rights) = &mut launch.confinement {
            rights.writable.retain(|folder| ![&old.private, &old.build].contains(&folder));
            rights.writable.extend([new.private, new.build]);
            rights.readable.push(new.notes);
        }
        launch
    }

    fn with_folders(&self, new: Folders) -> Self {
        let old = &self.folders;
        let pairs = [
            (&old.private, &new.private),
            (&old.build, &new.build),
            (&old.notes, &new.notes),
            (&old.workspace, &new.workspace),
        ];
        // The private folders may lie inside the workspace, so they are looked for first.
        let moved =
            |text: &String| match pairs.iter().find(|(old, _)| text.contains(&old.to_string())) {
                Some((old, new)) => replace_folder(text, old, new),
                None => text.clone(),
            };
        let mut launch = self.clone();
        launch.args = self.args.iter().map(moved).collect();
        for (name, value) in &mut launch.env {
            if name != "PATH" {
                *value = moved(value);
            }
        }
        launch.settings = map_texts(&self.settings, &moved);
        launch.initialization_options = map_texts(&self.initialization_options, &moved);
        launch.whole_confinement = Arc::default();
        launch.folders = new;
        launch
    }

    /// A text with each path in the real workspace made one in this launch's checkout, if it has one.
    pub fn relocated(&self, text: &str) -> String {
        match &self.relocation {
            Some(relocation) => replace_folder(text, &relocation.original, &self.folders.workspace),
            None => text.to_owned(),
        }
    }

    /// The same for one file.
    pub fn place_of(&self, file: &AbsPath) -> AbsPath {
        match &self.relocation {
            Some(relocation) => platform::path_under(&relocation.top, file),
            None => file.clone(),
        }
    }

    /// The file that a path in the checkout stands for.
    pub fn in_workspace(&self, file: &AbsPath) -> AbsPath {
        let top = self.relocation.as_ref().map(|relocation| &relocation.top);
        top.and_then(|top| platform::stood_for(top, file)).unwrap_or_else(|| file.clone())
    }

    /// The same for each path in a finding.
    pub fn finding_in_workspace(&self, finding: &mut Finding) {
        finding.message = self.text_in_workspace(&finding.message);
        for note in &mut finding.related {
            note.file = self.in_workspace(&note.file);
        }
        for edit in finding.fixes.iter_mut().flat_map(|fix| &mut fix.edits) {
            edit.file = self.in_workspace(&edit.file);
        }
    }

    /// The same for each path in a text.
    pub fn text_in_workspace(&self, text: &str) -> String {
        let Some(Relocation { top, original }) = &self.relocation else { return text.to_owned() };
        let root = original.join("/");
        let copy = platform::path_under(top, &root);
        let root = root.to_string();
        let root = root.trim_end_matches('/');
        text.replace(&copy.to_string(), root).replace(&platform::native_spelling(&copy), root)
    }
}

/// Only where the folder's name ends, and not within `new` itself, which may contain it.
fn replace_folder(text: &str, old: &AbsPath, new: &AbsPath) -> String {
    let old = old.to_string();
    let new = new.to_string();
    let mut parts = Vec::new();
    for part in text.split(&new) {
        let mut pieces = part.split(&old);
        let mut replaced = pieces.next().unwrap_or_default().to_owned();
        for rest in pieces {
            let name_goes_on =
                rest.starts_with(|next: char| next.is_alphanumeric() || "-_.".contains(next));
            replaced.push_str(if name_goes_on { &old } else { &new });
            replaced.push_str(rest);
        }
        parts.push(replaced);
    }
    parts.join(&new)
}
