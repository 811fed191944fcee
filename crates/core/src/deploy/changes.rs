//! Says how one pin differs from another, for the history. It names objects, and quotes nothing that is in them.

use super::{
    pin::{Inputs, Pin},
    values,
    world::{Site, World},
};
use crate::release::account;

impl<W: World> Site<'_, W> {
    /// Says nothing if there is no such earlier pin, or if it cannot be read. No change fails for the sake of its history.
    pub(super) async fn changes_since(&self, earlier: Option<&str>, pin: &Pin) -> String {
        let Some(name) = earlier else { return String::new() };
        let Ok(Some(earlier)) = self.load_pin(name).await else { return String::new() };
        earlier.hide_secrets(self.world);
        self.changes_between(&earlier, pin)
    }

    pub(super) fn changes_between(&self, earlier: &Pin, pin: &Pin) -> String {
        let inputs = earlier.inputs.as_ref().zip(pin.inputs.as_ref()).map_or("", |(old, new)| of_inputs(old, new));
        let objects = account::of_objects(&earlier.objects, &pin.objects, |address| self.title(address));
        self.harmless(format!("{inputs} {objects}").trim())
    }
}

fn of_inputs(old: &Inputs, new: &Inputs) -> &'static str {
    // A chart that was adopted from Helm has no digest until it is fetched.
    let has_other_files =
        !old.chart_digest.is_empty() && !new.chart_digest.is_empty() && old.chart_digest != new.chart_digest;
    let has_other_chart = has_other_files || (&old.chart, &old.chart_version) != (&new.chart, &new.chart_version);
    match (has_other_chart, values::merged(&old.values) != values::merged(&new.values)) {
        (true, true) => "The chart and the values changed.",
        (true, false) => "The chart changed.",
        (false, true) => "The values changed.",
        (false, false) => "",
    }
}
