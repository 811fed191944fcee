//! The hook, Metacontroller or the API server goes away in mid-apply.

use std::{thread, time::Duration};

use crate::support::{modules::*, *};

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
    kubectl(&["delete", "pods", "--namespace=terrace-system", "--all", "--force", "--grace-period=0"]);
    kill_metacontroller();
    for space in &spaces {
        space.touch("go");
    }
    kill_metacontroller();
    each_applied_once(&spaces, &stacks);
    assert!(spaces.iter().all(|space| space.names("jobs").len() == 1));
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
        assert!(
            space
                .kubectl(&["logs", "-l", "terrace.dev/stack", "--tail=-1"])
                .contains("The state was kept, and is saved now")
        );
        assert!(space.names("secrets").iter().all(|name| !name.contains("rescue")));
    }
}
