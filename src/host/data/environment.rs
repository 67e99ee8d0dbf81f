//! The Python environment that the kernel runs in, built with uv outside the sandbox.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::contract::{Context, Error, Event, Frontend, Need, Result};
use crate::host::job::{Digested, Ending, Job};
use crate::host::{private, sandbox};

const BASE: [&str; 11] = [
    "pandas>=2.2",
    "polars",
    "duckdb>=1.2",
    "pyarrow",
    "scipy",
    "scikit-learn",
    "statsmodels",
    "matplotlib",
    "python-calamine",
    "openpyxl",
    "pytz",
];
const EXTRAS: [(&str, &[&str]); 3] = [
    ("boosting", &["xgboost", "lightgbm", "catboost", "optuna"]),
    ("deep-learning", &["torch", "transformers", "sentence-transformers"]),
    ("finance", &["yfinance", "arch", "quantstats"]),
];

#[derive(Clone)]
pub struct Environment {
    folder: PathBuf,
    users: Option<PathBuf>,
}

impl Environment {
    pub fn new(data: &Path, users: Option<PathBuf>) -> Self {
        Self { folder: data.join("python"), users }
    }

    pub fn python(&self) -> PathBuf {
        self.users.clone().unwrap_or_else(|| self.folder.join("env/bin/python"))
    }

    pub fn font_cache(&self) -> PathBuf {
        self.folder.join("fonts")
    }

    pub fn is_ready(&self) -> bool {
        self.users.is_some() || self.font_cache().exists() && self.python().exists()
    }

    /// An interrupted build starts again, from uv's cache.
    pub async fn ensure(&self, frontend: &dyn Frontend) -> Result<()> {
        if self.is_ready() {
            return Ok(());
        }
        private::create_folder(&self.folder)?;
        let lock = std::fs::File::create(self.folder.join("lock"))?;
        let _lock = crate::host::blocking(move || Ok(lock.lock().map(|()| lock)?)).await?;
        if self.is_ready() {
            return Ok(());
        }
        frontend.show(Event::notice(format!("building a Python environment in {}, once", self.folder.display())))?;
        let step = |done: usize| {
            frontend.show(Event::Progress {
                label: "installing packages".into(),
                done: done as u64,
                total: BASE.len() as u64 + 1,
            })
        };
        step(0)?;
        let (uv, env) = (self.uv(frontend).await?, self.folder.join("env"));
        run(
            &uv,
            ["venv", "--clear", "--no-project", "--python", ">=3.10"].map(OsStr::new).iter().chain([&env.as_os_str()]),
            frontend,
        )
        .await?;
        for done in 1..=BASE.len() {
            // Each step names the earlier packages too, so that the versions suit them all.
            self.add(&uv, &BASE[..done], done == BASE.len(), frontend).await?;
            step(done)?;
        }
        let draft = self.folder.join("fonts-draft");
        let fonts = "import os, sys; os.environ['MPLCONFIGDIR'] = sys.argv[1]; import matplotlib.font_manager";
        run(&self.python(), [OsStr::new("-c"), fonts.as_ref(), draft.as_os_str()], frontend).await?;
        let _ = std::fs::remove_dir_all(self.font_cache());
        Ok(std::fs::rename(draft, self.font_cache())?)
    }

    /// The packages that `names` stand for. Only names and versions are taken, not addresses or options.
    pub fn packages(names: &[String]) -> Result<Vec<&str>> {
        let is_plain = |name: &str| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.[],<>=!~*".contains(c))
        };
        let expand = |name| match EXTRAS.iter().find(|extra| extra.0 == name) {
            Some((_, packages)) => Ok(packages.to_vec()),
            None if is_plain(name) => Ok(vec![name]),
            None => Err(Error::usage(format!("{name:?} is not a package's name"))
                .hint("give a name such as seaborn, or an extra: boosting, deep-learning, finance")),
        };
        Ok(names.iter().map(String::as_str).map(expand).collect::<Result<Vec<_>>>()?.concat())
    }

    pub async fn install(&self, names: &[String], frontend: &dyn Frontend) -> Result<()> {
        let packages = Self::packages(names)?;
        self.ensure(frontend).await?;
        frontend.show(Event::waiting(format!("installing {}", packages.join(", "))))?;
        self.add(&self.uv(frontend).await?, &packages, true, frontend).await
    }

    /// The kernel cannot write bytecode, and would compile every module at every start.
    async fn add(&self, uv: &Path, packages: &[&str], compile: bool, frontend: &dyn Frontend) -> Result<()> {
        let python = self.python();
        let options = ["pip", "install"]
            .into_iter()
            .chain(compile.then_some("--compile-bytecode"))
            .chain(["--python"])
            .map(OsStr::new);
        run(uv, options.chain([python.as_os_str()]).chain(packages.iter().map(OsStr::new)), frontend).await
    }

    /// The user's, or else one from its makers' Python package.
    async fn uv(&self, frontend: &dyn Frontend) -> Result<PathBuf> {
        let (home, own) = (self.folder.join("uv"), self.folder.join("uv/bin/uv"));
        if let Some(found) = which::which("uv").ok().or(own.exists().then(|| own.clone())) {
            return Ok(found);
        }
        let fetch = async {
            run("python3".as_ref(), [OsStr::new("-m"), "venv".as_ref(), home.as_os_str()], frontend).await?;
            run(&home.join("bin/pip"), ["install", "--quiet", "uv"], frontend).await
        };
        fetch
            .await
            .map(|()| own)
            .map_err(|error| error.hint("install uv, or set data.python to a Python that has pandas and duckdb"))
    }
}

async fn run(program: &Path, args: impl IntoIterator<Item = impl AsRef<OsStr>>, frontend: &dyn Frontend) -> Result<()> {
    let args: Vec<_> = args.into_iter().map(|arg| arg.as_ref().to_owned()).collect();
    let text = format!("{} {}", program.display(), args.join(" ".as_ref()).display());
    if crate::host::privacy::is_offline() {
        return Err(Error::new("ods is offline, and the Python environment needs a download")
            .hint("leave offline mode for this, or set data.python to a Python that has the packages"));
    }
    let (mut command, mut sink) =
        (sandbox::released(program.as_os_str(), &text, &Need::Network)?, Digested::new("error"));
    // From the root, so that no project's settings choose where packages come from.
    command.args(args).current_dir("/");
    let job = Job::start(command, &mut sink).context(format_args!("cannot start {}", program.display()))?;
    match job.finish(Duration::from_secs(3600), &mut sink, frontend).await?.ending {
        Ending::Status(0) => Ok(()),
        _ => Err(Error::new(format!("{text} failed:\n{}", sink.render(200).trim_end()))),
    }
}
