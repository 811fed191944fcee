//! What a spec asks for, and what the Stack says when that is missing or wrong.

use serde_json::json;

use super::{runner::Point, stack};
use crate::world::core;

#[test]
fn a_stack_waits_for_the_identity_of_its_runner() {
    let mut world = stack(&json!({}));
    world.remove("ServiceAccount", "terrace-runner").golden("missing-service-account");
    world.is("Waiting", "ServiceAccount terrace-runner does not exist").has_jobs(&[]);
    world.put(core("ServiceAccount", "terrace-runner")).has_jobs(&["1"]);
}

#[test]
fn a_stack_waits_for_the_config_map_that_has_its_module() {
    let mut world = stack(&json!({"sources": [{"configMap": {"name": "module"}}]}));
    world.golden("missing-config-map").is("Waiting", "ConfigMap module does not exist").has_jobs(&[]);
    world.put(core("ConfigMap", "module")).has_jobs(&["1"]);
}

#[test]
fn a_stack_waits_for_the_secret_that_has_its_variables() {
    let mut world = stack(&json!({"varsFrom": [{"secret": {"name": "passwords"}}]}));
    world.golden("missing-secret").is("Waiting", "Secret passwords does not exist").has_jobs(&[]);
    world.put(core("Secret", "passwords")).has_jobs(&["1"]);
}

#[test]
fn every_input_is_watched_and_only_the_settings_of_the_pod_reach_the_job() {
    let mut world = stack(&json!({
        "engine": {"name": "Terraform"},
        "sources": [
            {"git": {"url": "https://git.example.com/infra.git", "ref": "main"}},
            {"module": {"address": "example/db/aws", "version": "~> 2.0"}, "into": "modules/db"},
            {"configMap": {"name": "extra"}},
            {"files": {"envs/prod/override.tf": ""}},
        ],
        "credentials": [{"host": "git.example.com", "secretName": "git"}],
        "path": "envs/prod",
        "vars": {"zones": ["north", "south"]},
        "varsFrom": [{"file": "prod.tfvars"}, {"secret": {"name": "passwords"}}],
        "workspace": "blue",
        "backend": {"type": "s3", "config": {"bucket": "states"}, "secretName": "s3"},
        "outputs": [{"secretName": "shop-db", "keys": {"connection": "host"}}],
        "timeout": "20m",
        "runner": {
            "env": [{"name": "AWS_REGION", "value": "eu-west-1"}],
            "envFrom": [{"secretRef": {"name": "aws"}}],
            "prepare": ["sh", "-c", "make modules"],
            "podMetadata": {"labels": {"team": "shop"}},
            "resources": {"limits": {"memory": "512Mi"}},
            "volumes": [{"name": "cache", "emptyDir": {}}],
            "volumeMounts": [{"name": "cache", "mountPath": "/cache"}],
            "imagePullSecrets": [{"name": "registry"}],
            "scheduling": {"nodeSelector": {"pool": "infra"}},
        },
    }));
    for name in ["aws", "git", "passwords", "s3"] {
        world.put(core("Secret", name));
    }
    let job = world.put(core("ConfigMap", "extra")).golden("new-with-every-input").has_jobs(&["1"]).job("1");
    let pod = &job["spec"]["template"]["spec"];
    assert_eq!(pod["nodeSelector"], json!({"pool": "infra"}));
    assert_eq!(pod["containers"][0]["envFrom"], json!([{"secretRef": {"name": "aws"}}]));
    assert!(["git.example.com", "north", "states"].iter().all(|input| !job.to_string().contains(input)), "{job:#}");

    let proxy = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "proxy"});
    world.edit(&json!({"needs": [{"stack": "network"}], "waitFor": [proxy]})).golden("customize-with-every-input");
    assert_eq!(world.asks_for("secrets"), ["aws", "database-outputs", "git", "passwords", "s3", "shop-db"]);
    assert_eq!([world.asks_for("stacks"), world.asks_for("deployments")], [["network"], ["proxy"]]);
}

#[test]
fn the_longest_name_still_gives_a_job_that_kubernetes_accepts() {
    let mut world = stack(&json!({}));
    world.parent["metadata"]["name"] = format!("db-{}", "x".repeat(250)).into();
    world.golden("new-with-longest-name").has_jobs(&["1"]);
    let labels = world.job("1")["metadata"]["labels"].as_object().unwrap();
    assert!(world.job_name("1").len() <= 63 && labels.values().all(|value| value.as_str().unwrap().len() <= 63));
}

#[test]
fn the_local_backend_is_refused() {
    let mut world = stack(&json!({"backend": {"type": "local"}}));
    world.golden("invalid-local-backend").is("InvalidSpec", "its state would die with the Pod").has_jobs(&[]);
}

#[test]
fn a_kind_that_the_operator_has_not_listed_cannot_be_waited_for() {
    let mut world = stack(&json!({"waitFor": [{"apiVersion": "example.com/v1", "kind": "Queue", "name": "orders"}]}));
    world.golden("invalid-wait-for-kind").is("InvalidSpec", "spec.waitFor[0].kind").has_jobs(&[]);
}

#[test]
fn a_flux_source_is_not_asked_for_until_the_operator_lists_its_kind() {
    let mut world = stack(&json!({"sources": [{"flux": {"kind": "GitRepository", "name": "infra"}}]}));
    assert!(world.golden("flux-customize-kind-not-listed").asks_for("gitrepositories").is_empty());
    world.golden("flux-kind-not-listed").is("InvalidSpec", "manifests/overlays/flux").has_jobs(&[]);
}

#[test]
fn a_spec_that_turns_invalid_lets_the_apply_finish() {
    let mut world = stack(&json!({}));
    world.run_until(Point::Apply).edit(&json!({"path": "../other"}));
    world.golden("invalid-spec-during-a-run").is("InvalidSpec", "spec.path").has_jobs(&["1"]);
    assert_eq!(world.finish_run().is("InvalidSpec", "spec.path").has_jobs(&["1"]).status()["resourceCount"], 2);
}
