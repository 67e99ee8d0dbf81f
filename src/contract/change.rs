//! Changes to files, as data: what a rehearsal found, what the user is shown, and what the journal keeps.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Default)]
pub struct Changes {
    /// Sorted by path, so a folder comes before what is in it.
    pub list: Vec<Change>,
    /// Keeps the files that `Content` points at from being removed.
    pub hold: Option<Arc<dyn Any + Send + Sync>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    /// Absolute, with no link among its parents.
    #[serde(with = "any_bytes")]
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
    pub content: Content,
}

/// Where a file's new bytes are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// It has no new bytes, or is not a file.
    Kept,
    /// They go into the same file, which programs that have it open will notice.
    Rewritten(#[serde(with = "any_bytes")] PathBuf),
    /// Another file takes its name.
    Replaced(#[serde(with = "any_bytes")] PathBuf),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Node {
    pub kind: Kind,
    pub mode: u32,
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
    pub owner: (u32, u32),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    File {
        size: u64,
    },
    Folder,
    Link(#[serde(with = "any_bytes")] PathBuf),
    /// A pipe, a socket or a device, which the journal cannot keep.
    Special,
}

impl Node {
    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    pub fn size(&self) -> Option<u64> {
        if let Kind::File { size } = self.kind { Some(size) } else { None }
    }
}

impl Content {
    pub fn source(&self) -> Option<&PathBuf> {
        match self {
            Self::Kept => None,
            Self::Rewritten(source) | Self::Replaced(source) => Some(source),
        }
    }
}

impl Change {
    /// Whether it is a folder before and after.
    pub fn keeps_folder(&self) -> bool {
        [&self.before, &self.after].iter().all(|node| node.as_ref().is_some_and(Node::is_folder))
    }

    /// The size of the file whose bytes would be lost.
    pub fn displaces(&self) -> Option<u64> {
        let stays = self.content == Content::Kept && self.after.as_ref().is_some_and(|after| after.size().is_some());
        self.before.as_ref()?.size().filter(|_| !stays)
    }
}

/// A file's name need not be UTF-8, while JSON must be.
pub(crate) mod any_bytes {
    use std::ffi::OsString;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::path::{Path, PathBuf};

    use bstr::{ByteSlice, ByteVec};
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&path.as_os_str().as_bytes().escape_bytes())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(OsString::from_vec(Vec::unescape_bytes(String::deserialize(deserializer)?)).into())
    }
}
