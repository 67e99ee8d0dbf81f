//! One Python process, and the exchange of JSON lines with it.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use super::Lab;
use crate::contract::{Context, Error, Result};
use crate::host::process;
use crate::host::sandbox::{self, Resident};

macro_rules! modules {
    ($($name:literal),*) => { [$((concat!($name, ".py"), include_str!(concat!("python/", $name, ".py")))),*] };
}
const MODULES: [(&str, &str); 11] = modules![
    "ods_kernel",
    "ods_data",
    "ods_links",
    "ods_examples",
    "ods_recipes",
    "ods_review",
    "ods_mend",
    "ods_profile",
    "ods_tables",
    "ods_cells",
    "ods_layout"
];
/// How long interrupted code has to stop.
const GRACE: Duration = Duration::from_secs(5);
/// The rest of the environment may hold keys.
const PASSED_ON: [&str; 7] =
    ["PATH", "HOME", "LANG", "TZ", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "CUDA_VISIBLE_DEVICES"];

#[derive(Debug, Clone, Default, Deserialize, serde::Serialize)]
#[serde(default)]
pub struct Reply {
    id: u64,
    pub output: String,
    pub error: Option<String>,
    pub plots: Vec<PathBuf>,
    pub value: Value,
}

pub struct Kernel {
    child: Child,
    group: Pid,
    replies: Lines<BufReader<ChildStdout>>,
    asked: u64,
    answered: u64,
    /// Its own code, and what it said if it could not start.
    home: tempfile::TempDir,
    output: PathBuf,
    _confinement: Option<Resident>,
}

impl Kernel {
    pub fn start(lab: &Lab, settings: &Value, megabytes: u64) -> Result<Self> {
        let home = tempfile::tempdir_in(lab.sandbox.temp()?)?;
        MODULES.iter().try_for_each(|(name, source)| std::fs::write(home.path().join(name), source))?;
        // Without its list of fonts, matplotlib spends seconds making one.
        for file in lab.environment.font_cache().read_dir().into_iter().flatten().flatten() {
            let _ = std::fs::copy(file.path(), home.path().join(file.file_name()));
        }
        let (python, folder) = (lab.environment.python(), lab.folder());
        let (mut command, confinement) = match lab.unconfined() {
            Some(need) => (sandbox::released(python.as_os_str(), "a Python kernel", &need)?, None),
            None => lab
                .sandbox
                .resident(python.as_os_str(), &folder, &lab.output)
                .map(|(command, resident)| (command, Some(resident)))?,
        };
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| PASSED_ON.iter().any(|passed| name == passed)));
        command.envs(["TMPDIR", "MPLCONFIGDIR", "XDG_CACHE_HOME", "SCIKIT_LEARN_DATA"].map(|name| (name, home.path())));
        command.envs([
            ("MPLBACKEND", "Agg"),
            ("PYTHONUTF8", "1"),
            ("PYTHONHASHSEED", "0"),
            ("JOBLIB_MULTIPROCESSING", "0"),
        ]);
        command.args(["-B", "-u"]).arg(home.path().join(MODULES[0].0)).arg(settings.to_string()).current_dir(folder);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(home.path().join("log"))?)
            .process_group(0);
        process::limit_memory(&mut command, megabytes);
        let mut child = tokio::process::Command::from(command)
            .spawn()
            .context(format_args!("cannot start {}", python.display()))?;
        let group = child
            .id()
            .and_then(|pid| Pid::from_raw(pid as i32))
            .ok_or_else(|| Error::new("the kernel ended at once"))?;
        let replies = BufReader::new(child.stdout.take().expect("stdout is piped")).lines();
        Ok(Self {
            child,
            group,
            replies,
            asked: 0,
            answered: 0,
            home,
            output: lab.output.clone(),
            _confinement: confinement,
        })
    }

    /// An error means that the kernel is lost.
    pub async fn ask(&mut self, mut request: Value, timeout: Duration) -> Result<Reply> {
        self.asked += 1;
        request["id"] = self.asked.into();
        // If the kernel has ended, reading says why.
        let _ = self.child.stdin.as_mut().expect("stdin is piped").write_all(format!("{request}\n").as_bytes()).await;
        let interrupt = Interrupt(self.group);
        if let Ok(reply) = tokio::time::timeout(timeout, self.receive()).await {
            std::mem::forget(interrupt);
            return reply;
        }
        drop(interrupt);
        let stopped = format!("stopped after {} s", timeout.as_secs());
        let reply = tokio::time::timeout(GRACE, self.receive()).await;
        let reply = reply.map_err(|_| {
            Error::new(format!("the code was {stopped}; the kernel restarts, and its variables are gone"))
        })??;
        Ok(Reply { error: Some(format!("{stopped}; the variables are kept")), ..reply })
    }

    /// Waits out an interrupted request. False if the kernel does not come back from it.
    pub async fn settle(&mut self) -> bool {
        self.answered == self.asked || matches!(tokio::time::timeout(GRACE, self.receive()).await, Ok(Ok(_)))
    }

    async fn receive(&mut self) -> Result<Reply> {
        while let Some(line) = self.replies.next_line().await? {
            if let Some(mut reply) = serde_json::from_str::<Reply>(&line).ok().filter(|reply| reply.id == self.asked) {
                // The code could name any file here, which ods would then open for it.
                let output = crate::host::changes::real_path(&self.output);
                reply.plots.retain(|plot| plot.is_file() && crate::host::changes::real_path(plot).starts_with(&output));
                self.answered = reply.id;
                return Ok(reply);
            }
        }
        let _ = kill_process_group(self.group, Signal::KILL);
        let status = self.child.wait().await?;
        let log = std::fs::read_to_string(self.home.path().join("log")).unwrap_or_default();
        Err(match log.lines().last().filter(|_| self.answered == 0) {
            Some(cause) => Error::new(format!("the Python kernel cannot start: {cause}"))
                .hint("run \"ods data setup\", or check data.python"),
            None => {
                Error::new(format!("the Python kernel crashed ({status}); it restarts, and its variables are gone"))
                    .hint("if it ran out of memory, use sql or raise data.megabytes")
            }
        })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        if self.child.id().is_some() {
            let _ = kill_process_group(self.group, Signal::KILL);
        }
    }
}

struct Interrupt(Pid);

impl Drop for Interrupt {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::INT);
    }
}
