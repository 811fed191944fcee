//! Gives a Repository that was restored, or made again, the Stacks and the watcher of the earlier one of its name.

use anyhow::Context;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{ResourceExt, api::DynamicObject};
use serde_json::{Value, json};
use terrace_core::{api::names, manifest::LAST_APPLIED, repository::CHILD_KINDS};

use super::{
    leftovers::{self, Found, HOLDER_LABEL},
    task::{Effect, Task},
    writes::Write,
};
use crate::{
    cluster::Cluster,
    owners,
    target::{Kind, Target},
};

pub(super) async fn task(cluster: &Cluster, repository: &DynamicObject) -> anyhow::Result<Option<Task>> {
    if repository.metadata.deletion_timestamp.is_some() {
        return Ok(None);
    }
    let target = Target { kind: Kind::Repository, name: repository.name_any() };
    // A Stack that a person has released has no holder, and stays released.
    let selector = format!("{}={},{HOLDER_LABEL}", names::REPOSITORY_LABEL, target.name);
    let mut objects = Vec::new();
    for kind in CHILD_KINDS {
        match leftovers::list(cluster, leftovers::resource(*kind)?, &selector).await {
            Ok(found) => objects.extend(found),
            // The role `edit` cannot see a RoleBinding, which works whoever owns it.
            Err(_) if kind.1 == "RoleBinding" => {}
            Err(error) => return Err(error),
        }
    }
    objects.retain(|found| !found.is_held_by(repository) && found.is_free("Repository", &target.name));
    if objects.is_empty() {
        return Ok(None);
    }
    let (stacks, others): (Vec<Found>, Vec<Found>) = objects.into_iter().partition(|it| it.kind.kind == "Stack");
    let names = stacks.iter().map(|stack| stack.object.name_any()).collect();
    let effect = Effect::TakesStacksBack { stacks: names, others: others.len() };

    let uid = repository.uid().unwrap_or_default();
    let (keeper, mut writes) = (owners::keeper_of_claims(cluster, &target.name).await, Vec::new());
    for stack in stacks {
        let keeper = keeper.as_ref().with_context(|| {
            format!("{target} cannot have its Stacks back: the Namespace that lets them outlive it cannot be read")
        })?;
        let metadata = handed_over(&stack.object, &uid, keeper);
        writes.push(Write::Metadata(stack, metadata));
    }
    let relabelled = json!({"labels": {HOLDER_LABEL: uid}, "ownerReferences": null});
    writes.extend(others.into_iter().map(|found| Write::Metadata(found, relabelled.clone())));
    Ok(Some(Task { target, effect, writes }))
}

/// The Stack gets its second owner in the same write, since it would otherwise be deleted with the Repository.
fn handed_over(stack: &DynamicObject, uid: &str, keeper: &OwnerReference) -> Value {
    let others = stack.owner_references().iter().filter(|owner| !matches!(&*owner.kind, "Repository" | "Namespace"));
    let owners: Vec<&OwnerReference> = others.chain([keeper]).collect();
    let mut metadata = json!({"labels": {HOLDER_LABEL: uid}, "ownerReferences": owners});
    // A Stack whose folder is gone is kept as this copy has it, which would put the old Namespace's UID back.
    let copy = stack.annotations().get(LAST_APPLIED).and_then(|json| serde_json::from_str::<Value>(json).ok());
    if let Some(mut copy) = copy.filter(|copy| copy["metadata"].is_object()) {
        copy["metadata"]["ownerReferences"] = json!([keeper]);
        metadata["annotations"] = json!({LAST_APPLIED: copy.to_string()});
    }
    metadata
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objects::parse;

    #[test]
    fn a_restored_stack_gets_the_present_namespace_as_its_owner_and_in_its_copy() {
        let owner = |kind: &str, uid: &str| json!({"apiVersion": "v1", "kind": kind, "name": "shop", "uid": uid});
        let copy = |uid| json!({"metadata": {"ownerReferences": [owner("Namespace", uid)]}, "spec": {"path": "db"}});
        let owners = [owner("Repository", "old"), owner("Namespace", "old")];
        let metadata = json!({"ownerReferences": owners, "annotations": {LAST_APPLIED: copy("old").to_string()}});
        let keeper = serde_json::from_value(owner("Namespace", "new")).unwrap();
        let patch = handed_over(&parse(json!([{"metadata": metadata}]))[0], "uid", &keeper);
        assert_eq!(patch["labels"], json!({"controller-uid": "uid"}));
        assert_eq!(patch["ownerReferences"], json!([keeper]));
        let written: Value = serde_json::from_str(patch["annotations"][LAST_APPLIED].as_str().unwrap()).unwrap();
        assert_eq!(written, copy("new"));
    }
}
