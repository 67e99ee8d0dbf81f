//! The front end for people: the answer on stdout, everything else on stderr.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use async_trait::async_trait;

use super::markdown::Renderer;
use super::status::Status;
use super::theme::Theme;
use super::typeahead::{TypeAhead, Typed};
use super::{approval, columns, report, text, tty};
use crate::config::Config;
use crate::contract::{Answer, Event, Frontend, Question, Result, Usage};

/// Lines of a tool's output shown under its call.
const OUTPUT_LINES: usize = 4;

pub struct Terminal {
    /// For stderr and `/dev/tty`.
    pub theme: Theme,
    screen: Mutex<Screen>,
}

#[derive(Default)]
struct Screen {
    /// `None` when stdout is not a terminal.
    markdown: Option<Renderer>,
    /// For the answer then, since piped text often reaches a terminal after all.
    escaper: text::Escaper,
    mid_line: bool,
    status: Status,
    /// When the thinking that is going on began.
    thinking: Option<Instant>,
    thoughts: String,
    /// In the REPL: when the turn began.
    turn: Option<Instant>,
    typeahead: TypeAhead,
    /// A command has the keyboard.
    lent: bool,
    /// The turn has used the desktop, so the user is not watching the terminal.
    drove_desktop: bool,
    /// What is typed shows on the row under the cursor.
    footer: bool,
    /// While a question is open, what comes from other agents waits here.
    held: Option<Vec<Event>>,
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

    pub fn configured(config: &Config) -> Self {
        let terminal = Self::themed(Theme::named(config.settings.theme));
        terminal.screen.lock().unwrap().status.mood = config.settings.mood;
        terminal
    }

    fn themed(theme: Theme) -> Self {
        let colour = !tty::is_dumb() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let theme_if = |terminal: bool| if terminal && colour { theme } else { Theme::plain() };
        let markdown = std::io::stdout().is_terminal().then(|| Renderer::new(theme_if(true)));
        Self {
            theme: theme_if(std::io::stderr().is_terminal()),
            screen: Mutex::new(Screen { markdown, ..Screen::default() }),
        }
    }

    /// Ends the text in progress and removes the status line, so that something else can be printed.
    pub fn settle(&self) -> Result<()> {
        self.screen.lock().unwrap().settle()
    }

    /// The last turn's thinking, which was folded away.
    pub fn thoughts(&self) -> String {
        self.screen.lock().unwrap().thoughts.clone()
    }

    /// Runs a REPL turn, with its figures shown at the end and what is typed meanwhile added to `typed`.
    pub async fn attend<T>(&self, turn: impl Future<Output = T>, typed: &mut Typed) -> T {
        {
            let mut screen = self.screen.lock().unwrap();
            (screen.turn, screen.lent, screen.typeahead.typed) = (Some(Instant::now()), false, std::mem::take(typed));
        }
        let listen = async {
            while std::io::stdin().is_terminal() && !tty::is_dumb() {
                tokio::time::sleep(Duration::from_millis(20)).await;
                let mut screen = self.screen.lock().unwrap();
                if !screen.lent && screen.held.is_none() && screen.typeahead.poll() {
                    screen.show_typed(self.theme);
                }
            }
            std::future::pending().await
        };
        let outcome = tokio::select! { outcome = turn => outcome, never = listen => never };
        let mut screen = self.screen.lock().unwrap();
        let _ = screen.settle();
        screen.typeahead.release();
        (*typed, screen.turn, screen.thinking) = (std::mem::take(&mut screen.typeahead.typed), None, None);
        outcome
    }

    fn show_output(&self, ok: bool, output: &str) {
        let style = if ok { self.theme.dim } else { self.theme.warn };
        let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
        // A failure's cause is at its end.
        let skipped = lines.len().saturating_sub(OUTPUT_LINES);
        let shown = if ok { &lines[..lines.len() - skipped] } else { &lines[skipped..] };
        for line in shown {
            let line = text::clip(&line.replace('\t', "  "), if ok { columns().saturating_sub(3) } else { 400 });
            report(&format!("  {}", style.paint(line)));
        }
        if skipped > 0 {
            self.note(&format!("  ({} lines)", lines.len()));
        }
    }

    pub fn note(&self, note: &str) {
        report(&self.theme.dim.paint(text::escape(note)).to_string());
    }

    fn draw(&self, screen: &mut Screen, event: Event) -> Result<()> {
        if let Event::Thinking { text } = &event {
            if screen.thinking.is_none() {
                screen.settle()?;
                screen.thoughts.clear();
                screen.thinking = Some(Instant::now());
                screen.status.wait("thinking");
            }
            screen.thoughts += text;
            return Ok(());
        }
        let thought = screen.thinking.take().filter(|_| screen.turn.is_some());
        if thought.is_some() || !matches!(event, Event::Text { .. } | Event::Progress { .. }) {
            screen.settle()?;
        }
        if let Some(began) = thought {
            self.note(&format!("▸ thought for {} s; /thinking shows it", began.elapsed().as_secs()));
        }
        screen.lent = event == Event::TerminalLent;
        match event {
            Event::Text { text } => screen.write(&text)?,
            Event::Waiting { on } => screen.status.wait(&on),
            Event::Progress { label, done, total } => screen.status.progress(&label, done, total),
            Event::ToolStarted { name, title, .. } => {
                let title = text::clip(&title, columns().saturating_sub(name.len() + 4).max(20));
                report(&format!("{} {title}", self.theme.accent.paint(format!("● {}", text::escape(&name)))));
                screen.status.wait("running");
            }
            Event::ToolFinished { ok, output, name } => {
                screen.drove_desktop |= ok && name.starts_with("desktop_");
                self.show_output(ok, &output);
            }
            Event::Notice { text } => self.note(&text),
            Event::Plot { path } => {
                let shown =
                    std::io::stderr().is_terminal().then(|| super::picture::encode(&std::fs::read(&path).ok()?));
                shown.flatten().into_iter().for_each(|picture| report(&picture));
                self.note(&format!("plot: {}", path.display()));
            }
            Event::TerminalLent => screen.typeahead.release(),
            Event::Done { usage, context_used, context } => {
                if std::mem::take(&mut screen.drove_desktop) {
                    // `ods ask` is about to exit.
                    let _ = super::notify::show("The desktop is yours again.".into()).join();
                }
                screen
                    .turn
                    .iter()
                    .for_each(|began| self.note(&vitals(began.elapsed(), usage, 100 * context_used / context.max(1))));
            }
            Event::Thinking { .. } => {}
        }
        Ok(())
    }
}

fn vitals(elapsed: Duration, usage: Usage, percent: usize) -> String {
    let rate = (usage.reply_seconds > 0.0 && usage.reply_tokens > 0)
        .then(|| format!(" · {:.0} tok/s", usage.reply_tokens as f64 / usage.reply_seconds));
    format!("{:.1} s{} · context {percent}%", elapsed.as_secs_f64(), rate.unwrap_or_default())
}

impl Screen {
    fn write(&mut self, reply: &str) -> Result<()> {
        self.status.clear();
        self.hide_typed();
        let shown = match &mut self.markdown {
            // The last column stays free: a cursor there would be misplaced by the footer.
            Some(renderer) => renderer.push(reply, columns() - usize::from(self.turn.is_some())),
            None => {
                self.mid_line = !reply.ends_with('\n');
                self.escaper.push(reply)
            }
        };
        print(&shown)
    }

    fn settle(&mut self) -> Result<()> {
        self.status.clear();
        self.hide_typed();
        match &mut self.markdown {
            Some(renderer) => print(&renderer.finish(columns())),
            None => print(&(self.escaper.finish() + if std::mem::take(&mut self.mid_line) { "\n" } else { "" })),
        }
    }

    fn show_typed(&mut self, theme: Theme) {
        self.hide_typed();
        let line = self.typeahead.typed.line(columns().saturating_sub(12));
        if !self.status.show_beside(&line) && !line.is_empty() && !self.lent {
            // A vertical tab goes down a row, scrolling if it must, and keeps the column.
            let _ = write!(std::io::stderr(), "\x0b\x1b7\r{}\x1b8\x1b[A", theme.accent.paint(line));
            self.footer = true;
        }
    }

    fn hide_typed(&mut self) {
        if std::mem::take(&mut self.footer) {
            let _ = write!(std::io::stderr(), "\x1b[J");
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

/// Keeps the screen still for a question, and lets out what waited when that ends, however it does.
struct Hush<'a>(&'a Terminal);

impl Drop for Hush<'_> {
    fn drop(&mut self) {
        let mut screen = self.0.screen.lock().unwrap();
        screen.held.take().into_iter().flatten().for_each(|event| _ = self.0.draw(&mut screen, event));
    }
}

#[async_trait]
impl Frontend for Terminal {
    fn show(&self, event: Event) -> Result<()> {
        let mut screen = self.screen.lock().unwrap();
        match &mut screen.held {
            Some(held) => held.push(event),
            None => {
                self.draw(&mut screen, event)?;
                screen.show_typed(self.theme);
            }
        }
        Ok(())
    }

    async fn approve(&self, question: Question<'_>) -> Result<Answer> {
        let _keyboard = tty::KEYBOARD.take().await;
        let Some(tty) = tty::Tty::open() else { return Ok(Answer::Unattended) };
        let _hush = Hush(self);
        {
            let mut screen = self.screen.lock().unwrap();
            screen.settle()?;
            screen.typeahead.release();
            screen.held = Some(Vec::new());
        }
        approval::ask(&tty, self.theme, question).await
    }
}
