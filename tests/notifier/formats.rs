//! Whatever a status holds, each body stays within its service's limits, and the status's text stays text.

use serde_json::{Value, json};
use terrace_notifier::decide::{config::Format, formats, notice::Notice};

use crate::{
    golden,
    objects::{held, noon, only_notice, sighting},
    services::{FORMATS, check},
};

const MARKUP: &str = "<!channel> <@U1> <https://example.com|here> @everyone <@&1> [here](https://example.com) \
                      **bold** ``` `` ` \n```\n# big <at>Ada</at> <AT id=0> {{{DATE(2026-01-01T00:00:00Z)}} :x: \
                      &lt; \u{202e}\u{1b}[2J";

/// With the longest names that there can be.
fn awkward_notices() -> Vec<Notice> {
    let long = ["&", "<at>", "\"", "{", "é", "😀", "\n", "`", MARKUP].map(|piece| piece.repeat(5000));
    let texts = long.iter().map(String::as_str).chain(["", " ", MARKUP]);
    let notices = texts.map(|text| {
        let mut stack = held(&format!("{}com", "www.a".repeat(50)), &"p".repeat(63), text);
        stack["metadata"]["namespace"] = "n".repeat(63).into();
        stack["status"]["plan"]["commit"] = text.into();
        only_notice(&stack)
    });
    notices.collect()
}

fn body(format: Format, notice: &Notice) -> Value {
    format.body(notice, noon(), Some(&"c".repeat(63)))
}

#[test]
fn every_body_is_accepted_and_has_its_command_whole() {
    let golden = golden::parents().into_values().flat_map(|parent| sighting(&parent).notices);
    for notice in golden.chain(awkward_notices()) {
        let command = notice.command.as_ref().unwrap();
        for format in FORMATS {
            let text = body(format, &notice).to_string();
            assert_eq!(check(format, format.content_type(), &text).err(), None, "{format}: {text}");
            assert!(text.contains(command) && !text.contains(['\u{202e}']) && !text.contains("\\u001b"), "{text}");
        }
        let message = formats::event(&notice, noon()).message.unwrap();
        assert!(message.len() <= 1024 && message.ends_with(command), "{message}");
    }
}

#[test]
fn the_stand_ins_refuse_what_is_over_a_limit() {
    let notice = only_notice(&held("db", "plan-1", "Held."));
    for (format, pointer, length) in [
        (Format::Slack, "/blocks/1/text/text", 3001),
        (Format::Teams, "/attachments/0/content/body/1/inlines/0/text", 28_000),
        (Format::Discord, "/content", 2001),
        (Format::CloudEvents, "/data/text", 64 << 10),
    ] {
        let mut body = body(format, &notice);
        *body.pointer_mut(pointer).unwrap() = "x".repeat(length).into();
        assert!(check(format, format.content_type(), &body.to_string()).is_err(), "{format}");
    }
}

/// What is left of a body once the place for a stranger's text is emptied must not depend on that text.
fn assert_confined(format: Format, take_text: impl Fn(&mut Value) -> String, is_inert: impl Fn(&str) -> bool) {
    for notice in awkward_notices().into_iter().filter(|notice| !notice.text.trim().is_empty()) {
        let mut harmless = body(format, &Notice { text: "x".into(), ..notice.clone() });
        let mut awkward = body(format, &notice);
        assert_eq!(take_text(&mut harmless), "x");
        let text = take_text(&mut awkward);
        assert!(is_inert(&text), "{text}");
        assert_eq!(awkward, harmless);
    }
}

#[test]
fn slack_gets_it_as_escaped_plain_text() {
    let take = |body: &mut Value| {
        assert!(body["mrkdwn"] == false && body["blocks"][0]["text"]["verbatim"] == true);
        let text = &mut body["blocks"][1]["text"];
        assert!(text["type"] == "plain_text" && text["emoji"] == false);
        text["text"].take().as_str().unwrap().into()
    };
    let unescaped = |text: &str| text.replace("&amp;", "").replace("&lt;", "").replace("&gt;", "");
    assert_confined(Format::Slack, take, |text| !unescaped(text).contains(['<', '>', '&']));
}

#[test]
fn teams_gets_it_in_a_text_run_with_no_function_or_mention() {
    let take = |body: &mut Value| {
        let run = &mut body["attachments"][0]["content"]["body"][1]["inlines"][0];
        assert_eq!(run["type"], "TextRun");
        run["text"].take().as_str().unwrap().into()
    };
    assert_confined(Format::Teams, take, |text| !text.contains("{{") && !text.to_lowercase().contains("<at"));
}

#[test]
fn discord_gets_it_in_a_code_block_that_it_cannot_end() {
    let take = |body: &mut Value| {
        assert_eq!(body["allowed_mentions"], json!({"parse": []}));
        let content = body["content"].as_str().unwrap().to_string();
        let (head, rest) = content.split_once("```\n").unwrap();
        let (text, tail) = rest.split_once("\n```\n").unwrap();
        body["content"] = json!([head, tail]);
        text.into()
    };
    assert_confined(Format::Discord, take, |text| !text.contains('`'));
}
