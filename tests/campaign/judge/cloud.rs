//! What a Stack's Jobs have done to its cloud, where each thing is `NAME.ID`.

use std::collections::BTreeSet;

use super::{Offence, require};

#[derive(Default)]
pub struct Cloud {
    things: BTreeSet<String>,
    wanted: BTreeSet<String>,
    jobs: BTreeSet<String>,
    /// The Pod whose apply began last. A line from any other shows that the two ran at once.
    applying: String,
}

fn name_of(thing: &str) -> &str {
    thing.split_once('.').map_or(thing, |(name, _)| name)
}

impl Cloud {
    pub(super) fn start_job(&mut self, pod: &str) -> Result<(), Offence> {
        let (job, _) = pod.rsplit_once('-').ok_or(Offence::UnreadableLine)?;
        require(self.jobs.insert(job.into()), Offence::RanTwice)
    }

    pub(super) fn start_apply(&mut self, pod: &str) -> Result<(), Offence> {
        self.applying = pod.into();
        self.start_job(pod)
    }

    pub(super) fn go_on_applying(&self, pod: &str) -> Result<(), Offence> {
        require(self.applying == pod, Offence::Overlapped)
    }

    pub(super) fn create(&mut self, thing: &str) -> Result<(), Offence> {
        let is_first = self.things.iter().all(|other| name_of(other) != name_of(thing));
        self.things.insert(thing.into());
        require(is_first, Offence::CreatedTwice)
    }

    pub(super) fn destroy(&mut self, thing: &str) -> Result<(), Offence> {
        self.remove(thing);
        require(!self.wanted.contains(name_of(thing)), Offence::DestroyedUnasked)
    }

    pub(super) fn remove(&mut self, thing: &str) {
        self.things.remove(thing);
    }

    pub(super) fn want(&mut self, names: &[&str]) {
        self.wanted = names.iter().map(ToString::to_string).collect();
    }

    pub(super) fn is_as_wanted(&self) -> bool {
        self.things.iter().map(|thing| name_of(thing).to_string()).collect::<BTreeSet<_>>() == self.wanted
    }

    pub(super) fn has_exactly(&self, things: &[&str]) -> bool {
        self.things == things.iter().map(ToString::to_string).collect()
    }
}
