//! `search_knowledge`: the passages of the user's indexed documents that best match a query.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Event, Result, Scope, TypedTool};
use crate::host::blocking;
use crate::host::knowledge::Knowledge;
use crate::host::search::Listing;
use crate::host::shell::Shell;

const PASSAGES: usize = 5;

pub struct SearchKnowledge {
    pub shell: Arc<Shell>,
    pub knowledge: Knowledge,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    query: String,
}

#[async_trait]
impl TypedTool for SearchKnowledge {
    const NAME: &str = "search_knowledge";
    const DESCRIPTION: &str = "Search the user's indexed documents";
    type Args = Args;

    async fn prepare(&self, args: Args, scope: &Scope) -> Result<Action> {
        let (knowledge, here, scope) = (self.knowledge.clone(), self.shell.folder(), scope.clone());
        let search = blocking(move || {
            let found = knowledge.search(&args.query, PASSAGES, None)?;
            if let Some(trouble) = found.trouble {
                scope.frontend.show(Event::notice(format!("searched by keyword only, because {trouble:#}")))?;
            }
            let mut listing = Listing::new(scope.tokens);
            for hit in found.hits {
                listing.push(format_args!("[{}]\n{}\n", hit.citation(&here), hit.passage.text));
            }
            Ok(listing.finish("[no matches]").into())
        });
        Ok(Action::new(Vec::new(), search))
    }
}
