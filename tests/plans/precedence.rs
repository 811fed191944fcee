//! When an upstream must run before its dependant.

use serde_json::{Value, json};
use terrace::{
    api::stack::record::RequestedRun,
    stack::precedence::{self, Precedence, Upstream},
};

/// A dependant that has fetched the commit `new`, and an upstream that has applied `old` in its run 4.
fn precedence(edits: &Value) -> Precedence {
    let source = json!({"git": {"url": "https://git.example.com/acme/infra.git", "ref": "main"}});
    let last = json!({"run": {"number": 4, "order": {"generation": 1}}, "finishedAt": "2026-01-01T00:00:00Z", "outcome": "Applied"});
    let mut case = json!({
        "ours": source, "theirs": source, "commit": "old", "mode": "Apply", "generation": 1,
        "record": {"version": 1, "sequence": 4, "last": last},
    });
    for (path, value) in edits.as_object().unwrap() {
        *path.split('.').fold(&mut case, |inner, key| &mut inner[key]) = value.clone();
    }
    let fetched = |commit: &Value| json!([{"type": "git", "commit": commit, "hash": "h"}]);
    case["record"]["sources"] = fetched(&case["commit"]);
    let spec = |source: &str| serde_json::from_value(json!({"sources": [case[source]], "mode": case["mode"]})).unwrap();
    let upstream = Upstream {
        name: "network".into(),
        is_direct: case["indirect"] != true,
        generation: case["generation"].as_i64().unwrap(),
        spec: spec("theirs"),
        record: serde_json::from_value(case["record"].clone()).unwrap(),
    };
    let ours: Vec<_> = serde_json::from_value(fetched(&json!("new"))).unwrap();
    let requested: Option<RequestedRun> = serde_json::from_value(case["requested"].clone()).unwrap();
    precedence::of(&spec("ours"), &ours, &upstream, requested.as_ref())
}

#[test]
fn an_upstream_on_the_same_branch_runs_the_commit_first() {
    let behind = |number| Precedence::Behind(RequestedRun { versions: "new".into(), number });
    let (elsewhere, asked) = ("https://git.example.com/acme/other.git", json!({"versions": "new", "number": 5}));
    for (edits, expected) in [
        (json!({}), behind(5)),
        (json!({"indirect": true}), behind(5)),
        (json!({"theirs.git.url": "git@git.example.com:acme/infra"}), behind(5)),
        (json!({"theirs.git.url": "ssh://git@git.example.com:2222/acme/infra.git/"}), behind(5)),
        (json!({"theirs.git.ref": "refs/heads/main"}), behind(5)),
        (json!({"theirs.git.ref": ""}), behind(5)),
        (json!({"commit": "new"}), Precedence::Clear),
        (json!({"theirs.git.ref": "v1"}), Precedence::Clear),
        (json!({"theirs.git.url": elsewhere}), Precedence::Clear),
        // It asks once, and a run that finds another commit ends the wait.
        (json!({"requested": asked, "record.sequence": 5, "record.active": {"number": 5}}), behind(5)),
        (json!({"requested": asked, "record.sequence": 5, "record.last.run.number": 5}), Precedence::Answered),
        (json!({"requested": {"versions": "earlier", "number": 2}}), behind(5)),
        // The upstream's record was lost, and counts anew.
        (json!({"requested": {"versions": "new", "number": 90}}), behind(5)),
        (json!({"commit": "new", "record.last.outcome": "Held"}), Precedence::Unfinished),
        (json!({"commit": "new", "record.active": {"phase": "Applying"}}), Precedence::Unfinished),
        (json!({"commit": "new", "record.last.outcome": "Planned"}), Precedence::Unfinished),
        (json!({"commit": "new", "record.last.outcome": "Planned", "mode": "Plan"}), Precedence::Clear),
        (json!({"theirs.git.url": elsewhere, "generation": 2}), Precedence::Unfinished),
        (json!({"theirs.git.url": elsewhere, "generation": 2, "indirect": true}), Precedence::Clear),
    ] {
        assert_eq!(precedence(&edits), expected, "{edits}");
    }
}

#[test]
fn modules_from_one_package_are_one_source() {
    let module = |address: &str| json!({"module": {"address": format!("git::https://git.example.com/{address}")}});
    let pair = |ours, theirs| precedence(&json!({"ours": module(ours), "theirs": module(theirs)}));
    assert!(matches!(pair("infra.git//app?ref=main", "infra.git//net?ref=main"), Precedence::Behind(_)));
    assert_eq!(pair("infra.git//app?ref=main", "infra.git//net?ref=v1"), Precedence::Clear);
}
