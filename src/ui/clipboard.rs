//! Copies text to the clipboard of the machine that the user sits at.

use std::sync::Mutex;

use base64::Engine;

use super::tty::Tty;
use crate::contract::{Context, Error, Result};
use crate::host::process;

/// On X11 the text is served by its owner, so the handle has to live on.
static CLIPBOARD: Mutex<Option<arboard::Clipboard>> = Mutex::new(None);

/// Returns a few words on where the text went.
pub fn copy(text: &str) -> Result<&'static str> {
    let remote = ["SSH_TTY", "SSH_CONNECTION"].iter().any(|name| std::env::var_os(name).is_some());
    let mut clipboard = CLIPBOARD.lock().unwrap();
    let kept = !remote && hand_over(text);
    if !remote && !kept && clipboard.is_none() {
        *clipboard = arboard::Clipboard::new().ok();
    }
    let native = clipboard.as_mut().is_some_and(|clipboard| clipboard.set_text(text).is_ok());
    // OSC 52 asks the terminal to hold the text, which works over ssh and outlives this process.
    let request = format!("\x1b]52;c;{}\x07", base64::engine::general_purpose::STANDARD.encode(text));
    let by_terminal = Tty::open().is_some_and(|tty| tty.write(&request).is_ok());
    match (native, by_terminal) {
        _ if kept => Ok("copied"),
        (true, _) if cfg!(target_os = "macos") => Ok("copied"),
        (true, _) => Ok("copied; to keep it after ods exits takes OSC 52, a clipboard manager, xclip or wl-copy"),
        (false, true) => Ok("copied through the terminal (OSC 52)"),
        (false, false) => Err(Error::new("there is no clipboard and no terminal to copy to")),
    }
}

/// These programs stay behind to serve the text after `ods` has gone.
fn hand_over(text: &str) -> bool {
    use std::process::Stdio;
    let programs = [
        ("WAYLAND_DISPLAY", &["wl-copy"][..]),
        ("DISPLAY", &["xclip", "-selection", "clipboard"]),
        ("DISPLAY", &["xsel", "-ib"]),
    ];
    programs.iter().filter(|(display, _)| std::env::var_os(display).is_some()).any(|(_, words)| {
        let started =
            process::from_words(words).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        started.is_ok_and(|mut child| {
            let sent = child
                .stdin
                .take()
                .is_some_and(|mut stdin| std::io::Write::write_all(&mut stdin, text.as_bytes()).is_ok());
            child.wait().is_ok_and(|status| status.success()) && sent
        })
    })
}

/// The clipboard's image, as a PNG.
pub fn image() -> Result<Vec<u8>> {
    let image = arboard::Clipboard::new().and_then(|mut clipboard| clipboard.get_image());
    let image = image
        .context("there is no image on the clipboard")
        .map_err(|error| error.hint("name a file instead: /image PATH"))?;
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, image.width as u32, image.height as u32);
    encoder.set_color(png::ColorType::Rgba);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&image.bytes))
        .context("cannot encode the image")?;
    Ok(png)
}
