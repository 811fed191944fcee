//! Decides what is worth telling, to whom, in which words and when, with no I/O and no clock.
//!
//! An object's status gives [`notices`]. The [`config`] routes each to its receivers, and [`formats`] has the body
//! that each receiver takes. The [`machine`] keeps the [`ledger`] of what has been told, and orders every write and send.

pub mod answer;
pub mod config;
pub mod formats;
pub mod ledger;
pub mod machine;
pub mod notice;
pub mod notices;
