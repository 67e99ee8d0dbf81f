//! The hidden browser's tools. Each that acts gives the page as it is afterwards.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Declared, Effect, Grant, NoArgs, Output, Result, Scope, TypedTool};
use crate::host::browser::Browser;
use crate::host::web;

const CUES: &str = "browser browse website site click login form http https www";

pub struct Open(pub Arc<Browser>);
pub struct Read(pub Arc<Browser>);
pub struct Click(pub Arc<Browser>);
pub struct Type(pub Arc<Browser>);
pub struct Key(pub Arc<Browser>);
pub struct Screenshot(pub Arc<Browser>);

fn then_read(
    browser: &Arc<Browser>,
    effect: Option<Declared>,
    page: usize,
    scope: &Scope,
    act: impl Future<Output = Result<()>> + Send + 'static,
) -> Result<Action> {
    let (browser, tokens) = (browser.clone(), scope.tokens);
    Ok(Action::new(effect.map(Effect::Declared).into_iter().collect(), async move {
        act.await?;
        web::paged(&browser.read().await?, page, tokens)
    }))
}

/// What a click or a key does to a site cannot be rehearsed.
fn acts(what: String) -> Option<Declared> {
    Some(Declared { what, asks: true, changes: true, network: true, grant: Grant::Tool })
}

#[derive(Deserialize, JsonSchema)]
pub struct Address {
    url: String,
}

#[async_trait]
impl TypedTool for Open {
    const NAME: &str = "browser_open";
    const DESCRIPTION: &str = "Open a page in a browser, to click or type in it";
    const CUES: &str = CUES;
    type Args = Address;

    async fn prepare(&self, args: Address, scope: &Scope) -> Result<Action> {
        let (url, is_given) = web::requested(&args.url, &scope.said, |_| false)?;
        let (browser, asks) = (self.0.clone(), !is_given || web::is_private_by_name(&url));
        let effect =
            Declared { what: format!("opens {url} in a hidden browser"), asks, network: true, ..Declared::default() };
        then_read(&self.0, Some(effect), 1, scope, async move { browser.open(&url).await })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Part {
    page: Option<usize>,
}

#[async_trait]
impl TypedTool for Read {
    const NAME: &str = "browser_read";
    const DESCRIPTION: &str = "Read the open page again";
    const CUES: &str = CUES;
    type Args = Part;

    async fn prepare(&self, args: Part, scope: &Scope) -> Result<Action> {
        self.0.describe(None)?;
        then_read(&self.0, None, args.page.unwrap_or(1).max(1), scope, async { Ok(()) })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Element {
    element: usize,
}

#[async_trait]
impl TypedTool for Click {
    const NAME: &str = "browser_click";
    const DESCRIPTION: &str = "Click the element of that number";
    const CUES: &str = CUES;
    type Args = Element;

    async fn prepare(&self, args: Element, scope: &Scope) -> Result<Action> {
        let (browser, what) = (self.0.clone(), format!("clicks {}", self.0.describe(Some(args.element))?));
        then_read(&self.0, acts(what), 1, scope, async move { browser.click(args.element).await })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Entry {
    element: usize,
    text: String,
}

#[async_trait]
impl TypedTool for Type {
    const NAME: &str = "browser_type";
    const DESCRIPTION: &str = "Fill in a field, or choose from a menu";
    const CUES: &str = CUES;
    type Args = Entry;

    async fn prepare(&self, args: Entry, scope: &Scope) -> Result<Action> {
        let (browser, what) =
            (self.0.clone(), format!("types {:?} into {}", args.text, self.0.describe(Some(args.element))?));
        then_read(&self.0, acts(what), 1, scope, async move { browser.fill(args.element, &args.text).await })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Name {
    key: String,
}

#[async_trait]
impl TypedTool for Key {
    const NAME: &str = "browser_key";
    const DESCRIPTION: &str = "Press a key, such as Enter";
    const CUES: &str = CUES;
    type Args = Name;

    async fn prepare(&self, args: Name, scope: &Scope) -> Result<Action> {
        let (browser, what) = (self.0.clone(), format!("presses {} on {}", args.key, self.0.describe(None)?));
        then_read(&self.0, acts(what), 1, scope, async move { browser.press(&args.key).await })
    }
}

#[async_trait]
impl TypedTool for Screenshot {
    const NAME: &str = "browser_screenshot";
    const DESCRIPTION: &str = "See the open page";
    const CUES: &str = CUES;
    const NEEDS_VISION: bool = true;
    type Args = NoArgs;

    async fn prepare(&self, _: NoArgs, _: &Scope) -> Result<Action> {
        let (browser, url) = (self.0.clone(), self.0.describe(None)?);
        Ok(Action::new(Vec::new(), async move {
            Ok(Output { images: vec![browser.screenshot().await?], ..format!("[a picture of {url}]").into() })
        }))
    }
}
