//! Whether an error in one file can hide findings in another. If it cannot, a finding that went
//! away beside it is fixed.

use std::collections::{HashMap, HashSet};

use lsphook_model::path::AbsPath;

use super::projects::Project;
use crate::config::Strategy;
use crate::files::tree::Tree;
use crate::languages::impact::{Family, mentions};

pub struct Masking<'a> {
    tree: &'a Tree,
    strategy: Strategy,
    root: AbsPath,
    dependents: HashMap<AbsPath, HashSet<AbsPath>>,
}

impl<'a> Masking<'a> {
    pub fn new(project: &Project, tree: &'a Tree) -> Self {
        let (strategy, root) = (project.spec.strategy, project.root.clone());
        Self { tree, strategy, root, dependents: HashMap::new() }
    }

    pub fn reaches(&mut self, broken: &AbsPath, file: &AbsPath) -> bool {
        if self.strategy == Strategy::Gopls {
            return self.may_use_package(file, &broken.join(".."));
        }
        let is_global = broken.to_string().ends_with(".d.ts");
        if is_global || Family::of(broken).is_none() || Family::of(file).is_none() {
            return true;
        }
        let find = || self.tree.imports.dependents(std::slice::from_ref(broken), usize::MAX);
        let dependents = self.dependents.entry(broken.clone());
        dependents.or_insert_with(|| find().into_iter().collect()).contains(file)
    }

    fn may_use_package(&self, file: &AbsPath, package: &AbsPath) -> bool {
        let name = package.file_name().unwrap_or_default().to_string_lossy();
        // The root's package goes by its module's name.
        *package == self.root
            || file.join("..") == *package
            || self.tree.string(file).is_none_or(|text| mentions(&text, &name))
    }
}
