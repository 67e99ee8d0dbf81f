//! Tab: a fuzzy menu of `/commands`, and paths after `@`.

use std::sync::Arc;

use reedline::{Completer, CompletionResult, Span, Suggestion};

use crate::host::shell::Shell;
use crate::ui::text::{clip, escape};

/// Gives every command's name and description.
pub type Catalogue = Box<dyn Fn() -> Vec<(String, String)> + Send>;

pub struct Completions {
    pub shell: Arc<Shell>,
    pub catalogue: Catalogue,
}

impl Completer for Completions {
    fn complete(&mut self, line: &str, position: usize) -> CompletionResult {
        let before = &line[..position];
        let open_quote = before.rfind("@\"").filter(|at| !before[at + 2..].trim_end_matches('"').contains('"'));
        let start = open_quote.unwrap_or_else(|| before.rfind([' ', '\n']).map_or(0, |space| space + 1));
        let word = &before[start..];
        let mut found = match (word.strip_prefix('/').filter(|_| start == 0), word.strip_prefix('@')) {
            (Some(typed), _) => self.commands(typed),
            (_, Some(typed)) => self.paths(typed.trim_matches('"')),
            _ => Vec::new(),
        };
        found.sort_by(|a, b| (a.0, &a.1.value).cmp(&(b.0, &b.1.value)));
        let span = Span::new(start, position);
        CompletionResult::fresh(
            found.into_iter().map(|(_, suggestion)| Suggestion { span, ..suggestion }).collect::<Vec<_>>(),
        )
    }
}

impl Completions {
    fn commands(&self, typed: &str) -> Vec<(usize, Suggestion)> {
        let suggest = |(name, description): (String, String)| {
            let suggestion = Suggestion {
                value: format!("/{}", escape(&name)),
                description: Some(clip(&description, 70)),
                append_whitespace: true,
                ..Suggestion::default()
            };
            Some((distance(typed, &name)?, suggestion))
        };
        (self.catalogue)().into_iter().filter_map(suggest).collect()
    }

    fn paths(&self, typed: &str) -> Vec<(usize, Suggestion)> {
        let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let entries = self.shell.resolve(folder).read_dir().into_iter().flatten().flatten().take(10_000);
        let suggest = |entry: std::fs::DirEntry| {
            let name = entry
                .file_name()
                .into_string()
                .ok()
                .filter(|name| (!name.starts_with('.') || start.starts_with('.')) && escape(name) == *name)?;
            let is_folder = entry.path().is_dir();
            let path = format!("{folder}{name}{}", if is_folder { "/" } else { "" });
            let value = if path.contains(' ') { format!("@\"{path}\"") } else { format!("@{path}") };
            Some((
                distance(start, &name)?,
                Suggestion { value, append_whitespace: !is_folder, ..Suggestion::default() },
            ))
        };
        entries.filter_map(suggest).collect()
    }
}

/// How many letters of `name` are skipped to find those of `typed` in order.
fn distance(typed: &str, name: &str) -> Option<usize> {
    let name = name.to_lowercase();
    let mut letters = name.chars();
    typed.to_lowercase().chars().map(|wanted| letters.position(|letter| letter == wanted)).sum()
}
