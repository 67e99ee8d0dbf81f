//! Tool calls as text. Models without tool support are taught to write them, and calls that any model writes into
//! its reply are recognised, so the agent sees one kind of call.

mod parse;
mod spell;
mod watch;

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::StreamExt;

use crate::contract::{Chunk, ChunkStream, Model, ModelInfo, Request, Result, Stop, Usage};
pub use spell::spell_out;
use watch::Watch;

pub fn wrap(model: Arc<dyn Model>) -> Arc<dyn Model> {
    Arc::new(TextCalls(model))
}

struct TextCalls(Arc<dyn Model>);

#[async_trait]
impl Model for TextCalls {
    fn info(&self) -> &ModelInfo {
        self.0.info()
    }

    async fn chat(&self, mut request: Request) -> Result<ChunkStream> {
        let mut watch = Watch::new(request.tools.clone());
        let watching = !request.tools.is_empty();
        super::images::move_out_of_results(&mut request.messages);
        if !self.info().tools {
            spell_out(&mut request);
        }
        let mut chunks = self.0.chat(request).await?;
        if !watching {
            return Ok(chunks);
        }
        Ok(Box::pin(async_stream::stream! {
            let last = loop {
                match chunks.next().await {
                    Some(Ok(Chunk::Text(text))) => {
                        let prose = watch.push(&text);
                        if !prose.is_empty() {
                            yield Ok(Chunk::Text(prose));
                        }
                        // What a model writes after its call is a result that it made up.
                        if watch.ran_past_a_call() {
                            break Ok(Chunk::Done(Stop::Finished, Usage::default()));
                        }
                    }
                    Some(last @ (Ok(Chunk::Done(..)) | Err(_))) => break last,
                    Some(other) => yield other,
                    None => return,
                }
            };
            // A call that was cut short must not run.
            for chunk in watch.finish(matches!(last, Ok(Chunk::Done(Stop::Finished, _)))) {
                yield Ok(chunk);
            }
            yield last;
        }))
    }
}
