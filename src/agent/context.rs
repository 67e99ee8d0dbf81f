//! Makes a conversation fit the model's context, giving up the least useful text first.

use super::{Agent, Session};
use crate::contract::{Event, Frontend, Message, Request, Result, Role, Silent, ToolSpec};
use crate::host::digest::condense;
use crate::host::store::State;
use crate::host::tokens::{estimate, first_lines};

/// Role markers around each message.
const FRAME: usize = 6;
/// What an old message is condensed to.
const STUB: usize = 100;
const SUMMARY: usize = 300;

pub fn message_tokens(message: &Message) -> usize {
    let calls = message.calls.iter().map(|call| 20 + estimate(&call.args.to_string())).sum::<usize>();
    FRAME + estimate(&message.text) + calls + 800 * message.images.len()
}

pub fn tool_tokens(tools: &[ToolSpec], native: bool) -> usize {
    let each = |tool: &ToolSpec| {
        if native { 25 + estimate(&tool.parameters.to_string()) } else { estimate(&tool.signature()) }
    };
    // The text protocol comes with a short demonstration.
    (if native { 80 } else { 150 }) + tools.iter().map(|tool| estimate(&tool.description) + each(tool)).sum::<usize>()
}

impl Session {
    pub fn tokens(&self) -> usize {
        FRAME
            + estimate(&self.head.summary)
            + self.in_sight().map(|entry| message_tokens(&entry.message)).sum::<usize>()
    }

    /// The last line of a user's message stays: after piped input, that is the question. The store keeps it all.
    fn shorten(&mut self, index: usize, tokens: usize, request: &str) {
        let message = &mut self.entries[index].message;
        if estimate(&message.text) > tokens {
            let split = message
                .text
                .rsplit_once('\n')
                .filter(|(_, last)| message.role == Role::User && estimate(last) < tokens / 2);
            let (body, last) = split.unwrap_or((&message.text, ""));
            let room = tokens.saturating_sub(estimate(last) + 6);
            // In so little room, a digest would be all headings.
            let body = if tokens <= STUB {
                first_lines(body.lines(), room).0.join("\n") + "\n[...]"
            } else {
                condense(body, request, room).text
            };
            message.text = format!("{}\n{last}", body.trim_end());
        }
    }

    /// One line for a message, and more for what people said.
    fn note(&self, index: usize) -> String {
        let entry = &self.entries[index];
        let (who, length) = match entry.message.role {
            Role::Tool => ("Result", 120),
            Role::Assistant => ("Assistant", 600),
            _ => ("User", 600),
        };
        let calls = entry.message.calls.iter().map(|call| format!(" [{} {}]", call.name, call.args));
        let text = entry.typed.clone().unwrap_or_else(|| entry.message.text.clone()) + &calls.collect::<String>();
        format!("{who}: {}\n", text[..text.floor_char_boundary(length)].trim().replace('\n', " "))
    }
}

impl Agent {
    /// Returns whether anything had to go.
    pub(super) async fn fit(
        &self,
        session: &mut Session,
        room: usize,
        request: &str,
        frontend: &dyn Frontend,
    ) -> Result<bool> {
        let mut tokens = session.tokens();
        if tokens <= room {
            return Ok(false);
        }
        // Going well under the limit keeps the new prefix good for several rounds.
        let (target, summary) = (room * 2 / 3, SUMMARY.min(room / 6));
        let (turn, mut steps) = (session.last_turn().unwrap_or(0), session.steps());
        let newest = steps.pop().unwrap_or_default();
        for index in 0..newest.start {
            let entry = &session.entries[index];
            let bulky = entry.message.role == Role::Tool || entry.message.role == Role::User && index < turn;
            if entry.state == State::Live && bulky && tokens > target {
                tokens -= message_tokens(&entry.message);
                session.shorten(index, STUB, request);
                tokens += message_tokens(&session.entries[index].message);
            }
        }
        let mut folded = Vec::new();
        for step in
            steps.into_iter().filter(|step| step.start != turn && session.entries[step.start].state == State::Live)
        {
            if tokens + if folded.is_empty() { 0 } else { summary } > target {
                tokens -=
                    session.entries[step.clone()].iter().map(|entry| message_tokens(&entry.message)).sum::<usize>();
                folded.extend(step);
            }
        }
        self.fold(session, &folded, summary, frontend).await?;
        // What is left is this turn's request and its last step.
        for index in (turn..session.entries.len()).rev() {
            let excess = session.tokens().saturating_sub(room);
            if excess > 0 && session.entries[index].state == State::Live {
                session.shorten(
                    index,
                    estimate(&session.entries[index].message.text).saturating_sub(excess).max(STUB),
                    request,
                );
            }
        }
        Ok(true)
    }

    /// Puts a summary in place of everything that is not pinned.
    pub async fn compact(&self, session: &mut Session, frontend: &dyn Frontend) -> Result<()> {
        let live: Vec<_> =
            (0..session.entries.len()).filter(|index| session.entries[*index].state == State::Live).collect();
        self.fold(session, &live, SUMMARY, frontend).await
    }

    /// The session changes only once the summary is there, so an interrupt loses nothing.
    async fn fold(
        &self,
        session: &mut Session,
        indices: &[usize],
        tokens: usize,
        frontend: &dyn Frontend,
    ) -> Result<()> {
        if indices.is_empty() {
            return Ok(());
        }
        let notes = format!(
            "{}\n{}",
            session.head.summary,
            indices.iter().map(|index| session.note(*index)).collect::<String>()
        );
        let mut summary = String::new();
        // The calls of the turn in progress are better listed than retold, and that costs no wait.
        if indices.iter().any(|index| session.entries[*index].typed.is_some()) {
            frontend.show(Event::waiting("summarising the conversation"))?;
            match self.summarise(&notes, tokens).await {
                Ok(text) => summary = text,
                Err(error) => {
                    frontend.show(Event::notice(format!("kept excerpts, as no summary could be made: {error}")))?
                }
            }
        }
        session.head.summary = match summary.trim() {
            "" => first_lines(notes.trim().lines().rev(), tokens).0.into_iter().rev().collect::<Vec<_>>().join("\n"),
            summary => condense(summary, "", tokens).text,
        };
        indices.iter().for_each(|index| session.entries[*index].state = State::Folded);
        session.save();
        Ok(())
    }

    async fn summarise(&self, notes: &str, tokens: usize) -> Result<String> {
        let model = match &self.secondary {
            Some(connect) => connect().await?,
            None => self.model.clone(),
        };
        let prompt = format!(
            include_str!("prompts/summarise.md"),
            notes = condense(notes.trim(), "", model.info().context / 2).text
        );
        let request = Request {
            messages: vec![Message::user(prompt)],
            max_tokens: tokens * 2 / 3,
            temperature: Some(0.0),
            ..Request::default()
        };
        Ok(model.complete(request, &Silent, |_| false).await?.0)
    }
}
