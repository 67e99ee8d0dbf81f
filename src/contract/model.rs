//! What a model is to the rest of the program: a request in, a stream of chunks out.

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use serde::Serialize;

use super::{Event, Frontend, Message, Result, ToolCall, ToolSpec};

#[async_trait]
pub trait Model: Send + Sync {
    fn info(&self) -> &ModelInfo;

    /// The stream ends with `Chunk::Done` or an error. Dropping it stops the generation.
    async fn chat(&self, request: Request) -> Result<ChunkStream>;
}

pub type ChunkStream = BoxStream<'static, Result<Chunk>>;

#[derive(Debug, Clone, Serialize)]
pub struct ModelInfo {
    /// As the user would pass it to `-m`.
    pub name: String,
    /// Tokens that prompt and reply may use together.
    pub context: usize,
    /// Whether the server takes tool definitions; otherwise they are described in the prompt.
    pub tools: bool,
    pub vision: bool,
    pub thinking: bool,
    /// Whether the model continues an assistant message that ends the request.
    pub prefill: bool,
    /// Whether prompts leave this machine.
    pub hosted: bool,
}

impl ModelInfo {
    /// Every recent model of any size takes tool definitions, so one that does not is taken to need more help.
    pub fn is_weak(&self) -> bool {
        !self.tools
    }

    /// Whether its replies are begun for it, and ended as soon as they are complete.
    pub fn is_led(&self) -> bool {
        self.is_weak() && self.prefill
    }
}

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    pub max_tokens: usize,
    pub temperature: Option<f32>,
    pub stop: Vec<String>,
    pub think: bool,
    /// The reply is to copy names and code from the prompt, which a penalty on repetition would keep it from.
    pub copies: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Chunk {
    Text(String),
    Thinking(String),
    Call(ToolCall),
    /// The reply is held up, for this reason.
    Waiting(String),
    Done(Stop, Usage),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Finished,
    /// The reply reached `max_tokens` or the end of the context.
    Length,
}

/// Counts as the server reported them; zero where it did not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Usage {
    pub prompt_tokens: usize,
    pub reply_tokens: usize,
    pub reply_seconds: f64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.prompt_tokens += more.prompt_tokens;
        self.reply_tokens += more.reply_tokens;
        self.reply_seconds += more.reply_seconds;
    }
}

impl dyn Model + '_ {
    /// Collects a reply's text. It hangs up as soon as that is `enough`, which stops the generation.
    pub async fn complete(
        &self,
        request: Request,
        frontend: &dyn Frontend,
        enough: impl Fn(&str) -> bool,
    ) -> Result<(String, Stop)> {
        let (mut chunks, mut reply) = (self.chat(request).await?, String::new());
        while let Some(chunk) = chunks.next().await {
            match chunk? {
                Chunk::Text(text) => reply += &text,
                Chunk::Waiting(on) => frontend.show(Event::Waiting { on })?,
                Chunk::Done(stop, _) => return Ok((reply, stop)),
                Chunk::Thinking(_) | Chunk::Call(_) => {}
            }
            if enough(&reply) {
                break;
            }
        }
        Ok((reply, Stop::Finished))
    }
}
