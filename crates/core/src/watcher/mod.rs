//! Holds what a Repository's watcher does, over traits that the real one and the simulator each implement.

pub mod forge;
