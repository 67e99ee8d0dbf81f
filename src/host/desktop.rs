//! The screen, the pointer and the keyboard, on X11 and macOS. Places are in the pixels of the screenshot.

use base64::Engine;
use enigo::{Button, Coordinate, Direction, Enigo, Key, Keyboard, Mouse, Settings};
use image::RgbImage;
use serde::{Deserialize, Serialize};

use crate::contract::{Context, Error, Image, Result};

/// A larger screen is scaled down, as vision models are paid by the pixel.
const WIDEST: i32 = 1280;
const KEYS: [(&str, Key); 21] = [
    ("ctrl", Key::Control),
    ("alt", Key::Alt),
    ("shift", Key::Shift),
    ("cmd", Key::Meta),
    ("super", Key::Meta),
    ("enter", Key::Return),
    ("return", Key::Return),
    ("tab", Key::Tab),
    ("escape", Key::Escape),
    ("esc", Key::Escape),
    ("space", Key::Space),
    ("backspace", Key::Backspace),
    ("delete", Key::Delete),
    ("up", Key::UpArrow),
    ("down", Key::DownArrow),
    ("left", Key::LeftArrow),
    ("right", Key::RightArrow),
    ("home", Key::Home),
    ("end", Key::End),
    ("pageup", Key::PageUp),
    ("pagedown", Key::PageDown),
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DesktopOptions {
    pub enabled: bool,
}

pub enum Gesture {
    Move(i32, i32),
    Click(Button, u8),
    Type(String),
    /// Held down in this order, then let go.
    Press(Vec<Key>),
}

/// As in `ctrl+s`.
pub fn chord(text: &str) -> Result<Vec<Key>> {
    let key = |name: &str| {
        let named = KEYS.iter().find(|(known, _)| *known == name).map(|(_, key)| *key);
        let unknown = || {
            Error::usage(format!("there is no key {name:?}"))
                .hint(format!("use a letter, or {}", KEYS.map(|key| key.0).join(", ")))
        };
        named.or(name.parse().ok().map(Key::Unicode)).ok_or_else(unknown)
    };
    text.to_lowercase().split('+').map(str::trim).map(key).collect()
}

pub struct Desktop {
    input: Enigo,
    /// The screen's size, and the screenshot's.
    size: (i32, i32),
    pub shown: (i32, i32),
}

impl Desktop {
    pub fn open() -> Result<Self> {
        if std::env::var_os("WAYLAND_DISPLAY").is_some() {
            return Err(Error::new("Wayland lets no program see or drive the others").hint("use an X11 session"));
        }
        let input = Enigo::new(&Settings::default()).context("cannot reach the desktop");
        let input = input.map_err(|error| {
            error.hint("set DISPLAY; on macOS, give the terminal Accessibility and Screen Recording")
        })?;
        let size = input.main_display().context("cannot measure the screen")?;
        let width = size.0.clamp(1, WIDEST);
        Ok(Self { input, size, shown: (width, size.1 * width / size.0.max(1)) })
    }

    /// The user stops everything by putting the pointer in the top left corner, also in the middle of typing.
    fn unless_stopped(&self) -> Result<()> {
        match self.input.location().context("cannot find the pointer")? {
            (..2, ..2) => Err(Error::interrupted()),
            _ => Ok(()),
        }
    }

    pub fn perform(&mut self, gesture: &Gesture) -> Result<()> {
        self.unless_stopped()?;
        match gesture {
            Gesture::Move(x, y) if !(0..self.shown.0).contains(x) || !(0..self.shown.1).contains(y) => {
                return Err(Error::usage(format!(
                    "{x}, {y} is off the screen, which is {} by {}",
                    self.shown.0, self.shown.1
                )));
            }
            Gesture::Move(x, y) => {
                let scaled = |place: i32| (place * self.size.0 / self.shown.0).max(2);
                self.input.move_mouse(scaled(*x), scaled(*y), Coordinate::Abs)
            }
            Gesture::Click(button, times) => (0..*times).try_for_each(|_| self.input.button(*button, Direction::Click)),
            Gesture::Type(text) => {
                for character in text.chars() {
                    self.unless_stopped()?;
                    self.input.text(&character.to_string()).context("cannot type")?;
                }
                Ok(())
            }
            Gesture::Press(keys) => {
                let pressed = keys.iter().try_for_each(|key| self.input.key(*key, Direction::Press));
                keys.iter().rev().try_for_each(|key| self.input.key(*key, Direction::Release)).and(pressed)
            }
        }
        .context("the desktop refused")
    }

    pub fn screenshot(&self) -> Result<Image> {
        let (screen, mut png) = (capture(self.size)?, std::io::Cursor::new(Vec::new()));
        let (width, height) = (self.shown.0 as u32, self.shown.1 as u32);
        let scaled = if screen.width() > width { image::imageops::thumbnail(&screen, width, height) } else { screen };
        scaled.write_to(&mut png, image::ImageFormat::Png).context("cannot encode the screenshot")?;
        Ok(Image {
            media_type: "image/png".into(),
            base64: base64::engine::general_purpose::STANDARD.encode(png.into_inner()),
        })
    }
}

#[cfg(target_os = "linux")]
fn capture((width, height): (i32, i32)) -> Result<RgbImage> {
    use x11rb::connection::Connection;
    use x11rb::protocol::xproto::{ConnectionExt, ImageFormat};
    const ATTEMPT: &str = "cannot capture the screen";
    let (server, screen) = x11rb::connect(None).context(ATTEMPT)?;
    let request = server.get_image(
        ImageFormat::Z_PIXMAP,
        server.setup().roots[screen].root,
        0,
        0,
        width as u16,
        height as u16,
        !0,
    );
    let shot = request.context(ATTEMPT)?.reply().context(ATTEMPT)?;
    let pixels = shot.data.as_chunks().0.iter().flat_map(|&[blue, green, red, _]| [red, green, blue]).collect();
    let picture = RgbImage::from_raw(width as u32, height as u32, pixels).filter(|_| [24, 32].contains(&shot.depth));
    picture.ok_or_else(|| Error::new(format!("{ATTEMPT}: it has {} bits a pixel, not 24", shot.depth)))
}

#[cfg(not(target_os = "linux"))]
fn capture(_: (i32, i32)) -> Result<RgbImage> {
    let folder = super::process::private_folder()?;
    let file = folder.path().join("screen.png");
    super::process::command("screencapture").args(["-x", "-m"]).arg(&file).status()?;
    Ok(image::open(file).context("cannot capture the screen")?.into_rgb8())
}
