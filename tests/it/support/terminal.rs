//! A program on a pseudo-terminal, seen through an emulated screen as its user would see it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use portable_pty::{MasterPty, PtySize, native_pty_system};

use super::run::Process;
use super::world::hand_over;
use super::{Run, holds_within};

pub mod key {
    pub const ENTER: &str = "\r";
    pub const TAB: &str = "\t";
    pub const ESCAPE: &str = "\x1b";
    pub const BACKSPACE: &str = "\x7f";
    pub const UP: &str = "\x1b[A";
    pub const CTRL_C: &str = "\x03";
    pub const CTRL_D: &str = "\x04";
    pub const CTRL_G: &str = "\x07";
    pub const CTRL_U: &str = "\x15";
}

/// The terminal's answers to a program's queries, waiting to be sent.
#[derive(Default)]
struct Answers(String);

impl vt100::Callbacks for Answers {
    fn unhandled_csi(&mut self, screen: &mut vt100::Screen, mark: Option<u8>, _: Option<u8>, args: &[&[u16]], c: char) {
        let (row, column) = screen.cursor_position();
        match (mark, args, c) {
            (None, [[6]], 'n') => self.0 += &format!("\x1b[{};{}R", row + 1, column + 1),
            (None, _, 'c') => self.0 += "\x1b[?62c",
            _ => {}
        }
    }
}

struct Display {
    parser: vt100::Parser<Answers>,
    raw: Vec<u8>,
}

pub struct Terminal {
    display: Arc<Mutex<Display>>,
    keyboard: Arc<Mutex<Box<dyn Write + Send>>>,
    master: Box<dyn MasterPty + Send>,
    reader: JoinHandle<()>,
    process: Process,
    patience: Duration,
}

impl Terminal {
    pub(super) fn start(mut run: Run) -> Self {
        let (rows, cols) = run.size;
        let pty = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        // The crate's own spawning cannot change user, so the device is opened by name.
        let name = pty.master.tty_name().unwrap();
        hand_over(&name);
        let device = || File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(&name).unwrap();
        run.command.stdin(device()).stdout(device()).stderr(device());
        // SAFETY: one async-signal-safe system call.
        unsafe { run.command.pre_exec(|| Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)) };
        let process = Process::start(&mut run.command);

        let parser = vt100::Parser::new_with_callbacks(rows, cols, 10_000, Answers::default());
        let display = Arc::new(Mutex::new(Display { parser, raw: Vec::new() }));
        let keyboard = Arc::new(Mutex::new(pty.master.take_writer().unwrap()));
        let mut output = pty.master.try_clone_reader().unwrap();
        let (shown, replies, answers_queries) = (Arc::clone(&display), Arc::clone(&keyboard), run.answers_queries);
        let reader = thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                let mut display = shown.lock().unwrap();
                display.raw.extend(&buffer[..count]);
                display.parser.process(&buffer[..count]);
                let answers = std::mem::take(&mut display.parser.callbacks_mut().0);
                if answers_queries && !answers.is_empty() {
                    replies.lock().unwrap().write_all(answers.as_bytes()).ok();
                }
            }
        });
        Self { display, keyboard, master: pty.master, reader, process, patience: run.patience }
    }

    pub fn pid(&self) -> u32 {
        self.process.0.id()
    }

    pub fn send(&self, keys: &str) -> &Self {
        self.keyboard.lock().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Types a line and presses Enter.
    pub fn enter(&self, line: &str) -> &Self {
        self.send(line).send(key::ENTER)
    }

    pub fn resize(&self, rows: u16, cols: u16) {
        self.display.lock().unwrap().parser.screen_mut().set_size(rows, cols);
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    /// The scrollback and the screen, with wrapped rows joined and blank rows at the end left off.
    pub fn text(&self) -> String {
        let mut display = self.display.lock().unwrap();
        let screen = display.parser.screen_mut();
        screen.set_scrollback(usize::MAX);
        let mut text = String::new();
        for offset in (1..=screen.scrollback()).rev() {
            screen.set_scrollback(offset);
            text.extend(screen.rows(0, screen.size().1).next());
            if !screen.row_wrapped(0) {
                text.push('\n');
            }
        }
        screen.set_scrollback(0);
        (text + &screen.contents()).trim_end().into()
    }

    /// The visible cells, for colours and the cursor.
    pub fn screen(&self) -> vt100::Screen {
        self.display.lock().unwrap().parser.screen().clone()
    }

    /// Everything the program wrote, escape codes included.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.display.lock().unwrap().raw).into_owned()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> &Self {
        self.wait_until(&format!("{text:?} shows"), |shown| shown.contains(text))
    }

    /// Waits until `condition` holds of `text()`.
    #[track_caller]
    pub fn wait_until(&self, what: &str, condition: impl Fn(&str) -> bool) -> &Self {
        let mut held = false;
        holds_within(self.patience, || {
            let ended = self.reader.is_finished();
            held = condition(&self.text());
            held || ended
        });
        assert!(held, "gave up waiting until {what}\n--- screen\n{}", self.text());
        self
    }

    /// Waits for the program to end, and gives its status.
    #[track_caller]
    pub fn wait(&mut self) -> i32 {
        let ended = holds_within(self.patience, || self.process.status().is_some());
        assert!(ended, "the program never ended\n--- screen\n{}", self.text());
        // A background job may keep the terminal open for good.
        holds_within(Duration::from_secs(2), || self.reader.is_finished());
        self.process.status().unwrap()
    }

    #[track_caller]
    pub fn exits(&mut self, status: i32) -> &Self {
        assert_eq!(self.wait(), status, "wrong exit status\n--- screen\n{}", self.text());
        self
    }
}
