//! The REPL's line editor.

use reedline::{DefaultPrompt, DefaultPromptSegment, Reedline, Signal};

use crate::contract::Result;
use crate::host::blocking;

pub struct Editor(Option<Reedline>);

impl Editor {
    #[expect(clippy::new_without_default, reason = "it takes over the terminal")]
    pub fn new() -> Self {
        Self(Some(Reedline::create().use_bracketed_paste(true)))
    }

    /// The next message, or `None` when the user leaves.
    pub async fn read(&mut self) -> Result<Option<String>> {
        while let Some(mut editor) = self.0.take() {
            let prompt = DefaultPrompt::new(DefaultPromptSegment::Basic("ods".into()), DefaultPromptSegment::Empty);
            let (signal, editor) = blocking(move || Ok((editor.read_line(&prompt)?, editor))).await?;
            self.0 = Some(editor);
            match signal {
                Signal::Success(line) if !line.trim().is_empty() => return Ok(Some(line.trim().to_owned())),
                Signal::CtrlD => break,
                _ => {}
            }
        }
        Ok(None)
    }
}
