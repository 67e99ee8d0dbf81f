//! Turns signals into errors, so that commands are killed and the terminal is restored on the way out.

use tokio::signal::unix::{SignalKind, signal};

use crate::contract::{Error, Result};

/// Ctrl+C drops `work`.
pub async fn interruptible<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    tokio::select! {
        biased;
        _ = interrupt.recv() => Err(Error::interrupted()),
        outcome = work => outcome,
    }
}

/// So do `kill` and a closed terminal.
pub async fn terminable<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let (mut terminate, mut hangup) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    tokio::select! {
        outcome = work => return outcome,
        _ = terminate.recv() => {}
        _ = hangup.recv() => {}
    }
    let _ = crossterm::terminal::disable_raw_mode();
    Err(Error::interrupted())
}
