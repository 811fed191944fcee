//! From a folder to a Stack, and back to nothing.

use super::{Terminal, save, terrace};
use crate::support::{modules::*, *};

const ROOT: &str = r#"
variable "names" { type = list(string) }
variable "auto" {}
variable "filed" {}
module "things" {
  source = "../../modules/things"
  names  = var.names
}
output "given" { value = [var.auto, var.filed, file("../../data/note")] }
output "long" { value = 12345678901234567890123 }
output "loud" { value = "a\u001b]0;title\u0007\u009b2Jb" }
output "nothing" { value = null }
output "password" {
  value     = "hunter2"
  sensitive = true
}
"#;

#[test]
#[ignore = "needs the test cluster"]
fn a_local_module_is_applied_changed_read_and_destroyed() {
    let space = &Space::with_world("cli-local");
    let local_state =
        json!({"version": 4, "lineage": "a", "serial": 1, "resources": [{"mode": "managed", "instances": [{}]}]});
    for (name, content) in [
        ("envs/prod/main.tf", ROOT),
        ("envs/prod/a.auto.tfvars", "auto = \"loaded\"\nfiled = \"weaker\""),
        ("envs/prod/.terraformignore", "broken.txt"),
        ("envs/prod/broken.txt", "\0"),
        ("envs/prod/old.tf", ""),
        ("envs/prod/terraform.tfstate", &local_state.to_string()),
        ("modules/things/main.tf", THINGS),
        ("data/note", "included"),
        ("prod.tfvars", "filed = \"$${text}\""),
    ] {
        save(space, name, content);
    }
    let apply = |more: &str| format!("apply stack/app envs/prod --include data {more}").trim_end().to_string();
    Terminal::open(space, &apply("")).asks("terraform.tfstate is left out").types("\n").ends(1, "");
    terrace(space, &apply("--var nmaes=1")).ends(1, "declares no such variable");
    assert_eq!(space.names("stacks").len(), 0);

    terrace(space, &apply(r#"--suspend --var names=["a","b"] --var-file prod.tfvars"#)).ends(0, "is created");
    let stack = Stack::existing(space, "app");
    let spec = || stack.object().unwrap()["spec"].take();
    let runner = json!({"volumes": space.volumes(), "volumeMounts": [{"name": "world", "mountPath": "/world"}]});
    stack.edit(json!({"runner": runner}));
    terrace(space, "resume app").ends(0, "is resumed");
    terrace(space, &apply("")).ends(0, "is unchanged").saying("Applied").saying("names, prod.tfvars");
    assert_eq!(space.things(), ["a", "b"]);

    let outputs = terrace(space, "outputs app -o json").json();
    assert_eq!(
        outputs["given"],
        json!({"sensitive": false, "type": "list", "value": ["loaded", "${text}", "included"]})
    );
    assert_eq!(outputs["password"], json!({"sensitive": true, "type": "string"}));
    assert_eq!(outputs["nothing"]["type"], "null");
    for line in ["outputs app", "outputs app -o yaml", "outputs app -o json", "outputs app loud -o yaml"] {
        let shown = terrace(space, line).ends(0, "title").stdout;
        assert!(!shown.contains("hunter2") && !shown.contains(['\u{1b}', '\u{7}', '\u{9b}']), "{shown:?}");
        assert!(line.contains("loud") || shown.contains("12345678901234567890123"), "{shown}");
    }
    terrace(space, "outputs app password --raw").ends(1, "--show-sensitive");
    assert_eq!(terrace(space, "outputs app password --raw --show-sensitive").stdout, "hunter2");
    assert_eq!(terrace(space, "outputs app loud --raw").stdout, "a\u{1b}]0;title\u{7}\u{9b}2Jb");
    Terminal::open(space, "outputs app loud --raw").ends(0, "a]0;title2Jb");
    terrace(space, "outputs app other").ends(1, "It has given, long");

    save(space, "envs/prod/.terraformignore", "broken.txt\nold.tf");
    let held = terrace(space, &apply(r#"--var names=["0","a"]"#)).ends(3, "--yes --plan plan-").stdout;
    assert!(held.find("will be destroyed").unwrap() < held.find("will be created").unwrap(), "{held}");
    assert_eq!(
        (space.things(), spec()["sources"][0]["files"].get("envs/prod/old.tf")),
        (vec!["a".into(), "b".into()], None)
    );
    let deleted = r#"delete module.things.local_file.thing["b"]"#;
    Terminal::open(space, &apply(r#"--var names=["a","c"]"#)).asks(deleted).types("y\n").ends(0, "Applied");
    assert_eq!((space.things(), &spec()["runner"]), (vec!["a".into(), "c".into()], &runner));

    // Drift leaves the Stack Ready, and must not pass for an applied module.
    space.remove("c.thing");
    terrace(space, &apply("")).ends(3, "reported drift");

    let before = stack.object().unwrap()["metadata"]["generation"].take();
    terrace(space, "destroy app").ends(1, "no terminal");
    Terminal::open(space, "destroy app").asks(r#"thing["c"]"#).types("n\n").ends(1, "Nothing was destroyed");
    assert_eq!(stack.object().unwrap()["metadata"]["generation"], before);
    stack.edit(json!({"policy": {"rules": [{"actions": ["delete"], "addresses": ["module.things"], "then": "Deny"}]}}));
    terrace(space, "destroy app --yes").ends(1, "denied by spec.policy.rules[0]");
    assert_eq!(stack.object().unwrap()["metadata"].get("deletionTimestamp"), None);

    stack.edit(json!({"policy": {"rules": [{"then": "Ask"}]}}));
    terrace(space, "destroy app --yes").ends(3, "spec.policy.rules[0]");
    assert_eq!(space.things(), ["a"]);
    Terminal::open(space, "destroy app").asks("1 to destroy").types("yes\n").ends(0, "is gone");
    assert_eq!((space.things().len(), stack.object()), (0, None));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_state_that_only_a_run_can_read_is_planned_before_its_destroy() {
    let (space, other) = (&Space::with_world("cli-beyond"), Space::new("cli-beyond-state"));
    other.kubectl(&[
        "create",
        "rolebinding",
        "state",
        "--role=terrace-runner",
        "--serviceaccount=cli-beyond:terrace-runner",
    ]);
    let module = format!("{THINGS}\nterraform {{\n backend \"kubernetes\" {{ namespace = \"cli-beyond-state\" }}\n}}");
    let stack = space.stack("app", with(inline(&module), json!({"policy": {"rules": [{"then": "Allow"}]}})));
    stack.is("Applied");
    assert_eq!(terrace(space, "state pull app").json(), other.state(&stack.state_secret()));

    // What `prepare` does to the module cannot be known from outside.
    stack.edit(json!({"runner": {"prepare": ["true"]}}));
    assert_eq!(terrace(space, "state pull app").json()["resources"][0]["name"], "thing");
    assert_eq!(stack.is("Applied")["history"][0]["request"], "exec state pull");
    let before = stack.object().unwrap()["spec"].take();
    let planned =
        || Terminal::open(space, "destroy app").asks("only a run can list").types("y\n").asks("will be destroyed");
    for (keys, words) in [("n\n", "Nothing was destroyed"), ("\u{3}", "interrupted")] {
        planned().types(keys).ends(1, words);
        assert_eq!((&stack.object().unwrap()["spec"], space.things()), (&before, vec!["a".into()]));
    }
    // The state moves on while the plan is read, so the yes does not cover what comes next.
    let reading = planned();
    let secret = format!("--namespace cli-beyond-state secret/{}", stack.state_secret());
    let script = format!(
        r#"state=$(kubectl get {secret} -o jsonpath={{.data.tfstate}} | base64 -d | gunzip | jq '.serial += 1' | gzip | base64 -w0)
        kubectl patch {secret} --patch '{{"data": {{"tfstate": "'"$state"'"}}}}'"#
    );
    crate::support::run("bash", &["-ec", &script]);
    let asked_again = reading.types("y\n").asks("Approve plan-");
    assert_eq!(space.things(), ["a"]);
    asked_again.types("y\n").ends(0, "is gone");
    assert_eq!((space.things().len(), stack.object()), (0, None));

    let denying =
        json!({"runner": {"prepare": ["true"]}, "policy": {"rules": [{"actions": ["delete"], "then": "Deny"}]}});
    let stack = space.stack("scripted", with(inline(&module), denying));
    stack.is("Applied");
    terrace(space, "destroy scripted --yes").ends(1, "denied");
    assert_eq!((stack.is("Applied")["resourceCount"].as_u64(), space.things().len()), (Some(1), 1));
    stack.edit(json!({"policy": null}));
    terrace(space, "destroy scripted --yes").ends(0, "will be destroyed").saying("is gone");
    assert_eq!((space.things().len(), stack.object()), (0, None));
}
