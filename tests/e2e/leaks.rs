//! Plants secrets, fails in each way that makes an engine print one, and searches everything that is not a Secret.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use crate::support::{modules::*, *};

const COMMON: &str = r#"
variable "plain" {}
variable "marked" { sensitive = true }
variable "from_env" {}
"#;

const LEAKY: &str = r#"
resource "terraform_data" "copy" { input = var.marked }
resource "terraform_data" "keyed" { for_each = toset([var.plain]) }
resource "random_id" "derived" {
  byte_length = 1
  prefix      = var.plain
}
resource "terraform_data" "kept" {
  input = var.plain
  lifecycle { ignore_changes = [input] }
}
resource "terraform_data" "generated" { input = sensitive(join("-", ["CANARY", "generated"])) }
output "kept" { value = terraform_data.kept.output }
output "generated" { value = terraform_data.generated.output }
output "unmarked" { value = "db://${var.plain}@${var.from_env}" }
output "encoded" { value = base64encode(var.plain) }
output "made" {
  value     = join("-", ["CANARY", "output"])
  sensitive = true
}
"#;

fn provisioner(command: &str) -> String {
    format!(
        "resource \"terraform_data\" \"exec\" {{\n provisioner \"local-exec\" {{ command = \"{command}; exit 1\" }}\n}}"
    )
}

fn no_secret_is_shown(engine: &str) {
    let space = Space::new(&format!("leaks-{engine}"));
    space.secret("values", json!({"plain": "CANARY-plain", "marked": "CANARY-marked"}));
    space.secret("environment", json!({"TF_VAR_from_env": "CANARY-env"}));
    space.secret("backend", json!({"password": "CANARY-backend"}));
    space.secret("git", json!({"password": "CANARY-git"}));
    let stack = |name: &str, module: &str, more: Value| {
        let spec = json!({
            "engine": {"name": engine}, "retry": {"maxAttempts": 1}, "varsFrom": [{"secret": {"name": "values"}}],
            "runner": {"envFrom": [{"secretRef": {"name": "environment"}}]}, "backend": {"secretName": "backend"},
            "credentials": [{"host": "git.example.com", "secretName": "git"}],
        });
        space.stack(name, with(with(inline(&format!("{COMMON}{module}")), spec), more))
    };
    let validation = "variable \"checked\" {\n sensitive = true\n validation {\n condition = var.checked == \"x\"\n error_message = \"Wrong.\"\n }\n}";
    space.secret("checked", json!({"checked": "CANARY-checked"}));
    let both = json!({"varsFrom": [{"secret": {"name": "values"}}, {"secret": {"name": "checked"}}]});
    let broken_file = json!({
        "runner": {"prepare": ["sh", "-c", "env; cat /terrace/private/git-credentials; printf 'plain = \"CAN%s-file\" ]' ARY > bad.tfvars"]},
        "varsFrom": [{"file": "bad.tfvars"}],
    });
    let quoting =
        "variable \"own\" { sensitive = true }\nresource \"terraform_data\" \"a\" { input = cidrhost(var.own, 1) }";
    let own_file = json!({"runner": {"prepare": ["sh", "-c", "printf 'own = \"CAN%s-own\"' ARY > terraform.tfvars"]}});
    let failing = [
        (stack("validation", validation, both.clone()), "Invalid value for variable"),
        (stack("wrong-type", "variable \"checked\" { type = number }", both), "a number is required"),
        (stack("syntax", "", broken_file), "bad.tfvars:1"),
        (stack("command", &provisioner("echo ${var.plain} $TF_VAR_from_env"), json!({})), "echo ***"),
        (stack("derived", &provisioner("echo ${upper(var.marked)}"), json!({})), "withheld"),
        (stack("quoted", quoting, own_file), "invalid CIDR address: ***"),
        (stack("backend", "", json!({"backend": {"secretName": "values"}})), "failed: spec.backend:"),
    ];
    let leaky = stack("leaky", LEAKY, json!({}));
    // A Pod may be pruned while the logs are read.
    let logs = || {
        until("the logs", || {
            space.try_kubectl(&["logs", "-l", "terrace.dev/stack", "--all-containers", "--tail=-1"], "")
        })
    };
    let mut seen = format!("{:#}{}", *leaky.is("Applied"), logs());
    assert_eq!(leaky.outputs()["unmarked"], "db://CANARY-plain@CANARY-env");
    for (stack, error) in failing {
        stack.is("Failed").saying(error);
    }
    space.secret("rotated", json!({"plain": "CANARY-rotated", "marked": "CANARY-marked"}));
    let rotation = json!({"varsFrom": [{"secret": {"name": "rotated"}}], "policy": {"rules": [{"then": "Allow"}]}});
    seen += &serde_json::to_string_pretty(&*leaky.edit(rotation).is("Applied")).unwrap();
    assert_eq!(leaky.outputs()["kept"], "CANARY-plain");
    seen += &leaky
        .edit(with(inline(COMMON), json!({"policy": null})))
        .is("AwaitingApproval")
        .saying("terraform_data.keyed[\"***\"]")
        .to_string();

    seen += &space.kubectl(&["get", "stacks,events,jobs,pods,configmaps,controllerrevisions,leases", "-o", "json"]);
    seen += &logs();
    seen += &kubectl(&["logs", "--namespace=terrace-system", "-l", "app.kubernetes.io/name=terrace", "--tail=-1"]);
    seen += &run("curl", &["-fsS", "http://127.0.0.1:18080/metrics"]);
    seen +=
        &std::fs::read_to_string(format!("{}/logs/metacontroller.log", std::env::var("CLUSTER_DIR").unwrap())).unwrap();
    assert!(seen.contains("TF_VAR_from_env=***") && seen.contains("terrace_decisions") && seen.contains("\"decided\""));
    // The module in the spec spells the word too, but with no dash after it.
    for needle in ["CANARY-".into(), BASE64_STANDARD_NO_PAD.encode("CANARY")] {
        let found: Vec<&str> = seen.lines().filter(|line| line.contains(&needle)).collect();
        assert_eq!(found, [""; 0]);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn opentofu_shows_no_secret() {
    no_secret_is_shown("OpenTofu");
}

#[test]
#[ignore = "needs the test cluster"]
fn terraform_shows_no_secret() {
    no_secret_is_shown("Terraform");
}
