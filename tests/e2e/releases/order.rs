//! What happens before the Jobs, and what only after the rollout.

use crate::support::{manifests::*, *};

/// Mounts the ConfigMap `settings` at `/settings`.
fn with_settings(mut pod: Value) -> Value {
    let push = |list: &mut Value, item| list.as_array_mut().unwrap().push(item);
    push(&mut pod["volumes"], json!({"name": "settings", "configMap": {"name": "settings"}}));
    push(&mut pod["containers"][0]["volumeMounts"], json!({"name": "settings", "mountPath": "/settings"}));
    pod
}

#[test]
#[ignore = "needs the test cluster"]
fn jobs_see_new_settings_beside_the_old_pods_and_removals_wait_for_health() {
    let space = Space::with_world("hook-order");
    let script = r#"echo "$(cat /settings/colour) $colour" >> /world/log; touch /world/paused
        until [ -e /world/go ]; do sleep 0.2; done"#;
    let mut migrate = space.hook("migrate", script);
    let job = &mut migrate["job"]["template"]["spec"];
    *job = with_settings(job.take());
    job["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "settings"}}]);
    let resources = |colour: &str, other: &str| {
        let web = deployment("web", with_settings(ready_with(&space, colour)));
        json!([config_map("settings", json!({"colour": colour})), web, service(other)])
    };
    let hooks = json!({"preUpgrade": [migrate], "postUpgrade": [logging_hook(&space, "tidy")]});
    let colour = || space.kubectl(&["exec", "deployment/web", "--", "cat", "/settings/colour"]);

    space.touch("red");
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": resources("red", "old")}));
    release.runs(V1);
    let old = space.processes_of("web");

    release.edit(json!({"image": V2, "resources": resources("blue", "new")}));
    space.await_file("paused");
    let status = release.is("RunningHook");
    assert_eq!([&status["current"]["image"], &status["target"]["image"]], [V1, V2]);
    assert_eq!([&status["target"]["direction"], &status["target"]["hook"]], ["Upgrade", "preUpgrade/migrate"]);
    assert_eq!(space.log(), ["blue blue"]);
    assert_eq!(space.get("configmaps", "settings").unwrap()["data"]["colour"], "red");
    assert_eq!((colour(), space.processes_of("web")), ("red".into(), old));
    assert_eq!(space.names("services"), ["old"]);

    space.touch("go");
    release.says("RollingOut", "is running but not ready").saying("Deployment web");
    assert_eq!(space.names("services"), ["new", "old"]);
    assert_eq!(space.log().len(), 1);

    space.touch("blue");
    release.runs(V2);
    assert_eq!(space.log(), ["blue blue", "tidy Upgrade 1.0.0>2.0.0"]);
    until_true("the old Service to go", || space.names("services") == ["new"]);
    until_true("the copy to go", || space.names("configmaps") == ["kube-root-ca.crt", "settings"]);
    until_true("the new Pod to be alone", || colour() == "blue");
}

/// Has the API server refuse every update of the ConfigMap `settings`, until the policy named like the space is deleted.
fn freeze_settings(space: &Space) {
    let (version, metadata) = ("admissionregistration.k8s.io/v1", json!({"name": space.name}));
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["UPDATE"]});
    let namespace = json!({"matchLabels": {"kubernetes.io/metadata.name": space.name}});
    space.apply(json!({"apiVersion": version, "kind": "ValidatingAdmissionPolicy", "metadata": metadata, "spec": {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": namespace},
        "validations": [{"expression": "object.metadata.name != 'settings'"}],
    }}));
    let binding = json!({"policyName": space.name, "validationActions": ["Deny"]});
    space.apply(
        json!({"apiVersion": version, "kind": "ValidatingAdmissionPolicyBinding", "metadata": metadata, "spec": binding}),
    );
    until_true("the policy to hold", || {
        space.try_kubectl(&["label", "configmap", "settings", "probe=true", "--dry-run=server"], "").is_err()
    });
}

#[test]
#[ignore = "needs the test cluster"]
fn a_job_waits_for_settings_that_the_last_rollout_has_not_updated_yet() {
    let space = Space::with_world("late-settings");
    let mut migrate = space.hook("migrate", "echo $colour >> /world/log");
    migrate["job"]["template"]["spec"]["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "settings"}}]);
    let resources =
        |colour: &str| json!([config_map("settings", json!({"colour": colour})), deployment("web", idle())]);
    let release =
        space.release("app", json!({"image": V1, "hooks": {"preUpgrade": [migrate]}, "resources": resources("red")}));
    release.runs(V1);

    freeze_settings(&space);
    release.edit(json!({"resources": resources("blue")})).says("RollingOut", "ConfigMap settings");
    release.edit(json!({"image": V2})).says("RunningHook", "is starting");
    linger();
    let ran_early = space.log();
    kubectl(&["delete", "validatingadmissionpolicy,validatingadmissionpolicybinding", &space.name]);
    assert_eq!(ran_early, [""; 0]);
    release.runs(V2);
    assert_eq!(space.log(), ["blue"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn prerequisites_come_before_the_jobs_and_a_bad_change_runs_none() {
    let space = Space::with_world("prerequisites");
    let early = json!({"metadata": {"annotations": {"terrace.dev/phase": "BeforeHooks"}}});
    let database = with(workload("StatefulSet", "database", ready_with(&space, "up")), early);
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "migrator"}});
    let mut create = logging_hook(&space, "create");
    create["job"]["template"]["spec"]["serviceAccountName"] = "migrator".into();
    let hooks = json!({"preInstall": [create], "preUpgrade": [logging_hook(&space, "migrate")]});
    let web = deployment("web", idle());

    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": [account, database, web]}));
    release.says("Waiting", "is running but not ready").saying("StatefulSet database");
    assert_eq!([space.names("jobs"), space.names("deployments")], [[""; 0]; 2]);
    space.touch("up");
    release.runs(V1);
    let old = space.processes_of("web");

    let labels = json!({"tier": "front"});
    let reselected =
        json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}});
    release.edit(json!({"image": V2, "resources": [account, database, with(web.clone(), reselected)]}));
    release.is("InvalidSpec").saying("spec.resources[2].spec.selector");
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "password"}});
    release.edit(json!({"resources": [secret, web]})).is("InvalidSpec").saying("spec.resources[0]");
    release.edit(json!({"image": "localhost/other:2.0.0", "resources": [web]})).is("InvalidSpec").saying("spec.image");

    release.edit(json!({"image": V1, "resources": [account, database, web]})).runs(V1);
    assert_eq!(space.log(), ["create Install >1.0.0"]);
    assert_eq!((space.names("jobs").len(), space.processes_of("web")), (1, old));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_new_target_and_a_deletion_wait_for_the_running_job() {
    let space = Space::with_world("targets");
    let hooks = json!({"preUpgrade": [pausing_hook(&space, "migrate")]});
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": [deployment("web", idle())]}));
    release.runs(V1);
    release.edit(json!({"image": V1_1}));
    space.await_file("paused");
    assert_eq!(release.edit(json!({"image": V2})).is("RunningHook")["target"]["image"], V1_1);
    space.touch("go");
    release.runs(V2);
    assert_eq!(space.log(), ["migrate Upgrade 1.0.0>1.1.0", "migrate Upgrade 1.1.0>2.0.0"]);

    // The way back is the one that 2.0.0 was deployed with, whatever the new spec says.
    let undo = hook_that(
        &space,
        "undo",
        "touch /world/undoing; until [ -e /world/on ]; do sleep 0.2; done; touch /world/undone",
    );
    release.edit(json!({"hooks": {"preDowngrade": [undo, logging_hook(&space, "never")]}})).runs(V2);
    release.edit(json!({"image": V1, "hooks": null}));
    space.await_file("undoing");
    release.delete("background");
    linger();
    assert!(release.object().is_some());
    assert_eq!(image_of(&space, "web"), V2);
    space.touch("on");
    release.is_gone();
    assert!(space.world("undone").exists());
    assert_eq!(space.log()[2..], ["undo Downgrade 2.0.0>1.0.0"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn lists_that_would_be_merged_wrongly_are_refused_and_a_deleted_workload_is_made_anew() {
    let space = Space::with_world("merging");
    let web = |env: Value| deployment("web", pod(json!({"env": env})));
    let release =
        space.release("app", json!({"image": V1, "resources": [web(json!([{"name": "URL", "value": "x"}]))]}));
    release.runs(V1);

    let ports =
        ["TCP", "UDP"].map(|protocol| json!({"name": protocol.to_lowercase(), "port": 53, "protocol": protocol}));
    let dns = with(service("dns"), json!({"spec": {"ports": ports}}));
    release.edit(json!({"resources": [dns]})).is("InvalidSpec").saying("spec.resources[0].spec.ports[1]");

    let env = json!([{"name": "HOST", "value": "db"}, {"name": "URL", "value": "tcp://$(HOST)"}]);
    let selected = json!({"spec": {"selector": {"matchLabels": {"tier": "a"}}, "template": {"metadata": {"labels": {"tier": "a"}}}}});
    release.edit(json!({"image": V2, "resources": [with(web(env), selected)]})).says("InvalidSpec", "spec.selector");
    space.kubectl(&["delete", "deployment", "web", "--cascade=foreground"]);
    release.runs(V2);
    assert_eq!(space.kubectl(&["exec", "deployment/web", "--", "sh", "-c", "echo $URL"]), "tcp://db\n");
}
