//! Takes one pull request from its plan to its merge, under the watcher's faults and with one twist.
//!
//! In a storm, few approvals are still good at the merge, and fewer lack just one thing.

use terrace_core::api::repository::PullState;

use super::{
    changes::Change,
    forge::{AUTHOR, READER, WRITERS, pull},
    module::{self, NETWORK},
    planted::Bug,
    simulation::Simulation,
    team,
};
use crate::{model::Weather, stack};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Twist {
    None,
    ByReader,
    ByAuthor,
    BeforeThePlan,
    /// The review is given while the comment is forged, whose text is then put back.
    Forged,
    Objection,
    Dismissed,
    Pushed,
    PushedAndRestored,
    Reopened,
    HandEdit,
    BaseMoves,
}

const TWISTS: [Twist; 11] = [
    Twist::ByReader,
    Twist::ByAuthor,
    Twist::BeforeThePlan,
    Twist::Forged,
    Twist::Objection,
    Twist::Dismissed,
    Twist::Pushed,
    Twist::PushedAndRestored,
    Twist::Reopened,
    Twist::HandEdit,
    Twist::BaseMoves,
];

impl Simulation {
    /// A short schedule of one Stack and one pull request. The seeds take the twists in turn.
    pub fn one_review(seed: u64, bug: Option<Bug>) -> Self {
        let mut simulation = Self::with_one_stack(seed, bug);
        simulation.review_with(TWISTS.get(usize::try_from(seed % 16).unwrap()).copied().unwrap_or(Twist::None));
        simulation
    }

    pub fn review_a_pull_request(&mut self) {
        let random = &mut self.world.random;
        let twist = if random.u8(..3) == 0 { Twist::None } else { random.choice(TWISTS).unwrap() };
        if self.world.violation.is_none() {
            self.review_with(twist);
        }
    }

    fn review_with(&mut self, twist: Twist) {
        let world = &mut self.world;
        world.log(format!("a review with the twist {twist:?}"));
        // Each of the others would be planned again after every apply, which takes most of a schedule's time.
        for other in team::numbers(world, PullState::Open) {
            team::set_state(world, other, PullState::Closed);
        }
        world.weather = Weather::Unreliable;
        let number = team::open_pull_request(world, Change::Disk, Some(NETWORK));
        if twist != Twist::BeforeThePlan {
            self.wait_for(200, |world| pull(world, number).awaits_review());
            self.pause(4);
        }
        if twist == Twist::Forged {
            team::tamper(&mut self.world, number);
            self.pause(3);
        }
        let by = match twist {
            Twist::ByReader => READER,
            Twist::ByAuthor => AUTHOR,
            _ => WRITERS[0],
        };
        team::review(&mut self.world, number, by, true);
        self.pause(4);
        self.follow_review(number, twist);
        self.wait_for(100, |world| pull(world, number).awaits_review());
        self.pause(20);
        team::merge(&mut self.world, number);
        self.wait(40);
        self.come_to_rest();
    }

    fn follow_review(&mut self, number: u64, twist: Twist) {
        let world = &mut self.world;
        match twist {
            Twist::Forged if !pull(world, number).awaits_review() => team::tamper(world, number),
            Twist::Objection => team::review(world, number, WRITERS[1], false),
            Twist::Dismissed => team::dismiss(world, number),
            Twist::Pushed => team::push(world, number, Change::Readme),
            Twist::PushedAndRestored => {
                team::push(world, number, Change::Readme);
                self.pause(30);
                team::restore_commit(&mut self.world, number);
            }
            Twist::Reopened => {
                team::set_state(world, number, PullState::Closed);
                self.pause(30);
                team::set_state(&mut self.world, number, PullState::Open);
            }
            Twist::HandEdit => stack::drift(world, &module::default_name(NETWORK)),
            Twist::BaseMoves => drop(team::push_to_main(world, Change::Readme, None)),
            _ => {}
        }
    }

    fn pause(&mut self, most_seconds: i64) {
        let seconds = self.world.random.i64(1..=most_seconds);
        self.wait(seconds);
    }
}
