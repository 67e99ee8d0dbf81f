//! The hidden browser: one tab of the user's Chromium, in a profile of its own, read as text with numbered elements.

mod devtools;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use devtools::Devtools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::{Origin, Url};

use super::net::{self, Purpose};
use super::web::is_private_by_name;
use crate::contract::{Error, Image, Result};

const PROGRAMS: [&str; 7] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "microsoft-edge",
    "brave-browser",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
/// With their Windows key codes, which is what Chromium goes by.
const KEYS: [(&str, u8); 13] = [
    ("Enter", 13),
    ("Tab", 9),
    ("Escape", 27),
    ("Backspace", 8),
    ("Delete", 46),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BrowserOptions {
    pub enabled: bool,
    pub program: Option<PathBuf>,
}

impl BrowserOptions {
    pub fn find(&self) -> Result<PathBuf> {
        let found = match &self.program {
            Some(program) => which::which(program).ok(),
            None => PROGRAMS.iter().find_map(|name| which::which(name).ok()),
        };
        found.ok_or_else(|| Error::new("there is no Chromium").hint("install it, or set browser.program"))
    }
}

#[derive(Default)]
struct State {
    /// The private servers that the user has let it open.
    allowed: HashSet<Origin>,
    /// What happened since the last reading that the page does not show.
    notes: Vec<String>,
    /// Of the last reading.
    labels: Vec<String>,
    url: String,
}

pub struct Browser {
    options: BrowserOptions,
    profile: PathBuf,
    /// With the tab's session.
    running: tokio::sync::Mutex<Option<(Devtools, String)>>,
    state: Arc<Mutex<State>>,
}

/// Every request of a page passes the same gate as those of `ods`, and none reaches a private server unasked.
fn answer(state: &Mutex<State>, event: &str, params: &Value) -> Option<(&'static str, Value)> {
    let mut state = state.lock().unwrap();
    if event == "Page.javascriptDialogOpening" {
        state.notes.push(format!("[a dialog was dismissed: {}]", params["message"]));
        return Some(("Page.handleJavaScriptDialog", json!({"accept": params["type"] == "beforeunload"})));
    }
    let request = (event == "Fetch.requestPaused").then_some(&params["request"])?;
    let url = request["url"].as_str().and_then(|url| Url::parse(url).ok());
    let is_allowed = |url: &Url| !is_private_by_name(url) || state.allowed.contains(&url.origin());
    let bytes = request["postData"].as_str().map_or(0, str::len) as u64;
    if url
        .as_ref()
        .is_some_and(|url| is_allowed(url) && net::admit(url, Purpose::Tool("browser".into()), bytes).is_ok())
    {
        return Some(("Fetch.continueRequest", json!({"requestId": params["requestId"]})));
    }
    if state.notes.len() < 3 {
        state.notes.extend(url.map(|url| format!("[a request to {} was blocked]", net::origin(&url))));
    }
    Some(("Fetch.failRequest", json!({"requestId": params["requestId"], "errorReason": "BlockedByClient"})))
}

impl Browser {
    pub fn new(options: BrowserOptions, profile: PathBuf) -> Self {
        Self { options, profile, running: Default::default(), state: Arc::default() }
    }

    async fn start(&self) -> Result<(Devtools, String)> {
        let state = self.state.clone();
        let devtools =
            Devtools::start(&self.options.find()?, &self.profile, move |event, params| answer(&state, event, params))?;
        devtools.call(None, "Fetch.enable", json!({})).await?;
        devtools.call(None, "Browser.setDownloadBehavior", json!({"behavior": "deny"})).await?;
        let tab = devtools.call(None, "Target.createTarget", json!({"url": "about:blank"})).await?;
        let attached =
            devtools.call(None, "Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true})).await?;
        let session = attached["sessionId"].as_str().unwrap_or_default().to_owned();
        devtools.call(Some(&session), "Page.enable", json!({})).await?;
        Ok((devtools, session))
    }

    async fn call(&self, method: &str, params: Value) -> Result<Value> {
        let mut running = self.running.lock().await;
        let (devtools, session) = match running.take().filter(|(devtools, _)| !devtools.has_ended()) {
            Some(alive) => running.insert(alive),
            None => running.insert(self.start().await?),
        };
        devtools.call(Some(session), method, params).await
    }

    /// Calls a function of `page.js`. The arguments go as JSON, so they stay data.
    async fn in_page(&self, function: &str, arguments: Value) -> Result<Value> {
        let expression = format!("{}.{function}(...{arguments})", include_str!("page.js").trim_end());
        let mut reply = self
            .call("Runtime.evaluate", json!({"expression": expression, "awaitPromise": true, "returnByValue": true}))
            .await?;
        let thrown = &reply["exceptionDetails"]["exception"];
        match thrown["value"].as_str().or(thrown["description"].as_str()) {
            Some(problem) => Err(Error::new(problem)),
            None => Ok(reply["result"]["value"].take()),
        }
    }

    pub async fn version(&self) -> Result<String> {
        Ok(self.call("Browser.getVersion", json!({})).await?["product"].as_str().unwrap_or_default().into())
    }

    /// The page's address, and what the element was at the last reading. With no `element`, just the address.
    pub fn describe(&self, element: Option<usize>) -> Result<String> {
        let state = self.state.lock().unwrap();
        match element.map(|number| state.labels.get(number.wrapping_sub(1)).ok_or(number)) {
            _ if state.url.is_empty() => Err(Error::new("no page is open").hint("call browser_open first")),
            None => Ok(state.url.clone()),
            Some(Ok(label)) => Ok(format!("[{label}] on {}", state.url)),
            Some(Err(number)) => Err(Error::new(format!("there is no element {number}"))
                .hint(format!("the page has {}", state.labels.len()))),
        }
    }

    pub async fn open(&self, url: &Url) -> Result<()> {
        self.state.lock().unwrap().allowed.insert(url.origin());
        match self.call("Page.navigate", json!({"url": url.as_str()})).await?["errorText"].as_str() {
            Some(problem) => Err(Error::new(format!("cannot open {url}: {problem}"))),
            None => Ok(()),
        }
    }

    pub async fn read(&self) -> Result<String> {
        // Moving to another page ends the wait with an error.
        for _ in 0..5 {
            if self.in_page("settle", json!([])).await.is_ok() {
                break;
            }
        }
        let page = self.in_page("read", json!([])).await?;
        let mut state = self.state.lock().unwrap();
        state.labels = serde_json::from_value(page["labels"].clone()).unwrap_or_default();
        state.url = page["url"].as_str().unwrap_or_default().into();
        Ok(state.notes.drain(..).chain(page["text"].as_str().map(String::from)).collect::<Vec<_>>().join("\n"))
    }

    pub async fn click(&self, element: usize) -> Result<()> {
        let at = self.in_page("centre", json!([element])).await?;
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": at["x"], "y": at["y"], "button": "left", "clickCount": 1}),
            )
            .await?;
        }
        Ok(())
    }

    /// Replaces what the field holds.
    pub async fn fill(&self, element: usize, text: &str) -> Result<()> {
        if self.in_page("focus", json!([element, text])).await? == true {
            self.call("Input.insertText", json!({"text": text})).await?;
        }
        Ok(())
    }

    pub async fn press(&self, name: &str) -> Result<()> {
        let found = KEYS
            .iter()
            .find(|(key, _)| [*key, key.trim_start_matches("Arrow")].iter().any(|key| key.eq_ignore_ascii_case(name)));
        let (key, code) = found
            .ok_or_else(|| Error::usage(format!("there is no key {name:?}")).hint(KEYS.map(|key| key.0).join(", ")))?;
        for (kind, text) in [("keyDown", if *key == "Enter" { "\r" } else { "" }), ("keyUp", "")] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "code": key, "windowsVirtualKeyCode": code, "text": text}),
            )
            .await?;
        }
        Ok(())
    }

    pub async fn screenshot(&self) -> Result<Image> {
        let shot = self.call("Page.captureScreenshot", json!({"format": "png"})).await?;
        Ok(Image { media_type: "image/png".into(), base64: shot["data"].as_str().unwrap_or_default().into() })
    }
}
