//! The last change, with its files before and after. It is noted before the first write, so that
//! the next command can take back one that was cut off, and `lsphook undo` one that was not.

use std::fs::{self, File};

use anyhow::{Context, Result, bail};
use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;

use super::commit::{State, holds, replace, tidy};
use super::plan::{Plan, Step, fingerprint, hunks};
use lsphook_workspace::files::text;
use lsphook_workspace::files::workspace::Workspace;
use lsphook_workspace::platform;

const BEGUN: &str = "change-begun";
const DONE: &str = "change-done";

pub struct Journal {
    root: AbsPath,
    /// The second is for a shell whose sandbox keeps it from writing in the first.
    folders: [AbsPath; 2],
}

impl Journal {
    pub fn of(workspace: &Workspace) -> Self {
        Self {
            root: workspace.root.clone(),
            folders: [workspace.dir.clone(), workspace.spare_dir()],
        }
    }

    pub fn commit(&self, plan: &Plan) -> Result<()> {
        let (before, after) = plan.states(&self.root)?;
        let record = bincode::serde::encode_to_vec((&before, &after), bincode::config::standard())?;
        let begin = |folder: &AbsPath| {
            [folder.join(".."), folder.clone()]
                .iter()
                .try_for_each(|it| platform::ensure_private_dir(it))?;
            let turn = take_turn(folder)?;
            platform::write_atomically(&folder.join(BEGUN), &record)
                .map(|()| (folder.clone(), turn))
        };
        let begun = begin(&self.folders[0]).or_else(|_| begin(&self.folders[1]));
        let (folder, _turn) =
            begun.context("nothing was changed: the journal cannot be written")?;
        let outcome = replace(&before, &after, &self.root);
        if outcome.is_ok() {
            self.folders.iter().for_each(|it| _ = fs::remove_file(it.join(DONE)));
            fs::rename(folder.join(BEGUN), folder.join(DONE))?;
        } else if before.iter().all(|(path, file)| holds(path, file)) {
            fs::remove_file(folder.join(BEGUN))?;
        }
        outcome
    }

    /// Takes back a change that was cut off, and says whether there was one. A file that has been
    /// edited since is left as it is.
    pub fn recover(&self) -> Result<bool> {
        let Some(folder) = self.folders.iter().find(|it| it.join(BEGUN).exists()) else {
            return Ok(false);
        };
        let _turn = take_turn(folder)?;
        let Some((mut before, after)) = self.read(folder, BEGUN)? else { return Ok(false) };
        tidy(&before, &after);
        before.retain(|path, old| holds(path, &after[path]) && !holds(path, old));
        let now = after.into_iter().filter(|(path, _)| before.contains_key(path)).collect();
        replace(&now, &before, &self.root)?;
        fs::remove_file(folder.join(BEGUN))?;
        Ok(true)
    }

    /// The plan that takes the last change back.
    pub fn reversal(&self) -> Result<Plan> {
        let mut records =
            self.folders.iter().filter_map(|folder| self.read(folder, DONE).transpose());
        let (before, after) = records.next().context("there is no change to undo")??;
        if let Some((path, _)) = after.iter().find(|(path, file)| !holds(path, file)) {
            bail!(
                "{} has changed since, so nothing was undone",
                path.relative_to(&self.root).display()
            );
        }
        let mut steps = Vec::new();
        for (path, old) in before {
            let content = old.map(|file| file.bytes);
            let text_of = |bytes: Option<&Vec<u8>>| {
                bytes.and_then(|it| text::decode(it).ok()).map(|(text, _)| text)
            };
            let texts: Option<(Text, Text)> =
                text_of(after[&path].as_ref().map(|it| &it.bytes)).zip(text_of(content.as_ref()));
            let hunks = texts.map(|(now, old)| hunks(&now, &old)).unwrap_or_default();
            let from = after[&path]
                .as_ref()
                .map(|_| fingerprint(&path).map(|hash| (path.clone(), hash)))
                .transpose()?;
            steps.push(Step {
                from,
                to: content.as_ref().map(|_| path),
                content,
                edits: hunks.len(),
                hunks,
            });
        }
        Ok(Plan { steps })
    }

    /// Takes the last change back exactly, with each file's mode, and forgets it.
    pub fn undo(&self) -> Result<()> {
        self.reversal()?;
        for folder in &self.folders {
            if let Some((before, after)) = self.read(folder, DONE)? {
                let _turn = take_turn(folder)?;
                fs::rename(folder.join(DONE), folder.join(BEGUN))?;
                replace(&after, &before, &self.root)?;
                fs::remove_file(folder.join(BEGUN))?;
            }
        }
        Ok(())
    }

    fn read(&self, folder: &AbsPath, name: &str) -> Result<Option<(State, State)>> {
        let Ok(bytes) = fs::read(folder.join(name)) else { return Ok(None) };
        platform::ensure_private_dir(folder)?;
        let decoded = bincode::serde::decode_from_slice::<(State, State), _>(
            &bytes,
            bincode::config::standard(),
        );
        let (states, _) = decoded.with_context(|| format!("{folder}/{name} is damaged"))?;
        let is_inside = |path: &AbsPath| path.canonical().starts_with(&self.root);
        Ok(Some(states).filter(|(before, after)| {
            before.keys().eq(after.keys()) && before.keys().all(is_inside)
        }))
    }
}

/// Waits while another command is writing.
fn take_turn(folder: &AbsPath) -> std::io::Result<File> {
    let lock = platform::private_file().open(folder.join("changing"))?;
    lock.lock().map(|()| lock)
}
