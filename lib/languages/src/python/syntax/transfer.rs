//! Moves a top-level definition to another module, with the imports that this calls for.

use std::sync::Arc;

use anyhow::{Result, bail};
use lsphook_model::path::AbsPath;

use super::Python;
use super::imports::{NewImport, add_import, add_type_imports, below_the_imports, module_text};
use super::modules::{absolute_name, module_of, relative_name, resolve, resolve_relative};
use crate::syntax::{
    Edit, Hazard, Import, ImportItem, Refactoring, Source, Spot, SymbolMove, Texts, sources_of,
};

pub(super) struct Transfer<'a> {
    work: &'a SymbolMove<'a>,
    pub old_module: AbsPath,
    new_module: AbsPath,
    /// The new module's absolute name.
    pub home: String,
    hazards: Vec<(Spot, Hazard)>,
}

pub fn transfer(work: &SymbolMove<'_>) -> Result<Texts> {
    let mut transfer = Transfer::new(work);
    let mut sources = vec![transfer.old_file()?, transfer.new_file()?];
    for user in sources_of(work.uses) {
        if user.file != work.from.file && user.file != work.to.file {
            sources.push(transfer.redirect(&user)?);
        }
    }
    Ok(Texts { sources, hazards: transfer.hazards })
}

impl<'a> Transfer<'a> {
    pub fn new(work: &'a SymbolMove<'a>) -> Self {
        let new_module = module_of(&work.to.file);
        Self {
            work,
            old_module: module_of(&work.from.file),
            home: absolute_name(&new_module),
            new_module,
            hazards: Vec::new(),
        }
    }

    fn old_file(&self) -> Result<Arc<Source>> {
        let work = self.work;
        let source = work.from.edited(&work.cut())?;
        if Python.uses_of_global(&source, work.name()).is_empty() {
            return Ok(source);
        }
        let module = Some(self.name_in(work.from, &self.new_module));
        add_import(&source, &NewImport { module, item: work.name().to_owned() }, &self.home)
    }

    fn new_file(&mut self) -> Result<Arc<Source>> {
        let work = self.work;
        let mut source = self.redirect(work.to)?;
        source = source.edited(&[self.paste(&source)])?;
        let mut for_types = Vec::new();
        for (import, is_for_types) in self.needed_imports()? {
            if is_for_types {
                for_types.push(import.statement());
            } else {
                source = add_import(&source, &import, &self.home)?;
            }
        }
        add_type_imports(&source, &for_types, &self.home)
    }

    /// Before the first statement that uses the definition or runs the file as a script.
    fn paste(&mut self, to: &Arc<Source>) -> Edit {
        let work = self.work;
        let mut uses = Python.uses_of_global(to, work.name());
        uses.retain(|spot| spot.is_code());
        uses.extend(to.mentions("__main__").into_iter().filter(Spot::is_top_level));
        let Some(statement) = uses.iter().min().and_then(|first| to.statement_around(first.offset))
        else {
            return work.paste_at_end(to);
        };
        let facts = to.facts();
        for later in facts.definitions.iter().filter(|found| found.name.start >= statement.start) {
            if facts.is_top_level(later.name.start) {
                let at_load = work.uses_of(to.slice(&later.name)).into_iter();
                let at_load = at_load.filter(|spot| spot.is_code() && !spot.is_marked("body"));
                self.hazards.extend(at_load.map(|spot| (spot, Hazard::LoadOrder)));
            }
        }
        let start = to.with_comments(statement.start);
        let end = to.as_str()[..start].trim_end().len();
        let above = if end == 0 { "" } else { "\n\n\n" };
        Edit::replace(end..start, format!("{above}{}\n\n\n", work.text()))
    }

    /// What the new file must import, and whether each is for type checkers only.
    fn needed_imports(&mut self) -> Result<Vec<(NewImport, bool)>> {
        let work = self.work;
        let from = work.from;
        let facts = from.facts();
        let mut needed = Vec::new();
        let mut neighbours = Vec::new();
        for (import, item) in from.import_items() {
            let start = import.statement.start;
            let Some(name) = from.binding(item).filter(|_| facts.is_top_level(start)) else {
                continue;
            };
            let uses = Python.uses_of_import(from, item, name);
            let is_used = uses.iter().any(|spot| work.covers(spot.offset));
            let is_for_types = facts.mark_around("type_only", start).is_some();
            if module_text(from, import) == Some("__future__") {
                if work.text().contains(": ") || work.text().contains("->") {
                    needed.push((self.copied(import, item), false));
                }
            } else if is_used && !is_for_types && !from.margin_at(start).is_empty() {
                // Which of several imports runs is for the old module to decide.
                neighbours.push(name);
            } else if is_used && !self.has_already(import, item, name)? {
                needed.push((self.copied(import, item), is_for_types));
            }
        }
        let assigned = facts.marked("assigned").iter();
        for name in facts.definitions.iter().map(|definition| &definition.name).chain(assigned) {
            let is_neighbour = !work.covers(name.start) && facts.is_top_level(name.start);
            if is_neighbour && !work.uses_of(from.slice(name)).is_empty() {
                neighbours.push(from.slice(name));
            }
        }
        neighbours.sort_unstable();
        neighbours.dedup();
        for name in neighbours {
            if self.is_imported_from_old_module(name)? {
                continue;
            }
            let mut bindings = from.mentions(name);
            bindings.retain(|spot| {
                spot.is_top_level() && (spot.is_declaration() || spot.is_imported())
            });
            let is_for_types =
                !bindings.is_empty() && bindings.iter().all(|spot| spot.is_marked("type_only"));
            // A name that only one branch binds may not be there to import.
            if let [only] = &bindings[..]
                && !is_for_types
                && !from.margin_at(only.offset).is_empty()
            {
                self.hazards.push((only.clone(), Hazard::ModuleState));
            }
            let module = Some(self.name_in(work.to, &self.old_module));
            needed.push((NewImport { module, item: name.to_owned() }, is_for_types));
        }
        Ok(needed)
    }

    /// An import of the old file, as the new one must write it.
    pub fn copied(&self, import: &Import, item: &ImportItem) -> NewImport {
        let from = self.work.from;
        let module =
            module_text(from, import).map(|written| match resolve_relative(&from.file, written) {
                Some(module) => self.name_in(self.work.to, &module),
                None => written.to_owned(),
            });
        NewImport { module, item: from.slice(&item.range).to_owned() }
    }

    /// Whether the new file has what the old one imports. Fails if the name means something else there.
    fn has_already(&self, import: &Import, item: &ImportItem, name: &str) -> Result<bool> {
        let SymbolMove { from, to, .. } = self.work;
        let wanted = origin(from, import, item);
        if wanted == format!("{}:{name}", self.new_module) {
            return Ok(true);
        }
        let mut is_package_shared = false;
        for (other, other_item) in top_level_imports(to, name) {
            if origin(to, other, other_item) == wanted {
                let is_for_types = |source: &Source, import: &Import| {
                    source.facts().mark_around("type_only", import.statement.start).is_some()
                };
                return Ok(!is_for_types(to, other) || is_for_types(from, import));
            }
            // `import a.b` and `import a.c` both give the package `a`.
            let is_plain = |import: &Import, item: &ImportItem| {
                import.module.is_none() && item.alias.is_none()
            };
            is_package_shared |= is_plain(import, item) && is_plain(other, other_item);
        }
        if !is_package_shared {
            self.require_free(name)?;
        }
        Ok(false)
    }

    fn is_imported_from_old_module(&self, name: &str) -> Result<bool> {
        let to = self.work.to;
        let wanted = format!("{}:{name}", self.old_module);
        if top_level_imports(to, name)
            .iter()
            .any(|(import, item)| origin(to, import, item) == wanted)
        {
            return Ok(true);
        }
        self.require_free(name)?;
        Ok(false)
    }

    fn require_free(&self, name: &str) -> Result<()> {
        let to = self.work.to;
        let is_defined =
            to.mentions(name).iter().any(|spot| spot.is_declaration() && spot.is_top_level());
        if is_defined || !top_level_imports(to, name).is_empty() {
            bail!(
                "`{}` uses `{name}`, which means something else in the new file",
                self.work.name()
            );
        }
        Ok(())
    }

    /// Has a file take the symbol from its new module. The new file itself only drops its import.
    fn redirect(&mut self, user: &Arc<Source>) -> Result<Arc<Source>> {
        let name = self.work.name();
        let is_home = user.file == self.work.to.file;
        let mut source = self.unqualify(user)?;
        let mut added = Vec::new();
        if !Arc::ptr_eq(&source, user) || self.takes_by_wildcard(user) {
            added.push(NewImport {
                module: Some(self.name_in(user, &self.new_module)),
                item: name.to_owned(),
            });
        }
        loop {
            let is_ours = |(import, item): &(&Import, &ImportItem)| {
                origin(&source, import, item) == format!("{}:{name}", self.old_module)
            };
            let Some((import, item)) = source.import_items().find(is_ours) else { break };
            if is_home && source.binding(item) != Some(name) {
                bail!("the new file imports `{name}` under another name");
            }
            let is_relative =
                module_text(&source, import).is_some_and(|module| module.starts_with('.'));
            let relative = relative_name(&user.file, &self.new_module).filter(|_| is_relative);
            let module = Some(relative.unwrap_or_else(|| self.home.clone()));
            let new = NewImport { module, item: source.slice(&item.range).to_owned() };
            let start = import.statement.start;
            let mut edits = source.import_removal(import, item);
            if is_home || is_leading(&source, import) && !Python.is_reexport(&source, import, item)
            {
                added.push(new);
            } else if import.items.len() == 1 {
                edits = vec![Edit::replace(import.statement.clone(), new.statement())];
            } else {
                edits.push(Edit::insert(
                    start,
                    format!("{}\n{}", new.statement(), source.margin_at(start)),
                ));
            }
            source = source.edited(&edits)?;
        }
        if is_home {
            return Ok(source);
        }
        for import in &added {
            source = add_import(&source, import, &self.home)?;
        }
        Ok(source)
    }

    /// Turns each `module.name` into `name`, if nothing else has that name in the file.
    fn unqualify(&mut self, user: &Arc<Source>) -> Result<Arc<Source>> {
        let name = self.work.name();
        let is_own = |spot: &Spot| self.work.uses.contains(spot);
        let is_taken = user.mentions(name).iter().any(|spot| {
            spot.is_code() && !spot.is_accessed() && !spot.is_marked("label") && !is_own(spot)
        });
        let mut edits = Vec::new();
        for spot in
            self.work.uses.iter().filter(|spot| *spot.file() == user.file && spot.is_accessed())
        {
            let Some(access) = user.node(&spot.word_range()).and_then(|node| node.parent()) else {
                continue;
            };
            let Some(owner) = access.child_by_field_name("object") else { continue };
            if !self.names_old_module(user, user.slice(&owner.byte_range())) {
                continue;
            }
            let is_assigned = access.parent().and_then(|parent| parent.child_by_field_name("left"))
                == Some(access)
                && access.parent().is_some_and(|parent| parent.kind().ends_with("assignment"));
            if is_assigned {
                self.hazards.push((spot.clone(), Hazard::ModuleState));
            } else if is_taken {
                self.hazards.push((spot.clone(), Hazard::Unverified));
            } else {
                edits.push(Edit::replace(access.byte_range(), name));
            }
        }
        if edits.is_empty() { Ok(user.clone()) } else { user.edited(&edits) }
    }

    /// Whether an expression is the old module itself, and not a package that passes the name on.
    pub fn names_old_module(&self, user: &Source, expression: &str) -> bool {
        let (head, rest) = expression.split_once('.').unwrap_or((expression, ""));
        user.import_items().any(|(import, item)| {
            let mut path = user.slice(&item.name).to_owned();
            if import.module.is_none() && item.alias.is_none() {
                path = head.to_owned();
            }
            if let Some(module) = module_text(user, import) {
                path = super::modules::join(module, &path);
            }
            let full = if rest.is_empty() { path } else { format!("{path}.{rest}") };
            user.binding(item) == Some(head)
                && resolved(user, &full).as_ref() == Some(&self.old_module)
        })
    }

    fn takes_by_wildcard(&self, user: &Arc<Source>) -> bool {
        self.has_wildcard(user) && !Python.uses_of_global(user, self.work.name()).is_empty()
    }

    /// Whether the file imports all of the old module's names.
    pub fn has_wildcard(&self, user: &Source) -> bool {
        user.facts().imports.iter().any(|import| {
            let module = module_text(user, import).and_then(|module| resolved(user, module));
            import.items.is_empty() && module.as_ref() == Some(&self.old_module)
        })
    }

    /// A module's name, relative if the file has relative imports. A new file follows the old one.
    fn name_in(&self, source: &Source, module: &AbsPath) -> String {
        let model = if source.facts().imports.is_empty() { self.work.from } else { source };
        let modules = model.facts().marked("import.module");
        let is_relative = modules.iter().any(|module| model.slice(module).starts_with('.'));
        let relative = relative_name(&source.file, module).filter(|_| is_relative);
        relative.unwrap_or_else(|| absolute_name(module))
    }
}

fn resolved(source: &Source, module: &str) -> Option<AbsPath> {
    resolve(&source.file, module, &|path| path.exists())
}

/// What an item imports, written the same way whichever file it is in.
pub(super) fn origin(source: &Source, import: &Import, item: &ImportItem) -> String {
    let written = module_text(source, import).unwrap_or_default();
    let module = import.module.as_ref().and_then(|_| resolved(source, written));
    format!(
        "{}:{}",
        module.map_or(written.to_owned(), |path| path.to_string()),
        source.slice(&item.name)
    )
}

pub(super) fn top_level_imports<'a>(
    source: &'a Source,
    name: &str,
) -> Vec<(&'a Import, &'a ImportItem)> {
    let binds = |(import, item): &(&Import, &ImportItem)| {
        source.binding(item) == Some(name) && source.facts().is_top_level(import.statement.start)
    };
    source.import_items().filter(binds).collect()
}

/// Whether only other imports come before it. A later one may wait for something that must run first.
fn is_leading(source: &Source, import: &Import) -> bool {
    below_the_imports(source, "").range.end >= import.statement.end
}
