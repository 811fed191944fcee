//! Tests that take away something that every parent needs. They run last, one at a time.

mod flux;
mod inspecting;
mod large;
mod outages;
mod secured;
mod selector;
