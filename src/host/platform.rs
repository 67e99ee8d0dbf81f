//! The user's own shell and the flavour of the basic tools, which decide what a valid command is.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::process;
use crate::contract::{Context, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Userland {
    Gnu,
    Bsd,
    BusyBox,
}

impl Userland {
    /// Judged by where `sed` leads, which needs no process.
    pub fn detect() -> Self {
        let sed = which::which("sed").ok().and_then(|sed| sed.canonicalize().ok()).unwrap_or_default();
        if sed.ends_with("busybox") {
            Self::BusyBox
        } else if cfg!(target_os = "linux") || sed.ends_with("gsed") {
            Self::Gnu
        } else {
            Self::Bsd
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gnu => "GNU",
            Self::Bsd => "BSD",
            Self::BusyBox => "BusyBox",
        }
    }
}

#[derive(Debug, Clone)]
pub struct UserShell {
    /// `bash`, `zsh`, `fish` or `sh`.
    pub name: &'static str,
    pub program: PathBuf,
}

impl UserShell {
    /// The shell whose integration called us, else the login shell. Other shells' users get bash commands.
    pub fn detect() -> Self {
        let named = ["_ODS_SHELL", "SHELL"].iter().filter_map(std::env::var_os).map(PathBuf::from);
        let known = |program: PathBuf| {
            let name = ["bash", "zsh", "fish"].into_iter().find(|name| program.ends_with(name))?;
            Some(Self { name, program: which::which(program).ok()? })
        };
        named.chain(["bash".into()]).find_map(known).unwrap_or(Self { name: "sh", program: "/bin/sh".into() })
    }

    fn command(&self, script: &str) -> Command {
        let mut shell = process::command(&self.program);
        shell.args(["-c", script]);
        shell
    }

    /// fish would otherwise write its variables and history as it starts, which a confined command may not.
    pub fn quiet_start(&self) -> &'static [&'static str] {
        if self.name == "fish" { &["--no-config"] } else { &[] }
    }

    /// The shell's own complaint about a script's syntax. Nothing is run.
    pub fn syntax_error(&self, script: &str) -> Result<Option<String>> {
        let mut shell = process::command(&self.program);
        if self.name == "bash" {
            shell.args(["-O", "extglob"]);
        }
        let checked = shell.args(["-n", "-c", script]).output().context(format_args!("cannot start {}", self.name))?;
        let complaint = String::from_utf8_lossy(&checked.stderr).lines().next().unwrap_or_default().to_owned();
        // fish 3 complains but exits with 0.
        Ok((!checked.status.success() || self.name == "fish" && complaint.starts_with("fish:")).then_some(complaint))
    }

    /// Whether `name` is a program, a builtin, or one of the user's aliases and functions.
    pub fn knows(&self, name: &str) -> bool {
        let users = std::env::var("_ODS_NAMES").unwrap_or_default();
        let ask_shell = || {
            let mut shell =
                if self.name == "fish" { self.command("type -q -- $argv[1]") } else { self.command("type -- \"$0\"") };
            shell.arg(name).output().is_ok_and(|answer| answer.status.success())
        };
        which::which(name).is_ok() || users.split_whitespace().any(|known| known == name) || ask_shell()
    }
}

/// The installed program that a missing one is probably a slip for.
pub fn similar_program(name: &str) -> Option<String> {
    let path = std::env::var_os("PATH")?;
    let entries = std::env::split_paths(&path).flat_map(|folder| Path::read_dir(&folder)).flatten().flatten();
    super::words::nearest(name, entries.filter_map(|entry| entry.file_name().into_string().ok()))
}
