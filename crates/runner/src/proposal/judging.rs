//! Makes the text, the id and the verdict from the one plan's JSON that the engine's container has left, and stores them.

use std::{collections::BTreeMap, path::Path};

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Secret},
};
use kube::{
    ResourceExt,
    api::{ObjectMeta, PostParams},
};
use serde::Serialize;
use serde_json::json;
use terrace_core::{
    api::{names, proposal::ProposalResult, stack::PlanStatus},
    deploy::proposing::Judgement,
    plan,
    proposal::{HANDOVER, SANDBOX, spec},
    stack::run::{Attempt, Ending, RecordVersion, Shown, StoredRecord, foresight::Foresight},
    text,
};

use super::{
    Assignment,
    handover::{self, Briefing, Findings, Outcome},
    of_release,
};
use crate::{
    engine::{module::Module, state::State},
    inputs::{backend::Location, secret_sources, variables},
    pod::{
        MESSAGE_BYTES, PRIVATE_DIR, RESULT_PREFIX, Run,
        cluster::{Namespaced, is_race, patiently, plain},
        ownership,
        secrets::Secrets,
    },
    run::planning,
    store::{
        key,
        plan::{ID_ANNOTATION, entries},
    },
};

/// The most of any one text of the engine's container that reaches the status.
const REMARK_BYTES: usize = 1000;

pub(super) async fn carry_out(own: &Assignment) -> anyhow::Result<()> {
    let run = crate::connect(own.as_run()).await?;
    let name = names::proposal_result(&own.proposal, &own.proposal_uid);
    let metadata = ObjectMeta {
        name: Some(name.clone()),
        labels: Some([(names::PROPOSAL_LABEL.into(), names::label_value(&own.proposal))].into()),
        owner_references: Some(ownership::owner("Proposal", &own.proposal, &own.proposal_uid)),
        ..ObjectMeta::default()
    };
    let mut result =
        ProposalResult { version: ProposalResult::VERSION, order: own.order.clone(), ..ProposalResult::default() };
    let judged = if own.is_of_release() {
        Box::pin(of_release::judge(own)).await.map_err(|error| Ending::failed(format!("{error:#}")))
    } else {
        Box::pin(judge(&run)).await
    };
    match judged {
        Ok(Judgement { mut plan, jobs, text }) => {
            let annotations = Some([(ID_ANNOTATION.into(), plan.id.clone())].into());
            let data = Some(entries(&text, None)?.into_iter().map(|(key, bytes)| (key, ByteString(bytes))).collect());
            put(&run, Secret { metadata: ObjectMeta { annotations, ..metadata.clone() }, data, ..Secret::default() })
                .await?;
            plan.secret = Some(name).filter(|_| !plan.id.is_empty());
            (result.plan, result.jobs) = (Some(plan), jobs);
        }
        Err(ending) => result.failure = text::shorten(&run.secrets.scrub(&ending.message), MESSAGE_BYTES),
    }
    result.finished_at = Timestamp::from_second(Timestamp::now().as_second())?;
    let data = Some(BTreeMap::from([(ProposalResult::KEY.into(), json!(result).to_string())]));
    put(&run, ConfigMap { metadata, data, ..ConfigMap::default() }).await?;
    run.secrets.log(&format!(
        "{RESULT_PREFIX}{}. {}",
        if result.plan.is_some() { "Planned" } else { "Failed" },
        result.failure
    ));
    Ok(())
}

async fn judge(run: &Run) -> Attempt<Judgement> {
    let briefing: Outcome<Briefing> = handover::read(Path::new(PRIVATE_DIR), handover::BRIEFING)?;
    let Briefing { spec, record, record_uid, confirmed, layers, state, state_json, baseline } =
        briefing.map_err(Ending::failed)?;
    secret_sources::learn_from_spec(run, &spec).await?;
    secret_sources::learn_from_spec(run, &spec::confined(&spec).map_err(anyhow::Error::from)?).await?;
    variables::share_secrets(&layers, &[], &run.secrets);
    State::parse(&state_json)?.share_secrets(&run.secrets);

    let shared = Path::new(SANDBOX).join(HANDOVER);
    let findings: Outcome<Findings> = handover::read(&shared, handover::FINDINGS)?;
    let Findings { survey, is_clean, warnings, checks } = findings.map_err(Ending::failed)?;
    let json = handover::read_text(&shared, handover::PLAN)?;

    let key = if record_uid.is_empty() {
        key::throwaway()?
    } else {
        key::load(run).await?.context("the Stack has no key. Its next run makes one")?
    };
    let order = record.last.as_ref().map(|last| last.run.order.clone()).unwrap_or_default();
    let (sources, location) = (survey.sources.clone(), Location { digest: state.location.clone(), secret: None });
    let workspace = survey.facts(&spec, &layers, &order, key, location);
    let plan = workspace.parse_plan(&json)?;
    planning::share_secrets(&run.secrets, &Module::default(), &plan);

    let printed = spec.policy.checks.iter().zip(checks);
    let objections: Vec<_> =
        printed.filter_map(|(check, said)| Some(check.objection(&run.secrets.scrub(&said?)))).collect();
    // The container could call a plan clean that is not, and so have its text shown beside no verdict.
    let summary = plan::summary::Summary::of(&plan);
    let is_clean = is_clean && summary.changes.is_empty() && !summary.outputs_changed;
    let shown = Shown { json: json.as_str().into(), is_clean, warnings, state, baseline };
    let stored =
        StoredRecord { record, version: RecordVersion { uid: record_uid, ..RecordVersion::default() }, confirmed };
    let foresight =
        Foresight { stored, spec: &spec, workspace: &workspace, sources: &sources, objections: &objections };
    let status = without_secrets(foresight.judge(&plan, shown)?, &run.secrets);
    Ok(Judgement { plan: status, jobs: Vec::new(), text: run.secrets.scrub(&plan::text::render(&plan)) })
}

fn without_secrets(mut plan: PlanStatus, secrets: &Secrets) -> PlanStatus {
    plan.provider_upgrades.truncate(50);
    let upgrades = plan.provider_upgrades.iter_mut().flat_map(|it| [&mut it.provider, &mut it.to]);
    for remark in plan.warnings.iter_mut().chain(&mut plan.failed_checks).chain(&mut plan.commit).chain(upgrades) {
        *remark = text::shorten(&text::printable(&secrets.scrub(remark)), REMARK_BYTES);
    }
    for address in plan.destructive.iter_mut().map(|change| &mut change.address).chain([&mut plan.held_by]) {
        *address = text::shorten(&secrets.scrub_keys(address), REMARK_BYTES);
    }
    plan
}

/// Creates or replaces `object`, whose name no other Proposal can have.
async fn put<K: Namespaced + Serialize>(run: &Run, mut object: K) -> anyhow::Result<()> {
    let (api, name, options) = (run.cluster.api::<K>(), object.name_any(), PostParams::default());
    loop {
        object.meta_mut().resource_version =
            run.cluster.get::<K>(&name).await?.and_then(|found| found.resource_version());
        let written = match object.resource_version() {
            Some(_) => patiently(async || api.replace(&name, &options, &object).await).await,
            None => patiently(async || api.create(&options, &object).await).await,
        };
        match written {
            Err(error) if is_race(&error) => {
                run.stop.pause(std::time::Duration::from_secs(1)).await.map_err(|it| anyhow::anyhow!(it.message))?;
            }
            other => {
                return other.map(drop).map_err(plain).with_context(|| format!("cannot write {} {name}", K::kind(&())));
            }
        }
    }
}
