//! Leaves a JSON string escaped until it is asked for, since it is costly to unescape and often not needed.

use serde::{Deserialize, de::DeserializeOwned};

use super::Raw;

const BLOCK: usize = 32;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(transparent)]
pub struct Escaped<'a>(#[serde(borrow)] Raw<'a>);

impl Escaped<'_> {
    pub fn text(self) -> Option<String> {
        without_backslashes(self.0.get()).or_else(|| serde_json::from_str(self.0.get()).ok())
    }

    /// The JSON that the string holds.
    pub fn parse<T: DeserializeOwned>(self) -> Option<T> {
        serde_json::from_str(&self.text()?).ok()
    }
}

/// Unescapes a valid string in which only quotes and backslashes are escaped, as in most JSON inside JSON.
///
/// That has an escape every few bytes, and `serde_json` calls `memcpy` for each, which is slow to start under musl.
/// Here each piece between two escapes is copied as a whole block, of which the next piece overwrites the rest.
fn without_backslashes(quoted: &str) -> Option<String> {
    let escaped = quoted.strip_prefix('"')?.strip_suffix('"')?.as_bytes();
    let padded = [escaped, &[0; 2 * BLOCK]].concat();
    let (mut plain, mut length, mut start) = (vec![0; padded.len()], 0, 0);
    let mut keep = |from: usize, to: usize| {
        plain[length..][..BLOCK].copy_from_slice(&padded[from..][..BLOCK]);
        length += to - from;
    };
    while start < escaped.len() {
        let (mut backslashes, mut from) = (backslashes_in(padded[start..].first_chunk()?), start);
        let mut end = escaped.len().min(start + BLOCK);
        while backslashes != 0 {
            let bit = backslashes.trailing_zeros();
            let at = start + bit as usize;
            if !matches!(padded[at + 1], b'"' | b'\\') {
                return None;
            }
            keep(from, at);
            // The escaped byte is text, even if it is a backslash, or lies beyond the block.
            (from, end) = (at + 1, end.max(at + 2));
            backslashes &= !(0b11 << bit);
        }
        keep(from, end);
        start = end;
    }
    plain.truncate(length);
    String::from_utf8(plain).ok()
}

/// Bit N says whether byte N is one.
fn backslashes_in(block: &[u8; BLOCK]) -> u32 {
    block.iter().enumerate().fold(0, |mask, (bit, byte)| mask | u32::from(*byte == b'\\') << bit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_string_comes_back_and_nothing_else_does() {
        let text = |json: &str| serde_json::from_str::<Escaped>(json).unwrap().text();
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..2000 {
            let pieces = ["\"", "\"", "\\", "\\", "n", "é", "twenty bytes of text", "\n", "\u{1}"];
            // Half of the strings have only the escapes that the short way knows.
            let pieces = &pieces[..if rng.bool() { 7 } else { 9 }];
            let original: String = (0..rng.usize(..60)).filter_map(|_| rng.choice(pieces).copied()).collect();
            assert_eq!(text(&serde_json::to_string(&original).unwrap()), Some(original));
        }
        assert_eq!([text("1"), text(r#"["a"]"#), text(r#""\ud800""#)], [None, None, None]);
    }
}
