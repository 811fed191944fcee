//! Says whether an error of Metacontroller's about a parent may still hold.

use jiff::{SignedDuration, Timestamp};
use kube::api::DynamicObject;

use super::{standing::Parent, writes::Writes};

/// Metacontroller tries a failed sync again within this time, so an older error has passed.
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_mins(20);

pub(crate) struct SyncDoubt {
    is_ready: bool,
    awaits_write: bool,
    edited_at: Option<Timestamp>,
    status_written_at: Option<Timestamp>,
}

impl SyncDoubt {
    pub(crate) fn of(object: &DynamicObject) -> Self {
        let (parent, writes) = (Parent::of(object), Writes(object));
        Self {
            is_ready: parent.is_ready(),
            awaits_write: parent.awaits_write(),
            edited_at: writes.edited_at(),
            status_written_at: writes.status_written_at(),
        }
    }

    /// No Event says that an error has passed, so it is taken to have once something has changed since.
    pub(crate) fn may_still_hold(&self, failed_at: Timestamp, now: Timestamp) -> bool {
        let at = Some(failed_at);
        if self.is_ready {
            at > self.status_written_at && now.duration_since(failed_at) < LONGEST_BACKOFF
        } else {
            at >= self.edited_at && (at >= self.status_written_at || self.awaits_write)
        }
    }
}
