//! The one line on stderr that says what is being waited for. It is gone before anything else is printed.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::{text, tty};

#[derive(Default)]
pub struct Status {
    bar: Option<ProgressBar>,
    message: String,
    /// The transfer on show, if the line is a progress bar.
    transfer: Option<String>,
}

fn can_animate() -> bool {
    std::io::stderr().is_terminal() && !tty::is_dumb()
}

impl Status {
    pub fn wait(&mut self, on: &str) {
        self.start("{spinner:.dim} {elapsed:.dim} {wide_msg:.dim}", on);
    }

    pub fn progress(&mut self, label: &str, done: u64, total: u64) {
        if self.transfer.as_deref() != Some(label) {
            // Nothing of a few bytes is worth a bar, so a small total counts steps.
            let amount = if total < 100 { "{pos}/{len}" } else { "{decimal_bytes}/{decimal_total_bytes} {eta}" };
            self.start(&format!("{{msg}} {{wide_bar}} {amount}"), label);
            self.transfer = Some(label.to_owned());
            if self.bar.is_none() {
                super::report(&text::escape(label));
            }
        }
        if let Some(bar) = &self.bar {
            bar.set_length(total);
            bar.set_position(done);
        }
    }

    /// Puts `text` in place of the message while there is any. False if no line is on show.
    pub fn show_beside(&mut self, text: &str) -> bool {
        self.bar
            .as_ref()
            .map(|bar| bar.set_message(if text.is_empty() { self.message.clone() } else { text.to_owned() }))
            .is_some()
    }

    pub fn clear(&mut self) {
        self.transfer = None;
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn start(&mut self, template: &str, message: &str) {
        self.clear();
        if can_animate() {
            let style = ProgressStyle::with_template(template).expect("a valid template").tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ ");
            self.message = text::clip(message, 200);
            let bar = ProgressBar::no_length().with_style(style).with_message(self.message.clone());
            bar.enable_steady_tick(Duration::from_millis(120));
            self.bar = Some(bar);
        }
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        self.clear();
    }
}
