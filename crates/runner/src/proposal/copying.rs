//! Copies the state and the variables for a Proposal's engine. It only reads, and runs none of the proposed code.

use std::{fs, path::Path};

use anyhow::Context;
use k8s_openapi::api::core::v1::Secret;
use kube::{ResourceExt, api::ApiResource};
use serde::de::DeserializeOwned;
use terrace_core::{
    api::{
        proposal::{Proposal, ProposalSpec},
        stack::{
            StackSpec,
            record::{Record, StateIdentity},
        },
    },
    proposal::{HANDOVER, SANDBOX, spec},
    stack::run::{Attempt, Ending, RecordVersion, StoredRecord},
    text::json,
};

use super::{
    Assignment, dossier,
    handover::{self, Briefing, Dossier, Outcome},
    planning,
};
use crate::{
    engine::{encryption, kube_state, state::State, state_file::StateFile},
    inputs::{
        followed, variables,
        workspace::{Fetched, Workspace},
    },
    pod::{PRIVATE_DIR, Run, cluster::plain, tree},
    store::{baseline, key, ledger::Ledger, saved::Inputs},
};

pub(super) async fn carry_out(own: &Assignment) -> anyhow::Result<()> {
    crate::install(Path::new(SANDBOX))?;
    let shared = tree::make_folder(Path::new(SANDBOX), Path::new(HANDOVER))?;
    let mut run = crate::connect(own.as_run()).await?;
    let briefing: Outcome<Briefing> =
        Box::pin(prepare(&mut run, own, &shared)).await.map_err(|ending| run.secrets.scrub(&ending.message));
    handover::write(Path::new(PRIVATE_DIR), handover::BRIEFING, &briefing)
}

async fn prepare(run: &mut Run, own: &Assignment, shared: &Path) -> Attempt<Briefing> {
    let stack = run.cluster.stack().await?;
    run.assignment.stack_uid = stack.as_ref().and_then(ResourceExt::uid).unwrap_or_default();
    let run = &*run;
    let proposal = run.cluster.get_untyped(&ApiResource::erase::<Proposal>(&()), &own.proposal).await.map_err(plain)?;
    let proposed: ProposalSpec = read_spec(&proposal.context("the Proposal is gone")?.data)?;
    // The Pod has the credentials of the Stack that the server saw, and they must not meet another's variables.
    if proposed.stack != own.stack {
        return Err(Ending::failed("The Proposal was changed."));
    }
    let theirs: StackSpec = match &stack {
        Some(stack) => read_spec(&stack.data)?,
        None => spec::given_spec(&proposed).map_err(anyhow::Error::from)?.context("the Stack is gone")?,
    };
    let arrived = spec::arrived(&proposed, &theirs).map_err(|error| Ending::invalid(error.to_string()))?;
    let arrived = followed::resolve(run, &arrived, proposed.merge.as_ref()).await?;
    if let Some(missing) = run.indexes.borrow().missing(&arrived.sources) {
        return Err(Ending::failed(missing));
    }
    let confined = spec::confined(&arrived).map_err(|error| Ending::invalid(error.to_string()))?;
    run.stop.arm(&confined);

    let StoredRecord { record, version, confirmed } = match (Ledger::new(run).read().await?, &stack) {
        (Some(stored), Some(_)) => stored,
        (None, Some(_)) => return Err(Ending::failed("the Stack has no record")),
        (None, None) => StoredRecord { record: Record::new(), version: RecordVersion::default(), confirmed: None },
        (Some(_), None) => {
            return Err(Ending::failed(
                "An earlier Stack of this name has left its state, so a plan against an empty one would mislead. Give \
                 the Stack another name, or create it with `mode: Plan` first.",
            ));
        }
    };
    let saved = Inputs::load(run).await.ok().flatten();
    let was_unit = saved.as_ref().is_some_and(|saved| saved.terragrunt.is_some());
    let earlier = saved.as_ref().map(Inputs::only_way_of_running);
    let state = match read_secret(run, &record).await? {
        Some(state) => state,
        None if stack.is_none() => Copied::default(),
        // The backend's credentials must meet only settings that the Stack itself has run.
        None => Box::pin(pull(run, &StackSpec { runner: confined.runner.clone(), ..theirs }, saved, shared)).await?,
    };
    if !state.stored.is_empty() {
        fs::write(shared.join(handover::STATE), &state.stored)?;
    }

    let may_be_unit = was_unit || (earlier.is_none() && crate::inputs::terragrunt::is_on_path());
    let layers = variables::gather(run, &arrived).await?;
    let copies = dossier::copies(run, &confined, may_be_unit).await?;
    handover::write(shared, handover::DOSSIER, &Dossier { spec: confined, copies, earlier })?;
    run.secrets.log("The state and the variables are copied.");
    Ok(Briefing {
        spec: arrived,
        record,
        record_uid: version.uid,
        confirmed,
        layers,
        state: state.identity,
        state_json: state.json,
        baseline: baseline::load(run).await?,
    })
}

fn read_spec<T: DeserializeOwned>(object: &serde_json::Value) -> Attempt<T> {
    json::from_value(&object["spec"]).map_err(|error| Ending::invalid(error.within("spec").to_string()))
}

#[derive(Default)]
struct Copied {
    identity: StateIdentity,
    /// As a backend has it, which may be encrypted. It is empty if there is no state.
    stored: Vec<u8>,
    json: String,
}

/// Reads a state that is in this namespace without the engine, whose `init` would create one that is missing.
async fn read_secret(run: &Run, record: &Record) -> Attempt<Option<Copied>> {
    let (Some(name), Some(known)) = (&record.state_secret, &record.state) else { return Ok(None) };
    let (mut packed, mut index) = (Vec::new(), 0);
    while let Some(part) = run.cluster.get::<Secret>(&kube_state::part_name(name, index)).await? {
        packed.extend(kube_state::packed_in(&part).unwrap_or_default());
        index += 1;
    }
    let text = if packed.is_empty() { Ok(String::new()) } else { tree::gunzip(&packed) };
    let text = text.with_context(|| format!("the state in Secret {name} is damaged, or is being written"))?;
    Ok(Some(match StateFile::parse_encrypted(&text) {
        Some(StateFile { lineage, serial, .. }) => {
            let resources = record.resource_count.unwrap_or(known.resources);
            let identity = StateIdentity { location: known.location.clone(), lineage, serial, resources };
            Copied { identity, stored: text.into(), json: String::new() }
        }
        None => {
            Copied { identity: State::parse(&text)?.identity(&known.location), stored: text.clone().into(), json: text }
        }
    }))
}

/// Has the engine read the state, in the module as it was last applied, or else as the Stack's own sources have it.
async fn pull(run: &Run, spec: &StackSpec, saved: Option<Inputs>, shared: &Path) -> Attempt<Copied> {
    run.secrets.log("Reading the state, with the Stack's own sources.");
    let saved = saved.map(|saved| Inputs { backend: spec.backend.clone(), workspace: spec.workspace.clone(), ..saved });
    let key = key::load(run).await?.context("the Stack has no key. Its next run makes one")?;
    let mut fetched = Fetched::get(run, spec, saved).await?;
    planning::use_provider_cache(&mut fetched, shared)?;
    let workspace = Workspace::build(fetched, spec, key, &[], false).await?;
    let state = State::pull(&workspace.engine).await?;
    let stored =
        if state.json.is_empty() { Vec::new() } else { encryption::as_stored(&workspace.engine, &state.json).await? };
    Ok(Copied { identity: state.identity(&workspace.location), stored, json: state.json })
}
