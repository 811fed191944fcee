//! Short schedules without chance faults, each of which gives some planted bugs their occasion.

use super::{
    draft::Draft,
    planted::Bug,
    simulation::{Place, Scenario, Simulation},
    user,
};
use crate::model::{
    Kind, World,
    collector::{FOREGROUND, ORPHAN},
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
            Self::BadEntry => user::edit(world, |draft| draft.is_invalid = true),
            Self::ForeignNamespace | Self::Expiry => {}
        }
        simulation.recover()
    }

    fn scenario(self) -> Scenario {
        let is_whole = matches!(self, Self::Background | Self::Foreground);
        let mut first = Draft::of(if is_whole { &["db", "app"] } else { &["net"] });
        first.ttl = (self == Self::Expiry).then_some(30);
        first.entries.get_mut("net").unwrap().orphans =
            matches!(self, Self::BackgroundWithOrphan | Self::ForegroundWithOrphan);
        let place = match self {
            Self::BorrowedNamespace => Place::Borrowed,
            Self::ForeignNamespace => Place::Foreign,
            _ => Place::Own,
        };
        Scenario { first, place, has_identity: false }
    }
}
