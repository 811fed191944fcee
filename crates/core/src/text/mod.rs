//! Keeps messages short and harmless.

pub(crate) mod checks;
pub mod json;
pub mod paths;
pub(crate) mod quantity;
pub mod yaml;

/// `text` cut to about `limit` bytes, at a character's edge.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(limit)]) }
}

/// Whether a terminal would take it as a command or as an order to reorder the text, or would show nothing for it.
///
/// Line feeds and tabs are printable. So are the two joiners, without which some scripts cannot be spelt.
pub fn is_unprintable(c: char) -> bool {
    let sets_direction =
        matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{206f}');
    let is_invisible = matches!(c, '\u{200b}' | '\u{2028}' | '\u{2029}' | '\u{2060}'..='\u{2064}' | '\u{feff}');
    (c.is_control() && !matches!(c, '\n' | '\t')) || sets_direction || is_invisible
}

pub fn printable(text: &str) -> String {
    text.replace(is_unprintable, "")
}

/// How many items of a list a message names.
pub(crate) const FEW: usize = 5;

/// `a, b, c and 4 more`, for a list of `total` items that begins with `items`.
pub fn first_few(items: &[impl AsRef<str>], total: usize) -> String {
    let shortened: Vec<String> = items.iter().take(FEW).map(|item| shorten(item.as_ref(), 300)).collect();
    first_few_uncut(&shortened, total)
}

/// As [`first_few`], for items that are yet to be scrubbed. A secret that was cut in two would not be recognised.
pub(crate) fn first_few_uncut(items: &[String], total: usize) -> String {
    let shown = &items[..items.len().min(FEW)];
    match total.saturating_sub(shown.len()) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `text` with a full stop, so that another sentence can follow.
pub fn sentence(text: &str) -> String {
    let text = text.trim_end();
    if text.is_empty() || text.ends_with(['.', '!', '?', '…']) { text.into() } else { format!("{text}.") }
}

pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_never_splits_a_character() {
        assert_eq!(shorten("aéé", 2), "a…");
        assert_eq!(shorten("aéé", 5), "aéé");
    }

    #[test]
    fn control_sequences_lose_their_escape() {
        assert_eq!(printable("a\u{1b}[2J\u{9b}\r\nb"), "a[2J\nb");
        assert_eq!(printable("a\u{202e}b\u{2067}c\u{200f}\u{61c}\u{2028}\u{200b}"), "abc");
    }
}
