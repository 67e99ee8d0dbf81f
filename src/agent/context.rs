//! Makes a conversation fit the model's context, giving up the least useful text first.

use super::Session;
use crate::contract::{Message, Role, ToolSpec};
use crate::host::digest::condense;
use crate::host::tokens::estimate;

/// Role markers around each message.
const FRAME: usize = 6;
/// What an old message is condensed to.
const STUB: usize = 100;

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
        self.messages().map(message_tokens).sum()
    }

    /// Returns whether anything had to go.
    pub(super) fn fit(&mut self, room: usize, request: &str) -> bool {
        if self.tokens() <= room {
            return false;
        }
        // Going well under the limit keeps the new prefix good for several rounds.
        let target = room * 2 / 3;
        let newest = self.entries.len() - 1;
        for index in 0..newest {
            let entry = &self.entries[index];
            if !entry.pinned && (entry.message.role == Role::Tool || index < self.turn) && self.tokens() > target {
                self.shorten(index, STUB, request);
            }
        }
        while self.tokens() > target && self.drop_oldest_step() {}
        // What is left is this turn's request and its last step.
        for index in (self.turn..self.entries.len()).rev() {
            let excess = self.tokens().saturating_sub(room);
            if excess > 0 {
                self.shorten(
                    index,
                    estimate(&self.entries[index].message.text).saturating_sub(excess).max(STUB),
                    request,
                );
            }
        }
        true
    }

    /// The last line of a user's message stays: after piped input, that is the question.
    fn shorten(&mut self, index: usize, tokens: usize, request: &str) {
        let message = &mut self.entries[index].message;
        if estimate(&message.text) > tokens {
            let split = message
                .text
                .rsplit_once('\n')
                .filter(|(_, last)| message.role == Role::User && estimate(last) < tokens / 2);
            let (body, last) = split.unwrap_or((&message.text, ""));
            let body = condense(body, request, tokens.saturating_sub(estimate(last) + 2)).text;
            message.text = format!("{}\n{last}", body.trim_end());
        }
    }

    /// A step is a message with the results of its calls; they go together or not at all.
    fn drop_oldest_step(&mut self) -> bool {
        let mut start = 0;
        while let Some(length) = self.entries[start + 1..].iter().position(|entry| entry.message.role != Role::Tool) {
            let step = start..start + 1 + length;
            if start != self.turn && !self.entries[step.clone()].iter().any(|entry| entry.pinned) {
                self.turn -= if start < self.turn { step.len() } else { 0 };
                self.entries.drain(step);
                return true;
            }
            start = step.end;
        }
        false
    }
}
