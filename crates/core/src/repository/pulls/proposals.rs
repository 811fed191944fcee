//! Makes the Proposals of open pull requests, a few at a time, and reads their results.
//!
//! A Proposal is named by all that it asks, and is never changed. So its status cannot be that of an earlier push.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    api::{
        API_VERSION, names,
        reason::Reason,
        repository::{Part, PartKind, PartState, Pull},
        stack::{PlanStatus, Verdict},
    },
    manifest,
    repository::{followers::standing, observe::View},
    stack::counts,
    text::plural,
    wire::observed::Object,
};

/// A plan that a pull request calls for.
pub(super) struct Wish {
    pub kind: PartKind,
    pub name: String,
    /// The Stack's spec, if the pull request changes it.
    pub spec: Option<Value>,
    /// Whether the Stack does not exist yet.
    pub is_new: bool,
    /// The last pushes to the base that have changed what it loads. Another calls for a new plan.
    pub since: Vec<String>,
    pub note: String,
}

pub(super) struct Starter<'a> {
    view: &'a View<'a>,
    /// How many more may be started.
    room: usize,
    manifests: Vec<Value>,
}

impl<'a> Starter<'a> {
    pub(super) fn new<'w>(
        view: &'a View<'a>,
        parallelism: u32,
        all: impl Iterator<Item = (u64, &'w Pull, &'w [Wish])>,
    ) -> Self {
        let mut room = parallelism as usize;
        for (number, pull, wishes) in all {
            let live = wishes.iter().filter_map(|wish| find(view, &name(view, number, pull, wish)));
            // One that waits, as for a missing Secret, may do so for hours.
            let is_at_work = |it: &&Object| matches!(standing(it), None | Some((Reason::Running, _)));
            room = room.saturating_sub(live.filter(is_at_work).count());
        }
        Self { view, room, manifests: Vec::new() }
    }

    /// Keeps the Proposal for `wish`, or starts it if there is room, and says how it stands.
    pub(super) fn grant(&mut self, number: u64, pull: &Pull, wish: &Wish) -> Part {
        let proposal = name(self.view, number, pull, wish);
        let part = Part { kind: wish.kind, name: wish.name.clone(), note: wish.note.clone(), ..Part::default() };
        if let Some(live) = find(self.view, &proposal) {
            self.manifests.push(manifest::kept(live));
            return with_result(part, live, wish);
        }
        if self.room > 0 {
            self.room -= 1;
            self.manifests.push(render(self.view, &proposal, number, pull, wish));
        }
        part
    }

    pub(super) fn finish(self) -> Vec<Value> {
        self.manifests
    }
}

fn find<'a>(view: &View<'a>, name: &str) -> Option<&'a Object<'a>> {
    view.children.find(API_VERSION, "Proposal", name)
}

fn name(view: &View, number: u64, pull: &Pull, wish: &Wish) -> String {
    let question =
        json!([*view.parent.metadata.uid, pull.base, pull.head, wish.kind, wish.name, wish.spec, wish.since]);
    let start = wish.name[..wish.name.floor_char_boundary(30)].replace('.', "-");
    format!("pr-{number}-{}-{}", start.trim_end_matches('-'), names::digest([question.to_string()], 10))
}

fn render(view: &View, name: &str, number: u64, pull: &Pull, wish: &Wish) -> Value {
    let mut spec = json!({"merge": {"repository": view.name(), "base": pull.base, "head": pull.head}});
    spec[if wish.kind == PartKind::Stack { "stack" } else { "release" }] = wish.name.as_str().into();
    if let Some(own) = &wish.spec {
        spec["stackSpec"] = own.clone();
    }
    let labels = json!({
        names::REPOSITORY_LABEL: view.name(),
        names::PULL_REQUEST_LABEL: number.to_string(),
        names::NO_BACKUP_LABEL.0: names::NO_BACKUP_LABEL.1,
    });
    let metadata = json!({"name": name, "namespace": view.namespace(), "labels": labels});
    json!({"apiVersion": API_VERSION, "kind": "Proposal", "metadata": metadata, "spec": spec})
}

fn with_result(mut part: Part, proposal: &Object, wish: &Wish) -> Part {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Found {
        plan: Option<PlanStatus>,
        jobs: Vec<String>,
    }
    let Found { plan, jobs } = proposal.status().unwrap_or_default();
    match (standing(proposal), plan) {
        (Some((Reason::Planned, _)), Some(plan)) if plan.id.is_empty() => part.state = PartState::Unchanged,
        (Some((Reason::Planned, _)), Some(plan)) => {
            part = with_plan(part, &plan);
            part.proposal = proposal.name().into();
            if !jobs.is_empty() {
                part.changes = format!("{}; runs {}", part.changes, plural(jobs.len() as u64, "Job"));
            }
            // A Stack's ids are made with its own key, which a new one does not have yet.
            if wish.is_new {
                part.plan.clear();
            }
        }
        (Some((Reason::Failed | Reason::InvalidSpec, message)), _) => {
            (part.state, part.proposal, part.message) = (PartState::Failed, proposal.name().into(), message);
        }
        (Some((Reason::Waiting, message)), _) => (part.state, part.message) = (PartState::Waiting, message),
        _ => {}
    }
    part
}

pub(super) fn with_plan(part: Part, plan: &PlanStatus) -> Part {
    let state = match plan.verdict {
        Verdict::Allow => PartState::Allowed,
        Verdict::Ask => PartState::Asks,
        Verdict::Deny => PartState::Denied,
    };
    Part { state, plan: plan.id.clone(), changes: counts(plan), is_destructive: !plan.destructive.is_empty(), ..part }
}
