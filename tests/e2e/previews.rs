//! Stacks in `mode: Plan`.

use crate::support::{modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn a_chain_can_be_tried_before_and_after_it_is_applied() {
    let space = Space::new("plan-chain");
    let network = r#"
      variable "zone" { default = "a" }
      resource "terraform_data" "net" {}
      output "id" { value = terraform_data.net.id }
      output "zone" { value = var.zone }
    "#;
    let database = r#"
      variable "id" {}
      variable "zone" {}
      resource "terraform_data" "db" { input = "${var.id} in ${var.zone}" }
    "#;
    let up = space.stack("up", with(inline(network), json!({"mode": "Plan"})));
    let down =
        space.stack("down", with(inline(database), json!({"mode": "Plan", "varsFrom": [{"stack": {"name": "up"}}]})));
    down.is("Planned");
    let shown = space.terrace(&["plan", "down"]);
    assert!(shown.contains("known-after-apply in a") && shown.contains("stands in for values of id"), "{shown}");
    assert_eq!(up.outputs(), Value::Null);

    down.edit(json!({"mode": "Apply"})).says("Waiting", "It is Planned");
    up.edit(json!({"mode": "Apply"}));
    down.is("Applied");
    let id = up.outputs()["id"].as_str().unwrap().to_string();

    down.edit(json!({"mode": "Plan"})).says("Planned", "No changes");
    up.edit(json!({"mode": "Plan", "vars": {"zone": "b"}}));
    down.says("Planned", "1 to change");
    assert!(space.terrace(&["plan", "down"]).contains(&format!("{id} in b")));
    assert_eq!(up.outputs()["zone"], "a");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_stack_that_only_ever_planned_goes_away_and_leaves_the_state_alone() {
    let space = Space::with_world("onlooker");
    let owner = space.stack("owner", inline(THINGS));
    owner.is("Applied");
    let theirs = json!({"config": {"secret_suffix": "owner-terrace"}});
    for (name, names, backend) in [("same", ["a"], &theirs), ("other", ["b"], &theirs), ("own", ["c"], &json!({}))] {
        let spec = json!({"mode": "Plan", "deletionPolicy": "Destroy", "vars": {"names": names}, "backend": backend});
        let preview = space.stack(name, with(inline(THINGS), spec));
        preview.is("Planned");
        preview.delete("background").is_gone();
    }
    assert_eq!((space.things(), owner.things_in_state()), (vec!["a".to_string()], vec!["a".to_string()]));
    assert!(space.names("secrets").iter().all(|name| name.contains("owner")), "{:?}", space.names("secrets"));

    // One that has applied before is in charge of its state, whatever its mode is now.
    owner.edit(json!({"mode": "Plan", "deletionPolicy": "Destroy"})).is("Planned");
    owner.delete("background").is("AwaitingApproval");

    // Whoever asks for a destroy in so many words gets one.
    space.stack("wrecker", with(inline(THINGS), json!({"mode": "Plan", "backend": theirs}))).is("Planned");
    space.terrace(&["destroy", "wrecker", "--yes"]);
    assert_eq!(space.things(), Vec::<String>::new());
}
