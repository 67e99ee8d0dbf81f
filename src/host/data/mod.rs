//! The data-science executor: a Python environment, and a warm kernel in the sandbox. The Python side, in
//! `python/`, also holds the loader that reads files as people save them.

mod environment;
mod kernel;
mod numbers;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use environment::Environment;
use kernel::Kernel;
pub use kernel::Reply;
pub use numbers::unprinted;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sandbox::Sandbox;
use super::{machine, private};
use crate::contract::{Context, Declared, Effect, Error, Event, Frontend, Need, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DataOptions {
    /// The user's own interpreter, in place of the environment that `ods` builds.
    pub python: Option<PathBuf>,
    /// Seconds.
    pub timeout: u64,
    /// Half of the machine's memory, if not set.
    pub megabytes: Option<u64>,
    pub gpu: bool,
    pub day_first: Option<bool>,
    pub decimal: Option<char>,
}

impl Default for DataOptions {
    fn default() -> Self {
        Self { python: None, timeout: 1800, megabytes: None, gpu: false, day_first: None, decimal: None }
    }
}

/// One table of a file.
#[derive(Debug, Clone, Deserialize)]
pub struct Table {
    pub name: String,
    pub profile: String,
    /// Python that makes it a view of the DuckDB connection `db`.
    pub code: String,
}

/// A kernel that starts when it is first used, and again after a crash.
pub struct Lab {
    pub environment: Environment,
    pub options: DataOptions,
    /// The one folder that code can write.
    pub output: PathBuf,
    /// Where relative paths start.
    folder: std::sync::Mutex<PathBuf>,
    sandbox: Arc<Sandbox>,
    kernel: tokio::sync::Mutex<Option<Kernel>>,
    /// The files to open again in a new kernel.
    opened: std::sync::Mutex<Vec<PathBuf>>,
}

/// By its name. JSON is left out, as most such files are settings.
pub fn is_data_file(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    "csv tsv xlsx xlsm xls ods parquet feather arrow jsonl ndjson sqlite sqlite3 db"
        .split(' ')
        .any(|known| known == ending)
}

impl Lab {
    pub fn new(data: &Path, options: DataOptions, sandbox: Arc<Sandbox>, folder: PathBuf, output: PathBuf) -> Self {
        let environment = Environment::new(data, options.python.clone());
        Self {
            environment,
            options,
            output,
            folder: folder.into(),
            sandbox,
            kernel: Default::default(),
            opened: Default::default(),
        }
    }

    pub fn move_to(&self, folder: PathBuf) {
        *self.folder.lock().unwrap() = folder;
    }

    fn folder(&self) -> PathBuf {
        self.folder.lock().unwrap().clone()
    }

    /// Why code would run unconfined, if it would.
    pub fn unconfined(&self) -> Option<Need> {
        match self.options.gpu {
            true => Some(Need::Unrehearsable("runs Python outside the sandbox, to reach the GPU".into())),
            false => (!self.sandbox.is_available()).then(|| Need::NoSandbox("none works here".into())),
        }
    }

    /// What running `code` would take the user's leave for.
    pub fn effects(&self, code: &str) -> Vec<Effect> {
        let what = "downloads a Python environment for data work, once (about 300 MB)".into();
        let build =
            (!self.environment.is_ready()).then(|| Declared { what, asks: true, network: true, ..Declared::default() });
        let need = self.unconfined().map(|need| Effect::Unconfined {
            need,
            destructive: code.contains("remove") || code.contains("rmtree"),
            inherits: String::new(),
        });
        build.map(Effect::Declared).into_iter().chain(need).collect()
    }

    pub async fn describe(&self, path: &Path, frontend: &dyn Frontend) -> Result<Vec<Table>> {
        super::files::open(path)?;
        let reply = self.request("describe", &path.to_string_lossy(), "", frontend).await?;
        if let Some(error) = reply.error {
            let cause = error.lines().filter(|line| !line.trim().is_empty()).take(4).collect::<Vec<_>>().join(" ");
            return Err(Error::new(format!(
                "cannot read {}: {}",
                path.display(),
                cause.trim_start_matches("ValueError: ")
            )));
        }
        self.opened.lock().unwrap().push(self.folder().join(path));
        serde_json::from_value(reply.value).context("the kernel's description is garbled")
    }

    /// Dropping the future interrupts the code, and keeps its variables.
    pub async fn request(&self, op: &str, text: &str, question: &str, frontend: &dyn Frontend) -> Result<Reply> {
        let (mut slot, timeout) = (self.kernel.lock().await, Duration::from_secs(self.options.timeout));
        if let Some(kernel) = slot.as_mut()
            && !kernel.settle().await
        {
            *slot = None;
            frontend
                .show(Event::notice("the kernel would not stop, so it was restarted and its variables are gone"))?;
        }
        let kernel = match &mut *slot {
            Some(kernel) => kernel,
            None => slot.insert(self.start(timeout, frontend).await?),
        };
        let request = json!({"op": op, "text": text, "question": question, "folder": self.folder().to_str()});
        kernel.ask(request, timeout).await.inspect_err(|_| *slot = None)
    }

    /// The next request gets a new kernel, with no table open.
    pub async fn restart(&self) {
        *self.kernel.lock().await = None;
        self.opened.lock().unwrap().clear();
    }

    async fn start(&self, timeout: Duration, frontend: &dyn Frontend) -> Result<Kernel> {
        self.environment.ensure(frontend).await?;
        private::create_folder(&self.output)?;
        let megabytes = self.options.megabytes.map_or_else(machine::megabytes_for_code, Ok)?;
        let settings: Value = json!({"output": self.output, "megabytes": megabytes, "day_first": self.options.day_first, "decimal": self.options.decimal});
        let mut kernel = Kernel::start(self, &settings, megabytes)?;
        let opened = self.opened.lock().unwrap().clone();
        for path in opened {
            kernel.ask(json!({"op": "describe", "text": path}), timeout).await?;
        }
        Ok(kernel)
    }
}
