//! Short schedules without chance faults, each of which gives some planted bugs their occasion.

use super::{
    draft::{Draft, KEYS},
    planted::Bug,
    simulation::{Place, Scenario, Simulation},
    user,
};
use crate::model::{
    Kind, NAMESPACE, World, admission,
    collector::{FOREGROUND, ORPHAN},
    items,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Story {
    Background,
    Foreground,
    /// Of an Environment whose Stack is to leave its infrastructure.
    BackgroundWithOrphan,
    ForegroundWithOrphan,
    /// Metacontroller has yet to see the namespace that it made.
    ForegroundWithUnseenChild,
    /// Metacontroller misses the moment of the finalizer `orphan`, and still sees the children as owned.
    OrphaningSeenLate,
    /// An entry is dropped and put back, and then comes a foreground deletion. The policy has seen only the first step.
    PutBackAfterRemoval,
    PutBackBeforeRemoval,
    /// In a foreground deletion, the policy has seen the status let go of everything, but not take that back.
    StackSeenLate,
    TheirStackComesLate,
    /// Likewise, the policy has seen it let go of a Stack while a new Release was not yet in view.
    ReleaseSeenLate,
    /// The spec says so after a foreground deletion, and only a person can tell the dependant.
    OrphanAskedLate,
    /// A Stack is removed while its dependant is not yet in view, and then both are wanted again.
    DependantSeenLate,
    /// With someone else's Stack in it.
    BorrowedNamespace,
    ForeignNamespace,
    BadEntry,
    Expiry,
}

impl Story {
    pub fn play(self, bug: Option<Bug>) -> Simulation {
        let mut simulation = Simulation::install(World::new(0), self.scenario(), bug);
        if self == Self::BorrowedNamespace {
            user::add_their_stack(&mut simulation.world);
        } else if self == Self::ForegroundWithUnseenChild {
            simulation.metacontroller.caches.stall(Kind::Namespace, 50);
        } else if self == Self::StackSeenLate {
            simulation.metacontroller.caches.stall(Kind::Stack, 1000);
        }
        while simulation.world.api.now < 40 && simulation.world.violation.is_none() {
            simulation.tick();
        }
        let world = &mut simulation.world;
        match self {
            Self::Background | Self::BackgroundWithOrphan | Self::BorrowedNamespace => user::delete(world, None),
            Self::Foreground | Self::ForegroundWithOrphan | Self::ForegroundWithUnseenChild => {
                user::delete(world, Some(FOREGROUND));
            }
            Self::OrphaningSeenLate => {
                user::delete(world, Some(ORPHAN));
                for kind in Kind::ALL {
                    let seconds = if kind == Kind::Environment { 5 } else { 15 };
                    simulation.metacontroller.caches.stall(kind, world.api.now + seconds);
                }
            }
            Self::PutBackAfterRemoval | Self::PutBackBeforeRemoval => {
                simulation.put_back_unseen(self == Self::PutBackAfterRemoval);
                user::delete(&mut simulation.world, Some(FOREGROUND));
            }
            Self::StackSeenLate | Self::TheirStackComesLate => {
                user::delete(world, Some(FOREGROUND));
                // Refused for this long, the garbage collector pauses for longer than a Stack takes to start.
                world.admission.parameters.stall(Kind::Environment, world.api.now + 18);
                (0..18).for_each(|_| simulation.tick());
                simulation.freeze_the_policy_on("ServiceAccount/terrace-runner");
                simulation.metacontroller.caches.stall(Kind::Stack, 0);
                if self == Self::TheirStackComesLate {
                    user::add_their_stack(&mut simulation.world);
                }
                (0..20).for_each(|_| simulation.tick());
            }
            Self::ReleaseSeenLate => {
                simulation.metacontroller.caches.stall(Kind::Release, 1000);
                user::ask(world, Draft::of(&["db", "app"]));
                (0..5).for_each(|_| simulation.tick());
                let world = &mut simulation.world;
                user::delete(world, Some(FOREGROUND));
                world.admission.parameters.stall(Kind::Environment, world.api.now + 18);
                (0..18).for_each(|_| simulation.tick());
                simulation.freeze_the_policy_on("Stack/db");
                simulation.metacontroller.caches.stall(Kind::Release, 0);
                (0..20).for_each(|_| simulation.tick());
            }
            Self::OrphanAskedLate => {
                user::delete(world, Some(FOREGROUND));
                user::edit(world, |draft| draft.entries.get_mut("db").unwrap().orphans = true);
            }
            Self::DependantSeenLate => {
                simulation.metacontroller.caches.stall(Kind::Stack, 60);
                for (names, seconds) in [(&["db"][..], 5), (&[KEYS], 5), (&["db"], 20), (&["db", "app"], 0)] {
                    user::ask(&mut simulation.world, Draft::of(names));
                    (0..seconds).for_each(|_| simulation.tick());
                }
            }
            Self::BadEntry => user::edit(world, |draft| draft.is_invalid = true),
            Self::ForeignNamespace | Self::Expiry => {}
        }
        simulation.recover()
    }

    fn scenario(self) -> Scenario {
        let mut first = Draft::of(match self {
            Self::Background | Self::Foreground | Self::OrphanAskedLate => &["db", "app"],
            Self::TheirStackComesLate => &[KEYS],
            Self::ReleaseSeenLate => &["db"],
            _ => &["net"],
        });
        first.ttl = (self == Self::Expiry).then_some(30);
        let orphans = matches!(self, Self::BackgroundWithOrphan | Self::ForegroundWithOrphan);
        first.entries.entry("net").and_modify(|entry| entry.orphans = orphans);
        let place = match self {
            Self::BorrowedNamespace => Place::Borrowed,
            Self::ForeignNamespace => Place::Foreign,
            _ => Place::Own,
        };
        Scenario { first, place, has_identity: false }
    }
}

impl Simulation {
    /// Waits until the status lets go of `key`, and keeps the policy from hearing anything later.
    fn freeze_the_policy_on(&mut self, key: &str) {
        let status = |it: &Self| it.world.api.get(Kind::Environment, NAMESPACE).unwrap().json["status"].clone();
        while !items(&status(self)["released"]).iter().any(|released| released == key) {
            assert!(self.world.api.now < 200, "{key} is never let go of");
            self.tick();
        }
        admission::watch(&mut self.world);
        self.world.admission.parameters.stall(Kind::Environment, self.world.api.now + 40);
    }

    fn put_back_unseen(&mut self, waits_for_removal: bool) {
        user::edit(&mut self.world, |draft| draft.remove(KEYS));
        self.freeze_the_policy_on("ConfigMap/keys");
        if waits_for_removal {
            (0..3).for_each(|_| self.tick());
        }
        assert_eq!(self.world.api.get(Kind::ConfigMap, KEYS).is_none(), waits_for_removal);
        user::edit(&mut self.world, |draft| draft.add("net", 1));
        (0..20).for_each(|_| self.tick());
    }
}
