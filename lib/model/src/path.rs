//! The absolute path, made once at the edge. It is cheap to clone, and any bytes survive the wire.

use std::borrow::Borrow;
use std::ffi::OsStr;
use std::fmt;
use std::ops::Deref;
use std::path::{Component, Path, PathBuf, Prefix, PrefixComponent};
use std::sync::Arc;

use bstr::ByteVec;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An absolute path with no `.` or `..` in it. On Windows too it has forward slashes, as in
/// `C:/project/a.py`, which the system accepts and which git, globs and shells need.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AbsPath(Arc<Path>);

impl AbsPath {
    /// `None` for a relative path.
    pub fn new(path: impl AsRef<Path>) -> Option<Self> {
        let path = path.as_ref();
        path.is_absolute().then(|| Self::tidy(path))
    }

    pub fn current_dir() -> std::io::Result<Self> {
        Ok(Self::tidy(&std::env::current_dir()?))
    }

    /// `other` replaces this path if it is absolute.
    pub fn join(&self, other: impl AsRef<Path>) -> Self {
        Self::tidy(&self.0.join(other))
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.parent().map(|parent| Self(parent.into()))
    }

    /// This path, then each folder above it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// With symbolic links resolved as far as the path exists, so a deleted file has one name too.
    pub fn canonical(&self) -> Self {
        self.0
            .ancestors()
            .find_map(|existing| {
                let rest = self.0.strip_prefix(existing).ok()?;
                Some(Self::tidy(&existing.canonicalize().ok()?.join(rest)))
            })
            .unwrap_or_else(|| self.clone())
    }

    /// Relative to `folder` when inside it, else whole.
    pub fn relative_to(&self, folder: &Path) -> &Path {
        match self.0.strip_prefix(folder) {
            Ok(rest) if rest.as_os_str().is_empty() => Path::new("."),
            Ok(rest) => rest,
            Err(_) => &self.0,
        }
    }

    fn tidy(path: &Path) -> Self {
        let mut tidy = PathBuf::with_capacity(path.as_os_str().len());
        for component in path.components() {
            match component {
                Component::Prefix(prefix) => tidy.push(plain_prefix(prefix)),
                Component::RootDir => end_with_slash(&mut tidy),
                Component::CurDir => {}
                Component::ParentDir => drop(tidy.pop()),
                Component::Normal(name) => {
                    end_with_slash(&mut tidy);
                    tidy.as_mut_os_string().push(name);
                }
            }
        }
        Self(tidy.into())
    }
}

fn end_with_slash(path: &mut PathBuf) {
    if !path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        path.as_mut_os_string().push("/");
    }
}

/// One spelling for a drive or a share of Windows: `c:` and `\\?\C:` are `C:`.
fn plain_prefix(prefix: PrefixComponent<'_>) -> String {
    match prefix.kind() {
        Prefix::Disk(letter) | Prefix::VerbatimDisk(letter) => {
            format!("{}:", char::from(letter.to_ascii_uppercase()))
        }
        Prefix::UNC(server, share) | Prefix::VerbatimUNC(server, share) => {
            format!("//{}/{}", server.display(), share.display())
        }
        Prefix::Verbatim(name) | Prefix::DeviceNS(name) => format!("//./{}", name.display()),
    }
}

impl Deref for AbsPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for AbsPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<OsStr> for AbsPath {
    fn as_ref(&self) -> &OsStr {
        self.0.as_os_str()
    }
}

impl Borrow<Path> for AbsPath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}

impl fmt::Debug for AbsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for AbsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl Serialize for AbsPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.0.to_string_lossy())
        } else {
            serializer.serialize_bytes(self.0.as_os_str().as_encoded_bytes())
        }
    }
}

impl<'de> Deserialize<'de> for AbsPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let path = if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.into()
        } else {
            Vec::<u8>::deserialize(deserializer)?
                .into_os_string()
                .map_err(serde::de::Error::custom)?
        };
        Self::new(path).ok_or_else(|| serde::de::Error::custom("the path is not absolute"))
    }
}
