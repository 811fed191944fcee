//! Handles a `cloud` block and the `remote` backend, which name workspaces in their own way and can run plans
//! themselves. A plan that would run remotely is refused.

use serde_json::{Map, Value};
use terrace_core::stack::run::{Attempt, Ending};

use super::output::Output;
use crate::pod::hcl_blocks::bodies;

pub(crate) const CLOUD: &str = "cloud";
pub(crate) const REMOTE: &str = "remote";
const DEFAULT: &str = "default";

const REMOTE_EXECUTION: &str = "The workspace has remote execution, and Terrace applies only a plan that it has made \
    itself. Set the workspace's execution mode to Local. Or set TF_FORCE_LOCAL_BACKEND=1 in spec.runner.env, and give the \
    Stack the variables and credentials that the workspace holds.";

/// The value of `TF_WORKSPACE` for `wanted`, which is `spec.workspace`. An empty one leaves the choice to the block.
pub(crate) fn workspace_variable(kind: &str, settings: &Map<String, Value>, wanted: &str) -> Attempt<String> {
    let setting = |name: &str| bodies(settings.get("workspaces")).into_iter().find_map(|block| block.get(name));
    let name = setting("name").and_then(Value::as_str).filter(|name| !name.is_empty());
    match (kind, name) {
        (CLOUD, Some(name)) if wanted == DEFAULT || wanted == name => Ok(String::new()),
        // Only the engine can tell what an expression gives.
        (CLOUD, Some(name)) if name.contains("${") => Ok(wanted.into()),
        // This backend calls its one workspace the default, whatever its name on the server.
        (REMOTE, Some(name)) if name == wanted || wanted == DEFAULT => Ok(DEFAULT.into()),
        (CLOUD | REMOTE, Some(name)) => Err(Ending::invalid(format!(
            "spec.workspace is {wanted}, but the `{kind}` block names the workspace {name}. Remove spec.workspace."
        ))),
        (CLOUD, None) if wanted == DEFAULT => {
            Err(Ending::invalid("The `cloud` block names no single workspace. Choose one in spec.workspace."))
        }
        (REMOTE, None) if wanted == DEFAULT && setting("prefix").is_some() => Err(Ending::invalid(
            "The `remote` backend names its workspaces by a prefix. Put the rest of the name in spec.workspace.",
        )),
        _ => Ok(wanted.into()),
    }
}

/// The value of `TF_CLI_ARGS_plan` that allows only a plan that runs here. `own` is the user's.
///
/// A workspace with remote execution would be sent the variables, and would plan and apply out of the policy's sight. No
/// command tells the execution mode. But a remote plan refuses any parallelism other than the default of 10, before it
/// uploads anything, while a local one does not mind.
pub(crate) fn plan_arguments(own: &str) -> String {
    let words: Vec<&str> = own.split([' ', '=']).filter(|word| !word.is_empty()).collect();
    let parallelism = words.windows(2).rfind(|pair| pair[0].ends_with("-parallelism")).map(|pair| pair[1]);
    match parallelism {
        None | Some("10") => format!("{own} -parallelism=9"),
        Some(_) => own.into(),
    }
}

/// How the run ends, if the engine has refused to plan because the workspace runs remotely.
pub(crate) fn refusal(output: &Output) -> Option<Ending> {
    const SIGNS: [&str; 3] = [
        "Custom parallelism values are currently not supported",
        "Saving a generated plan is currently not supported",
        "Insufficient rights to generate a plan",
    ];
    SIGNS.iter().any(|sign| output.mentions(sign)).then(|| Ending::invalid(REMOTE_EXECUTION))
}

/// The id of a workspace's lock that was in the way: `organization/workspace`.
pub(crate) fn lock_id(output: &Output) -> Option<&str> {
    output.errors().find_map(|error| Some(error.detail.split_once("(lock ID: \"")?.1.split_once('"')?.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_never_has_the_default_parallelism() {
        assert_eq!(plan_arguments(""), " -parallelism=9");
        assert_eq!(plan_arguments("-parallelism 10"), "-parallelism 10 -parallelism=9");
        assert_eq!(plan_arguments("-parallelism=2 -refresh=false"), "-parallelism=2 -refresh=false");
    }

    #[test]
    fn the_workspace_is_the_blocks_own_or_else_the_specs() {
        for (kind, block, wanted, expected) in [
            (CLOUD, r#"name = "prod""#, "default", Ok("")),
            (CLOUD, r#"name = "prod""#, "prod", Ok("")),
            (CLOUD, "name = var.env", "prod", Ok("prod")),
            (CLOUD, r#"name = "prod""#, "test", Err("names the workspace prod")),
            (CLOUD, r#"tags = ["shop"]"#, "prod", Ok("prod")),
            (CLOUD, r#"tags = ["shop"]"#, "default", Err("spec.workspace")),
            (CLOUD, "", "default", Err("spec.workspace")),
            (REMOTE, r#"name = "prod""#, "default", Ok("default")),
            (REMOTE, r#"name = "prod""#, "prod", Ok("default")),
            (REMOTE, r#"name = "prod""#, "test", Err("names the workspace prod")),
            (REMOTE, r#"prefix = "shop-""#, "prod", Ok("prod")),
            (REMOTE, r#"prefix = "shop-""#, "default", Err("spec.workspace")),
            ("s3", "", "default", Ok("default")),
        ] {
            let settings = hcl::from_str(&format!("workspaces {{\n{block}\n}}")).unwrap();
            match (workspace_variable(kind, &settings, wanted), expected) {
                (Err(ending), Err(words)) => assert!(ending.message.contains(words), "{ending:?}"),
                (found, _) => assert_eq!(found.ok().as_deref(), expected.ok(), "{kind} {block} {wanted}"),
            }
        }
    }
}
