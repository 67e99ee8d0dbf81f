//! The REPL's line editor, and the plain reading that stands in for it where a terminal can do less.

mod complete;
mod history;
mod prompt;

use std::io::{IsTerminal, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use complete::Catalogue;
pub use prompt::Label;
use reedline::{
    ColumnarMenu, EditCommand, EditMode, Emacs, KeyCode, KeyModifiers, Keybindings, MenuBuilder, Reedline,
    ReedlineEvent, ReedlineMenu, Signal, Vi,
};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::theme::Theme;
use super::tty::{self, KEYBOARD};
use crate::config::Keys;
use crate::contract::{Context, Error, Result};
use crate::host::shell::Shell;
use crate::host::store::Store;
use crate::host::{blocking, process};

const MENU: &str = "completions";

pub enum Input {
    Line(String),
    /// Something else needs the screen. What was typed is in the draft.
    Woken,
    End,
}

pub struct Editor {
    /// `None` in plain mode.
    reedline: Option<Reedline>,
    theme: Theme,
    /// For the file that `$EDITOR` opens.
    _scratch: Option<tempfile::TempDir>,
    /// Shown again at the next prompt.
    pub draft: String,
}

impl Editor {
    pub fn new(keys: Keys, theme: Theme, store: Store, shell: Arc<Shell>, catalogue: Catalogue) -> Self {
        if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() || tty::is_dumb() || !answers_queries() {
            return Self { reedline: None, theme, _scratch: None, draft: String::new() };
        }
        let mode: Box<dyn EditMode> = match keys {
            Keys::Emacs => Box::new(Emacs::new(bind(reedline::default_emacs_keybindings()))),
            Keys::Vi => Box::new(Vi::new(
                bind(reedline::default_vi_insert_keybindings()),
                reedline::default_vi_normal_keybindings(),
                reedline::default_vi_visual_keybindings(),
            )),
        };
        let menu = ColumnarMenu::default()
            .with_name(MENU)
            .with_marker("› ")
            .with_text_style(theme.strong)
            .with_description_text_style(theme.dim);
        let mut reedline = Reedline::create()
            .use_bracketed_paste(true)
            .with_ansi_colors(theme != Theme::plain())
            .with_edit_mode(mode)
            .with_history(Box::new(history::Lazy::new(store)))
            .with_highlighter(Box::new(prompt::Colours(theme)))
            .with_validator(Box::new(prompt::Continuation))
            .with_completer(Box::new(complete::Completions { shell, catalogue }))
            .with_quick_completions(true)
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)));
        let scratch = process::private_folder().ok();
        if let Some(scratch) = &scratch {
            let mut editor = process::editor();
            editor.arg("{file}");
            reedline = reedline.with_buffer_editor(editor, scratch.path().join("message.md"));
        }
        Self { reedline: Some(reedline), theme, _scratch: scratch, draft: String::new() }
    }

    /// `news` is given while work goes on in the background. When it is ready, or a question has to be put, this
    /// returns `Woken`.
    pub async fn read(&mut self, label: Label, news: Option<impl Future<Output = ()>>) -> Result<Input> {
        let _keyboard = KEYBOARD.take().await;
        let (wake, wakeable) = (Arc::new(AtomicBool::new(false)), news.is_some());
        let prompt = prompt::Prompt { label, theme: self.theme };
        let (reedline, draft, flag) = (self.reedline.take(), std::mem::take(&mut self.draft), wake.clone());
        let mut reading = std::pin::pin!(blocking(move || {
            let Some(mut reedline) = reedline else { return Ok((read_plain(&prompt.plain(), &flag)?, None)) };
            if wakeable {
                reedline = reedline.with_break_signal(flag.clone());
            }
            reedline.run_edit_commands(&[EditCommand::Clear, EditCommand::InsertString(draft)]);
            match reedline.read_line(&prompt) {
                Ok(signal) => Ok((signal, Some(reedline))),
                Err(_) => {
                    drop(reedline);
                    Ok((read_plain(&prompt.plain(), &flag)?, None))
                }
            }
        }));
        let woken = async {
            match news {
                Some(news) => tokio::select! { () = news => {}, () = KEYBOARD.wanted() => {} },
                None => std::future::pending().await,
            }
        };
        let (signal, reedline) = tokio::select! {
            read = &mut reading => read?,
            () = woken => {
                wake.store(true, Relaxed);
                reading.await?
            }
        };
        self.reedline = reedline;
        Ok(match signal {
            Signal::Success(line) => Input::Line(message(&line)),
            Signal::CtrlD => Input::End,
            Signal::ExternalBreak(draft) => {
                self.draft = draft;
                super::report("");
                Input::Woken
            }
            _ => Input::Line(String::new()),
        })
    }
}

/// What was typed, without the backslashes that only asked for another line. Those of a `!` command are the shell's,
/// and one after a blank is taken for part of a pasted script.
fn message(typed: &str) -> String {
    let typed = typed.replace("\r\n", "\n").replace('\r', "\n");
    let unmarked = |line: &str| match line.strip_suffix("\\\n") {
        Some(text) if !typed.starts_with('!') && !text.ends_with([' ', '\t']) => format!("{text}\n"),
        _ => line.to_owned(),
    };
    typed.split_inclusive('\n').map(unmarked).collect()
}

/// The line editor has to know where the cursor is, and would wait for an answer at every prompt.
fn answers_queries() -> bool {
    crossterm::cursor::position().is_ok()
}

fn bind(mut keys: Keybindings) -> Keybindings {
    let complete = ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.into()), ReedlineEvent::MenuNext]);
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, complete);
    keys.add_binding(KeyModifiers::SHIFT, KeyCode::BackTab, ReedlineEvent::MenuPrevious);
    keys.add_binding(KeyModifiers::ALT, KeyCode::Enter, ReedlineEvent::Edit(vec![EditCommand::InsertNewline]));
    keys
}

/// One line of stdin. On a terminal, lines that arrive together were pasted, and are one message.
fn read_plain(prompt: &str, wake: &AtomicBool) -> Result<Signal> {
    use std::os::fd::AsFd;
    // Unbuffered, so that `poll` knows what is left.
    let mut stdin = std::fs::File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let interactive = stdin.is_terminal();
    if interactive {
        write!(std::io::stderr(), "{prompt}")?;
    }
    let ready = |stdin: &std::fs::File| {
        poll(&mut [PollFd::new(stdin, PollFlags::IN)], Some(&Timespec { tv_sec: 0, tv_nsec: 30_000_000 })) == Ok(1)
    };
    let mut line = Vec::new();
    loop {
        if !ready(&stdin) {
            if line.ends_with(b"\n") && !line.ends_with(b"\\\n") {
                break;
            } else if line.is_empty() && wake.load(Relaxed) {
                return Ok(Signal::ExternalBreak(String::new()));
            }
            continue;
        }
        let mut byte = [0];
        match stdin
            .read(&mut byte)
            .context("cannot read stdin")
            .map_err(|error| if interactive { Error::interrupted() } else { error })?
        {
            0 if line.is_empty() => return Ok(Signal::CtrlD),
            0 => break,
            _ => line.push(byte[0]),
        }
        if !interactive && line.ends_with(b"\n") && !line.ends_with(b"\\\n") {
            break;
        }
    }
    Ok(Signal::Success(String::from_utf8_lossy(&line).into_owned()))
}
