//! Orders the ledger's writes and the sends, as a state machine that does no I/O.
//!
//! A driver tells the [`Machine`] what it sees and how each [`Action`] has ended, and asks for the next ones. The real
//! notifier is one driver, and a simulation with faults between any two steps is another.
//!
//! A message takes three steps, and each receiver has one message under way at a time:
//!
//! 1. *Claim* it, by a write of its page. That write is a compare-and-swap, so a notifier that has been replaced sends
//!    nothing more, and nothing is sent that a restart would not know of.
//! 2. Send it.
//! 3. Record the answer, by another write. A death before that write is the one way for a message to be repeated,
//!    apart from an answer that is lost on its way.
//!
//! An Event needs neither write to be waited for, since its name keeps it from being created twice.

mod lane;
mod sheet;

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
};

use jiff::{SignedDuration, Timestamp};
use terrace_core::api::names;

pub use self::sheet::{Stored, Written};
use self::{
    lane::{Lane, Place, Step},
    sheet::{Haste, Sheet},
};
use super::{
    answer::Answer,
    config::Config,
    ledger::{self, Delivery, PAGES, Parcel},
    notice::{Facts, Kind, Notice, Topic},
    notices::{self, Sighting},
};

/// The receiver that stands for the cluster's Events. No configured receiver can have a capital in its name.
pub const EVENTS: &str = "Events";
/// A notice that is this old is given up at its next failure.
pub const PATIENCE: SignedDuration = SignedDuration::from_hours(72);
const MOST_REFUSALS: u32 = 3;

#[derive(Clone, Debug)]
pub enum Action {
    /// Store a page if its ConfigMap still has this version, or does not exist. Then call [`Machine::written`].
    Write { page: usize, text: String, version: Option<String> },
    /// Send a notice about something that happened `at`. Then call [`Machine::answered`].
    Send { receiver: String, notice: Box<Notice>, at: Timestamp },
    /// Log that a notice will never reach a receiver.
    GiveUp { receiver: String, notice: Box<Notice>, cause: String },
}

/// Another notifier has written the ledger, so this one must end.
#[derive(Debug)]
pub struct Replaced;

pub struct Machine {
    config: Config,
    sheets: Vec<Sheet>,
    lanes: BTreeMap<String, Lane>,
    /// The UIDs that each list under way has shown.
    lists: BTreeMap<Kind, BTreeSet<String>>,
    /// By UID, the objects with a notice that is not due yet. No change of the object will say when it is.
    awaited: BTreeMap<String, (Timestamp, Sighting)>,
    next_number: u64,
    losses: Vec<Action>,
    is_stopping: bool,
}

impl Machine {
    /// `writer` is a name that no other process has had. `stored` has the pages that exist, by their numbers.
    pub fn new(config: Config, writer: &str, mut stored: BTreeMap<usize, Stored>, now: Timestamp) -> Self {
        let sheets: Vec<Sheet> = (0..PAGES).map(|page| Sheet::take_over(stored.remove(&page), writer, now)).collect();
        let parcels = || sheets.iter().flat_map(|sheet| &sheet.page.outbox);
        let pauses = config.receivers.iter().map(|receiver| (receiver.name.as_str(), receiver.format.pause()));
        let lanes = pauses.chain(config.events.then_some((EVENTS, SignedDuration::ZERO))).map(|(name, pause)| {
            let not_before = parcels().filter_map(|parcel| parcel.to.get(name)?.not_before).max();
            (name.to_string(), Lane::new(pause, not_before, now))
        });
        let mut machine = Self {
            lanes: lanes.collect(),
            next_number: parcels().map(|parcel| parcel.number + 1).max().unwrap_or_default(),
            config,
            sheets,
            lists: BTreeMap::new(),
            awaited: BTreeMap::new(),
            losses: Vec::new(),
            is_stopping: false,
        };
        machine.fill_lanes(now);
        machine
    }

    fn fill_lanes(&mut self, now: Timestamp) {
        for page in 0..PAGES {
            for parcel in self.sheets[page].page.outbox.clone() {
                let place = Place { number: parcel.number, page };
                for receiver in parcel.to.keys() {
                    match self.lanes.get_mut(receiver) {
                        Some(lane) => _ = lane.queue.insert(place),
                        None => self.give_up(receiver, place, "it is no longer configured", now),
                    }
                }
            }
        }
    }

    /// A full list of a kind begins. Its objects follow through [`Self::seen`].
    pub fn list_begins(&mut self, kind: Kind) {
        self.lists.insert(kind, BTreeSet::new());
    }

    /// Forgets the objects that the list did not show. From now on, whatever this kind shows anew is news.
    pub fn list_ends(&mut self, kind: Kind, now: Timestamp) {
        let Some(shown) = self.lists.remove(&kind) else { return };
        self.awaited.retain(|uid, (_, object)| object.about.kind != kind || shown.contains(uid));
        for sheet in &mut self.sheets {
            let marks = sheet.page.marks.entry(kind).or_default();
            let before = marks.len();
            marks.retain(|uid, _| shown.contains(uid));
            let has_shrunk = marks.len() < before;
            if sheet.page.listed.insert(kind) || has_shrunk {
                sheet.touch(Haste::Now, now);
            }
        }
    }

    /// The cluster does not serve a kind, so its first objects will be news. Nothing is forgotten on such word.
    pub fn kind_is_absent(&mut self, kind: Kind, now: Timestamp) {
        for sheet in &mut self.sheets {
            if sheet.page.listed.insert(kind) {
                sheet.touch(Haste::Now, now);
            }
        }
    }

    pub fn seen(&mut self, object: &Sighting, now: Timestamp) {
        if let Some(shown) = self.lists.get_mut(&object.about.kind) {
            shown.insert(object.about.uid.clone());
        }
        self.take_notices(object, now);
    }

    fn take_notices(&mut self, object: &Sighting, now: Timestamp) {
        let (kind, uid, mut shown) = (object.about.kind, &object.about.uid, object.notices.clone());
        self.awaited.remove(uid);
        match &object.lasting {
            Some((due, notice)) if *due <= now => shown.push(notice.clone()),
            Some((due, _)) => _ = self.awaited.insert(uid.clone(), (*due, object.clone())),
            None => {}
        }
        let sheet = &mut self.sheets[ledger::page_of(uid)];
        let fresh = sheet.page.mark(kind, uid, &shown);
        if !sheet.page.listed.contains(&kind) {
            // This is a first start, so all of it is old history. The end of the list stores the marks.
            sheet.page.mark(kind, uid, &object.provisional);
        } else if !fresh.is_empty() {
            sheet.touch(Haste::Now, now);
            for notice in fresh {
                self.post(object, notice.clone(), now);
            }
        }
    }

    /// `object` is how it last stood.
    pub fn deleted(&mut self, object: &Sighting, now: Timestamp) {
        self.seen(object, now);
        self.awaited.remove(&object.about.uid);
        let sheet = &mut self.sheets[ledger::page_of(&object.about.uid)];
        sheet.page.marks.entry(object.about.kind).or_default().remove(&object.about.uid);
        sheet.touch(Haste::Soon, now);
        if let Some(notice) = notices::of_deletion(&object.about) {
            self.post(object, notice, now);
        }
    }

    fn post(&mut self, object: &Sighting, notice: Notice, now: Timestamp) {
        let routed = self.config.route(object, notice.topic).into_iter();
        let receivers = routed.chain(self.config.events.then_some(EVENTS)).map(String::from).collect();
        self.enqueue(notice, receivers, now);
    }

    fn enqueue(&mut self, notice: Notice, receivers: Vec<String>, now: Timestamp) {
        if receivers.is_empty() {
            return;
        }
        let place = Place { number: self.next_number, page: ledger::page_of(&notice.about.uid) };
        self.next_number += 1;
        for (_, lane) in self.lanes.iter_mut().filter(|(name, _)| receivers.contains(name)) {
            lane.queue.insert(place);
        }
        let to = receivers.into_iter().map(|name| (name, Delivery::default())).collect();
        let sheet = &mut self.sheets[place.page];
        sheet.page.outbox.push(Parcel { number: place.number, noticed_at: now, notice, to });
        sheet.touch(Haste::Now, now);
        for lost in sheet.page.overflow() {
            for receiver in lost.to.into_keys() {
                if let Some(lane) = self.lanes.get_mut(&receiver) {
                    lane.queue.remove(&Place { number: lost.number, page: place.page });
                }
                // No Event tells of this, since it would take the room that was just made.
                let cause = "the ledger is full of newer notices".into();
                self.losses.push(Action::GiveUp { receiver, notice: lost.notice.clone().into(), cause });
            }
        }
    }

    /// What to do now. Call it after every other call, and at [`Self::wake_at`].
    pub fn actions(&mut self, now: Timestamp) -> Vec<Action> {
        let due: Vec<_> = self.awaited.extract_if(.., |_, (due, _)| *due <= now).collect();
        for (_, (_, object)) in due {
            self.take_notices(&object, now);
        }
        let mut actions = mem::take(&mut self.losses);
        for (receiver, lane) in &mut self.lanes {
            if let Some(parcel) = lane.advance(receiver, &mut self.sheets, self.is_stopping, now) {
                let at = parcel.notice.at.unwrap_or(parcel.noticed_at);
                actions.push(Action::Send { receiver: receiver.clone(), notice: parcel.notice.into(), at });
            }
        }
        for (page, sheet) in self.sheets.iter_mut().enumerate() {
            if let Some((text, version)) = sheet.begin_write(self.is_stopping, now) {
                actions.push(Action::Write { page, text, version });
            }
        }
        actions
    }

    /// When there is next something to do, unless an action ends or an object changes before then.
    pub fn wake_at(&self) -> Option<Timestamp> {
        let sends = self.lanes.values().filter(|_| !self.is_stopping).filter_map(Lane::wake_at);
        let writes = self.sheets.iter().filter_map(|sheet| sheet.wake_at(self.is_stopping));
        sends.chain(writes).chain(self.awaited.values().map(|(due, _)| *due)).min()
    }

    pub fn written(&mut self, page: usize, result: Written, now: Timestamp) -> Result<(), Replaced> {
        if self.sheets[page].end_write(result, now) { Ok(()) } else { Err(Replaced) }
    }

    pub fn answered(&mut self, receiver: &str, answer: &Answer, now: Timestamp) {
        let Some(lane) = self.lanes.get_mut(receiver) else { return };
        let Step::Sending(place) = lane.step else { return };
        let not_before = lane.rest_after(answer, now);
        let mut loss = None;
        // A full page may have dropped the parcel meanwhile.
        if let Some(parcel) = self.sheets[place.page].parcel(place.number)
            && let Some(delivery) = parcel.to.get_mut(receiver)
        {
            delivery.not_before = Some(not_before);
            delivery.refusals += u32::from(matches!(answer, Answer::Refused { .. }));
            let is_hopeless = delivery.refusals >= MOST_REFUSALS || now.duration_since(parcel.noticed_at) >= PATIENCE;
            if let Answer::Away { cause, .. } | Answer::Refused { cause } = answer {
                loss = is_hopeless.then_some(cause);
            }
        }
        if let Some(cause) = loss {
            self.give_up(receiver, place, cause, now);
        } else if *answer == Answer::Delivered {
            self.settle(receiver, place);
        }
        let edit = self.sheets[place.page].touch(if receiver == EVENTS { Haste::Soon } else { Haste::Now }, now);
        if let Some(lane) = self.lanes.get_mut(receiver) {
            lane.step = if receiver == EVENTS { Step::Idle } else { Step::Recording(place, edit) };
        }
    }

    /// Takes a receiver off a parcel, and returns the parcel's notice.
    fn settle(&mut self, receiver: &str, place: Place) -> Option<Notice> {
        if let Some(lane) = self.lanes.get_mut(receiver) {
            lane.queue.remove(&place);
        }
        let sheet = &mut self.sheets[place.page];
        let parcel = sheet.parcel(place.number)?;
        parcel.to.remove(receiver);
        let notice = parcel.notice.clone();
        sheet.page.outbox.retain(|parcel| !parcel.to.is_empty());
        Some(notice)
    }

    /// The object's owners may never see the notifier's log, so an Event tells them too.
    fn give_up(&mut self, receiver: &str, place: Place, cause: &str, now: Timestamp) {
        let Some(lost) = self.settle(receiver, place) else { return };
        if self.config.events && receiver != EVENTS {
            let warning = Notice {
                id: names::digest([&lost.id, receiver], 32),
                topic: Topic::Failed,
                reason: "NotDelivered".into(),
                text: format!("The receiver {receiver} was not told that {}, because {cause}.", lost.title),
                next: "The notifier's log says more.".into(),
                command: None,
                at: None,
                facts: Facts::default(),
                ..lost.clone()
            };
            self.enqueue(warning, vec![EVENTS.into()], now);
        }
        self.losses.push(Action::GiveUp { receiver: receiver.into(), notice: lost.into(), cause: cause.into() });
    }

    /// Begins no further send. Keep driving until [`Self::has_stopped`].
    pub fn stop(&mut self) {
        self.is_stopping = true;
    }

    /// Whether every send has been answered after [`Self::stop`], and everything is stored.
    pub fn has_stopped(&self) -> bool {
        let is_sending = self.lanes.values().any(|lane| matches!(lane.step, Step::Sending(_)));
        self.is_stopping && !is_sending && self.sheets.iter().all(Sheet::is_stored)
    }
}
