//! One request to a hosted model, tried again while the provider is busy.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures_util::StreamExt;
use genai::chat::{ChatOptions, ChatRequest, ChatStream, ChatStreamEvent, ReasoningEffort};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use reqwest::StatusCode;

use super::ending::LastEvent;
use super::prompt::{self, Issued};
use super::retry::{self, LONGEST_WAIT, RETRIES};
use super::{Format, Service};
use crate::contract::{Chunk, ChunkStream, Context, Model, ModelInfo, Request, Result, Stop, Usage};
use crate::host::net::{self, Purpose};
use crate::models::server::Server;
use crate::models::text_calls;

/// Most hosted models think unasked, and count that against the reply's limit.
const THINKING_TOKENS: usize = 8192;

#[derive(Clone)]
pub struct Chat {
    /// Replaced when its key is renewed.
    server: Arc<Mutex<Server>>,
    service: Service,
    format: Format,
    /// The model's name at the provider.
    model: String,
    info: ModelInfo,
    issued: Arc<Mutex<Issued>>,
}

#[async_trait]
impl Model for Chat {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn chat(&self, mut request: Request) -> Result<ChunkStream> {
        if request.tools.is_empty() {
            // Bedrock refuses earlier calls in a request that offers no tools.
            text_calls::spell_out(&mut request);
        }
        let prompt = prompt::build(&request, self.format, &self.issued.lock().unwrap());
        let (this, options) = (self.clone(), self.options(&request));
        let tools: Vec<_> = request.tools.into_iter().map(|tool| tool.name).collect();
        Ok(Box::pin(async_stream::try_stream! {
            let (mut retries, mut renewed) = (0, false);
            let (mut server, mut last, mut events) = this.send(&prompt, &options).await?;
            loop {
                let error = match net::unless_silent(&server.base, server.silence, events.next()).await? {
                    Some(Ok(ChatStreamEvent::Chunk(piece))) => {
                        yield Chunk::Text(piece.content);
                        continue;
                    }
                    Some(Ok(ChatStreamEvent::ReasoningChunk(piece))) => {
                        yield Chunk::Thinking(piece.content);
                        continue;
                    }
                    Some(Ok(ChatStreamEvent::End(end))) => {
                        let stop = last.stop(&server, end.captured_stop_reason)?;
                        // A call that was cut short must not run.
                        let content = end.captured_content.filter(|_| stop == Stop::Finished).unwrap_or_default();
                        let calls = this.issued.lock().unwrap().calls(content, &tools);
                        for call in calls {
                            yield Chunk::Call(call);
                        }
                        yield Chunk::Done(stop, usage(end.captured_usage.unwrap_or_default()));
                        break;
                    }
                    Some(Ok(_)) => continue,
                    Some(Err(error)) => error,
                    None => Err(crate::models::reply::ended_early())?,
                };
                // A status comes before any text, so nothing is said twice.
                let Some(genai::Error::HttpError { status, headers, body, .. }) = cause(&error) else {
                    last.failure(&server, &error).map_or(Ok(()), Err)?;
                    continue;
                };
                let expired = matches!(*status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
                match retry::wait(*status, headers, body, retries) {
                    Some(wait) if wait > LONGEST_WAIT => {
                        Err(server.refusal(*status, body).hint(format!("try again in {} s, as it asks", wait.as_secs())))?
                    }
                    Some(wait) if retries < RETRIES => {
                        retries += 1;
                        let (name, code, seconds) = (&server.name, status.as_u16(), wait.as_secs());
                        yield Chunk::Waiting(format!("{name} answered {code}; trying again in {seconds} s"));
                        tokio::time::sleep(wait).await;
                        yield Chunk::Waiting(this.info.name.clone());
                    }
                    Some(_) => Err(server.refusal(*status, body).hint("try again later"))?,
                    // The tokens of gcloud and az last about an hour.
                    None if expired && !renewed && server.provider.api_key_command.is_some() => {
                        renewed = true;
                        server.find_key().await?;
                        *this.server.lock().unwrap() = server;
                    }
                    None => Err(server.refusal(*status, body))?,
                }
                (server, last, events) = this.send(&prompt, &options).await?;
            }
        }))
    }
}

impl Chat {
    pub(super) fn new(server: Server, service: Service, format: Format, model: &str, info: ModelInfo) -> Self {
        Self {
            server: Arc::new(Mutex::new(server)),
            service,
            format,
            model: model.into(),
            info,
            issued: Arc::default(),
        }
    }

    /// No temperature is sent: current reasoning models refuse one, or are advised against it.
    fn options(&self, request: &Request) -> ChatOptions {
        let think = request.think && self.info.thinking;
        let responses = self.format == Format::Responses;
        // Bedrock's other models have low limits, and refuse a request above them.
        let thinks =
            self.format != Format::Converse || ["claude", "openai"].iter().any(|name| self.model.contains(name));
        let max_tokens = request.max_tokens + if thinks { THINKING_TOKENS } else { 0 };
        ChatOptions {
            max_tokens: Some(max_tokens.try_into().unwrap_or(u32::MAX)),
            stop_sequences: if responses { Vec::new() } else { request.stop.clone() },
            // OpenAI is sent nothing for a budget. With no effort at all, `genai` would cut "-max" off a model's name.
            reasoning_effort: if think {
                Some(ReasoningEffort::Medium)
            } else {
                responses.then_some(ReasoningEffort::Budget(0))
            },
            capture_reasoning_content: Some(match self.format {
                // Claude wants its signed thinking back with its calls.
                Format::Messages | Format::Converse => true,
                Format::GenerateContent => think,
                // This would ask for summaries, which OpenAI refuses for some models and accounts.
                Format::Responses => false,
            }),
            capture_tool_calls: Some(true),
            capture_usage: Some(true),
            // Without a key, `genai` turns off the newer models' prompt cache.
            prompt_cache_key: responses.then(|| "ods".into()),
            ..ChatOptions::default()
        }
    }

    async fn send(&self, prompt: &ChatRequest, options: &ChatOptions) -> Result<(Server, Arc<LastEvent>, ChatStream)> {
        let server = self.server.lock().unwrap().clone();
        // `genai` does not show the body that it sends. This one differs from it only in its field names.
        let bytes = serde_json::to_vec(prompt).context("cannot write the request")?.len() as u64;
        server.admit_gateway(Purpose::Chat, bytes)?;
        let http = net::client_for(&server.base, Purpose::Chat, bytes)?;
        let client = genai::Client::builder().with_reqwest(http).build().context("cannot set up the client")?;
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(server.base.as_str()),
            auth: AuthData::from_single(server.key.as_ref().map_or("", |key| key.reveal())),
            model: ModelIden::new(self.service.adapter(), self.model.clone()),
        };
        let last = Arc::new(LastEvent::default());
        let options = ChatOptions { raw_frame_sink: Some(last.clone()), ..options.clone() };
        let response = client.exec_chat_stream(target, prompt.clone(), Some(&options)).await;
        let response = response.map_err(|error| server.failure("cannot write the request", &error.to_string()))?;
        Ok((server, last, response.stream))
    }
}

fn cause(error: &genai::Error) -> Option<&genai::Error> {
    match error {
        genai::Error::WebStream { error, .. } => error.downcast_ref(),
        _ => None,
    }
}

fn usage(counted: genai::chat::Usage) -> Usage {
    let count = |tokens: Option<i32>| tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(0);
    Usage {
        prompt_tokens: count(counted.prompt_tokens),
        reply_tokens: count(counted.completion_tokens),
        reply_seconds: 0.0,
    }
}
