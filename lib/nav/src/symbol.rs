//! Sorts mentions into distinct symbols by where a server says each is declared. Pure.

use std::sync::Arc;

use super::Refused;
use super::place::Placed;
use lsphook_checkers::checker::Checker;
use lsphook_languages::syntax::{Kind, Spot};

#[derive(Clone)]
pub struct Symbol {
    pub name: String,
    /// Where questions about it are asked: its declaration if that is the project's and is spelled
    /// the same, else a use.
    pub at: Spot,
    /// The server of `at`.
    pub checker: Arc<Checker>,
    /// A definition first. Empty if the server knows of none.
    pub declarations: Vec<Spot>,
    /// The mentions that led to it.
    pub mentions: Vec<Spot>,
    /// The server's references from `at`, if they have been asked for.
    pub references: Option<Vec<Spot>>,
}

impl Symbol {
    pub fn is_among(&self, declarations: &[Spot]) -> bool {
        declarations.iter().any(|declaration| self.declarations.contains(declaration))
    }

    /// Its declaration under this very name, which an alias or a module lacks.
    pub fn named_declaration(&self) -> Option<&Spot> {
        self.declarations.iter().find(|declaration| declaration.spells(&self.name))
    }

    /// The refusal for one that its server knows nothing of.
    pub fn unknown(&self) -> anyhow::Error {
        let message = format!("{} cannot resolve `{}`", self.checker.launch().spec.name, self.name);
        Refused::at(self.at.place(), message).into()
    }

    pub fn absorb(&mut self, other: Self) {
        self.declare(other.declarations);
        self.mentions.extend(other.mentions);
    }

    pub fn declare(&mut self, declarations: Vec<Spot>) {
        for declaration in declarations {
            if !self.declarations.contains(&declaration) {
                self.declarations.push(declaration);
            }
        }
    }
}

/// A mention, and what its server says of it.
pub struct Resolution {
    pub mention: Spot,
    pub declarations: Vec<Spot>,
    pub checker: Arc<Checker>,
}

impl Resolution {
    pub fn new(mention: Spot, mut declarations: Vec<Spot>, checker: Arc<Checker>) -> Self {
        // A server may lead from an `impl`'s item to the trait's, and from a binding in a pattern
        // to the field as well.
        let declares = (mention.is_declaration() && !mention.defines(Kind::Module))
            || declarations.contains(&mention);
        if mention.dialect().declares_once && declares && !declarations.is_empty() {
            declarations = vec![mention.clone()];
        }
        Self { mention, declarations, checker }
    }

    pub fn into_symbol(self, name: &str) -> Symbol {
        let mut symbol = Symbol {
            name: name.to_owned(),
            at: self.mention.clone(),
            checker: self.checker,
            declarations: Vec::new(),
            mentions: vec![self.mention],
            references: None,
        };
        symbol.declare(self.declarations);
        symbol
    }
}

/// Declarations that name each other are one symbol. A use joins none together, because a use of a
/// union's member leads to several.
pub fn distinguish(mut resolutions: Vec<Resolution>, name: &str) -> Vec<Symbol> {
    resolutions.retain(|resolution| !resolution.declarations.is_empty());
    let declares = |resolution: &Resolution| resolution.declarations.contains(&resolution.mention);
    resolutions.sort_by_key(|resolution| !declares(resolution));
    let mut symbols: Vec<Symbol> = Vec::new();
    for resolution in resolutions {
        let is_same = |symbol: &Symbol| symbol.is_among(&resolution.declarations);
        let Some(first) = symbols.iter().position(is_same) else {
            symbols.push(resolution.into_symbol(name));
            continue;
        };
        if declares(&resolution) {
            let others: Vec<_> =
                symbols.extract_if(first + 1.., |symbol| is_same(symbol)).collect();
            for other in others {
                symbols[first].absorb(other);
            }
            symbols[first].declare(resolution.declarations);
        }
        symbols[first].mentions.push(resolution.mention);
    }
    fold_aliases(&mut symbols);
    if symbols.iter().any(|symbol| !is_dangling(symbol)) {
        symbols.retain(|symbol| !is_dangling(symbol));
    }
    symbols
}

/// What is declared by a use of another symbol, as an embedded field is, stands for that symbol.
fn fold_aliases(symbols: &mut Vec<Symbol>) {
    for index in (0..symbols.len()).rev() {
        let stands_for = |(other, symbol): (usize, &Symbol)| {
            other != index
                && symbols[index].declarations.iter().all(|spot| symbol.mentions.contains(spot))
        };
        if let Some(original) = symbols.iter().enumerate().position(stands_for) {
            let mentions = std::mem::take(&mut symbols[index].mentions);
            symbols[original].mentions.extend(mentions);
            symbols.remove(index);
        }
    }
}

/// An import that the server cannot follow.
fn is_dangling(symbol: &Symbol) -> bool {
    symbol.declarations.iter().all(|spot| spot.spells(&symbol.name) && spot.is_imported())
}
