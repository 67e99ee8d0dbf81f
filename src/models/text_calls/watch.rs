//! Lets prose through as it streams, and holds back what may turn out to be a call.

use super::parse::{self, Opening};
use crate::contract::{Chunk, ToolSpec};

/// Prose that ends with one of these is quoting a call, not making it.
const QUOTING: [&str; 10] =
    ["example", "e.g.", "like this", "such as", "would", "could", "you can", "format", "syntax", "looks like"];
/// An untagged call after prose counts only if the prose announces it.
const ANNOUNCING: [&str; 6] = ["i will", "i'll", "let me", "let's", "i need to", "going to"];

pub struct Watch {
    tools: Vec<ToolSpec>,
    text: String,
    /// How much of `text` has been let through.
    passed: usize,
    backticks: usize,
}

impl Watch {
    pub fn new(tools: Vec<ToolSpec>) -> Self {
        Self { tools, text: String::new(), passed: 0, backticks: 0 }
    }

    /// Returns the text that is now known to be prose.
    pub fn push(&mut self, more: &str) -> String {
        self.text.push_str(more);
        let from = self.passed;
        while let Some(next) = self.text[self.passed..].chars().next() {
            if self.may_be_call() {
                break;
            }
            self.backticks += usize::from(next == '`');
            self.passed += next.len_utf8();
        }
        self.text[from..self.passed].to_owned()
    }

    fn may_be_call(&self) -> bool {
        let (prose, rest) = self.text.split_at(self.passed);
        // An odd count means inside a code span or a fence.
        if self.backticks % 2 == 1 || rest.starts_with(char::is_whitespace) {
            return false;
        }
        let line_start = prose.trim_end_matches(' ').is_empty() || prose.trim_end_matches(' ').ends_with('\n');
        let Some(opening) = parse::opening(rest, line_start, &self.tools) else { return false };
        let lead_in = prose.trim_end().rsplit("\n\n").next().unwrap_or_default().to_lowercase().replace('’', "'");
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lead_in.contains(phrase));
        match opening {
            Opening::Tagged => says(&ANNOUNCING) && !says(&QUOTING[..2]) || !says(&QUOTING),
            Opening::Bare => lead_in.is_empty() || says(&ANNOUNCING) && !says(&QUOTING),
        }
    }

    pub fn ran_past_a_call(&self) -> bool {
        let held = &self.text[self.passed..];
        let Some((_, after)) = held.rsplit_once("</tool_call>") else { return false };
        let after = after.trim();
        held.starts_with('<') && !after.is_empty() && parse::opening(after, false, &[]).is_none()
    }

    /// The held text, as calls if `complete` and it is some, or else as prose.
    pub fn finish(self, complete: bool) -> Vec<Chunk> {
        let held = &self.text[self.passed..];
        let calls = if complete { parse::calls(held, &self.tools) } else { Vec::new() };
        if calls.is_empty() && !held.is_empty() {
            return vec![Chunk::Text(held.to_owned())];
        }
        calls.into_iter().map(Chunk::Call).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(pieces: &[String]) -> (String, Vec<Chunk>) {
        let shell = ToolSpec { name: "shell".into(), description: String::new(), parameters: serde_json::json!({}) };
        let mut watch = Watch::new(vec![shell]);
        let mut prose: String = pieces.iter().map(|piece| watch.push(piece)).collect();
        let mut rest = watch.finish(true);
        if let [Chunk::Text(text)] = rest.as_slice() {
            prose += text;
            rest.clear();
        }
        (prose, rest)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn chunking_changes_nothing_and_prose_is_never_lost(parts in prop::collection::vec(prop::sample::select(vec![
            "<tool_call>", "</tool_call>", r#"{"name":"shell","arguments":{"command":"ls"}}"#, "```", "json", "\n", " ",
            "{", "[", "]", "I will look", "é", "`", "<function=shell>", "<parameter=command>", "shell(", ")", "\"",
        ]), 0..12)) {
            let whole = parts.concat();
            let (prose, calls) = read(std::slice::from_ref(&whole));
            prop_assert_eq!(&read(&whole.chars().map(String::from).collect::<Vec<_>>()), &(prose.clone(), calls.clone()));
            prop_assert!(whole.starts_with(&prose) && (!calls.is_empty() || prose == whole));
        }
    }
}
