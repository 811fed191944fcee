//! Metacontroller finalizes a Stack that stops matching its selector just as one that is deleted.

use crate::support::{modules::*, *};

fn select(selector: Value) {
    let patch = json!({"spec": {"parentResource": {"labelSelector": selector}}});
    kubectl(&["patch", "compositecontroller", "terrace-stack", "--type=merge", "-p", &patch.to_string()]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_stack_that_stops_matching_is_let_go_and_never_destroyed() {
    let space = Space::with_world("selector");
    let stack = space.stack("app", with(inline(LOGGING), json!({"deletionPolicy": "Destroy"})));
    stack.is("Applied");
    select(json!({"matchExpressions": [{"key": "elsewhere", "operator": "DoesNotExist"}]}));
    space.kubectl(&["label", "stack", "app", "elsewhere=yes"]);
    until_true("the finalizer to go", || space.get("stacks", "app").unwrap()["metadata"]["finalizers"].is_null());
    select(Value::Null);
    stack.run_again("Applied");
    assert_eq!(space.log(), ["create a"]);
}
