//! Matches a unit's dependencies with the Stacks that apply them, and words those Stacks' outputs as the engine would.
//!
//! Terragrunt looks for a dependency's state where its `remote_state` says. A Stack may keep it elsewhere, and does so
//! by default, so its published outputs are the ones to trust.

use std::{collections::BTreeMap, path::PathBuf};

use serde_json::{Map, Value, json};

use super::repository::folder;
use crate::{api::stack::StackSpec, stack::run::precedence::repository};

/// The Stacks that `spec` depends on directly.
pub fn names(spec: &StackSpec) -> Vec<String> {
    let through_variables = spec.vars_from.iter().filter_map(|entry| Some(entry.stack.as_ref()?.name.clone()));
    spec.needs.iter().map(|need| need.stack.clone()).chain(through_variables).collect()
}

/// The one Stack that stands for each folder of `own`'s sources. `upstreams` are direct or not, by name.
///
/// A folder that several Stacks apply goes to the one that `own` names itself, or else is left to Terragrunt.
pub fn by_folder<'a>(own: &StackSpec, upstreams: &'a BTreeMap<String, StackSpec>) -> BTreeMap<PathBuf, &'a String> {
    let mut candidates: BTreeMap<PathBuf, Vec<&String>> = BTreeMap::new();
    for (name, spec) in upstreams.iter().filter(|(_, spec)| may_share_repository(own, spec)) {
        candidates.entry(folder(&spec.path)).or_default().push(name);
    }
    let direct = names(own);
    let mut chosen = BTreeMap::new();
    for (folder, mut stacks) in candidates {
        if stacks.len() > 1 {
            stacks.retain(|name| direct.contains(name));
        }
        if let [only] = stacks[..] {
            chosen.insert(folder, only);
        }
    }
    chosen
}

fn may_share_repository(ours: &StackSpec, theirs: &StackSpec) -> bool {
    let repositories = |spec: &StackSpec| -> Vec<String> {
        spec.sources.iter().filter_map(|source| Some(repository(&source.git.as_ref()?.url))).collect()
    };
    let (ours, theirs) = (repositories(ours), repositories(theirs));
    ours.is_empty() || theirs.is_empty() || ours.iter().any(|one| theirs.contains(one))
}

/// What `output -json` would print for `outputs`, which are JSON by name. Their text is kept, and so are long numbers.
pub fn as_engine_prints(outputs: &BTreeMap<String, String>, secret: &[String]) -> String {
    let mut entries = Vec::new();
    for (name, text) in outputs {
        let kind = type_of(&serde_json::from_str(text).unwrap_or_default());
        let sensitive = secret.contains(name);
        entries.push(format!(r#"{}:{{"sensitive":{sensitive},"type":{kind},"value":{text}}}"#, json!(name)));
    }
    format!("{{{}}}", entries.join(","))
}

/// The type that a literal with this value has.
fn type_of(value: &Value) -> Value {
    match value {
        Value::Null => json!("dynamic"),
        Value::Bool(_) => json!("bool"),
        Value::Number(_) => json!("number"),
        Value::String(_) => json!("string"),
        Value::Array(items) => json!(["tuple", items.iter().map(type_of).collect::<Vec<_>>()]),
        Value::Object(fields) => {
            json!(["object", fields.iter().map(|(name, field)| (name.clone(), type_of(field))).collect::<Map<_, _>>()])
        }
    }
}

/// The values that are marked as sensitive in what `output -json` has printed, perhaps after a warning.
pub fn sensitive_values(printed: &str) -> Vec<Value> {
    let json = printed.find('{').map_or("", |start| &printed[start..]);
    let first = serde_json::Deserializer::from_str(json).into_iter::<BTreeMap<String, Value>>().next();
    let outputs = first.and_then(Result::ok).unwrap_or_default();
    outputs.into_values().filter(|output| output["sensitive"] == true).map(|output| output["value"].clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(url: &str, path: &str, needs: &[&str]) -> StackSpec {
        let needs: Vec<Value> = needs.iter().map(|stack| json!({"stack": stack})).collect();
        let spec = json!({"sources": [{"git": {"url": url}}], "path": path, "needs": needs});
        serde_json::from_str(&spec.to_string()).unwrap()
    }

    #[test]
    fn a_folder_goes_to_the_one_stack_of_this_repository_that_applies_it() {
        let ours = "https://git.example.com/infra.git";
        let upstreams = [
            ("vpc", spec("https://git.example.com/infra", "./prod/vpc/", &[])),
            ("foreign", spec("https://git.example.com/other.git", "prod/dns", &[])),
            ("blue", spec(ours, "prod/db", &[])),
            ("green", spec(ours, "prod/db", &[])),
            ("left", spec(ours, "prod/cache", &[])),
            ("right", spec(ours, "prod/cache", &[])),
        ];
        let upstreams = upstreams.map(|(name, spec)| (name.to_string(), spec)).into();
        let chosen = by_folder(&spec(ours, "prod/app", &["green", "foreign"]), &upstreams);
        let chosen: Vec<_> = chosen.iter().map(|(folder, name)| (folder.to_str().unwrap(), name.as_str())).collect();
        assert_eq!(chosen, [("prod/db", "green"), ("prod/vpc", "vpc")]);
    }

    #[test]
    fn outputs_keep_their_values_and_their_secrecy() {
        let outputs = [("ids", r#"[123456789012345678901234,{"a":null}]"#), ("password", r#""hunter2""#)];
        let outputs = outputs.map(|(name, json)| (name.to_string(), json.to_string())).into();
        let printed = as_engine_prints(&outputs, &["password".into()]);
        let ids = r#""type":["tuple",["number",["object",{"a":"dynamic"}]]],"value":[123456789012345678901234,"#;
        assert!(printed.contains(ids), "{printed}");
        assert_eq!(sensitive_values(&format!("Warning: old\n{printed}\nmore")), ["hunter2"]);
    }
}
