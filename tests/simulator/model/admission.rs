//! The policies of `manifests/*-guard.yaml`. Each judges by a cache of its parameters, which may be stale.

use terrace_core::api::names::{ENVIRONMENT_LABEL, HOLDS_STATE_LABEL};

use super::{Caches, Kind, NAMESPACE, Object, World, items};

pub const ALLOW_DELETION: &str = "terrace.dev/allow-deletion";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    EnvironmentHolds,
    EnvironmentInUse,
    NamespaceHoldsStack,
    NamespaceHoldsState,
}

/// Who asks for a deletion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    Collector,
    Other,
}

#[derive(Default)]
pub struct Admission {
    pub policies: Vec<Policy>,
    pub parameters: Caches,
    /// A planted bug: the garbage collector is treated as any other caller.
    pub overlooks_collector: bool,
}

impl Policy {
    pub const ALL: [Self; 4] =
        [Self::EnvironmentHolds, Self::EnvironmentInUse, Self::NamespaceHoldsStack, Self::NamespaceHoldsState];

    fn parameter_kind(self) -> Kind {
        match self {
            Self::EnvironmentHolds => Kind::Environment,
            Self::EnvironmentInUse | Self::NamespaceHoldsStack => Kind::Stack,
            Self::NamespaceHoldsState => Kind::ConfigMap,
        }
    }

    fn refuses(self, world: &World, caller: Caller, object: &Object, parameter: &Object) -> bool {
        let (is_namespace, is_overridden) = (object.kind == Kind::Namespace, allows_deletion(object));
        match self {
            Self::EnvironmentHolds => {
                let key = format!("{:?}/{}", object.kind, object.name);
                let is_emptying = world.api.get(Kind::Namespace, NAMESPACE).is_some_and(|it| it.deleting);
                let status = &parameter.json["status"];
                let answers_deletion = parameter.deleting && status["observedGeneration"] == parameter.generation();
                let is_released = items(&status["released"]).iter().any(|released| *released == key)
                    && (caller != Caller::Collector || answers_deletion);
                object.json["metadata"]["labels"][ENVIRONMENT_LABEL].is_string()
                    && object.owners.contains(&parameter.uid)
                    && (is_namespace || !(is_overridden || is_emptying))
                    && !is_released
            }
            Self::EnvironmentInUse => {
                let is_sibling = object.owners.iter().any(|owner| parameter.owners.contains(owner));
                let is_identity = matches!(object.kind, Kind::ServiceAccount | Kind::RoleBinding);
                let is_given_up = world.api.get(Kind::Namespace, NAMESPACE).is_some_and(|it| allows_deletion(&it));
                caller == Caller::Collector
                    && object.json["metadata"]["labels"][ENVIRONMENT_LABEL].is_string()
                    && !(is_namespace || is_overridden || matches!(object.kind, Kind::Stack | Kind::Release))
                    && (is_sibling || (is_identity && !is_given_up))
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
    // Policies with the same kind of parameter share its cache.
    parameters.advance(world, &[Kind::Environment, Kind::Stack, Kind::ConfigMap]);
    world.admission.parameters = parameters;
}

/// The policies see the live object, whichever version the caller has.
pub fn admits_deletion(world: &mut World, caller: Caller, object: &Object) -> bool {
    let Some(live) = world.api.live(object).filter(|live| !live.deleting) else { return true };
    let Admission { policies, parameters, overlooks_collector } = &world.admission;
    let caller = if *overlooks_collector { Caller::Other } else { caller };
    let refusing = policies.iter().copied().find(|policy| {
        parameters.of(policy.parameter_kind()).values().any(|parameter| policy.refuses(world, caller, &live, parameter))
    });
    if let Some(policy) = refusing {
        world.reach(format!("refused by {policy:?}"), &live.name);
    }
    refusing.is_none()
}
