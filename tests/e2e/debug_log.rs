//! What a run leaves for whoever must find out why it failed.

use crate::support::{modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn tf_log_goes_into_a_secret_and_nowhere_else() {
    for engine in ENGINES {
        let space = Space::new(&format!("debug-{engine}"));
        let module = format!("{VALUE}\nresource \"random_id\" \"id\" {{ byte_length = 1 }}");
        let logging = |variables: Value| json!({"runner": {"env": variables}});
        let spec = json!({"engine": {"name": engine}, "deletionPolicy": "Destroy", "retry": {"maxAttempts": 1}});
        let to_the_log = json!([{"name": "TF_LOG", "value": "1"}, {"name": "TF_LOG_PATH", "value": "/dev/stderr"}]);
        let broken = inline("module \"a\" { source = \"./missing\" }");
        let stack = space.stack("app", with(with(broken, spec), logging(to_the_log)));
        let logs = || until("the logs", || space.try_kubectl(&["logs", "-l", "terrace.dev/stack", "--tail=-1"], ""));
        let debug_log = || {
            let logs = logs();
            let hint = logs.lines().find_map(|line| line.split_once("it is in a Secret: ")).unwrap();
            run("sh", &["-c", hint.1])
        };
        let is_free_of_it =
            |text: &str| ["[TRACE]", "[DEBUG]", "[INFO]", "[WARN]"].iter().all(|tag| !text.contains(tag));

        let failed = stack.is("Failed").saying("Unreadable module directory");
        assert!(is_free_of_it(failed.message()) && is_free_of_it(&logs()), "{}", logs());
        assert!(debug_log().contains("[TRACE]"));

        let of_providers = logging(json!([{"name": "TF_LOG_PROVIDER", "value": "debug"}]));
        stack.edit(with(inline(&module), of_providers.clone())).is("Applied");
        assert!(debug_log().contains("terraform-provider-random") && is_free_of_it(&logs()));

        stack.edit(logging(Value::Null)).is("Applied");
        assert_eq!(space.get("secrets", "app-terrace-debug"), None);
        stack.edit(of_providers).is("Applied");
        assert!(space.get("secrets", "app-terrace-debug").is_some());
        stack.delete("background").is_gone();
        assert_eq!(space.names("secrets"), [""; 0]);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_failed_prepare_is_quoted_from_both_streams() {
    let space = Space::new("failed-prepare");
    space.secret("values", json!({"TOKEN": "s3cr3t-".repeat(300)}));
    let script = "seq 2000; echo no access with $TOKEN; echo giving up >&2; exit 3";
    let runner = json!({"prepare": ["sh", "-c", script], "envFrom": [{"secretRef": {"name": "values"}}]});
    let stack = space.stack("app", with(inline(VALUE), json!({"runner": runner, "retry": {"maxAttempts": 1}})));
    let failed = stack.is("Failed").saying("exit status: 3").saying("no access with ***").saying("giving up");
    assert!(!failed.message().contains("s3cr3t"));
}
