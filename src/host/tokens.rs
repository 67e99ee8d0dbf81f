//! Estimates how many tokens a text takes, without a tokenizer.

/// Errs high. Lines add up: a text costs no more than the sum of its lines, each with its newline.
pub fn estimate(text: &str) -> usize {
    text.split_inclusive('\n').map(|line| line_cost(line.as_bytes()).div_ceil(TOKEN)).sum()
}

const TOKEN: usize = 16;

fn line_cost(line: &[u8]) -> usize {
    let mut previous = b'\n';
    let mut cost = 0;
    for &byte in line {
        cost += match byte {
            b'a'..=b'z' if previous.is_ascii_alphabetic() => 2,
            b'A'..=b'Z' if previous.is_ascii_uppercase() => 7,
            b' ' if previous == b' ' => 2,
            b' ' => 0,
            b'0'..=b'9' if previous == b' ' => 2 * TOKEN,
            _ => TOKEN,
        };
        previous = byte;
    }
    cost
}
