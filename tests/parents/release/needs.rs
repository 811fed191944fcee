//! What a Release waits for, and the outputs that roll its Pods.

use serde_json::{Value, json};

use super::{NO_JOBS, deployed, deployment, hook, image, release};
use crate::world::World;

pub(super) fn parent(kind: &str, name: &str, reason: &str) -> Value {
    let status = json!({"observedGeneration": 1, "conditions": [{"type": "Ready", "reason": reason}]});
    json!({"apiVersion": "terrace.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "status": status})
}

pub(super) fn outputs(digest: &str) -> Value {
    let index = json!({"version": 1, "outputs": {"url": {"digest": digest}}}).to_string();
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db-outputs", "annotations": {"terrace.dev/outputs": index}}})
}

fn template(world: &World) -> Value {
    world.get("Deployment", "web")["spec"]["template"]["metadata"].clone()
}

#[test]
fn each_need_is_waited_for_by_name_and_without_a_limit() {
    let proxy = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "proxy"});
    let mut world =
        release(&json!({"needs": [{"stack": "db"}, {"release": "cache"}, {"secret": "tls"}], "waitFor": [proxy]}));
    world.golden("customize").wait(86_400).is("Waiting", "Stack db does not exist");
    world.put(parent("Stack", "db", "AwaitingApproval")).golden("needs-stack").is("Waiting", "It is AwaitingApproval");
    world.put(parent("Stack", "db", "Applied")).is("Waiting", "to write its outputs");
    world.put(outputs("a")).put(parent("Release", "cache", "RolledBack")).is("Waiting", "Release cache to be Deployed");
    world.put(parent("Release", "cache", "Deployed")).is("Waiting", "Secret tls does not exist");
    world.put(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "tls"}}));
    assert!(!world.put(deployment("proxy")).is("Waiting", "Deployment proxy").has("Deployment", "web"));
    world.roll_out().is("RollingOut", "Deployment web").roll_out();
    world.remove("Deployment", "proxy").is("RollingOut", "Deployment proxy: it does not exist");
    world.put(deployment("proxy")).roll_out().is("Deployed", "");
}

#[test]
fn a_cycle_is_invalid() {
    let mut cache = parent("Release", "cache", "Waiting");
    cache["status"]["upstream"] = json!(["shop"]);
    release(&json!({"needs": [{"release": "cache"}]})).put(cache).is("InvalidSpec", "shop -> cache -> shop");
}

#[test]
fn new_outputs_roll_the_pods_but_not_before_the_switch() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
    let first = template(&world);
    world.put(parent("Stack", "db", "Applied")).put(outputs("a")).edit(&json!({"needs": [{"stack": "db"}]}));
    world.is("Deployed", "revision 1").remove("Secret", "db-outputs").is("Deployed", "revision 1");
    assert_eq!(template(&world), first);

    world.put(outputs("b")).golden("outputs-changed").is("RollingOut", "revision 2");
    let second = template(&world);
    assert_ne!(second, first);
    assert_eq!(world.run(), NO_JOBS);

    world.version("2").settle().put(outputs("c")).end_job("Failed");
    assert_eq!(template(world.is("Failed", "")), second);
    world.annotate("terrace.dev/run", "1").run();
    assert_ne!(template(world.is("Deployed", "revision 4")), second);
}

#[test]
fn new_outputs_roll_a_rolled_back_version_without_trying_the_failed_one() {
    let mut world = release(&json!({"needs": [{"stack": "db"}], "onFailure": "Rollback"}));
    world.put(parent("Stack", "db", "Applied")).put(outputs("a")).run();
    world.version("2").exceed_deadline().run();
    let before = template(world.is("RolledBack", ""));
    world.put(outputs("b")).run();
    assert_ne!(template(world.is("RolledBack", "")), before);
    assert_eq!(world.web_image(), image("1"));
}
