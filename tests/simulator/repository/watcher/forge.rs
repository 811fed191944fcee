//! Answers the watcher's calls to the forge, which may be away, limit its rate, miss a pull request or write late.

use std::cell::RefMut;

use jiff::{SignedDuration, Timestamp};
use terrace_core::{
    api::repository::{PullState, Review},
    watcher::forge::{Comment, CommitStatus, Forge, ForgeError, ForgeResult, PullRequest},
};

use super::process::{Fate, Inside};
use crate::{
    model::{Weather, World},
    repository::{
        comment,
        forge::{self, AUTHOR, READER, Write},
        git,
        planted::{self, Bug},
    },
};

fn time(world: &World, second: i64) -> Timestamp {
    world.api.time() + SignedDuration::from_secs(second - world.api.now)
}

fn failure(message: &str) -> ForgeError {
    ForgeError { message: message.into(), retry_at: None }
}

fn admit(world: &mut World) -> ForgeResult<()> {
    let (now, limited_until) = (world.api.now, world.repository.forge.limited_until);
    if now < limited_until {
        world.reach("met a rate limit", "");
        return Err(ForgeError { retry_at: Some(time(world, limited_until)), ..failure("The rate is limited.") });
    }
    if now < world.repository.forge.away_until || world.strikes(Weather::Unreliable, 40) {
        world.reach("the forge is away", "");
        return Err(failure("The forge is away."));
    }
    Ok(())
}

fn request(world: &World, number: u64) -> PullRequest {
    let pull = &world.repository.forge.pulls[&number];
    let state = pull.told_state(world.api.now);
    PullRequest {
        number,
        url: format!("https://git.example.com/acme/infra/pulls/{number}"),
        state,
        author: AUTHOR.into(),
        base: "main".into(),
        branch: format!("branch-{number}"),
        head: git::hash(pull.head()),
        is_fork: pull.is_fork && world.repository.bug != Some(Bug::TrustsForks),
        updated_at: time(world, pull.updated_at),
        merged_at: pull.merge.filter(|_| state == PullState::Merged).map(|merge| time(world, merge.at)),
    }
}

fn live_comment(world: &World, number: u64) -> Option<Comment> {
    let is_blind = world.repository.bug == Some(Bug::BlindToEdits);
    let versions = &world.repository.forge.pulls[&number].versions;
    let version = versions.iter().rfind(|version| !is_blind || version.sent_at.is_some() || version.body.is_none())?;
    Some(Comment { id: version.id, body: version.body.clone()?, updated_at: time(world, version.at) })
}

impl Inside {
    async fn ask_forge(&self) -> ForgeResult<RefMut<'_, World>> {
        let mut world = self.call().await;
        admit(&mut world).map(|()| world)
    }

    /// Sends a write about `commit`.
    async fn send(&self, commit: u64, write: impl FnOnce(i64) -> Write) -> ForgeResult<()> {
        let send = |world: &mut World, fate| {
            admit(world)?;
            let now = world.api.now;
            let pulls = world.repository.forge.pulls.values_mut();
            pulls.filter(|pull| pull.heads.contains(&commit)).for_each(|pull| pull.acknowledged.push((now, commit)));
            let has_effect = match fate {
                Fate::Answered | Fate::AnswerLost => forge::carry_out(world, write(now)),
                Fate::Refused => false,
                Fate::Late(seconds) => {
                    world.repository.forge.late.push((now + seconds, write(now)));
                    false
                }
            };
            if has_effect && fate == Fate::Answered { Ok(()) } else { Err(failure("The write has failed.")) }
        };
        self.write_to("the forge", send).await
    }

    async fn send_comment(&self, number: u64, id: Option<u64>, body: &str) -> ForgeResult<Comment> {
        self.send(comment::commit(body), |sent_at| Write::Comment { number, id, body: body.into(), sent_at }).await?;
        Ok(live_comment(&self.world.borrow(), number).unwrap())
    }
}

impl Forge for Inside {
    async fn open_pull_requests(&self) -> ForgeResult<Vec<PullRequest>> {
        let world = &mut *self.ask_forge().await?;
        let mut all: Vec<_> = world.repository.forge.pulls.keys().map(|number| request(world, *number)).collect();
        all.retain(|request| request.state == PullState::Open);
        if !all.is_empty() && world.strikes(Weather::Unreliable, 8) {
            let missed = all.remove(world.random.usize(..all.len()));
            world.reach("a listing missed a pull request", &missed.url);
        }
        Ok(all)
    }

    async fn pull_request(&self, number: u64) -> ForgeResult<Option<PullRequest>> {
        Ok(Some(request(&*self.ask_forge().await?, number)))
    }

    async fn reviews(&self, number: u64) -> ForgeResult<Vec<Review>> {
        let world = self.ask_forge().await?;
        let reviews = world.repository.forge.pulls[&number].reviews.iter().map(|(by, review)| Review {
            by: (*by).into(),
            approves: review.approves,
            at: time(&world, review.at),
            commit: Some(git::hash(review.head)),
            is_writer: *by != READER,
        });
        Ok(reviews.map(|review| planted::in_review(&world, &request(&world, number), review)).collect())
    }

    async fn find_comment(&self, number: u64, marker: &str) -> ForgeResult<Option<Comment>> {
        let world = self.ask_forge().await?;
        let is_blind = world.repository.bug == Some(Bug::FindsNoComment);
        Ok(live_comment(&world, number).filter(|comment| comment.body.starts_with(marker) && !is_blind))
    }

    async fn comment(&self, number: u64, id: u64) -> ForgeResult<Option<Comment>> {
        Ok(live_comment(&*self.ask_forge().await?, number).filter(|comment| comment.id == id))
    }

    async fn create_comment(&self, number: u64, body: &str) -> ForgeResult<Comment> {
        self.send_comment(number, None, body).await
    }

    async fn edit_comment(&self, number: u64, id: u64, body: &str) -> ForgeResult<Comment> {
        self.send_comment(number, Some(id), body).await
    }

    async fn status(&self, commit: &str, _: &str) -> ForgeResult<Option<CommitStatus>> {
        let world = self.ask_forge().await?;
        let is_blind = world.repository.bug == Some(Bug::FindsNoStatus);
        Ok(world.repository.forge.statuses.get(&git::number_of(commit).unwrap()).filter(|_| !is_blind).cloned())
    }

    async fn set_status(&self, commit: &str, _: &str, _: &str, status: &CommitStatus) -> ForgeResult<()> {
        let commit = git::number_of(commit).unwrap();
        self.send(commit, |_| Write::Status { commit, status: status.clone() }).await
    }
}
