//! Names revisions and failures in a Release's messages.

use crate::api::release::{
    Direction,
    journal::{Failure, Revision},
};

pub(super) fn named(revision: &Revision) -> String {
    format!("revision {} ({})", revision.number, revision.chart().unwrap_or(&revision.image))
}

pub(super) fn failed(failure: &Failure) -> String {
    let revision = named(&failure.revision);
    if failure.by_hand {
        format!("A person has taken back {revision}.")
    } else if failure.revision.direction == Direction::Removal {
        format!("The deletion has stopped. {}", failure.message)
    } else {
        format!("The change to {revision} failed. {}", failure.message)
    }
}
