//! Every version of every followed file, appended to one file on disk, so that old text costs no
//! memory and outlives the broker. The last record for a path is its current state.
//!
//! An ignored file may hold secrets. Its text goes to a second file that has no name, and so is
//! gone when the broker ends.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use lsphook_model::path::AbsPath;
use lsphook_model::text::Text;
use lsphook_model::version::{Blob, Version};

use crate::files::workspace::Workspace;
use crate::platform::{self, Stamp};

const FILE_NAME: &str = "texts";

/// The path's length, the text's length and the hash.
const HEADER_BYTES: usize = 16;
/// In place of a text's length.
const DELETED: u32 = u32::MAX;
const NOT_KEPT: u32 = u32::MAX - 1;
/// Marks an offset into the file that has no name. The bits above the lowest 32 tell one broker's
/// file from another's.
const TRANSIENT: u64 = 1 << 63;
const TRANSIENT_BYTES: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Content {
    pub hash: u64,
    pub version: Version,
}

impl Content {
    pub const ABSENT: Self = Self { hash: 0, version: Version::Absent };
    pub const UNKNOWN: Self = Self { hash: 1, version: Version::Unknown };
}

#[derive(Clone)]
pub struct Reader {
    saved: Arc<File>,
    transient: Option<Arc<File>>,
    /// The offset that stands for the start of `transient`.
    transient_start: u64,
}

impl Reader {
    pub fn string(&self, version: Version) -> Option<String> {
        let (file, blob) = self.locate(version)?;
        String::from_utf8(platform::read_at(file, blob.offset, blob.length as usize).ok()?).ok()
    }

    /// An ignored file's text is lost with the broker that stored it.
    pub fn has(&self, version: Version) -> bool {
        self.locate(version).is_some()
    }

    /// Whether the text is that of a file that may hold secrets. No word of it may be saved.
    pub fn is_transient(&self, version: Version) -> bool {
        matches!(version, Version::Stored(blob) if blob.offset & TRANSIENT != 0)
    }

    fn locate(&self, version: Version) -> Option<(&File, Blob)> {
        let Version::Stored(blob) = version else { return None };
        if blob.offset & TRANSIENT == 0 {
            return Some((&self.saved, blob));
        }
        let offset = blob
            .offset
            .checked_sub(self.transient_start)
            .filter(|offset| *offset < TRANSIENT_BYTES)?;
        Some((self.transient.as_ref()?, Blob { offset, ..blob }))
    }

    pub fn text(&self, version: Version) -> Option<Text> {
        self.string(version).map(Text::new)
    }
}

pub struct Store {
    pub reader: Reader,
    pub length: u64,
    transient_length: u64,
}

impl Store {
    /// The workspace's own, as an earlier broker left it.
    pub fn open(workspace: &Workspace) -> io::Result<Self> {
        platform::private_file().read(true).open(workspace.dir.join(FILE_NAME)).map(Self::new)
    }

    /// An empty one in its place.
    pub fn create(workspace: &Workspace) -> io::Result<Self> {
        let _ = std::fs::remove_file(workspace.dir.join(FILE_NAME));
        Self::open(workspace)
    }

    pub fn new(file: File) -> Self {
        let reader = Reader {
            saved: Arc::new(file),
            transient: tempfile::tempfile().ok().map(Arc::new),
            transient_start: TRANSIENT
                | (Stamp::now_ns() as u64 >> 10).wrapping_mul(TRANSIENT_BYTES),
        };
        Self { reader, length: 0, transient_length: 0 }
    }

    /// The files as the first `settled` bytes describe them. The texts up to `length` are kept.
    pub fn load(&mut self, settled: u64, length: u64) -> io::Result<HashMap<AbsPath, Content>> {
        let (mut files, mut later) = (HashMap::new(), HashMap::new());
        if self.reader.saved.metadata()?.len() < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let (mut input, mut offset) = (BufReader::new(&*self.reader.saved), 0);
        while offset < length {
            let mut header = [0; HEADER_BYTES];
            input.read_exact(&mut header)?;
            let header = u128::from_le_bytes(header);
            let (path_length, length, hash) =
                (header as u16, (header >> 32) as u32, (header >> 64) as u64);
            let mut path = vec![0; path_length.into()];
            input.read_exact(&mut path)?;
            offset += (HEADER_BYTES + path.len()) as u64;
            let path = AbsPath::new(platform::os_string(path)).ok_or(io::ErrorKind::InvalidData)?;
            if offset > settled {
                later.entry(path.clone()).or_insert(files.get(&path).copied());
            }
            match length {
                DELETED => files.remove(&path),
                NOT_KEPT => files.insert(path, Content { hash, version: Version::Unknown }),
                _ => {
                    let version = Version::Stored(Blob { offset, length });
                    input.seek_relative(length.into())?;
                    offset += u64::from(length);
                    files.insert(path, Content { hash, version })
                }
            };
        }
        self.length = length;
        for (path, content) in later {
            match content {
                Some(Content { hash, version }) => {
                    files.insert(
                        path.clone(),
                        self.put(&path, hash, self.reader.string(version).as_deref()),
                    );
                }
                None => {
                    self.put_deleted(&path);
                    files.remove(&path);
                }
            }
        }
        Ok(files)
    }

    pub fn drop_rest(&mut self) {
        let _ = self.reader.saved.set_len(self.length);
    }

    /// On a full disk the text is not kept, and errors that need it are of unknown origin.
    pub fn put(&mut self, path: &AbsPath, hash: u64, text: Option<&str>) -> Content {
        let length = text.map_or(NOT_KEPT, |text| text.len() as u32);
        let offset = self.append(path, hash, length, text.unwrap_or_default());
        let blob = text.and(offset).map(|offset| Blob { offset, length });
        Content { hash, version: blob.map_or(Version::Unknown, Version::Stored) }
    }

    /// The same for an ignored file, of which a later broker learns only the hash.
    fn put_transient(&mut self, path: &AbsPath, hash: u64, text: Option<&str>) -> Content {
        let mut content = self.put(path, hash, None);
        if let Some(text) = text
            && let Some(file) = &self.reader.transient
            && self.transient_length + (text.len() as u64) < TRANSIENT_BYTES
            && platform::write_at(file, self.transient_length, text.as_bytes()).is_ok()
        {
            let offset = self.reader.transient_start + self.transient_length;
            content.version = Version::Stored(Blob { offset, length: text.len() as u32 });
            self.transient_length += text.len() as u64;
        }
        content
    }

    pub fn put_file(
        &mut self,
        path: &AbsPath,
        hash: u64,
        text: Option<&str>,
        may_be_secret: bool,
    ) -> Content {
        if may_be_secret {
            self.put_transient(path, hash, text)
        } else {
            self.put(path, hash, text)
        }
    }

    pub fn put_deleted(&mut self, path: &AbsPath) {
        self.append(path, 0, DELETED, "");
    }

    fn append(&mut self, path: &AbsPath, hash: u64, length: u32, text: &str) -> Option<u64> {
        let path = path.as_os_str().as_encoded_bytes();
        let header = path.len() as u128 | u128::from(length) << 32 | u128::from(hash) << 64;
        let record = [&header.to_le_bytes(), path, text.as_bytes()].concat();
        platform::write_at(&self.reader.saved, self.length, &record).ok()?;
        self.length += record.len() as u64;
        Some(self.length - text.len() as u64)
    }
}
