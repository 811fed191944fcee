//! What the page says when it cannot reach the cluster, or `terrace ui` itself.

use std::process::Command;

use serde_json::json;

use crate::{FIXTURES, TERRACE, browser_at, ui::Ui, ui_of_a_silent_cluster};

#[test]
fn a_cluster_that_never_answers_is_not_shown_as_an_empty_one() {
    let (ui, _silent) = ui_of_a_silent_cluster();
    let Some(page) = browser_at(&ui) else { return };
    page.shows(&[
        "The cluster is lost.",
        "No answer from the cluster within 10 seconds.",
        "Nothing has been read yet.",
    ]);
    page.judge("lost-at-start");
    let (code, said) =
        ui.call("/api/act", Some(&json!({"id": "1", "key": "stack/shop/db", "action": "retry", "basis": ""})));
    assert!(code == 409 && said.contains("the cluster is lost"), "{said}");
}

#[test]
fn a_tab_outlasts_the_console_and_takes_up_the_token_of_its_next_start() {
    let first = Ui::start(TERRACE, &["--replay", &format!("{FIXTURES}/proposal")]);
    let Some(page) = browser_at(&first) else { return };
    page.shows(&["A Proposal…"]).press("Theme: auto").press("Theme: light").shows(&["Theme: dark"]);
    assert_eq!(page.evaluate("getComputedStyle(document.documentElement).colorScheme"), "dark");
    let listen = format!("--listen={}", &first.origin["http://".len()..]);
    drop(first);
    page.shows(&["The console has stopped.", "A Proposal…"]);

    let second = Ui::of(Command::new(TERRACE).args([
        "ui",
        "--no-open",
        &listen,
        "--replay",
        &format!("{FIXTURES}/environment"),
    ]));
    page.shows(&["This page has no valid token."]).judge("locked");
    page.send("/url", &json!({"url": second.address()}));
    page.shows(&["An Environment…"]);
    assert!(!page.text().contains("A Proposal…") && page.texts(".outage") == [""] && page.place() == "/");

    // An old address, as from a terminal's scrollback, locks nobody out.
    page.new_tab().visit("/#token=0123abcd").shows(&["An Environment…"]);
}

#[test]
fn a_page_whose_files_were_dropped_on_the_way_loads_itself_again() {
    let ui = Ui::start(TERRACE, &["--replay", &format!("{FIXTURES}/proposal")]);
    let Some(page) = browser_at(&ui) else { return };
    page.shows(&["A Proposal…"]).devtools("Network.enable", &json!({}));
    page.devtools("Network.setBlockedURLs", &json!({"urls": ["*/store.js"]}));
    assert_eq!(page.visit("/?kind=Proposal").text(), "Loading…");
    page.devtools("Network.setBlockedURLs", &json!({"urls": []}));
    page.shows(&["A Proposal…"]).judge("reloaded");
}
