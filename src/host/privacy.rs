//! The record of what leaves this machine, and the switch that lets nothing leave.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::store::Store;
use crate::contract::{Error, ErrorKind, Result};

static OFFLINE: AtomicBool = AtomicBool::new(false);
static STORE: Mutex<Option<Store>> = Mutex::new(None);

/// Says in which folder the record is kept, and opens nothing. A process that was once offline stays so.
pub fn configure(data: &Path, offline: bool) {
    OFFLINE.fetch_or(offline, Ordering::Relaxed);
    *STORE.lock().unwrap() = Some(Store::in_folder(data));
}

pub fn is_offline() -> bool {
    OFFLINE.load(Ordering::Relaxed)
}

/// Call it before a command runs unconfined. After an error the command must not run.
pub fn record_command(command: &str, asked_for_network: bool) -> Result<()> {
    if asked_for_network && is_offline() {
        return Err(refusal("the command needs the network"));
    }
    record("the command was not run", |store| store.add_unconfined(command, asked_for_network))
}

pub(super) fn record_request(origin: &str, purpose: &str, bytes: u64) -> Result<()> {
    if is_offline() {
        return Err(refusal(&format!("{origin} is not on this machine")));
    }
    record(&format!("nothing was sent to {origin}"), |store| store.add_sent(origin, purpose, bytes))
}

fn record(consequence: &str, add: impl FnOnce(&Store) -> Result<()>) -> Result<()> {
    let store = STORE.lock().unwrap().clone();
    store.ok_or_else(|| Error::new("no settings were loaded")).and_then(|store| add(&store)).map_err(|error| Error {
        message: format!("{consequence}, because the privacy record cannot be written: {error}"),
        ..error
    })
}

fn refusal(reason: &str) -> Error {
    Error::new(format!("ods is offline, and {reason}")).of_kind(ErrorKind::Declined).hint(
        "to allow it, leave out --offline and turn the \"offline\" setting off; \"ods config\" shows where it is set",
    )
}
