//! Where files are kept.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use crate::contract::{Context, Error, Result};

/// None of these folders need exist yet: whoever first writes to one makes it with `host::private`.
#[derive(Debug, Clone)]
pub struct Paths {
    pub config: PathBuf,
    pub data: PathBuf,
    /// Safe to delete at any time.
    pub cache: PathBuf,
}

impl Paths {
    pub fn find() -> Result<Self> {
        if let Some(home) = std::env::var_os("ODS_HOME").filter(|home| !home.is_empty()) {
            let home = std::path::absolute(home).context("cannot resolve ODS_HOME")?;
            return Ok(Self { data: home.join("data"), cache: home.join("cache"), config: home });
        }
        let base = etcetera::choose_base_strategy()
            .map_err(|_| Error::new("cannot find your home folder").hint("set HOME or ODS_HOME"))?;
        Ok(Self {
            config: base.config_dir().join("ods"),
            data: base.data_dir().join("ods"),
            cache: base.cache_dir().join("ods"),
        })
    }

    pub fn keys_file(&self) -> PathBuf {
        self.config.join("keys")
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }
}
