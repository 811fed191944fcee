//! `render`, and what `validate` says about a chart.

use serde_json::{Value, json};

use crate::{Desk, Ran, import::names, programs::Program};

const TEMPLATE: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata: {{ toJson .Values }}\n";

fn release(spec: &Value) -> Value {
    json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Release", "metadata": {"name": "shop"}, "spec": spec})
}

/// A Release of a chart that has `template`, with `more` in `spec.chart`.
fn of_chart(template: &str, more: &Value) -> Value {
    let files = json!({"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "templates/map.yaml": template});
    let mut chart = more.clone();
    chart["sources"] = json!([{"files": files}]);
    release(&json!({"chart": chart}))
}

fn render(helm: &Program, objects: &[Value]) -> Ran {
    let folder = helm.0.parent().unwrap().display();
    Desk::new()
        .write("file", json!(objects).to_string())
        .run(&format!("PATH=$PATH:{folder} terrace render file -o json"))
}

#[test]
fn values_come_from_the_objects_beside_the_release_and_absent_ones_are_named() {
    let Some(helm) = Program::helm() else { return };
    let from = json!([{"configMap": {"name": "base"}}, {"secret": {"name": "elsewhere"}}]);
    let release = of_chart(TEMPLATE, &json!({"valuesFrom": from, "values": {"size": "large"}}));
    for text in [
        "size: small\ncolour: grün\n",
        "\u{feff}# A remark\r\nsize: small\r\ncolour: grün",
        "colour: 'grün'# As only Helm reads it",
    ] {
        let base = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "base"}, "data": {"values.yaml": text}});
        let rendered =
            render(&helm, &[release.clone(), base]).says(0, "values from Secret elsewhere are left out").json();
        assert_eq!(rendered["items"][0]["data"], json!({"colour": "grün", "size": "large"}));
    }
}

#[test]
fn secret_values_that_cannot_be_read_are_named_by_line_and_not_quoted() {
    let Some(helm) = Program::helm() else { return };
    let release = of_chart(TEMPLATE, &json!({"valuesFrom": [{"secret": {"name": "login"}}]}));
    let text = "user: me\npassword: hunter2: x\n";
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"values.yaml": text}});
    let ran =
        render(&helm, &[release, secret]).says(1, "the key values.yaml of Secret login is not valid YAML, at line 2");
    assert!(!ran.err.contains("hunter2"), "{}", ran.err);
}

#[test]
fn a_manifest_is_read_as_helm_reads_it() {
    let Some(helm) = Program::helm() else { return };
    for (written, read) in [
        (r#""it\'s""#, json!("it's")),
        (r##""x"# a remark"##, json!("x")),
        ("[-, -x]", json!(["-", "-x"])),
        ("1234e567", json!("1234e567")),
        ("1e+06", json!(1_000_000)),
        ("0.5", json!(0.5)),
        ("0644", json!(420)),
        ("on", json!(true)),
    ] {
        let template = format!("apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: one\nspec: {written}\n");
        assert_eq!(render(&helm, &[of_chart(&template, &json!({}))]).json()["items"][0]["spec"], read, "{written}");
    }
}

#[test]
fn a_bad_template_gives_helms_own_error_and_a_missing_helm_is_named() {
    let release = of_chart("{{ .Values.no.such }}", &json!({}));
    Desk::new()
        .write("file", release.to_string())
        .run("PATH=${PATH%%:*} terrace render file")
        .says(1, "There is no `helm` on the PATH");
    let Some(helm) = Program::helm() else { return };
    render(&helm, &[release]).says(1, "shop/templates/map.yaml:1");
}

#[test]
fn plain_resources_are_rendered_with_their_image_and_their_hooks() {
    let rendered = Desk::new().run("terrace render examples/shop.yaml -o json").json();
    let is_job = |item: &&Value| item["kind"] == "Job";
    let jobs: Value = rendered["items"].as_array().unwrap().iter().filter(is_job).cloned().collect();
    assert!(names(&jobs).contains(&"migrate"), "{jobs}");
}

#[test]
fn a_mistake_in_a_chart_is_named_by_its_field() {
    let repository = "https://charts.example.com";
    for (spec, words) in [
        (
            json!({"chart": {"repository": repository, "name": "shop", "verison": "1"}}),
            "spec.chart.verison: unknown field",
        ),
        (json!({"chart": {"repository": repository, "name": "shop", "version": 1.1}}), "spec.chart.version"),
        (
            json!({"chart": {"repository": "charts.example.com", "name": "shop"}}),
            "spec.chart.repository: expected a URL",
        ),
        (json!({"chart": {"repository": "https://me:secret@example.com", "name": "shop"}}), "spec.chart.repository"),
        (json!({"chart": {"repository": repository, "name": "--post-renderer=x"}}), "spec.chart.name"),
        (json!({"chart": {"repository": repository}}), "spec.chart.name: missing"),
        (json!({"chart": {"repository": repository, "name": "shop", "valuesFrom": [{}]}}), "spec.chart.valuesFrom[0]"),
        (json!({"image": "shop:1", "runner": {"serviceAccount": "a"}}), "spec.runner.serviceAccount: unknown field"),
    ] {
        Desk::new().write("file", release(&spec).to_string()).run("terrace validate file").says(1, words);
    }
}
