//! `search_input`: reaches the parts of piped input that its digest left out.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Error, Result, Scope, TypedTool};
use crate::host::blocking;
use crate::host::input::Spool;
use crate::host::search::{self, Listing, Pattern};

pub struct SearchInput(Arc<Mutex<Spool>>);

impl SearchInput {
    pub fn new(input: Spool) -> Self {
        Self(Arc::new(Mutex::new(input)))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Regex
    pattern: Option<String>,
    /// Or show the lines around this one
    line: Option<u64>,
}

#[async_trait]
impl TypedTool for SearchInput {
    const NAME: &str = "search_input";
    const DESCRIPTION: &str = "Search the full piped input";
    type Args = Args;

    async fn prepare(&self, args: Args, scope: &Scope) -> Result<Action> {
        let (input, tokens) = (self.0.clone(), scope.tokens);
        let search = blocking(move || {
            let input = input.lock().unwrap();
            let mut found = match (args.pattern.filter(|pattern| !pattern.is_empty()), args.line) {
                (Some(pattern), _) => {
                    let mut listing = Listing::new(tokens);
                    Pattern::new(&pattern)?
                        .search(input.reader()?, |number, line| listing.push(format_args!("{number}: {line}")))?;
                    listing.finish("[no matches]")
                }
                (None, Some(line)) => search::lines_from(input.reader()?, line.saturating_sub(5), 16, tokens)?,
                (None, None) => return Err(Error::new("give a pattern or a line")),
            };
            if !input.complete {
                found.push_str("\n[only the start of the input could be kept for searching]");
            }
            Ok(found.into())
        });
        Ok(Action::new(Vec::new(), search))
    }
}
