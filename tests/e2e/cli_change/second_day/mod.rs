//! A team's work on a Stack that exists: trying a change, one-off runs, mending the state, and looking back.
//!
//! A test whose name ends in `on_s3` or `in_a_secret` uses the real AWS provider, and says where the state is.

mod approvers;
mod commands;
mod history;
mod one_offs;
mod policy_checks;
mod proposals;
mod queue;
mod windows;

use std::time::Duration;

use crate::support::{aws::Aws, modules::*, *};

#[derive(Clone, Copy, PartialEq)]
enum Backend {
    Default,
    S3,
}

/// A log group for each name, with that retention in days.
fn log_groups(groups: &[(&str, u32)]) -> String {
    let block = |(name, days): &(&str, u32)| {
        format!(
            "resource \"aws_cloudwatch_log_group\" \"{name}\" {{\nname = \"{name}\"\nretention_in_days = {days}\n}}\n"
        )
    };
    AWS_PROVIDER.to_string() + &groups.iter().map(block).collect::<String>()
}

/// A namespace, its AWS account, and the part of a spec that has the Stack `app` use both.
fn account(name: &str, backend: Backend) -> (Space, Aws, Value) {
    set_patience(Duration::from_mins(6));
    let space = Space::with_world(&format!("{name}-{}", if backend == Backend::S3 { "s3" } else { "secret" }));
    let aws = Aws::start(&space);
    // Each backend is tried with another engine.
    let spec = match backend {
        Backend::S3 => with(Aws::runner(&space), Aws::backend("app")),
        Backend::Default => with(Aws::runner(&space), json!({"engine": {"name": "Terraform"}})),
    };
    (space, aws, with(spec, json!({"interval": "0s"})))
}

fn asking_about_updates() -> Value {
    json!({"policy": {"rules": [{"actions": ["update"], "then": "Ask"}]}})
}

/// The name under which the tests act.
fn own_name() -> String {
    kubectl(&["auth", "whoami", "-o", "jsonpath={.status.userInfo.username}"]).trim().into()
}

/// The results in a Stack's history, newest first.
fn results(status: &Status) -> Vec<&str> {
    status["history"].as_array().unwrap().iter().map(|entry| entry["result"].as_str().unwrap()).collect()
}

/// The id in the advice `--yes --plan ID`.
fn advised_id(said: &str) -> String {
    let rest = said.split("--yes --plan ").nth(1).unwrap_or_else(|| panic!("no id in {said}"));
    rest.split('`').next().unwrap().split(' ').next().unwrap().into()
}
