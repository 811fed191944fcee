//! Leaves a JSON string escaped until it is asked for, since it is costly to unescape and often not needed.

use serde::{Deserialize, de::DeserializeOwned};

use super::Raw;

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
#[allow(clippy::needless_bitwise_bool, reason = "`&&` would be a branch")]
fn without_backslashes(quoted: &str) -> Option<String> {
    let escaped = quoted.strip_prefix('"')?.strip_suffix('"')?;
    let (mut plain, mut length, mut in_escape) = (vec![0; escaped.len()], 0, false);
    // A backslash is written and then overwritten, since a branch on it would often be mispredicted.
    for byte in escaped.bytes() {
        if in_escape & (byte != b'"') & (byte != b'\\') {
            return None;
        }
        plain[length] = byte;
        in_escape = !in_escape & (byte == b'\\');
        length += usize::from(!in_escape);
    }
    plain.truncate(length);
    String::from_utf8(plain).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_string_comes_back_and_nothing_else_does() {
        let text = |json: &str| serde_json::from_str::<Escaped>(json).unwrap().text();
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..2000 {
            let letters = ['"', '"', '\\', '\\', 'n', 'é', '\n', '\u{1}'];
            let original: String = (0..rng.usize(..6)).filter_map(|_| rng.choice(letters)).collect();
            assert_eq!(text(&serde_json::to_string(&original).unwrap()), Some(original));
        }
        assert_eq!([text("1"), text(r#"["a"]"#), text(r#""\ud800""#)], [None, None, None]);
    }
}
