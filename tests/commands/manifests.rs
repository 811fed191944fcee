//! `validate`, `preview`, `check-plan` and `health`.

use serde_json::{Value, json};

use crate::Desk;

const SHOP: &str = "\
apiVersion: terrace.dev/v1alpha1
kind: Release
metadata: {name: shop}
spec:
  image: shop:1
  hooks:
    preInstall: [{name: create, job: &job {template: {spec: {containers: [{name: job, image: shop}]}}}}]
    preUpgrade: [{name: back-up, job: *job}, {name: migrate, job: *job}]
    postDowngrade: [{name: revert, job: *job}]
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        spec:
          containers: [{name: web, image: shop}]
";

fn as_json(yaml: &str) -> Value {
    serde_saphyr::from_str(yaml).unwrap()
}

#[test]
fn the_examples_are_valid() {
    Desk::new().run("terrace validate examples/*.yaml").says(0, "no errors");
}

#[test]
fn a_fault_is_given_with_its_line_and_its_field() {
    let desk = Desk::new();
    for (old, new, words) in [
        ("  hooks:", "  hoks:", "file:6: Release shop: spec.hoks: unknown field"),
        ("replicas: 2", "replica: 2", "file:15: Release shop: spec.resources[0].spec.replica: unknown field"),
        ("replicas: 2", "replicas: two", "file:15: Release shop: spec.resources[0].spec.replicas: expected i32"),
        ("{template:", "{backofLimit: 1, template:", "spec.hooks.preUpgrade[1].job.backofLimit: unknown field"),
        ("{name: shop}", "{name: shop, lables: {}}", "file:3: Release shop: metadata.lables: unknown field"),
        (
            "{name: web}",
            "{name: web, labels: {a.b/c: yes}}",
            "file:13: Release shop: spec.resources[0].metadata.labels",
        ),
        ("image: shop:1", "image: other:1", "file:5: Release shop: spec.image: no container"),
        ("kind: Deployment", "kind: Rollout", "file:12: Release shop: spec.resources[0].kind: the controller does not"),
        ("{name: shop}", "{name: shop, namespace: Bad_NS}", "metadata.namespace: not a legal name"),
        ("{name: shop}", "{name: shop, labels: {a: x y}}", "metadata.labels[a]: not a legal value"),
        ("replicas: 2", "replicas: 12e4567", "line 15 has a value that reads as an infinite number"),
        ("v1alpha1", "v1", "file:1: Release shop: apiVersion: expected terrace.dev/v1alpha1"),
        ("terrace.dev", "terace.dev", "apiVersion: expected"),
        ("kind: Release", "kind: release", "file:2: release shop: kind: expected Stack"),
        ("  image: shop:1", "  image: shop:1\n  image: shop:2", "line 6"),
        ("  resources:", "\tresources:", "line 10"),
        ("  hooks:", "  \"\\e[2Jhooks\":", "unknown field"),
    ] {
        desk.write("file", SHOP.replacen(old, new, 1)).run("terrace validate file").says(1, words);
    }
    desk.write("file", SHOP.replace("Deployment", "Rollout"))
        .run("terrace validate file --kind apps/v1/Rollout")
        .says(0, "");
    desk.write("file", SHOP.replace("replicas", "newer")).run("terrace validate file --lenient").says(0, "");
    desk.write("file", "apiVersion: pulumi.com/v1\nkind: Stack\n")
        .run("terrace validate file")
        .says(1, "found no Stack");
    desk.run("terrace validate absent examples/hello.yaml").says(1, "cannot read absent");
}

const INFRA: &str = "\
apiVersion: terrace.dev/v1alpha1
kind: Repository
metadata: {name: infra}
spec:
  url: https://git.example.com/acme/infra.git
  secretName: infra-git
  pullRequests: {forge: Gitea, secretName: infra-bot}
  stacks:
  - folders: ['envs/*']
    template:
      metadata: {labels: {stack: '{{name}}'}}
      spec:
        interval: 1h
";

#[test]
fn a_repository_is_checked_with_the_stacks_that_its_templates_give() {
    let desk = Desk::new();
    desk.write("file", INFRA).run("terrace validate file").says(0, "1 object checked, no errors");
    for (old, new, words) in [
        ("pullRequests", "pulRequests", "file:7: Repository infra: spec.pulRequests: unknown field"),
        ("forge: Gitea", "forge: Other", "file:7: Repository infra: spec.pullRequests.forge: expected one of"),
        ("infra-bot", "infra-git", "spec.pullRequests.secretName: must differ from spec.secretName"),
        ("https://", "https://me:hunter2@", "file:5: Repository infra: spec.url: holds a password"),
        ("{name: infra}", "{name: a.b}", "file:3: Repository a.b: metadata.name"),
        ("envs/*", "../*", "file:9: Repository infra: spec.stacks[0].folders[0]"),
        ("interval: 1h", "intervall: 1h", "file:13: Repository infra: spec.stacks[0].template.spec.intervall: unknown"),
        ("interval: 1h", "timeout: 0s", "file:13: Repository infra: spec.stacks[0].template.spec.timeout"),
        ("interval: 1h", "approvedPlan: plan-1", "spec.stacks[0].template.spec.approvedPlan: not allowed"),
        ("spec:\n        interval", "interval", "a Stack's fields go under `spec`"),
        ("{labels:", "{name: '{{folder}}/x', labels:", "spec.stacks[0].template.metadata.name: gives no legal name"),
    ] {
        let ran = desk.write("file", INFRA.replacen(old, new, 1)).run("terrace validate file").says(1, words);
        assert!(!ran.out.contains("hunter2"));
    }
}

#[test]
fn faults_inside_an_environment_and_a_runner_are_found() {
    let desk = Desk::new();
    let text = desk.read("examples/preview.yaml").replace("configMapRef", "configmapRef").replace("  ttl:", "  tll:");
    let ran = desk
        .write("file", text.replace("kind: Deployment", "kind: Secret"))
        .run("terrace validate file -o json")
        .says(1, "");
    let findings: Value = serde_json::from_str(&ran.out).unwrap();
    let fields: Vec<&str> =
        findings["errors"].as_array().unwrap().iter().map(|it| it["field"].as_str().unwrap()).collect();
    let runner = |index| format!("spec.resources[{index}].spec.runner.envFrom[0].configmapRef");
    assert_eq!(fields, ["spec.tll", &runner(2), &runner(3), "spec.resources[4].spec.resources[0].kind"]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let desk = Desk::new();
    let other = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
    let windows = format!("\u{feff}{}", SHOP.replace('\n', "\r\n"));
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [as_json(other), as_json(SHOP)]});
    desk.write("clean", SHOP);
    for bytes in [
        windows.clone().into_bytes(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        format!("# a comment\n---\n{other}---\n---\n\u{feff}{SHOP}---\n").into_bytes(),
        format!("{:#}", as_json(SHOP)).replace("  ", "\t").into_bytes(),
        format!("{}\n{}", as_json(other), as_json(SHOP)).into_bytes(),
        list.to_string().into_bytes(),
        serde_saphyr::to_string(&list).unwrap().into_bytes(),
        list["items"].to_string().into_bytes(),
    ] {
        desk.write("file", bytes).run("terrace validate file").says(0, "1 object checked");
        assert_eq!(desk.run("terrace preview clean - -o json < file").json()["changed"], false);
    }
    desk.write("file", b"a: b\nc: caf\xe9\n").run("terrace validate file").says(1, "line 2 is neither UTF-8");
    for unmarked in [utf16(SHOP, u16::to_le_bytes), utf16(SHOP, u16::to_be_bytes), utf16("é: a", u16::to_le_bytes)] {
        let cause = "line 1 is neither UTF-8 nor UTF-16 with a byte order mark";
        desk.write("file", unmarked).run("terrace validate file").says(1, cause);
    }
    desk.write("file", "{\n\"a\": [1,\n").run("terrace validate file").says(1, "line 3");
    desk.write("file", "just text\n").run("terrace validate file").says(1, "expected an object");
}

#[test]
fn a_preview_gives_the_direction_and_the_jobs() {
    let desk = Desk::new();
    desk.write("none", "").write("1", SHOP).write("2", SHOP.replace("shop:1", "shop:2").replace("revert", "revert-2"));
    desk.write("scaled", SHOP.replace("replicas: 2", "replicas: 3"));
    let job = |phase, name, image| json!({"phase": phase, "name": name, "image": image});
    for (files, direction, jobs) in [
        ("none 1", "Install", json!([job("preInstall", "create", "shop:1")])),
        ("1 2", "Upgrade", json!([job("preUpgrade", "back-up", "shop:2"), job("preUpgrade", "migrate", "shop:2")])),
        ("2 1", "Downgrade", json!([job("postDowngrade", "revert-2", "shop:2")])),
        ("1 scaled", "Update", json!([])),
    ] {
        let preview = desk.run(&format!("terrace preview {files} -o json")).json();
        assert_eq!((&preview["direction"], &preview["jobs"]), (&json!(direction), &jobs), "{files}");
    }
    desk.run("terrace preview 1 scaled").says(0, "Changes Deployment web.");
    desk.write("denied", format!("{SHOP}  downgrade: Deny\n"))
        .run("terrace preview 2 denied --exit-code")
        .says(1, "is Deny");
    desk.write("moved", SHOP.replace("app: web", "app: b"))
        .run("terrace preview 1 moved")
        .says(1, "moved:16: spec.resources[0].spec.selector");
    desk.run("terrace preview examples/hello.yaml 1").says(1, "examples/hello.yaml has no Release");
    desk.run("terrace preview none examples/preview.yaml").says(0, "Install of web");
    desk.write("both", format!("{SHOP}---\n{}", SHOP.replace("name: shop", "name: b")));
    desk.write("b", SHOP.replace("name: shop", "name: b"))
        .run("terrace preview 1 b")
        .says(1, "two Releases, shop and b");
    desk.run("terrace preview 1 both").says(1, "several Releases: shop, b");
    desk.run("terrace preview 1 both --name shop").says(0, "stays as it is");
}

#[test]
fn a_policy_is_tried_on_a_plan() {
    let desk = Desk::new();
    let check = |flags: &str| desk.run(&format!("terrace check-plan tests/plans/tofu-replace/plan.json {flags}"));
    let status = check("-o json").json();
    assert_eq!((&status["add"], &status["destroy"], &status["verdict"]), (&json!(1), &json!(1), &json!("Ask")));
    assert_eq!(status["destructive"], json!([{"address": "terraform_data.a", "action": "replace"}]));
    check("--exit-code").says(3, "replace terraform_data.a");
    let stack = |rule: &str| {
        format!("apiVersion: terrace.dev/v1alpha1\nkind: Stack\nspec:\n  policy:\n    rules:\n    - {rule}\n")
    };
    desk.write("stack", stack("{types: [terraform_*], then: Deny}"));
    check("--stack stack --exit-code").says(1, "Deny, by spec.policy.rules[0]");
    desk.write("stack", stack("{actions: [replace], then: Allow}"));
    check("--stack stack --exit-code").says(0, "Allow");
    desk.write("stack", stack("{action: [create], then: Allow}"));
    check("--stack stack").says(1, "stack:6: spec.policy.rules[0].action: unknown field");

    desk.run("terrace check-plan tests/plans/terraform-errored/plan.json").says(1, "the plan failed");
    for state in [r#"{"format_version": "1.0"}"#, r#"{"format_version": "1.0", "values": {}}"#] {
        desk.write("state", state).run("terrace check-plan state").says(1, "a state, not a plan");
    }
    desk.run("terrace check-plan - -o yaml < tests/plans/tofu-no-changes/plan.json").says(0, "verdict: Allow");
}

#[test]
fn health_is_listed_for_any_objects_and_their_text_cannot_steer_the_terminal() {
    let desk = Desk::new();
    let stalled = json!({"conditions": [{"type": "Stalled", "status": "True", "message": "no \u{1b}[2J\u{9b}room"}]});
    let objects = json!([
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a\u{1b}]0;b\u{7}\u{9b}"}},
        {"apiVersion": "example.com/v1", "kind": "Queue", "status": stalled},
    ]);
    let rows = desk.write("file", objects.to_string()).run("terrace health file -o json").json();
    assert_eq!(
        rows[0],
        json!({"kind": "ConfigMap", "name": objects[0]["metadata"]["name"], "health": "Healthy", "message": ""})
    );
    assert_eq!(rows[1]["health"], "Failed");
    desk.run("terrace health file --exit-code").says(1, "room");
    desk.run("terrace health /dev/null --exit-code").says(1, "there are no objects");
    desk.run("terrace health file -o yaml").says(0, "health: Failed");
    desk.write("file", "kind: Pod\n").run("terrace health file").says(1, "file:1: missing field `apiVersion`");

    let request: Value =
        serde_json::from_str(&desk.read("fixtures/release/captured-crash-looping/request.json")).unwrap();
    let of =
        |section: &str, kind: &str| request[section][kind].as_object().unwrap().values().cloned().collect::<Vec<_>>();
    desk.write("file", json!([of("children", "Deployment.apps/v1"), of("related", "Pod.v1")]).to_string());
    let rows = desk.run("terrace health file -o json").json();
    assert!(rows[0]["message"].as_str().unwrap().contains("exit code"), "{rows}");
}

#[test]
fn a_workloads_wait_is_explained_by_its_own_pods_only() {
    let workload = |namespace: &str, selector: Value| {
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": namespace},
            "spec": {"selector": selector, "template": {}}, "status": {"replicas": 1, "updatedReplicas": 1}})
    };
    let pod = |namespace: &str, name: &str, app: &str| {
        let waiting = json!({"name": "main", "state": {"waiting": {"reason": "ImagePullBackOff"}}});
        json!({"apiVersion": "v1", "kind": "Pod", "status": {"phase": "Pending", "containerStatuses": [waiting]},
            "metadata": {"name": name, "namespace": namespace, "labels": {"app": app}}})
    };
    let listed = json!({"matchExpressions": [{"key": "app", "operator": "In", "values": ["web", "www"]}]});
    let objects = json!([
        workload("a", json!({"matchLabels": {"app": "web"}})),
        workload("b", listed.clone()),
        workload("c", listed),
        [pod("b", "fourth", "web"), pod("a", "second", "web"), pod("b", "first", "www"), pod("a", "other", "db")],
    ]);
    let rows = Desk::new().write("file", objects.to_string()).run("terrace health file -o json").json();
    let named =
        |row: usize| rows[row]["message"].as_str().unwrap().split("Pod ").nth(1).and_then(|it| it.split(' ').next());
    assert_eq!([0, 1, 2].map(named), [Some("second"), Some("first"), None], "{rows}");
}
