//! Puts a run's steps in order.
//!
//! Each function takes the result of one step and names the next, with the function that will take its result. So a
//! file reads from top to bottom, and a run goes through the files in this order:
//!
//! 1. `claiming` takes the Stack, once any other run has ended.
//! 2. `starting` reads the spec, and finds the runs that need no engine. `queueing` takes a place for the others.
//! 3. `preparing` fetches the inputs, lets upstreams go first, and runs `init`.
//! 4. `planning` makes the plan, `checking` runs `policy.checks`, and `judging` decides what becomes of it.
//! 5. `gate` waits for the `beforeApply` hooks and `waitFor`.
//! 6. `applying` applies the plan, and `rescuing` keeps a state that the engine could not save.
//! 7. `publishing` writes the outputs, and `second_plan` looks for perpetual diffs.
//! 8. `finishing` writes down how the run has ended. A failure at any step leads straight here.
//!
//! A run for a command goes through `commanding` instead of 3 to 7. `saving` writes the record for all of them.

// Every step has the signature that `Then` asks for, whether it needs all of that or not.
#![allow(clippy::needless_pass_by_value, clippy::unnecessary_wraps, clippy::unused_self)]

mod applying;
mod checking;
mod claiming;
mod commanding;
mod finishing;
mod gate;
mod judging;
mod planning;
mod preparing;
mod publishing;
mod queueing;
mod rescuing;
mod saving;
mod second_plan;
mod starting;
