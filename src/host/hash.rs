//! SHA-256, in hexadecimal.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};

use ring::digest::{Context, Digest, SHA256, digest};

pub fn of(bytes: impl AsRef<[u8]>) -> String {
    hex(digest(&SHA256, bytes.as_ref()))
}

pub fn of_reader(mut input: impl Read) -> io::Result<String> {
    let (mut hash, mut buffer) = (Context::new(&SHA256), [0; 1 << 16]);
    while let count @ 1.. = input.read(&mut buffer)? {
        hash.update(&buffer[..count]);
    }
    Ok(hex(hash.finish()))
}

pub fn hex(digest: Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Twelve digits that nobody could have guessed.
pub fn nonce() -> String {
    format!("{:012x}", RandomState::new().hash_one(0) >> 16)
}
