//! Writes an Adaptive Card for a Teams workflow. A notice is far smaller than the 28 KB that Teams takes.

use serde_json::{Value, json};

use crate::decide::notice::Notice;

pub(super) fn body(notice: &Notice, title: &str, time: &str) -> Value {
    let mut body = vec![paragraph(title, Some(("weight", "Bolder")))];
    if !notice.text.trim().is_empty() {
        body.push(paragraph(&defuse(&notice.text), None));
    }
    body.push(paragraph(&notice.next, None));
    body.extend(notice.command.as_ref().map(|command| paragraph(command, Some(("fontType", "Monospace")))));
    body.push(paragraph(time, Some(("size", "Small"))));
    let card = json!({"type": "AdaptiveCard", "version": "1.4", "body": body, "msteams": {"width": "Full"}});
    json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}]})
}

/// A `TextBlock` would read its text as Markdown, and a `TextRun` does not.
fn paragraph(text: &str, style: Option<(&str, &str)>) -> Value {
    let mut run = json!({"type": "TextRun", "text": text});
    if let Some((property, value)) = style {
        run[property] = value.into();
    }
    json!({"type": "RichTextBlock", "inlines": [run]})
}

/// Even a `TextRun` evaluates `{{DATE(…)}}`, and a workflow looks for `<at>` anywhere in a card.
fn defuse(text: &str) -> String {
    let mut defused = String::new();
    for (at, character) in text.char_indices() {
        defused.push(character);
        let begins = |word: &str| text[at..].get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        if begins("{{") || begins("<at>") || begins("<at ") {
            defused.push(' ');
        }
    }
    defused
}
