//! What a Stack reads from a Flux source, and which changes of it start a run.

use serde_json::{Value, json};

use crate::{object, ready, record, sync};

fn spec() -> Value {
    json!({"sources": [{"flux": {"kind": "GitRepository", "name": "infra"}}], "interval": "0s"})
}

fn repository(version: &str, artifact: &Value) -> Value {
    let rest = json!({"metadata": {"resourceVersion": version}, "status": {"artifact": artifact}});
    object("source.toolkit.fluxcd.io/v1", "GitRepository", "infra", rest)
}

fn artifact(digest: &str, mark: &str) -> Value {
    json!({"url": format!("http://flux/{mark}.tar.gz"), "digest": digest, "revision": mark, "lastUpdateTime": mark})
}

#[test]
fn a_missing_object_or_artifact_is_waited_for_by_name() {
    for (related, words) in [
        (vec![], "GitRepository infra does not exist."),
        (vec![repository("1", &Value::Null)], "GitRepository infra has no artifact yet"),
        (vec![repository("1", &json!({"url": "http://flux/a.tar.gz"}))], "GitRepository infra has no artifact yet"),
        (vec![repository("1", &json!({"digest": 7}))], "GitRepository infra has no artifact yet"),
    ] {
        let response = sync(&spec(), &[], &related);
        let (reason, message) = ready(&response);
        assert!(reason == "Waiting" && message.starts_with(words), "{reason}: {message}");
        assert_eq!(response["children"], json!([]));
    }
}

#[test]
fn only_a_new_digest_starts_a_run() {
    let first = sync(&spec(), &[], &[repository("1", &artifact("sha256:aa", "one"))]);
    let order = first["children"][0]["metadata"]["annotations"]["terrace.dev/order"].as_str().unwrap();
    let run = json!({"number": 1, "stackUid": "uid-of-db", "order": serde_json::from_str::<Value>(order).unwrap()});
    let last = json!({"run": run, "finishedAt": "1970-01-01T00:00:00Z", "outcome": "Applied"});
    let record = record(&json!({"version": 1, "sequence": 1, "last": last}).to_string());
    for (digest, reason, jobs) in [("sha256:aa", "Applied", 0), ("sha256:bb", "Running", 1)] {
        let response = sync(&spec(), &[], &[record.clone(), repository("2", &artifact(digest, "two"))]);
        assert_eq!((ready(&response).0, response["children"].as_array().unwrap().len()), (reason, jobs));
    }
}
