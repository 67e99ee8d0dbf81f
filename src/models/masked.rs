//! Hides secrets from a model that is not on this machine.

use std::sync::Arc;

use async_trait::async_trait;

use crate::contract::{ChunkStream, Model, ModelInfo, Request, Result};
use crate::host::secrets;

pub fn wrap(model: Arc<dyn Model>) -> Arc<dyn Model> {
    if model.info().hosted { Arc::new(Masked(model)) } else { model }
}

struct Masked(Arc<dyn Model>);

#[async_trait]
impl Model for Masked {
    fn info(&self) -> &ModelInfo {
        self.0.info()
    }

    async fn chat(&self, mut request: Request) -> Result<ChunkStream> {
        for message in &mut request.messages {
            secrets::mask_in_place(&mut message.text);
            message.calls.iter_mut().chain(&mut message.answers).for_each(|call| secrets::mask_json(&mut call.args));
        }
        self.0.chat(request).await
    }
}
