//! A change and a deletion wait for a window, and the history says who opened one and what changed.

use jiff::{SignedDuration, Timestamp};

use crate::support::{manifests::*, *};

/// One window, which opens in about twelve hours.
pub fn closed() -> Value {
    let hour = |from_now: i64| (Timestamp::now() + SignedDuration::from_hours(from_now)).strftime("%H:00").to_string();
    json!([{"start": hour(12), "end": hour(13)}])
}

/// Ends the window that a person has opened.
pub fn close(release: &Release) {
    release.kubectl("annotate", &["terrace.dev/window-opened-by-"]);
    release.until("the window to be closed", |status| status["nextWindow"].is_string());
}

#[test]
#[ignore = "needs the test cluster"]
fn an_upgrade_waits_for_a_window_and_is_seen_through_after_it() {
    let space = Space::with_world("release-windows");
    let hooks = json!({"preUpgrade": [pausing_hook(&space, "migrate")]});
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": [deployment("web", idle())]}));
    release.runs(V1);
    let status = release.edit(json!({"windows": closed()})).until("a next window", |it| it["nextWindow"].is_string());
    assert_eq!((status.reason(), &status["current"]["revision"]), ("Deployed", &json!(1)));

    release.edit(json!({"image": V2})).says("Waiting", "terrace open-window release/app");
    space.kubectl(&["delete", "deployment", "web"]);
    until_true("the Deployment to be put back", || space.get("deployments", "web").is_some());
    assert_eq!((image_of(&space, "web"), space.names("jobs").len()), (json!(V1), 0));

    space.terrace(&["open-window", "release/app"]);
    space.await_file("paused");
    close(&release);
    space.touch("go");
    let status = release.runs(V2);
    assert_eq!(space.log(), ["migrate Upgrade 1.0.0>2.0.0"]);
    let opener = status["history"][0]["windowOpenedBy"].as_str().unwrap();
    let said =
        format!("From 1.0.0 to 2.0.0. Changed Deployment web. Ran preUpgrade/migrate. Window opened by {opener}.");
    let history = space.terrace(&["history", "release/app"]);
    assert!(history.contains(&said), "{history}");

    release.delete("background").says("Waiting", "The deletion waits for a window");
    assert!(space.get("deployments", "web").is_some());
    space.terrace(&["open-window", "release/app"]);
    release.is_gone();
}
