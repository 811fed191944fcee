//! Reads containers' logs, and reports each line once, however often the connection drops.

mod cursor;
mod tail;

pub(crate) use self::tail::{PAUSE, Tail, Tails};
