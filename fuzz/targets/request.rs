//! Any bytes get an answer or a refusal, the same each time, and never one that would harm Metacontroller.
#![no_main]

mod mutate;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde_json::Value;
use terrace::{
    hook::{self, Route},
    settings::Settings,
};

const GRAFTS: &[(&str, &str)] = &[
    ("/finalizing", "true"),
    ("/parent/metadata/deletionTimestamp", r#""2025-12-31T23:00:00Z""#),
    ("/parent/metadata/annotations", r#"{"terrace.dev/run": "again"}"#),
    ("/parent/spec/mode", r#""Destroy""#),
    ("/parent/spec/mode", r#""Plan""#),
    ("/parent/spec/deletionPolicy", r#""Destroy""#),
    ("/parent/spec/drift", r#""Correct""#),
    ("/parent/spec/suspend", "true"),
    ("/parent/spec/interval", r#""1s""#),
    ("/parent/spec/timeout", r#""1s""#),
    ("/parent/spec/path", r#""a/b""#),
    ("/parent/spec/workspace", r#""blue""#),
    ("/parent/spec/approvedPlan", r#""plan-00000000000000000000""#),
    ("/parent/spec/engine", r#"{"name": "Terraform", "image": "a:1"}"#),
    ("/parent/spec/vars", r#"{"a": [1, {"b": null}]}"#),
    ("/parent/spec/needs", r#"[{"stack": "network"}]"#),
    ("/parent/spec/retry", r#"{"maxAttempts": 99, "backoffScale": "5s", "maxDelay": "10m", "afterCrash": true}"#),
    ("/parent/spec/backend", r#"{"type": "s3", "config": {"a": 1}, "configFiles": ["b"], "secretName": "c"}"#),
    ("/parent/spec/credentials", r#"[{"host": "example.com", "secretName": "a"}]"#),
    ("/parent/spec/outputs", r#"[{"secretName": "a", "keys": {"b": "c"}}]"#),
    ("/parent/spec/waitFor", r#"[{"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}]"#),
    ("/parent/spec/policy", r#"{"rules": [{"actions": ["delete"], "addresses": ["a.*"], "then": "Deny"}]}"#),
    (
        "/parent/spec/sources",
        r#"[{"git": {"url": "https://example.com/a", "ref": "b"}, "into": "c"}, {"module": {"address": "a/b/c"}}]"#,
    ),
    (
        "/parent/spec/varsFrom",
        r#"[{"file": "a"}, {"secret": {"name": "b"}}, {"stack": {"name": "network", "outputs": {"c": "d"}}}]"#,
    ),
    (
        "/parent/spec/runner",
        r#"{"env": [{"name": "A", "value": "b"}], "prepare": ["c"], "podMetadata": {"labels": {"d": "e"}},
            "volumes": [{"name": "f", "emptyDir": {}}], "volumeMounts": [{"name": "f", "mountPath": "/f"}]}"#,
    ),
    (
        "/parent/spec/hooks",
        r#"{"afterApply": [{"name": "a", "job": {"template": {"spec": {"containers": [{"name": "b"}]}}}}]}"#,
    ),
];

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate::json(data, size, max_size, seed, GRAFTS)
});

fuzz_target!(|request: &[u8]| {
    let settings = Settings::default();
    let now = "2026-01-01T00:00:00Z".parse().unwrap();
    for (route, list) in [(Route::Sync, "children"), (Route::Customize, "relatedResources")] {
        let answer = || match hook::answer(route, request, &settings, now) {
            Ok(answer) => Ok(answer.body),
            Err(refusal) => Err(refusal.to_string()),
        };
        let first = answer();
        assert_eq!(first, answer());
        let Ok(body) = first else { return };
        let response: Value = serde_json::from_str(&body).unwrap();
        // An absent list deletes every child, and a null in one crashes Metacontroller.
        assert!(response[list].as_array().unwrap().iter().all(Value::is_object));
        if route == Route::Sync {
            assert!(response["status"].is_object());
            assert!(response.get("resyncAfterSeconds").is_none_or(|seconds| seconds.as_f64().unwrap() > 0.0));
        }
    }
});
