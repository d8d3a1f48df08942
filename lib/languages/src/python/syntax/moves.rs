//! Rewrites the imports of a moved module, the dotted uses that follow from them, the names of it
//! in mocks, and the module's own relative imports. No Python server does all of that.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use lsphook_model::path::AbsPath;

use super::modules::{dotted, files_of, join, module_of, root_of};
use crate::syntax::{Changes, Edit, FileMove, Hazard, Import, ImportItem, Source, Spot};

struct Rewriter<'a> {
    source: &'a Arc<Source>,
    /// The file's folder, before the move and after it.
    folder: AbsPath,
    new_folder: AbsPath,
    old: &'a AbsPath,
    new: &'a AbsPath,
    /// The folder that the old module's absolute name starts from.
    root: &'a AbsPath,
    workspace: &'a AbsPath,
    /// The modules within it move too.
    is_package: bool,
    changes: &'a mut Changes,
}

pub fn update(work: &FileMove<'_>) -> Result<Changes> {
    let relocation = work.relocation;
    let old = module_of(&relocation.old);
    let new = module_of(&relocation.new);
    let root = root_of(&old);
    let new_name = relocation.new_name();
    let mut changes = Changes::default();
    if relocation.old.ends_with("__init__.py") {
        changes.gaps.push("the package's other modules stay behind".to_owned());
    }
    for source in work.importers.iter().chain(&work.moved) {
        let mut rewriter = Rewriter {
            source,
            folder: source.file.join(".."),
            new_folder: relocation.of(&source.file).join(".."),
            old: &old,
            new: &new,
            root: &root,
            workspace: work.workspace,
            is_package: relocation.old.is_dir(),
            changes: &mut changes,
        };
        for import in &source.facts().imports {
            rewriter.rewrite(import);
        }
        for name in source.facts().marked("dotted_name") {
            rewriter.rewrite_string(name);
        }
    }
    let is_imported = work.importers.iter().any(|source| changes.edits.contains_key(&source.file));
    ensure!(
        !is_imported || work.moved[0].dialect.is_free_name(&new_name),
        "`{new_name}` cannot name a module that is imported"
    );
    Ok(changes)
}

impl Rewriter<'_> {
    fn replace(&mut self, range: Range<usize>, text: &str) {
        if self.source.slice(&range) != text {
            self.changes.edit(self.source, Edit::replace(range, text));
        }
    }

    fn rewrite(&mut self, import: &Import) {
        let source = self.source;
        let Some(module) = &import.module else {
            for item in &import.items {
                self.rewrite_plain(item);
            }
            return;
        };
        let written = source.slice(module);
        let respelled = self.respell(written);
        let full_name = |item: &ImportItem| join(written, source.slice(&item.name));
        let is_moved = |item: &&ImportItem| {
            self.moved_module(&full_name(item)).is_some_and(|(_, module)| module == *self.old)
        };
        if let Some(item) = import.items.iter().find(is_moved) {
            let new_name = self.respell(&full_name(item));
            let (parent, leaf) = split_last(&new_name);
            let new_item = self.rebind(leaf, item);
            let statement = match parent {
                "" => format!("import {new_item}"),
                _ => format!("from {parent} import {new_item}"),
            };
            if parent == respelled {
                self.replace(item.range.clone(), &new_item);
            } else if import.items.len() == 1 {
                return self.replace(import.statement.clone(), &statement);
            } else {
                self.split_off(import, item, &statement);
            }
        }
        if !respelled.is_empty() {
            self.replace(module.clone(), &respelled);
        }
    }

    /// Takes one item out of its statement, and puts this statement before that.
    fn split_off(&mut self, import: &Import, item: &ImportItem, statement: &str) {
        let source = self.source;
        let start = import.statement.start;
        let mut separator = "; ".to_owned();
        if source.starts_line(start) {
            separator = format!("\n{}", source.margin_at(start));
        }
        self.changes.edit(source, Edit::insert(start, format!("{statement}{separator}")));
        for edit in source.import_removal(import, item) {
            self.changes.edit(source, edit);
        }
    }

    /// `import a.b`, whose uses spell the whole name. They follow unless the new name is taken.
    fn rewrite_plain(&mut self, item: &ImportItem) {
        let written = self.source.slice(&item.name);
        let respelled = self.respell(written);
        let Some((_, module)) = self.moved_module(written).filter(|_| respelled != written) else {
            return;
        };
        if item.alias.is_some() {
            return self.replace(item.name.clone(), &respelled);
        }
        let old_head = written.split('.').next().unwrap_or_default();
        let new_head = respelled.split('.').next().unwrap_or_default();
        let is_free = new_head == old_head
            || self.mentions(new_head).is_empty()
            || (written.contains('.') && self.is_only_a_module(new_head));
        let do_uses_follow = is_free && self.is_only_a_module(old_head);
        if !do_uses_follow && !written.contains('.') {
            return self.replace(item.range.clone(), &format!("{respelled} as {written}"));
        }
        self.replace(item.name.clone(), &respelled);
        // Only as far as the part that names what moves, which other imports may share.
        let within = module.strip_prefix(self.old).into_iter().flatten();
        let inner: usize = within.map(|name| name.len() + 1).sum();
        let old = &written[..written.len() - inner];
        if do_uses_follow {
            self.rename_uses(old, &respelled[..respelled.len() - inner]);
        } else {
            let uses = self.mentions(old).into_iter();
            self.changes.hazards.extend(uses.map(|spot| (spot, Hazard::Unverified)));
        }
    }

    /// A string such as `patch("a.b.name")`, which starts with a module's absolute name.
    fn rewrite_string(&mut self, range: &Range<usize>) {
        let written = self.source.slice(range);
        if written.starts_with('.') {
            return;
        }
        let ends = written.match_indices('.').map(|(at, _)| at).chain([written.len()]);
        for end in ends {
            if self.moved_module(&written[..end]).is_some() {
                let respelled = self.respell(&written[..end]);
                return self.replace(range.start..range.start + end, &respelled);
            }
        }
    }

    /// The item that imports `leaf`. Uses follow a new name only where that is plainly safe.
    fn rebind(&mut self, leaf: &str, item: &ImportItem) -> String {
        let bound = self.source.slice(item.alias.as_ref().unwrap_or(&item.name));
        let is_safe = item.alias.is_none()
            && !self.source.file.ends_with("__init__.py")
            && self.mentions(leaf).is_empty()
            && self.is_only_a_module(bound);
        if is_safe {
            self.rename_uses(bound, leaf);
        }
        if is_safe || leaf == bound { leaf.to_owned() } else { format!("{leaf} as {bound}") }
    }

    /// Those in code, other than as a member or in an import.
    fn mentions(&self, name: &str) -> Vec<Spot> {
        let mut mentions = self.source.mentions(name);
        mentions.retain(|spot| spot.is_code() && !spot.is_accessed() && !spot.is_imported());
        mentions
    }

    /// If every use has a dot after it, no parameter or variable can have the name.
    fn is_only_a_module(&self, name: &str) -> bool {
        self.mentions(name).iter().all(|spot| spot.after_word().starts_with('.'))
    }

    fn rename_uses(&mut self, old: &str, new: &str) {
        for spot in self.mentions(old) {
            self.replace(spot.offset..spot.offset + old.len(), new);
        }
    }

    /// The folder that a name starts from and the module that it names, if that one moves.
    fn moved_module(&self, written: &str) -> Option<(AbsPath, AbsPath)> {
        let within = written.trim_start_matches('.').replace('.', "/");
        let moves = |root: &AbsPath| {
            let module = root.join(&within);
            module == *self.old || (self.is_package && module.starts_with(self.old))
        };
        if let Some(base) = self.relative_base(written) {
            return moves(&base).then(|| (base.clone(), base.join(&within)));
        }
        let root = self.old.ancestors().skip(1).find(moves)?;
        let is_shadowed = root != self.folder
            && !self.folder.join("__init__.py").exists()
            && files_of(&self.folder.join(&within)).iter().any(|file| file.exists());
        let is_searched = root.starts_with(self.workspace)
            && self.root.starts_with(&root)
            && (written.contains('.') || self.is_search_path(&root));
        (is_searched && !is_shadowed).then(|| (root.clone(), root.join(within)))
    }

    /// Whether this file can import a bare name from the folder.
    fn is_search_path(&self, root: &AbsPath) -> bool {
        let is_project = ["pyproject.toml", "setup.py"].iter().any(|name| root.join(name).exists());
        self.folder.starts_with(root)
            || root == self.workspace
            || root.ends_with("src")
            || is_project
    }

    fn relocated(&self, module: &AbsPath) -> AbsPath {
        self.new.join(module.relative_to(self.old))
    }

    fn relative_base(&self, written: &str) -> Option<AbsPath> {
        let dots = written.len() - written.trim_start_matches('.').len();
        self.folder.ancestors().nth(dots.checked_sub(1)?)
    }

    /// How a module's name must be written after the move.
    fn respell(&self, written: &str) -> String {
        let moved = self.moved_module(written);
        let Some(base) = self.relative_base(written) else {
            return match moved {
                Some((root, module)) => self.absolute(&self.relocated(&module), &root),
                None => written.to_owned(),
            };
        };
        let target = match moved {
            Some(_) if self.is_package && base.starts_with(self.old) => return written.to_owned(),
            Some((_, module)) => self.relocated(&module),
            None if self.folder == self.new_folder => return written.to_owned(),
            None => base.join(written.trim_start_matches('.').replace('.', "/")),
        };
        let mut folders = self.new_folder.ancestors().enumerate();
        // A relative import cannot climb out of its package.
        if let Some((climbs, shared)) = folders.find(|(_, folder)| target.starts_with(folder))
            && (shared == base || (shared.starts_with(self.root) && shared != *self.root))
        {
            return format!("{}{}", ".".repeat(climbs + 1), dotted(&target, &shared));
        }
        self.absolute(&target, self.root)
    }

    fn absolute(&self, module: &AbsPath, root: &AbsPath) -> String {
        let own = root_of(if module.starts_with(self.new) { self.new } else { module });
        let starts_anew =
            !module.starts_with(root) || (own.ends_with("src") && own.starts_with(root));
        dotted(module, if starts_anew { &own } else { root })
    }
}

/// A dotted name's package, which keeps its leading dots, and its last part.
fn split_last(name: &str) -> (&str, &str) {
    let (parent, leaf) = name.split_at(name.rfind('.').map_or(0, |at| at + 1));
    if parent.trim_matches('.').is_empty() {
        (parent, leaf)
    } else {
        (parent.trim_end_matches('.'), leaf)
    }
}
