//! Each request that the release answered still gets all of that answer, and starts no further Job.
//!
//! The captures hold records, indexes of outputs, receipts and journals as the release stored them. If one of those were
//! misread, the status would change, or a Job would be started again.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::Value;
use terrace::{
    hook::{self, Route},
    settings::Settings,
};
use walkdir::WalkDir;

use crate::{
    compare::{assert_none, losses, name_of},
    samples,
    support::{NOW, terrace},
};

const GOLDENS: usize = 160;
const CAPTURES: usize = 29;

/// Where an answer differs on purpose. A difference is excused if its line has all the words of one entry.
///
/// Only a corrected wrong result belongs here, or what no program could rely on, and each with its reason.
const CORRECTED: &[&[&str]] = &[
    // The default engine moves with its releases, as docs/install.md says. An operator can pin it.
    &[r#".image was "ghcr.io/opentofu/opentofu:1.11.5" and is "ghcr.io/opentofu/opentofu:1."#],
    // A run with a real provider takes far more than it requested, so it was the first Pod to be evicted.
    &[".children[Job/stack-", r#".resources.requests.memory was "128Mi" and is "1Gi""#],
    // Metacontroller puts this label on each child itself, so the Job in the cluster keeps it.
    &[".children[Job/", "].metadata.labels.controller-uid is gone"],
    // A stale view can hide a run that still owes its afterApply Jobs, and the Stack then went without them. One more
    // run, which applies nothing, now brings the record up to date first.
    &["stack/delete-with-after-apply-orphaned-and-done: ", ".finalized was true and is false"],
    &["stack/delete-with-after-apply-orphaned-and-done: ", r#".reason was "Suspended" and is "Running""#],
    &["stack/delete-with-after-apply-orphaned-and-done: ", r#"[Reconciling].status was "False" and is "True""#],
    &["stack/delete-with-after-apply-orphaned-and-done: ", "Job/stack-database-1c35a6f0-101 is new"],
];

fn is_excused_by(words: &[&str], difference: &str) -> bool {
    words.iter().all(|word| difference.contains(word))
}

fn read(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

fn jobs(response: &Value) -> BTreeSet<String> {
    let children = response["children"].as_array().into_iter().flatten();
    children.filter(|child| child["kind"] == "Job").filter_map(name_of).collect()
}

fn answer(case: &Path, settings: &Settings) -> Value {
    let request = read(&case.join("request.json"));
    let route = if request.get("children").is_some() { Route::Sync } else { Route::Customize };
    let now = fs::read_to_string(case.join("now")).unwrap_or(NOW.into());
    let answer = hook::answer(route, request.to_string().as_bytes(), settings, now.trim().parse().unwrap());
    let answer = answer.unwrap_or_else(|refusal| panic!("{}: {refusal}", case.display()));
    serde_json::from_str(&answer.body).unwrap()
}

/// How today's answers differ from those in an archive, which must hold `count` cases.
fn differences(archive: &str, count: usize, settings: &Settings) -> Vec<String> {
    let folder = samples::unpack(archive);
    let cases: Vec<_> = WalkDir::new(&folder).min_depth(2).max_depth(2).sort_by_file_name().into_iter().collect();
    assert_eq!(cases.len(), count);
    let mut found = Vec::new();
    for case in cases.into_iter().map(|entry| entry.unwrap().into_path()) {
        let name = format!("{}: ", case.strip_prefix(&folder).unwrap().display());
        let (released, today) = (read(&case.join("response.json")), answer(&case, settings));
        found.extend(losses(&name, &released, &today));
        found.extend(jobs(&today).difference(&jobs(&released)).map(|job| format!("{name}{job} is new")));
    }
    found
}

#[test]
fn every_golden_request_and_capture_keeps_its_answer() {
    let mut settings = Settings::default();
    let mut found = differences("goldens.tar.gz", GOLDENS, &settings);
    // The hook that made the captures had these settings.
    settings.image = "localhost/terrace-released:test".into();
    settings.opentofu_image = "localhost/opentofu:test".into();
    found.extend(differences("captures.tar.gz", CAPTURES, &settings));

    let is_unused = |words: &&&[&str]| !found.iter().any(|difference| is_excused_by(words, difference));
    let unused: Vec<_> = CORRECTED.iter().filter(is_unused).collect();
    found.retain(|difference| !CORRECTED.iter().any(|words| is_excused_by(words, difference)));
    assert_none(&found);
    assert!(unused.is_empty(), "these entries excuse nothing, so remove them: {unused:?}");
}

#[test]
fn terrace_test_opens_every_capture() {
    let folder = samples::unpack("captures.tar.gz");
    // This renews only the unpacked copy. With `--update`, a case fails only if it cannot be read or answered.
    let output = terrace().args(["test", "--update"]).arg(folder.path()).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && printed.contains(&format!("{CAPTURES} cases")), "{printed}");
}
