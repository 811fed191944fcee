//! A Stack's daily life in the console: a failure, a live log, drift, and finding it among others.

use super::open;
use crate::support::{modules::*, *};

const TALKING: &str = r#"
resource "terraform_data" "talk" {
  provisioner "local-exec" {
    command = <<-END
      [ -e /world/mended ] || { echo '<script>alert(1)</script>' >&2; exit 1; }
      echo $((1000 + 1)); until [ -e /world/go ]; do sleep 0.2; done; echo $((2000 + 2))
    END
  }
}
"#;

#[test]
#[ignore = "needs the test cluster"]
fn a_failure_is_retried_with_its_log_live_and_drift_is_undone() {
    let space = Space::with_world("console-stack");
    let (ui, page) = open(&["-n", &space.name]);
    page.shows(&["There is nothing to show in console-stack"]).judge("empty");

    let lenient = json!({"retry": {"maxAttempts": 1}, "policy": {"rules": [{"then": "Allow"}]}});
    let talking = space.stack("talking", with(inline(TALKING), lenient));
    let files = space.stack("files", inline(THINGS));
    files.kubectl("label", &["team=red"]).is("Applied");
    space.remove("a.thing");
    files.edit(json!({"interval": "3s"})).until("drift", |status| status.drift() == "DriftFound");
    page.shows(&["Failures", "Read the log, mend the cause, and retry.", "Drift", "The real world differs"])
        .judge("failures");

    page.press("Read the log")
        .shows_in(".log", &["<script>alert(1)</script>"])
        .shows(&["The log has ended."])
        .judge("log");
    space.touch("mended");
    page.press("Retry").shows(&["This approves nothing."]).press("Retry");
    page.shows_in(".log", &["1001"]).shows(&["Following."]);
    assert!(!page.text().contains("2002"));
    space.touch("go");
    page.shows_in(".log", &["1001", "2002"]).shows_in(".headline", &["Applied"]);

    page.press("Suspend").shows(&["Suspend Stack talking?"]).press("Suspend").shows_in(".headline", &["Suspended"]);
    page.press("Resume").shows(&["Resume Stack talking?"]).press("Resume").shows_in(".headline", &["Applied"]);
    assert!(talking.object().unwrap()["spec"]["suspend"].is_null());

    // A request that comes twice, because its answer was lost, is carried out once.
    let offers: Value =
        serde_json::from_str(&ui.call("/api/part?key=stack/console-stack/talking&part=offers", None).1).unwrap();
    let retry = json!({"id": "1", "key": "stack/console-stack/talking", "action": "retry", "basis": offers["basis"]});
    let send = || {
        (
            ui.call("/api/act", Some(&retry)),
            talking.object().unwrap()["metadata"]["annotations"]["terrace.dev/run"].take(),
        )
    };
    let first = send();
    assert!(first.0.0 == 200 && send() == first, "{first:?}");
    talking.is("Applied");

    page.press("Everything").shows(&["2 objects"]).judge("everything").keys("/").keys("team=red").shows(&["1 object"]);
    assert_eq!((page.place(), page.texts("a.name")), ("/all?q=team%3Dred".into(), vec!["files".into()]));
    page.visit("/all?tone=ready")
        .shows(&["1 object", "talking"])
        .visit("/all?needs=approval")
        .shows(&["Nothing matches."]);

    page.visit("/").press("Review the plan: files").press("Approve…").press("Approve plan-").shows(&["No drift"]);
    assert_eq!(space.things(), ["a"]);
    files.delete("background").is_gone();
    page.shows(&["There is no stack/console-stack/files"]).judge("gone");
}
