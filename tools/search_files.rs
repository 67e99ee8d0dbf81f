//! `search_files`: finds text in files, and files by name. It skips what `.gitignore` does, and hidden files.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Context, Effect, Result, Scope, TypedTool};
use crate::host::blocking;
use crate::host::changes::real_path;
use crate::host::files::is_binary;
use crate::host::search::{Listing, Pattern};
use crate::host::shell::Shell;

pub struct SearchFiles {
    pub shell: Arc<Shell>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Regex
    pattern: Option<String>,
    path: Option<String>,

    glob: Option<String>,
}

#[async_trait]
impl TypedTool for SearchFiles {
    const NAME: &str = "search_files";
    const DESCRIPTION: &str = "Find text in files, or files by glob";
    type Args = Args;

    async fn prepare(&self, args: Args, scope: &Scope) -> Result<Action> {
        let (here, root) = (self.shell.folder(), self.shell.resolve(args.path.as_deref().unwrap_or(".")));
        root.metadata().context(format_args!("cannot search {}", root.display()))?;
        let (pattern, glob) = match args.pattern.filter(|pattern| !pattern.is_empty()) {
            // No regular expression starts with a star.
            Some(glob) if glob.starts_with('*') && args.glob.is_none() => (None, Some(glob)),
            pattern => (pattern.as_deref().map(Pattern::new).transpose()?, args.glob),
        };
        let mut names = ignore::overrides::OverrideBuilder::new(&root);
        if let Some(glob) = glob.filter(|glob| !glob.is_empty()) {
            names.add(&glob).context("bad glob")?;
        }
        let names = names.build().context("bad glob")?;
        let walk = ignore::WalkBuilder::new(&root).require_git(false).sort_by_file_name(Ord::cmp).build();
        let mut listing = Listing::new(scope.tokens);
        // If the place itself holds credentials, the user is asked. Otherwise they are passed over.
        let credentials = self.shell.sandbox.credentials();
        let (top, real_top) = (root.clone(), real_path(&root));
        let guarded = !credentials.holds(&real_top);
        let search = blocking(move || {
            let files = walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
            for entry in files.filter(|entry| !names.matched(entry.path(), false).is_ignore()) {
                let name = entry.path().strip_prefix(&here).unwrap_or(entry.path()).display();
                let Some(pattern) = &pattern else {
                    listing.push(format_args!("{name}"));
                    continue;
                };
                if guarded && credentials.holds(&real_top.join(entry.path().strip_prefix(&top).unwrap_or(entry.path())))
                {
                    continue;
                }
                let searched = File::open(entry.path()).map(BufReader::new).and_then(|mut file| {
                    if is_binary(file.fill_buf()?) {
                        return Ok(());
                    }
                    pattern.search(file, |number, line| listing.push(format_args!("{name}:{number}: {line}")))
                });
                if let Err(cause) = searched {
                    listing.push(format_args!("{name}: not searched: {cause}"));
                }
            }
            Ok(listing.finish("[no matches]").into())
        });
        Ok(Action::new(vec![Effect::Read(root)], search))
    }
}
