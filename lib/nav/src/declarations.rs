//! Where a server says that each mention is declared, which is what tells symbols apart.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::guide::{DEFINITION, Guide, REFERENCES};
use super::reach::Reach;
use super::source::{Spot, sources_of};

/// Where a server has said that the mentions of one name lead. A look-up, a rename's preview and the
/// rename itself all ask about the same ones.
#[derive(Default)]
pub struct Definitions {
    /// The name, and the server's generation.
    topic: (String, u64),
    answers: HashMap<(AbsPath, usize), Value>,
}

fn key(spot: &Spot) -> (AbsPath, usize) {
    (spot.file().clone(), spot.offset)
}

impl Guide<'_> {
    /// Where the symbol at each spot is declared, a definition first. Empty where there is none.
    pub async fn declarations(&mut self, spots: &[Spot], name: &str) -> Result<Vec<Vec<Spot>>> {
        let sources = sources_of(spots);
        match self.reach {
            Reach::Discovered | Reach::Projects => self.introduce(&sources).await?,
            _ => self.present(&sources).await?,
        }
        let mut found = self.ask_declarations(spots, name).await?;
        let astray = sources_of(found.iter().flatten().filter(|it| !it.spells(name)));
        if !name.is_empty() && self.refresh(&astray).await? {
            self.present(&sources).await?;
            found = self.ask_declarations(spots, name).await?;
        }
        if matches!(self.reach, Reach::Discovered | Reach::Projects) {
            // A file that the project leaves out is known only while it is open.
            let answered = spots.iter().zip(&found).filter(|(_, found)| !found.is_empty());
            let known: HashSet<_> = answered.map(|(spot, _)| spot.file()).collect();
            let mut again: Vec<_> =
                (0..spots.len()).filter(|&it| !known.contains(spots[it].file())).collect();
            again.retain(|&it| !self.memory().definitions.answers.contains_key(&key(&spots[it])));
            let spots: Vec<_> = again.iter().map(|&index| spots[index].clone()).collect();
            self.present(&sources_of(&spots)).await?;
            for (index, second) in again.into_iter().zip(self.ask_declarations(&spots, name).await?)
            {
                found[index] = second;
            }
        }
        Ok(found)
    }

    async fn ask_definitions(&mut self, spots: &[Spot]) -> Result<Vec<Value>> {
        let mut batch: Vec<_> = spots.iter().map(|spot| self.at(spot)).collect();
        if self.reach == Reach::Projects {
            self.definitions_by_path(spots).await
        } else if self.offers(DEFINITION) {
            self.ask_leniently(DEFINITION.method, &batch).await
        } else if self.offers(REFERENCES) {
            batch.iter_mut().for_each(|it| it["context"] = json!({"includeDeclaration": true}));
            self.ask_leniently(REFERENCES.method, &batch).await
        } else {
            Ok(vec![Value::Null; spots.len()])
        }
    }

    async fn recall_definitions(&mut self, spots: &[Spot], name: &str) -> Result<Vec<Value>> {
        let topic = (name.to_owned(), self.server().generation());
        let mut known = std::mem::take(&mut self.memory().definitions);
        // An index's answers grow with each file that it builds.
        if known.topic != topic || self.is_index() {
            known = Definitions { topic, answers: HashMap::new() };
        }
        let asked: Vec<_> =
            spots.iter().filter(|it| !known.answers.contains_key(&key(it))).cloned().collect();
        known.answers.extend(asked.iter().map(key).zip(self.ask_definitions(&asked).await?));
        let answers = spots.iter().map(|spot| known.answers[&key(spot)].clone()).collect();
        for spot in HashSet::<&Spot>::from_iter(&asked) {
            // It may know more once this file is open, or with some servers once any other is.
            let knows_all = self.reach != Reach::Open && self.server().is_open(spot.file());
            if !knows_all
                && self.spots(&known.answers[&key(spot)], name).iter().all(Spot::is_imported)
            {
                known.answers.remove(&key(spot));
            }
        }
        self.memory().definitions = known;
        Ok(answers)
    }

    async fn ask_declarations(&mut self, spots: &[Spot], name: &str) -> Result<Vec<Vec<Spot>>> {
        let answers = self.recall_definitions(spots, name).await?;
        let mut found: Vec<_> = answers.iter().map(|answer| self.spots(answer, name)).collect();
        if self.is_index() {
            // At a definition, clangd gives only the declaration.
            let batch: Vec<_> = spots.iter().map(|spot| self.at(spot)).collect();
            let details = self.ask_leniently("textDocument/symbolInfo", &batch).await?;
            for ((found, details), spot) in found.iter_mut().zip(details).zip(spots) {
                let [mut all, declared] = ["definitionRange", "declarationRange"]
                    .map(|key| self.spots(&details[0][key], name));
                // At a pure virtual method it gives the overrides, and where it knows of no symbol,
                // as in a macro's body, it guesses by the name.
                let statement = spot.after().split([';', '{']).next().unwrap_or_default();
                let is_pure = declared.contains(spot) && statement.replace(' ', "").ends_with("=0");
                if !is_pure && details[0].is_object() {
                    all.append(found);
                }
                *found = [all, declared].concat();
            }
        }
        Ok(found)
    }
}
