//! Prerequisites, removal, claims, and edits by others.

use serde_json::{Value, json};

use super::{NO_JOBS, claim, config_map, deployed, deployment, hook, image, release, with};
use crate::world::{World, text};

fn reading(name: &str) -> Value {
    let volumes = json!([{"name": "a", "configMap": {"name": "same"}}, {"name": "b", "projected": {"sources": [{"configMap": {"name": "sql"}}]}}]);
    with(hook(name), &json!({"job": {"template": {"spec": {"volumes": volumes}}}}))
}

/// The name and the content of the ConfigMap `sql` as the running Job has it.
fn sql_of_job(world: &mut World) -> (String, String) {
    let job = world.running_job().unwrap();
    let volumes = &world.get("Job", &job)["spec"]["template"]["spec"]["volumes"];
    assert_eq!(volumes[0]["configMap"]["name"], "same");
    let name = text(&volumes[1]["projected"]["sources"][0]["configMap"]["name"]);
    (name.into(), text(&world.get("ConfigMap", name)["data"]["key"]).into())
}

#[test]
fn a_job_reads_its_own_revisions_config_maps_while_the_pods_keep_theirs() {
    let resources = |sql| json!([deployment("web"), config_map("same", "same"), config_map("sql", sql)]);
    let hooks = json!({"preInstall": [reading("a")], "preUpgrade": [reading("b")], "postDowngrade": [reading("c")]});
    let mut world = release(&json!({"resources": resources("one"), "hooks": hooks}));
    assert_eq!(sql_of_job(&mut world), ("sql".into(), "one".into()));
    world.run();
    world.edit(&json!({"image": image("2"), "resources": resources("two")})).sync().golden("config-map-copy");
    assert_eq!((&*sql_of_job(&mut world).1, &world.get("ConfigMap", "sql")["data"]["key"]), ("two", &json!("one")));
    world.run();
    assert_eq!(world.names("ConfigMap"), ["same", "sql"]);
    world.edit(&json!({"image": image("1"), "resources": resources("one")})).roll_out();
    assert_eq!((&*sql_of_job(&mut world).1, &world.get("ConfigMap", "sql")["data"]["key"]), ("two", &json!("one")));
}

#[test]
fn a_job_waits_for_a_config_map_that_the_last_rollout_has_not_updated_yet() {
    let resources = |sql| json!([deployment("web"), config_map("same", "same"), config_map("sql", sql)]);
    let mut world = release(&json!({"resources": resources("one"), "hooks": {"preUpgrade": [reading("a")]}}));
    world.run();
    world.refused = vec!["ConfigMap"];
    world.edit(&json!({"resources": resources("two")})).is("RollingOut", "ConfigMap");
    assert_eq!(world.version("2").running_job(), None);
    world.refused.clear();
    assert_eq!(sql_of_job(&mut world), ("sql".into(), "two".into()));
}

#[test]
fn a_job_that_never_gets_its_config_map_says_so_at_the_timeout() {
    let resources = |sql| json!([deployment("web"), config_map("same", "same"), config_map("sql", sql)]);
    let mut world = deployed(&json!({"resources": resources("one"), "hooks": {"preUpgrade": [reading("a")]}}));
    world.refused = vec!["ConfigMap"];
    world.edit(&json!({"image": image("2"), "resources": resources("two")})).is("RunningHook", "is starting");
    world.wait(600).is("Failed", "did not get its ConfigMaps within 10m");
}

#[test]
fn pods_that_were_handed_over_keep_a_config_map_that_an_earlier_target_made() {
    let volumes = json!([{"name": "sql", "configMap": {"name": "sql"}}]);
    let web = with(deployment("web"), &json!({"spec": {"template": {"spec": {"volumes": volumes}}}}));
    let mut live = with(web.clone(), &json!({"metadata": {"labels": {"controller-uid": "parent-uid"}}}));
    live["spec"]["template"]["spec"]["containers"][0]["image"] = image("1").into();
    let resources = |sql| json!([web, config_map("same", "same"), config_map("sql", sql)]);
    let hooks = json!({"preUpgrade": [reading("a")]});
    let mut world = release(&json!({"resources": resources("two"), "hooks": hooks}));
    world.put(live).edit(&json!({"image": image("2"), "adopt": {"image": image("1")}}));
    assert_eq!(sql_of_job(&mut world), ("sql".into(), "two".into()));
    world.end_job("Failed");
    world.settle().edit(&json!({"image": image("3"), "resources": resources("three")}));
    assert_eq!((&*sql_of_job(&mut world).1, &world.get("ConfigMap", "sql")["data"]["key"]), ("three", &json!("two")));
    world.run();
    assert_eq!(world.is("Deployed", "").get("ConfigMap", "sql")["data"]["key"], "three");
}

#[test]
fn prerequisites_come_before_the_jobs_and_are_never_taken_back() {
    let database = |version: &str| {
        let spec = json!({"template": {"spec": {"containers": [{"name": "db", "image": format!("db:{version}")}]}}});
        with(
            deployment("db"),
            &json!({"metadata": {"annotations": {"terrace.dev/phase": "BeforeHooks"}}, "spec": spec}),
        )
    };
    let resources = |version| json!([deployment("web"), database(version), claim("data")]);
    let mut world = release(
        &json!({"resources": resources("15"), "hooks": {"preInstall": [hook("a")], "preUpgrade": [hook("b")]}}),
    );
    world.sync().golden("prerequisites").is("Waiting", "Deployment db");
    assert_eq!((world.names("Deployment"), world.running_job()), (vec!["db".to_string()], None));
    // The claim stays Pending, as one that waits for its first consumer does.
    assert_eq!(world.run(), ["preInstall/a >1 with 1"]);
    world
        .is("Deployed", "")
        .edit(&json!({"image": image("2"), "resources": resources("16")}))
        .roll_out()
        .end_job("Failed");
    world.settle().edit(&json!({"image": image("3"), "needs": [{"secret": "absent"}]})).is("Waiting", "Secret absent");
    assert_eq!(world.get("Deployment", "db")["spec"]["template"]["spec"]["containers"][0]["image"], "db:16");
}

#[test]
fn removed_resources_go_once_the_new_revision_is_healthy_but_claims_stay() {
    let given_up = with(claim("cache"), &json!({"metadata": {"annotations": {"terrace.dev/keep": "false"}}}));
    let mut world = deployed(&json!({"resources": [deployment("web"), deployment("old"), claim("data"), given_up]}));
    let keepers = |world: &World, name| {
        world.get("PersistentVolumeClaim", name)["metadata"]["ownerReferences"][0]["kind"].clone()
    };
    assert_eq!((keepers(&world, "data"), keepers(&world, "cache")), (json!("Namespace"), json!("Release")));
    world.edit(&json!({"image": image("2"), "resources": [deployment("web")]})).is("RollingOut", "");
    assert!(world.golden("removed-resources-wait").has("Deployment", "old"));
    world.run();
    assert_eq!(
        (world.names("Deployment"), world.names("PersistentVolumeClaim")),
        (vec!["web".into()], vec!["data".into()])
    );
    assert_eq!(keepers(&world, "data"), "Namespace");
}

#[test]
fn a_name_that_is_taken_stops_the_change_before_its_jobs() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
    let owner = json!([{"kind": "Release", "name": "other", "uid": "other-uid", "controller": true}]);
    world.put(with(config_map("shared", "theirs"), &json!({"metadata": {"ownerReferences": owner}})));
    world.edit(&json!({"image": image("2"), "resources": [deployment("web"), config_map("shared", "ours")]}));
    assert_eq!(world.golden("name-taken").is("Waiting", "ConfigMap shared belongs to Release other").run(), NO_JOBS);
    assert_eq!(world.remove("ConfigMap", "shared").run().len(), 1);
}

#[test]
fn a_hand_edit_is_put_back_unless_the_release_is_suspended() {
    let mut world = deployed(&json!({}));
    let replicas = |world: &mut World| {
        world.patch("Deployment", "web", &json!({"spec": {"replicas": 9}})).settle();
        world.get("Deployment", "web")["spec"]["replicas"].clone()
    };
    assert_eq!(replicas(&mut world), 2);
    assert_eq!(replicas(world.edit(&json!({"suspend": true}))), 9);
    assert_eq!(replicas(world.edit(&json!({"suspend": false}))), 2);
}

#[test]
fn an_autoscalers_count_stays() {
    let scale = |world: &mut World, manager: &str| {
        let fields = json!([{"manager": manager, "subresource": "scale"}]);
        world
            .patch("Deployment", "web", &json!({"metadata": {"managedFields": fields}, "spec": {"replicas": 7}}))
            .run();
        world.get("Deployment", "web")["spec"]["replicas"].clone()
    };
    let autoscaler = json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"},
        "spec": {"maxReplicas": 9, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}},
    });
    let mut world = deployed(&json!({}));
    assert_eq!(scale(&mut world, "kubectl"), 2);
    assert_eq!(scale(&mut world, "kube-controller-manager"), 7);
    assert_eq!(world.version("2").settle().get("Deployment", "web")["spec"]["replicas"], 7);
    assert_eq!(scale(world.edit(&json!({"resources": [deployment("web"), autoscaler]})).settle(), "any"), 7);
    assert_eq!(scale(world.edit(&json!({"resources": [deployment("web")]})).settle(), "kubectl"), 2);
    for (choice, manager, count) in [("External", "kubectl", 7), ("Managed", "kube-controller-manager", 2)] {
        let web = with(deployment("web"), &json!({"metadata": {"annotations": {"terrace.dev/replicas": choice}}}));
        assert_eq!(scale(&mut deployed(&json!({"resources": [web]})), manager), count);
    }
}

#[test]
fn the_status_lists_endpoints() {
    let spec = json!({"type": "LoadBalancer", "ports": [{"port": 443}]});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec});
    let mut world = release(&json!({"resources": [deployment("web"), service]}));
    world.roll_out().is("RollingOut", "Service web");
    world.patch("Service", "web", &json!({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.7"}]}}}));
    let endpoints = &world.is("Deployed", "").golden("endpoints").status()["endpoints"];
    assert_eq!(*endpoints, json!([{"kind": "Service", "name": "web", "address": "192.0.2.7", "ports": [443]}]));
}

#[test]
fn the_health_of_a_hand_edit_is_not_the_revisions() {
    let running = |image: &str| json!({"template": {"spec": {"containers": [{"name": "app", "image": image}]}}});
    let mirrored = format!("mirror.example.com/shop:2@sha256:{}", "a".repeat(64));
    for (edit, reason) in [
        (running("example.com/shop:1"), "RollingOut"),
        (json!({"replicas": 0}), "RollingOut"),
        (json!({"replicas": 9}), "Deployed"),
        (running(&mirrored), "Deployed"),
    ] {
        let mut world = deployed(&json!({}));
        world.version("2").settle().refused.push("Deployment");
        world.patch("Deployment", "web", &json!({"spec": edit})).roll_out().is(reason, "");
    }
}
