//! `edit_file`: replaces one passage. Quoting the passage proves that the model knows what it is changing.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Action, Error, Result, Scope, TypedTool};
use crate::host::files::{self, Seen, TextFile};
use crate::host::shell::Shell;

pub struct EditFile {
    pub shell: Arc<Shell>,
    pub seen: Arc<Seen>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    path: String,
    old: String,
    new: String,

    all: Option<bool>,
}

#[async_trait]
impl TypedTool for EditFile {
    const NAME: &str = "edit_file";
    const DESCRIPTION: &str = "Replace exact text in a file";
    type Args = Args;

    async fn prepare(&self, args: Args, _: &Scope) -> Result<Action> {
        let path = self.shell.resolve(&args.path);
        files::after_approval(&path, self.edit(path.clone(), args))
    }
}

impl EditFile {
    fn edit(&self, path: PathBuf, args: Args) -> Result<Action> {
        let file = TextFile::read(&path)?;
        let old = if file.text.contains(&args.old) { args.old } else { args.old.replace("\r\n", "\n") };
        if old.is_empty() || old == args.new {
            return Err(Error::new("old must be text from the file, and differ from new"));
        }
        match file.text.matches(&old).count() {
            0 => Err(not_found(&file.text, &old)),
            count if count > 1 && args.all != Some(true) => {
                Err(Error::new(format!("old matches {count} places"))
                    .hint("quote more of the text, or set all to true"))
            }
            _ => file.rewrite(path, &file.text.replace(&old, &args.new), self.seen.clone()),
        }
    }
}

/// Shows the line that was probably meant, which saves the model a read.
fn not_found(text: &str, old: &str) -> Error {
    let wanted = old.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    let likeness = |line: &str| strsim::sorensen_dice(line, wanted);
    let closest = text
        .lines()
        .zip(1..20_000)
        .map(|(line, number)| (likeness(line), number, line))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    Error::new("old is not in the file").hint(match closest {
        Some((likeness, number, line)) if likeness > 0.5 => format!("line {number} is closest: {line}"),
        _ => "call read_file and copy the text exactly".to_owned(),
    })
}
