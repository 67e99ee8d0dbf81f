//! Separates a leading `<think>` block from the answer, wherever the stream cuts its tags.
//!
//! A tag later in the reply is left alone: there the model is writing about it.

use std::mem::take;

use crate::contract::Chunk;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub struct Splitter {
    place: Place,
    /// Text that may yet turn out to be part of a tag.
    held: String,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Place {
    #[default]
    Start,
    Thinking,
    /// In the blank lines between thinking and answer.
    Gap,
    Answer,
}

impl Splitter {
    pub fn pass(&mut self, chunk: Chunk) -> Vec<Chunk> {
        match chunk {
            Chunk::Text(text) => self.text(&text),
            Chunk::Thinking(_) | Chunk::Waiting(_) => vec![chunk],
            Chunk::Call(_) | Chunk::Done(..) => self.flush().into_iter().chain([chunk]).collect(),
        }
    }

    /// Gives up what is held, as no more text will complete it.
    pub fn flush(&mut self) -> Option<Chunk> {
        let chunk = if self.place == Place::Thinking { Chunk::Thinking } else { Chunk::Text };
        Some(take(&mut self.held)).filter(|held| !held.is_empty()).map(chunk)
    }

    fn text(&mut self, text: &str) -> Vec<Chunk> {
        let mut chunks = Vec::new();
        self.held.push_str(text);
        if self.place == Place::Start {
            let start = self.held.trim_start();
            if let Some(thought) = start.strip_prefix(OPEN) {
                (self.held, self.place) = (thought.into(), Place::Thinking);
            } else if !OPEN.starts_with(start) {
                self.place = Place::Answer;
            }
        }
        if self.place == Place::Thinking {
            let closed = self.held.find(CLOSE);
            let partial_tag = || self.held.rfind('<').filter(|&at| CLOSE.starts_with(&self.held[at..]));
            let rest = self.held.split_off(closed.or_else(partial_tag).unwrap_or(self.held.len()));
            chunks.extend(self.flush());
            self.held = rest;
            if closed.is_some() {
                self.held.drain(..CLOSE.len());
                self.place = Place::Gap;
            }
        }
        if self.place == Place::Gap {
            self.held = self.held.trim_start().into();
            if !self.held.is_empty() {
                self.place = Place::Answer;
            }
        }
        if self.place == Place::Answer {
            chunks.extend(self.flush());
        }
        chunks
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Thinking and answer, when `reply` arrives `size` characters at a time.
    fn split(reply: &str, size: usize) -> (String, String) {
        let mut splitter = Splitter::default();
        let characters: Vec<char> = reply.chars().collect();
        let mut chunks: Vec<_> =
            characters.chunks(size).flat_map(|part| splitter.text(&String::from_iter(part))).collect();
        chunks.extend(splitter.flush());
        chunks.into_iter().fold(Default::default(), |(thinking, answer), chunk| match chunk {
            Chunk::Thinking(text) => (thinking + &text, answer),
            Chunk::Text(text) => (thinking, answer + &text),
            other => panic!("text became {other:?}"),
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_leading_block_is_thinking_wherever_it_is_cut(
            thought in "(<|</|</think|é| |x){0,8}", answer in "a(<think>|</think>|<|é| ){0,8}", size in 1..20usize,
        ) {
            prop_assert_eq!(split(&format!("\n<think>{thought}</think>\n\n{answer}"), size), (thought, answer));
        }

        #[test]
        fn a_reply_that_opens_no_block_is_unchanged(reply in " ?(<|<thin|<think )?(é(<think>|x|\n){0,4})?", size in 1..9usize) {
            prop_assert_eq!(split(&reply, size), (String::new(), reply));
        }
    }
}
