//! The alert rules, and the metrics that kube-state-metrics makes for them.

use std::{collections::BTreeMap, env, fs};

use serde_json::{Value, json};

use crate::{
    chart::index,
    goldens::{self, holds},
    programs::{Program, Scratch, documents, items, project, read, text},
};

const RULES: &str = "manifests/monitoring/alerts.yaml";
const METRICS: &str = "manifests/monitoring/kube-state-metrics.yaml";

/// kube-state-metrics passes over a path that leads nowhere, and a field that it does not know. Here both fail.
fn follow<'a>(start: &'a Value, path: &Value) -> &'a Value {
    items(path).iter().fold(start, |value, key| value.get(text(key)).unwrap_or_else(|| panic!("no {path} in {start}")))
}

fn only<'a>(value: &'a Value, known: &[&str]) -> &'a Value {
    assert!(value.as_object().unwrap().keys().all(|key| known.contains(&key.as_str())), "not only {known:?}: {value}");
    value
}

fn labels(start: &Value, paths: &Value) -> Vec<String> {
    paths.as_object().into_iter().flatten().map(|(name, path)| format!("{name}={}", follow(start, path))).collect()
}

/// The series that kube-state-metrics makes of an object, with their values.
fn series(configuration: &Value, object: &Value) -> Vec<(String, i64)> {
    let (group, version) = text(&object["apiVersion"]).split_once('/').unwrap();
    let kind = json!({"group": group, "version": version, "kind": object["kind"]});
    let resource = items(&configuration["spec"]["resources"]).iter().find(|it| it["groupVersionKind"] == kind).unwrap();
    only(resource, &["groupVersionKind", "metricNamePrefix", "labelsFromPath", "metrics"]);
    let mut series = Vec::new();
    for metric in items(&resource["metrics"]) {
        assert_eq!(only(metric, &["name", "help", "each"])["each"]["type"], "Gauge");
        let gauge = only(&metric["each"]["gauge"], &["path", "valueFrom", "labelsFromPath"]);
        let found = follow(object, &gauge["path"]);
        for item in found.as_array().map_or(std::slice::from_ref(found), Vec::as_slice) {
            let value = match gauge.get("valueFrom").map_or(item, |path| follow(item, path)) {
                word if word == "True" => 1,
                word if word == "False" || word == "Unknown" => 0,
                number => number.as_i64().unwrap(),
            };
            let labels = [labels(object, &resource["labelsFromPath"]), labels(item, &gauge["labelsFromPath"])].concat();
            let name = format!("{}_{}", text(&resource["metricNamePrefix"]), text(&metric["name"]));
            series.push((format!("{name}{{{}}}", labels.join(",")), value));
        }
    }
    series
}

/// A Proposal that fails is its author's business, and must page nobody.
fn watched() -> Vec<Value> {
    goldens::all().into_iter().filter(|object| object["kind"] != "Proposal").collect()
}

#[test]
fn each_path_exists_in_each_golden_status() {
    let configuration = &documents(&read(METRICS))[0];
    for object in watched() {
        let expected = items(&object["status"]["conditions"]).len() + 2;
        let distinct: BTreeMap<_, _> = series(configuration, &object).into_iter().collect();
        assert_eq!(distinct.len(), expected, "{}", goldens::name(&object));
    }
}

#[test]
fn the_rules_are_valid_and_fire_on_time() {
    let Some(promtool) = Program::promtool() else { return };
    promtool.run(&["check", "rules", RULES]);
    promtool.run(&["test", "rules", "tests/packaging/alerts.yaml"]);
}

#[test]
fn each_golden_status_raises_its_alerts_and_no_other() {
    let Some(promtool) = Program::promtool() else { return };
    let configuration = &documents(&read(METRICS))[0];
    let (mut input, mut expected) = (Vec::new(), Vec::new());
    for mut object in watched() {
        let is_edited = object["metadata"]["name"] == "new";
        if is_edited {
            object["metadata"]["generation"] = json!(99);
        }
        let awaits_approval = goldens::reason(&object) == "AwaitingApproval";
        for (alert, fires) in [
            ("TerraceStalled", holds(&object, "Stalled") && !awaits_approval),
            ("TerraceAwaitingApproval", awaits_approval),
            ("TerraceDrifted", holds(&object, "Drifted")),
            ("TerraceWaitingLong", holds(&object, "Reconciling")),
            ("TerraceRepositoryBehind", object["kind"] == "Repository" && holds(&object, "Reconciling")),
            ("TerraceNotSynced", is_edited),
        ] {
            let labels =
                format!(r#"{{alertname="{alert}",kind={},name={}}}"#, object["kind"], object["metadata"]["name"]);
            expected.extend(fires.then(|| json!({"labels": labels, "value": 1})));
        }
        let all = series(configuration, &object).into_iter();
        input.extend(all.map(|(series, value)| json!({"series": series, "values": format!("{value}+0x3")})));
    }
    let query = r#"count by (alertname, kind, name) (ALERTS{alertstate="firing"})"#;
    let test = json!({
        "rule_files": [project(RULES)],
        "evaluation_interval": "1h",
        "tests": [{
            "interval": "1h",
            "input_series": input,
            "promql_expr_test": [{"expr": query, "eval_time": "3h", "exp_samples": expected}],
        }],
    });
    promtool.run(&["test", "rules", &Scratch::new().write("test.yaml", &test.to_string())]);
}

#[test]
fn the_docs_list_each_alert_with_its_wait() {
    let page = read("docs/gitops.md");
    let rows = page.lines().filter(|line| line.starts_with("| `Terrace"));
    let listed: Vec<_> = rows.map(|row| row.split('|').map(str::trim).collect::<Vec<_>>()).collect();
    let file = &documents(&read(RULES))[0];
    assert_eq!(
        listed.iter().map(|cells| (cells[1].trim_matches('`'), cells[3])).collect::<Vec<_>>(),
        items(&file["groups"][0]["rules"]).iter().map(|it| (text(&it["alert"]), text(&it["for"]))).collect::<Vec<_>>()
    );
}

/// Prometheus refuses a rule file with an `apiVersion`, and kustomize cannot make an object from one without.
#[test]
fn the_operators_rule_is_the_rule_file() {
    let path = "manifests/monitoring/operator/rule.yaml";
    let head = "\
# Generated from ../alerts.yaml. `UPDATE=1 cargo test --test packaging` renews it.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: terrace
  labels:
    app.kubernetes.io/name: terrace
spec:
";
    let rules = read(RULES);
    let lines = rules.split_inclusive('\n').filter(|line| !line.trim_start().starts_with('#'));
    let expected = lines.fold(String::from(head), |file, line| file + "  " + line);
    if env::var_os("UPDATE").is_some() {
        fs::write(project(path), &expected).unwrap();
    }
    assert_eq!(read(path), expected, "`UPDATE=1 cargo test --test packaging` renews {path}");
    let Some(kustomize) = Program::kustomize() else { return };
    let built = documents(&kustomize.run(&["build", "manifests/monitoring/operator"]));
    assert_eq!(built[0]["spec"], documents(&rules)[0]);
}

#[test]
fn the_config_maps_hold_the_files_and_the_role_covers_their_kinds() {
    let Some(kustomize) = Program::kustomize() else { return };
    let built = index(documents(&kustomize.run(&["build", "manifests/monitoring"])));
    assert_eq!(built["ConfigMap/terrace-alerts"]["data"], json!({"alerts.yaml": read(RULES)}));
    assert_eq!(
        built["ConfigMap/terrace-kube-state-metrics"]["data"],
        json!({"kube-state-metrics.yaml": read(METRICS)})
    );
    let resources = ["environments", "releases", "repositories", "stacks"];
    let rule = json!({"apiGroups": ["terrace.dev"], "resources": resources, "verbs": ["list", "watch"]});
    assert!(items(&built["ClusterRole/terrace-kube-state-metrics"]["rules"]).contains(&rule));
}
