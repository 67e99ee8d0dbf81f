//! The conversation so far. It only grows at its end, so the server's prefix cache holds, until it has to be
//! made to fit.

use crate::contract::{Message, Role};

pub struct Entry {
    pub message: Message,
    /// Never condensed or dropped.
    pub pinned: bool,
}

pub struct Session {
    pub id: String,
    pub entries: Vec<Entry>,
    /// Where the turn in progress starts.
    pub(super) turn: usize,
}

impl Default for Session {
    fn default() -> Self {
        use std::hash::BuildHasher;
        let id = format!("{:012x}", std::hash::RandomState::new().hash_one(std::process::id()) >> 16);
        Self { id, entries: Vec::new(), turn: 0 }
    }
}

impl Session {
    /// A new name, which starts with the session's.
    pub fn name_turn(&self) -> String {
        format!("{}.{}", self.id, jiff::Timestamp::now().as_microsecond())
    }
    pub(super) fn begin_turn(&mut self, request: Message) {
        // A turn that was interrupted may have left calls open, which servers refuse.
        let answered = self.entries.iter().rev().take_while(|entry| entry.message.role == Role::Tool).count();
        let calls =
            self.entries.iter().rev().nth(answered).map(|entry| entry.message.calls.clone()).unwrap_or_default();
        for call in calls.iter().skip(answered) {
            self.push(Message::result(call, "[interrupted by the user]"));
        }
        self.turn = self.entries.len();
        self.push(request);
    }

    pub(super) fn push(&mut self, message: Message) {
        self.entries.push(Entry { message, pinned: false });
    }

    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.entries.iter().map(|entry| &entry.message)
    }
}
