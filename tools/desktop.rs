//! Desktop control. Every call asks.

use async_trait::async_trait;
use enigo::Button;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Declared, Effect, NoArgs, Output, Result, Scope, TypedTool};
use crate::host::blocking;
use crate::host::desktop::{Desktop, Gesture, chord};

const CUES: &str = "desktop screen screenshot window mouse click gui app application";

pub struct Screenshot;
pub struct Move;
pub struct Click;
pub struct Type;
pub struct Key;

fn perform(what: String, gestures: Vec<Gesture>) -> Result<Action> {
    let what = format!("{what}; the pointer in the top left corner stops it");
    let work = move || {
        let mut desktop = Desktop::open()?;
        gestures.iter().try_for_each(|gesture| desktop.perform(gesture)).map(|()| "".into())
    };
    Ok(Action::new(
        vec![Effect::Declared(Declared { what, asks: true, changes: true, ..Declared::default() })],
        blocking(work),
    ))
}

/// Answering the question gave the terminal the keyboard, so keys are aimed with a click.
fn aimed(Place { x, y }: Place, keys: Gesture) -> Vec<Gesture> {
    vec![Gesture::Move(x, y), Gesture::Click(Button::Left, 1), keys]
}

#[async_trait]
impl TypedTool for Screenshot {
    const NAME: &str = "desktop_screenshot";
    const DESCRIPTION: &str = "See the user's screen";
    const CUES: &str = CUES;
    const NEEDS_VISION: bool = true;
    type Args = NoArgs;

    async fn prepare(&self, _: NoArgs, _: &Scope) -> Result<Action> {
        let effect =
            Declared { what: "shows your whole screen to the model".into(), asks: true, ..Declared::default() };
        let work = || {
            let desktop = Desktop::open()?;
            Ok(Output {
                images: vec![desktop.screenshot()?],
                ..format!("[the screen, {} by {}]", desktop.shown.0, desktop.shown.1).into()
            })
        };
        Ok(Action::new(vec![Effect::Declared(effect)], blocking(work)))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Place {
    x: i32,
    y: i32,
}

#[async_trait]
impl TypedTool for Move {
    const NAME: &str = "desktop_move";
    const DESCRIPTION: &str = "Move the pointer";
    const CUES: &str = CUES;
    const NEEDS_VISION: bool = true;
    type Args = Place;

    async fn prepare(&self, Place { x, y }: Place, _: &Scope) -> Result<Action> {
        perform(format!("moves the pointer to {x}, {y}"), vec![Gesture::Move(x, y)])
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Clicking {
    #[serde(flatten)]
    at: Place,
    right: Option<bool>,
    double: Option<bool>,
}

#[async_trait]
impl TypedTool for Click {
    const NAME: &str = "desktop_click";
    const DESCRIPTION: &str = "Click on the screen";
    const CUES: &str = CUES;
    const NEEDS_VISION: bool = true;
    type Args = Clicking;

    async fn prepare(&self, Clicking { at: Place { x, y }, right, double }: Clicking, _: &Scope) -> Result<Action> {
        let (button, times) =
            (if right == Some(true) { Button::Right } else { Button::Left }, 1 + u8::from(double == Some(true)));
        let what = format!("clicks the {button:?} button {} at {x}, {y}", if times > 1 { "twice" } else { "once" });
        perform(what.to_lowercase(), vec![Gesture::Move(x, y), Gesture::Click(button, times)])
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Typing {
    text: String,
    #[serde(flatten)]
    at: Place,
}

#[async_trait]
impl TypedTool for Type {
    const NAME: &str = "desktop_type";
    const DESCRIPTION: &str = "Click a field and type into it";
    const CUES: &str = CUES;
    const NEEDS_VISION: bool = true;
    type Args = Typing;

    async fn prepare(&self, Typing { text, at }: Typing, _: &Scope) -> Result<Action> {
        perform(format!("clicks at {}, {} and types {text:?}", at.x, at.y), aimed(at, Gesture::Type(text)))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Pressing {
    /// As in enter or ctrl+s
    key: String,
    #[serde(flatten)]
    at: Place,
}

#[async_trait]
impl TypedTool for Key {
    const NAME: &str = "desktop_key";
    const DESCRIPTION: &str = "Click a window and press keys in it";
    const CUES: &str = CUES;
    const NEEDS_VISION: bool = true;
    type Args = Pressing;

    async fn prepare(&self, Pressing { key, at }: Pressing, _: &Scope) -> Result<Action> {
        perform(format!("clicks at {}, {} and presses {key}", at.x, at.y), aimed(at, Gesture::Press(chord(&key)?)))
    }
}
