//! Keeps messages short and harmless.

/// `text` cut to about `limit` bytes, at a character's edge.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(limit)]) }
}

/// Drops what a terminal would take as a command. Line breaks and tabs stay.
pub fn printable(text: &str) -> String {
    text.chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}

/// `a, b, c and 4 more`, for a list of `total` items that begins with `items`.
pub fn first_few(items: &[impl AsRef<str>], total: usize) -> String {
    let shown: Vec<String> = items.iter().take(5).map(|item| shorten(item.as_ref(), 300)).collect();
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
    }
}
