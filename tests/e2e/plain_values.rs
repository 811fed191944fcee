//! Values that come from a Secret and are no secret.

use crate::support::{modules::*, *};

const DATABASE: &str = r#"
variable "host" {}
variable "owner" {}
variable "login" {
  default   = "changeme"
  sensitive = true
}
resource "terraform_data" "db" {
  input = { public = true, zone = "eu-west-1a", engine = "postgres", host = var.host, owner = var.owner, note = "changeme" }
}
output "zone" { value = terraform_data.db.input.zone }
output "engine" { value = terraform_data.db.input.engine }
output "url" { value = "https://${var.host}/${terraform_data.db.id}" }
resource "terraform_data" "kept" {
  input = "${var.owner}@${var.host}"
  lifecycle { ignore_changes = [input] }
}
output "kept" { value = terraform_data.kept.output }
"#;

#[test]
#[ignore = "needs the test cluster"]
fn a_plan_and_the_outputs_show_what_is_plain_and_what_is_listed() {
    for engine in ENGINES {
        let space = Space::new(&format!("plain-{engine}"));
        let terrace = |command: &str| run("terrace", &["-n", &space.name, command, "db"]);
        space.secret(
            "settings",
            json!({"AWS_REGION": "eu-west-1", "AWS_EC2_METADATA_DISABLED": "true", "PGUSER": "postgres", "A": "changeme"}),
        );
        space.secret("values", json!({"host": "db.internal", "owner": "first-owner"}));
        let spec = json!({
            "engine": {"name": engine}, "varsFrom": [{"secret": {"name": "values"}}],
            "runner": {"envFrom": [{"secretRef": {"name": "settings"}}]},
        });
        let stack = space.stack("db", with(inline(DATABASE), spec));
        let outputs = stack.is("Applied")["outputs"].clone();
        let plan = terrace("plan").split_whitespace().collect::<Vec<_>>().join(" ");
        for line in
            ["public = true", r#"zone = "eu-west-1a""#, r#"engine = "postgres""#, r#"host = "***""#, r#"note = "***""#]
        {
            assert!(plan.contains(line), "{line} is not in {plan}");
        }
        assert_eq!(
            (&outputs["zone"]["value"], &outputs["engine"]["value"]),
            (&json!("eu-west-1a"), &json!("postgres"))
        );
        assert!(terrace("outputs").contains("url = <sensitive>"));

        // Two runs on, nothing but the outputs' own Secret remembers that the first owner was a secret.
        stack.after(|| space.secret("values", json!({"host": "db.internal", "owner": "second-owner"})), "Applied");
        stack.edit(json!({"publicKeys": ["host"]})).is("Applied");
        let outputs = terrace("outputs");
        assert!(
            outputs.contains("url = \"https://db.internal/") && outputs.contains("kept = <sensitive>"),
            "{outputs}"
        );
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_key_with_characters_that_an_address_escapes_is_hidden() {
    let module = "variable \"token\" {}\nresource \"terraform_data\" \"a\" { for_each = toset([var.token]) }";
    for engine in ENGINES {
        let space = Space::new(&format!("escaped-{engine}"));
        space.secret("values", json!({"token": "ODDITY[\"a\"]${b}%{c}\\\u{a0}\u{200b}é<\tODDITY"}));
        let spec = json!({
            "engine": {"name": engine}, "varsFrom": [{"secret": {"name": "values"}}], "policy": {"rules": [{"then": "Ask"}]},
        });
        space.stack("db", with(inline(module), spec)).is("AwaitingApproval").saying("terraform_data.a[\"***\"]");
        let seen = space.kubectl(&["get", "stacks,configmaps", "-o", "json"])
            + &space.kubectl(&["logs", "-l", "terrace.dev/stack", "--tail=-1"])
            + &run("terrace", &["-n", &space.name, "plan", "db"]);
        assert!(!seen.contains("ODDITY"), "{seen}");
    }
}
