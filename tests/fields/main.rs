//! Survey each field of each kind that a Release may hold, and compares what is live with a new object.
//!
//! The fields come from the API server's own schema, and the changes are made by the real Metacontroller.
//! `tests/run fields` runs these.

#![allow(clippy::unwrap_used, clippy::panic)]

mod api;
mod changes;
mod compare;
mod hints;
mod trial;

use std::{collections::BTreeSet, fs, sync::Mutex};

use serde_json::Value;

use crate::{
    api::Kind,
    changes::Survey,
    trial::{Origin, Outcome},
};

fn try_every_field(kind: &str, origin: Origin) {
    // Node ports and addresses belong to the whole cluster, and both tests of Services ask for the same.
    static SERVICES: Mutex<()> = Mutex::new(());
    let _alone = (kind == "Service").then(|| SERVICES.lock());
    let kind = Kind::new(kind, origin.name());
    let found = Survey::of(&kind);
    println!("{}: {} changes to try. No valid value for: {:#?}", kind.namespace, found.changes.len(), found.untried);
    let first = std::env::var("FIRST").map_or(0, |first| first.parse().unwrap());
    let changes = &found.changes[first..];

    let (mut worked, mut refused, mut wrong) = (0, Vec::new(), 0);
    for (index, (change, outcome)) in changes.iter().zip(trial::run(&kind, origin, changes)).enumerate() {
        match outcome {
            Outcome::Worked => worked += 1,
            Outcome::Refused(field) => refused.push(field),
            Outcome::Wrong(how) => {
                wrong += 1;
                println!("{}: {}: {how}", kind.namespace, change.title);
            }
        }
        if (index + 1) % trial::BATCH == 0 {
            println!("{}: {} are done", kind.namespace, first + index + 1);
        }
    }
    println!(
        "{} ({}): {} fields, {} changes, {worked} worked, {} refused, {wrong} wrong\n  refused at: {:?}\n  not stored: {:?}",
        kind.name,
        origin.name(),
        found.fields,
        changes.len(),
        refused.len(),
        refused.iter().collect::<BTreeSet<_>>(),
        found.not_stored,
    );
    assert_eq!(wrong, 0, "some changes neither worked nor were refused");
    assert!(found.untried.is_empty(), "hints.yaml lacks a valid value for some fields");
}

macro_rules! kinds {
    ($($module:ident: $kind:literal,)*) => {
        const KINDS: &[&str] = &[$($kind),*];
        $(mod $module {
            #[test]
            #[ignore = "needs the test cluster"]
            fn applied() {
                crate::try_every_field($kind, crate::Origin::Applied);
            }

            #[test]
            #[ignore = "needs the test cluster"]
            fn adopted() {
                crate::try_every_field($kind, crate::Origin::Adopted);
            }
        })*
    };
}

kinds! {
    account: "ServiceAccount",
    autoscaler: "HorizontalPodAutoscaler",
    budget: "PodDisruptionBudget",
    claim: "PersistentVolumeClaim",
    config_map: "ConfigMap",
    cron_job: "CronJob",
    daemon_set: "DaemonSet",
    deployment: "Deployment",
    ingress: "Ingress",
    network_policy: "NetworkPolicy",
    service: "Service",
    stateful_set: "StatefulSet",
}

#[test]
fn every_kind_that_a_release_may_hold_is_tried() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/manifests/metacontroller/release-controller.yaml");
    let controller: Value = serde_saphyr::from_str(&fs::read_to_string(file).unwrap()).unwrap();
    let children = controller["spec"]["childResources"].as_array().unwrap();
    let declared: BTreeSet<_> = children.iter().map(|child| child["resource"].as_str().unwrap()).collect();
    let tried = KINDS.iter().map(|kind| &*hints::HINTS.kinds[*kind].resource);
    assert_eq!(declared, tried.chain(["jobs", "controllerrevisions"]).collect());
}
