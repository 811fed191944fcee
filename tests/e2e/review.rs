//! What a plan tells the person who is to approve it, and what their approval covers.

use std::fs;

use crate::support::{modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn failed_checks_warnings_and_targets_are_shown() {
    let module = r#"
      variable "days" { default = 3 }
      resource "terraform_data" "cert" { input = var.days }
      resource "terraform_data" "other" { input = var.days }
      check "cert" {
        assert {
          condition     = terraform_data.cert.output > 30
          error_message = "The certificate expires soon."
        }
      }
      resource "terraform_data" "noisy" {
        lifecycle { ignore_changes = ["input"] }
      }
      output "other" { value = terraform_data.other.output }
    "#;
    for engine in ENGINES {
        let space = Space::new(&format!("remarks-{engine}"));
        let stack = space.stack("app", with(inline(module), json!({"engine": {"name": engine}})));
        // The first plan cannot evaluate the check, so only the apply finds it failing.
        stack.is("Applied").saying("The certificate expires soon.");
        stack.run_again("Applied").saying("The certificate expires soon.");
        let shown = space.terrace(&["plan", "app"]);
        assert!(
            shown.contains("Failed check: main.tf:7") && shown.contains("Quoted references are deprecated"),
            "{shown}"
        );

        let target = json!([{"name": "TF_CLI_ARGS_plan", "value": "-target=terraform_data.cert"}]);
        let partial =
            stack.edit(json!({"vars": {"days": 90}, "runner": {"env": target}})).is("Applied").saying("partial");
        assert_eq!((&partial["plan"]["partial"], &partial["outputs"]["other"]["value"]), (&json!(true), &json!(3)));
        assert!(space.terrace(&["plan", "app"]).contains("This plan is partial"));

        let whole = stack.edit(json!({"runner": null})).is("Applied");
        assert_eq!((&whole["plan"]["partial"], &whole["plan"]["failedChecks"]), (&Value::Null, &Value::Null));
        assert_eq!(whole["outputs"]["other"]["value"], 90);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_provider_upgrade_is_shown() {
    let space = Space::with_world("provider-upgrade");
    let installed =
        format!("{}/conda/plugins/registry.terraform.io/hashicorp/null", std::env::var("CLUSTER_TOOLS").unwrap());
    let installed = fs::read_dir(installed).unwrap().next().unwrap().unwrap().path();
    let publish = |version: &str| {
        let folder = space.world("plugins/example.com/acme/null");
        fs::create_dir_all(&folder).unwrap();
        run("cp", &["-rL", installed.to_str().unwrap(), folder.join(version).to_str().unwrap()]);
    };
    publish("1.0.0");
    let module = r#"
      terraform {
        required_providers {
          null = { source = "example.com/acme/null" }
        }
      }
      variable "name" { default = "a" }
      resource "null_resource" "main" { triggers = { name = var.name } }
    "#;
    let runner = json!({"runner": {"env": [{"name": "TF_CLI_ARGS_init", "value": "-plugin-dir=/world/plugins"}]}});
    let stack = space.stack("app", with(inline(module), runner));
    assert_eq!(stack.is("Applied")["plan"]["providerUpgrades"], Value::Null);
    publish("1.1.0");
    let held = stack.edit(json!({"vars": {"name": "b"}})).is("AwaitingApproval");
    assert_eq!(
        held["plan"]["providerUpgrades"],
        json!([{"provider": "example.com/acme/null", "from": "1.0.0", "to": "1.1.0"}])
    );
    assert!(space.terrace(&["plan", "app"]).contains("example.com/acme/null goes from 1.0.0 to 1.1.0"));
    stack.approve(&held).is("Applied");
    assert_eq!(stack.run_again("Applied")["plan"]["providerUpgrades"], Value::Null);
}

#[test]
#[ignore = "needs the test cluster"]
fn an_approval_covers_the_command_of_an_action_or_a_provisioner() {
    let action = r#"
      terraform {
        required_providers {
          local = { source = "hashicorp/local" }
        }
      }
      action "local_command" "step" {
        config {
          command   = "sh"
          arguments = ["-c", file("command.txt")]
        }
      }
      resource "terraform_data" "a" {
        lifecycle {
          action_trigger {
            events  = [after_create]
            actions = [action.local_command.step]
          }
        }
      }
    "#;
    let provisioner = r#"
      resource "terraform_data" "a" {
        provisioner "local-exec" { command = "sh command.txt" }
      }
    "#;
    for (name, module, policy) in
        [("action", action, json!({})), ("provisioner", provisioner, json!({"rules": [{"then": "Ask"}]}))]
    {
        let space = Space::with_world(&format!("covers-{name}"));
        let sources = |word: &str, readme: &str| json!({"sources": [{"files": {"main.tf": module, "command.txt": format!("echo {word} >> /world/log"), "README.md": readme}}]});
        let stack =
            space.stack("app", with(sources("first", ""), json!({"engine": {"name": "Terraform"}, "policy": policy})));
        let first = stack.is("AwaitingApproval");
        if name == "action" {
            assert_eq!(first["plan"]["heldBy"], "the default policy (invoke action.local_command.step)");
            assert_eq!(first["plan"]["invoke"], 1);
        }
        let changed = with(sources("second", ""), json!({"approvedPlan": first.plan_id()}));
        let second = stack.edit(changed).is("AwaitingApproval").saying("was not applied");
        assert_eq!(space.log(), Vec::<String>::new());
        stack.edit(with(sources("second", "News."), json!({"approvedPlan": second.plan_id()}))).is("Applied");
        assert_eq!(space.log(), ["second"]);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_long_secret_in_an_address_is_hidden_before_the_address_is_cut() {
    let space = Space::with_world("long-address");
    space.secret("vars", json!({"token": "s3cr3t-".repeat(60)}));
    let module = r#"
      variable "token" {}
      resource "local_file" "a" {
        for_each = toset([var.token])
        filename = "/world/a.thing"
        content  = "made"
      }
    "#;
    let stack = space.stack("app", with(inline(module), json!({"varsFrom": [{"secret": {"name": "vars"}}]})));
    stack.is("Applied");
    space.remove("a.thing");
    let reported = stack.run_again("Applied");
    assert_eq!(reported["plan"]["heldBy"], r#"reported drift that it would undo (local_file.a["***"])"#);
    let record = space.get("configmaps", "app-terrace-record").unwrap();
    assert!(!format!("{}{record}", *reported).contains("s3cr3t"), "{record}");
}
