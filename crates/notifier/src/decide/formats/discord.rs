//! Writes a message for a Discord webhook.

use serde_json::{Value, json};
use terrace_core::text::shorten;

use crate::decide::notice::Notice;

/// Discord refuses more characters. No character is shorter than a byte, so counting bytes is safe.
const CONTENT: usize = 2000;
const SUPPRESS_EMBEDS: u8 = 1 << 2;

pub(super) fn body(notice: &Notice, title: &str, time: &str) -> Value {
    let block = |text: &str| format!("```\n{text}\n```\n");
    let head = format!("**{title}**\n");
    let tail = format!("{}\n{}-# {time}", notice.next, notice.command.as_deref().map(block).unwrap_or_default());
    let room = CONTENT.saturating_sub(head.len() + block("…").len() + tail.len());
    // Nothing in a code block is markup, a mention or a link, and only backticks can end one.
    let text = shorten(&notice.text.replace('`', "'"), room);
    let details = if text.trim().is_empty() { String::new() } else { block(&text) };
    json!({"content": head + &details + &tail, "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS})
}
