//! Checks a Proposal's spec, and lays it over its Stack's.

use crate::{
    api::{proposal::ProposalSpec, settings::Settings, stack::StackSpec},
    inputs::validate::{self, argument, is_confined, object_name},
    stack::run::precedence::repository,
    text::{
        checks::{Checked, check},
        json::FieldError,
    },
};

pub(crate) fn validate(spec: &ProposalSpec, settings: &Settings) -> Checked {
    let checks = || {
        object_name("stack", &spec.stack)?;
        let path = spec.path.as_deref().unwrap_or_default();
        check(is_confined(path), "path", "expected a relative path that stays among the sources")?;
        if spec.sources.is_empty() {
            return argument("ref", &spec.reference);
        }
        check(spec.reference.is_empty(), "ref", "give ref or sources, not both")?;
        validate::sources(&spec.sources, path, settings)
    };
    checks().map_err(|error| error.within("spec"))
}

/// The spec that `stack` would have once the proposed sources had arrived.
pub fn arrived(own: &ProposalSpec, stack: &StackSpec) -> Result<StackSpec, FieldError> {
    let mut spec = stack.clone();
    spec.path = own.path.clone().unwrap_or(spec.path);
    if !own.sources.is_empty() {
        spec.sources.clone_from(&own.sources);
    } else if !own.reference.is_empty() {
        let first = spec.sources.iter().find_map(|source| Some(repository(&source.git.as_ref()?.url)));
        let first =
            first.ok_or_else(|| FieldError::new("spec.ref", "the Stack has no Git source; give sources instead"))?;
        let of_first =
            spec.sources.iter_mut().filter_map(|it| it.git.as_mut()).filter(|git| repository(&git.url) == first);
        of_first.for_each(|git| git.reference.clone_from(&own.reference));
    }
    Ok(spec)
}

/// The same as the engine's container gets it: with the Proposal's own Pod, and without the backend's credentials.
pub fn confined(arrived: &StackSpec) -> Result<StackSpec, FieldError> {
    let mut spec = arrived.clone();
    spec.runner = arrived.runner_of_proposals().map_err(|error| error.within("spec.proposals.runner"))?;
    spec.backend.secret_name.clear();
    Ok(spec)
}
