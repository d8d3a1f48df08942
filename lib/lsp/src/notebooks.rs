//! A server is shown a notebook's code as a script beside it, for as long as it is asked. That
//! works with any server, and keeps the script out of every rename.

use std::sync::Arc;

use anyhow::Result;
use lsphook_model::path::AbsPath;

use crate::Server;
use lsphook_tools::answer::{Answer, Assurance, Seen};
use lsphook_workspace::files::notebook::Notebook;

impl Server {
    pub(super) async fn check_notebook(&mut self, file: &AbsPath) -> Result<Answer> {
        let read = self.text_of(file).map_err(|error| error.root_cause().to_string());
        let (notebook, text) =
            match read.and_then(|text| Ok((Notebook::read(text.as_str())?, text))) {
                Ok(both) => both,
                Err(why) => {
                    return Ok(Answer { assurance: Assurance::Skipped(why), ..Answer::default() });
                }
            };
        let script = file.join(file.with_added_extension("py"));
        self.pretend(&script, Arc::new(notebook.script.clone()));
        let mut answers = self.check_sources(std::slice::from_ref(&script)).await?;
        self.close(&script);
        let Answer { mut seen, assurance, .. } = answers.remove(&script).unwrap_or_default();
        seen.retain(|seen| {
            !self.language.is_notebook_artefact(file, &notebook.script, &seen.finding)
        });
        let place = |seen: Seen| Seen { finding: notebook.place(seen.finding, &text), ..seen };
        Ok(Answer { seen: seen.into_iter().map(place).collect(), text, assurance })
    }
}
