//! The client against a real Gitea, which it reaches through a proxy that serves it under a sub-path.

mod comments;
mod pulls;
mod repository;
mod reviews;
