//! The notices of every golden file's status, and one notice in every format, against files that have been read.

use std::{collections::BTreeMap, fmt::Write, fs, path::Path};

use serde_json::{Value, json};
use terrace_notifier::decide::{formats, notice::Notice};

use crate::{
    objects::{noon, only_notice, sighting},
    services::FORMATS,
};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// The parents as a cluster holds them after the response, by `kind/case`.
pub fn parents() -> BTreeMap<String, Value> {
    let mut parents = BTreeMap::new();
    for kind in ["environment", "proposal", "release", "repository", "stack"] {
        for case in fs::read_dir(format!("{PROJECT}/fixtures/{kind}")).into_iter().flatten().map(Result::unwrap) {
            let [mut request, mut response] = ["request.json", "response.json"]
                .map(|file| serde_json::from_slice::<Value>(&fs::read(case.path().join(file)).unwrap()).unwrap());
            // The others are for `/customize`.
            if request.get("children").is_some() {
                request["parent"]["status"] = response["status"].take();
                parents.insert(format!("{kind}/{}", case.file_name().display()), request["parent"].take());
            }
        }
    }
    parents
}

fn assert_is(file: &str, actual: &str) {
    let path = Path::new(PROJECT).join("tests/notifier").join(file);
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&path, actual).unwrap();
    }
    let expected = fs::read_to_string(path).unwrap();
    let diff = similar::TextDiff::from_lines(expected.as_str(), actual).unified_diff().to_string();
    assert!(expected == actual, "{file} differs. To renew it: UPDATE=1 cargo test --test notifier\n{diff}");
}

/// A golden file that is not listed gives no notice. Words that an earlier notice has are not listed again.
#[test]
fn each_golden_status_gives_the_listed_notices() {
    let mut listing = String::new();
    for (case, parent) in parents() {
        let notices = sighting(&parent).notices;
        if !notices.is_empty() {
            writeln!(listing, "{case}").unwrap();
        }
        for Notice { id, topic, reason, title, text, next, command, .. } in notices {
            writeln!(listing, "  {} {topic} ({reason}): {title}", &id[..8]).unwrap();
            let words = format!("    {text}\n    {next} {}\n", command.unwrap_or_default());
            if !listing.contains(&words) {
                listing += &words;
            }
        }
    }
    assert_is("notices.txt", &listing);
}

#[test]
fn whatever_needs_a_person_gives_a_notice_with_a_command() {
    let mut stalled = 0;
    for (case, parent) in parents() {
        let conditions = parent["status"]["conditions"].as_array().unwrap();
        if conditions.iter().any(|it| it["type"] == "Stalled" && it["status"] == "True" && it["reason"] != "Cancelled")
        {
            let asks = |notice: &Notice| notice.topic.to_string() != "Finished" && notice.command.is_some();
            assert!(sighting(&parent).notices.iter().any(asks), "{case}");
            stalled += 1;
        }
    }
    assert!(stalled > 30);
}

#[test]
fn a_held_plan_has_these_bodies() {
    let mut stack = parents().remove("stack/awaiting-approval").unwrap();
    stack["status"]["history"] = json!([]);
    let notice = only_notice(&stack);
    let mut bodies = json!({"Event": formats::event(&notice, noon())});
    for format in FORMATS {
        bodies[format.to_string()] = format.body(&notice, noon(), Some("prod-eu"));
    }
    assert_is("bodies.json", &format!("{bodies:#}\n"));
}
