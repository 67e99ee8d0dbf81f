//! Splits a line into words. This runs on every byte of a gigabyte, so it works on blocks and avoids branches.

use std::hint::select_unpredictable;

use wide::u8x16;

/// The longest text that is analysed as one line.
pub const LINE_BYTES: usize = 2048;
/// Bytes are classified a window at a time. Its margins are context for the block between them.
const WINDOW: usize = 64;
const MARGIN: usize = 4;
const BLOCK: usize = WINDOW - 2 * MARGIN;
const LOW_BITS: u64 = 0x0101_0101_0101_0101;

/// A run of letters and digits. A date, an address, a UUID or a dotted name is one word.
#[derive(Clone, Copy, Default)]
pub struct Word {
    pub hash: u64,
    /// The first eight bytes, padded with zeros.
    opening: u64,
    start: u16,
    end: u16,
    /// Such a word is data, and no part of the line's wording.
    pub has_digit: bool,
}

impl Word {
    pub fn start(&self) -> usize {
        self.start.into()
    }

    pub fn end(&self) -> usize {
        self.end.into()
    }

    pub fn of<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        &line[self.start()..self.end()]
    }

    /// Whether it names a field, as in `state=` or `"state":`.
    pub fn is_key(&self, line: &[u8]) -> bool {
        matches!(line[self.end()..], [b'=', ..] | [b'"', b':', ..])
    }

    /// The whole number that it starts with, up to eight digits.
    pub fn number(&self) -> Option<u32> {
        let values = self.opening ^ (LOW_BITS * 0x30);
        let others = (values | values.wrapping_add(LOW_BITS * 6)) & (LOW_BITS * 0xf0);
        let digits = others.trailing_zeros() / 8;
        let ones = values.checked_shl(64 - 8 * digits)?;
        let tens = (ones.wrapping_mul(10) + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
        let hundreds = (tens.wrapping_mul(100) + (tens >> 16)) & 0x0000_ffff_0000_ffff;
        Some((hundreds.wrapping_mul(10_000) + (hundreds >> 32)) as u32)
    }
}

pub fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x9e37_79b9_7f4a_7c15) * u128::from(b ^ 0xd1b5_4a32_d192_ed03);
    product as u64 ^ (product >> 64) as u64
}

type Padded = [u8; 2 * LINE_BYTES + WINDOW];

/// Holds the buffers that splitting needs, to be used again for each line.
pub struct Splitter {
    /// The line, with blanks around it so that reads may overshoot.
    padded: Box<Padded>,
    pub words: Vec<Word>,
}

impl Splitter {
    pub fn new() -> Self {
        Self { padded: Box::new([b' '; _]), words: Vec::new() }
    }

    /// Fills `words`, and returns a hash of the wording: the line without its data.
    pub fn split(&mut self, line: &[u8]) -> u64 {
        const IN_BLOCK: u64 = (1 << BLOCK) - 1;
        let line = &line[..line.len().min(LINE_BYTES)];
        self.padded[MARGIN..][..line.len()].copy_from_slice(line);
        self.padded[MARGIN + line.len()..][..WINDOW].fill(b' ');
        self.words.clear();
        let mut wording = 0u64;
        // What a word that runs on into the next block hands over.
        let (mut open, mut open_start, mut open_digit) = (0, 0, 0);
        let mut offset = 0;
        while offset <= line.len() {
            let (inside, digits) = word_bits(self.padded[offset..].first_chunk().expect("the padding covers a window"));
            let inside = inside >> MARGIN & IN_BLOCK;
            let follows = inside << 1 | open;
            let (mut starts, mut ends) = (inside & !follows, !inside & follows & IN_BLOCK);
            // Adding a word's digits to it carries a bit to just past its end.
            let carries = inside + (digits >> MARGIN & IN_BLOCK) + open_digit;
            let mut next_start = || {
                let start = offset + starts.trailing_zeros() as usize;
                starts &= starts.wrapping_sub(1);
                start
            };
            let mut start = if open == 1 { open_start } else { next_start() };
            while ends != 0 {
                let end = ends.trailing_zeros() as usize;
                let word = word_at(&self.padded, start, offset + end, carries >> end & 1 == 1);
                wording = wording.rotate_left(7).wrapping_add(select_unpredictable(word.has_digit, 1, word.hash));
                self.words.push(word);
                ends &= ends - 1;
                start = next_start();
            }
            (open, open_start, open_digit) = (inside >> (BLOCK - 1), start, carries >> BLOCK);
            offset += BLOCK;
        }
        wording
    }
}

#[inline(always)]
fn word_at(padded: &Padded, start: usize, end: usize, has_digit: bool) -> Word {
    // The remainder changes nothing, but proves the index to be in bounds.
    let load = |at: usize| u64::from_le_bytes(*padded[at % (2 * LINE_BYTES) + MARGIN..].first_chunk().expect("padded"));
    let length = end - start;
    let taken = length.min(8);
    let mask = u64::MAX >> ((64 - 8 * taken) % 64);
    let opening = load(start) & mask;
    let mut hash = mix(opening, (load(end - taken) & mask).wrapping_add(length as u64));
    if length > 16 {
        hash = mix(hash, load(start + length / 2 - 4));
    }
    Word { hash, opening, start: start as u16, end: end as u16, has_digit }
}

/// One bit for each byte of the window that is inside a word, and for each digit. The margins' bits may be wrong.
fn word_bits(window: &[u8; WINDOW]) -> (u64, u64) {
    let vectors: [u8x16; WINDOW / 16] = std::array::from_fn(|at| u8x16::from_array(window.as_chunks().0[at]));
    let is = |bytes: u8x16, byte: u8| bytes.simd_eq(u8x16::splat(byte));
    let between =
        |bytes: u8x16, low: u8, high: u8| is((bytes - u8x16::splat(low)).saturating_sub(u8x16::splat(high - low)), 0);
    let beside = |bits: u64, distance: u32| bits << distance | bits >> distance;

    let digit = top_bits(vectors, |bytes| between(bytes, b'0', b'9'));
    let capital = top_bits(vectors, |bytes| between(bytes, b'A', b'Z'));
    let small = top_bits(vectors, |bytes| between(bytes, b'a', b'z') | is(bytes, b'_') | is(bytes, b'+'));
    // Scripts without spaces run numbers into their words, so a byte next to a digit serves as the gap.
    let beyond_ascii = top_bits(vectors, |bytes| bytes) & !beside(digit, 1);
    // Among capitals a slash is likelier base64 than a path.
    let slash =
        top_bits(vectors, |bytes| is(bytes, b'/')) & (beside(capital, 1) | beside(capital, 2) | beside(capital, 3));
    let letter = digit | capital | small | beyond_ascii | slash;
    let joint = top_bits(vectors, |bytes| between(bytes, b'-', b'.')) & letter << 1 & letter >> 1;
    (letter | joint | top_bits(vectors, |bytes| is(bytes, b':')) & digit << 1 & digit >> 1, digit)
}

#[inline(always)]
fn top_bits(vectors: [u8x16; WINDOW / 16], test: impl Fn(u8x16) -> u8x16) -> u64 {
    vectors.into_iter().rev().fold(0, |bits, bytes| bits << 16 | u64::from(test(bytes).to_bitmask()))
}
