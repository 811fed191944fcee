//! Judges how the parents are shared among Metacontrollers, and whether each is held by a controller that exists.

use std::collections::{BTreeMap, BTreeSet};

use kube::{ResourceExt, api::DynamicObject};
use terrace_core::{
    api::names::SHARD_LABEL,
    shard::holder_of,
    text::{first_few, plural},
};

use super::{
    controllers::Controller,
    finding::{
        Finding, Seen,
        Verdict::{Fail, Warn},
        pass,
    },
    metacontroller::Process,
};
use crate::objects::kind_of;

const SHARED: [&str; 3] = ["stacks", "releases", "environments"];

/// What there is in the whole cluster.
pub(super) struct Installation<'a> {
    pub controllers: &'a [Controller],
    pub parents: &'a [DynamicObject],
    pub processes: &'a [Process],
}

impl Installation<'_> {
    pub(super) fn has_shards(&self) -> bool {
        self.controllers.iter().any(|controller| controller.shard().is_some())
    }

    /// A finalizer whose controller is gone keeps its parent from being served by a shard, and from being deleted.
    pub(super) fn holders_exist(&self) -> Seen<()> {
        let existing: BTreeSet<String> = self.controllers.iter().map(Controller::name).collect();
        for parent in self.parents {
            if let Some(gone) = holders(parent).find(|holder| !existing.contains(*holder)) {
                return Err(Fail.because(
                    format!("{} is still held by the controller {gone}, which is gone.", name_of(parent)),
                    "Install that controller again. If it was a shard's, drain the shard before you remove it.",
                ));
            }
        }
        Ok(())
    }

    /// `assigners` are the cluster's DecoratorControllers.
    pub(super) fn judge(&self, assigners: &[DynamicObject], namespaces: &[DynamicObject]) -> Seen<Finding> {
        let shards: BTreeSet<&str> = self.controllers.iter().filter_map(Controller::shard).collect();
        if let Some(greedy) = self.controllers.iter().find(|it| SHARED.contains(&it.resource()) && it.shard().is_none())
        {
            let message = format!("{} serves the other shards' objects too.", greedy.name());
            return Err(Fail.because(message, "Add the component manifests/overlays/shards."));
        }
        if !assigners.iter().any(|it| it.data["spec"]["hooks"]["sync"]["webhook"].to_string().contains("/assign")) {
            return Err(Fail.because("Nothing gives new objects a shard.", "Install manifests/shards/assigner."));
        }
        self.processes.iter().try_for_each(Process::keeps_to_its_shard)?;
        for namespace in namespaces {
            if let Some(unknown) = namespace.labels().get(SHARD_LABEL).filter(|name| !shards.contains(name.as_str())) {
                let (name, counts) = (namespace.name_any(), self.shares(&shards));
                let message = format!("Namespace {name} names the shard {unknown}, which does not exist. {counts}");
                let known = Vec::from_iter(shards);
                return Err(Warn.because(message, format!("Label it with one of {}.", first_few(&known, known.len()))));
            }
        }
        Ok(pass(self.shares(&shards)))
    }

    fn shares(&self, shards: &BTreeSet<&str>) -> String {
        let shard_of: BTreeMap<String, &str> =
            self.controllers.iter().filter_map(|it| Some((it.name(), it.shard()?))).collect();
        let mut held: BTreeMap<&str, u64> = shards.iter().map(|shard| (*shard, 0)).collect();
        let mut moving = Vec::new();
        for parent in self.parents {
            let own: Vec<&str> = holders(parent).filter_map(|holder| shard_of.get(holder).copied()).collect();
            for shard in &own {
                *held.entry(shard).or_default() += 1;
            }
            if own.iter().any(|shard| parent.labels().get(SHARD_LABEL).is_none_or(|label| label != shard)) {
                moving.push(name_of(parent));
            }
        }
        let held: Vec<String> =
            held.iter().map(|(shard, count)| format!("{shard} holds {}", plural(*count, "object"))).collect();
        let counts = format!("The shard {}.", held.join(", "));
        if moving.is_empty() {
            return counts;
        }
        let moving = first_few(&moving, moving.len());
        format!(
            "{counts} On the move: {moving}. That takes up to 20 minutes, unless you restart the shard that is next."
        )
    }
}

fn name_of(parent: &DynamicObject) -> String {
    let place = parent.namespace().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
    format!("{} {}{place}", kind_of(parent), parent.name_any())
}

fn holders(parent: &DynamicObject) -> impl Iterator<Item = &str> {
    parent.finalizers().iter().filter_map(|finalizer| holder_of(finalizer))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{super::controllers::ours, *};
    use crate::objects::parse;

    fn controller(name: &str, shard: Option<&str>) -> Value {
        let selector = json!({"matchLabels": {SHARD_LABEL: shard}});
        let parent = json!({"apiVersion": "terrace.dev/v1alpha1", "resource": "stacks", "labelSelector": selector});
        json!({"metadata": {"name": name}, "spec": {"parentResource": parent}})
    }

    fn message(first: Option<&str>, holders: &[&str], arguments: &[&str], pinned: &str, has_assigner: bool) -> String {
        let finalizers: Vec<_> =
            holders.iter().map(|it| format!("metacontroller.io/compositecontroller-{it}")).collect();
        let metadata =
            json!({"name": "db", "namespace": "prod", "labels": {SHARD_LABEL: "b"}, "finalizers": finalizers});
        let pod = json!({"containers": [{"image": "metacontroller:v4.17.2", "args": arguments}]});
        let workload = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "own", "namespace": "ops"}, "spec": {"template": {"spec": pod}}});
        let installation = Installation {
            controllers: &ours(&parse(json!([controller("stack", first), controller("stack-b", Some("b"))]))),
            parents: &parse(json!([{"apiVersion": "terrace.dev/v1alpha1", "kind": "Stack", "metadata": metadata}])),
            processes: &Process::all(&parse(json!([workload]))),
        };
        let assigners = parse(json!([{"metadata": {}, "spec": {"hooks": {"sync": {"webhook": {"path": "/assign"}}}}}]));
        let namespaces = parse(json!([{"metadata": {"name": "prod", "labels": {SHARD_LABEL: pinned}}}]));
        let judged = installation
            .holders_exist()
            .and_then(|()| installation.judge(&assigners[..usize::from(has_assigner)], &namespaces));
        let (Ok(finding) | Err(finding)) = judged;
        format!("{}: {}", finding.result, finding.message)
    }

    #[test]
    fn each_way_to_install_shards_wrongly_is_named() {
        let (main, flag) = (Some("main"), &["--target-label-selector=!terrace.dev/shard"][..]);
        for (said, expected) in [
            (message(main, &["stack-b"], flag, "b", true), "Pass: The shard b holds 1 object, main holds 0 objects."),
            (
                message(main, &["stack", "stack-b"], flag, "b", true),
                "Pass: The shard b holds 1 object, main holds 1 object. On the move: Stack db in prod. That takes up to \
                 20 minutes, unless you restart the shard that is next.",
            ),
            (
                message(main, &["stack-c", "stack-b"], flag, "b", true),
                "Fail: Stack db in prod is still held by the controller stack-c, which is gone.",
            ),
            (message(None, &[], flag, "b", true), "Fail: stack serves the other shards' objects too."),
            (message(main, &[], flag, "b", false), "Fail: Nothing gives new objects a shard."),
            (message(main, &[], &[], "b", true), "Fail: statefulset/own -n ops runs the controllers of all shards."),
            (
                message(main, &[], flag, "B", true),
                "Warn: Namespace prod names the shard B, which does not exist. The shard b holds 0 objects, main holds \
                 0 objects.",
            ),
        ] {
            assert_eq!(said, expected);
        }
    }
}
