//! Defines a window, which is a time of the week in which a Stack or a Release may begin a change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Hours in which a change may start, by the clocks of one place.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Window {
    /// The days on which it opens, such as `Mon`. The default is every day.
    pub days: Option<Vec<String>>,
    /// When it opens, such as `22:00`.
    pub start: String,
    /// When it closes, up to `24:00`. A time before `start` is on the next day.
    pub end: String,
    /// A name from the IANA database, such as `Europe/Berlin`. The default is UTC.
    pub time_zone: Option<String>,
    // The API server would otherwise drop a misspelt `timeZone` or `days`, and the window would open at other times.
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}
