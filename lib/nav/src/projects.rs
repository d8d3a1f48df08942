//! For a server that knows only the projects with an open file, and has requests of its own about
//! files that are not open.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use lsphook_languages::syntax::{ProjectRequests, Request, Source, Spot};
use lsphook_lsp::{Operation, uri_of};
use serde_json::{Map, Value, json};

use super::client::{Client, DEFINITION};
use lsphook_lsp::Coverage;

impl Client<'_> {
    pub fn project_requests(&self, source: &Source) -> Option<&'static dyn ProjectRequests> {
        source.syntax.project_requests().filter(|_| self.coverage == Coverage::Projects)
    }

    /// Opens a file of each project that is not loaded. A folder's files are taken to share one.
    pub async fn load_projects(&mut self, sources: &[Arc<Source>]) -> Result<()> {
        let Some(requests) = sources.first().and_then(|source| self.project_requests(source))
        else {
            return Ok(());
        };
        let mut samples: Vec<_> = sources.iter().collect();
        samples.sort_by_key(|source| source.file.parent());
        samples.dedup_by_key(|source| source.file.parent());
        samples.retain(|source| !self.server().is_open(&source.file));
        while !samples.is_empty() {
            let probes = samples.iter().map(|source| requests.probe(&source.file)).collect();
            let answers = self.send_all(probes).await?;
            let unloaded =
                samples.into_iter().zip(answers).filter(|(_, answer)| !requests.is_loaded(answer));
            samples = unloaded.map(|(source, _)| source).collect();
            if let Some(source) = samples.pop() {
                self.open(source)?;
                // A wrapper may pass on an opened file only with a request of the protocol's own.
                self.ask_leniently(DEFINITION.method, &[self.at(&source.spot(0))]).await?;
            }
        }
        Ok(())
    }

    /// In the protocol's form. Only the protocol's own request is sure to see an open file's text.
    pub async fn definitions_by_path(
        &mut self,
        requests: &dyn ProjectRequests,
        spots: &[Spot],
    ) -> Result<Vec<Value>> {
        let (open, closed): (Vec<_>, Vec<_>) =
            (0..spots.len()).partition(|&index| self.server().is_open(spots[index].file()));
        let mut definitions = vec![Value::Null; spots.len()];
        let batch: Vec<_> = open.iter().map(|&index| self.at(&spots[index])).collect();
        for (index, answer) in
            open.into_iter().zip(self.ask_leniently(DEFINITION.method, &batch).await?)
        {
            definitions[index] = answer;
        }
        let request = |spot: &Spot| requests.definition(spot.file(), &self.at(spot)["position"]);
        let batch = closed.iter().map(|&index| request(&spots[index])).collect();
        for (index, answer) in closed.into_iter().zip(self.send_all(batch).await?) {
            let locations = requests.read_locations(&answer).into_iter();
            definitions[index] = locations
                .map(|(file, range)| json!({"uri": uri_of(&file), "range": range}))
                .collect();
        }
        Ok(definitions)
    }

    /// Sends a request whose answer is edits.
    pub async fn ask_for_edits(
        &mut self,
        requests: &dyn ProjectRequests,
        (method, params): Request,
    ) -> Result<Vec<Operation>> {
        let answer = self.ask_all(method, &[params]).await?.remove(0)?;
        let files = requests
            .read_edits(&answer)
            .map_err(|reason| anyhow!("{} refuses: {reason}", self.name()))?;
        let mut operations = Vec::new();
        for (file, mut edits) in files {
            if let Ok(source) = self.context.source(&file) {
                let ranges =
                    edits.as_array_mut().into_iter().flatten().map(|edit| &mut edit["range"]);
                for position in ranges.filter_map(Value::as_object_mut).flat_map(Map::values_mut) {
                    carry_over(position, &source);
                }
            }
            operations.push(Operation::Edit(file, edits));
        }
        Ok(operations)
    }

    /// The requests all have one method.
    async fn send_all(&mut self, requests: Vec<Request>) -> Result<Vec<Value>> {
        let Some(&(method, _)) = requests.first() else { return Ok(Vec::new()) };
        let batch: Vec<_> = requests.into_iter().map(|(_, params)| params).collect();
        self.ask_leniently(method, &batch).await
    }
}

/// Once a file has been edited, tsserver gives its end as a place past the last line's break.
/// The protocol would take that for the place before the break.
fn carry_over(position: &mut Value, source: &Source) {
    let Some(line) = position["line"].as_u64().and_then(|line| u32::try_from(line).ok()) else {
        return;
    };
    let length = source.text.line(line + 1).encode_utf16().count() as u64;
    if position["character"].as_u64().is_some_and(|character| character > length) {
        *position = json!({"line": line + 1, "character": 0});
    }
}
