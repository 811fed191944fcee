//! The policies of `manifests/*-guard.yaml`. Each judges by a cache of its parameters, which may be stale.

use terrace::names::{ENVIRONMENT_LABEL, HOLDS_STATE_LABEL};

use super::{Caches, Kind, NAMESPACE, Object, World, items};

pub const ALLOW_DELETION: &str = "terrace.dev/allow-deletion";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    EnvironmentHolds,
    NamespaceHoldsStack,
    NamespaceHoldsState,
}

#[derive(Default)]
pub struct Admission {
    pub policies: Vec<Policy>,
    pub parameters: Caches,
}

impl Policy {
    pub const ALL: [Self; 3] = [Self::EnvironmentHolds, Self::NamespaceHoldsStack, Self::NamespaceHoldsState];

    fn parameter_kind(self) -> Kind {
        match self {
            Self::EnvironmentHolds => Kind::Environment,
            Self::NamespaceHoldsStack => Kind::Stack,
            Self::NamespaceHoldsState => Kind::ConfigMap,
        }
    }

    fn refuses(self, world: &World, object: &Object, parameter: &Object) -> bool {
        let (is_namespace, is_overridden) = (object.kind == Kind::Namespace, allows_deletion(object));
        match self {
            Self::EnvironmentHolds => {
                let key = format!("{:?}/{}", object.kind, object.name);
                let is_emptying = world.api.get(Kind::Namespace, NAMESPACE).is_some_and(|it| it.deleting);
                object.json["metadata"]["labels"][ENVIRONMENT_LABEL].is_string()
                    && object.owners.contains(&parameter.uid)
                    && (is_namespace || !(is_overridden || is_emptying))
                    && items(&parameter.json["status"]["released"]).iter().all(|released| *released != key)
            }
            Self::NamespaceHoldsStack => is_namespace && !is_overridden,
            Self::NamespaceHoldsState => {
                is_namespace && !is_overridden && parameter.json["metadata"]["labels"][HOLDS_STATE_LABEL] == "true"
            }
        }
    }
}

pub fn allows_deletion(object: &Object) -> bool {
    object.json["metadata"]["annotations"][ALLOW_DELETION] == "true"
}

pub fn watch(world: &mut World) {
    if world.admission.policies.is_empty() {
        return;
    }
    let mut parameters = std::mem::take(&mut world.admission.parameters);
    parameters.advance(world, &Policy::ALL.map(Policy::parameter_kind));
    world.admission.parameters = parameters;
}

/// The policies see the live object, whichever version the caller has.
pub fn admits_deletion(world: &mut World, object: &Object) -> bool {
    let Some(live) = world.api.live(object).filter(|live| !live.deleting) else { return true };
    let Admission { policies, parameters } = &world.admission;
    let refusing = policies.iter().copied().find(|policy| {
        parameters.of(policy.parameter_kind()).values().any(|parameter| policy.refuses(world, &live, parameter))
    });
    if let Some(policy) = refusing {
        world.reach(format!("refused by {policy:?}"), &live.name);
    }
    refusing.is_none()
}
