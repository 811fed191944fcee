//! Bounds the nesting of a whole request. `serde_json` has no limit for the values that it skips or keeps raw.
//!
//! This is a second pass over every request, so it takes 64 bytes at a time, as bit masks in which bit N is byte N.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use fearless_simd_macros::simd;

const BLOCK: usize = 64;
const EVEN_BITS: u64 = 0x5555_5555_5555_5555;

/// The offset of the first bracket that opens more than `limit` levels. The text need not be valid JSON.
pub(crate) fn first_too_deep(json: &[u8], limit: usize) -> Option<usize> {
    dispatch!(Level::new(), simd => scan(simd, json, limit))
}

/// Compiled for each set of vector instructions. The processor's best is chosen as the program runs.
#[simd]
fn scan<S: Simd>(simd: S, json: &[u8], limit: usize) -> Option<usize> {
    let (blocks, rest) = json.as_chunks::<BLOCK>();
    let mut last = [b' '; BLOCK];
    last[..rest.len()].copy_from_slice(rest);

    let mut strings = Strings::default();
    let mut depth = 0_usize;
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let marks = Marks::of(simd, block);
        let outside = !strings.mask(&marks);
        let (opening, closing) = (marks.opening & outside, marks.closing & outside);
        let deepest = depth + opening.count_ones() as usize;
        if deepest <= limit {
            depth = deepest.saturating_sub(closing.count_ones() as usize);
            continue;
        }
        for bit in 0..BLOCK {
            depth = (depth + usize::from(opening >> bit & 1 == 1)).saturating_sub(usize::from(closing >> bit & 1 == 1));
            if depth > limit {
                return Some(index * BLOCK + bit);
            }
        }
    }
    None
}

struct Marks {
    quotes: u64,
    backslashes: u64,
    opening: u64,
    closing: u64,
}

impl Marks {
    #[simd]
    fn of<S: Simd>(simd: S, block: &[u8; BLOCK]) -> Self {
        let bytes = u8x64::from_slice(simd, block);
        // Square brackets and braces differ in this bit alone.
        let folded = bytes | 0x20;
        Self {
            quotes: bytes.simd_eq(b'"').to_bitmask(),
            backslashes: bytes.simd_eq(b'\\').to_bitmask(),
            opening: folded.simd_eq(b'{').to_bitmask(),
            closing: folded.simd_eq(b'}').to_bitmask(),
        }
    }
}

/// What one block leaves open for the next.
#[derive(Default)]
struct Strings {
    in_string: bool,
    in_escape: bool,
}

impl Strings {
    /// The bytes that lie in a string, by simdjson's method.
    #[inline]
    fn mask(&mut self, marks: &Marks) -> u64 {
        let escaped = if marks.backslashes == 0 && !self.in_escape { 0 } else { self.escaped(marks.backslashes) };

        // Each bit becomes the parity of the quotes up to it.
        let mut inside = marks.quotes & !escaped;
        for shift in [1, 2, 4, 8, 16, 32] {
            inside ^= inside << shift;
        }
        // Added last, so that the next block need not wait for this one's parities.
        inside ^= u64::from(self.in_string).wrapping_neg();
        self.in_string = inside >> 63 == 1;
        inside
    }

    /// Every second byte after the start of a run of backslashes. The sum's carries flip the runs that start on an odd bit.
    #[inline]
    fn escaped(&mut self, backslashes: u64) -> u64 {
        let backslashes = backslashes & !u64::from(self.in_escape);
        let after_backslash = backslashes << 1 | u64::from(self.in_escape);
        let (flipped, carry) = (backslashes & !EVEN_BITS & !after_backslash).overflowing_add(backslashes);
        self.in_escape = carry;
        (EVEN_BITS ^ flipped << 1) & after_backslash
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// Appends a value with strings full of what could mislead, and notes where each level is first opened.
    fn write_value(rng: &mut Rng, depth: usize, text: &mut String, first_opened: &mut Vec<usize>) {
        if depth > 0 && (depth > 8 || rng.bool()) {
            let content: String =
                (0..rng.usize(..90)).filter_map(|_| rng.choice(r#"\\\"[]{}é "#.chars().collect::<Vec<_>>())).collect();
            return text.push_str(&serde_json::to_string(&content).unwrap());
        }
        if first_opened.len() == depth {
            first_opened.push(text.len());
        }
        let (open, between, close) = if rng.bool() { ("[", ",", "]") } else { (r#"{"a":"#, r#","b":"#, "}") };
        text.push_str(open);
        write_value(rng, depth + 1, text, first_opened);
        text.push_str(between);
        write_value(rng, depth + 1, text, first_opened);
        text.push_str(close);
    }

    #[test]
    fn the_first_bracket_past_the_limit_is_found_whatever_the_strings_hold() {
        for seed in 0..500 {
            let (mut text, mut first_opened) = (String::new(), Vec::new());
            write_value(&mut Rng::with_seed(seed), 0, &mut text, &mut first_opened);
            for limit in (0..=first_opened.len()).chain([100]) {
                let on_any_processor = dispatch!(Level::baseline(), simd => scan(simd, text.as_bytes(), limit));
                let found = [first_too_deep(text.as_bytes(), limit), on_any_processor];
                assert_eq!(found, [first_opened.get(limit).copied(); 2], "{limit} {text}");
            }
        }
    }
}
