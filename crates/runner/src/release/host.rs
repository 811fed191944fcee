//! Gives a Release's runner its clock and its log.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use terrace_core::deploy::Host;

use super::world::RealWorld;

impl Host for RealWorld {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    async fn pause(&self, milliseconds: u64) {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
    }

    fn log(&self, line: &str) {
        if self.is_in_pod {
            self.secrets.log(line);
        }
    }

    fn hide(&self, key: &str, value: &Value) {
        self.secrets.add_entry(&[key], value.clone());
    }

    fn show_words(&self, text: &str) {
        self.secrets.learn_words(text);
    }

    fn scrub(&self, text: &str) -> String {
        self.secrets.scrub(text)
    }
}
