//! Makes a Proposal from a local folder or a Git ref, reads its plan, and deletes it.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use k8s_openapi::api::core::v1::Secret;
use kube::{
    ResourceExt,
    api::{DeleteParams, DynamicObject, ListParams},
};
use serde_json::json;
use terrace_core::{
    api::{
        names,
        proposal::{ProposalSpec, ProposalStatus},
        stack::{PlanStatus, Source, StackSpec},
        verbatim::drop_nulls,
    },
    proposal::spec::{arrived, arrived_in_release},
    terragrunt::choice::UNIT_FILES,
    text::json::from_value,
};
use terrace_runner::pod::ownership;

use crate::{
    apply::{Losses, search, upload},
    cluster::{Cluster, find, our_post, plain},
    parent::Parent,
    plan::Review,
    stack::Stack,
    target::{Kind, Target},
};

/// What a Stack is to be planned with.
pub enum Proposed {
    Ref(String),
    /// The root module's folder, or one that has it at the Stack's `path`, and what to send beside the modules.
    Folder {
        folder: PathBuf,
        include: Vec<PathBuf>,
    },
}

pub struct Created {
    pub target: Target,
    pub losses: Losses,
}

/// The Proposal goes with the Stack, if nobody deletes it before.
pub async fn create(stack: &Stack, proposed: Proposed) -> anyhow::Result<Created> {
    let (theirs, name) = (stack.spec()?, &stack.target.name);
    let mut own = ProposalSpec { stack: name.clone(), ..ProposalSpec::default() };
    let losses = match proposed {
        Proposed::Ref(reference) => {
            own.reference = reference;
            arrived(&own, &theirs)
                .map_err(|_| anyhow!("{} has no Git source that could have this ref", stack.target))?;
            Losses::default()
        }
        Proposed::Folder { folder, include } => add_folder(&mut own, &theirs, &folder, include)?,
    };
    Ok(Created { target: submit(&stack.cluster, &own, "Stack", &stack.object).await?, losses })
}

/// The same for a Release's chart, with a branch, a tag or a commit.
pub async fn create_for_release(cluster: &Cluster, target: &Target, reference: String) -> anyhow::Result<Created> {
    let release = cluster.get(target).await?;
    let own = ProposalSpec { release: target.name.clone(), reference, ..ProposalSpec::default() };
    arrived_in_release(&own, &from_value(&release.data["spec"]).with_context(|| format!("cannot read {target}"))?)
        .map_err(|_| anyhow!("{target} has no Git source that could have this ref"))?;
    Ok(Created { target: submit(cluster, &own, "Release", &release).await?, losses: Losses::default() })
}

async fn submit(cluster: &Cluster, own: &ProposalSpec, kind: &str, owner: &DynamicObject) -> anyhow::Result<Target> {
    let (mut spec, name) = (json!(own), &owner.name_any());
    drop_nulls(&mut spec);
    let mut object = DynamicObject::new("", &Kind::Proposal.resource()).data(json!({"spec": spec}));
    object.metadata.name = None;
    object.metadata.generate_name = Some(format!("{}-", names::state_suffix(name).trim_end_matches("-terrace")));
    object.metadata.owner_references = Some(ownership::owner(kind, name, &owner.uid().unwrap_or_default()));
    let created = cluster.parents(Kind::Proposal).create(&our_post(), &object).await;
    let created = created.map_err(plain).context("cannot create the Proposal")?;
    Ok(Target { kind: Kind::Proposal, name: created.name_any() })
}

/// Puts the local files in place of the source that has the root module, and keeps the Stack's other sources.
fn add_folder(
    own: &mut ProposalSpec,
    theirs: &StackSpec,
    folder: &Path,
    mut include: Vec<PathBuf>,
) -> anyhow::Result<Losses> {
    let path = Path::new(&theirs.path);
    let index = theirs.sources.iter().position(|source| path.starts_with(&source.into)).unwrap_or(0);
    let top_of_source = theirs.sources.get(index).map_or("", |source| &source.into);
    let below = folder.join(path.strip_prefix(top_of_source).unwrap_or(path));
    let root = if below.is_dir() { below } else { folder.into() };
    // The spec names these from the root module's folder, or else from the top.
    let named = theirs.vars_from.iter().filter_map(|entry| entry.file.as_ref()).chain(&theirs.backend.config_files);
    let top =
        root.canonicalize().ok().and_then(|root| Some(root.ancestors().nth(path.components().count())?.to_owned()));
    let places = |file: &String| [Some(root.join(file)), top.as_ref().map(|top| top.join(file))];
    include.extend(named.filter_map(|file| places(file).into_iter().flatten().find(|place| place.is_file())));
    if let Some(top) = top_of_unit(&root, path.strip_prefix(top_of_source).unwrap_or(path)) {
        include.extend(search::terragrunt_tree(&top, theirs.engine.name)?);
    }
    let upload = upload::gather(&root, &include, theirs.engine.name)?;

    // A file's place is part of the plan's id, so each goes where the Stack's own source would have put it.
    let sent = Path::new(&upload.path);
    let into = path.ancestors().nth(sent.components().count()).filter(|into| into.join(sent) == path);
    own.path = into.is_none().then(|| upload.path.clone());
    let into = into.map(|into| into.display().to_string()).unwrap_or_default();
    own.sources.clone_from(&theirs.sources);
    if let Some(source) = own.sources.get_mut(index) {
        *source = Source { files: Some(upload.files), into, ..Source::default() };
    }
    Ok(upload.losses)
}

/// The folder that has the Terragrunt unit `root` at `path`, if it is such a unit.
fn top_of_unit(root: &Path, path: &Path) -> Option<PathBuf> {
    let root = root.canonicalize().ok().filter(|root| root.ends_with(path))?;
    let is_unit = UNIT_FILES.iter().any(|file| root.join(file).is_file());
    root.ancestors().nth(path.components().count()).filter(|_| is_unit).map(Path::to_owned)
}

/// Its plan. If the text cannot be read, the error for that comes beside the summary.
pub async fn review(cluster: &Cluster, target: &Target) -> anyhow::Result<(Review, Option<anyhow::Error>)> {
    review_of(cluster, target, &cluster.get(target).await?).await
}

pub(crate) async fn review_of(
    cluster: &Cluster,
    target: &Target,
    object: &DynamicObject,
) -> anyhow::Result<(Review, Option<anyhow::Error>)> {
    let status: Option<ProposalStatus> = from_value(&object.data["status"]).context("cannot read its status")?;
    let parent = Parent::of(object);
    let Some(plan) = status.and_then(|status| status.plan).filter(|_| parent.is_ready()) else {
        let standing = parent.standing();
        bail!("{target} has no plan. It is {}: {}", standing.state, standing.message);
    };
    let is_of_release = object.data["spec"]["release"].is_string();
    let mut review = Review { plan, is_proposed: true, is_of_release, ..Review::default() };
    let Some(name) = review.plan.secret.clone() else { return Ok((review, None)) };
    let secret = find::<Secret>(&cluster.api(), &name).await;
    let secret =
        secret.and_then(|found| found.with_context(|| format!("Secret {name}, which had the plan's text, is gone")));
    let unread = secret.and_then(|secret| review.take_text(&secret)).err();
    Ok((review, unread))
}

/// The plan with one of these ids that a Proposal of the Stack has now, with that Proposal's name.
pub async fn find_plan(stack: &Stack, ids: &[String]) -> anyhow::Result<Option<(String, PlanStatus)>> {
    let listed = stack.cluster.parents(Kind::Proposal).list(&ListParams::default()).await;
    let all = listed.map_err(plain).context("cannot list the Proposals")?.items;
    let own = all.iter().filter(|it| it.data["spec"]["stack"] == stack.target.name && Parent::of(it).is_ready());
    let mut plans =
        own.filter_map(|it| Some((it.name_any(), from_value::<PlanStatus>(&it.data["status"]["plan"]).ok()?)));
    Ok(plans.find(|(_, plan)| !plan.id.is_empty() && ids.contains(&plan.id)))
}

pub async fn delete(cluster: &Cluster, target: &Target) -> anyhow::Result<()> {
    let deleted = cluster.parents(Kind::Proposal).delete_opt(&target.name, &DeleteParams::background()).await;
    deleted.map(drop).map_err(plain).with_context(|| format!("cannot delete {target}"))
}
