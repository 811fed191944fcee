//! The console on the real cluster, in a real browser.

mod approval;
#[path = "../../console/browser.rs"]
pub mod browser;
mod release;
mod rights;
mod stack;
#[path = "../../console/ui.rs"]
pub mod ui;

use self::{browser::Browser, ui::Ui};
use crate::support::{PROJECT, run};

/// Starts `terrace ui` with these flags, and opens its first screen.
pub fn open(flags: &[&str]) -> (Ui, Browser) {
    let ui = Ui::start("terrace", flags);
    let page = Browser::open(&run(&format!("{PROJECT}/tests/console/find-browser"), &[]), &ui);
    (ui, page)
}
