//! The one line on stderr that says what is being waited for. It is gone before anything else is printed.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::{text, tty};
use crate::config::Mood;

/// The frames of a mood's spinner. The patterns slide past a window of five columns.
fn frames(mood: Mood) -> Vec<String> {
    let (pattern, width) = match mood {
        Mood::Plain => ("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", 1),
        Mood::Rain => ("⠁⠂⠄⡀ ⠈⠐⠠⢀⠁ ⠂⡀", 5),
        Mood::Snow => ("*  ·   ·  *    · ", 5),
        Mood::Stars => ("·  ✧   ·    ✦   ", 5),
        Mood::Waves => ("▁▂▃▄▃▂▁▁", 5),
        Mood::Off => ("··", 1),
    };
    (0..pattern.chars().count()).map(|start| pattern.chars().cycle().skip(start).take(width).collect()).collect()
}

#[derive(Default)]
pub struct Status {
    bar: Option<ProgressBar>,
    message: String,
    /// The transfer on show, if the line is a progress bar.
    transfer: Option<String>,
    pub mood: Mood,
}

fn can_animate() -> bool {
    std::io::stderr().is_terminal() && !tty::is_dumb()
}

impl Status {
    pub fn wait(&mut self, on: &str) {
        let clock = if self.mood == Mood::Off { "" } else { " {elapsed:.dim}" };
        self.start(&format!("{{spinner:.dim}}{clock} {{wide_msg:.dim}}"), on);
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
            let frames = frames(self.mood);
            // The last frame is for a finished line, and is not part of the loop.
            let frames: Vec<_> = frames.iter().map(String::as_str).chain([" "]).collect();
            let style = ProgressStyle::with_template(template).expect("a valid template").tick_strings(&frames);
            self.message = text::clip(message, 200);
            let bar = ProgressBar::no_length().with_style(style).with_message(self.message.clone());
            if self.mood == Mood::Off {
                bar.tick()
            } else {
                bar.enable_steady_tick(Duration::from_millis(120))
            }
            self.bar = Some(bar);
        }
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        self.clear();
    }
}
