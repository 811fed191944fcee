//! A runner applies whatever Kubernetes accepts and its ServiceAccount may write.

use super::*;
use crate::support::manifests::claim;

/// A CRD with about `kib` KiB of descriptions.
pub(super) fn definition(group: &str, kib: usize) -> Value {
    let field = json!({"type": "string", "description": "word ".repeat(200)});
    let fields: Value = (0..kib).map(|number| (format!("field{number}"), field.clone())).collect();
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

pub(super) fn widget(group: &str, field: &str) -> Value {
    json!({"apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": {"name": "one"}, "spec": {field: "set"}})
}

fn web(init: &[&str], strategy: Value) -> Value {
    let container = |name: &&str| json!({"name": name, "image": "localhost/busybox", "command": ["true"]});
    let ports = json!([{"containerPort": 53, "protocol": "TCP"}, {"containerPort": 53, "protocol": "UDP"}]);
    let env = json!([{"name": "TWICE", "value": "first"}, {"name": "TWICE", "value": "last"}]);
    let main = json!({"name": "web", "image": "localhost/busybox", "command": ["sleep", "100000"], "ports": ports, "env": env});
    let pod = json!({"terminationGracePeriodSeconds": 0, "initContainers": init.iter().map(container).collect::<Value>(), "containers": [main]});
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": {"app": "web"}}, "strategy": strategy, "template": template}})
}

#[test]
#[ignore = "needs the test cluster"]
fn plain_resources_with_a_runner_may_be_of_any_kind_and_size() {
    const GROUP: &str = "plain.example.com";
    let space = space("runner-kinds");
    make_cluster_admin(&space);
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "literal"}, "stringData": {"password": "in-the-spec"}});
    let role =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": GROUP}});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "runner-kinds-too"}});
    let elsewhere = with(config_map("elsewhere"), json!({"metadata": {"namespace": "runner-kinds-too"}}));
    let kept = with(config_map("kept"), json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}));
    let resources = |kib: usize, field: &str, web: Value| json!({"resources": [widget(GROUP, field), elsewhere, web, definition(GROUP, kib), secret, role, namespace, kept, claim(&space, "data")]});
    let own = json!({"image": "localhost/busybox:1.0.0", "runner": {}});
    let release = space.release("shop", with(own.clone(), resources(470, "field0", web(&["a", "b"], json!({})))));
    deployed_as(&release, 1);
    assert!(!space.kubectl(&["get", "controllerrevisions", "--output", "yaml"]).contains("in-the-spec"));

    // The object needs a field that only the new CRD has.
    space.release("shop", with(own, resources(471, "field470", web(&["c", "b", "a"], json!({"type": "Recreate"})))));
    deployed_as(&release, 2);
    assert_eq!(
        space.kubectl(&["get", &format!("widgets.{GROUP}"), "one", "--output", "jsonpath={.spec}"]),
        r#"{"field470":"set"}"#
    );
    let live = space.kubectl(&[
        "get",
        "deployment",
        "web",
        "--output",
        "jsonpath={.spec.strategy} {..initContainers[*].name} {..ports[*].protocol} {..env[*].value}",
    ]);
    assert_eq!(live, r#"{"type":"Recreate"} c b a TCP UDP last"#);

    release.delete("background").is_gone();
    let left = space.kubectl(&[
        "get",
        "--ignore-not-found",
        "--output",
        "name",
        &format!("crd/widgets.{GROUP}"),
        &format!("clusterrole/{GROUP}"),
        &format!("widgets.{GROUP}/one"),
        "secret/literal",
        "configmap/kept",
        "pvc/data",
        "namespace/runner-kinds-too",
    ]);
    assert_eq!(
        left.lines().map(|line| line.rsplit('/').next().unwrap()).collect::<Vec<_>>(),
        [&format!("widgets.{GROUP}"), "kept", "data", "runner-kinds-too"]
    );
    assert!(read("/api/v1/namespaces/runner-kinds-too/configmaps/elsewhere").is_none());
}

#[test]
#[ignore = "needs the test cluster"]
fn a_key_that_leaves_string_data_goes_and_an_edit_of_one_is_put_back() {
    let space = space("chart-string-data");
    let secret = |entries: Value| json!([{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": entries}]);
    let release = space.release("shop", chart_with(secret(json!({"kept": "één", "old": "two"}))));
    deployed_as(&release, 1);
    deployed_as(release.edit(values(json!({"all": secret(json!({"kept": "één"}))}))), 2);
    assert_eq!(space.secret_values("login"), json!({"kept": "één"}));
    space.kubectl(&["patch", "secret", "login", "--patch", r#"{"stringData": {"kept": "edited"}}"#]);
    space.terrace(&["retry", "release/shop"]);
    until_true("the edit to be put back", || space.secret_values("login")["kept"] == "één");
}

#[test]
#[ignore = "needs the test cluster"]
fn the_crds_folder_comes_before_the_rendering_and_is_updated_only_if_asked() {
    const GROUP: &str = "chart.example.com";
    let space = space("chart-crds");
    make_cluster_admin(&space);
    let chart = |kib: usize, crds: &str| {
        let files = json!({
            "Chart.yaml": "{apiVersion: v2, name: widgets, version: 1.0.0, dependencies: [{name: unused, version: 1.0.0, condition: unused.enabled}]}",
            "values.yaml": "unused: {enabled: false}",
            "crds/widgets.yaml": definition(GROUP, kib).to_string(),
            "templates/widget.yaml": format!("{{{{ if .Capabilities.APIVersions.Has \"{GROUP}/v1/Widget\" }}}}{}{{{{ end }}}}", widget(GROUP, "field0").to_string().replace("}}", "} }")),
            "charts/unused/Chart.yaml": "{apiVersion: v2, name: unused, version: 1.0.0}",
            "charts/unused/crds/widgets.yaml": definition("unused.example.com", 1).to_string(),
        });
        json!({"chart": {"sources": [{"files": files}], "crds": crds}})
    };
    let fields = || {
        read(&format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.{GROUP}"))
            .unwrap()
            .to_string()
            .matches("\"field")
            .count()
    };
    let release = space.release("widgets", chart(1, "Create"));
    assert_eq!(deployed_as(&release, 1)["resources"][0]["kind"], "Widget");
    assert!(read("/apis/unused.example.com/v1").is_none());
    let at_first = fields();
    deployed_as(&space.release("widgets", chart(2, "Create")), 2);
    assert_eq!(fields(), at_first);
    deployed_as(&space.release("widgets", chart(2, "Update")), 3);
    assert!(fields() > at_first);
}
