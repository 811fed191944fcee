//! The configuration as `terrace notify --check` reads it, and the routes that it gives.

use std::{fs, process::Command};

use serde_json::json;
use terrace_notifier::decide::notice::Topic;

use crate::objects::{config, object, sighting};

const RECEIVER: &str = "receivers:\n- {name: ops, format: Slack}\n";

fn check(content: impl AsRef<[u8]>) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("config.yaml"), content).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_terrace"));
    let ran = command.args(["notify", "--check", "--config", "config.yaml"]).current_dir(&folder).output().unwrap();
    let [out, err] = [ran.stdout, ran.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if ran.status.success() { Ok(out) } else { Err(err) }
}

#[test]
fn the_documented_and_the_shipped_configurations_are_read_however_they_are_saved() {
    let read = |file: &str| fs::read_to_string(format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    assert!(check(read("manifests/notifier/config.yaml")).unwrap().contains("events: true"));
    let page = read("docs/notifications.md");
    let mut blocks = page.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let example = blocks.find(|block| block.contains("matchLabels")).unwrap();
    let understood = check(example).unwrap();
    assert!(understood.contains("format: CloudEvents"), "{understood}");
    let windows = format!("\u{feff}{}", example.replace('\n', "\r\n"));
    let utf_16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(check(utf_16).unwrap(), understood);
    assert_eq!(check(&understood).unwrap(), understood);
}

#[test]
fn a_mistake_is_named_with_its_line_and_never_its_value() {
    let route = |fields: &str| format!("{RECEIVER}routes:\n- {{to: [ops], {fields}}}");
    let expression = |fields: &str| route(&format!("selector: {{matchExpressions: [{{{fields}}}]}}"));
    for (content, complaint) in [
        (String::new(), "config.yaml: expected one document with `receivers` and `routes`, found 0"),
        ("recievers: []".into(), "config.yaml:1: recievers: unknown field"),
        ("cluster: <!here>".into(), "cluster: expected at most 63"),
        ("receivers:\n- name: ops\n  url: https://hunter2".into(), ":3: receivers[0].url: a URL is a credential"),
        ("receivers: [{name: ops, format: hunter2}]".into(), "receivers[0].format: expected one of `Slack`"),
        ("receivers: [{name: 'https://hunter2', format: Slack}]".into(), "receivers[0].name: expected at most 63"),
        (RECEIVER.into(), ":2: receivers[0].name: no route names this receiver"),
        (route("").replace("routes", "- {name: ops, format: Teams}\nroutes"), ":3: receivers[1].name: an earlier"),
        (route("").replace("[ops]", "[ops, hunter2]"), ":4: routes[0].to[1]: no receiver has this name"),
        (route("").replace("[ops]", "[]"), "routes[0].to: name at least one"),
        (route("namespace: [prod]"), "routes[0].namespace: unknown field"),
        (route("namespaces: prod"), "routes[0].namespaces: expected a sequence"),
        (route("namespaces: []"), "routes[0].namespaces: it is empty"),
        (route("namespaces: null"), "routes[0].namespaces: it is empty"),
        (route("selector: {matchLabels: null}"), "routes[0].selector: it is empty"),
        (route("namespaces: ['a, b']"), "routes[0].namespaces[0]: expected a namespace's name"),
        (route("notices: [Failure]"), "routes[0].notices[0]: expected one of `Held`, `Failed`, `Drifted`, `Finished`"),
        (route("kinds: [Proposal]"), "routes[0].kinds: a Proposal gets Events, but no messages"),
        (route("selector: {team: shop}"), "routes[0].selector.team: unknown field"),
        (route("selector: {matchLabels: {team: a b}}"), "routes[0].selector.matchLabels: not a legal label"),
        (expression("operator: Exists"), "matchExpressions[0].key: expected a label's key"),
        (expression("key: a, operator: In"), "matchExpressions[0].values: this operator needs a value"),
        (expression("key: a, operator: Exists, values: [b]"), "matchExpressions[0].values: this operator takes none"),
        (expression("key: a, operator: Is"), "matchExpressions[0].operator: expected In, NotIn"),
    ] {
        let said = check(&content).unwrap_err();
        assert!(said.contains(complaint) && !said.contains("hunter2"), "{content}\n{said}");
    }
}

#[test]
fn a_notice_goes_to_each_receiver_of_each_route_whose_filters_it_passes() {
    let config = config(
        "receivers: [{name: all, format: Slack}, {name: prod, format: Teams}, {name: team, format: Discord}]
routes:
- to: [all]
- {to: [prod, all], namespaces: [prod, 'prod-*'], notices: [Held, Failed]}
- to: [team]
  kinds: [Release]
  selector: {matchLabels: {team: shop}, matchExpressions: [{key: quiet, operator: DoesNotExist}]}",
    );
    for (kind, namespace, labels, topic, expected) in [
        ("Stack", "prod", json!({}), Topic::Held, "all prod"),
        ("Stack", "prod-eu", json!({}), Topic::Failed, "all prod"),
        ("Stack", "production", json!({}), Topic::Failed, "all"),
        ("Stack", "prod", json!({"team": "shop"}), Topic::Finished, "all"),
        ("Release", "prod", json!({"team": "shop"}), Topic::Failed, "all prod team"),
        ("Release", "dev", json!({"team": "other"}), Topic::Drifted, "all"),
        ("Release", "dev", json!({"team": "shop", "quiet": ""}), Topic::Drifted, "all"),
        ("Environment", "prod", json!({}), Topic::Failed, "all prod"),
        ("Proposal", "prod", json!({}), Topic::Failed, ""),
    ] {
        let mut object = object(kind, "x", "", "", "");
        object["metadata"]["labels"] = labels.clone();
        object["metadata"]["namespace"] = json!((kind != "Environment").then_some(namespace));
        object["status"]["namespace"] = json!(if kind == "Environment" { namespace } else { "" });
        let receivers = config.route(&sighting(&object), topic).into_iter().collect::<Vec<_>>().join(" ");
        assert_eq!(receivers, expected, "{kind} {namespace} {labels} {topic}");
    }
}
