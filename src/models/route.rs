//! Picks a model for a message, by rules that cost no model call.

use serde::{Deserialize, Serialize};

const LONG: usize = 400;
const DEEP_WORDS: &str = "why debug analyse analyze refactor design implement review explain compare prove plan optimise optimize \
                          fix write traceback error bug";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Routing {
    pub enabled: bool,
    pub fast: Option<String>,
    pub deep: Option<String>,
    pub vision: Option<String>,
}

impl Default for Routing {
    fn default() -> Self {
        Self { enabled: true, fast: None, deep: None, vision: None }
    }
}

impl Routing {
    /// A model and the reason for it, or `None` if the slot that fits is empty.
    pub fn pick(&self, text: &str, has_images: bool, has_input: bool) -> Option<(&str, String)> {
        let lower = text.to_lowercase();
        let deep_word = lower
            .split(|c: char| !c.is_alphabetic())
            .find(|word| DEEP_WORDS.split_whitespace().any(|deep| deep == *word));
        let (slot, reason) = match deep_word {
            _ if has_images => (&self.vision, "vision: it has an image".into()),
            _ if has_input || text.contains("```") => (&self.deep, "deep: it comes with input".into()),
            _ if text.len() > LONG => (&self.deep, "deep: it is long".into()),
            Some(word) => (&self.deep, format!("deep: it says \"{word}\"")),
            None => (&self.fast, "fast: it is short".into()),
        };
        Some((slot.as_deref()?, reason))
    }
}
