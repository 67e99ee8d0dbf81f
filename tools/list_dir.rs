//! `list_dir`: the names in a folder, with sizes.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Context, Effect, Result, Scope, TypedTool};
use crate::host::blocking;
use crate::host::search::Listing;
use crate::host::shell::Shell;

pub struct ListDir {
    pub shell: Arc<Shell>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    path: Option<String>,
}

#[async_trait]
impl TypedTool for ListDir {
    const NAME: &str = "list_dir";
    const DESCRIPTION: &str = "List a folder";
    type Args = Args;

    async fn prepare(&self, args: Args, scope: &Scope) -> Result<Action> {
        let path = self.shell.resolve(args.path.as_deref().unwrap_or("."));
        let effects = vec![Effect::Read(path.clone())];
        let mut listing = Listing::new(scope.tokens);
        let list = blocking(move || {
            let entries = path.read_dir().context(format_args!("cannot list {}", path.display()))?;
            let mut names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
            names.sort_unstable();
            for name in names {
                match (!listing.is_full()).then(|| path.join(&name).metadata()) {
                    Some(Ok(entry)) if entry.is_dir() => listing.push(format_args!("{}/", name.display())),
                    Some(Ok(entry)) => {
                        listing.push(format_args!("{} ({})", name.display(), bytesize::ByteSize(entry.len())))
                    }
                    _ => listing.push(format_args!("{}", name.display())),
                }
            }
            Ok(listing.finish("[empty folder]").into())
        });
        Ok(Action::new(effects, list))
    }
}
