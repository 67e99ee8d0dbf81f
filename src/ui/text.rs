//! Makes untrusted text safe to show on a terminal, and measures it in columns.

use std::borrow::Cow;

use icu_properties::CodePointSetData;
use icu_properties::props::{BinaryProperty, DefaultIgnorableCodePoint, Emoji, Ideographic};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// England, Scotland and Wales: the only emoji spelled with tag characters, which can otherwise hide any text.
const TAG_FLAGS: [&str; 3] = [
    "🏴\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];

/// Replaces control and invisible characters with visible names, such as `␛` and `<U+202E>`.
///
/// Newlines and tabs stay, and so do joiners and variation selectors where an emoji or a script uses them.
pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for cluster in text.graphemes(true) {
        if TAG_FLAGS.contains(&cluster) {
            shown.push_str(cluster);
            continue;
        }
        let mut previous = None;
        for c in cluster.chars() {
            let keep = !is_hidden(c) || previous.is_some_and(|previous| modifies(c, previous, cluster));
            previous = keep.then_some(c);
            match c {
                _ if keep => shown.push(c),
                '\0'..='\x1f' => shown.extend(char::from_u32(u32::from('␀') + u32::from(c))),
                '\x7f' => shown.push('␡'),
                _ => shown.push_str(&format!("<U+{:04X}>", u32::from(c))),
            }
        }
    }
    Cow::Owned(shown)
}

/// For JSON, whose own escapes keep a character out of the terminal without changing the data.
pub fn escape_json(json: &str) -> String {
    let spelt = |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    json.chars().map(|c| if is_hidden(c) { spelt(c) } else { String::from(c) }).collect()
}

/// `escape` for text that arrives in pieces, which may part an emoji from its joiner or its variation selector.
#[derive(Default)]
pub struct Escaper {
    /// The last cluster, which the next piece may add to.
    open: String,
    /// How much of it has been given out: all that comes before its first invisible character.
    given: usize,
}

impl Escaper {
    pub fn push(&mut self, piece: &str) -> String {
        let text = std::mem::take(&mut self.open) + piece;
        let (closed, open) = text.split_at(text.grapheme_indices(true).next_back().map_or(0, |(at, _)| at));
        let visible = open.find(is_hidden).unwrap_or(open.len());
        self.open = open.into();
        (escape(closed).into_owned() + &open[..visible]).split_off(std::mem::replace(&mut self.given, visible))
    }

    /// Gives what was held back.
    pub fn finish(&mut self) -> String {
        let Self { open, given } = std::mem::take(self);
        escape(&open)[given..].into()
    }
}

/// The columns that one line of escaped, unstyled text takes.
pub fn width(text: &str) -> usize {
    // Terminals lay out one cluster at a time, so ligatures between clusters must not count.
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(UnicodeWidthStr::width).sum() }
}

/// The first line of `text`, escaped, in at most `columns`. An ellipsis marks that something was left out.
pub fn clip(text: &str, columns: usize) -> String {
    let mut lines = text.trim_end_matches(['\r', '\n']).lines();
    let line = escape(lines.next().unwrap_or_default()).replace('\t', " ");
    if lines.next().is_none() && width(&line) <= columns {
        return line;
    }
    let Some(room) = columns.checked_sub(1) else { return String::new() };
    let mut used = 0;
    let fitting = line.graphemes(true).take_while(|cluster| {
        used += width(cluster);
        used <= room
    });
    fitting.chain(["…"]).collect()
}

fn is_hidden(c: char) -> bool {
    match c {
        '\n' | '\t' | ' '..='~' => false,
        // Line and paragraph separators and annotation marks, which Unicode does not list as ignorable.
        '\u{2028}' | '\u{2029}' | '\u{fff9}'..='\u{fffb}' => true,
        _ => c.is_control() || has::<DefaultIgnorableCodePoint>(c),
    }
}

/// Whether the invisible `c` changes how the character before it is drawn.
fn modifies(c: char, previous: char, cluster: &str) -> bool {
    match c {
        '\u{200c}' | '\u{200d}' => {
            !cluster.starts_with(|base: char| base.is_ascii()) && !matches!(previous, '\u{200c}' | '\u{200d}')
        }
        '\u{fe0e}' | '\u{fe0f}' => has::<Emoji>(previous) && (!previous.is_ascii() || cluster.ends_with('\u{20e3}')),
        '\u{fe00}'..='\u{fe0d}' | '\u{e0100}'..='\u{e01ef}' => has::<Ideographic>(previous),
        _ => false,
    }
}

fn has<Property: BinaryProperty>(c: char) -> bool {
    CodePointSetData::new::<Property>().contains(c)
}

/// Breaks a line at spaces so that it fits. Colour codes in it take no room.
pub fn wrap(line: &str, columns: usize) -> String {
    let visible = |word: &str| {
        word.split('\x1b')
            .enumerate()
            .map(|(at, part)| width(part.split_once('m').filter(|_| at > 0).map_or(part, |split| split.1)))
            .sum::<usize>()
    };
    let (mut wrapped, mut used) = (String::new(), 0);
    for word in line.split_inclusive(' ') {
        if used > 0 && used + visible(word) > columns {
            wrapped.push('\n');
            used = 0;
        }
        wrapped += word;
        used += visible(word);
    }
    wrapped
}
