//! A project's `.ods` folder, and whether the user trusts it as it is now.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ring::digest::{self, SHA256};

use crate::host::hash;

use super::Paths;
use super::layer::Layer;
use crate::contract::{Context, Error, Result};
use crate::host::private;

// A trusted folder is read at every start.
const MAX_ENTRIES: usize = 1000;
const MAX_BYTES: u64 = 16 << 20;
const CONFIG: &str = "config.toml";

pub struct Project {
    pub folder: PathBuf,
    /// Holds the fingerprint that the user trusted.
    record: PathBuf,
}

/// One reading of the folder, so that what is shown, trusted and used is the same.
pub struct Contents {
    pub entries: Vec<Entry>,
    folder: PathBuf,
    config: String,
    fingerprint: String,
}

pub struct Entry {
    /// Relative to the folder.
    pub name: PathBuf,
    pub mode: u32,
    /// `None` for a folder.
    pub bytes: Option<u64>,
    pub link: Option<PathBuf>,
}

impl Project {
    /// The nearest `.ods` in the current folder or above, other than the user's own config folder.
    pub fn find(paths: &Paths) -> Option<Self> {
        let is_own = |folder: &Path| folder.canonicalize().ok() == paths.config.canonicalize().ok();
        let current = std::env::current_dir().ok()?;
        let folder =
            current.ancestors().map(|above| above.join(".ods")).find(|folder| folder.is_dir() && !is_own(folder))?;
        let name = hash::of(folder.as_os_str().as_bytes());
        Some(Self { folder, record: paths.data.join("trusted").join(name) })
    }

    /// The contents, if they are what the user trusted. A folder that was never trusted is not even read.
    pub fn trusted(&self) -> Option<Contents> {
        let trusted = fs::read_to_string(&self.record).ok()?;
        self.read().ok().filter(|contents| contents.fingerprint == trusted)
    }

    pub fn trust(&self, contents: &Contents) -> Result<()> {
        private::replace(&self.record, contents.fingerprint.as_bytes())
    }

    /// Returns whether there was any trust to take back.
    pub fn revoke(&self) -> Result<bool> {
        match fs::remove_file(&self.record) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).context(format!("cannot remove {}", self.record.display())),
        }
    }

    /// Follows links, since what they lead to is what would be used.
    pub fn read(&self) -> Result<Contents> {
        let (mut entries, mut config, mut hash) = (Vec::new(), String::new(), digest::Context::new(&SHA256));
        let (mut pending, mut room) = (vec![PathBuf::new()], MAX_BYTES);
        while let Some(name) = pending.pop() {
            let path = self.folder.join(&name);
            let mut visit = || -> io::Result<Entry> {
                let (metadata, mut content) = (path.metadata()?, Vec::new());
                if metadata.is_dir() {
                    let children = fs::read_dir(&path)?.take(MAX_ENTRIES + 1);
                    let mut children =
                        children.map(|child| Ok(name.join(child?.file_name()))).collect::<io::Result<Vec<_>>>()?;
                    children.sort_by(|a, b| b.cmp(a));
                    pending.extend(children);
                    if entries.len() + pending.len() > MAX_ENTRIES {
                        return Err(io::Error::other(format!("there are over {MAX_ENTRIES} files and folders")));
                    }
                } else if metadata.is_file() {
                    File::open(&path)?.take(room + 1).read_to_end(&mut content)?;
                    let too_large = || io::Error::other(format!("the files hold over {} MiB", MAX_BYTES >> 20));
                    room = room.checked_sub(content.len() as u64).ok_or_else(too_large)?;
                } else {
                    return Err(io::Error::other("it is neither a file nor a folder"));
                }
                let mode = metadata.permissions().mode();
                for part in [name.as_os_str().as_bytes(), &mode.to_le_bytes(), &content] {
                    hash.update(&(part.len() as u64).to_le_bytes());
                    hash.update(part);
                }
                let bytes = metadata.is_file().then_some(content.len() as u64);
                if name == Path::new(CONFIG) {
                    config = String::from_utf8(content).map_err(io::Error::other)?;
                }
                Ok(Entry { name: name.clone(), mode, bytes, link: path.read_link().ok() })
            };
            let entry = visit().map_err(|cause| {
                Error::new(format!("cannot trust {}: {cause}", path.display()))
                    .hint(format!("keep only settings, commands, skills and tools in {}", self.folder.display()))
            })?;
            entries.push(entry);
        }
        // The first is the folder itself.
        entries.remove(0);
        Ok(Contents { entries, folder: self.folder.clone(), config, fingerprint: hash::hex(hash.finish()) })
    }
}

impl Contents {
    /// Each dotted key that the project sets, with its value.
    pub fn settings(&self) -> Result<Vec<(String, serde_json::Value)>> {
        super::flatten(self.layer()?.table)
    }

    pub(super) fn layer(&self) -> Result<Layer> {
        let file = self.folder.join(CONFIG);
        let mut layer = Layer::from_text(&file, &self.config)
            .map_err(|error| error.hint("correct that line, then run \"ods trust\""))?;
        // A project may tighten what the user allows, but not loosen it.
        layer.table.retain(|key, value| match key {
            "offline" => value.as_bool() == Some(true),
            "mode" => value.as_str() == Some("read-only"),
            _ => true,
        });
        Ok(layer)
    }
}
