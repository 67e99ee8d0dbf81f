//! A headless Chromium, spoken to over a pair of pipes. It has no port for others to reach, and exits when they close.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};

use crate::contract::{Context, Error, Result};
use crate::host::{private, process};

const PATIENCE: Duration = Duration::from_secs(45);
/// Without these it calls its maker's services as it starts.
const FLAGS: &str = "--headless --remote-debugging-pipe --window-size=1280,800 --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --disable-extensions --no-pings \
    --disable-features=NetworkPrediction,AutofillServerCommunication,OptimizationHints,Translate \
    --password-store=basic --use-mock-keychain --mute-audio";

type Waiting = Arc<Mutex<HashMap<u64, oneshot::Sender<Value>>>>;

pub struct Devtools {
    outbox: mpsc::UnboundedSender<Value>,
    waiting: Waiting,
    asked: AtomicU64,
    log: std::path::PathBuf,
}

impl Devtools {
    /// `answer` sees each event, and may give a method and its parameters in reply.
    pub fn start(
        program: &Path,
        profile: &Path,
        answer: impl Fn(&str, &Value) -> Option<(&'static str, Value)> + Send + 'static,
    ) -> Result<Self> {
        private::create_folder(profile)?;
        let log = profile.join("ods.log");
        // Chromium reads descriptor 3 and writes 4.
        let mut command = process::from_words(&["sh", "-c", "exec \"$@\" 3<&0 4>&1 </dev/null >&2", "sh"]);
        command.arg(program).args(FLAGS.split_whitespace()).arg(format!("--user-data-dir={}", profile.display()));
        // It will not start as root with its own sandbox on.
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox")).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(OwnedFd::from(std::fs::File::create(&log)?));
        let mut child = tokio::process::Command::from(command).spawn().context("cannot start the browser")?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let ((outbox, mut queued), waiting) = (mpsc::unbounded_channel::<Value>(), Waiting::default());
        tokio::spawn(async move {
            while let Some(message) = queued.recv().await
                && input.write_all(format!("{message}\0").as_bytes()).await.is_ok()
            {}
        });
        let (replies, pending) = (outbox.downgrade(), waiting.clone());
        tokio::spawn(async move {
            let mut messages = BufReader::new(output).split(0);
            while let Ok(Some(message)) = messages.next_segment().await {
                let message: Value = serde_json::from_slice(&message).unwrap_or_default();
                let asker = message["id"].as_u64().and_then(|id| pending.lock().unwrap().remove(&id));
                let reply = message["method"].as_str().and_then(|event| answer(event, &message["params"]));
                if let Some(((method, params), replies)) = reply.zip(replies.upgrade()) {
                    let _ = replies.send(envelope(0, message["sessionId"].as_str(), method, params));
                }
                asker.map(|asker| asker.send(message));
            }
            let _ = child.wait().await;
            pending.lock().unwrap().clear();
        });
        Ok(Self { outbox, waiting, asked: AtomicU64::new(1), log })
    }

    pub fn has_ended(&self) -> bool {
        // The reader holds the other reference for as long as the browser lives.
        Arc::strong_count(&self.waiting) == 1
    }

    /// With no `session`, the call is to the browser itself.
    pub async fn call(&self, session: Option<&str>, method: &str, params: Value) -> Result<Value> {
        let (id, (reply, replied)) = (self.asked.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        if !self.has_ended() {
            self.waiting.lock().unwrap().insert(id, reply);
        } else {
            drop(reply);
        }
        let _ = self.outbox.send(envelope(id, session, method, params));
        let reply = tokio::time::timeout(PATIENCE, replied)
            .await
            .map_err(|_| Error::new(format!("the page did not answer in {} s", PATIENCE.as_secs())))?;
        let mut reply = reply.map_err(|_| {
            Error::new("the browser ended").hint(format!("another ods may be using it; see {}", self.log.display()))
        })?;
        match reply["error"]["message"].as_str() {
            Some(problem) => Err(Error::new(format!("the browser says: {problem}"))),
            None => Ok(reply["result"].take()),
        }
    }
}

fn envelope(id: u64, session: Option<&str>, method: &str, params: Value) -> Value {
    let mut message = json!({"id": id, "method": method, "params": params});
    session.into_iter().for_each(|session| message["sessionId"] = session.into());
    message
}
