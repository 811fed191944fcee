//! Names the server's decisions for logs, metrics and `terrace explain`.
//!
//! Dashboards depend on the names, which never change.

use strum::{EnumString, IntoStaticStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
pub enum DecisionName {
    /// Any kind answers a customize request so.
    Customize,

    // Stacks and Releases have these.
    Rest,
    Wait,
    Hook,
    Invalid,
    Stop,
    Suspend,
    /// The finalizer may be removed.
    LetGo,

    // Only a Stack has these.
    Start,
    Follow,

    // Only a Release has these.
    Prepare,
    RollOut,
    Deny,
    /// It waits for its runner.
    Delegate,

    // Environments and Repositories have this.
    Keep,

    // Only an Environment has this.
    TearDown,

    // Only shards have these.
    /// The parent gets its shard's label.
    Assign,
    /// The next shard asks for its turn.
    AskForTurn,
    /// The serving shard gives the parent up.
    HandOver,
}
