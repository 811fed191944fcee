//! The console, while the API server is away.

use crate::{
    console::open,
    support::{modules::*, *},
};

#[test]
#[ignore = "needs the test cluster"]
fn the_console_says_that_it_has_lost_the_cluster_and_catches_up_in_every_tab() {
    let space = Space::new("console-outage");
    let [stack, going] = ["app", "going"].map(|name| space.stack(name, inline(VALUE)));
    going.is("Applied");
    stack.is("Applied");
    stack.edit(json!({"vars": {"name": "other"}})).is("AwaitingApproval");
    let (ui, page) = open(&["-n", &space.name]);
    // A browser has six connections for one address, and more tabs than that must all work.
    for _ in 0..7 {
        page.new_tab().visit("/stack/console-outage/app").shows_in(".log", &["Held"]);
    }
    page.press("Review the plan").shows(&["Approve…", "Live"]);

    run("api-server", &["stop"]);
    page.shows(&["The cluster is lost.", "Offline", "must be replaced"]).judge("lost");
    assert!(!page.text().contains("Approve…") && !page.text().contains("Suspend"));

    // The console is kept from hearing of this deletion as it happens.
    let pid = ui.process.id().to_string();
    run("kill", &["-STOP", &pid]);
    run("api-server", &["start"]);
    going.delete("background").is_gone();
    run("kill", &["-CONT", &pid]);
    page.shows(&["Live"]).press("Approve…").press("Approve plan-").shows_in(".headline", &["Applied"]);
    page.press("Everything").shows(&["1 object"]);
    assert_eq!((page.texts("a.name"), page.texts(".outage")), (vec!["app".into()], vec![String::new()]));
}
