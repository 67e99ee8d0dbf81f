//! The embedding model's files: fetched once, verified, and laid out where fastembed looks for them.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use candle_core::{DType, Device, Tensor, safetensors};
use serde_json::Value;

use super::vectors::DIMENSIONS;
use crate::contract::{Context, Event, Frontend, Result};
use crate::host::{blocking, hub, net, private};

pub const REPOSITORY: &str = "sentence-transformers/all-MiniLM-L6-v2";
const COMMIT: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
/// Each file's name, size and SHA-256.
const FILES: [(&str, u64, &str); 3] = [
    ("config.json", 612, "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"),
    ("tokenizer.json", 466_247, "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
    ("model.safetensors", 90_868_376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"),
];
const LAYERS: usize = 6;

#[derive(Clone)]
pub struct Model {
    /// In the layout of a Hugging Face cache.
    pub folder: PathBuf,
}

impl Model {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn is_installed(&self) -> bool {
        self.reference().exists() && FILES.iter().all(|(file, ..)| self.snapshot().join(file).exists())
    }

    pub async fn install(&self, silence: Duration, frontend: &dyn Frontend) -> Result<()> {
        let lock = super::lock(&self.folder, "model", frontend).await?;
        if self.is_installed() {
            return Ok(());
        }
        let hub = net::origin(&hub::address()?);
        frontend.show(Event::notice(format!(
            "downloading the embedding model, once ({REPOSITORY}, 91 MB, from {hub}); your documents stay here"
        )))?;
        for (file, bytes, sha256) in FILES {
            let (remote, path) = (hub::Remote { repository: REPOSITORY, commit: COMMIT, file }, self.folder.join(file));
            if !path.metadata().is_ok_and(|file| file.len() == bytes) {
                remote.download(&path, bytes, silence, frontend).await?;
            }
            if crate::host::hash::of_reader(fs::File::open(&path)?)? != sha256 {
                return Err(hub::discard(file, &path));
            }
        }
        let model = self.clone();
        blocking(move || model.assemble().inspect(|()| drop(lock))).await
    }

    fn assemble(&self) -> Result<()> {
        let [config, tokenizer, weights] = FILES.map(|(file, ..)| (self.folder.join(file), self.snapshot().join(file)));
        let mut settings: Value = serde_json::from_slice(&fs::read(&config.0)?).context("bad model settings")?;
        settings["num_hidden_layers"] = (LAYERS + 1).into();
        private::replace(&config.1, settings.to_string().as_bytes())?;
        private::replace(&tokenizer.1, &fs::read(&tokenizer.0)?)?;
        let draft = self.folder.join("draft");
        safetensors::load(&weights.0, &Device::Cpu)
            .and_then(with_averaging_layer)
            .and_then(|tensors| safetensors::save(&tensors, &draft))
            .context("cannot prepare the embedding model")?;
        fs::File::open(&draft)?.sync_data()?;
        fs::rename(&draft, &weights.1)?;
        private::replace(&self.reference(), COMMIT.as_bytes())?;
        [config.0, tokenizer.0, weights.0].iter().try_for_each(|download| Ok(fs::remove_file(download)?))
    }

    fn repository(&self) -> PathBuf {
        self.folder.join(format!("models--{}", REPOSITORY.replace('/', "--")))
    }

    fn reference(&self) -> PathBuf {
        self.repository().join("refs/main")
    }

    fn snapshot(&self) -> PathBuf {
        self.repository().join("snapshots").join(COMMIT)
    }
}

/// This model's vector is the mean over all tokens, but fastembed's BERT gives the first token alone. One more layer
/// makes them the same: with queries and keys of zero it attends to all tokens equally, and it amplifies their mean
/// until the token's own state no longer counts.
fn with_averaging_layer(mut tensors: HashMap<String, Tensor>) -> candle_core::Result<HashMap<String, Tensor>> {
    const GAIN: f64 = 10_000.0;
    let identity = Tensor::eye(DIMENSIONS, DType::F32, &Device::Cpu)?;
    for (name, like) in tensors.clone() {
        let Some(part) = name.strip_prefix("encoder.layer.0.") else { continue };
        let tensor = match part {
            "attention.self.value.weight" => identity.clone(),
            "attention.output.dense.weight" => (&identity * GAIN)?,
            _ if part.ends_with("LayerNorm.weight") => like.ones_like()?,
            _ => like.zeros_like()?,
        };
        tensors.insert(format!("encoder.layer.{LAYERS}.{part}"), tensor);
    }
    Ok(tensors)
}
