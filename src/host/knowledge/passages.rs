//! Cuts a document into passages, at headings and paragraphs where it can.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

use crate::host::documents::Document;
use crate::host::secrets;

/// In bytes. The model reads 256 tokens, which is about this much technical English.
const LONGEST: usize = 900;
const LONGEST_HEADING: usize = 120;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Passage {
    /// The first and the last, for a text file.
    pub line: Option<usize>,
    pub end_line: Option<usize>,
    pub page: Option<usize>,
    pub heading: Option<String>,
    pub text: String,
}

impl Passage {
    /// What the model is given.
    pub fn with_heading(&self) -> String {
        match &self.heading {
            Some(heading) if !self.text.starts_with('#') => format!("{heading}\n{}", self.text),
            _ => self.text.clone(),
        }
    }
}

/// Secrets are masked before the cutting, which could part one from the name that gives it away.
pub fn of(document: &Document) -> Vec<Passage> {
    let unnumbered = |passage| Passage { line: None, end_line: None, ..passage };
    match document {
        Document::Plain(text) => cut(text, |_| Vec::new()),
        Document::Markdown(text) => cut(text, headings),
        Document::Converted(text) => cut(text, headings).into_iter().map(unnumbered).collect(),
        Document::Pages(pages) => (1..)
            .zip(pages)
            .flat_map(|(page, text)| {
                let passages = cut(text.as_deref().unwrap_or_default(), |_| Vec::new());
                passages.into_iter().map(move |passage| Passage { page: Some(page), ..unnumbered(passage) })
            })
            .collect(),
        Document::Binary => Vec::new(),
    }
}

/// Where each heading starts, and its words.
type Headings = Vec<(usize, Option<String>)>;

fn headings(markdown: &str) -> Headings {
    let (mut found, mut open) = (Vec::new(), None);
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::Heading { .. }), _) => open = Some(String::new()),
            (Event::Text(words) | Event::Code(words), Some(heading)) => heading.push_str(&words),
            (Event::End(TagEnd::Heading(_)), Some(heading)) => {
                heading.truncate(heading.floor_char_boundary(LONGEST_HEADING));
                found.push((span.start, open.take()));
            }
            _ => {}
        }
    }
    found
}

fn cut(text: &str, headings: fn(&str) -> Headings) -> Vec<Passage> {
    let text = secrets::mask(text);
    let mut sections = vec![(0, None)];
    sections.extend(headings(&text));
    let (mut passages, mut line) = (Vec::new(), 1);
    let breaks = |text: &str| text.matches('\n').count();
    for (nth, (start, heading)) in sections.iter().enumerate() {
        let mut rest = &text[*start..sections.get(nth + 1).map_or(text.len(), |next| next.0)];
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(first_cut(rest));
            // The first line keeps its indentation.
            let blank = piece[..piece.len() - piece.trim_start().len()].rfind('\n').map_or(0, |at| at + 1);
            let (body, first) = (piece[blank..].trim_end(), line + breaks(&piece[..blank]));
            if body.contains(char::is_alphanumeric) {
                let (line, end_line) = (Some(first), Some(first + breaks(body)));
                passages.push(Passage { line, end_line, page: None, heading: heading.clone(), text: body.into() });
            }
            (line, rest) = (line + breaks(piece), after);
        }
    }
    passages
}

/// The strongest boundary that leaves a passage at least a third full.
fn first_cut(text: &str) -> usize {
    if text.len() <= LONGEST {
        return text.len();
    }
    let room = &text[..text.floor_char_boundary(LONGEST)];
    let ends = ["\n\n", "\n", ". ", " "].into_iter().filter_map(|mark| Some(room.rfind(mark)? + mark.len()));
    ends.into_iter().find(|end| *end >= LONGEST / 3).unwrap_or(room.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn passages_hold_every_word_and_stand_on_the_lines_they_cite(
            parts in prop::collection::vec(
                prop::sample::select(&["word ", "日本語の文章", "\n", "\n\n", "\n# Title\n", "\n```\n", "> ", ". ", "===\n"][..]),
                0..600,
            ),
        ) {
            let text = parts.concat();
            let lines: Vec<_> = text.split('\n').collect();
            let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
            for document in [Document::Plain(text.clone()), Document::Markdown(text.clone())] {
                let passages = of(&document);
                prop_assert_eq!(passages.iter().map(|passage| letters(&passage.text)).collect::<String>(), letters(&text));
                for passage in passages {
                    prop_assert!(passage.text.len() <= LONGEST);
                    let cited = lines[passage.line.unwrap() - 1..passage.end_line.unwrap()].join("\n");
                    prop_assert!(cited.contains(&passage.text));
                }
            }
        }
    }
}
