//! Gathers a Repository's children and status. Metacontroller deletes any child that is left out.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::{observe::View, pulls, stacks::Layout, validate, watcher_pod};
use crate::{
    api::{
        API_VERSION,
        decision::DecisionName,
        names,
        reason::Reason,
        repository::{FolderProblem, Index, PullState, RefStatus, RepositorySpec, RepositoryStatus, is_commit},
        stack::SavedInputs,
    },
    manifest::{self, reordering::make_room_for_order},
    status::conditions::{Conditions, Report, Standing},
    text::{self, json::FieldError, plural},
    wire::{
        child::{Child, Desired},
        id::Id,
        observed::Object,
    },
};

const LISTED_PROBLEMS: usize = 100;

pub(super) fn render(view: &View) -> Result<Desired<RepositoryStatus>, FieldError> {
    let mut status = RepositoryStatus {
        observed_generation: view.parent.metadata.generation,
        stacks: view.children.of_kind(API_VERSION, "Stack").count(),
        ..RepositoryStatus::default()
    };
    let mut manifests = Vec::new();
    // The kinds whose children are all in `manifests`. Every other child stays as it is, and a Stack always does.
    let mut decided = Vec::new();
    if let Ok(spec) = &view.spec {
        manifests = watcher_pod::render(view, spec);
        decided.extend(["ServiceAccount", "RoleBinding", "Deployment", "Service"]);
        status.refs = refs(view, spec);
        if let Some(index) = view.index() {
            let layout = Layout::of(view, &spec.stacks, index);
            status.problems = add_stacks(view, &layout, &mut manifests);
            if let Some(answer) = pulls::decide(view, spec, index, &layout) {
                manifests.extend(answer.proposals);
                status.pull_requests = answer.reports;
                decided.push("Proposal");
            }
        }
    }
    let listed: BTreeSet<Id> = manifests.iter().map(Id::of).collect();
    let others = view.children.iter().filter(|it| !decided.contains(&&*it.kind) && !listed.contains(&Id::observed(it)));
    let kept: Vec<Value> = others.map(keep).collect();

    let unmade = listed.iter().find(|id| id.kind == "Stack" && id.among(view.children).is_none());
    let (decision, report) = report(view, &status, unmade.map(|id| id.name));
    status.problems.truncate(LISTED_PROBLEMS);
    let conditions = Conditions::new(&view.previous.conditions, status.observed_generation, view.now);
    status.conditions = conditions.reporting(&report).finish();
    Ok(Desired {
        status,
        children: manifests.iter().chain(&kept).map(Child::new).collect::<Result<_, _>>()?,
        wake_at: None,
        // Its Stacks have a second owner, so nothing must be done before it goes.
        finalized: true,
        reason: report.reason,
        decision,
    })
}

/// A person may be editing a Stack whose folder is gone, in order to destroy it.
fn keep(child: &Object) -> Value {
    if child.kind == "Stack" { manifest::left_alone(child) } else { manifest::kept(child) }
}

fn add_stacks(view: &View, layout: &Layout, manifests: &mut Vec<Value>) -> Vec<FolderProblem> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Saved {
        saved_inputs: Option<SavedInputs>,
    }
    let mut problems = Vec::new();
    let mut complain = |folder: &str, message: &str| {
        let [folder, message] = [folder, message].map(|it| text::shorten(&text::printable(it), 1000));
        problems.push(FolderProblem { folder, message });
    };
    // Without that owner, a Stack would be deleted with the Repository.
    let keeper = manifest::keeper(view.parent, view.related);
    for place in layout.places() {
        match (layout.stack(place), &keeper) {
            (Ok(mut stack), Some(keeper)) => {
                stack["metadata"]["namespace"] = view.namespace().into();
                stack["metadata"]["ownerReferences"] = keeper.clone();
                if let Some(live) = view.own_stack(Id::of(&stack).name) {
                    make_room_for_order(&mut stack, live);
                }
                manifests.push(stack);
            }
            (Ok(_), None) => {}
            (Err(cause), _) => complain(&place.folder, &cause),
        }
    }
    for (name, place) in layout.abandoned() {
        let stack = format!("{name} -n {}", view.namespace());
        // A destroy works from what the last apply has saved.
        let status = view.following_stack(name).and_then(|it| it.object.status::<Saved>().ok());
        let ways = match status.and_then(|status| status.saved_inputs) {
            Some(_) => format!("Run `terrace destroy {stack}`, or delete the Stack"),
            None => "It has saved nothing to destroy from, so delete it".into(),
        };
        let advice = format!(
            "It is gone, or no longer selected. Stack {name} stays, and changes nothing. {ways}, or release it with \
             `kubectl label stack {stack} controller-uid-`."
        );
        complain(&place.folder, &advice);
    }
    problems
}

/// What the watcher is to follow: the default branch, and whatever an entry, a Stack or a Release names.
fn refs(view: &View, spec: &RepositorySpec) -> Vec<RefStatus> {
    let unread = Index::default();
    let index = view.index().unwrap_or(&unread);
    let followed = view.followers.iter().flat_map(|follower| follower.refs(view.name()).map(|(name, _)| name));
    let named = [""].into_iter().chain(spec.stacks.iter().map(|set| set.reference.as_str())).chain(followed);
    let heads: BTreeMap<&str, &str> = named
        .filter(|name| !is_commit(name))
        .map(|name| (index.name_of(name), index.head(name).unwrap_or_default()))
        .collect();
    heads.into_iter().map(|(name, commit)| RefStatus { name: name.into(), commit: commit.into() }).collect()
}

fn report(view: &View, status: &RepositoryStatus, unmade: Option<&str>) -> (DecisionName, Report) {
    let spec = match &view.spec {
        Ok(spec) => spec,
        Err(error) => return (DecisionName::Invalid, Report::stalled(Reason::InvalidSpec, error.to_string())),
    };
    if let Some(obstacle) = obstacle(view, spec, status) {
        return (DecisionName::Wait, obstacle);
    }
    if let [first, rest @ ..] = &status.problems[..] {
        let report = Report::stalled(Reason::Failed, format!("Folder {}: {}", first.folder, first.message));
        let more = (!rest.is_empty()).then(|| format!("status.problems has {} more.", rest.len()));
        return (DecisionName::Stop, report.and(&more.unwrap_or_default()));
    }
    if let Some(name) = unmade {
        let message = format!("Making Stack {name}. If it does not appear, this Repository's Events say why.");
        return (DecisionName::Wait, Report::reconciling(Reason::Waiting, message));
    }
    let heads: Vec<String> = status.refs.iter().map(|it| format!("{} at {:.7}", it.name, it.commit)).collect();
    let mut report =
        Report::new(Reason::Watching, Standing::Ready, format!("It follows {}.", text::first_few(&heads, heads.len())));
    if !spec.stacks.is_empty() {
        report = report.and(&match status.stacks {
            0 => {
                "No folder that spec.stacks selects holds a module. A `*` stands for one name, and `**` for any number."
                    .into()
            }
            count => format!("It has made {}.", plural(count as u64, "Stack")),
        });
    }
    if spec.pull_requests.is_some() {
        let open = status.pull_requests.iter().filter(|pull| pull.state == PullState::Open).count();
        report = report.and(&format!("It sees {}.", plural(open as u64, "open pull request")));
    }
    (DecisionName::Keep, report)
}

/// What keeps the index from being that of the repository as it is now.
fn obstacle(view: &View, spec: &RepositorySpec, status: &RepositoryStatus) -> Option<Report> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Rollout {
        ready_replicas: u32,
    }
    let waiting = |message: String| Some(Report::reconciling(Reason::Waiting, message));
    if let Some(lack) = validate::secrets(spec).into_iter().find_map(|secret| secret.lack(view.related)) {
        return waiting(lack);
    }
    let (watcher, namespace) = (names::watcher(view.name()), view.namespace());
    let deployment = view.children.find("apps/v1", "Deployment", &watcher);
    if deployment.and_then(|it| it.status::<Rollout>().ok()).is_none_or(|rollout| rollout.ready_replicas == 0) {
        return waiting(format!(
            "The watcher has no Pod running. If that lasts, `kubectl describe deployment,pod -n {namespace} -l {}={}` and \
             this Repository's Events say why.",
            names::REPOSITORY_LABEL,
            view.name()
        ));
    }
    let looked = view.pulls.as_ref().filter(|pulls| pulls.generation >= view.parent.metadata.generation);
    if let Some(pulls) = looked.filter(|pulls| !pulls.troubles.is_empty()) {
        return Some(Report::reconciling(Reason::Retrying, pulls.troubles.join(" ")));
    }
    if !spec.stacks.is_empty() && manifest::keeper(view.parent, view.related).is_none() {
        return waiting("Waiting for Metacontroller to see the Namespace.".into());
    }
    if looked.is_none() || status.refs.iter().any(|it| it.commit.is_empty()) {
        return waiting(format!(
            "Waiting for the watcher to look. If that lasts, `kubectl logs deployment/{watcher} -n {namespace}` says why."
        ));
    }
    None
}
