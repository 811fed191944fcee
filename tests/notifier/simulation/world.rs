//! Models the notifier's processes, the ledger's ConfigMaps and the receivers, with a fault between any two steps.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use terrace_notifier::decide::{
    answer::Answer,
    ledger::Page,
    machine::{Action, Machine, Stored, Written},
    notice::{Kind, Notice},
};

use super::{
    judge::{Arrival, CONFIG, Judge, RECEIVERS},
    parents::{Happening, Parent, Version, number_in},
};
use crate::objects::{config, noon, sighting};

/// A mistake in the driver or the cluster, to show that the judge would see its like in the machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    WritesIgnoreVersions,
    FailedWritesPassForDone,
    RestartsDropTheOutbox,
    FirstListsPassForNews,
    WaitsAreIgnored,
    OneSendAtATime,
}

enum Watched {
    ListBegins(Kind),
    ListEnds(Kind),
    Seen(Version),
    Deleted(Version, usize),
}

/// An action takes effect at one step, and its process hears of that at a later one.
enum UnderWay {
    Asked(Action),
    Written(usize, Written),
    Answered(String, Answer),
}

struct Process {
    number: usize,
    machine: Machine,
    watch: VecDeque<Watched>,
    under_way: Vec<UnderWay>,
    has_seen: BTreeSet<usize>,
    is_stopping: bool,
    frozen_until: Timestamp,
}

#[derive(Default)]
struct Receiver {
    away_until: Timestamp,
    /// The end of the wait that it has asked for, and the process that it asked.
    asked: Option<(Timestamp, usize)>,
}

pub struct World {
    rng: Rng,
    bug: Option<Bug>,
    now: Timestamp,
    is_calm: bool,
    /// In half of the schedules, processes end only in order and no answer is lost. Those allow no repeat at all.
    is_violent: bool,
    has_had_two: bool,
    parents: Vec<Parent>,
    /// Each page's text and version.
    pages: BTreeMap<usize, (String, u64)>,
    writes: u64,
    processes: Vec<Process>,
    started: usize,
    receivers: BTreeMap<&'static str, Receiver>,
    judge: Judge,
}

impl World {
    /// Returns how many messages arrived, or the offence.
    pub fn play(seed: u64, bug: Option<Bug>) -> Result<usize, String> {
        let mut world = Self {
            rng: Rng::with_seed(seed),
            bug,
            now: noon(),
            is_calm: true,
            is_violent: seed % 2 == 1,
            has_had_two: false,
            parents: (0..4).map(Parent::new).collect(),
            pages: BTreeMap::new(),
            writes: 0,
            processes: Vec::new(),
            started: 0,
            receivers: RECEIVERS.map(|name| (name, Receiver::default())).into(),
            judge: Judge::default(),
        };
        for _ in 0..12 {
            world.change_a_parent();
        }
        world.judge.old = world.judge.happenings.len();
        let shown_at_first: Vec<usize> =
            world.parents.iter().filter(|it| !it.is_deleted).flat_map(|it| it.current().shows.clone()).collect();
        world.settle()?;

        world.is_calm = false;
        for _ in 0..600 {
            world.disturb()?;
            for _ in 0..world.rng.usize(..12) {
                world.step()?;
            }
        }
        world.calm_down()?;
        world.judge.check_arrivals(&world.parents, &shown_at_first)?;
        if !world.has_had_two {
            world.judge.check_rates()?;
        }
        Ok(world.judge.arrivals.len())
    }

    /// One receiver stays away until the others have all that they are due.
    fn calm_down(&mut self) -> Result<(), String> {
        self.is_calm = true;
        while self.processes.len() > 1 {
            self.kill(0)?;
        }
        let last = RECEIVERS[self.rng.usize(..RECEIVERS.len())];
        self.receivers.get_mut(last).unwrap().away_until = Timestamp::MAX;
        self.settle()?;
        self.judge.owed.extend(&self.processes[0].has_seen);
        let is_missed = |name: &&str| *name != last && self.judge.missing(name, &self.parents).is_some();
        let waiting = RECEIVERS.into_iter().find(is_missed);
        self.receivers.get_mut(last).unwrap().away_until = self.now;
        self.settle()?;
        for receiver in RECEIVERS {
            if let Some(number) = self.judge.missing(receiver, &self.parents) {
                return Err(format!("happening {number} was lost on its way to {receiver}"));
            }
        }
        if let Some(receiver) = waiting {
            return Err(format!("{receiver} was held up by {last}"));
        }
        let ledger: String = self.pages.values().map(|(text, _)| text.as_str()).collect();
        let mut gone = self.parents.iter().filter(|parent| parent.is_deleted);
        if gone.any(|parent| ledger.contains(&parent.current().object["metadata"]["uid"].to_string())) {
            return Err("the ledger keeps an object that has gone".into());
        }
        match self.processes[0].machine.wake_at() {
            Some(_) => Err("it does not come to rest".into()),
            None => Ok(()),
        }
    }

    /// Runs for half an hour.
    fn settle(&mut self) -> Result<(), String> {
        let end = self.now + SignedDuration::from_mins(30);
        loop {
            if self.processes.is_empty() {
                self.start();
            }
            if self.step()? || self.processes.is_empty() {
                continue;
            }
            let process = &self.processes[0];
            let is_frozen = process.frozen_until > self.now;
            match if is_frozen { Some(process.frozen_until) } else { process.machine.wake_at() } {
                Some(next) if next <= self.now => return Err("it would spin".into()),
                Some(next) if next < end => self.now = next,
                _ => return Ok(()),
            }
        }
    }

    fn disturb(&mut self) -> Result<(), String> {
        self.now += SignedDuration::from_millis(self.rng.i64(0..900));
        let soon = self.now + SignedDuration::from_secs(self.rng.i64(1..40));
        let count = self.processes.len();
        match self.rng.u32(..200) {
            0..30 => self.change_a_parent(),
            30..50 if count == 0 => self.start(),
            50..54 => self.receivers.get_mut(RECEIVERS[self.rng.usize(..RECEIVERS.len())]).unwrap().away_until = soon,
            54..56 if count > 0 => {
                self.processes[0].machine.stop();
                self.processes[0].is_stopping = true;
            }
            56..58 if count > 0 => self.processes[0].watch = self.list(),
            58..61 if count > 0 && self.is_violent => {
                let victim = self.rng.usize(..count);
                self.kill(victim)?;
            }
            // A process stands still for so long that it loses the Lease, and then goes on as if it had not.
            61..63 if count == 1 && self.is_violent => {
                (self.processes[0].frozen_until, self.has_had_two) = (soon, true);
                self.start();
            }
            // A person labels one of the ConfigMaps.
            63..66 => {
                self.writes += 1;
                self.pages.entry(self.rng.usize(..64)).and_modify(|(_, version)| *version = self.writes);
            }
            _ => {}
        }
        Ok(())
    }

    fn change_a_parent(&mut self) {
        let living: Vec<usize> = (0..self.parents.len()).filter(|index| !self.parents[*index].is_deleted).collect();
        let index = living[self.rng.usize(..living.len())];
        let parent = &mut self.parents[index];
        if self.rng.u8(..30) == 0 {
            parent.is_deleted = true;
            self.judge.happenings.push(Happening { parent: index, is_finish: true });
            for process in &mut self.processes {
                process.watch.push_back(Watched::Deleted(parent.current().clone(), self.judge.happenings.len() - 1));
            }
            self.parents.push(Parent::new(self.parents.len()));
        } else {
            let known = parent.versions.len();
            parent.change(&mut self.rng, &mut self.judge.happenings);
            for process in &mut self.processes {
                process.watch.extend(parent.versions[known..].iter().cloned().map(Watched::Seen));
            }
        }
    }

    fn list(&self) -> VecDeque<Watched> {
        let mut list = VecDeque::new();
        for kind in [Kind::Stack, Kind::Release] {
            let members = self.parents.iter().filter(|it| !it.is_deleted && it.is_stack() == (kind == Kind::Stack));
            list.push_back(Watched::ListBegins(kind));
            list.extend(members.map(|parent| Watched::Seen(parent.current().clone())));
            list.push_back(Watched::ListEnds(kind));
        }
        list
    }

    fn stored(&self, page: usize) -> Option<Stored> {
        let (mut text, version) = self.pages.get(&page)?.clone();
        if self.bug == Some(Bug::RestartsDropTheOutbox) {
            let mut page: Value = serde_json::from_str(&text).unwrap();
            page["outbox"] = json!([]);
            text = page.to_string();
        }
        Some(Stored { page: Page::read(&text).unwrap(), version: version.to_string() })
    }

    fn start(&mut self) {
        self.started += 1;
        let stored = self.pages.keys().map(|page| (*page, self.stored(*page).unwrap())).collect();
        let mut machine = Machine::new(config(CONFIG), &self.started.to_string(), stored, self.now);
        if self.bug == Some(Bug::FirstListsPassForNews) {
            machine.kind_is_absent(Kind::Stack, self.now);
        }
        self.processes.push(Process {
            number: self.started,
            machine,
            watch: self.list(),
            under_way: Vec::new(),
            has_seen: BTreeSet::new(),
            is_stopping: false,
            frozen_until: self.now,
        });
    }

    /// A request that has left the process may still take effect.
    fn kill(&mut self, index: usize) -> Result<(), String> {
        let process = self.processes.remove(index);
        for under_way in process.under_way {
            if let UnderWay::Asked(action) = under_way
                && self.rng.bool()
            {
                self.carry_out(process.number, action)?;
            }
        }
        for (name, receiver) in &mut self.receivers {
            receiver.asked = None;
            let is_its = |it: &&mut Arrival| it.receiver == *name && it.process == process.number;
            if let Some(last) = self.judge.arrivals.iter_mut().rfind(is_its) {
                last.may_be_repeated = true;
            }
        }
        Ok(())
    }

    /// Lets one process take one step, and returns whether it had one to take.
    fn step(&mut self) -> Result<bool, String> {
        let (now, index) = (self.now, self.rng.usize(..self.processes.len().max(1)));
        let Some(process) = self.processes.get_mut(index).filter(|it| it.frozen_until <= now) else { return Ok(false) };
        process.under_way.extend(process.machine.actions(now).into_iter().map(UnderWay::Asked));
        if process.machine.has_stopped() {
            self.judge.owed.extend(self.processes.remove(index).has_seen);
            return Ok(true);
        }
        if !process.is_stopping
            && (process.under_way.is_empty() || self.rng.bool())
            && let Some(watched) = process.watch.pop_front()
        {
            process.take_in(watched, now);
            return Ok(true);
        }
        if process.under_way.is_empty() {
            return Ok(false);
        }
        let number = process.number;
        match process.under_way.swap_remove(self.rng.usize(..process.under_way.len())) {
            UnderWay::Asked(action) => {
                let result = self.carry_out(number, action)?;
                self.processes[index].under_way.push(result);
            }
            UnderWay::Answered(receiver, answer) => process.machine.answered(&receiver, &answer, now),
            UnderWay::Written(page, result) => {
                if process.machine.written(page, result, now).is_err() {
                    if !self.has_had_two {
                        return Err("it gave way, although it was alone".into());
                    }
                    self.kill(index)?;
                }
            }
        }
        Ok(true)
    }

    fn carry_out(&mut self, process: usize, action: Action) -> Result<UnderWay, String> {
        match action {
            Action::Write { page, text, version } => Ok(UnderWay::Written(page, self.write(page, text, version))),
            Action::Send { receiver, notice, .. } => {
                let answer = self.send(process, &receiver, &notice)?;
                Ok(UnderWay::Answered(receiver, answer))
            }
            Action::GiveUp { cause, .. } => Err(format!("a notice was given up, because {cause}")),
        }
    }

    fn is_unlucky(&mut self) -> bool {
        !self.is_calm && self.rng.u8(..12) == 0
    }

    fn write(&mut self, page: usize, text: String, version: Option<String>) -> Written {
        let present = self.pages.get(&page).map(|(_, version)| version.to_string());
        if self.is_unlucky() {
            let passes = self.bug == Some(Bug::FailedWritesPassForDone);
            return if passes { Written::Done(version.unwrap_or_default()) } else { Written::Failed };
        }
        if present != version && self.bug != Some(Bug::WritesIgnoreVersions) {
            return Written::Conflict(self.stored(page));
        }
        self.judge.owed.extend(text.split('#').skip(1).step_by(2).map(|number| number.parse::<usize>().unwrap()));
        self.writes += 1;
        self.pages.insert(page, (text, self.writes));
        if self.is_unlucky() { Written::Failed } else { Written::Done(self.writes.to_string()) }
    }

    fn send(&mut self, process: usize, name: &str, notice: &Notice) -> Result<Answer, String> {
        let (now, is_busy, is_answer_lost) = (self.now, self.is_unlucky(), self.is_unlucky() && self.is_violent);
        let is_any_away = self.receivers.values().any(|receiver| receiver.away_until > now);
        let receiver = self.receivers.get_mut(name).unwrap();
        if receiver.asked.is_some_and(|(until, asked)| now < until && (asked == process || !self.has_had_two)) {
            return Err(format!("{name} was tried again too early"));
        }
        if now < receiver.away_until || (is_any_away && self.bug == Some(Bug::OneSendAtATime)) {
            return Ok(Answer::away("it is down"));
        }
        if is_busy {
            let seconds = self.rng.i64(1..30);
            receiver.asked = Some((now + SignedDuration::from_secs(seconds), process));
            let header = Some(seconds.to_string()).filter(|_| self.bug != Some(Bug::WaitsAreIgnored));
            return Ok(Answer::of_http(429, header.as_deref(), now));
        }
        let happening = if notice.reason == "Deleted" {
            let parent: usize = notice.about.name[1..].parse().unwrap();
            self.judge.happenings.iter().rposition(|happening| happening.parent == parent).unwrap()
        } else {
            number_in(&notice.text)
        };
        let (receiver, id) = (name.into(), notice.id.clone());
        self.judge.arrivals.push(Arrival {
            receiver,
            happening,
            id,
            process,
            at: now,
            may_be_repeated: is_answer_lost,
        });
        Ok(if is_answer_lost { Answer::away("no answer came") } else { Answer::Delivered })
    }
}

impl Process {
    fn take_in(&mut self, watched: Watched, now: Timestamp) {
        match watched {
            Watched::ListBegins(kind) => self.machine.list_begins(kind),
            Watched::ListEnds(kind) => self.machine.list_ends(kind, now),
            Watched::Seen(version) => {
                self.machine.seen(&sighting(&version.object), now);
                self.has_seen.extend(version.shows);
            }
            Watched::Deleted(version, happening) => {
                self.machine.deleted(&sighting(&version.object), now);
                self.has_seen.extend(version.shows.into_iter().chain([happening]));
            }
        }
    }
}
