//! A running application changes hands with no restart and no Job: from Helm and back, and from Metacontroller to a runner.

use super::*;
use crate::support::manifests::{claim, deployment, idle};

#[test]
#[ignore = "needs the test cluster"]
fn a_helm_release_is_adopted_upgraded_and_handed_back() {
    let space = space("chart-adopt");
    let set = format!("world={},makesUp=true,token=hunter2-for-helm", space.world("").display());
    helm(&space, &["install", "shop", CHART, "--set", &set, "--server-side=false"]);
    helm(
        &space,
        &["upgrade", "shop", CHART, "--set", &set, "--set-json", &format!("extra=[{}]", config_map("old")), "--wait"],
    );
    space.kubectl(&["rollout", "status", "deployment/worker"]);
    let by_hand =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "database"}, "data": {"added": "Ynk="}});
    space.try_kubectl(&["apply", "--server-side", "--filename", "-"], &by_hand.to_string()).unwrap();
    let running =
        || (space.processes_of("web"), space.processes_of("worker"), space.secret_values("database"), space.log());
    let before = running();
    let release = space.release("shop", shop(&space, json!({})));
    release.says("Failed", "belongs to the Helm release shop. To take that over, run `terrace adopt --helm shop");

    release.delete("background").is_gone();
    space.terrace(&["forget", "release/shop", "--yes"]);
    let said = space.terrace(&["adopt", "--helm", "shop", "--yes"]);
    assert!(said.contains("No object would change at shop-1.0.0") && !said.contains("hunter2"), "{said}");
    assert_eq!(running(), before);
    release
        .edit(json!({"adopt": null, "chart": {"name": null, "version": null, "sources": [{"files": files()}]}}))
        .is("Deployed");
    assert_eq!(running(), before);

    // What only Helm 3's way of writing had set goes too.
    release.edit(values(json!({"extra": [], "hooks": false}))).is("Deployed");
    assert!(space.get("configmaps", "old").is_none() && space.pods_of("web")[0]["spec"]["initContainers"].is_null());
    assert_eq!(space.get("configmaps", "settings").unwrap()["data"]["revision"], "3");
    assert_eq!(space.secret_values("database")["kept"], before.2["kept"]);

    let before = running();
    space.terrace(&["eject", "release/shop", "--yes"]);
    assert_eq!(running(), before);
    assert!(
        !space
            .kubectl(&["get", "deployments,services,secrets,configmaps,controllerrevisions", "--output", "yaml"])
            .contains("terrace.dev/owner")
    );
    helm(&space, &["upgrade", "shop", CHART, "--reuse-values", "--set", "replicas=2", "--wait"]);
    assert!(space.processes_of("web").contains(&before.0[0]));
    assert_eq!(space.secret_values("database")["token"], "hunter2-for-helm");
    helm(&space, &["uninstall", "shop"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_chart_that_helm_has_no_record_of_is_adopted_at_a_stated_version() {
    for tool in ["helm", "template"] {
        let space = space(&format!("chart-after-{tool}"));
        let mut web = deployment("web", idle());
        web["spec"]["template"]["spec"]["containers"][0]["image"] = "localhost/busybox:1.0.0".into();
        if tool == "helm" {
            web["metadata"]["annotations"] =
                json!({"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": space.name});
        }
        space.try_kubectl(&["apply", "--filename", "-"], &web.to_string()).unwrap();
        space.kubectl(&["rollout", "status", "deployment/web"]);
        let pods = space.processes_of("web");
        let hook = as_hook(job(&space, "migrate", "echo migrate >>/world/log"), "pre-install,pre-upgrade");
        let spec = chart_with(json!([web, hook]));
        let release = space.release("shop", spec.clone());
        release.says("Failed", "Deployment web");

        let manifest = manifests::parent("Release", "shop", spec).to_string();
        for arguments in ["adopt --helm shop --yes", "adopt - --yes"] {
            let (succeeded, said) = terrace_with(&space, arguments, &manifest);
            assert!(!succeeded && said.contains("terrace adopt FILE --image CHART:VERSION"), "{said}");
        }
        let (succeeded, said) = terrace_with(&space, "adopt - --image shop:1.0.0 --yes", &manifest);
        assert!(succeeded, "{said}");
        assert_eq!((space.processes_of("web"), space.log().len()), (pods, 0));

        deployed_as(release.edit(values(json!({"all": [web, hook, config_map("more")]}))), 2);
        assert_eq!(space.log(), ["migrate"]);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_release_of_today_moves_to_a_runner_and_then_to_a_chart() {
    let space = space("runner-move");
    let web = deployment("web", idle());
    let hooks = json!({"preInstall": [space.hook("create", "echo create >>/world/log")], "preUpgrade": [space.hook("migrate", "echo migrate >>/world/log")]});
    let release = space.release("shop", json!({"image": "localhost/busybox:1.0.0", "hooks": hooks, "resources": [web, claim(&space, "data"), config_map("old")]}));
    deployed_as(&release, 1);
    let before = (space.processes_of("web"), space.uid("deployments", "web"), space.log());
    let running = || (space.processes_of("web"), space.uid("deployments", "web"), space.log());

    let spec = release.object().unwrap()["spec"].take();
    for runner in [Value::Null, json!({})] {
        let edited =
            with(spec.clone(), json!({"runner": runner, "resources": [web, claim(&space, "data"), config_map("new")]}));
        let said = terrace_with(&space, "diff -", &manifests::parent("Release", "shop", edited).to_string());
        assert_eq!(said, (true, "+ ConfigMap new\n- ConfigMap old\nNo Job would run.".into()));
    }
    deployed_as(release.edit(json!({"runner": {}, "resources": [web, claim(&space, "data")]})), 2);
    assert_eq!(running(), before);
    assert!(
        space.get("configmaps", "old").is_none()
            && space.get("deployments", "web").unwrap()["metadata"]["ownerReferences"].is_null()
    );
    release.edit(json!({"runner": null})).says("InvalidSpec", "a runner has taken the objects over");

    let hook = as_hook(job(&space, "migrate", "echo migrate >>/world/log"), "pre-install,pre-upgrade");
    let chart = chart_with(json!([web, claim(&space, "data"), hook]))["chart"].take();
    deployed_as(release.edit(json!({"resources": null, "hooks": null, "chart": chart})), 3);
    assert_eq!(running(), before);
    release.edit(json!({"image": "localhost/busybox:2.0.0"})).runs("localhost/busybox:2.0.0");
    assert_eq!(
        (space.log(), &space.pods_of("web")[0]["spec"]["containers"][0]["image"]),
        (vec!["create".into(), "migrate".into()], &json!("localhost/busybox:2.0.0"))
    );
}

#[test]
#[ignore = "needs the test cluster"]
fn what_kubectl_has_applied_is_adopted_by_a_release_with_a_runner() {
    let space = space("runner-adopt");
    let mut web = deployment("web", idle());
    web["spec"]["template"]["spec"]["containers"][0]["image"] = "localhost/busybox:1.0.0".into();
    web["spec"]["template"]["spec"]["containers"][0]["env"] = json!([{"name": "MODE", "value": "fast"}]);
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": "hunter2-by-kubectl"}});
    for object in [&web, &secret] {
        space.try_kubectl(&["apply", "--filename", "-"], &object.to_string()).unwrap();
    }
    space.kubectl(&["rollout", "status", "deployment/web"]);
    let pods = space.processes_of("web");
    let hooks = json!({"preInstall": [space.hook("create", "echo create >>/world/log")]});
    let manifest = manifests::parent(
        "Release",
        "shop",
        json!({"image": "localhost/busybox:1.0.0", "runner": {}, "hooks": hooks, "resources": [web, secret]}),
    );
    // The takeover would remove a variable that kubectl has applied and the Release lacks.
    let mut lacking = manifest.clone();
    lacking["spec"]["resources"][0]["spec"]["template"]["spec"]["containers"][0]["env"] = json!([]);
    let (succeeded, said) = terrace_with(&space, "adopt - --yes", &lacking.to_string());
    assert!(!succeeded && said.contains("env: removed") && said.contains("--allow-restart"), "{said}");
    assert_eq!(said.lines().filter(|line| line.starts_with("    ")).count(), 1, "{said}");

    let (succeeded, said) = terrace_with(&space, "adopt - --yes", &manifest.to_string());
    assert!(succeeded && !said.contains("hunter2"), "{said}");
    assert_eq!((space.processes_of("web"), space.log().len()), (pods, 0));
}
