//! Has a Release carry on from an earlier one of its name: with that one's journal, or from a version that a person
//! gives.

use anyhow::ensure;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{ResourceExt, api::DynamicObject};
use serde_json::{Value, json};
use terrace_core::{
    api::{
        names,
        release::{Direction, journal::State},
    },
    manifest,
    release::{self, MIGRATED_TO},
    text::json::from_str,
};

use super::{
    journals::{self, Journal, Remains},
    leftovers::{self, Found, HOLDER_LABEL},
    task::{Effect, Next, Task},
    writes::Write,
};
use crate::{
    cluster::Cluster,
    owners,
    target::{Kind, Target},
};

struct Successor<'a> {
    target: Target,
    release: &'a DynamicObject,
    remains: Remains,
    /// The owner reference with which claims and entries outlive the Release, if this user may read that Namespace.
    keeper: Option<OwnerReference>,
}

pub(super) async fn task(
    cluster: &Cluster,
    release: &DynamicObject,
    image: Option<&str>,
) -> anyhow::Result<Option<Task>> {
    let target = Target { kind: Kind::Release, name: release.name_any() };
    // Metacontroller adopts nothing for a parent that is being deleted.
    if release.metadata.deletion_timestamp.is_some() {
        return Ok(None);
    }
    let remains = Remains::find(cluster, &target.name, Some(release)).await?;
    let successor =
        Successor { keeper: owners::keeper_of_claims(cluster, &target.name).await, target, release, remains };
    let adopted = release.data["spec"]["adopt"]["image"].as_str();
    if let Some(journal) = successor.remains.journals.iter().find(|journal| journal.is_held_by(release)) {
        // The same image again only finishes a confirmation that was interrupted.
        ensure!(
            image.is_none() || image == adopted,
            "{} has a journal, which says what its data is at",
            successor.target
        );
        return Ok(successor.finish(journal));
    }
    if let Some(image) = image {
        return successor.start_from(image).map(Some);
    }

    let latest = successor.remains.journals.last();
    let is_overruled = |journal: &&Journal| {
        journal
            .head()
            .is_some_and(|it| it.object.annotations().get(names::CONFIRMED_ANNOTATION) == release.uid().as_ref())
    };
    if let Some(journal) = latest.filter(|journal| !is_overruled(journal))
        && let Some(state) = journal.whole_state()
    {
        return Ok(Some(successor.carry_on(journal, &state)));
    }
    if let Some(adopted) = adopted {
        return Ok(successor.follow_adopt(adopted));
    }
    let is_restored = release.labels().contains_key(names::RESTORED_LABEL);
    let has_lost_its_journal = successor.remains.has_begun || tells_of_journal(release)?;
    ensure!(
        latest.is_none() && successor.remains.objects.is_empty() && !is_restored && !has_lost_its_journal,
        "{} has no journal that it can carry on. Give the version that its data is at: `terrace confirm release/{} -n {} \
         --image IMAGE`",
        successor.target,
        successor.target.name,
        cluster.namespace
    );
    Ok(None)
}

/// Whether the server takes the Release's status as a sign that it has had a journal.
fn tells_of_journal(release: &DynamicObject) -> anyhow::Result<bool> {
    Ok(release::last_status::status_tells_of_journal(&from_str(&json!(release).to_string())?))
}

impl Successor<'_> {
    fn carry_on(&self, journal: &Journal, state: &State) -> Task {
        let mut known = state.failure.iter().map(|it| &it.revision).chain(state.target.iter().map(|it| &it.revision));
        let is_new_version = known.all(|revision| revision.image != self.image());
        let effect = Effect::CarriesOn {
            journal: release::summary(state),
            owes_jobs: !state.changes.is_empty(),
            next: is_new_version.then(|| self.next(release::direction_to(state, self.image()))),
        };
        let mut writes = self.hand_over_with(journal);
        writes.extend(self.delete_journals_but(journal));
        self.task(effect, writes)
    }

    /// What an earlier confirmation did not get to, or what a Release that began with `adopt` still waits for.
    fn finish(&self, journal: &Journal) -> Option<Task> {
        let mut writes = self.hand_over_with(journal);
        writes.extend(self.delete_journals_but(journal));
        (!writes.is_empty()).then(|| self.task(Effect::TidiesUp { objects: writes.len() }, writes))
    }

    /// The person's word replaces whatever the earlier journals and the claims say. Neither is erased, since the
    /// Release may be replaced once more before it has a journal of its own.
    fn start_from(&self, image: &str) -> anyhow::Result<Task> {
        let rivals = Vec::from_iter(owners::rivals(self.release, "adopt", &json!({"image": image})));
        ensure!(
            rivals.is_empty(),
            "{} has another spec.adopt from {}, which would be put back. Remove it there first",
            self.target,
            rivals.join(" and ")
        );
        let mut writes = vec![Write::Adopt(self.target.clone(), image.into())];
        let corrected = json!({MIGRATED_TO: image, manifest::LAST_APPLIED: null});
        for claim in &self.remains.own_claims {
            writes.push(Write::Metadata(claim.clone(), json!({"annotations": corrected})));
        }
        for object in self.named_objects() {
            let mut metadata = self.handed_over(object);
            if object.id().is_claim() {
                metadata["annotations"] = corrected.clone();
            }
            writes.push(Write::Metadata(object.clone(), metadata));
        }
        let overruled = json!({"annotations": {names::CONFIRMED_ANNOTATION: self.release.uid()}});
        let heads = self.remains.journals.iter().filter_map(Journal::head);
        writes.extend(heads.map(|head| Write::Metadata(head.clone(), overruled.clone())));
        Ok(self.task(self.begins_at(image), writes))
    }

    /// The server checks the spec's `adopt` against what was left, so all of that stays.
    fn follow_adopt(&self, image: &str) -> Option<Task> {
        let writes: Vec<Write> = self.named_objects().into_iter().map(|object| self.hand_over(object)).collect();
        (!writes.is_empty()).then(|| self.task(self.begins_at(image), writes))
    }

    fn task(&self, effect: Effect, writes: Vec<Write>) -> Task {
        Task { target: self.target.clone(), effect, writes }
    }

    fn begins_at(&self, image: &str) -> Effect {
        Effect::BeginsJournal { image: image.into(), next: self.next(release::direction(Some(image), self.image())) }
    }

    fn next(&self, direction: Direction) -> Next {
        Next { direction, image: self.image().into() }
    }

    fn image(&self) -> &str {
        self.release.data["spec"]["image"].as_str().unwrap_or_default()
    }

    /// The journal goes first, from its highest entry, so that the server never takes an older one for the last.
    fn hand_over_with(&self, journal: &Journal) -> Vec<Write> {
        let entries: Vec<&Found> = journal.entries.values().rev().filter(|it| !it.is_held_by(self.release)).collect();
        // The server waits while it sees an entry that is not yet its own, and it sees only those that have the label.
        let label = json!({"labels": {names::JOURNAL_LABEL: names::label_value(&self.target.name)}});
        let unlabelled = entries.iter().filter(|entry| !entry.object.labels().contains_key(names::JOURNAL_LABEL));
        let mut writes: Vec<Write> = unlabelled.map(|entry| Write::Metadata((*entry).clone(), label.clone())).collect();

        // A claim that was only used by name stays so.
        let listed = leftovers::listed_in(self.release);
        let is_in_the_way = |it: &Found| !it.id().is_claim() && journals::is_named_and_marked(it, &listed);
        let objects = self.remains.objects.iter().filter(|it| self.remains.has_made(journal, it) || is_in_the_way(it));
        writes.extend(entries.into_iter().chain(claims_first(objects)).map(|object| self.hand_over(object)));
        writes
    }

    fn named_objects(&self) -> Vec<&Found> {
        let listed = leftovers::listed_in(self.release);
        claims_first(self.remains.objects.iter().filter(|object| listed.contains(&object.id())))
    }

    fn hand_over(&self, object: &Found) -> Write {
        Write::Metadata(object.clone(), self.handed_over(object))
    }

    fn handed_over(&self, found: &Found) -> Value {
        let outlives = found.kind.kind == "ControllerRevision" || release::outlives_release(&with_kind(found));
        let keeper = self.keeper.as_ref().filter(|_| outlives);
        let is_replaced = |kind: &str| kind == "Release" || (kind == "Namespace" && keeper.is_some());
        let others = found.object.owner_references().iter().filter(|owner| !is_replaced(&owner.kind));
        let owners: Vec<&OwnerReference> = others.chain(keeper).collect();
        json!({"labels": {HOLDER_LABEL: self.release.uid()}, "ownerReferences": owners})
    }

    /// The oldest entry goes first, so that what is left of a journal never tells of an older version.
    fn delete_journals_but(&self, spared: &Journal) -> Vec<Write> {
        let others = self.remains.journals.iter().filter(|it| spared.life != it.life);
        others.flat_map(|journal| journal.entries.values().cloned().map(Write::Delete)).collect()
    }
}

/// The Release does not wait for its claims, so it must have them by the time that it has the rest.
fn claims_first<'a>(objects: impl Iterator<Item = &'a Found>) -> Vec<&'a Found> {
    let mut objects: Vec<&Found> = objects.collect();
    objects.sort_by_key(|object| !object.id().is_claim());
    objects
}

/// The items of a list do not say what they are.
fn with_kind(found: &Found) -> Value {
    json!({"apiVersion": found.kind.api_version, "kind": found.kind.kind, "metadata": found.object.metadata})
}
