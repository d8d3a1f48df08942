//! The first push with the right version, from a build that cannot be stale.
//!
//! After a change, clangd first answers from the headers as they were, under the new version. So a
//! file is reopened if its preprocessor lines or any header changed since it was built.

use anyhow::Result;
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::{Assurance, Raw};
use crate::lsp::Server;

impl Server {
    pub(super) async fn await_builds(&mut self, files: &[AbsPath]) -> Result<Raw> {
        for file in files {
            if self.documents.open[file].built_at != Some(self.documents.changes) {
                self.reopen(file);
            }
        }
        let mut raw = Raw::new();
        for file in files {
            let version = Some(self.documents.open[file].version);
            let built = self.connection.until(|inbox| {
                inbox
                    .pushes
                    .get(file)
                    .filter(|push| push.version == version)
                    .map(|push| push.items.clone())
            });
            raw.insert(file.clone(), (built.await?, Assurance::Final));
        }
        Ok(raw)
    }
}

/// Whether the preamble, the run of preprocessor lines at the top, and later includes are as before.
pub fn same_directives(old: &Text, new: &Text) -> bool {
    directives(old).eq(directives(new))
}

fn directives(text: &Text) -> impl Iterator<Item = (Option<u32>, &str)> {
    let (mut continued, mut in_comment, mut in_preamble) = (false, false, true);
    text.lines().zip(1..).filter_map(move |(line, number)| {
        let start = line.trim_start();
        let directive = continued || start.starts_with('#');
        continued = directive && line.ends_with('\\');
        if in_preamble {
            let comment = in_comment || start.starts_with("/*") || start.starts_with("//");
            in_comment = line
                .rfind("/*")
                .map_or(in_comment && !line.contains("*/"), |at| !line[at..].contains("*/"));
            in_preamble = directive || comment || start.is_empty();
        }
        directive.then_some((in_preamble.then_some(number), line))
    })
}
