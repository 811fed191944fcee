//! `import`.

mod changes;
mod gaps;

use serde_json::{Value, json};

use crate::Desk;

pub fn object(api_version: &str, kind: &str, name: &str, annotations: &Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "annotations": annotations}})
}

pub fn running(mut object: Value, image: &str) -> Value {
    let pod = json!({"containers": [{"name": "main", "image": image, "envFrom": [{"secretRef": {"name": "keys"}}]}]});
    object["spec"] = if object["kind"] == "Pod" { pod } else { json!({"template": {"spec": pod}}) };
    object
}

pub fn workload(name: &str, image: &str, annotations: &Value) -> Value {
    running(object("apps/v1", "Deployment", name, annotations), image)
}

pub fn job(name: &str, annotations: &Value) -> Value {
    running(object("batch/v1", "Job", name, annotations), "shop:1")
}

pub fn helm(events: &str, weight: &str) -> Value {
    json!({"helm.sh/hook": events, "helm.sh/hook-weight": weight, "helm.sh/hook-delete-policy": "hook-succeeded"})
}

fn argo(hook: Option<&str>, wave: &str) -> Value {
    json!({"argocd.argoproj.io/hook": hook, "argocd.argoproj.io/sync-wave": wave})
}

/// The spec, which has passed `validate`, and what was said.
pub fn import(desk: &Desk, objects: &[Value], flags: &str) -> (Value, String) {
    let ran = desk
        .write("stream", json!(objects).to_string())
        .run(&format!("terrace import stream --name shop {flags}"))
        .says(0, "");
    desk.write("release", &ran.out)
        .run("terrace validate release --kind example.com/v1/Queue")
        .says(0, "1 object checked");
    (serde_saphyr::from_str::<Value>(&ran.out).unwrap()["spec"].take(), ran.err)
}

pub fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|it| it["name"].as_str().or(it["metadata"]["name"].as_str()).unwrap()).collect()
}

fn prerequisites(spec: &Value) -> Vec<&str> {
    let early = spec["resources"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["metadata"]["annotations"]["terrace.dev/phase"] == "BeforeHooks");
    early.map(|it| it["metadata"]["name"].as_str().unwrap()).collect()
}

#[test]
fn helms_hooks_keep_their_events_and_their_order() {
    let mut expiring = job("b", &helm("pre-install, pre-upgrade", "10"));
    expiring["spec"]["ttlSecondsAfterFinished"] = 60.into();
    let objects = [
        workload("web", "shop:1", &Value::Null),
        workload("cache", "redis:7", &Value::Null),
        expiring,
        job("a", &helm("pre-upgrade", "10")),
        job("z", &helm("pre-upgrade,pre-delete", "-5")),
        running(object("v1", "Pod", "notify", &helm("post-upgrade,post-rollback", "-1")), "curl:8"),
        job("plain", &Value::Null),
        object("v1", "ServiceAccount", "early", &helm("pre-install", "0")),
        object("v1", "ConfigMap", "twice", &Value::Null),
        object("v1", "ConfigMap", "twice", &helm("pre-upgrade", "0")),
        object("v1", "ConfigMap", "late", &helm("post-install", "0")),
    ];
    let (spec, said) = import(&Desk::new(), &objects, "");
    let lists = ["preInstall", "preUpgrade", "postInstall", "postUpgrade", "postDowngrade"]
        .map(|list| names(&spec["hooks"][list]).join(" "));
    assert_eq!(lists, ["b", "z a b", "plain", "plain notify", "notify"]);
    assert_eq!((&spec["image"], prerequisites(&spec)), (&json!("shop:1"), vec!["early", "twice"]));
    assert!(!spec.to_string().contains("helm.sh/hook"));
    for words in [
        "Job b loses its ttl",
        "Job z will not run for pre-delete",
        "Job plain is no hook",
        "ConfigMap twice comes twice",
    ] {
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn argo_cds_hooks_follow_their_waves() {
    let mut generated = job("", &argo(Some("PreSync"), "1"));
    generated["metadata"] = json!({"generateName": "check-", "annotations": generated["metadata"]["annotations"]});
    let objects = [
        workload("db", "postgres:17", &argo(None, "-1")),
        job("migrate", &argo(Some("Sync"), "2")),
        workload("web", "shop:1", &argo(None, "3")),
        job("warm", &argo(Some("Sync"), "3")),
        job("smoke", &argo(Some("PostSync"), "0")),
        generated.clone(),
        generated,
    ];
    let (spec, _) = import(&Desk::new(), &objects, "");
    assert_eq!(names(&spec["hooks"]["preUpgrade"]), ["check", "check-2", "migrate"]);
    assert_eq!((names(&spec["hooks"]["postInstall"]), prerequisites(&spec)), (vec!["warm", "smoke"], vec!["db"]));
}

#[test]
fn what_a_release_cannot_hold_is_named_and_kept_and_cannot_run() {
    let desk = Desk::new();
    let mut elsewhere = object("v1", "ConfigMap", "there", &Value::Null);
    elsewhere["metadata"]["namespace"] = "other".into();
    let left = [
        (object("v1", "Secret", "keys", &Value::Null), "no place for secret values"),
        (object("rbac.authorization.k8s.io/v1", "Role", "r", &Value::Null), "does not grant rights"),
        (object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "c:d", &Value::Null), "cluster-scoped"),
        (object("example.com/v1", "Queue", "q", &Value::Null), "add --kind example.com/v1/Queue"),
        (running(object("v1", "Pod", "probe", &helm("test", "0")), "curl:8"), "it is a test"),
        (job("wipe", &helm("post-delete", "0")), "hook for post-delete"),
        (object("v1", "ConfigMap", "odd", &json!({"port": 80})), "metadata.annotations.port: expected a string"),
        (elsewhere, "in the namespace other"),
    ];
    let objects: Vec<Value> =
        left.iter().map(|it| it.0.clone()).chain([workload("web", "shop:1", &Value::Null)]).collect();
    let (spec, said) = import(&desk, &objects, "-n prod --rest rest");
    assert_eq!((names(&spec["resources"]), &spec["needs"]), (vec!["web"], &json!([{"secret": "keys"}])));
    let rest: Vec<Value> = serde_saphyr::from_multiple(&desk.read("rest")).unwrap();
    assert_eq!((rest.len(), said.lines().count()), (left.len(), left.len() + 1));
    assert!(said.lines().last().unwrap().contains("--runner"), "{said}");
    for ((object, words), (line, kept)) in left.iter().zip(said.lines().zip(&rest)) {
        assert!(line.contains(words) && kept["metadata"]["name"] == object["metadata"]["name"], "{line}");
    }
    assert!(rest[4]["spec"]["schedulingGates"].is_array() && rest[5]["spec"]["suspend"] == true);
    desk.run("stat -c %a rest").says(0, "600");
    assert_eq!(names(&import(&desk, &objects, "-n prod --kind example.com/v1/Queue").0["resources"]), ["q", "web"]);
}

#[test]
fn a_job_with_both_annotations_follows_helms_and_names_the_version_of_a_second_container() {
    let mut web = workload("web", "proxy:3", &Value::Null);
    web["spec"]["template"]["spec"]["containers"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "shop", "image": "shop:1"}));
    let both = job("migrate", &json!({"helm.sh/hook": "pre-upgrade", "argocd.argoproj.io/hook": "Sync"}));
    let (spec, _) = import(&Desk::new(), &[web, both], "");
    assert_eq!(
        (&spec["image"], spec["hooks"].as_object().unwrap().keys().collect::<Vec<_>>()),
        (&json!("shop:1"), vec![&"preUpgrade".into()])
    );
}

#[test]
fn the_version_is_asked_for_where_it_is_not_clear() {
    let desk = Desk::new();
    let two = [workload("a", "shop:1", &Value::Null), workload("b", "ui:4", &Value::Null)];
    assert_eq!(import(&desk, &two, "--image ui").0["image"], "ui:4");
    assert!(import(&desk, &two, "--image shop:2").1.contains("that have shop:1 will get shop:2"));
    desk.run("terrace import stream --name shop")
        .says(1, "Give --image: one of docker.io/library/shop, docker.io/library/ui");
    desk.run("terrace import stream --name shop --image other:1").says(1, "no container has that");
    desk.write("stream", json!([two[0], workload("c", "shop:2", &Value::Null)]).to_string());
    desk.run("terrace import stream --name shop").says(1, "the containers have shop:1, shop:2");
    desk.write("stream", "# nothing\n").run("terrace import stream --name shop").says(1, "has no manifests");
}

#[test]
fn text_stays_text_and_the_last_of_two_variables_wins() {
    let desk = Desk::new();
    let texts = [
        "on",
        "No",
        "y",
        "0644",
        "1e3",
        "1_000",
        "1:30",
        "null",
        "~",
        "",
        " a",
        "a: b #c",
        "a\n\n  b \n\n",
        "2026-01-01",
        "\u{1b}\u{9b}",
    ];
    let mut map = object("v1", "ConfigMap", "texts", &Value::Null);
    map["data"] = texts.iter().enumerate().map(|(key, text)| (key.to_string(), json!(text))).collect();
    map["data"]["long"] = "many words  and more ".repeat(20).into();
    let mut web = workload("web", "shop:1", &Value::Null);
    web["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]);
    let (spec, said) = import(&desk, &[map.clone(), web], "");
    assert_eq!(spec["resources"][0]["data"], map["data"]);
    assert_eq!(
        spec["resources"][1]["spec"]["template"]["spec"]["containers"][0]["env"],
        json!([{"name": "A", "value": "2"}])
    );
    assert!(said.contains("sets A twice"));
}

#[test]
fn nothing_changes_its_meaning_without_a_word() {
    let desk = Desk::new();
    let mut manual = job("restore", &helm("pre-upgrade", "0"));
    manual["spec"]["suspend"] = true.into();
    let mut web = workload("web", "shop:1", &Value::Null);
    let env = json!([{"name": "A", "value": "1"}, {"name": "B", "value": "$(A)"}, {"name": "A", "value": "2"}]);
    web["spec"]["template"]["spec"]["containers"][0]["env"] = env;
    let objects = [
        web,
        manual,
        workload("db", "postgres:17", &Value::Null),
        running(
            object("v1", "Pod", "dump", &json!({"helm.sh/hook": "pre-upgrade", "mesh/inject": "false"})),
            "postgres:17",
        ),
        object("v1", "ConfigMap", "kept", &json!({"helm.sh/resource-policy": "keep"})),
        object("example.com/v1", "Cluster", "c", &Value::Null),
    ];
    let (spec, said) = import(desk.write("rest", ""), &objects, "--rest rest");
    for words in [
        "Job restore: it is suspended",
        "its value will change",
        "taken to be postgres:17",
        "ConfigMap kept is one that Helm would keep",
        "add --kind example.com/v1/Cluster",
    ] {
        assert!(said.contains(words), "{said}");
    }
    assert_eq!(
        spec["hooks"]["preUpgrade"][0]["job"]["template"]["metadata"],
        json!({"annotations": {"mesh/inject": "false"}})
    );
    desk.run("stat -c %a rest").says(0, "600");

    let twice = serde_saphyr::to_string(&objects[2]).unwrap() + "kind: StatefulSet\n";
    desk.write("stream", twice)
        .run("terrace import stream --name a")
        .says(0, "kind: StatefulSet")
        .says(0, "repeated key");
}

#[test]
fn with_a_runner_only_tests_are_left_out() {
    let none = json!({});
    let stream = [
        workload("web", "shop:1", &none),
        object("v1", "Secret", "keys", &none),
        object("rbac.authorization.k8s.io/v1", "ClusterRole", "reader", &none),
        object("example.org/v1", "Widget", "one", &none),
        job("drain", &helm("pre-delete", "0")),
        job("smoke", &helm("test", "0")),
    ];
    let (spec, said) = import(&Desk::new(), &stream, "--runner");
    assert_eq!((names(&spec["resources"]), &spec["runner"]), (vec!["web", "keys", "reader", "one", "drain"], &none));
    assert!(spec["needs"].is_null() && said.matches("Left out").count() == 1 && said.contains("smoke"), "{said}");
}
