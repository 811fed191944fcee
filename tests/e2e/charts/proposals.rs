//! A Proposal shows what a Release would do with another chart, which gets nothing that is not its own.

use super::{
    config_map, deployed_as,
    following::{followed, link, metadata, push},
    space, terrace_with,
};
use crate::support::{manifests::parent, *};

/// Adds a commit to a pull request, and returns its Proposal's status once that is in `state`.
#[track_caller]
fn propose(space: &Space, files: &[(&str, &str)], state: &str) -> Status {
    let merge = json!({"repository": "infra", "base": "main", "head": git::commit_to(&space.name, "next", files)});
    space.apply(parent("Proposal", "next", json!({"release": "shop", "merge": merge})));
    Proposal(space).is(state)
}

fn text_of(space: &Space, status: &Status) -> String {
    let name = status["plan"]["secret"].as_str().unwrap();
    assert_eq!(space.get("secrets", name).unwrap()["metadata"]["annotations"]["terrace.dev/plan"], status.plan_id());
    space.secret_values(name)["plan.txt"].as_str().unwrap().into()
}

/// The version of each object that the Proposal has not made.
fn versions(space: &Space) -> Vec<String> {
    let objects = ["secrets", "configmaps", "services"].into_iter().flat_map(|resource| space.list(resource));
    let others = objects.filter(|object| object["metadata"]["labels"]["terrace.dev/proposal"].is_null());
    others.map(|it| format!("{} {}", it["metadata"]["name"], it["metadata"]["resourceVersion"])).collect()
}

const CHECKSUM: &str = r#"
{{- $kept := dig "data" "kept" "" (lookup "v1" "Secret" .Release.Namespace "database") }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: sums}, data: {kept: "{{ sha256sum $kept }}"}}"#;

#[test]
#[ignore = "needs the test cluster"]
fn a_pull_request_shows_its_diff_and_its_migrations_and_changes_nothing() {
    let space = space("chart-proposal");
    let release = space.release("shop", with(followed(&space), json!({"downgrade": "Deny"})));
    deployed_as(&release, 1);
    push(&space, &[("charts/shop/templates/sums.yaml", CHECKSUM)]);
    deployed_as(&release, 2);
    until_true("the runner to leave", || space.list("jobs").iter().all(|job| job["status"]["active"].is_null()));
    let before = versions(&space);

    let idle = propose(&space, &[("README.md", "Nothing of the chart's.")], "Planned").saying("No changes.");
    assert_eq!((&idle["plan"]["id"], &idle["jobs"]), (&Value::Null, &Value::Null));

    let upgrade = [
        ("production.yaml", "{tag: 1.1.0, settings: {colour: blue}}"),
        ("charts/common/templates/map.yaml", &config_map("renamed").to_string()),
    ];
    let planned = propose(&space, &upgrade, "Planned").saying("(1 to add, 3 to change, 1 to destroy) would be allowed");
    let jobs = ["pre-upgrade/save (localhost/busybox:1.1.0)", "pre-upgrade/migrate (localhost/busybox:1.1.0)"];
    assert_eq!(planned["jobs"], json!(jobs));
    assert_eq!(planned["plan"]["destructive"], json!([{"address": "ConfigMap common", "action": "delete"}]));
    let warnings = planned["plan"]["warnings"].as_array().unwrap();
    assert!(
        warnings.len() == 1 && warnings[0].as_str().unwrap().ends_with("not compared: ConfigMap sums (data.kept)."),
        "{warnings:?}"
    );
    let text = text_of(&space, &planned);
    assert!(text.contains(r#"[web].image: "localhost/busybox:1.0.0" becomes "localhost/busybox:1.1.0""#), "{text}");
    assert!(!text.contains("Secret") && !text.contains("sums"), "{text}");
    let (is_done, said) = terrace_with(&space, "plan release/shop --ref next", "");
    assert!(is_done && said.contains(&text) && said.contains(planned.plan_id()), "{said}");

    let lower = propose(&space, &[("charts/shop/Chart.yaml", &metadata("0.9.0", "../common"))], "Planned");
    assert_eq!((&lower["plan"]["heldBy"], &lower["jobs"]), (&json!("spec.downgrade"), &Value::Null));
    assert_eq!(versions(&space), before);

    // The merge, after which the same pull request has nothing left to change.
    propose(&space, &[("charts/shop/Chart.yaml", &metadata("1.1.0", "../common"))], "Planned").saying("allowed");
    push(&space, &[("charts/shop/NOTES.md", "Merged.")]);
    deployed_as(&release, 3);
    assert_eq!(space.log()[space.log().len() - 2..], ["save 1.1.0", "migrate 1.1.0"]);
    Proposal(&space).until("a plan against the new revision", |it| it.message() == "No changes.");
}

const PRYING: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: common}
data:
  key: value
  foreign: "{{ len (lookup "v1" "Secret" .Release.Namespace "https") }}"
  listed: "{{ range (lookup "v1" "Secret" .Release.Namespace "").items }}{{ .metadata.name }};{{ end }}"
  own: {{ (lookup "v1" "Secret" .Release.Namespace "database").data.kept | b64dec | trunc 7 }}
  given: {{ .Values.global.token }}
"#;

#[test]
#[ignore = "needs the test cluster"]
fn a_proposed_chart_gets_and_shows_nothing_that_is_not_its_own() {
    const GIVEN: &str = "a-token-4711";
    let space = space("chart-prying");
    space.secret("values", json!({"token": GIVEN}));
    space.config_map("foreign", json!({"note": "someone else's words"}));
    let token = |path: &str| json!({"secret": {"name": "values", "key": "token", "path": path}});
    let values = json!({"chart": {"valuesFrom": [{"file": "production.yaml"}, token("token"), token("global.token")]}});
    git::commit(&space.name, &[("README.md", "")]);
    let spec = with(with(followed(&space), values), json!({"chart": {"crds": "Update"}}));
    push(&space, &[("production.yaml", "makesUp: true")]);
    deployed_as(&space.release("shop", spec), 1);

    let foreign = config_map("foreign").to_string();
    let files = [("charts/common/templates/map.yaml", PRYING), ("charts/shop/crds/map.yaml", &foreign)];
    let planned = propose(&space, &files, "Planned");
    let text = text_of(&space, &planned);
    for shown in [r#"foreign: added, as "0""#, r#""database;master-key;""#, r#""standin""#, r#"given: added, as "***""#]
    {
        assert!(text.contains(shown), "{shown} in {text}");
    }
    assert_eq!(planned["plan"]["destructive"], json!([{"address": "Secret database/madeUp", "action": "replace"}]));
    let warnings = planned["plan"]["warnings"].to_string();
    assert!(warnings.contains("all secrets, secrets/https") && warnings.contains("ConfigMap foreign"), "{warnings}");

    let denied = propose(&space, &[("charts/shop/templates/foreign.yaml", &foreign)], "Planned").saying("denied");
    let refusal = text_of(&space, &denied);
    assert!(refusal.contains("Refused: ConfigMap foreign was made by someone else"), "{refusal}");

    let failed =
        propose(&space, &[("charts/shop/templates/foreign.yaml", "{{ fail .Values.token }}")], "Failed").saying("***");
    until_true("its Job to end", || space.list("jobs").iter().all(|job| job["status"]["active"].is_null()));
    let logs = space.kubectl(&["logs", "--selector", "terrace.dev/proposal", "--all-containers", "--tail", "-1"]);
    let kept = space.secret_values("database")["kept"].as_str().unwrap().to_string();
    for hidden in [GIVEN, &kept, "someone else's words", git::served("password").trim()] {
        assert!(
            [&text, &refusal, &warnings, &logs, failed.message()].iter().all(|said| !said.contains(hidden)),
            "{hidden}"
        );
    }

    let outside = [("charts/shop/Chart.yaml", &*metadata("1.0.0", "../../.."))];
    propose(&space, &outside, "Failed").saying("charts/shop/../../.. leads out of the sources");
    link(&space, "charts/shop/outside", "../../../gitconfig");
    propose(&space, &[], "Failed").saying("charts/shop/outside leads out of the sources");
}
