//! The project, and a candidate's files, packed for a service.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use bytesize::ByteSize;
use flate2::{Compression, write::GzEncoder};

use crate::contract::{Context, Error, Result};
use crate::host::credentials::Credentials;
use crate::host::sandbox::Experiment;

const LARGEST: u64 = 100 << 20;

pub struct Bundle {
    project: PathBuf,
    /// Within the project.
    files: Vec<PathBuf>,
    bytes: u64,
}

impl Bundle {
    /// Leaves out credentials, links, hidden files, and what `.gitignore` or `.odsignore` names.
    pub fn of(project: &Path, credentials: &Credentials) -> Result<Self> {
        let (mut files, mut bytes) = (Vec::new(), 0);
        let mut walk = ignore::WalkBuilder::new(project);
        walk.require_git(false).add_custom_ignore_filename(".odsignore").sort_by_file_name(Ord::cmp);
        for entry in walk.filter_entry(|entry| !crate::host::project::is_foreign(entry.path())).build().flatten() {
            if entry.file_type().is_some_and(|kind| kind.is_file()) && !credentials.holds(entry.path()) {
                bytes += entry.metadata().map_or(0, |file| file.len());
                files.extend(entry.path().strip_prefix(project).map(PathBuf::from));
            }
            if bytes > LARGEST {
                return Err(Error::new(format!("the project is over {}, too much to send", ByteSize(LARGEST)))
                    .hint("list its data in .odsignore, and give the data to the runner as evolve.data_volume"));
            }
        }
        Ok(Self { project: project.into(), files, bytes })
    }

    pub fn describe(&self) -> String {
        let mut tops: Vec<_> =
            self.files.iter().flat_map(|file| file.iter().next()).map(|top| top.to_string_lossy()).collect();
        tops.dedup();
        let more = if tops.len() > 20 { ", ..." } else { "" };
        tops.truncate(20);
        format!("{} files, {} ({}{more})", self.files.len(), ByteSize(self.bytes), tops.join(", "))
    }

    /// As a `.tar.gz`.
    pub fn pack(&self) -> Result<Vec<u8>> {
        let read = |path: &PathBuf| {
            std::fs::read(self.project.join(path)).context(format_args!("cannot read {}", path.display()))
        };
        pack(&self.project, self.files.iter().map(|path| Ok((path, read(path)?))))
    }
}

/// A candidate's files, as a `.tar.gz` in Base64.
pub fn patch(experiment: &Experiment) -> Result<String> {
    let files = experiment.files.iter().map(|(path, bytes)| Ok((path, bytes.clone())));
    Ok(base64::engine::general_purpose::STANDARD.encode(pack(&experiment.project, files)?))
}

fn pack<'a>(project: &Path, files: impl Iterator<Item = Result<(&'a PathBuf, Vec<u8>)>>) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for file in files {
        let ((path, bytes), mut header) = (file?, tar::Header::new_gnu());
        header.set_size(bytes.len() as u64);
        header.set_mode(project.join(path).metadata().map_or(0o644, |file| file.permissions().mode() & 0o777));
        header.set_mtime(1);
        archive.append_data(&mut header, path, bytes.as_slice())?;
    }
    Ok(archive.into_inner()?.finish()?)
}
