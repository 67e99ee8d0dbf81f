//! How the prompt and the line being typed look, and when Enter ends a message.

use std::borrow::Cow;

use nu_ansi_term::Style;
use reedline::{
    Highlighter, PromptEditMode, PromptHistorySearch, PromptViMode, StyledText, ValidationResult, Validator,
};

use crate::ui::theme::Theme;

/// Where the next message will go.
pub struct Label {
    pub hosted: bool,
    pub workers: usize,
}

pub struct Prompt {
    pub label: Label,
    pub theme: Theme,
}

impl Prompt {
    fn left(&self, theme: Theme) -> String {
        let hosted = if self.label.hosted {
            theme.warn.paint("(hosted: text leaves this machine) ").to_string()
        } else {
            String::new()
        };
        let workers = if self.label.workers > 0 { format!("[{} working] ", self.label.workers) } else { String::new() };
        format!("{hosted}{workers}{}", theme.accent.paint("ods "))
    }

    pub fn plain(&self) -> String {
        self.left(Theme::plain()) + "> "
    }
}

impl reedline::Prompt for Prompt {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        self.left(self.theme).into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, mode: PromptEditMode) -> Cow<'_, str> {
        if matches!(mode, PromptEditMode::Vi(PromptViMode::Normal)) { ": " } else { "› " }.into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "    · ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", search.term).into()
    }
}

/// Marks `/commands`, `!commands` and `@files`.
pub struct Colours(pub Theme);

impl Highlighter for Colours {
    fn highlight(&self, line: &str, _: usize) -> StyledText {
        let style = |index: usize, word: &str| match word.chars().next() {
            _ if line.starts_with('!') => self.0.command,
            Some('/') if index == 0 => self.0.accent,
            Some('@') => self.0.accent,
            _ => Style::new(),
        };
        StyledText {
            buffer: line
                .split_inclusive(' ')
                .enumerate()
                .map(|(index, word)| (style(index, word), word.to_owned()))
                .collect(),
        }
    }
}

/// A backslash at the end, or an open code fence, continues the message.
pub struct Continuation;

impl Validator for Continuation {
    fn validate(&self, line: &str) -> ValidationResult {
        let open_fence = line.lines().filter(|line| line.starts_with("```")).count() % 2 == 1;
        if line.ends_with('\\') || open_fence { ValidationResult::Incomplete } else { ValidationResult::Complete }
    }
}
