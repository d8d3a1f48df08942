//! Where a server says that each mention is declared, which is what tells symbols apart.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use lsphook_model::path::AbsPath;
use serde_json::{Value, json};

use super::client::{Client, DEFINITION, REFERENCES};
use lsphook_languages::syntax::{Spot, sources_of};
use lsphook_lsp::Coverage;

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

impl Client<'_> {
    /// Where the symbol at each spot is declared, a definition first. Empty where there is none.
    pub async fn declarations(&mut self, spots: &[Spot], name: &str) -> Result<Vec<Vec<Spot>>> {
        let sources = sources_of(spots);
        match self.coverage {
            Coverage::Discovered | Coverage::Projects => self.introduce(&sources).await?,
            _ => self.present(&sources).await?,
        }
        let mut found = self.ask_declarations(spots, name).await?;
        let astray = sources_of(found.iter().flatten().filter(|spot| !spot.spells(name)));
        if !name.is_empty() && self.refresh(&astray).await? {
            self.present(&sources).await?;
            found = self.ask_declarations(spots, name).await?;
        }
        if matches!(self.coverage, Coverage::Discovered | Coverage::Projects) {
            // A file that the project leaves out is known only while it is open.
            let answered = spots.iter().zip(&found).filter(|(_, found)| !found.is_empty());
            let known: HashSet<_> = answered.map(|(spot, _)| spot.file()).collect();
            let remembered = &self.memory().definitions.answers;
            let is_unknown =
                |spot: &Spot| !known.contains(spot.file()) && !remembered.contains_key(&key(spot));
            let indices: Vec<_> =
                (0..spots.len()).filter(|&index| is_unknown(&spots[index])).collect();
            let again: Vec<_> = indices.iter().map(|&index| spots[index].clone()).collect();
            self.present(&sources_of(&again)).await?;
            for (index, second) in
                indices.into_iter().zip(self.ask_declarations(&again, name).await?)
            {
                found[index] = second;
            }
        }
        Ok(found)
    }

    async fn ask_definitions(&mut self, spots: &[Spot]) -> Result<Vec<Value>> {
        let mut batch: Vec<_> = spots.iter().map(|spot| self.at(spot)).collect();
        if let Some(requests) = spots.first().and_then(|spot| self.project_requests(&spot.source)) {
            self.definitions_by_path(requests, spots).await
        } else if self.offers(DEFINITION) {
            self.ask_leniently(DEFINITION.method, &batch).await
        } else if self.offers(REFERENCES) {
            for params in &mut batch {
                params["context"] = json!({"includeDeclaration": true});
            }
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
            spots.iter().filter(|spot| !known.answers.contains_key(&key(spot))).cloned().collect();
        known.answers.extend(asked.iter().map(key).zip(self.ask_definitions(&asked).await?));
        let answers = spots.iter().map(|spot| known.answers[&key(spot)].clone()).collect();
        for spot in HashSet::<&Spot>::from_iter(&asked) {
            // It may know more once this file is open, or with some servers once any other is.
            let knows_all = self.coverage != Coverage::Open && self.server().is_open(spot.file());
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
        let details = spots.first().and_then(|spot| spot.source.syntax.symbol_details());
        let Some(details) = details.filter(|_| self.is_index()) else { return Ok(found) };
        let batch: Vec<_> = spots.iter().map(|spot| self.at(spot)).collect();
        let answers = self.ask_leniently(details.method, &batch).await?;
        for ((found, answer), spot) in found.iter_mut().zip(answers).zip(spots) {
            // Where the server knows of no symbol, as in a macro's body, it guesses by the name.
            let Some((definition, declaration)) = (details.read)(&answer) else {
                found.clear();
                continue;
            };
            // At an abstract method it gives the overrides.
            if spot.is_marked("abstract") {
                found.clear();
            }
            found.splice(..0, self.spots(definition, name));
            found.extend(self.spots(declaration, name));
        }
        Ok(found)
    }
}
