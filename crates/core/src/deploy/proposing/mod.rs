//! Works out what a proposed chart would change, although nobody has reviewed it. That takes three steps:
//!
//! 1. [`Site::gather`](super::Site::gather) fetches the chart and its values with the runner's rights, and runs no template.
//! 2. [`Commission::render`] runs the templates, where there is nothing to read but the commission.
//! 3. [`Site::judge`](super::Site::judge) tries the result on the API server, by the rules of `terrace diff`.

mod commission;
mod gathering;
mod judging;
mod replay;
mod stand_ins;
mod verdict;

pub use self::{
    commission::{Commission, Renderings},
    gathering::Briefing,
    verdict::Judgement,
};
