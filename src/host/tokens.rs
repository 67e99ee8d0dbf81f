//! Estimates how many tokens a text takes, without a tokenizer.
//!
//! The costs follow byte-pair tokenizers with small vocabularies, which give each digit a token of its own.

/// Costs are counted in parts of a token.
const TOKEN: usize = 16;

/// For each letter from a to z, the letters that often follow it in English.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy",
    "aeilorsu",
    "acehiklorstuy",
    "adegilorsuvy",
    "abcdefghilmnopqrstuvwxy",
    "aefilortu",
    "aeghilnorsuy",
    "aeinortuy",
    "abcdefgklmnoprstvz",
    "eou",
    "eins",
    "adefilopstuvy",
    "abeimopsuy",
    "acdefghiklnostuvy",
    "abcdefgiklmnoprstuvwxy",
    "aehiloprstuy",
    "u",
    "abcdefgiklmnoprstuvy",
    "acefhiklmopstuwy",
    "acehilmorstuwy",
    "abcdefgilmnprst",
    "aeio",
    "aehinors",
    "aceipt",
    "ceilmnopst",
    "ae",
];

const PAIRS: [u32; 32] = {
    let mut pairs = [0; 32];
    let mut letter = 0;
    while letter < FOLLOWERS.len() {
        let mut followers = FOLLOWERS[letter].as_bytes();
        while let [next, rest @ ..] = followers {
            pairs[letter + 1] |= 1 << (*next % 32);
            followers = rest;
        }
        letter += 1;
    }
    pairs
};

/// Errs high. Lines add up: a text costs the sum of its lines, each with its newline.
pub fn estimate(text: &str) -> usize {
    text.split_inclusive('\n').map(|line| line_cost(line).div_ceil(TOKEN)).sum()
}

/// Whether two ASCII letters often stand together in words. A word is a token or two; random letters are many.
pub(super) fn is_common_pair(first: u8, second: u8) -> bool {
    PAIRS[usize::from(first % 32)] >> (second % 32) & 1 == 1
}

fn line_cost(line: &str) -> usize {
    let (mut previous, mut letters, mut total) = ('\n', 0, 0);
    for next in line.chars() {
        // Long words are split more often, in languages other than English above all.
        letters = if next.is_lowercase() { letters + 1 } else { 0 };
        total += cost(previous, next) + if letters > 6 { 4 } else { 0 };
        previous = next;
    }
    total
}

fn cost(previous: char, next: char) -> usize {
    let is_common = || is_common_pair(previous as u8, next as u8);
    match (previous, next) {
        ('a'..='z' | 'A'..='Z', 'a'..='z') if is_common() => 1,
        ('A'..='Z', 'A'..='Z') if is_common() => 6,
        ('a'..='z' | 'A'..='Z', 'a'..='z') | ('A'..='Z', 'A'..='Z') => 20,
        // A blank joins the word after it, but not a number.
        (' ', '0'..='9') => 2 * TOKEN,
        (' ', ' ') => 1,
        (_, ' ') => 0,
        // A word that is glued to punctuation is often split further.
        ('!'..='@' | '['..='`', 'a'..='z' | 'A'..='Z') => TOKEN + 4,
        (_, '-' | '=' | '*' | '#' | '.' | '_') if previous == next => 4,
        ('"' | '\'' | ')', ':' | ',' | ';' | ')') | (':' | ',' | '(' | '{' | '=', '"') | ('(', ')') => 5,
        (_, '\0'..='\x7f') => TOKEN,
        (_, '\u{400}'..='\u{4ff}') => 14,
        (_, '\u{3040}'..='\u{30ff}' | '\u{4e00}'..='\u{9fff}') => 2 * TOKEN + 2,
        // At worst a byte is a token.
        _ => next.len_utf8() * TOKEN,
    }
}

/// As many of `lines` as fit in `budget`, each cut short enough to leave room for others, and whether any text was lost.
pub fn first_lines<'a>(lines: impl Iterator<Item = &'a str>, budget: usize) -> (Vec<&'a str>, bool) {
    let (mut kept, mut used, mut cut) = (Vec::new(), 0, false);
    for whole in lines {
        let line = &whole[..whole.floor_char_boundary(budget.min(300))];
        used += estimate(line) + 1;
        if used > budget {
            return (kept, true);
        }
        cut |= line.len() < whole.len();
        kept.push(line);
    }
    (kept, cut)
}
