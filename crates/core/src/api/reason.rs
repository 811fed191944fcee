//! Defines the reasons given in conditions. Users' scripts and alerts depend on their names, which never change.

use strum::{Display, EnumIter, EnumString, IntoStaticStr};

/// The reason of the conditions `Ready`, `Reconciling` and `Stalled`, which is an object's state in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString, IntoStaticStr)]
pub enum Reason {
    // Any kind can have these.
    Waiting,
    Failed,
    InvalidSpec,

    // Stacks and Releases have these.
    Denied,
    Suspended,

    // Only a Stack has these.
    Running,
    Applied,
    Planned,
    Destroyed,
    AwaitingApproval,
    Retrying,
    Interrupted,
    Cancelled,

    // Only a Release has these.
    RunningHook,
    RollingOut,
    Deployed,
    RolledBack,

    // Only an Environment has these.
    Progressing,
    Available,
    TearingDown,
    Expired,

    // Only a Repository has this. It can be Retrying too.
    Watching,
}

/// The reason of the condition `Drifted`. A Release has only the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString, IntoStaticStr)]
pub enum DriftReason {
    DriftFound,
    NoDrift,
    PerpetualDiff,
    LocalFiles,
    OutputsMoved,
}
