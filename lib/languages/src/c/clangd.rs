//! The first push with the right version, from a build that cannot be stale.
//!
//! After a change, clangd first answers from the headers as they were, under the new version. So a
//! file is reopened if its preprocessor lines or any header changed since it was built.

use anyhow::Result;
use async_trait::async_trait;
use lsphook_lsp::strategy::{Change, Reports};
use lsphook_lsp::{Behaviour, Coverage, Document, Inbox, Server, Strategy};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_tools::answer::Assurance;

pub struct Clangd;

#[async_trait]
impl Strategy for Clangd {
    fn behaviour(&self) -> Behaviour {
        Behaviour {
            needs_open_files: true,
            is_costly: true,
            works_ahead: true,
            coverage: Coverage::Built,
            ..Behaviour::default()
        }
    }

    async fn diagnose(&self, server: &mut Server, files: &[AbsPath]) -> Result<Reports> {
        for file in files {
            if server.open_documents()[file].built_at != Some(server.shared_changes()) {
                server.reopen(file);
            }
        }
        let mut reports = Reports::new();
        for file in files {
            let version = Some(server.open_documents()[file].version);
            let built = |inbox: &Inbox| {
                let push = inbox.pushes.get(file).filter(|push| push.version == version)?;
                Some(push.items.clone())
            };
            let items = server.connection().until(built).await?;
            reports.insert(file.clone(), (items, Assurance::Final));
        }
        Ok(reports)
    }

    /// clangd deadlocks if a file is closed while one change queues behind another.
    fn needs_reopening(&self, server: &Server, file: &AbsPath, open: &Document) -> bool {
        let pushed = server.connection().inbox().pushes.get(file).and_then(|push| push.version);
        open.built_at.is_some() && pushed != Some(open.version)
    }

    fn change(&self, server: &Server, open: &Document, text: &Text) -> Change {
        let mut change = Change::whole(text);
        change.is_built =
            open.built_at == Some(server.shared_changes()) && same_directives(&open.text, text);
        // Skips the debounce, or the build itself where the file must be reopened anyway.
        change.params["wantDiagnostics"] = change.is_built.into();
        change
    }
}

/// Whether the preamble, the run of preprocessor lines at the top, and later includes are as before.
fn same_directives(old: &Text, new: &Text) -> bool {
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
