//! Judges a unit's configuration, as `terragrunt render --json` gives it with all its includes merged.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::arguments::Arguments;
use crate::{
    api::stack::EngineName,
    stack::run::{Attempt, Ending},
    text,
};

/// Terragrunt itself acts on these while it prepares the folder, or they have no bearing on one unit's run.
const LEFT_TO_TERRAGRUNT: [&str; 11] = [
    "catalog",
    "dependencies",
    "feature",
    "generate",
    "iam_assume_role_duration",
    "iam_assume_role_session_name",
    "inputs",
    "locals",
    "remote_state",
    "terraform_version_constraint",
    "terragrunt_version_constraint",
];
/// With these, Terragrunt would get credentials that the engine, which the runner starts, would not have.
pub const CREDENTIAL_VARIABLES: [&str; 4] =
    ["TG_IAM_ASSUME_ROLE", "TG_AUTH_PROVIDER_CMD", "TERRAGRUNT_IAM_ROLE", "TERRAGRUNT_AUTH_PROVIDER_CMD"];
/// The runner sets or reads the variables that begin with these, before it knows the unit.
const RESERVED_VARIABLES: [&str; 7] =
    ["KUBE_", "TERRACE_", "TF_CLI_ARGS", "TF_DATA_DIR", "TF_ENCRYPTION", "TF_LOG", "TF_WORKSPACE"];

type Variables = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rendered {
    terraform: Option<Terraform>,
    terraform_binary: String,
    dependency: Option<BTreeMap<String, Dependency>>,
    prevent_destroy: Option<bool>,
    exclude: Option<Exclude>,
    errors: Option<Errors>,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Terraform {
    source: Option<String>,
    before_hook: BTreeMap<String, Hook>,
    after_hook: BTreeMap<String, Hook>,
    error_hook: BTreeMap<String, Hook>,
    extra_arguments: BTreeMap<String, Extra>,
}

#[derive(Deserialize)]
struct Hook {
    commands: Option<Vec<String>>,
    #[serde(rename = "if")]
    condition: Option<bool>,
}

#[derive(Deserialize)]
struct Extra {
    commands: Option<Vec<String>>,
    arguments: Option<Vec<String>>,
    required_var_files: Option<Vec<String>>,
    optional_var_files: Option<Vec<String>>,
    env_vars: Option<Variables>,
}

#[derive(Deserialize)]
struct Dependency {
    mock_outputs: Option<Value>,
}

#[derive(Deserialize)]
struct Exclude {
    #[serde(rename = "if")]
    condition: Option<bool>,
    actions: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Errors {
    retry: Option<Vec<Value>>,
    ignore: Option<Vec<Value>>,
}

/// What the runner must do for a unit, beside what Terragrunt asks of the engine's `init` and `plan`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Wishes {
    /// The variables for all of the engine's commands.
    pub environment: Variables,
    pub apply_options: Vec<String>,
    /// Its `terraform.source`, which is empty if it has none.
    pub source: String,
    /// Lines for the run's log.
    pub remarks: Vec<String>,
}

/// Refuses all that cannot be honoured in one message, so that a person need not find it one run at a time.
pub fn judge(rendered: &str, engine: EngineName, is_destroying: bool) -> Attempt<Wishes> {
    // The parser's own words would quote a value, which may be secret.
    let mut unit: Rendered = serde_json::from_str(rendered).map_err(|_| {
        Ending::invalid(
            "Terrace cannot read what `terragrunt render` has given. Check the image's version of Terragrunt.",
        )
    })?;
    if is_destroying && unit.prevent_destroy == Some(true) {
        return Err(Ending::invalid(
            "The unit has prevent_destroy, so Terrace does not destroy it. To destroy it, remove that from the sources, \
             and delete the Secret with the Stack's saved inputs.",
        ));
    }
    let terraform = unit.terraform.take().unwrap_or_default();
    let mut refused = unit.refusals(engine, is_destroying);
    refused.extend(terraform.refused_hooks());
    let environment = terraform.environment(&mut refused);
    let apply_options = terraform.apply_options(&mut refused)?;
    if !refused.is_empty() {
        let list = refused.join("; ");
        return Err(Ending::invalid(format!("Terrace cannot honour this in the Terragrunt unit: {list}.")));
    }
    let mut remarks = Vec::new();
    if unit.errors.is_some_and(|errors| errors.retry.is_some_and(|rules| !rules.is_empty())) {
        remarks.push("The unit's errors.retry does not cover the plan or the apply. spec.retry does.".into());
    }
    Ok(Wishes { environment, apply_options, source: terraform.source.unwrap_or_default(), remarks })
}

fn lists(commands: Option<&Vec<String>>, wanted: &[&str]) -> bool {
    commands.into_iter().flatten().any(|command| wanted.contains(&command.as_str()))
}

impl Rendered {
    fn refusals(&self, engine: EngineName, is_destroying: bool) -> Vec<String> {
        let mut refused = Vec::new();
        for (name, value) in &self.rest {
            if value.is_null() || *value == "" || *value == false || LEFT_TO_TERRAGRUNT.contains(&name.as_str()) {
                continue;
            }
            refused.push(match name.as_str() {
                "iam_role" | "iam_web_identity_token" => {
                    format!("{name} (give the role to the runner's ServiceAccount, or use assume_role)")
                }
                "engine" => "engine (use spec.engine)".into(),
                _ => name.clone(),
            });
        }
        let program = if engine == EngineName::OpenTofu { "tofu" } else { "terraform" };
        let binary = self.terraform_binary.rsplit('/').next().unwrap_or_default();
        if !binary.is_empty() && binary != program {
            refused.push(format!("terraform_binary `{binary}` (spec.engine runs `{program}`)"));
        }
        if let Some(Exclude { condition: Some(true), actions }) = &self.exclude {
            let own = if is_destroying { "destroy" } else { "apply" };
            if lists(actions.as_ref(), &["all", "all_except_output", "plan", own]) {
                refused.push("exclude, whose `if` is true (use spec.suspend)".into());
            }
        }
        if self.errors.as_ref().is_some_and(|errors| errors.ignore.as_ref().is_some_and(|rules| !rules.is_empty())) {
            refused.push("errors.ignore (a run that fails is always reported)".into());
        }
        // The runner has taken the mocks out of the sources, so these come from a file elsewhere.
        for (name, _) in self.dependency.iter().flatten().filter(|(_, dependency)| dependency.mock_outputs.is_some()) {
            refused.push(format!("the mock_outputs of dependency \"{name}\", which are in a file outside the sources"));
        }
        refused
    }
}

impl Terraform {
    /// Terragrunt runs the hooks that come before `init` when they are due. It would run a later one too early, or never.
    fn refused_hooks(&self) -> Option<String> {
        let late = ["init", "plan", "apply", "destroy"];
        let kinds = [
            ("before_hook", &self.before_hook, &late[1..]),
            ("after_hook", &self.after_hook, &late[..]),
            ("error_hook", &self.error_hook, &late[..]),
        ];
        let mut names = Vec::new();
        for (kind, hooks, commands) in kinds {
            for (name, hook) in hooks {
                if hook.condition != Some(false) && lists(hook.commands.as_ref(), commands) {
                    names.push(format!("{kind} \"{name}\""));
                }
            }
        }
        let advice = "use spec.hooks or spec.runner.prepare";
        (!names.is_empty()).then(|| format!("{} ({advice})", text::first_few(&names, names.len())))
    }

    fn extras_for<'a>(&'a self, commands: &'a [&str]) -> impl Iterator<Item = (&'a String, &'a Extra)> {
        self.extra_arguments.iter().filter(|(_, extra)| lists(extra.commands.as_ref(), commands))
    }

    /// All of a run's commands have one environment, so the unit must not want a variable two ways.
    fn environment(&self, refused: &mut Vec<String>) -> Variables {
        let is_set_for = |command: &str, name: &String| {
            self.extras_for(&[command])
                .any(|(_, extra)| extra.env_vars.as_ref().is_some_and(|all| all.contains_key(name)))
        };
        let mut environment = Variables::new();
        for (block, extra) in self.extras_for(&["init", "plan", "apply", "destroy"]) {
            for (name, value) in extra.env_vars.iter().flatten() {
                let earlier = environment.insert(name.clone(), value.clone());
                let is_for_init = is_set_for("init", name);
                let advice = if RESERVED_VARIABLES.iter().any(|start| name.starts_with(start)) {
                    "set it in the Stack's spec"
                } else if earlier.is_some_and(|earlier| earlier != *value) {
                    "it has two values, and all commands share one environment"
                } else if !(is_for_init || (is_set_for("plan", name) && is_set_for("apply", name))) {
                    "set it for both plan and apply"
                } else {
                    continue;
                };
                refused.push(format!("{name} in extra_arguments \"{block}\" ({advice})"));
            }
        }
        environment
    }

    /// An apply or a destroy carries out a saved plan, so variables that the plan is not given would be lost.
    fn apply_options(&self, refused: &mut Vec<String>) -> Attempt<Vec<String>> {
        let mut options = Vec::new();
        for command in ["apply", "destroy"] {
            for (block, extra) in self.extras_for(&[command]) {
                let sorted = Arguments::sort(command, extra.arguments.as_deref().unwrap_or_default())?;
                let has_files = extra.required_var_files.iter().chain(&extra.optional_var_files).flatten().count() > 0;
                if (has_files || !sorted.variables.is_empty()) && !lists(extra.commands.as_ref(), &["plan"]) {
                    refused.push(format!("variables for {command} in extra_arguments \"{block}\" (list plan too)"));
                }
                if command == "apply" {
                    options.extend(sorted.options);
                }
            }
        }
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judged(unit: &Value) -> Attempt<Wishes> {
        judge(&unit.to_string(), EngineName::OpenTofu, false)
    }

    fn extra(blocks: &Value) -> Value {
        json!({"terraform": {"extra_arguments": blocks}})
    }

    #[test]
    fn a_usual_unit_is_honoured() {
        let unit = json!({
            "dependencies": null, "download_dir": "", "iam_role": "", "iam_assume_role_duration": null,
            "terraform_binary": "/usr/bin/tofu", "prevent_destroy": true, "inputs": {"a": 1},
            "dependency": {"vpc": {"config_path": "../vpc", "mock_outputs": null}},
            "exclude": {"if": false, "actions": ["all"]},
            "errors": {"retry": [{"name": "flaky"}]},
            "terraform": {
                "before_hook": {"early": {"commands": ["init", "validate"]}, "off": {"commands": ["plan"], "if": false}},
                "after_hook": {"copy": {"commands": ["init-from-module"], "if": null}},
                "extra_arguments": {
                    "usual": {
                        "commands": ["plan", "apply"], "arguments": ["-lock-timeout=20m", "-var=a=b"],
                        "optional_var_files": ["a.tfvars"], "env_vars": {"AWS_PROFILE": "prod"},
                    },
                    "other": {"commands": ["import"], "arguments": ["-allow-missing-config"], "env_vars": {"A": "b"}},
                },
            },
        });
        let wishes = judged(&unit).unwrap();
        assert_eq!(wishes.environment, [("AWS_PROFILE".into(), "prod".into())].into());
        assert_eq!(wishes.apply_options, ["-lock-timeout=20m"]);
        assert!(wishes.remarks[0].contains("errors.retry"));
    }

    #[test]
    fn the_rest_is_refused_by_name() {
        let hook = |kind: &str, command: &str| json!({"terraform": {kind: {"lint": {"commands": [command]}}}});
        let setting =
            |commands: &[&str], name: &str, value: &str| json!({"commands": commands, "env_vars": {name: value}});
        for (unit, words) in [
            (hook("before_hook", "plan"), "before_hook \"lint\""),
            (hook("after_hook", "init"), "after_hook \"lint\""),
            (hook("error_hook", "destroy"), "error_hook \"lint\""),
            (json!({"iam_role": "arn"}), "iam_role"),
            (json!({"engine": {"source": "x"}}), "engine"),
            (json!({"download_dir": "/tmp"}), "download_dir"),
            (json!({"skip": true}), "skip"),
            (json!({"of_a_later_version": {"a": 1}}), "of_a_later_version"),
            (json!({"terraform_binary": "terraform"}), "terraform_binary"),
            (json!({"exclude": {"if": true, "actions": ["apply"]}}), "exclude"),
            (json!({"errors": {"ignore": [{"name": "all"}]}}), "errors.ignore"),
            (json!({"dependency": {"vpc": {"mock_outputs": {"id": "x"}}}}), "mock_outputs of dependency \"vpc\""),
            (extra(&json!({"a": {"commands": ["apply"], "arguments": ["-target=x"]}})), "-target"),
            (extra(&json!({"a": {"commands": ["apply"], "required_var_files": ["x"]}})), "list plan too"),
            (extra(&json!({"a": setting(&["plan", "apply"], "TF_WORKSPACE", "x")})), "TF_WORKSPACE"),
            (extra(&json!({"a": setting(&["apply"], "ROLE", "x")})), "both plan and apply"),
            (
                extra(&json!({"a": setting(&["plan"], "ROLE", "x"), "b": setting(&["apply"], "ROLE", "y")})),
                "two values",
            ),
            (json!({"terraform": "hunter2"}), "cannot read"),
        ] {
            let message = judged(&unit).unwrap_err().message;
            assert!(message.contains(words) && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn what_guards_against_a_destroy_stops_only_a_destroy() {
        for (unit, words) in [
            (json!({"prevent_destroy": true}), "prevent_destroy"),
            (json!({"exclude": {"if": true, "actions": ["destroy"]}}), "exclude"),
        ] {
            assert_eq!(judged(&unit).unwrap(), Wishes::default());
            assert!(judge(&unit.to_string(), EngineName::OpenTofu, true).unwrap_err().message.contains(words));
        }
    }
}
