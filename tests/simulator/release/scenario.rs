//! What stays the same throughout a schedule.

use terrace_core::api::settings::Settings;

use super::{
    database::Hooks,
    draft::{Content, Draft, LISTS},
};
use crate::model::{
    NAMESPACE, Weather,
    collector::{FOREGROUND, ORPHAN},
    overlay,
};

#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: &'static str,
    pub first: Draft,
    pub hooks: Hooks,
    pub replicas: u8,
    pub timeout: i64,
    pub progress_deadline: i64,
    pub sees_pods: bool,
    pub weather: Weather,
    pub deletion: Option<Deletion>,
}

#[derive(Clone, Copy, Debug)]
pub struct Deletion {
    /// The garbage collector's, if it is not a background deletion.
    pub finalizer: Option<&'static str>,
    /// A new Release of the same name follows.
    pub returns: bool,
}

impl Scenario {
    pub fn draw(random: &mut fastrand::Rng) -> Self {
        let (timeout, progress_deadline) = random.choice([(60, 600), (600, 30), (0, 30)]).unwrap();
        let deletion = Deletion {
            finalizer: random.choice([None, Some(FOREGROUND), Some(ORPHAN)]).unwrap(),
            returns: random.u8(..4) > 0,
        };
        let content = Content {
            version: random.u8(1..3),
            worker: random.bool().then_some("worker"),
            claim: random.u8(..4) > 0,
            ..Content::default()
        };
        Self {
            // Metacontroller tells a claim's two owners apart by their names.
            name: if random.u8(..4) == 0 { NAMESPACE } else { "store" },
            first: Draft { content, rolls_back: random.bool(), ..Draft::default() },
            // With a Job for every upgrade, what happens unseen only ever lowers the version.
            hooks: LISTS.map(|list| (list, random.usize(usize::from(list == "preUpgrade")..3))).into(),
            replicas: random.u8(1..3),
            timeout,
            progress_deadline,
            sees_pods: random.u8(..3) == 0,
            weather: if random.u8(..3) == 0 { Weather::Unreliable } else { Weather::Destructive },
            deletion: random.bool().then_some(deletion),
        }
    }

    pub fn settings(&self) -> Settings {
        if self.sees_pods { Settings::default() } else { overlay::large() }
    }
}
