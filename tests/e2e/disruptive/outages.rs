//! The hook, Metacontroller or the API server goes away in mid-apply, or in mid-upgrade.

use std::{thread, time::Duration};

use crate::support::{manifests::*, modules::*, *};

fn paused_stacks(spaces: &[Space; 2]) -> [Stack<'_>; 2] {
    let stacks = [0, 1]
        .map(|index| spaces[index].stack("app", with(inline(PAUSING), json!({"engine": {"name": ENGINES[index]}}))));
    for space in spaces {
        space.await_file("paused");
    }
    stacks
}

fn each_applied_once(spaces: &[Space; 2], stacks: &[Stack; 2]) {
    for (space, stack) in spaces.iter().zip(stacks) {
        stack.is("Applied");
        assert_eq!(space.things(), ["first", "second"]);
        assert_eq!((stack.things_in_state(), space.log().len(), stack.is_locked()), (space.things(), 1, false));
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn killing_the_hook_and_metacontroller_changes_nothing_about_a_run() {
    let spaces = ENGINES.map(|engine| Space::with_world(&format!("restarts-{engine}")));
    let stacks = paused_stacks(&spaces);
    kill_the_hook();
    kill_metacontroller();
    for space in &spaces {
        space.touch("go");
    }
    kill_metacontroller();
    each_applied_once(&spaces, &stacks);
    assert!(spaces.iter().all(|space| space.names("jobs").len() == 1));
}

#[test]
#[ignore = "needs the test cluster"]
fn an_upgrade_runs_each_job_once_whatever_is_killed_on_the_way() {
    let space = Space::with_world("upgrade-restarts");
    let hooks = json!({
        "preUpgrade": [pausing_hook(&space, "migrate"), logging_hook(&space, "index")],
        "postUpgrade": [logging_hook(&space, "tidy")],
    });
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": [deployment("web", idle())]}));
    release.runs(V1);
    let old = space.processes_of("web");

    release.edit(json!({"image": V2}));
    kill_metacontroller();
    space.await_file("paused");
    kill_the_hook();
    kill_metacontroller();
    assert_eq!(space.processes_of("web"), old);
    space.touch("go");
    until_true("the second Job", || space.log().len() >= 2);
    kill_metacontroller();
    until_true("the switch", || image_of(&space, "web") == V2);
    kill_the_hook();
    kill_metacontroller();

    release.runs(V2);
    assert_eq!(space.log(), ["migrate Upgrade 1.0.0>2.0.0", "index Upgrade 1.0.0>2.0.0", "tidy Upgrade 1.0.0>2.0.0"]);
    assert_eq!(release.history(), ["2.0.0 Upgrade Deployed", "1.0.0 Install Deployed"]);
}

fn kill_the_hook() {
    kubectl(&["delete", "pods", "--namespace=terrace-system", "--all", "--force", "--grace-period=0"]);
}

fn kill_metacontroller() {
    until("Metacontroller to be there", || {
        try_run(std::process::Command::new("pkill").args(["-KILL", "-x", "metacontroller"]), "")
    });
    thread::sleep(Duration::from_secs(1));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_state_is_kept_while_the_api_server_is_away_for_a_minute() {
    let spaces = ENGINES.map(|engine| Space::with_world(&format!("outage-{engine}")));
    let stacks = paused_stacks(&spaces);
    run("api-server", &["stop"]);
    for space in &spaces {
        space.touch("go");
    }
    thread::sleep(Duration::from_mins(1));
    run("api-server", &["start"]);
    each_applied_once(&spaces, &stacks);
    for space in &spaces {
        // Until Metacontroller's caches have recovered, a later Job may be starting, which has no log yet.
        let first = space.names("jobs").into_iter().find(|job| job.ends_with("-1")).unwrap();
        let log = space.kubectl(&["logs", &format!("job/{first}")]);
        for words in ["The state was kept, and is saved now", "A call to the API server failed: Connection refused"] {
            assert!(log.contains(words), "{log}");
        }
        assert!(space.names("secrets").iter().all(|name| !name.contains("rescue")));
    }
}
