//! The order in which a deleted Environment goes.

use crate::support::{manifests::*, modules::*, *};

/// Makes the thing `name`. Its destroy logs the `REGION` that it was given, and waits for `/world/let-NAME-go`.
const REGIONAL: &str = r#"
variable "name" {}
variable "inside" { default = "nothing" }
resource "local_file" "thing" {
  filename = "/world/${var.name}.thing"
  content  = var.inside
  provisioner "local-exec" {
    when        = destroy
    environment = { NAME = trimsuffix(basename(self.filename), ".thing") }
    command     = <<-END
      echo destroy $NAME in $REGION >> /world/log; touch /world/destroying-$NAME
      until [ -e /world/let-$NAME-go ]; do sleep 0.2; done
    END
  }
}
output "id" { value = var.name }
"#;

/// Keeps running after SIGTERM, until `/world/stop` exists.
fn slow_to_stop(space: &Space) -> Value {
    let script = "trap 'touch /world/stopping' TERM; touch /world/serving
        until [ -e /world/stop ]; do sleep 0.2; done; echo web stopped >> /world/log";
    let container = json!({
        "command": ["sh", "-c", script], "securityContext": {"runAsUser": 65534},
        "volumeMounts": [{"name": "world", "mountPath": "/world"}],
    });
    with(pod(container), json!({"volumes": space.volumes(), "terminationGracePeriodSeconds": 600}))
}

fn goes_in_order(cascade: &str, while_the_pod_stops: impl FnOnce(&Space, &Environment)) {
    let space = Space::without_namespace(&format!("teardown-{cascade}"));
    let stack = |name: &str, vars_from: Value| {
        let runner = json!({"envFrom": [{"configMapRef": {"name": "cloud"}}]});
        let spec = json!({"vars": {"name": name}, "varsFrom": vars_from, "runner": runner});
        space.stack_manifest(name, with(inline(REGIONAL), spec))
    };
    let web = json!({"image": V1, "needs": [{"stack": "rds"}], "resources": [deployment("web", slow_to_stop(&space))]});
    // By name and by position, the wrong Stack would go first.
    let environment = space.environment(json!({"resources": [
        config_map("cloud", json!({"REGION": "north"})),
        stack("network", json!([])),
        stack("rds", json!([{"stack": {"name": "network", "outputs": {"id": "inside"}}}])),
        parent("Release", "web", web),
    ]}));
    environment.is("Available").saying("with 2 Stacks and 1 Release");
    assert_eq!(std::fs::read_to_string(space.world("rds.thing")).unwrap(), "network");
    // The Release was created suspended, and one update has started it.
    assert_eq!(space.get("releases", "web").unwrap()["metadata"]["generation"], 2);
    space.await_file("serving");

    environment.delete(cascade);
    space.await_file("stopping");
    while_the_pod_stops(&space, &environment);
    assert_eq!((space.log(), space.things()), (vec![], vec!["network".into(), "rds".into()]));

    space.touch("stop");
    space.await_file("destroying-rds");
    linger();
    assert_eq!(space.log(), ["web stopped", "destroy rds in north"]);

    space.touch("let-rds-go");
    space.await_file("destroying-network");
    assert_eq!(space.things(), ["network"]);
    environment.says("TearingDown", "Stack network is Running");
    let namespace = format!("Namespace/{}", space.name);
    assert_eq!(
        environment.intact(),
        [&namespace, "ConfigMap/cloud", "RoleBinding/terrace-runner", "ServiceAccount/terrace-runner"]
    );

    space.touch("let-network-go");
    environment.leaves_nothing();
    assert_eq!(space.log(), ["web stopped", "destroy rds in north", "destroy network in north"]);
    assert_eq!(space.things(), [""; 0]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_background_deletion_keeps_the_order() {
    goes_in_order("background", |space, environment| {
        environment.says("TearingDown", "The destroy waits for the Pods of deleted Releases to stop: web-");
        let status =
            Stack::existing(space, "rds").until("a postponed run", |it| it["lastRun"]["result"] == "Postponed");
        assert_eq!(status["retry"]["count"].as_u64().unwrap_or(0), 0);
        assert_eq!(space.names("releases"), [""; 0]);
    });
}

#[test]
#[ignore = "needs the test cluster"]
fn a_foreground_deletion_keeps_the_order() {
    goes_in_order("foreground", |space, environment| {
        // The garbage collector keeps the Release for as long as its Pod.
        linger();
        environment.says("TearingDown", "Removing the Releases");
        assert_eq!(space.names("releases"), ["web"]);
        assert!(environment.intact().ends_with(&["Stack/network".into(), "Stack/rds".into()]));
    });
}

#[test]
#[ignore = "needs the test cluster"]
fn a_foreground_deletion_lets_an_apply_finish() {
    let space = Space::without_namespace("teardown-mid-apply");
    let last = r#"
        resource "terraform_data" "last" {
          depends_on = [local_file.second]
          provisioner "local-exec" { command = "echo finished >> /world/log" }
        }"#;
    let resources = [space.stack_manifest("app", inline(&format!("{PAUSING}{last}")))];
    let environment = space.environment(json!({"resources": resources}));
    space.await_file("paused");
    let before = environment.intact();

    environment.delete("foreground").is("TearingDown");
    linger();
    assert_eq!((environment.intact(), space.things()), (before, vec!["first".into()]));
    space.touch("go");
    environment.leaves_nothing();
    assert_eq!((space.log(), space.things()), (vec!["paused".into(), "finished".into()], vec![]));
}
