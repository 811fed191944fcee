//! What people do in Git and on the forge.

use terrace_core::api::repository::PullState;

use super::{
    changes::Change,
    forge::{AUTHOR, Merge, Pull, READER, Review, Version, WRITERS, pull},
    module,
};
use crate::model::{Weather, World};

const MOST_OPEN: usize = 3;

pub fn act_at_random(world: &mut World) {
    let open = numbers(world, PullState::Open);
    let (choice, change) = (world.random.u8(..40), Change::draw(&mut world.random));
    let Some(number) = world.random.choice(open.clone()).filter(|_| choice >= 9) else {
        if choice < 3 {
            push_to_main(world, change, None);
        } else if open.len() < MOST_OPEN {
            let number = open_pull_request(world, change, None);
            pull(world, number).is_fork = world.random.u8(..6) == 0;
        }
        return;
    };
    match choice {
        9..=11 => push(world, number, change),
        12 => rebase(world, number),
        13 | 14 => restore_commit(world, number),
        15..=24 => review_at_random(world, number),
        25 => dismiss(world, number),
        26 | 27 => tamper(world, number),
        28 => delete_comment(world, number),
        29 => set_state(world, number, PullState::Closed),
        30 | 31 => {
            let closed = numbers(world, PullState::Closed);
            if let Some(closed) = world.random.choice(closed) {
                set_state(world, closed, PullState::Open);
            }
        }
        32 => open.into_iter().for_each(|number| merge(world, number)),
        _ if choice < 35 || !pull(world, number).reviews.is_empty() => merge(world, number),
        _ => {}
    }
}

pub fn numbers(world: &World, state: PullState) -> Vec<u64> {
    world.repository.forge.pulls.iter().filter(|(_, pull)| pull.state == state).map(|(number, _)| *number).collect()
}

/// Without a `folder`, it draws one.
fn commit(world: &mut World, parent: u64, change: Change, folder: Option<&str>) -> u64 {
    let mut tree = world.repository.git.tree(parent).clone();
    let drawn = world.random.choice(module::folders(&tree).collect::<Vec<_>>()).unwrap().to_string();
    let folder = folder.unwrap_or(&drawn);
    // Several commits in one second need values of their own.
    world.api.writes += 1;
    change.make(&mut tree, folder, world.api.writes);
    let commit = world.repository.git.commit(&[parent], tree);
    world.reach(format!("{change:?}"), &format!("user commits {commit} on {parent}, in {folder}"));
    commit
}

pub fn push_to_main(world: &mut World, change: Change, folder: Option<&str>) -> u64 {
    let commit = commit(world, world.repository.git.head(), change, folder);
    world.log("user pushes it to main");
    world.repository.git.advance(commit, world.api.now);
    commit
}

pub fn open_pull_request(world: &mut World, change: Change, folder: Option<&str>) -> u64 {
    let head = commit(world, world.repository.git.head(), change, folder);
    let number = world.repository.forge.pulls.len() as u64 + 1;
    world.repository.forge.pulls.insert(number, Pull::default());
    set_head(world, number, head);
    number
}

fn set_head(world: &mut World, number: u64, head: u64) {
    world.log(format!("user pushes {head} to #{number}"));
    let now = world.api.now;
    let pull = pull(world, number);
    pull.heads.push(head);
    (pull.moved_at, pull.updated_at) = (now, now);
}

pub fn push(world: &mut World, number: u64, change: Change) {
    let parent = pull(world, number).head();
    let head = commit(world, parent, change, None);
    set_head(world, number, head);
}

pub fn rebase(world: &mut World, number: u64) {
    let (head, git) = (pull(world, number).head(), &mut world.repository.git);
    let (tree, has_conflict) = git.merge(git.head(), head);
    // Taking one side of a conflict could leave half a folder.
    if !has_conflict {
        let head = git.commit(&[git.head()], tree);
        world.reach("rebased", &format!("#{number}"));
        set_head(world, number, head);
    }
}

pub fn restore_commit(world: &mut World, number: u64) {
    if let [.., earlier, _] = pull(world, number).heads[..] {
        world.reach("restored an earlier commit", &format!("#{number}"));
        set_head(world, number, earlier);
    }
}

pub fn review_at_random(world: &mut World, number: u64) {
    let by = world.random.choice([AUTHOR, READER, WRITERS[0], WRITERS[0], WRITERS[0], WRITERS[1]]).unwrap();
    let approves = world.random.u8(..8) > 0;
    review(world, number, by, approves);
}

pub fn review(world: &mut World, number: u64, by: &'static str, approves: bool) {
    world.log(format!("user {by} {} #{number}", if approves { "approves" } else { "rejects" }));
    let at = world.api.now;
    let pull = pull(world, number);
    pull.reviews.insert(by, Review { approves, at, head: pull.head(), versions: pull.versions.len() });
    pull.updated_at = at;
}

pub fn dismiss(world: &mut World, number: u64) {
    if let Some((by, _)) = pull(world, number).reviews.pop_first() {
        world.log(format!("user dismisses the review of {by} on #{number}"));
    }
}

/// Makes the bot's comment look harmless, or puts its text back. The pull request shows no activity for either.
pub fn tamper(world: &mut World, number: u64) {
    let pull = pull(world, number);
    let Some(own) = pull.versions.iter().rfind(|version| version.sent_at.is_some()) else { return };
    let (Some(live), Some(own)) = (pull.body(), own.body.clone()) else { return };
    if live == own {
        let harmless: Vec<&str> = own.lines().filter(|line| !line.starts_with('|')).chain(["All is well."]).collect();
        set_comment(world, number, Some(harmless.join("\n")), "edited the comment");
    } else {
        set_comment(world, number, Some(own), "restored the comment's text");
    }
}

pub fn delete_comment(world: &mut World, number: u64) {
    if pull(world, number).body().is_some() {
        set_comment(world, number, None, "deleted the comment");
    }
}

fn set_comment(world: &mut World, number: u64, body: Option<String>, deed: &str) {
    world.reach(deed, &format!("user, on #{number}"));
    let at = world.api.now;
    let versions = &mut pull(world, number).versions;
    versions.push(Version { id: versions.last().unwrap().id, at, body, sent_at: None });
}

/// Closes or reopens it.
pub fn set_state(world: &mut World, number: u64, state: PullState) {
    world.reach(if state == PullState::Open { "reopened" } else { "closed" }, &format!("user, #{number}"));
    let now = world.api.now;
    let pull = pull(world, number);
    (pull.state, pull.moved_at, pull.updated_at) = (state, now, now);
    pull.was_reopened |= state == PullState::Open;
}

pub fn merge(world: &mut World, number: u64) {
    let delay = if world.strikes(Weather::Unreliable, 2) { world.random.i64(1..25) } else { 0 };
    let (of_git, of_forge) = if world.random.bool() { (delay, 0) } else { (0, delay) };
    merge_and_tell(world, number, of_git, of_forge);
}

/// Git and the forge's API each tell of it after their own delay. A conflict keeps it from being merged.
pub fn merge_and_tell(world: &mut World, number: u64, of_git: i64, of_forge: i64) {
    let (head, at, squashes) = (pull(world, number).head(), world.api.now, world.random.bool());
    let git = &mut world.repository.git;
    let (tree, has_conflict) = git.merge(git.head(), head);
    if has_conflict {
        return world.reach("a conflict kept it from being merged", &format!("#{number}"));
    }
    let commit = git.commit(&[git.head(), head][..if squashes { 1 } else { 2 }], tree);
    git.advance(commit, at + of_git);
    let pull = pull(world, number);
    (pull.state, pull.merge) = (PullState::Merged, Some(Merge { at, commit, told_from: at + of_forge }));
    let order = match of_git.cmp(&of_forge) {
        std::cmp::Ordering::Less => "merged, and Git told first",
        std::cmp::Ordering::Equal => "merged",
        std::cmp::Ordering::Greater => "merged, and the forge told first",
    };
    world.reach(order, &format!("user, #{number} as {commit}, told after {of_git}s and {of_forge}s"));
}
