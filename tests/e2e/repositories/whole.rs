//! A pull request from its opening to its apply, with the real AWS provider.

use std::time::Duration;

use super::{Repository, in_envs, runs, team};
use crate::support::{aws::Aws, modules::AWS_PROVIDER, *};

const DATABASE: &str = r#"
variable "encrypted" { default = false }
variable "password" {}
resource "aws_db_instance" "main" {
  identifier          = "shop"
  engine              = "postgres"
  instance_class      = "db.t4g.micro"
  allocated_storage   = 20
  username            = "shop"
  password            = var.password
  skip_final_snapshot = true
  storage_encrypted   = var.encrypted
  tags                = { hint = "it is ${var.password}" }
}
"#;

fn log_group(days: u32) -> String {
    format!(
        "{AWS_PROVIDER}resource \"aws_cloudwatch_log_group\" \"main\" {{\nname = \"main\"\nretention_in_days = {days}\n}}\n"
    )
}

#[test]
#[ignore = "needs the test cluster"]
fn a_review_approves_the_replacement_of_a_database_on_aws() {
    set_patience(Duration::from_mins(12));
    let (space, project, spec) = team(Space::with_world("pull-aws"));
    let aws = Aws::start(&space);
    space.secret("db", json!({"password": "made-up-passphrase"}));
    space.secret("infra-hook", json!({"secret": "made-up-signature\n"}));
    let settings = "spec:\n  varsFrom: [{secret: {name: db}}]\n";
    let module = format!("{AWS_PROVIDER}{DATABASE}");
    project.push(
        "main",
        &[("envs/db/main.tf", &module), ("envs/db/terrace.yaml", settings), ("envs/audit/main.tf", &log_group(7))],
    );

    // Only a webhook can bring news within the test's patience.
    let hurried = json!({"interval": "1h", "webhook": {"secretName": "infra-hook"}});
    let repository = Repository::create(&space, with(with(spec, hurried), in_envs(Aws::runner(&space))));
    let [db, audit] = ["envs-db", "envs-audit"].map(|name| Stack::existing(&space, name));
    db.is("Applied");
    audit.is("Applied");
    repository.says("Watching", "It has made 2 Stacks.");
    let address = format!("http://{}:8080/", repository.watcher()["status"]["podIP"].as_str().unwrap());
    let config = json!({"url": address, "content_type": "json", "secret": "made-up-signature"});
    let hook = json!({"type": "gitea", "active": true, "events": ["push", "pull_request", "pull_request_sync"], "config": config});
    project.api("owner", "POST", "/hooks", &hook);

    let encrypted = format!("{settings}  vars: {{encrypted: true}}\n");
    let pull = project.open("encrypt", &[("envs/db/terrace.yaml", &encrypted), ("envs/audit/main.tf", &log_group(30))]);
    let shown = pull.says(&[
        "1 destructive, 1 to approve, 1 allowed",
        "- **replace** `aws_db_instance.main`",
        "retention_in_days",
    ]);
    println!("{shown}");
    assert!(shown.find("envs-db") < shown.find("envs-audit") && !shown.contains("made-up-passphrase"), "{shown}");
    pull.has_status("success", "1 to approve");
    let pods =
        space.list("pods").into_iter().filter(|pod| pod["metadata"]["labels"]["terrace.dev/proposal"].is_string());
    assert_eq!(pods.filter(|pod| !pod.to_string().contains("infra-bot")).count(), 2);

    pull.approve("reviewer");
    pull.merge("squash");
    let reviewer = project.user("reviewer");
    println!(
        "{}",
        pull.says(&["2 applied", &format!("Approved by `{reviewer}`"), "This is the plan that the comment showed."])
    );
    let entry = db.is("Applied")["history"][0].clone();
    assert!(
        shown.contains(entry["plan"].as_str().unwrap()) && entry["approvedIn"].as_str().unwrap().ends_with("/pulls/1")
    );
    assert_eq!((&entry["approvedBy"], runs(&db)), (&json!(reviewer), 2));
    assert_eq!(aws.cli("rds describe-db-instances --query DBInstances[].StorageEncrypted"), json!([true]));
    assert_eq!(aws.retention("main"), json!(30));
    until_true("the Proposals to go", || space.list("proposals").is_empty());
}

#[test]
#[ignore = "needs the test cluster"]
fn a_hand_edit_between_the_review_and_the_merge_makes_it_ask_on_aws() {
    set_patience(Duration::from_mins(6));
    let (space, project, spec) = team(Space::with_world("pull-aws-edit"));
    let aws = Aws::start(&space);
    project.push("main", &[("envs/audit/main.tf", &log_group(7))]);
    let asking = json!({"drift": "Correct", "policy": {"rules": [{"actions": ["update"], "then": "Ask"}]}});
    Repository::create(&space, with(spec, in_envs(with(Aws::runner(&space), asking))));
    Stack::existing(&space, "envs-audit").is("Applied");

    let pull = project.open("longer", &[("envs/audit/main.tf", &log_group(30))]);
    pull.says(&["1 to approve"]);
    pull.approve("reviewer");
    aws.set_retention("main", 90);
    pull.merge("merge");
    pull.says(&["Merged", "1 to approve", "the world has changed"]);
    assert_eq!(aws.retention("main"), json!(90));

    let held = Stack::existing(&space, "envs-audit").status();
    space.terrace(&["approve", "envs-audit", "--yes", "--plan", held.plan_id()]);
    pull.says(&["1 applied", "This plan was made after the merge."]);
}
