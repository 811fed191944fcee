//! Checks a Proposal's spec, and lays it over its Stack's or its Release's.

use crate::{
    api::{
        proposal::ProposalSpec,
        release::ReleaseSpec,
        repository::is_commit,
        settings::Settings,
        stack::{Source, StackSpec},
    },
    inputs::validate::{self, argument, is_confined, object_name},
    stack::{self, run::precedence::repository},
    text::{
        checks::{Checked, check},
        json::{self, FieldError},
    },
};

pub(crate) fn validate(spec: &ProposalSpec, settings: &Settings) -> Checked {
    let checks = || {
        if spec.release.is_empty() {
            check(!spec.stack.is_empty(), "", "give exactly one of stack and release")?;
            object_name("stack", &spec.stack)?;
        } else {
            check(spec.stack.is_empty(), "", "give exactly one of stack and release")?;
            object_name("release", &spec.release)?;
            check(spec.stack_spec.is_empty(), "stackSpec", "it needs stack")?;
            // A chart is fetched beside the Pod's token, and such an address can name a folder there.
            let has_module = spec.sources.iter().any(|source| source.module.is_some());
            check(!has_module, "sources", "a module address cannot be proposed for a Release")?;
        }
        let path = spec.path.as_deref().unwrap_or_default();
        check(is_confined(path), "path", "expected a relative path that stays among the sources")?;
        if let Some(merge) = &spec.merge {
            check(spec.reference.is_empty(), "ref", "give ref or merge, not both")?;
            validate::repository_name("merge.repository", &merge.repository)?;
            check(is_commit(&merge.head), "merge.head", "expected a full commit hash")?;
        }
        if let Some(given) = given_spec(spec).map_err(|error| error.within("stackSpec"))? {
            stack::validate::check_fields(&given, &spec.stack, settings).map_err(|error| error.within("stackSpec"))?;
        }
        if spec.sources.is_empty() {
            return argument("ref", &spec.reference);
        }
        check(spec.reference.is_empty(), "ref", "give ref or sources, not both")?;
        validate::sources(&spec.sources, path, settings)
    };
    checks().map_err(|error| error.within("spec"))
}

/// The spec that the Proposal brings in place of its Stack's, if it brings one.
pub fn given_spec(own: &ProposalSpec) -> Result<Option<StackSpec>, FieldError> {
    if own.stack_spec.is_empty() {
        return Ok(None);
    }
    json::strictly(&own.stack_spec.clone().into()).map(Some)
}

/// The spec that `stack` would have once the proposed sources had arrived.
pub fn arrived(own: &ProposalSpec, stack: &StackSpec) -> Result<StackSpec, FieldError> {
    let mut spec = given_spec(own).map_err(|error| error.within("spec.stackSpec"))?.unwrap_or_else(|| stack.clone());
    lay_over(own, &mut spec.sources, &mut spec.path, "Stack")?;
    Ok(spec)
}

/// The same for a Release. Sources also take the place of a chart from a Helm repository.
pub fn arrived_in_release(own: &ProposalSpec, release: &ReleaseSpec) -> Result<ReleaseSpec, FieldError> {
    let mut spec = release.clone();
    let chart = spec.chart.as_mut().filter(|chart| !chart.sources.is_empty() || !own.sources.is_empty());
    let chart = chart.ok_or_else(|| FieldError::new("spec.release", "the Release has no chart from sources"))?;
    lay_over(own, &mut chart.sources, &mut chart.path, "Release")?;
    (chart.repository, chart.name, chart.version) = Default::default();
    Ok(spec)
}

fn lay_over(own: &ProposalSpec, sources: &mut Vec<Source>, path: &mut String, kind: &str) -> Checked {
    if let Some(proposed) = &own.path {
        path.clone_from(proposed);
    }
    if !own.sources.is_empty() {
        sources.clone_from(&own.sources);
    } else if !own.reference.is_empty() {
        let first = sources.iter().find_map(origin);
        let first = first.ok_or_else(|| {
            FieldError::new("spec.ref", format!("the {kind} has no Git source; give sources instead"))
        })?;
        for source in sources.iter_mut().filter(|source| origin(source).as_ref() == Some(&first)) {
            let references = source.git.iter_mut().map(|git| &mut git.reference);
            for reference in references.chain(source.repository.iter_mut().map(|it| &mut it.reference)) {
                reference.clone_from(&own.reference);
            }
        }
    }
    Ok(())
}

/// The same as the engine's container gets it: with the Proposal's own Pod, and without the backend's credentials.
pub fn confined(arrived: &StackSpec) -> Result<StackSpec, FieldError> {
    let mut spec = arrived.clone();
    spec.runner = arrived.runner_of_proposals().map_err(|error| error.within("spec.proposals.runner"))?;
    spec.backend.secret_name.clear();
    Ok(spec)
}

/// What is the same for all sources of one repository.
fn origin(source: &Source) -> Option<String> {
    source.git.as_ref().map(|git| repository(&git.url)).or_else(|| Some(source.repository.as_ref()?.name.clone()))
}
