//! `terrace ui --replay`, in a real browser.

use std::{fs, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{FIXTURES, TERRACE, browser::ENTER, browser_at, ui::Ui};

fn fixture(case: &str, file: &str) -> Value {
    serde_json::from_str(&fs::read_to_string(format!("{FIXTURES}/{case}/{file}")).unwrap()).unwrap()
}

fn write(folder: &Path, file: &str, content: impl AsRef<[u8]>) {
    fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
    fs::write(folder.join(file), content).unwrap();
}

#[test]
fn a_newcomer_goes_from_the_fixtures_to_a_decision_and_its_children() {
    let ui = Ui::start(TERRACE, &["--replay", FIXTURES]);
    let Some(page) = browser_at(&ui) else { return };
    page.shows(&["Every decision is one request and one answer", "A Stack…"]);
    assert_eq!(page.place(), "/", "the token has left the address");
    page.press("starts a run").shows(&[
        "Stack database starts a run.",
        "No status → Running",
        "create Job stack-database-",
    ]);
    assert_eq!(page.place(), "/?case=stack/new");

    // By keyboard alone, and the search keeps the focus and its text while the list changes under it.
    page.keys("/").keys("release/switch").until("one request", || page.texts(".timeline li > a").len() == 1);
    page.tab_to("release/switch").keys(ENTER).shows(&["Release shop rolls out its target."]);
    let link = page.place();
    assert_eq!(link, "/?case=release/switch&q=release/switch");
    let image = r#"containers[app].image "example.com/shop:1" "example.com/shop:2""#;
    page.new_tab().visit(&link).shows(&["update Deployment web", image, "delete ControllerRevision"]).judge("replay");

    page.visit("/?kind=Stack&decision=Follow").shows(&["A Stack…"]).judge("replay-start");
    let listed = page.texts(".timeline .name");
    page.keys("jj").shows_in(".chosen", &[&listed[1], "follows the run that is under way"]);
    page.keys("k").shows_in(".chosen", &[&format!("Request {} ", listed[0])]);
    page.visit("/?q=nothing-has-this").shows(&["Nothing matches."]);
    page.visit("/?case=gone").shows(&["There is no request in gone."]);
}

#[test]
fn every_fixture_is_answered_as_it_was_recorded() {
    let ui = Ui::start(TERRACE, &["--replay", FIXTURES]);
    let state: Value = serde_json::from_str(&ui.call("/api/state", None).1).unwrap();
    let cases = state["cases"].as_array().unwrap();
    let requests = walkdir::WalkDir::new(FIXTURES).into_iter().flatten().filter(|it| it.file_name() == "request.json");
    assert_eq!(cases.len(), requests.count());
    assert_eq!(cases.iter().find(|case| case["moment"]["differs"] != false), None);
}

#[test]
fn a_folder_is_followed_as_it_changes_in_the_order_of_time() {
    let folder = TempDir::new().unwrap();
    let ui = Ui::start(TERRACE, &["--replay", folder.path().to_str().unwrap()]);
    let Some(page) = browser_at(&ui) else { return };
    page.shows(&["There is no request.json under"]).judge("replay-empty");

    // The second is saved as Windows saves it.
    let request = fixture("stack/new", "request.json");
    write(folder.path(), "a-later/now", "2026-01-01T00:00:00.5Z\n");
    write(folder.path(), "a-later/request.json", request.to_string());
    write(folder.path(), "b-earlier/request.json", format!("\u{feff}{request:#}").replace('\n', "\r\n"));
    page.until("both requests", || page.texts(".timeline .name") == ["b-earlier", "a-later"]);
    page.press("b-earlier").shows(&["Stack database starts a run."]);

    let mut response = fixture("stack/new", "response.json");
    response["status"]["observedGeneration"] = 7.into();
    write(folder.path(), "b-earlier/response.json", response.to_string());
    page.shows(&["does not give the recorded response", "differs"]).press("From the recorded response");
    page.shows(&["response.status.observedGeneration 7 1"]);

    write(folder.path(), "b-earlier/request.json", "{\"parent\": ");
    page.shows(&["Cannot be answered"]).shows_in(".chosen", &["EOF"]).judge("replay-broken");
    assert!(!page.text().contains("starts a run"));
    fs::remove_dir_all(folder.path().join("b-earlier")).unwrap();
    page.until("one request", || page.texts(".timeline .name") == ["a-later"]);
}

#[test]
fn markup_stays_text_and_a_secret_stays_hidden() {
    const MARKUP: &str = "<img src=x onerror=document.title=1><b>&amp;";
    let folder = TempDir::new().unwrap();
    let mut request = fixture("release/new", "request.json");
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"key": "hunter2"}});
    let settings =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": MARKUP}, "data": {"key": "a\u{202e}b"}});
    request["parent"]["spec"]["resources"] = json!([settings, secret]);
    write(folder.path(), &format!("{MARKUP}/request.json"), request.to_string());

    let ui = Ui::start(TERRACE, &["--replay", folder.path().to_str().unwrap()]);
    let Some(page) = browser_at(&ui) else { return };
    page.press(MARKUP)
        .press("Release shop, as it was sent")
        .shows_in("pre", &[MARKUP, r"a\u202eb"])
        .judge("replay-markup");
    assert_eq!(
        page.evaluate("[document.title, document.querySelectorAll('main img, main b').length]"),
        json!([format!("{MARKUP} · Terrace"), 0])
    );
    assert!(page.text().contains("stringData") && !page.text().contains("hunter2"));
}
