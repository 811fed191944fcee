//! Carries out the three stages of a Release's Proposal, whose [logic](terrace_core::deploy::proposing) is in the core.

use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use terrace_core::{
    api::{
        API_VERSION,
        proposal::ProposalSpec,
        release::{ReleaseSpec, tasks::Address},
    },
    deploy::{
        Api, Host, Site,
        proposing::{Briefing, Commission, Judgement, Renderings},
    },
    proposal::{HANDOVER, SANDBOX, spec},
    text::{self, json},
};

use super::{
    Assignment,
    handover::{self, Outcome},
};
use crate::{
    pod::{PRIVATE_DIR, cluster::Cluster, contact, tree},
    release::{Exhibit, RealWorld, StandIn},
};

/// What `copy` leaves for the judge, out of the chart's reach.
#[derive(Deserialize, Serialize)]
struct Gathered {
    briefing: Briefing,
    commit: Option<String>,
    /// Whether the Release has this chart and these values already.
    is_latest: bool,
}

/// What `plan` leaves.
#[derive(Deserialize, Serialize)]
struct Findings {
    rendered: Outcome<Renderings>,
    /// What Helm has asked for, and was not shown.
    missed: Vec<String>,
}

async fn connect(own: &Assignment) -> anyhow::Result<RealWorld> {
    let cluster = Cluster::connect(&own.namespace, &own.release)?;
    contact::establish(&cluster).await?;
    Ok(RealWorld::for_proposal(cluster.into_client(), &own.namespace)?)
}

pub(super) async fn copy(own: &Assignment) -> anyhow::Result<()> {
    crate::install(Path::new(SANDBOX))?;
    let shared = tree::make_folder(Path::new(SANDBOX), Path::new(HANDOVER))?;
    let world = connect(own).await?;
    let gathered: Outcome<Gathered> =
        Box::pin(gather(own, &world, &shared)).await.map_err(|error| world.scrub(&format!("{error:#}")));
    handover::write(Path::new(PRIVATE_DIR), handover::BRIEFING, &gathered)
}

async fn gather(own: &Assignment, world: &RealWorld, shared: &Path) -> anyhow::Result<Gathered> {
    let read = async |kind: &str, name: &str| -> anyhow::Result<Value> {
        let found = world.get(&Address::new(API_VERSION, kind, &own.namespace, name)).await;
        found.with_context(|| format!("cannot read {kind} {name}"))?.with_context(|| format!("{kind} {name} is gone"))
    };
    let proposed: ProposalSpec = json::from_value(&read("Proposal", &own.proposal).await?["spec"])?;
    // The Pod has the rights of the Release that the server saw, and they must not meet another's chart.
    ensure!(proposed.release == own.release, "The Proposal was changed.");
    let release = read("Release", &own.release).await?;
    let theirs: ReleaseSpec = json::from_value(&release["spec"])?;
    let uid = release["metadata"]["uid"].as_str().unwrap_or_default();
    let site = Site { world, namespace: &own.namespace, name: &own.release, uid };
    let arrived = spec::arrived_in_release(&proposed, &theirs)?;
    let (briefing, commission) = site.gather(&arrived, proposed.merge.as_ref()).await.map_err(|it| anyhow!(it))?;
    if let Some(commission) = &commission {
        handover::write(shared, handover::DOSSIER, &(commission, world.exhibit(&commission.objects, shared).await?))?;
        world.log("The chart and its values are copied.");
    }
    Ok(Gathered { briefing, commit: world.commit(), is_latest: commission.is_none() })
}

/// It logs nothing of the chart's, since only the judge knows all that must be hidden.
pub(super) async fn render(own: &Assignment) -> anyhow::Result<()> {
    let shared = Path::new("/terrace").join(HANDOVER);
    // The container before this one has told the judge why there is nothing to render.
    if !shared.join(handover::DOSSIER).exists() {
        return Ok(());
    }
    let (commission, exhibit): (Commission, Exhibit) = handover::read(&shared, handover::DOSSIER)?;
    let server = StandIn::start(exhibit.discovery.clone()).await?;
    let world = RealWorld::in_sandbox(&own.namespace, &exhibit, &shared, &server)?;
    let show = |objects: Vec<Value>| server.show(exhibit.paths.iter().cloned().zip(objects));
    let rendered = Box::pin(commission.render(&world, show)).await;
    let mut missed = server.missed();
    // Helm itself asks whether each new object exists.
    let made = rendered.as_ref().map(Renderings::names).unwrap_or_default();
    missed.retain(|asked| asked.split_once('/').is_none_or(|(_, name)| !made.contains(name)));
    let rendered = rendered.map_err(|cause| cause.replace(&format!("{}/", shared.display()), ""));
    handover::write(&shared, handover::FINDINGS, &Findings { rendered, missed })
}

/// An error holds no secret value.
pub(super) async fn judge(own: &Assignment) -> anyhow::Result<Judgement> {
    let gathered: Outcome<Gathered> = handover::read(Path::new(PRIVATE_DIR), handover::BRIEFING)?;
    let Gathered { briefing, commit, is_latest } = gathered.map_err(|it| anyhow!(it))?;
    let mut judgement = Judgement::default();
    if !is_latest {
        let world = connect(own).await?;
        let site = Site { world: &world, namespace: &own.namespace, name: &own.release, uid: "" };
        judgement = Box::pin(try_out(&site, &briefing)).await.map_err(|cause| anyhow!(world.scrub(&cause)))?;
    }
    judgement.plan.commit = commit;
    Ok(judgement)
}

async fn try_out(site: &Site<'_, RealWorld>, briefing: &Briefing) -> Result<Judgement, String> {
    site.hide_values(briefing).await?;
    let findings = handover::read(&Path::new(SANDBOX).join(HANDOVER), handover::FINDINGS);
    let Findings { rendered, missed } = findings.map_err(|error| format!("{error:#}"))?;
    let note = (!missed.is_empty()).then(|| {
        format!(
            "In a Proposal, `lookup` finds only the Release's own objects. The chart has also asked for {}, so it may render otherwise once it is deployed.",
            text::first_few(&missed, missed.len())
        )
    });
    match rendered {
        Ok(rendered) => site.judge(briefing, rendered, note.into_iter().collect()).await,
        Err(cause) => Err([Some(text::sentence(&cause)), note].into_iter().flatten().collect::<Vec<_>>().join(" ")),
    }
}
