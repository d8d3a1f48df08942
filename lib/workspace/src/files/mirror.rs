//! A stand-in for a project's folder, for a server that insists on building inside it. Each module's
//! folder is a real one, with copies of its manifests. All else is a link to the project's own.

use std::collections::BTreeSet;
use std::{fs, io};

use lsp_types::Url;
use lsphook_model::path::AbsPath;

use crate::config::CheckerSpec;
use crate::platform;

pub fn refresh(root: &AbsPath, mirror: &AbsPath, spec: &CheckerSpec) -> io::Result<()> {
    let files = ignore::WalkBuilder::new(root).ignore(false).require_git(false).build().flatten();
    let manifests =
        files.filter_map(|entry| AbsPath::new(entry.path())).filter(|file| spec.is_manifest(file));
    let above = manifests
        .flat_map(|file| file.ancestors().skip(1).take_while(|folder| folder.starts_with(root)));
    let modules: BTreeSet<_> = above.chain([root.clone()]).collect();
    for module in &modules {
        let folder = mirror.join(module.relative_to(root));
        // The server can write here, and must not be able to lead us elsewhere.
        if folder.is_symlink() {
            platform::remove_link(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        for link in
            fs::read_dir(&folder)?.flatten().map(|entry| entry.path()).filter(|path| !path.exists())
        {
            platform::remove_link(&link)?;
        }
        for name in fs::read_dir(module)?.flatten().map(|entry| entry.file_name()) {
            let (real, place) = (module.join(&name), folder.join(&name));
            if spec.is_manifest(&real) && real.is_file() {
                let text = fs::read(&real)?;
                if fs::read(&place).is_ok_and(|copy| copy == text) {
                    continue;
                }
                let _ = fs::remove_file(&place);
                io::Write::write_all(&mut fs::File::create_new(&place)?, &text)?;
            } else if !modules.contains(&real)
                && !spec.outputs.iter().any(|output| name == **output)
            {
                let _ = platform::symlink(&real, &place);
            }
        }
    }
    Ok(())
}

/// Translates the messages between us and the server.
pub struct Addresses {
    root: String,
    mirror: String,
}

impl Addresses {
    pub fn new(root: &AbsPath, mirror: &AbsPath) -> Self {
        let in_uri =
            |path| Url::from_file_path(path).map(|url| url.path().to_owned()).unwrap_or_default();
        Self { root: in_uri(root), mirror: in_uri(mirror) }
    }

    pub fn outward(&self, message: &str) -> String {
        let Self { root, mirror } = self;
        let replace = |text: String, end| {
            text.replace(&format!("\"file://{root}{end}"), &format!("\"file://{mirror}{end}"))
        };
        ['/', '"'].into_iter().fold(message.to_owned(), replace)
    }

    pub fn inward(&self, message: &str) -> String {
        message.replace(&self.mirror, &self.root)
    }
}
