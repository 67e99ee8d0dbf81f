//! Reads piped input, and says so when that takes a while.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};

use crate::app::App;
use crate::contract::{Context, Error, Event, Frontend, Result};
use crate::host::blocking;
use crate::host::input::{self, Input, Reading};

const PATIENCE: Duration = Duration::from_secs(1);

/// `None` when nothing is piped in. Ctrl+C ends the input where it is, as `tail -f` never would.
pub async fn read(app: &App, question: &str, frontend: &dyn Frontend) -> Result<Option<Input>> {
    use rustix::fs::FileType;
    let kind = rustix::fs::fstat(std::io::stdin()).map(|stat| FileType::from_raw_mode(stat.st_mode));
    if std::io::stdin().is_terminal() || matches!(kind, Ok(FileType::CharacterDevice) | Err(_)) {
        return Ok(None);
    }
    let reading = Arc::new(Reading::default());
    let (question, folder, shared) = (question.to_owned(), app.config.paths.cache.clone(), reading.clone());
    let mut input =
        std::pin::pin!(blocking(move || input::read_stdin(&question, folder, &shared).context("cannot read stdin")));
    let mut interrupt = signal(SignalKind::interrupt())?;
    let (started, mut told) = (Instant::now(), false);
    let input = loop {
        tokio::select! {
            biased;
            _ = interrupt.recv() => {
                if reading.bytes.load(Relaxed) == 0 || reading.stop.swap(true, Relaxed) {
                    return Err(Error::interrupted());
                }
            }
            input = &mut input => break input?,
            () = tokio::time::sleep(PATIENCE) => match reading.bytes.load(Relaxed) {
                0 if told => {}
                0 => {
                    told = true;
                    frontend.show(Event::notice("waiting for input on stdin; pass --no-stdin if there is none"))?;
                }
                bytes => frontend.show(Event::waiting(format!("read {}; Ctrl+C answers on that much", bytesize::ByteSize(bytes))))?,
            },
        }
    };
    // Ctrl+C also kills the writer, whose end of input can arrive first. That same key must not cancel the answer.
    if started.elapsed() > Duration::from_millis(100) {
        let late = tokio::time::timeout(Duration::from_millis(20), interrupt.recv()).await.is_ok();
        if late && input.scan.is_empty() {
            return Err(Error::interrupted());
        }
    }
    if input.scan.is_binary() {
        return Err(Error::new("the piped input is binary, not text")
            .hint("unpack or convert it first, as with zcat, strings or pdftotext"));
    }
    Ok(Some(input))
}
