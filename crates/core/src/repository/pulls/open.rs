//! Decides what is to be planned for an open pull request.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{
    proposals::Wish,
    summary::Draft,
    variant::{self, Variant},
};
use crate::{
    api::{
        reason::Reason,
        repository::{Effect, Index, Part, PartKind, PartState, Pull, RepositorySpec},
    },
    repository::{
        followers::{Follower, Place, standing},
        observe::View,
        stacks::Layout,
    },
    text,
};

pub(super) fn draft<'a>(
    view: &'a View<'a>,
    spec: &RepositorySpec,
    index: &Index,
    layout: &Layout<'a>,
    pull: &'a Pull,
) -> Draft {
    let effect = &pull.effect;
    if !effect.failure.is_empty() {
        return Draft::refused("Not planned: its changes cannot be read", effect.failure.clone());
    }
    let is_affected = |it: &Follower| it.is_affected(view.name(), index, &pull.base, &effect.paths);
    if let Some((summary, note)) = refusal(view, pull) {
        let affected: Vec<&str> = view.followers.iter().filter(|it| is_affected(it)).map(Follower::name).collect();
        // Its folders are not read, so any that the patterns select may be a new Stack.
        if affected.is_empty() && !effect.paths.iter().any(|path| layout.may_select(&pull.base, path)) {
            return Draft::default();
        }
        let whom = if affected.is_empty() { "a new folder".into() } else { text::first_few(&affected, affected.len()) };
        return Draft::refused(summary, format!("{note} It affects {whom}."));
    }
    let mut draft = Draft::default();
    let (mut variants, left_behind) = folders_after(view, layout, pull, effect, &mut draft);
    for follower in &view.followers {
        let (name, is_stack) = (follower.name(), follower.kind == PartKind::Stack);
        let variant = if is_stack { variants.remove(name) } else { None };
        if variant.is_none() && !is_affected(follower) {
            continue;
        }
        let obstacle = left_behind.get(name).filter(|_| is_stack).copied().or_else(|| obstacle(follower));
        if let Some((state, note)) = obstacle {
            draft.parts.push(Part {
                kind: follower.kind,
                name: name.into(),
                state,
                note: note.into(),
                ..Part::default()
            });
            continue;
        }
        let Variant { spec, note, destroys } = variant.unwrap_or_default();
        if destroys {
            let note = "Its terrace.yaml sets `mode: Destroy`. That is planned after the merge, under the Stack's policy, and no \
                        review approves it.";
            let part = Part { name: name.into(), state: PartState::NotPlanned, note: note.into(), ..Part::default() };
            draft.parts.push(Part { changes: "everything to destroy".into(), is_destructive: true, ..part });
            continue;
        }
        let since = view.indexes.last_changes(&follower.sources, &follower.loaded);
        draft.wishes.push(Wish { kind: follower.kind, name: name.into(), spec, is_new: false, since, note });
    }
    for (name, Variant { spec, note, .. }) in variants {
        draft.wishes.push(Wish { kind: PartKind::Stack, name, spec, is_new: true, since: Vec::new(), note });
    }
    withhold(view, spec, &mut draft);
    draft
}

type LeftBehind<'a> = BTreeMap<&'a str, (PartState, &'static str)>;

/// The Stacks whose specs the merge would change or make, and those that it would leave without a usable folder.
fn folders_after<'a>(
    view: &'a View<'a>,
    before: &Layout<'a>,
    pull: &Pull,
    effect: &'a Effect,
    draft: &mut Draft,
) -> (BTreeMap<String, Variant>, LeftBehind<'a>) {
    let (mut variants, mut left_behind) = (BTreeMap::new(), BTreeMap::new());
    if effect.folders.is_empty() {
        return (variants, left_behind);
    }
    let mut after = before.clone();
    effect.folders.iter().for_each(|(path, folder)| after.put(&pull.base, path, folder.as_ref()));
    let places = effect.folders.keys().map(|folder| Place { reference: pull.base.clone(), folder: folder.clone() });
    for place in places.filter(|place| after.has(place)) {
        match variant::of(view, before, &after, &place) {
            Ok((name, variant)) => drop(variants.insert(name, variant)),
            Err(cause) => {
                draft.refusal = Some("A folder would have no valid Stack");
                draft.notes.push(format!("Folder {}: {cause}", place.folder));
                let stays = (PartState::NotPlanned, "It would wait until its folder is mended.");
                left_behind.extend(before.stack_at(&place).map(|name| (name, stays)));
            }
        }
    }
    let removed =
        "Its folder is removed. Nothing is destroyed: the Stack stays until a person destroys or releases it.";
    let abandoned = after.abandoned().filter(|(_, place)| before.has(place));
    left_behind.extend(abandoned.map(|(name, _)| (name, (PartState::NotPlanned, removed))));
    (variants, left_behind)
}

/// Why a Proposal would wait for ever. The pull request may be the very one that mends this.
fn obstacle(follower: &Follower) -> Option<(PartState, &'static str)> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Progress {
        plan: Option<IgnoredAny>,
        current: Option<IgnoredAny>,
    }
    if follower.object.is_being_deleted() || follower.spec()["mode"] == "Destroy" {
        return Some((PartState::NotPlanned, "It is being destroyed or deleted."));
    }
    let Progress { plan, current } = follower.object.status().unwrap_or_default();
    match standing(follower.object) {
        Some((Reason::InvalidSpec, _)) => Some((PartState::NotPlanned, "Its spec is invalid.")),
        _ if plan.is_some() || current.is_some() => None,
        None | Some((Reason::Running | Reason::RunningHook | Reason::RollingOut, _)) => {
            Some((PartState::Waiting, "It is planned once its own first run has ended."))
        }
        Some(_) => {
            Some((PartState::NotPlanned, "It has not got through its own first run, so nothing can be compared."))
        }
    }
}

/// Why none of its code may run: in a few words, and in sentences.
fn refusal(view: &View, pull: &Pull) -> Option<(&'static str, &'static str)> {
    if pull.is_fork {
        let note = "A plan runs the author's code, so a pull request from a fork is not planned. A writer can push its \
                    commits to a branch of this repository.";
        Some(("Not planned: it comes from a fork", note))
    } else if pull.effect.has_conflict {
        let note = "It conflicts with its base, so there is no merge to plan. Rebase it, or merge the base into it.";
        Some(("Not planned: it conflicts with its base", note))
    } else if view.pulls.as_ref().is_some_and(|pulls| pulls.exposes_token) {
        Some(("Not planned: the Repository must be mended", "Its status says how."))
    } else {
        None
    }
}

/// Takes back the wishes of the Stacks and Releases that would give their code the forge's token.
fn withhold(view: &View, spec: &RepositorySpec, draft: &mut Draft) {
    let unplanned =
        |wish: Wish, state, note: String| Part { kind: wish.kind, name: wish.name, state, note, ..Part::default() };
    let Some(token) = spec.pull_requests.as_ref().map(|own| &own.secret_name) else { return };
    let has_token = |wish: &mut Wish| {
        let live = view.followers.iter().find(|it| it.kind == wish.kind && it.name() == wish.name);
        wish.spec.clone().or_else(|| live.map(Follower::spec)).is_some_and(|spec| names_secret(&spec, token))
    };
    let note = format!("It uses Secret {token}, which has the forge's token and must not reach a pull request's code.");
    draft
        .parts
        .extend(draft.wishes.extract_if(.., has_token).map(|wish| unplanned(wish, PartState::Failed, note.clone())));
}

/// Whether a spec names this Secret anywhere, in any of the forms that Terrace and Kubernetes have for that.
fn names_secret(value: &Value, secret: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| names_secret(item, secret)),
        Value::Object(fields) => fields.iter().any(|(key, field)| {
            (key.starts_with("secret") && (field == secret || field["name"] == secret)) || names_secret(field, secret)
        }),
        _ => false,
    }
}
