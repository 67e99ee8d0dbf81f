//! The conversation so far, saved as it happens. It only grows at its end, so the server's prefix cache holds,
//! until it has to be made to fit.

use std::ops::Range;

use crate::contract::{Error, Message, Result, Role};
use crate::host::store::{Entry, SessionHead, State, Store};

const INTERRUPTED: &str = "[interrupted by the user]";

pub struct Session {
    pub head: SessionHead,
    pub entries: Vec<Entry>,
    store: Option<Store>,
    /// Why the last save failed, until someone has been told.
    trouble: Option<Error>,
    failing: bool,
    /// For a worker: the turn that its changes belong to, and the user's words in that session.
    pub(super) parent: Option<(String, String)>,
}

/// Twelve hexadecimal digits.
pub(super) fn new_id() -> String {
    use std::hash::BuildHasher;
    format!("{:012x}", std::hash::RandomState::new().hash_one(std::process::id()) >> 16)
}

impl Default for Session {
    /// One that is not saved.
    fn default() -> Self {
        let head = SessionHead { id: new_id(), ..SessionHead::default() };
        Self { head, entries: Vec::new(), store: None, trouble: None, failing: false, parent: None }
    }
}

impl Session {
    pub fn saved_in(self, store: Option<Store>) -> Self {
        Self { store, ..self }
    }

    /// Puts each result right after its call: two instances may have written to one session in turns, and one that
    /// was killed may have left a call with no result.
    pub fn load(store: &Store, head: SessionHead) -> Result<Self> {
        let (results, rest): (Vec<_>, Vec<_>) =
            store.entries(&head.id)?.into_iter().partition(|entry| entry.message.role == Role::Tool);
        let mut results = std::collections::VecDeque::from(results);
        let mut entries = Vec::new();
        for entry in rest {
            let (calls, state, row) = (entry.message.calls.clone(), entry.state, entry.saved.map(|saved| saved.0));
            entries.push(entry);
            for call in calls {
                let answers = |result: &Entry| {
                    result.saved.map(|saved| saved.0) > row
                        && result.message.answers.as_ref().is_some_and(|answered| answered.id == call.id)
                };
                let found = results.iter().position(answers).and_then(|at| results.remove(at));
                entries.push(found.unwrap_or_else(|| Entry { state, ..Message::result(&call, INTERRUPTED).into() }));
            }
        }
        Ok(Self { head, entries, ..Self::default() })
    }

    /// A new name, which starts with the session's.
    pub fn name_turn(&self) -> String {
        self.parent.as_ref().map_or_else(|| format!("{}.{}", self.head.id, new_id()), |(turn, _)| turn.clone())
    }

    pub(super) fn begin_turn(&mut self, request: Entry) {
        // A turn that was interrupted may have left calls open, which servers refuse.
        let answered = self.entries.iter().rev().take_while(|entry| entry.message.role == Role::Tool).count();
        if let Some(asking) = self.entries.iter().rev().nth(answered).cloned() {
            let open = asking.message.calls.iter().skip(answered);
            self.entries
                .extend(open.map(|call| Entry { state: asking.state, ..Message::result(call, INTERRUPTED).into() }));
        }
        if self.head.title.is_empty() {
            let words = request.typed.as_deref().unwrap_or_default();
            self.head.title = crate::host::secrets::mask(words)
                .split_whitespace()
                .take(14)
                .collect::<Vec<_>>()
                .join(" ")
                .chars()
                .take(100)
                .collect();
        }
        self.push(request);
    }

    pub fn push(&mut self, entry: impl Into<Entry>) {
        self.entries.push(entry.into());
        self.save();
    }

    /// A full disk does not end the conversation: what could not be written is tried again with the next message.
    pub fn save(&mut self) {
        if let Some(store) = self.store.as_ref().filter(|_| !self.entries.is_empty()) {
            let error = store.save_session(&self.head, &mut self.entries).err();
            let was_failing = std::mem::replace(&mut self.failing, error.is_some());
            self.trouble = self.trouble.take().or(error.filter(|_| !was_failing));
        }
    }

    /// Given once for each spell of failures.
    pub fn take_trouble(&mut self) -> Option<Error> {
        self.trouble.take()
    }

    /// What the model is sent.
    pub fn messages(&self) -> Vec<Message> {
        let summary = (!self.head.summary.is_empty())
            .then(|| Message::user(format!("Earlier in this conversation:\n{}", self.head.summary)));
        summary.into_iter().chain(self.in_sight().map(|entry| entry.message.clone())).collect()
    }

    pub fn in_sight(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(|entry| matches!(entry.state, State::Live | State::Pinned))
    }

    /// Where the last turn starts.
    pub fn last_turn(&self) -> Option<usize> {
        self.entries.iter().rposition(|entry| entry.typed.is_some() && entry.state != State::Excluded)
    }

    /// A step is a message with the results of its calls. They are kept or dropped together.
    pub fn steps(&self) -> Vec<Range<usize>> {
        let mut start = 0;
        let steps = self.entries.chunk_by(|_, next| next.message.role == Role::Tool);
        steps
            .map(|step| {
                start += step.len();
                start - step.len()..start
            })
            .collect()
    }

    pub fn set_state(&mut self, range: Range<usize>, state: State) {
        self.entries[range].iter_mut().for_each(|entry| entry.state = state);
        self.save();
    }

    /// Everything that the user typed.
    pub fn said(&self) -> String {
        let typed = || self.entries.iter().filter_map(|entry| entry.typed.as_deref()).collect::<Vec<_>>().join("\n");
        self.parent.as_ref().map_or_else(typed, |(_, said)| said.clone())
    }

    /// In a conversation about data: the numbers of `answer` that neither a tool nor the user gave.
    pub(super) fn unprinted<'a>(&self, answer: &'a str) -> Vec<&'a str> {
        let given =
            || self.entries.iter().map(|entry| &entry.message).filter(|message| message.role != Role::Assistant);
        let from_data = |message: &Message| {
            message.text.contains("<tables>")
                || message
                    .answers
                    .as_ref()
                    .is_some_and(|call| ["describe_data", "sql", "python"].contains(&call.name.as_str()))
        };
        if !given().any(from_data) {
            return Vec::new();
        }
        let prose = answer.split("```").step_by(2);
        let printed = given().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n");
        prose.flat_map(|prose| crate::host::data::unprinted(prose, &printed)).collect()
    }

    /// Whether the model has read anything but the user's words and its own.
    pub(super) fn is_tainted(&self) -> bool {
        let foreign = |entry: &Entry| match (&entry.message.answers, entry.message.role) {
            (Some(call), _) => !["remember", "recall", "forget"].contains(&call.name.as_str()),
            (_, Role::User) => {
                let mut added = entry
                    .message
                    .text
                    .strip_suffix(entry.typed.as_deref().unwrap_or_default().trim())
                    .unwrap_or("?")
                    .lines();
                !entry.message.images.is_empty()
                    || added.any(|line| !line.starts_with("Remembered: ") && !line.ends_with("context>"))
            }
            _ => false,
        };
        self.parent.is_some() || self.entries.iter().any(foreign)
    }
}
