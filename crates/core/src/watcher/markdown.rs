//! Keeps text from a plan, a module or a folder's name from being read as markup, a mention or a command.
//!
//! Such text goes only into code, in which no forge looks for any of those. Escaping it would not do, since forges find
//! mentions after they have removed the escapes.

use crate::text;

fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// On one line.
pub(super) fn code(text: &str) -> String {
    let text = text::printable(text).replace(['\n', '\t'], " ");
    let (fence, padding) = (fence(&text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// It takes at most `most_bytes`, and is cut at the end of a line if it can be. Returns whether it is whole, too.
pub(super) fn block(text: &str, most_bytes: usize) -> (String, bool) {
    // GitLab runs a line that begins with a slash as a command of the poster's.
    let whole = format!("\n{}", text::printable(text).trim_end()).replace("\n/", "\n /");
    let mut room = most_bytes;
    loop {
        let mut part = &whole[..whole.floor_char_boundary(room)];
        if part.len() < whole.len() {
            part = part.rsplit_once('\n').map(|(lines, _)| lines).filter(|lines| !lines.is_empty()).unwrap_or(part);
        }
        let fence = fence(part, 3);
        let block = format!("{fence}text{part}\n{fence}");
        if block.len() <= most_bytes || room == 0 {
            return (block, part.len() == whole.len());
        }
        room = part.len().saturating_sub((block.len() - most_bytes).min(part.len() / 2).max(1));
    }
}

/// Sentences, which a forge would not wrap in a block.
pub(super) fn prose(text: &str, most_bytes: usize) -> String {
    block(&textwrap::fill(text, 100), most_bytes).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_ends_its_code_or_begins_a_line_with_a_slash() {
        assert_eq!(code("a`` @all\n# b"), "``` a`` @all # b ```");
        let (shown, is_whole) = block("/merge\r\n```\n\r/approve\n</details>", 100);
        assert_eq!((shown.as_str(), is_whole), ("````text\n /merge\n```\n /approve\n</details>\n````", true));
    }

    #[test]
    fn a_block_keeps_to_its_room_whatever_it_holds() {
        for text in ["`".repeat(5000), "é".repeat(5000), "a line\n".repeat(5000), "/\n".repeat(5000)] {
            let (shown, is_whole) = block(&text, 1000);
            assert!((200..=1000).contains(&shown.len()) && !is_whole, "{}", shown.len());
        }
    }
}
