//! Schedules that are told step by step, in calm weather: each death of a watcher, and what searches have found.

use terrace_core::api::repository::PullState;

use super::{
    changes::Change,
    comment,
    forge::{WRITERS, pull},
    module::{self, NETWORK},
    operator::{self, INTERVAL},
    simulation::Simulation,
    team,
    watcher::{Ambush, Fate},
};
use crate::model::Kind;

impl Simulation {
    /// Opens a pull request that replaces a disk, and waits until its plan can be reviewed.
    fn propose(&mut self) -> u64 {
        let number = team::open_pull_request(&mut self.world, Change::Disk, Some(NETWORK));
        self.await_plan(number);
        number
    }

    fn await_plan(&mut self, number: u64) {
        assert!(self.wait_for(200, |world| pull(world, number).awaits_review()), "{:?}", self.world.violation);
        self.wait(1);
    }

    fn approve(&mut self, number: u64) {
        team::review(&mut self.world, number, WRITERS[0], true);
        self.wait(1);
    }

    /// Has the pull request planned again, with the same result. Its comment shows no plan meanwhile.
    fn replan(&mut self, number: u64) {
        self.wait(30);
        let proposal = self.world.api.list(Kind::Proposal).remove(0);
        self.world.api.delete(Kind::Proposal, &proposal.name, None);
        assert!(self.wait_for(20, |world| !pull(world, number).awaits_review()));
        self.await_plan(number);
    }

    /// Requires that all invariants hold to the end, and returns whether a review has approved an apply.
    #[track_caller]
    fn end(&mut self) -> bool {
        self.come_to_rest();
        assert!(self.world.violation.is_none(), "{}\n{:?}", self.world.trace.join("\n"), self.world.violation);
        self.world.reached.contains("applied by a review")
    }

    fn summary(&mut self, number: u64) -> &str {
        comment::summary(pull(&mut self.world, number).body().unwrap())
    }
}

/// A death between two reads leaves what one after the last write does, so this is a death at every await.
fn kill_in_each_write(fate: Fate) {
    for after in 0.. {
        let mut story = Simulation::with_one_stack(0, None);
        story.world.repository.ambush = Some(Ambush { after, fate });
        let number = story.propose();
        story.approve(number);
        team::merge(&mut story.world, number);
        assert!(story.end(), "the approval is lost in write {after}");
        assert_eq!(story.summary(number), "1 applied");
        if story.world.repository.ambush.is_some() {
            return assert!(after > 10);
        }
    }
}

#[test]
fn a_watcher_may_die_after_any_write() {
    kill_in_each_write(Fate::AnswerLost);
}

#[test]
fn a_watcher_may_die_in_any_write_that_then_lands_late() {
    kill_in_each_write(Fate::Late(25));
}

#[test]
fn a_merge_that_git_tells_of_after_another_push_is_waited_for() {
    let mut story = Simulation::with_one_stack(0, None);
    let number = story.propose();
    story.approve(number);
    team::push_to_main(&mut story.world, Change::Readme, None);
    team::merge_and_tell(&mut story.world, number, 3 * INTERVAL, 0);
    assert!(story.end());
    assert_eq!(story.summary(number), "1 applied");
}

#[test]
fn a_commit_that_is_pushed_and_merged_between_two_looks_is_told_of() {
    let mut story = Simulation::with_one_stack(0, None);
    let number = team::open_pull_request(&mut story.world, Change::Readme, None);
    story.wait(2 * INTERVAL);
    team::push(&mut story.world, number, Change::Disk);
    team::merge(&mut story.world, number);
    assert!(!story.end());
    assert_eq!(story.summary(number), "1 applied");
}

#[test]
fn a_run_that_starts_after_a_merge_and_lacks_it_is_not_named_as_its_apply() {
    for loses_index in [false, true] {
        let mut story = Simulation::with_one_stack(0, None);
        let number = story.propose();
        team::push_to_main(&mut story.world, Change::Server, Some(NETWORK));
        team::merge_and_tell(&mut story.world, number, 3 * INTERVAL, 0);
        if loses_index {
            assert!(story.wait_for(100, |world| pull(world, number).body().is_some_and(comment::tells_of_merge)));
            operator::delete_index(&mut story.world);
        }
        assert!(!story.end());
        let plan = story.world.repository.applies.last().unwrap().plan.clone();
        assert!(pull(&mut story.world, number).body().unwrap().contains(&plan));
    }
}

#[test]
fn an_approval_outlasts_plans_that_come_out_the_same() {
    let mut story = Simulation::with_one_stack(0, None);
    let number = story.propose();
    story.approve(number);
    (0..4).for_each(|_| story.replan(number));
    team::merge(&mut story.world, number);
    assert!(story.end());
}

#[test]
fn a_write_that_lands_late_does_not_cover_up_a_forged_comment() {
    let mut story = Simulation::with_one_stack(0, None);
    let number = story.propose();
    story.wait(30);
    // The next edit is preceded by its note.
    story.world.repository.ambush = Some(Ambush { after: 1, fate: Fate::Late(25) });
    let proposal = story.world.api.list(Kind::Proposal).remove(0);
    story.world.api.delete(Kind::Proposal, &proposal.name, None);
    assert!(story.wait_for(20, |world| !world.repository.forge.late.is_empty()));
    story.world.repository.forge.away_until = story.world.api.now + 30;
    story.wait(5);
    team::tamper(&mut story.world, number);
    story.wait(5);
    story.approve(number);
    story.wait(30);
    story.await_plan(number);
    team::merge(&mut story.world, number);
    assert!(!story.end());
}

#[test]
fn a_pull_request_that_is_reopened_keeps_its_comment() {
    let mut story = Simulation::with_one_stack(0, None);
    let number = story.propose();
    team::set_state(&mut story.world, number, PullState::Closed);
    story.wait(2 * INTERVAL);
    assert_eq!(story.summary(number), "Closed without a merge");
    team::set_state(&mut story.world, number, PullState::Open);
    story.await_plan(number);
    story.approve(number);
    team::merge(&mut story.world, number);
    assert!(story.end());
}

#[test]
fn a_stack_outlives_a_foreground_deletion_and_is_handed_over() {
    let mut story = Simulation::with_one_stack(0, None);
    story.propose();
    operator::delete_in_foreground(&mut story.world);
    story.end();
    assert!(story.world.reached.contains("handed a Stack over"));
    assert_eq!(story.world.repository.applies.len(), 1);
}

#[test]
fn a_stack_outlives_its_folder_until_a_person_deletes_it() {
    let mut story = Simulation::with_one_stack(0, None);
    let added = team::push_to_main(&mut story.world, Change::Add, None);
    story.end();
    let folder = module::folders(story.world.repository.git.tree(added)).find(|it| *it != NETWORK).map(String::from);
    team::push_to_main(&mut story.world, Change::Remove, folder.as_deref());
    story.end();
    assert!(story.world.reached.contains("deleted a Stack without a folder"));
    assert_eq!(story.world.api.list(Kind::Stack).len(), 1);
}
