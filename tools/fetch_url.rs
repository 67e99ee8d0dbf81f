//! `fetch_url`: a page's main content, a part at a time.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::contract::{Action, Declared, Effect, Error, Event, Output, Result, Scope, TypedTool};
use crate::host::web::{self, Hop, Visits, paged, parse};

const REDIRECTS: usize = 5;

pub struct FetchUrl(pub Arc<Visits>);

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    url: String,
    page: Option<usize>,
}

#[async_trait]
impl TypedTool for FetchUrl {
    const NAME: &str = "fetch_url";
    const DESCRIPTION: &str = "Read a web page or PDF at an http(s) URL";
    type Args = Args;

    async fn prepare(&self, args: Args, scope: &Scope) -> Result<Action> {
        let was_found =
            |url: &Url| self.0.found.lock().unwrap().iter().any(|found| parse(found.as_str()).as_ref() == Some(url));
        let (url, known) = web::requested(&args.url, &scope.said, was_found)?;
        let (part, kept) = (args.page.unwrap_or(1).max(1), self.0.last.lock().unwrap().clone());
        if let Some((_, text)) = kept.filter(|(last, _)| *last == url && part > 1) {
            let tokens = scope.tokens;
            return Ok(Action::new(Vec::new(), async move { paged(&text, part, tokens) }));
        }
        let fetch = Fetch {
            first: url.clone(),
            part,
            visits: self.0.clone(),
            scope: scope.clone(),
            redirects: 0,
            allowed: None,
        };
        let private = web::is_private_by_name(&url);
        Ok(fetch.step(url, private, !known))
    }
}

struct Fetch {
    first: Url,
    part: usize,
    visits: Arc<Visits>,
    scope: Scope,
    redirects: usize,
    /// The private server that the user has approved.
    allowed: Option<url::Origin>,
}

impl Fetch {
    /// Each request is an action of its own, so that a redirect meets the policy too.
    fn step(mut self, url: Url, private: bool, unknown: bool) -> Action {
        let what = match private {
            true => format!("requests {url}, which is on this machine or a private network"),
            false => format!("requests {url}, which you did not give and no search returned"),
        };
        let effect =
            Effect::Declared(Declared { what, asks: private || unknown, network: true, ..Declared::default() });
        Action::new(vec![effect], async move {
            if private {
                self.allowed = Some(url.origin());
            }
            let next = match web::hop(&url, self.allowed == Some(url.origin())).await? {
                Hop::Page(text) => {
                    let output = paged(&text, self.part, self.scope.tokens);
                    *self.visits.last.lock().unwrap() = Some((self.first, text));
                    return output;
                }
                Hop::Private => self.step(url, true, false),
                Hop::Redirect(_) if self.redirects == REDIRECTS => {
                    return Err(Error::new(format!("the page redirects more than {REDIRECTS} times")));
                }
                Hop::Redirect(target) => {
                    let target = parse(target.as_str()).ok_or_else(|| {
                        Error::new(format!("the page redirects to {target}, which is not a web address"))
                    })?;
                    self.scope.frontend.show(Event::notice(format!("redirected to {target}")))?;
                    self.redirects += 1;
                    self.step(target, false, false)
                }
            };
            Ok(Output { next: Some(Box::new(next)), ..Output::default() })
        })
    }
}
