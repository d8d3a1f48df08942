//! Python: rewrites the imports of the moved module, the dotted uses that follow from them, and the
//! module's own relative imports. No Python server does all of that.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use lsphook_model::path::AbsPath;

use super::{Move, import_name};
use crate::nav::edit::Edit;
use crate::nav::language::Family;
use crate::nav::source::{Source, Spot};

/// One statement. Modules are given as paths without an extension.
struct Import {
    range: Range<usize>,
    /// What follows `from`.
    origin: Option<Range<usize>>,
    names: Vec<Name>,
}

struct Name {
    /// Dotted after a plain `import`.
    name: Range<usize>,
    /// With its `as`.
    whole: Range<usize>,
}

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
    edits: Vec<Edit>,
}

pub async fn update(work: &mut Move<'_>) -> Result<()> {
    let (old, new) = (module_of(work.old), module_of(work.new));
    let moved = work.inquiry.source(work.old)?;
    let new_name = import_name(work.new);
    let is_importable = moved.language.is_name(&new_name) && !moved.language.is_keyword(&new_name);
    if work.old.ends_with("__init__.py") {
        work.inquiry.gap("the package's other modules stay behind".to_owned());
    }
    let mut sources = work.inquiry.containing(&import_name(work.old)).await?;
    sources.retain(|source| source.language.family == Family::Python && source.file != moved.file);
    for source in sources.iter().chain([&moved]) {
        let place = if source.file == moved.file { work.new } else { &source.file };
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
            edits: Vec::new(),
        };
        imports(source).for_each(|import| rewriter.rewrite(&import));
        let is_imported = !rewriter.edits.is_empty() && source.file != moved.file;
        ensure!(
            is_importable || !is_imported,
            "`{new_name}` cannot name a module that is imported"
        );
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
        let is_moved =
            |name: &&Name| self.means_old(&join(spelled, &text[name.name.clone()])).is_some();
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
                if import.names.len() == 1 {
                    return self.edits.push(Edit { range: import.range.clone(), text: statement });
                }
                self.split_off(import, name, &statement);
            }
        }
        if stated.is_empty() {
            stated = spelled.to_owned();
        }
        self.edits.push(Edit { range: origin.clone(), text: stated });
    }

    /// `import a.b`, whose uses spell the whole name.
    fn rewrite_plain(&mut self, name: &Name) {
        let spelled = &self.source.as_str()[name.name.clone()];
        let dotted = self.respell(spelled);
        if dotted != spelled {
            let is_taken = self.uses(dotted.split('.').next().unwrap_or_default()).next().is_some();
            let keeps_name = is_taken && !spelled.contains('.') && name.name == name.whole;
            let text = if keeps_name { format!("{dotted} as {spelled}") } else { dotted.clone() };
            self.edits.push(Edit { range: name.name.clone(), text });
            if name.name == name.whole && !keeps_name {
                self.rename_uses(spelled, &dotted);
            }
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

    /// Takes one name out of a list, into a statement of its own.
    fn split_off(&mut self, import: &Import, name: &Name, statement: &str) {
        let next = import.names.iter().find(|it| it.whole.start > name.whole.start);
        let previous = import.names.iter().rfind(|it| it.whole.start < name.whole.start);
        let range = match (next, previous) {
            (Some(next), _) => name.whole.start..next.whole.start,
            (None, previous) => {
                previous.map_or(name.whole.start, |it| it.whole.end)..name.whole.end
            }
        };
        let start = import.range.start;
        let lead =
            &self.source.as_str()[self.source.line_range(self.source.line_of(start)).start..start];
        let separator = if lead.trim().is_empty() { format!("\n{lead}") } else { "; ".to_owned() };
        self.edits.push(Edit { range, text: String::new() });
        self.edits.push(Edit { range: start..start, text: format!("{statement}{separator}") });
    }

    /// The folder that `spelled` starts from, if it names the moved module.
    fn means_old(&self, spelled: &str) -> Option<AbsPath> {
        let root = match self.relative_base(spelled) {
            Some(base) => base,
            None => self.old.ancestors().nth(spelled.split('.').count())?,
        };
        let within = spelled.trim_start_matches('.').replace('.', "/");
        let is_shadowed = root != *self.folder
            && !self.folder.join("__init__.py").exists()
            && is_module(&self.folder.join(&within));
        let is_searched = spelled.starts_with('.')
            || (root.starts_with(self.workspace)
                && !is_shadowed
                && self.root.starts_with(&root)
                && (spelled.contains('.') || is_search_path(&root, self)));
        (is_searched && root.join(within) == *self.old).then_some(root)
    }

    fn relative_base(&self, spelled: &str) -> Option<AbsPath> {
        let dots = spelled.len() - spelled.trim_start_matches('.').len();
        self.folder.ancestors().nth(dots.checked_sub(1)?)
    }

    /// How the module that `spelled` names must be spelled after the move.
    fn respell(&self, spelled: &str) -> String {
        let moved_root = self.means_old(spelled);
        let Some(base) = self.relative_base(spelled) else {
            return moved_root
                .map_or_else(|| spelled.to_owned(), |root| self.absolute(self.new, &root));
        };
        let target = match moved_root {
            Some(_) => self.new.clone(),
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
        let own = root_of(module);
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

fn module_of(file: &AbsPath) -> AbsPath {
    match file.parent() {
        Some(folder) if file.file_stem().is_some_and(|stem| stem == "__init__") => folder,
        _ => file.join(file.with_extension("")),
    }
}

/// The nearest folder above that is no package.
fn root_of(module: &AbsPath) -> AbsPath {
    let mut above = module.ancestors().skip(1);
    above.find(|it| it.exists() && !it.join("__init__.py").exists()).unwrap_or(module.clone())
}

fn dotted(module: &AbsPath, root: &AbsPath) -> String {
    let names = module.strip_prefix(root).into_iter().flatten();
    names.map(|name| name.to_string_lossy()).collect::<Vec<_>>().join(".")
}

fn join(module: &str, name: &str) -> String {
    format!("{module}{}{name}", if module.ends_with('.') { "" } else { "." })
}

fn imports(source: &Arc<Source>) -> impl Iterator<Item = Import> {
    source.mentions("import").into_iter().filter(Spot::is_code).map(|keyword| {
        let text = keyword.source.as_str();
        let is_dotted = |it: char| keyword.source.language.is_word_character(it) || it == '.';
        let module_end = keyword.before().trim_end_matches([' ', '\t']);
        let before_module = module_end.trim_end_matches(is_dotted);
        let start = before_module.trim_end_matches([' ', '\t']).strip_suffix("from").map(str::len);
        let (mut at, mut enclosed, mut names) =
            (keyword.offset + "import".len(), false, Vec::<Name>::new());
        let (mut end, mut aliasing) = (at, false);
        while let Some(next) = text[at..].chars().next() {
            let word = text[at..].split(|it| !is_dotted(it)).next().unwrap_or_default();
            let range = at..at + word.len().max(next.len_utf8());
            at = range.end;
            match (next, names.last_mut()) {
                ('#', _) => at = keyword.source.enclosure(range.start).map_or(at, |it| it.0.end),
                ('\\', _) => at = keyword.source.line_range(keyword.source.line_of(at) + 1).start,
                ('(', _) => enclosed = true,
                (')', _) => (enclosed, end) = (false, at),
                ('\n' | '\r' | ';', _) if !enclosed => break,
                _ if word.is_empty() => {}
                _ if word == "as" => aliasing = true,
                (_, Some(last)) if aliasing => (last.whole.end, end, aliasing) = (at, at, false),
                _ => {
                    names.push(Name { name: range.clone(), whole: range });
                    end = at;
                }
            }
        }
        let origin = start.map(|_| before_module.len()..module_end.len());
        Import { range: start.unwrap_or(keyword.offset)..end, origin, names }
    })
}
