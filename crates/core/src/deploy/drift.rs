//! Finds the hand edits of a revision's objects, and puts them back.
//!
//! An object has been edited if applying its manifest again would change it. What others have added is left alone.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    difference::{self, Difference},
    health::{self, Look},
    marks::{self, Holder},
    pin::Pin,
    setback::Setback,
    takeover,
    worker::{Halt, Worker},
    world::{Site, World, Write},
};
use crate::{
    api::release::{Direction, journal::Revision, report::Answer, tasks::Address},
    health::Health,
    text,
};

const MOST_EDITS: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Report,
    Correct,
    /// The rollout has just ended. What differs now is the work of hooks and controllers, such as a webhook's certificate,
    /// and is never put back. A workload's edits are still reported, since those are what runs.
    Settle,
}

impl<W: World> Site<'_, W> {
    async fn edits_of(&self, shaped: &Value, live: &Value, manager: &str) -> Result<Vec<Difference>, String> {
        let applied = match self.world.apply(shaped, manager, Write::DryRun).await {
            Ok(applied) => applied,
            // Someone has set a field that excludes one of the manifest's.
            Err(error) if error.code == 422 => shaped.clone(),
            Err(error) => return Err(self.about(&Address::of(live), &error)),
        };
        // An edit takes a field from its manager. A webhook that writes something new at each apply does not.
        if takeover::fields_of(live, manager) == takeover::fields_of(&applied, manager) {
            return Ok(Vec::new());
        }
        let mut edits = difference::between(live, &applied);
        edits.retain(|edit| !edit.after.is_null());
        Ok(edits)
    }
}

impl<W: World> Worker<'_, W> {
    pub(super) async fn check(&mut self, correct: bool) -> Result<Answer, Halt> {
        let serving = self.order.state.serving.as_ref().ok_or(Halt::Superseded)?;
        let pin = self.pin_of(serving).await?;
        self.compare(&pin, serving, if correct { Mode::Correct } else { Mode::Report }).await?;
        Ok(Answer::Done)
    }

    /// Looks at every object, and leaves the survey in the report. One that cannot be compared does not hide the others.
    pub(super) async fn compare(&mut self, pin: &Pin, revision: &Revision, mode: Mode) -> Result<(), Halt> {
        let site = self.site;
        let inventory = site.edit_inventory(|inventory| inventory.add(pin.objects.iter().map(Address::of))).await?;
        let mut settled = if mode == Mode::Settle { BTreeMap::new() } else { inventory.settled };
        let (mut looks, mut edits, mut trouble) = (Vec::new(), Vec::new(), None);
        for (index, manifest) in site.judged(pin).await?.into_iter().enumerate() {
            let address = Address::of(manifest);
            // The rollout has waited for it. A person may have vouched for one that has failed.
            if address.is("batch", "Job") {
                looks.push(Look::saying(address, Health::Healthy, ""));
                continue;
            }
            let mut live = site.read(&address).await?;
            let holder = live.as_ref().map(|live| site.holder_of(live));
            if let Some(holder) = holder.filter(|holder| ![Holder::Runner, Holder::Metacontroller].contains(holder)) {
                let message = format!("it has been replaced. {}", site.objection(&address, &holder));
                looks.push(Look::saying(address, Health::Progressing, &message));
                continue;
            }
            let is_hook = index >= pin.objects.len();
            let is_ahead =
                revision.direction == Direction::Rollback && live.as_ref().is_some_and(marks::stays_in_rollback);
            if !(is_hook || is_ahead || marks::runs_once(&address)) {
                let accepted = settled.entry(address.identity()).or_default();
                match self.compare_one(pin, manifest, &mut live, accepted, mode).await {
                    Ok(found) => {
                        edits
                            .extend(found.map(|fields| site.harmless(&format!("{} ({fields})", site.title(&address)))));
                    }
                    Err(Setback::Passing(cause) | Setback::Lasting(cause)) => trouble = trouble.or(Some(cause)),
                }
            }
            looks.push(site.look_at(pin, manifest, live.as_ref()).await?);
        }
        if mode == Mode::Settle {
            settled.retain(|_, fields| !fields.is_empty());
            site.edit_inventory(|inventory| inventory.settled = settled).await?;
        }
        for edit in &edits {
            site.world.log(&format!("Found an edit of {edit}."));
        }
        edits.truncate(MOST_EDITS);
        let mut survey = health::survey_of(revision.number, &looks);
        (survey.edits, survey.are_edits_corrected) = (edits, mode == Mode::Correct);
        self.desk.report.survey = Some(survey);
        trouble.filter(|_| mode != Mode::Settle).map_or(Ok(()), |cause| Err(Halt::Failed(cause)))
    }

    /// Returns the fields that have been edited, if any. `live` becomes what a correction has left.
    async fn compare_one(
        &self,
        pin: &Pin,
        manifest: &Value,
        live: &mut Option<Value>,
        accepted: &mut BTreeSet<String>,
        mode: Mode,
    ) -> Result<Option<String>, Setback> {
        let site = self.site;
        let mut shaped = site.shaped(pin, manifest, live.as_ref(), self.order.state.stamp.as_deref());
        let mut fields = "deleted".to_string();
        if let Some(live) = live.as_ref() {
            let mut edits = site.edits_of(&shaped, live, pin.manager()).await?;
            if mode == Mode::Settle && !marks::is_workload(&Address::of(live)) {
                accepted.extend(edits.iter().map(|edit| edit.pointer.clone()));
            }
            edits.retain(|edit| !accepted.contains(&edit.pointer));
            if edits.is_empty() {
                return Ok(None);
            }
            let paths: Vec<&str> = edits.iter().map(|edit| edit.path.as_str()).collect();
            fields = text::first_few(&paths, paths.len());
            for pointer in accepted.iter() {
                if let Some((own, present)) = shaped.pointer_mut(pointer).zip(live.pointer(pointer)) {
                    own.clone_from(present);
                }
            }
        }
        // An empty claim in the place of one that is gone would hide that the data is.
        let would_hide_loss = live.is_none() && marks::is_claim(&Address::of(manifest));
        if mode == Mode::Correct && would_hide_loss {
            return Err(format!(
                "{} is gone, and only a new revision creates it anew",
                site.title(&Address::of(manifest))
            )
            .into());
        }
        if mode == Mode::Correct {
            *live = Some(site.write(&shaped, live.as_ref(), pin.manager()).await?);
        }
        Ok(Some(fields))
    }
}
