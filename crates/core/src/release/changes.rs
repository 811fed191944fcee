//! Works out the direction of a change of version, and tracks which hooks that change still owes.

use std::cmp::Ordering;

use super::{
    content::{Content, PinnedHook},
    damage::Damage,
    observe::View,
};
use crate::{
    api::release::{
        After, Direction, Downgrade, ReleaseSpec,
        journal::{Change, Revision, Schema, Stage, State},
    },
    version::{self, Image},
};

/// The room in an entry for the successes of changes that never reached their switch.
const MOST_BYTES: usize = 16 * 1024;

/// Two images with no order between them count as an upgrade: skipping a migration is the worse mistake.
pub fn direction(from: Option<&str>, to: &str) -> Direction {
    let Some(from) = from else { return Direction::Install };
    let order = || version::compare(&Image::parse(from).ok()?, &Image::parse(to).ok()?);
    match if from == to { Some(Ordering::Equal) } else { order() } {
        Some(Ordering::Equal) => Direction::Update,
        Some(Ordering::Greater) => Direction::Downgrade,
        Some(Ordering::Less) | None => Direction::Upgrade,
    }
}

pub fn direction_to(state: &State, image: &str) -> Direction {
    direction(state.schema.as_ref().map(|schema| schema.image.as_str()), image)
}

pub(super) fn leads_to(change: &Change, image: &str) -> bool {
    direction(Some(&change.to), image) == Direction::Update
}

/// The change whose Jobs `revision` runs.
pub(super) fn of<'a>(state: &'a State, revision: &Revision) -> Option<&'a Change> {
    if revision.direction == Direction::Rollback || revision.chart().is_some() {
        None
    } else {
        leading_to(state, revision)
    }
}

/// The change to the version of `revision`.
pub(crate) fn leading_to<'a>(state: &'a State, revision: &Revision) -> Option<&'a Change> {
    state.changes.iter().find(|change| leads_to(change, &revision.image))
}

/// Begins the change to `image`, or takes up an earlier try at it.
pub(super) fn begin(state: &mut State, image: &str) {
    let direction = direction_to(state, image);
    let schema = state.schema.as_ref();
    let is_owed = |change: &Change| schema.is_some_and(|schema| leads_to(change, &schema.image));
    state.changes.retain(|change| is_owed(change) || !change.succeeded.is_empty() || change.doubted);
    if direction == Direction::Update {
        return;
    }
    let earlier = state.changes.iter().position(|change| leads_to(change, image));
    let earlier = earlier.map(|index| state.changes.remove(index));
    let (succeeded, doubted, asked) = earlier.map(|it| (it.succeeded, it.doubted, it.asked)).unwrap_or_default();
    while serde_json::to_vec(&state.changes).map_or(0, |json| json.len()) > MOST_BYTES
        && let Some(oldest) = state.changes.iter().position(|change| !is_owed(change))
    {
        state.changes.remove(oldest);
    }
    state.changes.push(Change {
        from: schema.map(|schema| schema.image.clone()).unwrap_or_default(),
        to: image.into(),
        direction,
        source: schema.and_then(|schema| schema.entry).filter(|_| direction == Direction::Downgrade),
        succeeded,
        doubted,
        asked,
    });
}

/// The name of the list of hooks that a change runs at a stage. It is the spec's field, and the journal stores it.
///
/// A change that keeps the version runs no hooks, and neither does a rollback.
pub(crate) fn list_name(direction: Direction, stage: Stage) -> Option<&'static str> {
    let (pre, post) = match direction {
        Direction::Install => ("preInstall", "postInstall"),
        Direction::Upgrade => ("preUpgrade", "postUpgrade"),
        Direction::Downgrade => ("preDowngrade", "postDowngrade"),
        Direction::Update | Direction::Rollback | Direction::Removal => return None,
    };
    Some(if stage < Stage::Rollout { pre } else { post })
}

/// Whether a hook, given as `preUpgrade/migrate`, is in one of the lists for a downgrade.
pub(super) fn is_for_downgrade(hook: &str) -> bool {
    let list = hook.split_once('/').map(|(list, _)| list);
    [Stage::PreJobs, Stage::PostJobs].into_iter().any(|stage| list_name(Direction::Downgrade, stage) == list)
}

/// The hooks of `revision` at a stage that have not succeeded, in order, each as `preUpgrade/migrate`.
pub(super) fn owed<'a>(
    view: &'a View,
    state: &State,
    revision: &Revision,
    at: Stage,
) -> Result<Vec<(String, &'a PinnedHook)>, Damage> {
    let change = of(state, revision);
    let runs_none =
        matches!(revision.direction, Direction::Rollback | Direction::Removal) || revision.chart().is_some();
    if runs_none || (change.is_none() && state.hook_digests.is_empty()) {
        return Ok(Vec::new());
    }
    let source = change.and_then(|change| change.source);
    let content = source.map_or_else(|| view.content(revision), |source| view.journal.content(source))?;
    Ok(owed_in(content, state, change, at))
}

pub(super) fn owed_in<'a>(
    content: &'a Content,
    state: &State,
    change: Option<&Change>,
    at: Stage,
) -> Vec<(String, &'a PinnedHook)> {
    // Without a change of version, only an upgrade hook that has itself changed can be owed.
    let Some(list) = list_name(change.map_or(Direction::Upgrade, |change| change.direction), at) else {
        return Vec::new();
    };
    let is_owed = |(name, hook): &(String, &PinnedHook)| {
        let has_changed = state.hook_digests.get(name).is_some_and(|known| *known != content.digest_of_hook(name));
        let is_its_turn = at != Stage::EarlyJobs || hook.after == After::Applied;
        is_its_turn && (has_changed || change.is_some_and(|change| !change.succeeded.contains(name)))
    };
    let hooks = content.hooks.get(list).into_iter().flatten().map(|hook| (format!("{list}/{}", hook.name), hook));
    hooks.filter(is_owed).collect()
}

/// Begins to follow the changes of the hooks in `next` that ask for it. They are measured against the revision that serves.
pub(super) fn follow_hooks(state: &mut State, serving: Option<&Content>, next: &Content) {
    let mut known = std::mem::take(&mut state.hook_digests);
    for name in next.hooks_that_follow_changes() {
        let digest = known.remove(&name).unwrap_or_else(|| serving.unwrap_or(next).digest_of_hook(&name));
        state.hook_digests.insert(name, digest);
    }
}

pub(crate) fn of_mut<'a>(state: &'a mut State, revision: &Revision) -> Option<&'a mut Change> {
    state.changes.iter_mut().find(|change| leads_to(change, &revision.image))
}

pub(crate) fn note_success(view: &View, state: &mut State, revision: &Revision, hook: &str) {
    if let Some(digest) = state.hook_digests.get_mut(hook)
        && let Ok(content) = view.content(revision)
    {
        *digest = content.digest_of_hook(hook);
    }
    if let Some(change) = of_mut(state, revision).filter(|change| change.succeeded.iter().all(|known| known != hook)) {
        change.succeeded.push(hook.into());
    }
}

/// The pre Jobs of `revision` have all succeeded, so the database is at its version.
pub(super) fn migrate(state: &mut State, revision: &Revision) {
    if matches!(revision.direction, Direction::Rollback | Direction::Removal) {
        return;
    }
    if direction_to(state, &revision.image) != Direction::Update {
        state.changes.retain(|change| leads_to(change, &revision.image));
    }
    state.schema = Some(Schema { image: revision.image.clone(), entry: Some(revision.entry) });
}

/// The post Jobs have too, so a hook that is added later waits for the next change.
pub(super) fn complete(view: &View, state: &mut State, revision: &Revision) {
    if revision.direction == Direction::Rollback {
        return;
    }
    state.changes.retain(|change| !leads_to(change, &revision.image));
    for (hook, digest) in &mut state.hook_digests {
        if let Ok(content) = view.content(revision) {
            *digest = content.digest_of_hook(hook);
        }
    }
}

/// Why a chart at `version` may not meet data that was migrated to `data`, in sentences.
pub(crate) fn denial(spec: &ReleaseSpec, data: &str, version: &str) -> Option<String> {
    (direction(Some(data), version) == Direction::Downgrade && spec.downgrade == Downgrade::Deny).then(|| {
        format!("{version} is lower than {data}, to which the database was migrated. Raise the version, or set spec.downgrade to Allow.")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_successes_of_about_80_half_finished_changes_are_remembered() {
        let image = |patch: usize| format!("registry.example.com/team/application:2.0.{patch}");
        let mut state = State { schema: Some(Schema { image: image(0), entry: Some(1) }), ..State::default() };
        for patch in 1..=200 {
            begin(&mut state, &image(patch));
            state
                .changes
                .last_mut()
                .unwrap()
                .succeeded
                .extend(["preUpgrade/backup".into(), "preUpgrade/migrate".into()]);
        }
        assert!((80..100).contains(&state.changes.len()), "{} are remembered", state.changes.len());
        begin(&mut state, &image(121));
        assert_eq!(state.changes.last().unwrap().succeeded, ["preUpgrade/backup", "preUpgrade/migrate"]);
    }
}
