//! Provides what people do to objects (review, approve, follow, history) as functions that return data. A front end,
//! such as the CLI, a console or a notifier, only presents it.
//!
//! Start with [`Cluster::connect`], and name an object with a [`Target`]. Each public module is one thing that a person
//! does, and all of them keep these rules:
//!
//! - Nothing is printed, and nobody is asked. Where a person must agree first, one function returns what would be done,
//!   and another takes that value and does it.
//! - Work that takes a while reports to a callback, with [`Progress`] or with steps of its own.
//! - An error is a sentence for a person. One that the caller can answer with other arguments is a [`Refusal`].
//! - Text from a cluster is passed on as it is. The caller makes it safe for its terminal or its page.

#![warn(unreachable_pub)]

pub mod actions;
pub mod adopt;
pub mod apply;
pub mod cancel;
pub mod command;
pub mod describe;
pub mod destroy;
pub mod doctor;
pub mod history;
pub mod logs;
pub mod memory;
pub mod outputs;
pub mod overview;
pub mod plan;
pub mod proposal;
pub mod release;
pub mod replan;
pub mod select;
pub mod state;
pub mod status;
pub mod switches;
pub mod watch;

mod advice;
mod cluster;
mod kubeconfig;
mod objects;
mod origin;
mod owners;
mod parent;
mod progress;
mod refusal;
mod request;
mod signing;
mod stack;
mod tails;
mod target;

pub use self::{
    cluster::{Access, Cluster},
    objects::events::{Event, Subject},
    owners::Rivals,
    parent::{End, Mood, Standing},
    progress::Progress,
    refusal::Refusal,
    stack::Stack,
    target::{Kind, Target},
};

#[cfg(test)]
mod tests {
    use super::*;

    /// A server can spawn only a future that is `Send`. It is enough that this compiles.
    #[expect(dead_code, reason = "the compiler makes the check")]
    fn a_server_can_spawn_the_work(cluster: &Cluster, target: &Target, stack: &Stack) -> impl Send {
        async move {
            status::read(cluster, &status::Scope::Namespace, jiff::Timestamp::UNIX_EPOCH).await?;
            watch::follow(cluster, target, watch::Options::default(), drop).await?;
            logs::read(cluster, target, &logs::Options::default(), drop).await?;
            history::read(cluster, target).await?;
            doctor::examine(cluster).await;
            outputs::read(stack, false).await?;
            plan::approve(stack, &plan::Review::read(stack).await?).await?;
            switches::count_as_done(cluster, target, None).await?;
            apply::Apply::prepare(cluster, target, apply::Options::default()).await?.write().await?;
            adopt::Adoption::survey(cluster, &serde_json::Value::Null, None).await?.hand_over().await?;
            memory::carry_out(cluster, &memory::confirm(cluster, None, None).await?.tasks).await?;
            memory::forget(cluster, target).await?;
            replan::ask(stack, replan::PlanOptions::default()).await?.planned(drop).await?;
            command::send(stack, &command::Input::default(), None, drop).await?.reply(drop).await?;
            Box::pin(cancel::cancel(stack, drop)).await?;
            state::find_lock(stack).await?;
            match state::Push::prepare(stack, state::NewState::parse("", String::new())?, false).await? {
                state::Route::Direct(push) => push.carry_out(drop).await?,
                state::Route::Command(_, new) => new.end_rescues(stack, drop).await?,
            };
            if let Some(destroy) = destroy::Destroy::prepare(stack, false).await? {
                destroy.survey().await?;
                destroy.begin_trial().await?.delete(None).await?;
            }
            anyhow::Ok(())
        }
    }
}
