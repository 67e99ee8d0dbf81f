//! Highlights code a line at a time, by mapping syntect's scopes to the theme.

use std::sync::LazyLock;

use nu_ansi_term::Style;
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::ui::text::escape;
use crate::ui::theme::Theme;

/// Grammars backtrack, so a longer line is shown without highlighting.
const LONGEST_HIGHLIGHTED_LINE: usize = 1000;
/// Each token costs time for every open scope, so highlighting stops at brackets that never close.
const DEEPEST_SCOPE: usize = 200;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// `code`, escaped and coloured, with exactly the line breaks it had. `language` is a name or a file extension.
pub fn highlight(code: &str, language: &str, theme: Theme) -> String {
    let mut highlighter = Highlighter::new(language, theme);
    code.split('\n').map(|line| highlighter.line(line)).collect::<Vec<_>>().join("\n")
}

/// Escapes a line, or part of one, and gives it a single style.
pub fn unparsed(line: &str, style: Style) -> String {
    if line.is_empty() { String::new() } else { style.paint(escape(line)).to_string() }
}

pub struct Highlighter {
    parser: Option<ParseState>,
    scopes: ScopeStack,
    styles: Vec<(Scope, Style)>,
    unknown: Style,
}

// SAFETY: the only pointers inside are Oniguruma match regions: plain heap arrays that the parse state alone owns.
unsafe impl Send for Highlighter {}

impl Highlighter {
    pub fn new(language: &str, theme: Theme) -> Self {
        let language = language.to_ascii_lowercase();
        let token = match language.as_str() {
            "shell" | "console" | "ksh" => "bash",
            "typescript" | "ts" | "tsx" | "jsx" => "js",
            "jsonc" | "jsonl" => "json",
            "python3" => "python",
            "golang" => "go",
            "csharp" => "cs",
            other => other,
        };
        let wanted = !token.is_empty() && theme != Theme::plain();
        let parser = wanted.then(|| SYNTAXES.find_syntax_by_token(token)).flatten().map(ParseState::new);
        let styles = [
            ("comment", theme.comment),
            ("string", theme.string),
            ("constant", theme.constant),
            ("keyword", theme.keyword),
            ("storage", theme.keyword),
            ("entity", theme.function),
            ("support", theme.function),
            ("variable.function", theme.function),
            ("markup.inserted", theme.good),
            ("markup.deleted", theme.bad),
            ("markup.heading", theme.heading),
            ("meta.diff", theme.accent),
        ];
        let styles = styles.iter().filter_map(|&(name, style)| Some((Scope::new(name).ok()?, style))).collect();
        Self { parser, scopes: ScopeStack::new(), styles, unknown: theme.code }
    }

    /// Escapes and colours the next line, which comes and goes without its newline.
    pub fn line(&mut self, line: &str) -> String {
        self.parsed(&escape(line)).unwrap_or_else(|| unparsed(line, self.unknown))
    }

    fn parsed(&mut self, line: &str) -> Option<String> {
        let is_cheap = line.len() <= LONGEST_HIGHLIGHTED_LINE && self.scopes.len() <= DEEPEST_SCOPE;
        let parser = self.parser.as_mut().filter(|_| is_cheap)?;
        let terminated = format!("{line}\n");
        let changes = parser.parse_line(&terminated, &SYNTAXES).ok()?;
        let mut runs: Vec<(Style, String)> = Vec::new();
        for (range, change) in ScopeRangeIterator::new(&changes, &terminated) {
            self.scopes.apply(change).ok()?;
            let (style, text) = (self.style(), terminated.get(range)?.trim_end_matches('\n'));
            match runs.last_mut() {
                _ if text.is_empty() => {}
                Some((last, run)) if *last == style => run.push_str(text),
                _ => runs.push((style, text.to_owned())),
            }
        }
        Some(runs.iter().map(|(style, text)| style.paint(text).to_string()).collect())
    }

    /// The style of the innermost scope that has one.
    fn style(&self) -> Style {
        let known = |scope: &Scope| self.styles.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        self.scopes.as_slice().iter().rev().find_map(known).map(|&(_, style)| style).unwrap_or_default()
    }
}
