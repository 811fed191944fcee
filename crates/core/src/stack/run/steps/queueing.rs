//! Takes a place in `spec.queue` before the run does any work, and gives it back at the end.
//!
//! The server starts a run only when it is its turn, so there is usually room at once. The place of a run that has
//! died is freed by the next one that finds no room.

use std::time::Duration;

use crate::{
    api::stack::record::Run,
    stack::run::{
        ending::{Attempt, Ending},
        facts::LiveStack,
        machine::{Machine, Step, then},
        places::{Holder, StoredPlaces},
    },
};

/// After this many, the place is left for another run to free.
const MOST_RACES: u32 = 10;

impl Machine {
    /// Goes on with `Fetch` once the run has a place, or needs none.
    pub(super) fn take_place(&mut self, (): ()) -> Attempt<Step> {
        let Some(queue) = &self.spec()?.queue else { return Ok(self.begin_work()) };
        self.queueing.name = Some(queue.name.clone());
        Ok(Step::ReadPlaces(queue.name.clone(), then(Self::look_for_room)))
    }

    fn look_for_room(&mut self, stored: StoredPlaces) -> Attempt<Step> {
        // Its write has gone through, and only the answer was lost.
        if stored.places.has(&self.assignment.run.pod_uid) {
            return Ok(self.begin_work());
        }
        self.queueing.unchecked.clone_from(&stored.places.holders);
        self.queueing.stored = stored;
        self.make_room()
    }

    fn make_room(&mut self) -> Attempt<Step> {
        let (spec, run) = (self.spec()?, &self.assignment.run);
        let queue = spec.queue.as_ref().ok_or_else(Ending::out_of_turn)?;
        let limit = run.order.limit.map_or(queue.limit, |smallest| smallest.min(queue.limit));
        if self.queueing.stored.places.has_room_under(limit) {
            let mut stored = self.queueing.stored.clone();
            stored.places.holders.push(Holder { pod: run.pod.clone(), pod_uid: run.pod_uid.clone(), limit });
            return Ok(Step::WritePlaces(queue.name.clone(), stored, then(Self::see_who_got_place)));
        }
        if let Some(Holder { pod, pod_uid, .. }) = self.queueing.unchecked.last().cloned() {
            return Ok(Step::CheckPod(Box::new(Run { pod, pod_uid, ..Run::default() }), then(Self::free_if_dead)));
        }
        if !std::mem::replace(&mut self.queueing.has_said_so, true) {
            self.say(format!("Waiting for a place in the queue {}, whose runs have not all ended.", queue.name));
        }
        Ok(Step::Pause(Duration::from_secs(1), then(|_, ()| Ok(Step::ReadStack(then(Self::keep_waiting))))))
    }

    fn free_if_dead(&mut self, cause_of_death: Option<String>) -> Attempt<Step> {
        if let (Some(holder), Some(_)) = (self.queueing.unchecked.pop(), cause_of_death) {
            self.queueing.stored.places.remove(&holder.pod_uid);
        }
        self.make_room()
    }

    fn keep_waiting(&mut self, stack: Option<LiveStack>) -> Attempt<Step> {
        self.withdraw_if_changed(stack)?;
        self.take_place(())
    }

    fn see_who_got_place(&mut self, is_written: bool) -> Attempt<Step> {
        if is_written { Ok(self.begin_work()) } else { self.take_place(()) }
    }

    /// Goes on with the archive, whether this works or not.
    pub(super) fn leave_place(&mut self, (): ()) -> Attempt<Step> {
        match self.queueing.name.clone().filter(|_| self.queueing.lost_races < MOST_RACES) {
            Some(name) => Ok(Step::ReadPlaces(name, then(Self::strike_own_name).or_else(Self::do_without_leaving))),
            None => self.archive(()),
        }
    }

    fn strike_own_name(&mut self, mut stored: StoredPlaces) -> Attempt<Step> {
        let own = &self.assignment.run.pod_uid;
        let Some(name) = self.queueing.name.clone().filter(|_| stored.places.has(own)) else { return self.archive(()) };
        stored.places.remove(own);
        Ok(Step::WritePlaces(name, stored, then(Self::leave_unless_raced).or_else(Self::do_without_leaving)))
    }

    fn leave_unless_raced(&mut self, is_written: bool) -> Attempt<Step> {
        self.queueing.lost_races += 1;
        if is_written { self.archive(()) } else { self.leave_place(()) }
    }

    fn do_without_leaving(&mut self, failure: Ending) -> Attempt<Step> {
        self.say(format!("The place in the queue is left for the next run to free. {}", failure.message));
        self.archive(())
    }
}
