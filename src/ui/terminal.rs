//! The front end for people: the answer on stdout, everything else on stderr.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;

use async_trait::async_trait;

use super::markdown::Renderer;
use super::status::Status;
use super::theme::Theme;
use super::{approval, columns, report, text, tty};
use crate::contract::{Answer, Event, Frontend, Question, Result};

/// Lines of a tool's output shown under its call.
const OUTPUT_LINES: usize = 4;

pub struct Terminal {
    /// For stderr and `/dev/tty`.
    pub theme: Theme,
    screen: Mutex<Screen>,
}

struct Screen {
    /// `None` when stdout is not a terminal.
    markdown: Option<Renderer>,
    mid_line: bool,
    thinking: bool,
    status: Status,
}

impl Default for Terminal {
    fn default() -> Self {
        Self::new()
    }
}

impl Terminal {
    pub fn new() -> Self {
        Self::themed(Theme::default())
    }

    pub fn themed(theme: Theme) -> Self {
        let colour = !tty::is_dumb() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let theme_if = |terminal: bool| if terminal && colour { theme } else { Theme::plain() };
        let markdown = std::io::stdout().is_terminal().then(|| Renderer::new(theme_if(true)));
        let screen = Screen { markdown, mid_line: false, thinking: false, status: Status::default() };
        Self { theme: theme_if(std::io::stderr().is_terminal()), screen: Mutex::new(screen) }
    }

    /// Ends the text in progress and removes the status line, so that something else can be printed.
    pub fn settle(&self) -> Result<()> {
        self.screen.lock().unwrap().settle()
    }

    fn show_output(&self, ok: bool, output: &str) {
        let style = if ok { self.theme.dim } else { self.theme.warn };
        let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
        // A failure's cause is at its end.
        let skipped = lines.len().saturating_sub(OUTPUT_LINES);
        let shown = if ok { &lines[..lines.len() - skipped] } else { &lines[skipped..] };
        for line in shown {
            let line = text::clip(
                &text::escape(&line.replace('\t', "  ")),
                if ok { columns().saturating_sub(3) } else { 400 },
            );
            report(&format!("  {}", style.paint(line)));
        }
        if skipped > 0 {
            report(&format!("  {}", self.theme.dim.paint(format!("({} lines)", lines.len()))));
        }
    }
}

impl Screen {
    fn write(&mut self, reply: &str) -> Result<()> {
        self.status.clear();
        self.thinking = false;
        let shown = match &mut self.markdown {
            Some(renderer) => renderer.push(reply, columns()),
            None => {
                self.mid_line = !reply.ends_with('\n');
                // Piped text often reaches a terminal after all.
                text::escape(reply).into_owned()
            }
        };
        print(&shown)
    }

    fn settle(&mut self) -> Result<()> {
        self.status.clear();
        self.thinking = false;
        match &mut self.markdown {
            Some(renderer) => print(&renderer.finish(columns())),
            None if std::mem::take(&mut self.mid_line) => print("\n"),
            None => Ok(()),
        }
    }
}

fn print(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout();
    stdout.write_all(text.as_bytes())?;
    Ok(stdout.flush()?)
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.settle();
    }
}

#[async_trait]
impl Frontend for Terminal {
    fn show(&self, event: Event) -> Result<()> {
        let mut screen = self.screen.lock().unwrap();
        match &event {
            Event::Text { text } => return screen.write(text),
            Event::Thinking { .. } if screen.thinking => return Ok(()),
            Event::Progress { .. } => {}
            _ => screen.settle()?,
        }
        match event {
            Event::Waiting { on } => screen.status.wait(&on),
            Event::Progress { label, done, total } => screen.status.progress(&label, done, total),
            Event::Thinking { .. } => {
                screen.thinking = true;
                screen.status.wait("thinking");
            }
            Event::ToolStarted { name, title, .. } => {
                let title = text::clip(&text::escape(&title), columns().saturating_sub(name.len() + 4).max(20));
                report(&format!("{} {title}", self.theme.accent.paint(format!("● {}", text::escape(&name)))));
                screen.status.wait("running");
            }
            Event::ToolFinished { ok, output, .. } => self.show_output(ok, &output),
            Event::Notice { text } => report(&self.theme.dim.paint(text::escape(&text)).to_string()),
            Event::Text { .. } | Event::TerminalLent | Event::Done { .. } => {}
        }
        Ok(())
    }

    async fn approve(&self, question: Question<'_>) -> Result<Answer> {
        self.settle()?;
        match tty::Tty::open() {
            Some(tty) => approval::ask(&tty, self.theme, question).await,
            None => Ok(Answer::Unattended),
        }
    }
}
