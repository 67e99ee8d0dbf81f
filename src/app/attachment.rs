//! What comes with a message: piped input, `@files`, images, and the output of `!commands`.

use std::io::Read;
use std::path::Path;

use base64::Engine;

use crate::contract::{Context, Error, Image, Result};
use crate::host::digest::{self, Scan};
use crate::host::input::Input;
use crate::host::shell::Shell;
use crate::host::{files, search};

const LARGEST_IMAGE: u64 = 20 << 20;
const IMAGES: [(&[u8], &str); 4] =
    [(b"\x89PNG\r\n", "image/png"), (b"\xff\xd8\xff", "image/jpeg"), (b"GIF8", "image/gif"), (b"WEBP", "image/webp")];

pub enum Attachment {
    Piped(Input),
    Text {
        name: String,
        scan: Scan,
    },
    Image(Image),
    /// The profile of tables that are open in the kernel.
    Tables(String),
}

impl Attachment {
    pub fn text(name: impl Into<String>, text: &str, question: &str) -> Result<Self> {
        Ok(Self::Text { name: name.into(), scan: digest::scan(text.as_bytes(), question)? })
    }

    pub fn image(bytes: &[u8]) -> Option<Self> {
        let media_type = image_type(bytes)?.into();
        Some(Self::Image(Image { media_type, base64: base64::engine::general_purpose::STANDARD.encode(bytes) }))
    }

    /// A folder's names, an image, or a text file.
    pub fn of_path(path: &Path, name: &str, question: &str) -> Result<Self> {
        if let Ok(entries) = path.read_dir() {
            let mut names: Vec<_> = entries
                .flatten()
                .map(|entry| format!("{}{}", entry.file_name().display(), if entry.path().is_dir() { "/" } else { "" }))
                .collect();
            names.sort_unstable();
            return Self::text(name, &names.join("\n"), question);
        }
        let (mut file, mut start) = (files::open(path)?, Vec::new());
        (&mut file).take(16).read_to_end(&mut start)?;
        if image_type(&start).is_some() {
            if file.metadata()?.len() > LARGEST_IMAGE {
                return Err(Error::new(format!("{name} is over 20 MB")).hint("scale the image down"));
            }
            file.read_to_end(&mut start)?;
        }
        if let Some(image) = Self::image(&start) {
            return Ok(image);
        }
        let scan = digest::scan(start.as_slice().chain(file), question).context(format_args!("cannot read {name}"))?;
        if scan.is_binary() {
            return Err(Error::new(format!("{name} is neither text nor an image"))
                .hint("convert it first; PDF and docx files go in with \"ods knowledge add\""));
        }
        Ok(Self::Text { name: name.into(), scan })
    }

    /// What the `@path`, `@"a path"` and `@path:10-20` words of `text` name. Other `@` words are left alone.
    pub fn mentioned(text: &str, shell: &Shell) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for (at, _) in text.match_indices('@').filter(|(at, _)| *at == 0 || text[..*at].ends_with([' ', '\n', '('])) {
            let rest = &text[at + 1..];
            let quoted = rest.strip_prefix('"').and_then(|rest| rest.split_once('"')).map(|(name, _)| name);
            let word = quoted.or(rest.split(char::is_whitespace).next()).unwrap_or_default();
            let trimmed = word.trim_end_matches(['?', '.', ',', '!', ')', ':', ';']);
            let exists = |name: &&str| !name.is_empty() && shell.resolve(name).exists();
            if let Some(name) = [word, trimmed].into_iter().find(exists) {
                found.push(Self::of_path(&shell.resolve(name), name, text)?);
            } else if let Some((name, (first, last))) = trimmed
                .rsplit_once(':')
                .filter(|(name, _)| exists(name))
                .and_then(|(name, lines)| Some((name, range(lines)?)))
            {
                let lines = search::lines_from(
                    files::open(&shell.resolve(name))?,
                    first,
                    last.saturating_sub(first) + 1,
                    100_000,
                )?;
                found.push(Self::text(trimmed, &lines, text)?);
            } else if let Some(similar) = files::similar_name(&shell.resolve(trimmed))
                .filter(|similar| trimmed.contains('.') && similar.contains('.'))
            {
                return Err(Error::new(format!("there is no file {trimmed}")).hint(format!("did you mean {similar}?")));
            }
        }
        Ok(found)
    }
}

fn image_type(bytes: &[u8]) -> Option<&'static str> {
    let start = if bytes.starts_with(b"RIFF") { bytes.get(8..)? } else { bytes };
    IMAGES.iter().find(|(magic, _)| start.starts_with(magic)).map(|(_, media_type)| *media_type)
}

/// `10`, `10-20` or `L10-L20`.
fn range(text: &str) -> Option<(u64, u64)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let number = |text: &str| text.trim_start_matches('L').parse().ok();
    Some((number(first)?, number(last)?))
}
