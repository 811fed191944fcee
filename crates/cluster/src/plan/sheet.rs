//! Gathers all that is shown of one plan: a Stack's latest, that of an earlier run, or a Proposal's.

use anyhow::{anyhow, ensure};
use serde::Serialize;
use serde_json::Value;
use terrace_core::{
    api::stack::{PlanStatus, Verdict},
    stack::counts,
};
use terrace_runner::store::plan::is_cut_short;

use super::{approval::Outlook, outline::Outline, provenance::Provenance, review::Review};
use crate::{
    cluster::Cluster,
    history::{self, Kept},
    proposal,
    stack::Stack,
    target::{Kind, Target},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sheet {
    /// It is empty for a plan with no changes.
    pub id: String,
    /// Its counts, in words.
    pub changes: String,
    /// How many resources it destroys, replaces, forgets or invokes something on, whether or not the text has them all.
    pub destructive: u64,
    pub stage: Stage,
    /// What holds it or has become of it, in sentences.
    pub verdict: String,
    /// The rules that the verdict names, each with its place in the spec, as JSON.
    pub rules: Vec<String>,
    /// Why an approval would not be applied at once.
    pub delay: Option<String>,
    /// What its changes do not show, each in a sentence.
    pub cautions: Vec<String>,
    pub provenance: Provenance,
    /// There is none if the caller has it already.
    pub body: Option<Body>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// It can be approved.
    Held,
    Approved,
    Allowed,
    Denied,
    /// An apply has used it, or it has nothing to apply, or it is an earlier run's.
    Past,
    Proposed,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Body {
    #[serde(flatten)]
    pub outline: Outline,
    /// The engine's own text.
    pub text: Option<String>,
    /// Why some or all of the changes are not shown.
    pub shortfall: Option<String>,
    /// Whether the text could not be read at all.
    pub is_unread: bool,
}

impl Body {
    fn of(text: Option<String>, unread: Option<anyhow::Error>, summary: &PlanStatus) -> Self {
        let (kept, is_unread) = (text.as_deref().unwrap_or_default(), unread.is_some());
        let shortfall = unread.map(|error| format!("Only the plan's summary is shown: {error:#}"));
        let shortfall = shortfall.or_else(|| is_cut_short(kept).then(|| Review::CUT_SHORT.into()));
        Self { outline: Outline::of(kept, summary), shortfall, text, is_unread }
    }
}

impl Sheet {
    /// The latest plan, if there is one. The body is left out if its id is `known`.
    pub async fn latest(cluster: &Cluster, target: &Target, known: Option<&str>) -> anyhow::Result<Option<Self>> {
        ensure!(matches!(target.kind, Kind::Stack | Kind::Proposal), "only Stacks and Proposals have plans");
        let object = cluster.get(target).await?;
        if object.data["status"]["plan"].is_null() {
            return Ok(None);
        }
        let (mut review, unread, mut cautions, delay) = if target.kind == Kind::Proposal {
            let (review, unread) = proposal::review_of(cluster, target, &object).await?;
            (review, unread, Vec::new(), None)
        } else {
            let stack = Stack::of(cluster, target, object.clone())?;
            let mut review = Review::read(&stack).await?;
            let unread = if known == Some(&review.plan.id) { None } else { review.read_text(&stack).await.err() };
            let delay = Outlook::of(&stack, &review.plan.id).delay();
            (review, unread, stack.remains(), delay)
        };
        cautions.extend(cautions_of(&review));
        let (text, plan) = (review.text.take(), &review.plan);
        Ok(Some(Self {
            id: plan.id.clone(),
            changes: counts(plan),
            destructive: plan.destructive.len() as u64 + plan.destructive_omitted.unwrap_or_default(),
            stage: stage(&review),
            verdict: if plan.id.is_empty() { "There is nothing to apply.".into() } else { review.verdict() },
            // After an edit of the spec, another rule may be in that place.
            rules: if review.outdated {
                Vec::new()
            } else {
                named_rules(&object.data["spec"]["policy"]["rules"], &plan.held_by)
            },
            delay,
            cautions,
            provenance: Provenance::of(cluster, &object, &plan.id, plan.commit.clone()).await,
            body: (known != Some(&plan.id)).then(|| Body::of(text, unread, plan)),
        }))
    }

    /// The plan of a run in the Stack's history.
    pub async fn of_run(cluster: &Cluster, target: &Target, number: u64) -> anyhow::Result<Self> {
        ensure!(target.kind == Kind::Stack, "only a Stack has numbered runs");
        let stack = Stack::read(cluster, target).await?;
        let Kept { entry, text, .. } = history::kept(&stack, number).await?;
        let unread = text.is_none().then(|| anyhow!("no text of a plan is kept for this run"));
        let body = Body::of(text, unread, &PlanStatus::default());
        let commit = Some(entry.account.commit.clone()).filter(|commit| !commit.is_empty());
        let verdict =
            format!("Run {number} ended as {}. {} {}", entry.result, history::people(&entry.account), entry.message);
        Ok(Self {
            provenance: Provenance::of(cluster, &stack.object, &entry.account.plan, commit).await,
            id: entry.account.plan,
            changes: entry.account.changes,
            destructive: body.outline.resources.iter().filter(|it| it.is_destructive).count() as u64,
            stage: Stage::Past,
            verdict: verdict.trim_end().into(),
            rules: Vec::new(),
            delay: None,
            cautions: Vec::new(),
            body: Some(body),
        })
    }
}

fn stage(review: &Review) -> Stage {
    match review.plan.verdict {
        _ if review.is_proposed => Stage::Proposed,
        _ if review.applied || review.plan.id.is_empty() => Stage::Past,
        Verdict::Ask if review.is_approved => Stage::Approved,
        Verdict::Ask => Stage::Held,
        Verdict::Allow => Stage::Allowed,
        Verdict::Deny => Stage::Denied,
    }
}

fn named_rules(rules: &Value, held_by: &str) -> Vec<String> {
    let placed = rules
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, rule)| (format!("spec.policy.rules[{index}]"), rule));
    placed.filter(|(place, _)| held_by.contains(place)).map(|(place, rule)| format!("{place}: {rule}")).collect()
}

/// A page is read from the top, so what matters most comes first.
fn cautions_of(review: &Review) -> Vec<String> {
    let mut all = Vec::from_iter(review.outdated.then(|| Review::OUTDATED.to_owned()));
    all.extend(review.missed_approval.clone().filter(|_| !review.applied));
    all.extend(review.cautions().iter().rev().map(|it| format!("{}\n{}", it.text, it.detail).trim_end().into()));
    all
}
