//! Text files as the file tools see them: what the model has read, and how a file was written.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::{changes, secrets};
use crate::contract::{Action, Context, Effect, Error, Result};

/// Larger files are not edited in memory.
const LARGEST_EDIT: u64 = 64 << 20;

/// Enough of a file's metadata to notice that it changed.
#[derive(Clone, Copy, PartialEq)]
struct Stamp(u64, u64, i64, i64);

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        Self(file.ino(), file.len(), file.mtime(), file.mtime_nsec())
    }
}

/// The files that the model has read, as they were then.
#[derive(Default)]
pub struct Seen(Mutex<HashMap<PathBuf, Stamp>>);

impl Seen {
    pub fn note(&self, path: &Path) {
        if let (Ok(path), Ok(metadata)) = (path.canonicalize(), path.metadata()) {
            self.0.lock().unwrap().insert(path, Stamp::from(&metadata));
        }
    }

    /// Refuses a file that exists but was never read, or that changed after it was.
    pub fn require(&self, path: &Path) -> Result<()> {
        let (Ok(real), Ok(metadata)) = (path.canonicalize(), path.metadata()) else { return Ok(()) };
        let problem = match self.0.lock().unwrap().get(&real) {
            Some(stamp) if *stamp == Stamp::from(&metadata) => return Ok(()),
            Some(_) => "changed after it was read",
            None => "exists and has not been read",
        };
        Err(Error::new(format!("{} {problem}", path.display())).hint("call read_file on it first"))
    }
}

/// Opens a regular file; a pipe or a device could block for ever.
pub fn open(path: &Path) -> Result<File> {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => File::open(path).context(format_args!("cannot read {}", path.display())),
        Ok(metadata) if metadata.is_dir() => {
            Err(Error::new(format!("{} is a folder", path.display())).hint("use list_dir"))
        }
        Ok(_) => Err(Error::new(format!("{} is not a regular file", path.display()))),
        Err(cause) => {
            let error = Error::new(format!("cannot read {}: {cause}", path.display()));
            Err(match similar_name(path) {
                Some(name) => error.hint(format!("did you mean {name}?")),
                None => error,
            })
        }
    }
}

/// By a file's first bytes. UTF-16 has NULs too, and a mark that says so.
pub fn is_binary(start: &[u8]) -> bool {
    start.contains(&0) && Encoding::for_bom(start).is_none()
}

/// The name beside a missing path that is most like its own.
pub fn similar_name(path: &Path) -> Option<String> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let names =
        fs::read_dir(folder).ok()?.flatten().take(10_000).filter_map(|entry| entry.file_name().into_string().ok());
    super::words::nearest(path.file_name()?.to_str()?, names)
}

/// A file's text with `\n` line ends, and what it takes to write it back the way it was.
pub struct TextFile {
    pub text: String,
    encoding: &'static Encoding,
    bom: Vec<u8>,
    crlf: bool,
}

impl TextFile {
    pub fn empty() -> Self {
        Self { text: String::new(), encoding: UTF_8, bom: Vec::new(), crlf: false }
    }

    pub fn read(path: &Path) -> Result<Self> {
        if open(path)?.metadata()?.len() > LARGEST_EDIT {
            return Err(Error::new(format!("{} is over 64 MB", path.display())).hint("change it with a shell command"));
        }
        let bytes = fs::read(path).context(format_args!("cannot read {}", path.display()))?;
        // Windows-1252 maps every byte to a character and back, so no byte of a legacy file is lost.
        let unmarked = if str::from_utf8(&bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
        let (encoding, bom) = Encoding::for_bom(&bytes).unwrap_or((unmarked, 0));
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[bom..]);
        let text = text
            .filter(|text| !text.contains('\0'))
            .ok_or_else(|| Error::new(format!("{} is not text", path.display())))?;
        // A file with mixed line ends keeps each as it is.
        let crlf = text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count();
        let text = if crlf { text.replace("\r\n", "\n") } else { text.into_owned() };
        Ok(Self { text, encoding, bom: bytes[..bom].to_vec(), crlf })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let text = if self.crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() };
        let mut bytes = self.bom.clone();
        if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            let (encoded, _, lossy) = self.encoding.encode(&text);
            if lossy {
                return Err(Error::new("the file is not UTF-8, and its encoding cannot hold the new text"));
            }
            bytes.extend_from_slice(&encoded);
        }
        Ok(bytes)
    }

    /// The action that replaces this file's text.
    pub fn rewrite(&self, path: PathBuf, text: &str, seen: Arc<Seen>) -> Result<Action> {
        // A hosted model is shown secrets masked, and would write the mask back.
        if text.contains(secrets::MASK) && !self.text.contains(secrets::MASK) && secrets::holds_secret(&self.text) {
            return Err(
                Error::new("that would replace a secret with its mask").hint("use edit_file on the other lines")
            );
        }
        let change = Effect::Change(changes::write(&path, &self.encode(text)?)?);
        Ok(Action::new(vec![Effect::Read(path.clone()), change], async move {
            seen.note(&path);
            Ok("".into())
        }))
    }
}

/// A tool's complaint can quote the file, so it waits until reading that file is approved.
pub fn after_approval(path: &Path, action: Result<Action>) -> Result<Action> {
    action.or_else(|error| Ok(Action::new(vec![Effect::Read(path.into())], async { Err(error) })))
}
