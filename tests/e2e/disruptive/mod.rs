//! Tests that take away something that every Stack needs. They run last, one at a time.

mod outages;
mod selector;
