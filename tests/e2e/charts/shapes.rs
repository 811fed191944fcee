//! Shapes of public charts that Helm takes, although they are not quite right.

use super::*;
use crate::support::manifests::{idle, service, workload};

#[test]
#[ignore = "needs the test cluster"]
fn yaml_that_only_helm_reads_twins_and_objects_that_never_get_ready_are_taken() {
    let space = space("chart-shapes");
    let odd =
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: odd\ndata:\n  a: \"it\\'s\"# remark\n  commit: 1234e567\n";
    let mut long = as_hook(job(&space, "long", "true"), "pre-install,pre-upgrade");
    long["spec"]["activeDeadlineSeconds"] = "LIMIT".into();
    let files = json!({
        "values.yaml": "limit: 1000000",
        "templates/odd.yaml": odd,
        "templates/long.yaml": long.to_string().replace("\"LIMIT\"", " {{ .Values.limit }} "),
        "templates/twins.yaml": format!("{0}\n---\n{0}", config_map("twin")),
        "templates/gpu.yaml": workload("DaemonSet", "gpu", with(idle(), json!({"nodeSelector": {"gpu": "yes"}}))).to_string(),
        "templates/entry.yaml": with(service("entry"), json!({"spec": {"type": "LoadBalancer"}})).to_string(),
    });
    let release = space.release("shop", chart_of(files));
    release.says("RollingOut", "Service entry");
    let data = &space.get("configmaps", "odd").unwrap()["data"];
    assert_eq!(*data, json!({"a": "it's", "commit": "1234e567"}));

    let annotate = |name: &str| json!({"chart": {"annotate": [{"kind": "Service", "name": name, "annotations": {"terrace.dev/ready-when": "Exists"}}]}});
    release.edit(annotate("misspelt")).says("Failed", "spec.chart.annotate[0]: the chart has no Service misspelt");
    deployed_as(release.edit(annotate("entry")), 2);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_template_may_insist_on_the_charts_own_crd_and_a_hook_may_wait_for_its_kind() {
    const OWN: &str = "own.example.com";
    const LATE: &str = "late.example.com";
    let space = space("chart-late-kinds");
    make_cluster_admin(&space);
    let insists =
        format!(r#"{{{{ if not (.Capabilities.APIVersions.Has "{OWN}/v1") }}}}{{{{ fail "no CRD" }}}}{{{{ end }}}}"#);
    let files = json!({
        "crds/widgets.yaml": kinds::definition(OWN, 1).to_string(),
        "templates/insists.yaml": insists,
        "templates/map.yaml": config_map("first").to_string(),
        "templates/late.yaml": as_hook(kinds::widget(LATE, "field0"), "post-install").to_string(),
    });
    let release = space.release("shop", chart_of(files));
    release.says("RunningHook", "Widget one: the cluster has no kind Widget in late.example.com/v1");
    space.apply(kinds::definition(LATE, 1));
    deployed_as(&release, 1);
    assert!(space.kubectl(&["get", &format!("widgets.{LATE}"), "--output", "name"]).ends_with("/one\n"));
}

#[test]
#[ignore = "needs the test cluster"]
fn an_object_that_a_hook_will_make_room_for_can_skip_the_trial() {
    let space = space("chart-skips");
    let sealed = |value: &str| with(config_map("sealed"), json!({"immutable": true, "data": {"key": value}}));
    let release = space.release("shop", chart_with(json!([sealed("old")])));
    deployed_as(&release, 1);
    let waits = as_hook(
        job(&space, "makes-room", "touch /world/started; until [ -e /world/go ]; do sleep 1; done"),
        "pre-upgrade",
    );
    release.edit(values(json!({"all": [sealed("new"), waits]}))).says("Failed", "immutable");
    release.edit(json!({"chart": {"annotate": [{"kind": "ConfigMap", "annotations": {"terrace.dev/trial": "Skip"}}]}}));
    space.await_file("started");
    space.kubectl(&["delete", "configmap", "sealed"]);
    space.touch("go");
    deployed_as(&release, 2);
    assert_eq!(space.get("configmaps", "sealed").unwrap()["data"]["key"], "new");
}
