//! How near in meaning some short texts are to a query, for choosing among tools.

use std::collections::HashMap;
use std::time::Duration;

use super::Knowledge;
use super::embedder::Embedder;
use super::vectors::{Vectors, key_of};
use crate::contract::{Frontend, Result};
use crate::host::blocking;

impl Knowledge {
    pub async fn install_model(&self, silence: Duration, frontend: &dyn Frontend) -> Result<()> {
        self.model.install(silence, frontend).await
    }

    /// A cosine for each text. Each is embedded once, and kept beside the model.
    pub async fn closeness(&self, texts: Vec<String>, query: String, frontend: &dyn Frontend) -> Result<Vec<f32>> {
        let (model, lock) = (self.model.clone(), super::lock(&self.model.folder, "tools", frontend).await?);
        blocking(move || {
            let (vectors, mut embedder) = (Vectors::at(model.folder.join("tools")), Embedder::start(&model)?);
            let held = vectors.keys()?;
            let missing: Vec<_> = texts.iter().filter(|text| !held.contains(&key_of(text))).collect();
            for batch in missing.chunks(Embedder::batch(100)) {
                let embedded = embedder.embed(&batch.iter().map(|text| text.as_str()).collect::<Vec<_>>())?;
                vectors.append(batch.iter().map(|text| key_of(text)).zip(embedded))?;
            }
            drop(lock);
            let near = vectors.near(&embedder.embed(&[&query])?.concat(), -1.0)?;
            let cosines: HashMap<_, _> = near.into_iter().map(|(cosine, key)| (key, cosine)).collect();
            Ok(texts.iter().map(|text| cosines.get(&key_of(text)).copied().unwrap_or_default()).collect())
        })
        .await
    }
}
