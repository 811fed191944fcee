//! Notices that a Stack's record was lost, or has come back from a backup, and notes that in the record.
//!
//! Either would otherwise look like a Stack that has all its memory: the first like a new one, the second like one that
//! has done nothing since the backup.

use crate::api::stack::record::{Record, StateIdentity};

/// What shows that a Stack without a record has run before.
#[derive(Clone, Copy, Debug, Default)]
pub struct EarlierLife {
    /// From the Stack's status.
    pub resource_count: Option<u64>,
    /// Secrets that only an apply or a clean plan writes, or the label of a restore.
    pub has_other_signs: bool,
}

/// Begins a record. After an earlier life it knows a state that none can match, so an empty one raises a doubt.
pub fn begin_record(record: &mut Record, earlier: EarlierLife) {
    let count = earlier.resource_count.unwrap_or(0);
    record.resource_count = record.resource_count.or(earlier.resource_count);
    record.replaces_lost |= count > 0;
    if count > 0 || earlier.has_other_signs {
        record.state.get_or_insert_with(|| StateIdentity::lost(count));
    }
}

/// Notes whether the record is a copy, which is so if its ConfigMap has another `uid` than it was last written to.
///
/// A person confirms a copy by that UID, so that no confirmation is good for a later restore.
pub fn note_restore(record: &mut Record, uid: &str, confirmed: Option<&str>) {
    let is_copy = !record.written_to.is_empty() && record.written_to != uid;
    record.restored = (record.restored || is_copy) && confirmed != Some(uid);
    // It may have been applied since the backup was taken.
    if is_copy {
        record.replan = None;
    }
}

/// Whether `record` may be a copy although it names no ConfigMap, as a record that has been written only once cannot.
///
/// Its only run then never got any further for a Stack that is gone. So either a backup was taken during that run, and
/// knows nothing of what the run went on to create, or the Stack was made again just as the run died.
pub fn may_be_copy_of_first_write(record: &Record, stack_uid: &str) -> bool {
    let is_written_once = record.written_to.is_empty() && record.last.is_none();
    is_written_once && record.active.as_ref().is_some_and(|run| run.stack_uid != stack_uid)
}
