//! A runner that cannot get through to the API server says so. `tests/run large` runs this with no Pods in view.

use crate::support::{modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn the_log_and_the_status_name_the_cause() {
    let space = Space::new("no-contact");
    let at_port = |name: &str, port: &str| {
        let env = json!([{"name": "KUBERNETES_SERVICE_PORT", "value": port}]);
        space.stack(name, with(inline(VALUE), json!({"runner": {"env": env}, "retry": {"maxAttempts": 1}})))
    };
    // The Git server has a certificate from another authority, and nothing listens on port 1 of the node.
    std::sync::LazyLock::force(&git::SERVED);
    let cases = [
        (at_port("closed", "1"), "cannot reach the API server", "Connection refused"),
        (at_port("foreign", "8443"), "does not trust the API server's certificate", "invalid peer certificate"),
    ];
    for (stack, _, cause) in &cases {
        let selector = format!("terrace.dev/stack={}", stack.name);
        until("the cause in the log", || {
            let log = space.try_kubectl(&["logs", "-l", &selector], "")?;
            if log.contains("Trying again") && log.contains(cause) { Ok(()) } else { Err(log) }
        });
    }
    for (stack, problem, cause) in &cases {
        let failed = stack.is("Failed").saying("The run could not start").saying(problem);
        assert_eq!(failed.message().contains(cause), sees_pods(), "{}", failed.message());
    }
    cases[0].0.edit(json!({"runner": null})).is("Applied");
}
