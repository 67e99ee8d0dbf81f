//! A scratch machine: its own home, work folder, environment and model server.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Run, Server};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:/opt/homebrew/bin";

/// Root ignores file permissions and could do real harm, so under root everything runs as `nobody`.
pub(super) fn unprivileged_id() -> Option<u32> {
    rustix::process::geteuid().is_root().then_some(65534)
}

pub struct World {
    /// Where `OLLAMA_HOST` points.
    pub server: Server,
    /// `HOME`.
    pub home: PathBuf,
    /// `ODS_HOME`.
    pub ods_home: PathBuf,
    /// Where programs start, and what relative paths are relative to.
    pub work: PathBuf,
    /// First on `PATH`; holds `ods`.
    pub bin: PathBuf,
    environment: BTreeMap<OsString, OsString>,
    root: TempDir,
}

impl World {
    pub fn new() -> Self {
        // Not TMPDIR: it may be closed to `nobody`, and on macOS it is too long for a socket's path.
        let root = tempfile::Builder::new().prefix("ods-test-").tempdir_in("/tmp").unwrap();
        let top = root.path().canonicalize().unwrap();
        hand_over(&top);
        let mut world = Self {
            server: Server::start(),
            home: top.join("home"),
            ods_home: top.join("ods"),
            work: top.join("work"),
            bin: top.join("bin"),
            environment: BTreeMap::new(),
            root,
        };
        for (name, folder) in [("HOME", "home"), ("ODS_HOME", "ods"), ("PWD", "work"), ("TMPDIR", "tmp")] {
            world.set_env(name, world.mkdir(top.join(folder)));
        }
        world.set_env("PATH", format!("{}:{SYSTEM_PATH}", world.bin.display()));
        world.set_env("OLLAMA_HOST", world.server.address());
        world.set_env("SHELL", "/bin/bash");
        world.set_env("TERM", "xterm-256color");
        world.set_env("LANG", if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" });
        world.link_program("ods", env!("CARGO_BIN_EXE_ods"));
        world
    }

    /// Sets a variable for everything started from now on.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.environment.insert(name.into(), value.as_ref().into());
    }

    pub fn unset_env(&mut self, name: &str) {
        self.environment.remove(OsStr::new(name));
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.work.join(path)
    }

    pub fn mkdir(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.path(path);
        if !path.exists() {
            self.mkdir(path.parent().unwrap());
            fs::create_dir(&path).unwrap();
            hand_over(&path);
        }
        path
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        self.mkdir(path.parent().unwrap());
        fs::write(&path, content).unwrap();
        hand_over(&path);
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).exists()
    }

    /// Writes the user's `config.toml`.
    pub fn config(&self, toml: &str) -> PathBuf {
        self.write(self.ods_home.join("config.toml"), toml)
    }

    /// Puts an `sh` script on `PATH`. An absolute `name` puts it there instead.
    pub fn script(&self, name: impl AsRef<Path>, body: &str) -> PathBuf {
        let source = self.write(self.root.path().join("script"), format!("#!/bin/sh\n{body}\n"));
        let path = self.bin.join(name);
        self.mkdir(path.parent().unwrap());
        copy_program(&source, &path);
        hand_over(&path);
        path
    }

    /// Puts an existing program on `PATH`, even one in a folder that `nobody` cannot enter.
    pub fn link_program(&self, name: &str, program: impl AsRef<Path>) {
        let link = self.mkdir(&self.bin).join(name);
        if unprivileged_id().is_none() {
            symlink(program, link).unwrap();
        } else if fs::metadata(&program).unwrap().permissions().mode() & 0o005 != 0o005
            || fs::hard_link(&program, &link).is_err()
        {
            copy_program(program.as_ref(), &link);
        }
    }

    pub fn ods(&self, args: &[&str]) -> Run {
        self.program(self.bin.join("ods"), args)
    }

    /// A bash command line, for pipes and redirections.
    pub fn sh(&self, line: &str) -> Run {
        self.program("bash", &["-c", line])
    }

    pub fn program(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Run {
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(&self.environment).current_dir(&self.work);
        if let Some(id) = unprivileged_id() {
            command.uid(id).gid(id);
        }
        // SAFETY: only async-signal-safe system calls run between fork and exec.
        unsafe {
            command.pre_exec(|| {
                // A test run started in the background inherits these as ignored.
                for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP] {
                    libc::signal(signal, libc::SIG_DFL);
                }
                // Leaves the developer's terminal, so that `/dev/tty` does not open.
                rustix::process::setsid()?;
                Ok(())
            });
        }
        Run::new(command)
    }
}

pub(super) fn hand_over(path: &Path) {
    lchown(path, unprivileged_id(), unprivileged_id()).unwrap();
}

/// Copies in another process: a file open for writing here would leak into other tests' forks and be "busy".
fn copy_program(from: &Path, to: &Path) {
    fs::remove_file(to).ok();
    assert!(Command::new("cp").arg(from).arg(to).status().unwrap().success());
    fs::set_permissions(to, fs::Permissions::from_mode(0o755)).unwrap();
}
