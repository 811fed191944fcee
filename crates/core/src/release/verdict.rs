//! Defines how one of a Release's objects stands, whoever has applied it.

use crate::{
    api::health::Container,
    health::{Health, Rollout},
    wire::{id::Id, observed::Object},
};

pub(super) struct Verdict<'a> {
    pub id: Id<'a>,
    /// Set if that is not the Release's own.
    pub namespace: Option<&'a str>,
    pub object: Option<&'a Object<'a>>,
    pub health: Health,
    pub message: String,
    pub rollout: Option<Rollout>,
    pub containers: Vec<Container>,
    pub is_prerequisite: bool,
    pub is_silent: bool,
    /// Whether Metacontroller has yet to create or update it.
    pub awaits_write: bool,
    pub bearing: Bearing,
}

/// What a resource means for the attempt, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Bearing {
    /// Its controller has given up on this very attempt.
    Fails,
    Blocks,
    None,
}

impl Verdict<'_> {
    pub(super) fn describe(&self) -> String {
        format!("{}: {}", self.id, self.message)
    }
}
