//! An object that holds what its successor needs goes first. Any other stays until the successor is healthy.

use serde_json::{Value, json};

use super::{claim, deployed, deployment, hook, release, with};
use crate::world::{World, text};

fn having(pod: &Value) -> Value {
    with(deployment("old"), &json!({"spec": {"template": {"spec": pod}}}))
}

fn listening(port: &Value) -> Value {
    json!({"containers": [{"name": "app", "image": "example.com/shop", "ports": [port]}]})
}

fn mounting(claim: &str) -> Value {
    having(&json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}))
}

fn object(api_version: &str, kind: &str, spec: &Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "old"}, "spec": spec})
}

fn renamed(manifest: &Value, name: &str) -> Value {
    with(manifest.clone(), &json!({"metadata": {"name": name}}))
}

fn beside_the_rest(resources: &[&Value]) -> Value {
    let shared = with(claim("shared"), &json!({"spec": {"accessModes": ["ReadWriteMany"]}}));
    let rest = [deployment("web"), claim("own"), shared];
    json!({"resources": rest.iter().chain(resources.iter().copied()).collect::<Vec<_>>()})
}

fn names(world: &mut World) -> Vec<String> {
    world.settle().names("Deployment").into_iter().filter(|name| name != "web").collect()
}

#[test]
fn a_renamed_object_goes_at_the_switch_only_if_it_is_in_the_way() {
    let avoiding = |app: &str| {
        let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}});
        having(&json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}))
    };
    let port = json!({"containerPort": 9100});
    let rules = json!({"rules": [{"host": "a", "http": {"paths": [{"path": "/"}]}}]});
    let target = json!({"maxReplicas": 2, "scaleTargetRef": {"kind": "Deployment", "name": "web"}});
    let deleting =
        json!({"kind": "StatefulSet", "spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}});
    for (old, goes) in [
        (having(&listening(&json!({"containerPort": 9100, "hostPort": 9100}))), true),
        (having(&with(listening(&port), &json!({"hostNetwork": true}))), true),
        (having(&listening(&port)), false),
        (mounting("own"), true),
        (mounting("shared"), false),
        (with(mounting("own"), &deleting), false),
        (avoiding("old"), true),
        (avoiding("other"), false),
        (object("v1", "Service", &json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 30080}]})), true),
        (object("v1", "Service", &json!({"clusterIP": "10.96.0.10"})), true),
        (object("v1", "Service", &json!({"clusterIP": "None"})), false),
        (object("networking.k8s.io/v1", "Ingress", &rules), true),
        (object("autoscaling/v2", "HorizontalPodAutoscaler", &target), true),
    ] {
        let (kind, new) = (text(&old["kind"]), renamed(&old, "new"));
        let mut world = release(&with(beside_the_rest(&[&old]), &json!({"hooks": {"preUpgrade": [hook("migrate")]}})));
        world.settle().version("2").edit(&beside_the_rest(&[&new]));
        assert!(world.is("RunningHook", "migrate").has(kind, "old"), "{old}");
        world.end_job("Complete");
        world.sync().golden("predecessor-in-the-way").is("RollingOut", "");
        assert_eq!((world.has(kind, "old"), world.has(kind, "new")), (!goes, true), "{old}");
    }
}

#[test]
fn a_workload_that_has_shared_a_claim_with_another_is_not_in_its_way() {
    let (old, other) = (mounting("own"), renamed(&mounting("own"), "other"));
    let mut world = deployed(&beside_the_rest(&[&old, &other]));
    assert_eq!(names(world.version("2").edit(&beside_the_rest(&[&other]))), ["old", "other"]);
}

#[test]
fn a_rollback_takes_the_successor_out_of_the_way() {
    let old = mounting("own");
    let mut world = deployed(&with(beside_the_rest(&[&old]), &json!({"onFailure": "Rollback"})));
    assert_eq!(names(world.version("2").edit(&beside_the_rest(&[&renamed(&old, "new")]))), ["new"]);
    assert_eq!(names(world.exceed_deadline().is("RollingOut", "Rolling back")), ["old"]);
}

#[test]
fn a_database_that_is_renamed_is_replaced_before_the_jobs_and_does_not_come_back() {
    let old = with(mounting("own"), &json!({"metadata": {"annotations": {"terrace.dev/phase": "BeforeHooks"}}}));
    let spec = json!({"onFailure": "Rollback", "hooks": {"preUpgrade": [hook("migrate")]}});
    let mut world = deployed(&with(beside_the_rest(&[&old]), &spec));
    world.version("2").edit(&beside_the_rest(&[&renamed(&old, "new")])).is("Waiting", "Deployment new");
    assert_eq!(names(&mut world), ["new"]);
    assert_eq!(names(world.version("3").edit(&json!({"needs": [{"secret": "absent"}]}))), ["new"]);
    world.edit(&json!({"needs": null})).roll_out().end_job("Complete");
    world.exceed_deadline().run();
    assert_eq!(names(world.is("RolledBack", "")), ["new"]);
}

#[test]
fn a_node_port_can_move_between_services_but_not_be_swapped_or_taken() {
    let services = |ports: [Option<u16>; 2]| {
        let [one, other] = ports.map(|port| {
            object("v1", "Service", &json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": port}]}))
        });
        json!({"resources": [deployment("web"), one, renamed(&other, "other")]})
    };
    let refusal = "spec.resources[1].spec.ports[0].nodePort: Service other has it";
    for (other, reason, words) in
        [(Some(30003), "Deployed", ""), (Some(30001), "InvalidSpec", refusal), (None, "InvalidSpec", refusal)]
    {
        let mut world = deployed(&services([Some(30001), Some(30002)]));
        world.edit(&services([Some(30002), other])).run();
        world.is(reason, words);
    }
}
