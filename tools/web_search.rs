//! `web_search`: asks once a session, then searches.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Declared, Effect, Error, Grant, Result, Scope, TypedTool};
use crate::host::search::Listing;
use crate::host::web::{self, SearchOptions, Visits};
use crate::host::{net, secrets};

const RESULTS: usize = 6;
const LONGEST_QUERY: usize = 400;

pub struct WebSearch {
    pub options: SearchOptions,
    pub visits: Arc<Visits>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    query: String,
}

#[async_trait]
impl TypedTool for WebSearch {
    const NAME: &str = "web_search";
    const DESCRIPTION: &str = "Search the web, for news or anything online";
    type Args = Args;

    async fn prepare(&self, args: Args, scope: &Scope) -> Result<Action> {
        let query = secrets::mask(args.query.trim()).into_owned();
        if query.is_empty() || query.len() > LONGEST_QUERY {
            return Err(Error::usage(format!("a query has 1 to {LONGEST_QUERY} bytes")).hint("use a few keywords"));
        }
        let what = format!("sends {query:?} to {}", net::origin(&self.options.endpoint()?));
        let effect = Effect::Declared(Declared {
            what,
            asks: true,
            network: true,
            grant: Grant::FirstUse,
            ..Declared::default()
        });
        let (options, visits, mut listing) = (self.options.clone(), self.visits.clone(), Listing::new(scope.tokens));
        Ok(Action::new(vec![effect], async move {
            let line = |text: &str| text.split_whitespace().take(45).collect::<Vec<_>>().join(" ");
            for found in web::search(&options, &query).await?.into_iter().take(RESULTS) {
                listing.push(format_args!("{}\n{}\n{}\n", line(&found.title), found.url, line(&found.snippet)));
                visits.found.lock().unwrap().insert(found.url);
            }
            Ok(listing.finish("[no results]").into())
        }))
    }
}
