//! `mode: Plan` on a state that a laptop made in a real backend.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use super::{Laptop, assert_no_changes};
use crate::support::{modules::*, *};

/// `stored` reads what the backend holds, with its versions. `holder` is what the Stack says of the laptop's lock.
fn plans_and_writes_nothing(name: &str, engine: &str, backend: &str, holder: &str, stored: impl Fn() -> String) {
    let module = format!("{VALUE}\nterraform {{\n{backend}\n}}\n");
    let laptop = Laptop::new(engine, &module);
    laptop.run("tofu init; tofu apply");
    let before = stored();
    assert!(before.contains("terraform_data"), "{before}");

    // An apply holds the lock while it waits for an answer.
    let mut apply = laptop.shell("tofu apply -no-color -var value=other");
    let mut apply = apply.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(apply.stdout.take().unwrap()).lines();
    assert!(said.any(|line| line.unwrap().contains("Only 'yes'")));

    let space = Space::new(&format!("{name}-{engine}"));
    let env = json!([{"name": "AWS_EC2_METADATA_DISABLED", "value": "true"}]);
    let spec = json!({"mode": "Plan", "engine": {"name": engine}, "runner": {"env": env}});
    let stack = space.stack("database", with(inline(&module), spec));
    stack.until("the lock to be met", |status| status["lastRun"]["result"] == "Locked");
    assert_eq!(stack.says("Waiting", holder)["retry"], Value::Null);
    writeln!(apply.stdin.take().unwrap(), "no").unwrap();
    assert!(said.any(|line| line.unwrap().contains("cancelled")));
    apply.wait().unwrap();

    assert_no_changes(&stack.is("Planned"));
    assert_eq!(stack.edit(json!({"vars": {"value": "two"}})).is("Planned")["plan"]["change"], 1);
    // This fails on a lock that the Stack has left.
    laptop.run("tofu plan -detailed-exitcode");
    assert_eq!(stored(), before);

    stack.edit(json!({"mode": "Apply"})).is("Applied");
    assert_ne!(stored(), before);
    laptop.run("tofu plan -detailed-exitcode -var value=two");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_plan_on_s3_waits_for_the_lock_and_writes_nothing() {
    run("state-server", &["s3"]);
    for engine in ENGINES {
        let backend = format!(
            r#"backend "s3" {{
              bucket                      = "states"
              key                         = "{engine}"
              region                      = "us-east-1"
              endpoints                   = {{ s3 = "http://10.96.0.1:8333" }}
              access_key                  = "terrace"
              secret_key                  = "test-password"
              use_path_style              = true
              use_lockfile                = true
              skip_metadata_api_check     = true
              skip_credentials_validation = true
              skip_requesting_account_id  = true
            }}"#
        );
        plans_and_writes_nothing("s3", engine, &backend, "locked by root@node", || {
            let listing = run("state-server", &["s3", &format!("?prefix={engine}&versions=")]);
            let versions: Vec<&str> =
                listing.split("<Key>").filter(|it| it.starts_with(&format!("{engine}<"))).collect();
            assert!(!versions.is_empty(), "{listing}");
            let ids = versions.iter().map(|version| version.split_once("</VersionId>").unwrap().0);
            ids.collect::<String>() + &run("state-server", &["s3", &format!("/{engine}")])
        });
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_plan_on_postgresql_waits_for_the_lock_and_writes_nothing() {
    run("state-server", &["pg"]);
    for engine in ENGINES {
        let schema = engine.to_lowercase();
        let backend = format!(
            r#"backend "pg" {{
              conn_str    = "postgres://terrace:test-password@10.96.0.1:5433/postgres?sslmode=disable"
              schema_name = "{schema}"
            }}"#
        );
        // `xmin` changes with any write to a row, even of the same bytes.
        plans_and_writes_nothing("pg", engine, &backend, "does not say by whom", || {
            run("state-server", &["pg", &format!("select xmin, * from {schema}.states")])
        });
    }
}
