//! Gets one reply from the model, showing it as it streams.

use futures_util::StreamExt;

use super::{Agent, Session, context};
use crate::contract::{Chunk, Error, ErrorKind, Event, Message, Request, Result, Scope, Stop, ToolSpec, Usage};
use crate::host::tokens::estimate;

#[derive(Default)]
struct Reply {
    text: String,
    calls: Vec<crate::contract::ToolCall>,
    thought: bool,
    end: Option<(Stop, Usage)>,
}

impl Agent {
    /// Tokens of the context that the conversation may use.
    pub fn room(&self) -> usize {
        self.model.info().context.saturating_sub(self.overhead() + self.reply_tokens())
    }

    /// Tokens that every prompt spends before the conversation.
    pub fn overhead(&self) -> usize {
        estimate(&self.instructions)
            + self.example.iter().map(context::message_tokens).sum::<usize>()
            + self.offered().tokens
    }

    fn reply_tokens(&self) -> usize {
        self.limits.reply_tokens.min(self.model.info().context / 4)
    }

    /// Adds the reply to the session, also if it was cut short, and returns it.
    pub(super) async fn reply(
        &self,
        session: &mut Session,
        tools: &[ToolSpec],
        scope: &Scope,
    ) -> Result<(Message, Usage)> {
        let (mut room, mut think, mut overflows, mut retried) = (self.room(), self.limits.think, 0, false);
        loop {
            if let Some(error) = session.take_trouble() {
                scope.frontend.show(Event::notice(format!("the conversation is not being saved: {error:#}")))?;
            }
            if self.fit(session, room, &scope.request, &*scope.frontend).await? {
                let context = self.model.info().context;
                scope
                    .frontend
                    .show(Event::notice(format!("condensed the conversation to fit {context} tokens of context")))?;
            }
            let mut messages =
                [vec![Message::system(&self.instructions)], self.example.clone(), session.messages()].concat();
            if !self.model.info().vision {
                messages.iter_mut().for_each(|message| message.images.clear());
            }
            let left = self.model.info().context.saturating_sub(self.overhead() + session.tokens());
            let max_tokens = if think { 4 * self.limits.reply_tokens } else { self.limits.reply_tokens }.min(left);
            if max_tokens < self.reply_tokens() / 4 {
                return Err(Error::new("the context is too small for this conversation")
                    .hint("unpin some messages, or raise it: ods config set context 16384"));
            }
            // Sampling makes a small model's calls erratic, while thinking models loop without it.
            let temperature = (!think && !retried && !self.limits.vary).then_some(0.1);
            let copies = !self.example.is_empty();
            let request = Request {
                messages,
                tools: tools.to_vec(),
                max_tokens,
                think,
                temperature,
                copies,
                ..Request::default()
            };
            let mut reply = Reply::default();
            let streamed = self.stream(request, &mut reply, scope).await;

            let empty = reply.text.is_empty() && reply.calls.is_empty();
            let mut message = Message::assistant(reply.text);
            let problem = match (streamed, reply.end) {
                // The estimate was too low for this text and this tokenizer.
                (Err(Error { kind: ErrorKind::Overflow { tokens }, .. }), _) if empty && overflows < 3 => {
                    let share = tokens.map_or(60, |tokens| (75 * self.model.info().context / tokens.max(1)).min(75));
                    (room, overflows) = (session.tokens().min(room) * share / 100, overflows + 1);
                    continue;
                }
                (Err(error), _) => error,
                (Ok(()), _) if empty && !retried => {
                    (think, retried) = (false, true);
                    continue;
                }
                (Ok(()), _) if empty => {
                    let cause = if reply.thought { "thought but gave no answer" } else { "gave an empty answer" };
                    Error::new(format!("the model {cause}")).hint("ask again, or choose another model with -m")
                }
                (Ok(()), Some((Stop::Finished, usage))) => {
                    for mut call in reply.calls {
                        if call.id.is_empty() {
                            call.id = format!("call_{}", super::session::new_id());
                        }
                        message.calls.push(call);
                    }
                    session.push(message.clone());
                    return Ok((message, usage));
                }
                (Ok(()), _) => Error::new(format!("the reply reached its length limit of {max_tokens} tokens"))
                    .hint(format!("raise it: ods config set reply_tokens {}", 2 * self.limits.reply_tokens)),
            };
            if !message.text.is_empty() {
                session.push(message);
            }
            return Err(problem);
        }
    }

    async fn stream(&self, request: Request, reply: &mut Reply, scope: &Scope) -> Result<()> {
        scope.frontend.show(Event::waiting(&self.model.info().name))?;
        let mut chunks = self.model.chat(request).await?;
        let mut first = None;
        while let Some(chunk) = chunks.next().await {
            let began = *first.get_or_insert_with(std::time::Instant::now);
            match chunk? {
                Chunk::Text(text) => {
                    let text = if reply.text.is_empty() { text.trim_start().to_owned() } else { text };
                    if !text.is_empty() {
                        reply.text += &text;
                        scope.frontend.show(Event::Text { text })?;
                    }
                }
                Chunk::Thinking(text) => {
                    reply.thought = true;
                    scope.frontend.show(Event::Thinking { text })?;
                }
                Chunk::Waiting(on) => {
                    first = None;
                    scope.frontend.show(Event::Waiting { on })?;
                }
                Chunk::Call(call) => reply.calls.push(call),
                Chunk::Done(stop, usage) => {
                    // Not every server times itself.
                    let reply_seconds =
                        if usage.reply_seconds > 0.0 { usage.reply_seconds } else { began.elapsed().as_secs_f64() };
                    reply.end = Some((stop, Usage { reply_seconds, ..usage }));
                }
            }
        }
        Ok(())
    }
}
