//! Python: rewrites the imports of the moved module, the dotted uses that follow from them, and the
//! module's own relative imports. No Python server does all of that.

use std::sync::Arc;

use anyhow::{Result, ensure};
use lsphook_model::path::AbsPath;

use super::python_imports::{Import, Name, imports};
use super::{Move, import_name};
use crate::edit::Edit;
use crate::language::Family;
use crate::source::{Source, Spot};

struct Rewriter<'a> {
    source: &'a Arc<Source>,
    /// The file's folder, before the move and after it.
    folder: &'a AbsPath,
    new_folder: &'a AbsPath,
    old: &'a AbsPath,
    new: &'a AbsPath,
    /// The folder that the old module's absolute name starts from.
    root: &'a AbsPath,
    workspace: &'a AbsPath,
    /// The modules within it move too.
    is_package: bool,
    edits: Vec<Edit>,
    doubtful: Vec<Spot>,
}

pub async fn update(work: &mut Move<'_, '_>) -> Result<()> {
    let (old, new) = (module_of(work.old), module_of(work.new));
    let moved = work.sources(Family::Python)?;
    let new_name = import_name(work.new);
    let is_importable =
        moved[0].language.is_name(&new_name) && !moved[0].language.is_keyword(&new_name);
    if work.old.ends_with("__init__.py") {
        work.inquiry.gap("the package's other modules stay behind".to_owned());
    }
    let mut sources = work.inquiry.containing(&import_name(work.old)).await?;
    sources.retain(|source| {
        source.language.family == Family::Python && !work.files.contains(&source.file)
    });
    for source in sources.iter().chain(&moved) {
        let place = work.relocated(&source.file);
        let (Some(folder), Some(new_folder)) = (source.file.parent(), place.parent()) else {
            continue;
        };
        let mut rewriter = Rewriter {
            source,
            folder: &folder,
            new_folder: &new_folder,
            old: &old,
            new: &new,
            root: &root_of(&old),
            workspace: &work.inquiry.access.workspace,
            is_package: work.old.is_dir(),
            edits: Vec::new(),
            doubtful: Vec::new(),
        };
        imports(source).for_each(|import| rewriter.rewrite(&import));
        let is_imported = !rewriter.edits.is_empty() && source.file == place;
        ensure!(
            is_importable || !is_imported,
            "`{new_name}` cannot name a module that is imported"
        );
        work.doubtful.append(&mut rewriter.doubtful);
        work.draft.edit(&source.file, rewriter.edits)?;
    }
    Ok(())
}

impl Rewriter<'_> {
    fn rewrite(&mut self, import: &Import) {
        let text = self.source.as_str();
        let Some(origin) = &import.origin else {
            return import.names.iter().for_each(|name| self.rewrite_plain(name));
        };
        let spelled = &text[origin.clone()];
        let is_moved = |name: &&Name| {
            self.means_old(&join(spelled, &text[name.name.clone()]))
                .is_some_and(|(_, module)| module == *self.old)
        };
        let mut stated = self.respell(spelled);
        if let Some(name) = import.names.iter().find(is_moved) {
            let bound = text[name.whole.clone()].rsplit(' ').next().unwrap_or_default();
            let dotted = self.respell(&join(spelled, &text[name.name.clone()]));
            let cut = dotted.rfind('.').map_or(0, |at| at + 1);
            let (parent, leaf) = dotted.split_at(cut);
            let parent = if parent.ends_with("..") || parent == "." {
                parent
            } else {
                parent.trim_end_matches('.')
            };
            let item = self.rebind(leaf, bound, name.name != name.whole);
            if parent == stated {
                self.edits.push(Edit { range: name.whole.clone(), text: item });
            } else {
                let statement = match parent {
                    "" => format!("import {item}"),
                    _ => format!("from {parent} import {item}"),
                };
                self.edits.extend(import.replace(self.source, name, &statement));
                if import.names.len() == 1 {
                    return;
                }
            }
        }
        if stated.is_empty() {
            stated = spelled.to_owned();
        }
        self.edits.push(Edit { range: origin.clone(), text: stated });
    }

    /// `import a.b`, whose uses spell the whole name. They follow only if every use of `a` has a dot
    /// after it, since only then can no parameter or variable have that name.
    fn rewrite_plain(&mut self, name: &Name) {
        let spelled = &self.source.as_str()[name.name.clone()];
        let (dotted, is_aliased) = (self.respell(spelled), name.name != name.whole);
        let Some((_, module)) = self.means_old(spelled).filter(|_| dotted != spelled) else {
            return;
        };
        let [old_head, new_head] =
            [spelled, &dotted].map(|it| it.split('.').next().unwrap_or_default());
        let is_only_module =
            |head: &str| self.uses(head).all(|it| it.after()[head.len()..].starts_with('.'));
        let is_free = new_head == old_head
            || self.uses(new_head).next().is_none()
            || (spelled.contains('.') && is_only_module(new_head));
        let follows = !is_aliased && is_only_module(old_head) && is_free;
        let keeps_name = !is_aliased && !follows && !spelled.contains('.');
        let text = if keeps_name { format!("{dotted} as {spelled}") } else { dotted.clone() };
        self.edits.push(Edit { range: name.name.clone(), text });
        // Only as far as the part that names what moves, which other imports may share.
        let inner = module
            .strip_prefix(self.old)
            .map_or(0, |rest| rest.iter().map(|it| it.len() + 1).sum());
        let (old, new) = (&spelled[..spelled.len() - inner], &dotted[..dotted.len() - inner]);
        if follows {
            self.rename_uses(old, new);
        } else if !is_aliased && !keeps_name {
            self.doubtful.extend(Vec::from_iter(self.uses(old)));
        }
    }

    /// The item that imports `leaf`. Uses follow a new name only where that is plainly safe.
    fn rebind(&mut self, leaf: &str, bound: &str, is_aliased: bool) -> String {
        let is_safe = !is_aliased
            && !self.source.file.ends_with("__init__.py")
            && self.uses(leaf).next().is_none()
            && self.uses(bound).all(|spot| spot.after()[bound.len()..].starts_with('.'));
        if is_safe {
            self.rename_uses(bound, leaf);
        }
        if is_safe || leaf == bound { leaf.to_owned() } else { format!("{leaf} as {bound}") }
    }

    fn uses<'b>(&'b self, name: &'b str) -> impl Iterator<Item = Spot> + 'b {
        let mentions = self.source.mentions_in(name, 0..self.source.as_str().len());
        mentions.filter(|spot| spot.is_code() && !spot.is_accessed() && !spot.is_imported())
    }

    fn rename_uses(&mut self, old: &str, new: &str) {
        let edit =
            |spot: Spot| Edit { range: spot.offset..spot.offset + old.len(), text: new.to_owned() };
        let edits: Vec<_> = self.uses(old).map(edit).collect();
        self.edits.extend(edits);
    }

    /// The folder that `spelled` starts from and the module that it names, if that one moves.
    fn means_old(&self, spelled: &str) -> Option<(AbsPath, AbsPath)> {
        let within = spelled.trim_start_matches('.').replace('.', "/");
        let moves = |root: &AbsPath| {
            root.join(&within) == *self.old
                || (self.is_package && root.join(&within).starts_with(self.old))
        };
        let root = match self.relative_base(spelled) {
            Some(base) => Some(base).filter(moves)?,
            None => self.old.ancestors().skip(1).find(moves)?,
        };
        let is_shadowed = root != *self.folder
            && !self.folder.join("__init__.py").exists()
            && is_module(&self.folder.join(&within));
        let is_searched = spelled.starts_with('.')
            || (root.starts_with(self.workspace)
                && !is_shadowed
                && self.root.starts_with(&root)
                && (spelled.contains('.') || is_search_path(&root, self)));
        is_searched.then(|| (root.clone(), root.join(within)))
    }

    fn relocated(&self, module: &AbsPath) -> AbsPath {
        self.new.join(module.relative_to(self.old))
    }

    fn relative_base(&self, spelled: &str) -> Option<AbsPath> {
        let dots = spelled.len() - spelled.trim_start_matches('.').len();
        self.folder.ancestors().nth(dots.checked_sub(1)?)
    }

    /// How the module that `spelled` names must be spelled after the move.
    fn respell(&self, spelled: &str) -> String {
        let moved_root = self.means_old(spelled);
        let Some(base) = self.relative_base(spelled) else {
            return moved_root.map_or_else(
                || spelled.to_owned(),
                |(root, module)| self.absolute(&self.relocated(&module), &root),
            );
        };
        let target = match moved_root {
            Some(_) if self.is_package && base.starts_with(self.old) => return spelled.to_owned(),
            Some((_, module)) => self.relocated(&module),
            None if self.folder == self.new_folder => return spelled.to_owned(),
            None => base.join(spelled.trim_start_matches('.').replace('.', "/")),
        };
        let shared = self.new_folder.ancestors().enumerate().find(|(_, it)| target.starts_with(it));
        // A relative import cannot climb out of its package.
        match shared.filter(|(_, it)| *it == base || (it.starts_with(self.root) && it != self.root))
        {
            Some((climbs, shared)) => {
                format!("{}{}", ".".repeat(climbs + 1), dotted(&target, &shared))
            }
            None => self.absolute(&target, self.root),
        }
    }

    fn absolute(&self, module: &AbsPath, root: &AbsPath) -> String {
        let own = root_of(if module.starts_with(self.new) { self.new } else { module });
        let starts_anew =
            !module.starts_with(root) || (own.ends_with("src") && own.starts_with(root));
        dotted(module, if starts_anew { &own } else { root })
    }
}

/// Whether a bare name can be imported from this folder by this file.
fn is_search_path(root: &AbsPath, rewriter: &Rewriter<'_>) -> bool {
    let is_project = ["pyproject.toml", "setup.py"].iter().any(|name| root.join(name).exists());
    rewriter.folder.starts_with(root)
        || root == rewriter.workspace
        || root.ends_with("src")
        || is_project
}

fn is_module(path: &AbsPath) -> bool {
    path.with_extension("py").exists() || path.join("__init__.py").exists()
}

pub fn module_of(file: &AbsPath) -> AbsPath {
    match file.parent() {
        Some(folder) if file.file_stem().is_some_and(|stem| stem == "__init__") => folder,
        _ => file.join(file.with_extension("")),
    }
}

/// The nearest folder above that is no package.
pub fn root_of(module: &AbsPath) -> AbsPath {
    let mut above = module.ancestors().skip(1);
    above.find(|it| it.exists() && !it.join("__init__.py").exists()).unwrap_or(module.clone())
}

pub fn dotted(module: &AbsPath, root: &AbsPath) -> String {
    let names = module.strip_prefix(root).into_iter().flatten();
    names.map(|name| name.to_string_lossy()).collect::<Vec<_>>().join(".")
}

fn join(module: &str, name: &str) -> String {
    format!("{module}{}{name}", if module.ends_with('.') { "" } else { "." })
}
