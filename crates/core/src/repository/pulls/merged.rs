//! Says what has become of a merged pull request in each Stack and Release that it affects.

use serde::Deserialize;

use super::{proposals::with_plan, summary::Draft};
use crate::{
    api::{
        reason::Reason,
        repository::{Index, Merge, Part, PartKind, PartState, Pull, PullRequests},
        stack::{PastRun, PlanStatus, record::Outcome},
    },
    inputs::review::{self, Shortfall},
    repository::{
        followers::{Follower, Place, standing},
        observe::View,
        stacks::Layout,
    },
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct StackProgress {
    plan: PlanStatus,
    history: Vec<PastRun>,
}

struct Merged<'a> {
    view: &'a View<'a>,
    settings: &'a PullRequests,
    index: &'a Index,
    number: u64,
    pull: &'a Pull,
}

pub(super) fn draft(
    view: &View,
    settings: &PullRequests,
    index: &Index,
    layout: &Layout,
    (number, pull): (u64, &Pull),
) -> Draft {
    let (merged, mut draft) = (Merged { view, settings, index, number, pull }, Draft::default());
    let mut made = Vec::new();
    let places =
        pull.effect.folders.keys().map(|folder| Place { reference: pull.base.clone(), folder: folder.clone() });
    for place in places.filter(|place| layout.has(place)) {
        match (layout.stack(&place), layout.draft(&place)) {
            (Ok(_), Some(own)) => made.push(own.name.as_str()),
            (outcome, _) => {
                draft.refusal = Some("A folder has no valid Stack");
                draft.notes.extend(outcome.err().map(|cause| format!("Folder {}: {cause}", place.folder)));
            }
        }
    }
    let abandoned: Vec<&str> = layout.abandoned().map(|(name, _)| name).collect();
    for follower in &view.followers {
        let is_among = |names: &[&str]| follower.kind == PartKind::Stack && names.contains(&follower.name());
        if !is_among(&made) && !follower.is_affected(view.name(), index, &pull.base, &pull.effect.paths) {
            continue;
        }
        let part = Part { kind: follower.kind, name: follower.name().into(), ..Part::default() };
        draft.parts.push(if is_among(&abandoned) {
            let note =
                "Its folder is gone. Nothing was destroyed: the Stack stays until a person destroys or releases it.";
            Part { state: PartState::NotPlanned, note: note.into(), ..part }
        } else {
            merged.part(follower, part)
        });
    }
    let coming = made.into_iter().filter(|name| view.following_stack(name).is_none());
    draft.parts.extend(coming.map(|name| Part { name: name.into(), ..Part::default() }));
    draft
}

impl Merged<'_> {
    fn part(&self, follower: &Follower, part: Part) -> Part {
        let StackProgress { plan, history } = if follower.kind == PartKind::Stack {
            follower.object.status().unwrap_or_default()
        } else {
            StackProgress::default()
        };
        let was_shown = |id: &str| self.pull.posted.showings.iter().any(|it| it.stack == part.name && it.plan == id);
        let mut applies = history.iter().rev().filter(|run| run.result == Outcome::Applied.to_string());
        if let Some(run) = applies.clone().find(|run| was_shown(&run.account.plan)) {
            return self.applied(part, run, "This is the plan that the comment showed.");
        }
        let Some((reason, message)) = standing(follower.object) else { return part };
        // A forge can tell of a merge before its Git server does.
        let has_arrived = self.index.head(&self.pull.base) != Some(&self.pull.effect.base);
        let is_behind = !has_arrived || follower.is_behind(&self.view.indexes);
        let with = |state| Part { state, message: message.clone(), ..part.clone() };
        // A run that starts after the merge may still fetch an earlier commit, so its time counts only for want of that.
        let is_later = |run: &&PastRun| self.pull.merged_at.is_some_and(|at| run.started_at >= at);
        let since_merge = applies.clone().find(|run| self.had_merge(run) == Some(true));
        let since_merge = since_merge.or_else(|| applies.find(|run| self.had_merge(run).is_none() && is_later(run)));
        match (reason, since_merge) {
            (Reason::Waiting | Reason::Suspended, _) => with(PartState::Waiting),
            (Reason::InvalidSpec | Reason::Failed | Reason::Retrying | Reason::Cancelled | Reason::RolledBack, _) => {
                with(PartState::Failed)
            }
            (Reason::Destroyed, _) => Part { state: PartState::NotPlanned, note: "It is destroyed.".into(), ..part },
            _ if is_behind => part,
            (Reason::Applied, Some(run)) => self.applied(part, run, "This plan was made after the merge."),
            (Reason::Applied, None) => Part { state: PartState::Unchanged, ..part },
            (Reason::Deployed, _) => Part { state: PartState::Applied, ..part },
            (Reason::Planned, _) => Part {
                state: PartState::NotPlanned,
                note: "It is in `mode: Plan`, and applies nothing.".into(),
                ..part
            },
            (Reason::Denied, _) => Part { state: PartState::Denied, ..with_plan(with(PartState::Denied), &plan) },
            (Reason::AwaitingApproval | Reason::Interrupted, _) => self.held(with(PartState::Running), &plan),
            _ => part,
        }
    }

    /// What the index has of this pull request's reviews.
    fn evidence(&self) -> Option<&Merge> {
        self.index.merges.iter().find(|merge| merge.number == self.number)
    }

    /// Whether the run's commit had the merge, if the index can say.
    fn had_merge(&self, run: &PastRun) -> Option<bool> {
        let (pushes, before) = (&self.index.followed(&self.pull.base)?.pushes, &self.pull.effect.base);
        let position = |commit: &str| pushes.iter().rposition(|push| push.commit == commit);
        let own = position(&run.account.commit).filter(|_| !before.is_empty())?;
        // A push that the index has forgotten is older than all that it has.
        Some(position(before).is_none_or(|before| own > before))
    }

    fn applied(&self, part: Part, run: &PastRun, origin: &str) -> Part {
        let mut note = format!(
            "{origin} To read it, run `terrace plan {} -n {} --run {}`.",
            part.name,
            self.view.namespace(),
            run.run
        );
        let account = run.account.clone();
        if !account.approved_in.is_empty() && self.evidence().is_none_or(|merge| merge.url != account.approved_in) {
            note = format!("That review was of another pull request. {note}");
        }
        Part {
            state: PartState::Applied,
            plan: account.plan,
            changes: account.changes,
            approved_by: account.approved_by,
            note,
            ..part
        }
    }

    fn held(&self, part: Part, plan: &PlanStatus) -> Part {
        let cause = match self.evidence().map(|merge| review::approval(merge, &part.name, &plan.id)) {
            // The Stack is about to run again.
            Some(Ok(_)) => return Part { message: String::new(), ..part },
            None if !self.settings.reviews_approve => String::new(),
            None | Some(Err(Shortfall::NoApproval)) => "No writer other than the author has approved. ".into(),
            Some(Err(Shortfall::ChangesRequested(by))) => format!("`{by}` has asked for changes. "),
            Some(Err(Shortfall::NotShown)) => {
                "The comment did not show this plan for the commit that was merged: the world \
                has changed since, or there was another push, or someone edited the comment, or the Stack is new. "
                    .into()
            }
            Some(Err(Shortfall::NotSeen)) => {
                "No approval was given while the comment showed this plan. A push or an edit voids those before it. "
                    .into()
            }
        };
        let note =
            format!("{cause}To read and approve it, run `terrace approve {} -n {}`.", part.name, self.view.namespace());
        Part { state: PartState::Asks, note, ..with_plan(part, plan) }
    }
}
