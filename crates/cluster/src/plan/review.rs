//! Gathers what a person should know of a plan: its summary, its text, and whether it still counts.

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use serde::Serialize;
use terrace_core::api::stack::{
    PlanStatus, Verdict,
    record::{Outcome, Phase, Record},
};
use terrace_runner::store::plan::{ID_ANNOTATION, is_cut_short, text_of};

use crate::stack::Stack;

/// Scripts depend on the names of these fields.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own about the plan")]
pub struct Review {
    #[serde(flatten)]
    pub plan: PlanStatus,
    /// An apply has used it up.
    pub applied: bool,
    /// The spec has changed since it was made, or a later run could not plan.
    pub outdated: bool,
    /// The text lacks its end, and its first and last lines say so. The summary covers the whole plan.
    pub cut_short: bool,
    /// The engine's own text, once [`Review::read_text`] has read it.
    pub text: Option<String>,
    /// How the last run ended. A plan that left the Stack `Unchanged` has only what providers and modules do by
    /// themselves.
    #[serde(skip)]
    pub outcome: Option<Outcome>,
    /// `spec.approvedPlan` names it.
    #[serde(skip)]
    pub is_approved: bool,
    /// When the next window opens, if none is open.
    #[serde(skip)]
    pub next_window: Option<Timestamp>,
    /// It is a Proposal's, and not the Stack's own.
    #[serde(skip)]
    pub is_proposed: bool,
    /// That Proposal is for a Release, which has no policy.
    #[serde(skip)]
    pub is_of_release: bool,
    /// The id that an earlier Terrace gave the same plan.
    #[serde(skip)]
    pub former_id: Option<String>,
    /// How it differs from the plan that the spec approves, which was therefore not applied.
    #[serde(skip)]
    pub missed_approval: Option<String>,
}

const UNASKED: &str = "Nobody asked for these changes, and they are no drift, so nothing waits for them. The next apply \
    includes them, or you can approve them now.";

impl Review {
    pub const OUTDATED: &str =
        "This plan may be out of date: the spec has changed since, or a later run could not plan.";
    pub const CUT_SHORT: &str = "The text was cut short, so some changes are not shown. The counts cover all of them.";

    /// Reads all but the text, so it needs no right to read Secrets.
    pub async fn read(stack: &Stack) -> anyhow::Result<Self> {
        let plan = stack.status.plan.clone();
        let plan = plan.with_context(|| format!("{} has no plan. {}", stack.target, stack.excuse()))?;
        let mut record = stack.record().await?;
        let kept = record.plan.take().filter(|kept| kept.summary.id == plan.id).unwrap_or_default();
        let approved = stack.object.data["spec"]["approvedPlan"].as_str().unwrap_or_default();
        Ok(Self {
            is_approved: kept.is_named(approved),
            missed_approval: kept.outdated.filter(|it| it.id == approved).map(|it| it.explanation),
            next_window: stack.status.next_window,
            plan,
            applied: kept.applied,
            outdated: !kept.applied && is_outdated(&record, stack),
            cut_short: false,
            text: None,
            outcome: record.last.map(|last| last.outcome),
            is_proposed: false,
            is_of_release: false,
            former_id: kept.former_id,
        })
    }

    /// Takes the text only if it is this very plan's.
    pub async fn read_text(&mut self, stack: &Stack) -> anyhow::Result<()> {
        let Some(name) = self.plan.secret.as_ref().filter(|_| !self.plan.id.is_empty()) else { return Ok(()) };
        let secret = stack.own_secret(name).await?.with_context(|| {
            format!("Secret {name}, which had the plan's text, is gone. {} plans again", stack.command("retry", ""))
        })?;
        self.take_text(&secret)
    }

    pub(crate) fn take_text(&mut self, secret: &Secret) -> anyhow::Result<()> {
        if secret.annotations().get(ID_ANNOTATION) != Some(&self.plan.id) {
            bail!("a run is replacing the plan {}. Try again in a moment", self.plan.id);
        }
        let text =
            text_of(secret).with_context(|| format!("the plan's text in Secret {} is damaged", secret.name_any()))?;
        self.cut_short = is_cut_short(&text);
        self.text = Some(text);
        Ok(())
    }

    /// Whether `id` is this plan's, now or under an earlier Terrace.
    pub fn has_id(&self, id: &str) -> bool {
        self.plan.id == id || self.former_id.as_deref() == Some(id)
    }

    /// Whether it needed an approval and has one, which no apply has used.
    pub fn has_open_approval(&self) -> bool {
        self.is_approved && !self.applied && self.plan.verdict == Verdict::Ask
    }

    /// What holds a plan with changes, or what has become of it, in sentences.
    pub fn verdict(&self) -> String {
        let held_by = &self.plan.held_by;
        // `held_by` is worded to follow "held by".
        let because = held_by.replace(", and by ", ", and of ");
        match self.plan.verdict {
            _ if self.applied && self.outcome.is_some_and(Outcome::is_failure) => {
                "An apply has already used it. The last run has failed, so the world may not match it.".into()
            }
            _ if self.applied => "An apply has already used it.".into(),
            Verdict::Ask if self.is_approved => match self.next_window {
                Some(opens_at) => format!("It is approved, and waits for the window that opens at {opens_at}."),
                None => "It is approved, and has not been applied yet.".into(),
            },
            Verdict::Ask if self.outcome == Some(Outcome::Unchanged) => UNASKED.into(),
            Verdict::Allow if self.is_of_release => "The Release would accept it.".into(),
            Verdict::Allow if self.is_proposed => "The policy would allow it.".into(),
            Verdict::Ask if self.is_proposed => format!("It would need approval, because of {because}."),
            Verdict::Deny if self.is_proposed => format!("It would be denied by {held_by}."),
            Verdict::Allow => "The policy allows it.".into(),
            Verdict::Ask => format!("It needs approval, because of {because}."),
            Verdict::Deny => format!("It is denied by {held_by}."),
        }
    }

    /// A sentence on what it leaves out, unless it is an ordinary plan of the whole module.
    pub fn scope(&self) -> Option<&'static str> {
        if self.plan.refresh.is_some() {
            Some("This plan only refreshes: it changes the state, and nothing real.")
        } else {
            self.plan.partial.then_some("This plan is partial, as with -target: it leaves out a part of the module.")
        }
    }

    /// Fails, with the reason, unless the plan waits for an approval.
    pub fn check_approvable(&self, stack: &Stack) -> anyhow::Result<()> {
        let (Self { plan, applied, .. }, target) = (self, &stack.target);
        ensure!(!plan.id.is_empty(), "the plan of {target} has no changes, so there is nothing to approve");
        ensure!(!applied, "an apply has already used {}, so there is nothing to approve", plan.id);
        match plan.verdict {
            Verdict::Ask => Ok(()),
            Verdict::Allow => bail!("the policy allows {}, so there is nothing to approve", plan.id),
            Verdict::Deny => {
                bail!(
                    "{} is denied by {}, and cannot be approved. Change the module or the policy",
                    plan.id,
                    plan.held_by
                )
            }
        }
    }
}

fn is_outdated(record: &Record, stack: &Stack) -> bool {
    let planned_for = match (&record.last, &record.active) {
        (Some(last), _) => {
            let was_stopped = last.outcome.is_failure() || matches!(last.outcome, Outcome::Locked | Outcome::Postponed);
            if (was_stopped && last.run.phase == Phase::Planning)
                || last.outcome == Outcome::Cancelled
                || last.run.order.epoch != record.epoch
            {
                return true;
            }
            Some(last.run.order.generation)
        }
        (None, Some(active)) => Some(active.order.generation),
        (None, None) => None,
    };
    planned_for < stack.object.metadata.generation
}
