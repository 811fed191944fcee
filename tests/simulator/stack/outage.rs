//! Many Stacks, and a Metacontroller that is away for a while.

use std::collections::BTreeMap;

use serde_json::json;

use super::{scenario::Scenario, simulation::Simulation};
use crate::model::{Kind, text};

const STACKS: usize = 40;
const INTERVAL: i64 = 600;

fn settled_stacks() -> Simulation {
    let mut simulation = Simulation::without_pods(0);
    simulation.scenario = Scenario { stacks: &[], accident: None, ..simulation.scenario };
    let world = &mut simulation.world;
    world.api.create(Kind::ServiceAccount, "terrace-runner", json!({}));
    let spec = json!({
        "sources": [{"files": {"main.tf": ""}}],
        "vars": {"size": 0, "disk": 0, "queue": false, "stamp": false},
        "interval": format!("{INTERVAL}s"),
    });
    for name in (0..STACKS).map(|index| format!("stack{index}")) {
        world.api.create(Kind::Stack, &name, json!({"spec": spec}));
        world.stack.cloud(&name);
    }
    (0..INTERVAL / 10).for_each(|_| simulation.tick());
    simulation
}

/// The seconds after the restart at which each Stack's next Job appears.
fn next_jobs(simulation: &mut Simulation) -> Vec<i64> {
    let (earlier, restart) = (simulation.world.api.list(Kind::Job), simulation.world.api.now);
    let mut delays = BTreeMap::new();
    simulation.metacontroller.restart(&simulation.world);
    while simulation.world.api.now <= restart + INTERVAL + 1 {
        simulation.tick();
        let api = &simulation.world.api;
        for job in api.list(Kind::Job).iter().filter(|job| earlier.iter().all(|old| old.uid != job.uid)) {
            let stack = text(&job.json["metadata"]["ownerReferences"][0]["name"]);
            delays.entry(stack.to_string()).or_insert(api.now - restart);
        }
    }
    delays.into_values().collect()
}

#[test]
fn after_an_outage_of_any_length_the_checks_stay_spread_and_nothing_is_applied_again() {
    for outage in [1, 5 * INTERVAL / 2] {
        let mut simulation = settled_stacks();
        simulation.world.api.now += outage;
        let delays = next_jobs(&mut simulation);
        assert_eq!(delays.len(), STACKS, "each is checked within an interval");
        let in_tenth_from =
            |start: &i64| delays.iter().filter(|at| (*start..start + INTERVAL / 10).contains(at)).count();
        assert!(delays.iter().all(|start| in_tenth_from(start) <= STACKS / 3), "after {outage} s: {delays:?}");

        let world = &simulation.world;
        assert!(world.violation.is_none(), "{:?}", world.violation);
        assert_eq!(world.trace.iter().filter(|line| line.contains(" APPLY ")).count(), STACKS);
        assert!(world.api.list(Kind::Stack).iter().all(|stack| stack.reason() == "Applied"));
    }
}
