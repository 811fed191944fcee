//! Keeps messages short and harmless.

/// `text` cut to about `limit` bytes, at a character's edge.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(limit)]) }
}

/// Drops what a terminal would take as a command, or as an order to reverse the text. Line breaks and tabs stay.
pub fn printable(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().filter(|c| !(c.is_control() || reorders(*c)) || matches!(c, '\n' | '\t')).collect()
}

/// How many items of a list a message names.
pub const FEW: usize = 5;

/// `a, b, c and 4 more`, for a list of `total` items that begins with `items`.
pub fn first_few(items: &[impl AsRef<str>], total: usize) -> String {
    let shortened: Vec<String> = items.iter().take(FEW).map(|item| shorten(item.as_ref(), 300)).collect();
    first_few_uncut(&shortened, total)
}

/// As [`first_few`], for items that are yet to be scrubbed. A secret that was cut in two would not be recognised.
pub fn first_few_uncut(items: &[String], total: usize) -> String {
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
        assert_eq!(printable("a\u{202e}b\u{2067}c"), "abc");
    }
}
