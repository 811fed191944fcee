//! Writes a message for a Slack incoming webhook.

use serde_json::{Value, json};

use crate::decide::notice::Notice;

/// Slack refuses a section with more characters.
const SECTION: usize = 3000;

pub(super) fn body(notice: &Notice, title: &str, time: &str) -> Value {
    // Without `verbatim`, Slack would make a link of a name that looks like a host's.
    let ours = |text: String| json!({"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": true}});
    let plain = |text: &str| json!({"type": "plain_text", "text": escape(text), "emoji": false});
    let mut blocks = vec![ours(format!("*{title}*"))];
    // Slack refuses an empty section.
    if !notice.text.trim().is_empty() {
        blocks.push(json!({"type": "section", "text": plain(&notice.text)}));
    }
    blocks.push(ours(match &notice.command {
        Some(command) => format!("{}\n```{command}```", notice.next),
        None => notice.next.clone(),
    }));
    blocks.push(json!({"type": "context", "elements": [plain(time)]}));
    json!({"text": title, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false, "blocks": blocks})
}

/// Mentions and links begin with `<`. An escape is longer than its character, so the text may have to be cut again.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if escaped.len() > SECTION - "&amp;…".len() {
            return escaped + "…";
        }
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            other => escaped.push(other),
        }
    }
    escaped
}
