//! What one command leaves for the next, and how bash is made to load and save it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use similar::DiffOp;

use crate::contract::{Context, Result};
use crate::host::job::Ending;

const LARGEST: u64 = 16 << 20;

/// One line, so that bash numbers the command's own lines from 1. The state is loaded outside any function, where
/// `declare` makes globals.
const SCRIPT: &str = r#". "$1/enter" "$1"; set --; . "$__ods_folder/before" 2>/dev/null; eval "$__ods_command"; { __ods_save; } 2>/dev/null"#;

/// Nobody is there to quit a pager or an editor.
const UNATTENDED: [(&str, &str); 7] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("TERM", "dumb"),
];

#[derive(Clone, Default)]
pub struct State {
    pub folder: PathBuf,
    /// Bash that restores everything else; empty before the first command.
    script: Vec<u8>,
}

impl State {
    pub fn in_folder(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    pub fn is_fresh(&self) -> bool {
        self.script.is_empty()
    }

    /// Sets `bash` up to run `text` in this state, and to save the next one in `scratch`.
    pub fn fill(&self, bash: &mut Command, text: &str, scratch: &Path) -> Result<()> {
        // An earlier attempt at the command could have left links under these names.
        ["enter", "command", "before", "after", "names"]
            .iter()
            .for_each(|name| _ = fs::remove_file(scratch.join(name)));
        [("enter", include_bytes!("enter.bash").as_slice()), ("command", text.as_bytes()), ("before", &self.script)]
            .iter()
            .try_for_each(|(name, content)| {
                std::io::Write::write_all(&mut fs::File::create_new(scratch.join(name))?, content)
            })
            .context("cannot write to the temporary folder")?;
        if self.is_fresh() {
            bash.envs(UNATTENDED).env_remove("BASH_ENV");
        } else {
            bash.env_clear();
        }
        bash.args(["--norc", "-c", SCRIPT, "bash"]).arg(scratch);
        Ok(())
    }

    /// `None` if the shell never got to save it, as after `exec` or a kill.
    pub fn saved(scratch: &Path, ending: Ending) -> Option<Self> {
        let path = scratch.join("after");
        path.symlink_metadata()
            .ok()
            .filter(|file| ending != Ending::TimedOut && file.is_file() && file.len() < LARGEST)?;
        let saved = fs::read(path).ok()?;
        let (folder, script) = saved.strip_suffix(b"\0")?.split_once_str("\0")?;
        Some(Self { folder: OsStr::from_bytes(folder).into(), script: script.to_vec() })
    }

    /// With a clone's path put back to the real one.
    pub fn moved(self, paths: Option<&(PathBuf, PathBuf)>) -> Self {
        let Some((staged, real)) = paths else { return self };
        let folder = self
            .folder
            .strip_prefix(staged)
            .map_or(self.folder.clone(), |inner| real.join(inner).components().collect());
        Self { folder, script: self.script.replace(staged.as_os_str().as_bytes(), real.as_os_str().as_bytes()) }
    }

    /// The lines of bash by which this state differs from an earlier one.
    pub fn since(&self, earlier: &Self) -> String {
        let (old, new) = (earlier.script.to_str_lossy(), self.script.to_str_lossy());
        let [old, new] =
            [&old, &new].map(|script| script.lines().filter(|line| !is_previous_folder(line)).collect::<Vec<_>>());
        let mut lines =
            Vec::from_iter((self.folder != earlier.folder).then(|| format!("cd {}", self.folder.display())));
        for step in similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new) {
            match step {
                DiffOp::Equal { .. } => {}
                DiffOp::Delete { .. } if self.is_fresh() => {}
                DiffOp::Delete { .. } => {
                    lines.extend(
                        old[step.old_range()]
                            .iter()
                            .map(|line| format!("without {}", line.split('=').next().unwrap_or(line))),
                    );
                }
                _ => lines.extend(new[step.new_range()].iter().map(|line| (*line).to_owned())),
            }
        }
        lines.join("\n")
    }
}

/// Only as bash itself writes it, so that nothing can hide on the line.
fn is_previous_folder(line: &str) -> bool {
    let value = line.strip_prefix("declare -x OLDPWD").or(line.strip_prefix("declare -- OLDPWD"));
    value.is_some_and(|value| {
        value.is_empty()
            || value
                .strip_prefix("=\"")
                .and_then(|value| value.strip_suffix('"'))
                .is_some_and(|path| !path.contains(['"', '$', '`', '\\']))
    })
}
