//! Edits of `spec.resources`, and what protects the objects that it lists.

use crate::support::{manifests::*, modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn entries_go_only_when_a_valid_spec_drops_them() {
    let space = Space::without_namespace("entries");
    let stack = |name: &str| space.stack_manifest(name, with(inline(LOGGING), json!({"vars": {"name": name}})));
    let settings = config_map("settings", json!({"colour": "red"}));
    let web = parent("Release", "web", json!({"image": V1, "resources": [deployment("web", idle())]}));
    let environment = space.environment(json!({"resources": [settings, stack("kept"), stack("spare"), web]}));
    environment.is("Available");
    let (mut intact, processes) = (environment.intact(), space.processes_of("web"));
    assert_eq!(intact.len(), 7);

    // This silences the policies for namespaces that hold Stacks, but not the Environment's.
    kubectl(&["annotate", "namespace", "entries", "terrace.dev/allow-deletion=true"]);
    for child in &intact {
        let refusal = space.try_kubectl(&["delete", child, "--wait=false"], "").unwrap_err();
        assert!(refusal.contains(r#"the Environment "entries" holds it"#), "{refusal}");
        assert_eq!(refusal.contains("terrace.dev/allow-deletion=true"), child != "Namespace/entries", "{refusal}");
    }
    let uid = space.uid("configmaps", "settings");
    space.kubectl(&["annotate", "configmap", "settings", "terrace.dev/allow-deletion=true"]);
    space.kubectl(&["delete", "configmap", "settings", "--wait=false"]);
    until_true("a new ConfigMap", || {
        space.get("configmaps", "settings").is_some_and(|it| it["metadata"]["uid"] != uid)
    });

    let bad = with(stack("kept"), json!({"spec": {"path": ".."}}));
    environment.apply(json!({"resources": [settings, bad]})).says("InvalidSpec", "spec.resources[1].spec.path");
    linger();
    assert_eq!((&environment.intact(), space.log().len()), (&intact, 2));

    // The Pods of a Release that stays do not hold the destroy back.
    environment.apply(json!({"resources": [settings, stack("kept"), web]})).is("Available").saying("with 1 Stack and");
    intact.retain(|child| child != "Stack/spare");
    assert_eq!((&environment.intact(), &space.log()[2..]), (&intact, &["destroy spare".to_string()][..]));

    environment.delete("orphan").is_gone();
    linger();
    for child in &intact {
        let metadata = "jsonpath={.metadata.ownerReferences}{.metadata.deletionTimestamp}";
        assert_eq!(space.kubectl(&["get", child, "--output", metadata]), "", "{child}");
    }
    assert_eq!((space.processes_of("web"), space.log().len()), (processes, 3));
    Stack::existing(&space, "kept").is("Applied");
    space.kubectl(&["delete", "configmap", "settings"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn lists_keep_their_order_and_nothing_runs_while_they_are_replaced() {
    let space = Space::without_namespace("reordered");
    let module = r#"
        variable "rules" { default = [] }
        output "order" { value = join(" ", [for rule in var.rules : rule.name]) }"#;
    let spec = |rules: &[&str], image: &str, hooks: &[&str]| {
        let rules: Value = rules.iter().map(|name| json!({"name": name})).collect();
        let stack = json!({"vars": {"rules": rules}, "runner": {"prepare": ["sh", "-c", "echo run >> /world/runs"]}});
        let hooks: Value = hooks.iter().map(|name| logging_hook(&space, name)).collect();
        let release = json!({"image": image, "hooks": {"preUpgrade": hooks}, "resources": [deployment("web", idle())]});
        let stack = space.stack_manifest("firewall", with(inline(module), stack));
        json!({"resources": [stack, parent("Release", "web", release)]})
    };
    let environment = space.environment(spec(&["allow", "deny"], V1, &["migrate"]));
    environment.is("Available");
    let (stack, release) = (Stack::existing(&space, "firewall"), Release::existing(&space, "web"));
    assert_eq!(stack.outputs()["order"], "allow deny");

    environment.apply(spec(&["log", "deny", "allow"], V2, &["backup", "migrate"])).is("Available");
    assert_eq!(stack.outputs()["order"], "log deny allow");
    assert_eq!(std::fs::read_to_string(space.world("runs")).unwrap(), "run\nrun\n");
    assert_eq!(space.log(), ["backup Upgrade 1.0.0>2.0.0", "migrate Upgrade 1.0.0>2.0.0"]);
    assert_eq!(release.history(), ["2.0.0 Upgrade Deployed", "1.0.0 Install Deployed"]);
    for member in [stack.object(), release.object()] {
        assert_ne!(member.unwrap()["spec"]["suspend"], true);
    }
}
