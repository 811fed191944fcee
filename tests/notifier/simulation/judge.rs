//! Judges what the receivers got.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::parents::{Happening, Parent};

pub const CONFIG: &str = "
receivers: [{name: all, format: CloudEvents}, {name: prod, format: Slack}, {name: alarms, format: Discord}]
routes:
- {to: [all]}
- {to: [prod], namespaces: [prod]}
- {to: [alarms], notices: [Held, Failed, Drifted]}";
pub const RECEIVERS: [&str; 4] = ["all", "prod", "alarms", "Events"];

/// A message that a receiver has taken.
pub struct Arrival {
    pub receiver: String,
    pub happening: usize,
    pub id: String,
    pub process: usize,
    pub at: Timestamp,
    /// Its answer was lost, or it was this receiver's last from a process that was killed or replaced.
    pub may_be_repeated: bool,
}

#[derive(Default)]
pub struct Judge {
    pub happenings: Vec<Happening>,
    /// How many of them came before the first start.
    pub old: usize,
    /// What a notifier has stored, or saw before it ended in order. That must arrive even if no status shows it now.
    pub owed: BTreeSet<usize>,
    pub arrivals: Vec<Arrival>,
}

impl Judge {
    fn is_routed(&self, receiver: &str, number: usize, parents: &[Parent]) -> bool {
        let happening = &self.happenings[number];
        match receiver {
            "prod" => parents[happening.parent].is_in_prod(),
            "alarms" => !happening.is_finish,
            _ => true,
        }
    }

    /// A happening that should have reached the receiver, and has not.
    pub fn missing(&self, receiver: &str, parents: &[Parent]) -> Option<usize> {
        let shown = parents.iter().filter(|parent| !parent.is_deleted).flat_map(|parent| &parent.current().shows);
        let has_arrived = |number| self.arrivals.iter().any(|it| it.receiver == receiver && it.happening == number);
        let mut due = shown.chain(&self.owed).copied().filter(|number| *number >= self.old);
        due.find(|number| self.is_routed(receiver, *number, parents) && !has_arrived(*number))
    }

    /// `shown_at_first` is what the objects showed when the notifier first started.
    pub fn check_arrivals(&self, parents: &[Parent], shown_at_first: &[usize]) -> Result<(), String> {
        let (mut certain, mut ids) = (BTreeSet::new(), BTreeMap::new());
        for Arrival { receiver, happening, id, may_be_repeated, .. } in &self.arrivals {
            let offence = if shown_at_first.contains(happening) {
                "is old history"
            } else if !self.is_routed(receiver, *happening, parents) {
                "was not routed there"
            } else if ids.insert(happening, id).is_some_and(|earlier| earlier != id) {
                "has two ids"
            } else if receiver != "Events" && !may_be_repeated && !certain.insert((receiver, happening)) {
                // The API server drops a second Event of the same name.
                "was repeated"
            } else {
                continue;
            };
            return Err(format!("happening {happening} at {receiver} {offence}"));
        }
        Ok(())
    }

    pub fn check_rates(&self) -> Result<(), String> {
        for (receiver, milliseconds) in [("prod", 1000), ("alarms", 2000)] {
            let times: Vec<_> = self.arrivals.iter().filter(|it| it.receiver == receiver).map(|it| it.at).collect();
            if times.windows(2).any(|pair| pair[1].duration_since(pair[0]).as_millis() < milliseconds) {
                return Err(format!("{receiver} got messages faster than its rate"));
            }
        }
        Ok(())
    }
}
