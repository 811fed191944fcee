//! Plans the proposed sources against a copy of the state, in the container that has neither a token nor the key.

use std::{cell::RefCell, fs, path::Path};

use terrace_core::{
    api::stack::StackSpec,
    plan::document::Plan,
    proposal::HANDOVER,
    stack::run::{Attempt, Ending, PlanFile},
};

use super::{
    Assignment,
    handover::{self, Dossier, Findings, Outcome},
};
use crate::{
    engine::{state::State, warnings},
    inputs::{
        provider_cache,
        workspace::{Circumstances, Fetched, Initialised},
    },
    pod::{Run, cluster::Cluster, secrets::Secrets, stop::Stop, tree},
    run::{checks, planning},
    store::saved::Inputs,
};

pub(super) async fn carry_out(own: &Assignment) -> anyhow::Result<()> {
    let shared = Path::new("/terrace").join(HANDOVER);
    // The container before this one has failed, and has told the judge why.
    if !shared.join(handover::DOSSIER).exists() {
        return Ok(());
    }
    let Dossier { spec, copies, earlier } = handover::read(&shared, handover::DOSSIER)?;
    let cluster = Cluster::of_copies(&own.namespace, &own.stack, copies);
    let run = Run {
        assignment: own.as_run(),
        cluster,
        secrets: Secrets::default(),
        stop: Stop::listen()?,
        artifacts: RefCell::default(),
        indexes: RefCell::default(),
    };
    run.stop.arm(&spec);
    let findings: Outcome<Findings> =
        Box::pin(plan(&run, &spec, earlier, &shared)).await.map_err(|ending| run.secrets.scrub(&ending.message));
    handover::write(&shared, handover::FINDINGS, &findings)
}

/// It takes the place of a cache that the Stack has set up itself, which a Proposal must not write to.
pub(super) fn use_provider_cache(fetched: &mut Fetched, shared: &Path) -> anyhow::Result<()> {
    let cache = tree::make_folder(shared, Path::new(handover::PROVIDERS))?;
    fetched.set_variable(provider_cache::FOLDER_VARIABLE, &cache.to_string_lossy());
    fetched.set_variable(provider_cache::UNLOCKED_VARIABLE, "true");
    Ok(())
}

async fn plan(run: &Run, spec: &StackSpec, earlier: Option<Inputs>, shared: &Path) -> Attempt<Findings> {
    let copy = shared.join(handover::STATE);
    let state = State::parse(&fs::read_to_string(&copy).unwrap_or_default())?;
    state.share_secrets(&run.secrets);
    let mut fetched = Fetched::get(run, spec, None).await?;
    use_provider_cache(&mut fetched, shared)?;
    let circumstances = Circumstances { earlier, state_copy: Some(&copy), ..Circumstances::default() };
    let Initialised { engine, module, withheld, survey, .. } = Initialised::build(fetched, spec, circumstances).await?;

    let file = planning::path(PlanFile::Main);
    let out = format!("-out={file}");
    let arguments = ["plan", "-json", "-input=false", "-lock=false", "-detailed-exitcode", &out];
    let output = planning::with_all_files(&engine, &withheld, &arguments).await?;
    // Only the engine can read the secrets in an encrypted state, which its errors may quote.
    if !output.succeeded() && output.errors().next().is_some() {
        let _ = State::pull(&engine).await;
    }
    let is_clean = planning::is_clean(&engine, &output).await?;
    let shown = engine.show("-json", file).await?;
    let json = shown.json();
    planning::share_secrets(&run.secrets, &module, &Plan::parse(json).map_err(Ending::invalid)?);
    engine.log_diagnostics(&output);

    let mut checks = Vec::new();
    for check in spec.policy.checks.iter().filter(|_| !is_clean) {
        checks.push(checks::run(&engine, check, json).await?);
    }
    tree::write(shared, handover::PLAN, json)?;
    Ok(Findings { survey, is_clean, warnings: warnings::of_plan(&engine, &output, &module, spec), checks })
}
