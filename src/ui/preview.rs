//! Shows what an action would do.

use std::fmt::Write;

use nu_ansi_term::Style;

use super::text::escape;
use super::theme::Theme;
use crate::contract::Effect;
use crate::host::changes::{Description, Verb};

/// Lines of a list or a diff that are shown before anyone asks.
const GLANCE: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Glance,
    List,
    Diff,
}

pub fn has_changes(effects: &[Effect]) -> bool {
    effects.iter().any(|effect| matches!(effect, Effect::Change(_)))
}

/// Whether Enter alone may accept: nothing is deleted, and all of it can be undone.
pub fn is_mild(effects: &[Effect]) -> bool {
    effects.iter().all(|effect| match effect {
        Effect::Read(_) => true,
        Effect::Declared(declared) => !declared.asks,
        Effect::Change(changes) => !Description::of(&changes.list).is_destructive(),
        Effect::Unconfined { .. } => false,
    })
}

/// For one line of a unified diff.
pub fn diff_style(line: &str, theme: Theme) -> Style {
    match line.chars().next() {
        Some('-') => theme.bad,
        Some('+') => theme.good,
        _ => theme.dim,
    }
}

/// Indented lines, each with its newline.
pub fn render(effects: &[Effect], detail: Detail, theme: Theme) -> String {
    let mut text = String::new();
    let mut line = |style: Style, line: &str| _ = writeln!(text, "  {}", style.paint(escape(line)));
    for effect in effects {
        match effect {
            Effect::Read(_) | Effect::Declared(_) => {}
            Effect::Unconfined { need, destructive, inherits } => {
                let (style, danger) =
                    if *destructive { (theme.bad, " It may delete or overwrite things.") } else { (theme.warn, "") };
                line(style, &format!("This {need}, so it cannot be previewed and cannot be undone.{danger}"));
                if !inherits.is_empty() {
                    line(theme.warn, "It runs after these, from earlier commands:");
                    inherits.lines().for_each(|inherited| line(theme.command, &format!("  {inherited}")));
                }
            }
            Effect::Change(changes) => {
                let (description, here) = (Description::of(&changes.list), std::env::current_dir().unwrap_or_default());
                line(theme.strong, &description.summary());
                // A commit touches many of git's own files, which say least.
                let mut entries: Vec<_> = description.0.iter().map(|entry| (entry.text(&here), entry)).collect();
                entries.sort_by_key(|(text, _)| text.contains(".git/"));
                let shown = if detail == Detail::Glance { GLANCE } else { usize::MAX };
                for (name, entry) in entries.iter().take(shown) {
                    let style = match entry.verb {
                        Verb::Deleted => theme.bad,
                        Verb::Created => theme.good,
                        _ => Style::new(),
                    };
                    line(style, &format!("  {:<8} {name}", entry.verb.word()));
                    let diff = if detail == Detail::Diff || detail == Detail::Glance && entries.len() == 1 {
                        entry.diff()
                    } else {
                        String::new()
                    };
                    let lines: Vec<_> =
                        diff.lines().filter(|line| !line.starts_with('\\') || detail == Detail::Diff).collect();
                    if detail != Detail::Diff && lines.len() > 2 * GLANCE {
                        continue;
                    }
                    for changed in lines {
                        line(diff_style(changed, theme), &format!("    {changed}"));
                    }
                }
                if entries.len() > shown {
                    line(theme.dim, &format!("  and {} more", entries.len() - shown));
                }
            }
        }
    }
    text
}
