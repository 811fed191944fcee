//! `terrace watch` follows a parent until it is Ready, is gone, or waits for a person.

use super::{Running, create, terrace};
use crate::support::{manifests::*, modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn a_stack_is_followed_from_its_first_run_to_its_deletion() {
    let space = Space::with_world("watch-stack");
    let stack =
        space.stack("app", with(with(inline(VALUE), pause_before_plan()), json!({"deletionPolicy": "Destroy"})));
    let (watch, logs) = (Running::terrace(&space, &["watch", "app"]), Running::terrace(&space, &["logs", "app", "-f"]));
    watch.shows("Stack app is Running: Job ");
    terrace(&space, &["watch", "app", "--timeout", "1s"], 4).with(&["the time is up"]);
    space.touch("plan");
    let first = watch.ends(0).with(&["terraform_data.main", "Event Pod stack-app-", "(kubelet on "]).without("\u{1b}");
    assert!(first.out.ends_with("Stack app is Applied: The state has 1 resource.\n"));
    let (job, followed) = (space.names("jobs").remove(0), logs.ends(0).with(&["terraform_data.main"]).out);
    assert_eq!(followed, terrace(&space, &["logs", "stack/app"], 0).out);
    let relayed: Vec<_> = first.out.lines().filter_map(|line| line.strip_prefix(&format!("  {job} | "))).collect();
    assert_eq!(relayed, followed.lines().collect::<Vec<_>>());

    stack.edit(json!({"vars": {"name": "b"}}));
    terrace(&space, &["watch", "app"], 3).with(&["is AwaitingApproval"]).without(&format!("{job} | "));
    let runs = terrace(&space, &["history", "app", "-o", "json"], 0).json();
    assert_eq!((&runs[0]["result"], &runs[0]["generation"], &runs[1]["job"]), (&json!("Held"), &json!(2), &json!(job)));
    terrace(&space, &["history", "app"], 0).with(&["Held by the default policy (replace", "Applied"]);
    assert_eq!(terrace(&space, &["logs", "app", "--job", &job], 0).out, followed);
    terrace(&space, &["logs", "app", "--job", "other"], 1).with(&["has no Job other", &job]);

    // The status from before a retry is not its answer.
    stack.trigger();
    terrace(&space, &["watch", "app"], 3).with(&["is Running"]);
    stack.edit(json!({"suspend": true}));
    terrace(&space, &["watch", "app"], 1).with(&["is Suspended"]);
    stack.edit(json!({"deletionPolicy": "Orphan"})).delete("background");
    terrace(&space, &["watch", "app", "--until-gone"], 0).with(&["Stack app is gone."]);
    terrace(&space, &["watch", "app"], 1).with(&["there is no Stack app in watch-stack"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_terminal_gets_colour_and_a_spinner_but_none_of_the_clusters_controls() {
    let space = Space::with_world("watch-release");
    space.apply(deployment("stranger", pod(json!({"image": V1}))));
    let script = r"printf 'be\033]0;title\007fore\n'; until [ -e /world/go ]; do sleep 0.2; done; printf after";
    let hooks =
        json!({"preInstall": [space.hook("migrate", script)], "preUpgrade": [space.hook("bad", "echo no; false")]});
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": [deployment("web", idle())]}));
    let watch = Running::in_terminal(&space, "watch release/app");
    watch.shows("be]0;titlefore");
    for (name, uid) in [("own", space.uid("releases", "app")), ("namesake", "another".into())] {
        create(
            &space,
            json!({
                "apiVersion": "v1", "kind": "Event", "metadata": {"name": name}, "type": "Warning", "reason": "Odd",
                "involvedObject": {"kind": "Release", "namespace": space.name, "name": "app", "uid": uid},
                "message": format!("{name}\u{1b}]0;\u{9b}\nevent"),
            }),
        );
    }
    watch.shows("Warning Release app: Odd: own]0; event");
    space.touch("go");
    let said =
        watch.ends(0).with(&["\u{1b}[32mDeployed", "\u{1b}[2K", "after", "Event Pod web-", "Event ReplicaSet web-"]);
    said.without("\u{1b}]").without("\u{9b}").without("\u{7}").without("stranger").without("namesake");

    release.edit(json!({"image": V2}));
    terrace(&space, &["watch", "release/app"], 1).with(&[" | no\n", "Release app is Failed"]);
    assert_eq!(terrace(&space, &["logs", "release/app"], 0).out, "no\n");
    let history = terrace(&space, &["history", "release/app", "-o", "json"], 0).json();
    assert_eq!([&history[0]["result"], &history[1]["result"]], ["Failed", "Deployed"]);
    space.kubectl(&["delete", "deployment", "stranger", "--wait=false"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_watch_of_an_environment_ends_when_a_member_waits_for_a_person() {
    let space = Space::without_namespace("watch-members");
    let spec = |more: Value| json!({"resources": [space.stack_manifest("db", with(inline(VALUE), more))]});
    let watch = |code| terrace(&space, &["watch", "environment/watch-members", "--timeout", "3m"], code);
    let environment = space.environment(spec(json!({})));
    watch(0);

    environment.apply(spec(json!({"vars": {"name": "b"}})));
    watch(3).with(&["Stack db is AwaitingApproval"]);
    let stack = Stack::existing(&space, "db");
    stack.approve(&stack.is("AwaitingApproval"));
    watch(0).with(&["is Available"]);
    let runs = terrace(&space, &["history", "db", "-o", "json"], 0).json();
    assert_eq!([0, 1, 2].map(|run| &runs[run]["result"]), ["Applied", "Held", "Applied"]);

    environment.apply(spec(json!({"vars": {"name": "b"}, "suspend": true})));
    watch(1).with(&["Stack db is Suspended"]);
}
