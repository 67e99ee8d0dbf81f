//! Splits a line into words. This runs on every byte of a gigabyte, so it works on blocks and avoids branches.

/// The longest text that is analysed as one line.
pub const LINE_BYTES: usize = 2048;
const BLOCK: usize = 32;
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

/// Holds the buffers that splitting needs, to be used again for each line.
pub struct Splitter {
    /// The line from index 1, with blanks around it so that reads may overshoot.
    padded: Box<[u8; 2 * LINE_BYTES + BLOCK]>,
    edges: Box<[u16; 2 * LINE_BYTES]>,
    pub words: Vec<Word>,
}

impl Splitter {
    pub fn new() -> Self {
        Self { padded: Box::new([b' '; _]), edges: Box::new([0; _]), words: Vec::new() }
    }

    /// Fills `words`, and returns a hash of the wording: the line without its data.
    pub fn split(&mut self, line: &[u8]) -> u64 {
        // Masking an index with this proves it to be in bounds.
        const WITHIN: usize = 2 * LINE_BYTES - 1;
        let line = &line[..line.len().min(LINE_BYTES)];
        self.padded[1..=line.len()].copy_from_slice(line);
        self.padded[line.len() + 1..][..BLOCK + 1].fill(b' ');
        let (mut count, mut carry) = (0, 0);
        for offset in (0..=line.len()).step_by(BLOCK) {
            let inside = word_bits(self.padded[offset..].first_chunk().expect("the padding covers a block"));
            let mut edges = inside ^ (inside << 1 | carry);
            carry = inside >> (BLOCK - 1);
            while edges != 0 {
                self.edges[count & WITHIN] = (offset as u32 + edges.trailing_zeros()) as u16;
                count += 1;
                edges &= edges - 1;
            }
        }
        let load = |at: usize| u64::from_le_bytes(*self.padded[(at & WITHIN) + 1..].first_chunk().expect("padded"));
        let mut wording = 0u64;
        self.words.clear();
        self.words.extend(self.edges[..count].as_chunks().0.iter().map(|&[start, end]| {
            let length = usize::from(end - start);
            let taken = length.min(8);
            let mask = u64::MAX >> ((64 - 8 * taken) & 63);
            let opening = load(start.into()) & mask;
            let middle = load(usize::from(start) + (length - taken) / 2) & mask;
            let closing = load(usize::from(end) - taken) & mask;
            // Of the bytes that words hold, only digits and the colon have bit 4 set and bits 6 and 7 clear.
            let digits = |bytes: u64| bytes & !(bytes >> 2 | bytes >> 3);
            let has_digit = (digits(opening) | digits(middle) | digits(closing)) & (LOW_BITS << 4) != 0;
            let hash = mix(opening.wrapping_add(middle.rotate_left(29)), closing.wrapping_add(length as u64));
            wording = wording.rotate_left(7).wrapping_add(std::hint::select_unpredictable(has_digit, 1, hash));
            Word { hash, opening, start, end, has_digit }
        }));
        wording
    }
}

/// One bit for each byte of the block that is inside a word. `window` has one more byte at either end.
#[inline(never)]
fn word_bits(window: &[u8; BLOCK + 2]) -> u32 {
    let digit = |byte: u8| byte.wrapping_sub(b'0') < 10;
    let letter = |byte: u8| digit(byte) | ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte == b'_') | (byte >= 0x80);
    let mut inside = [0u8; BLOCK];
    for (at, flag) in inside.iter_mut().enumerate() {
        let (before, byte, after) = (window[at], window[at + 1], window[at + 2]);
        let joins = (byte.wrapping_sub(b'-') < 2) & letter(before) & letter(after);
        *flag = u8::from(letter(byte) | joins | (byte == b':') & digit(before) & digit(after));
    }
    // The multiplication gathers the low bit of eight bytes into the top byte.
    let gather = |flags: &[u8; 8]| (u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32;
    inside.as_chunks().0.iter().rev().fold(0, |bits, flags| bits << 8 | gather(flags))
}
