//! Faults that strike every tenant at once.

use std::{fs, path::Path, process::Command, thread, time::Duration};

use crate::{
    api::{self, is_deleted, name},
    kills,
    support::try_run,
    tally::Tally,
};

const HOOK_PODS: &str = "/api/v1/namespaces/terrace-system/pods";

pub fn strike_until_done(random: &mut fastrand::Rng, tally: &Tally) {
    // A tenant that has panicked adds no more faults, so these alone may have to reach the aim.
    while !tally.is_done() {
        thread::sleep(Duration::from_secs(random.u64(5..25)));
        let (fault, has_hit) = match random.u8(..20) {
            0..9 => ("MetacontrollerKilled", kill_metacontroller()),
            9..16 => ("HookPodsDeleted", delete_hook_pods(random)),
            16..19 => ("HookPodKilled", random.choice(api::list(HOOK_PODS)).is_some_and(|pod| kills::sigkill(&pod))),
            _ => {
                api::take_away(Duration::from_secs(random.u64(..8)));
                ("ApiServerOutage", true)
            }
        };
        if has_hit {
            tally.count(fault);
        }
    }
}

fn kill_metacontroller() -> bool {
    let file = Path::new(&std::env::var("CLUSTER_DIR").unwrap()).join("metacontroller.pid");
    try_run(Command::new("kill").args(["-KILL", fs::read_to_string(file).unwrap().trim()]), "").is_ok()
}

/// One of them, or all.
fn delete_hook_pods(random: &mut fastrand::Rng) -> bool {
    let mut pods = api::list(HOOK_PODS);
    pods.retain(|pod| !is_deleted(pod));
    random.shuffle(&mut pods);
    pods.truncate(if random.bool() { 1 } else { pods.len() });
    let delete = |pod| api::delete(&format!("{HOOK_PODS}/{}?gracePeriodSeconds=0", name(pod)), "Background");
    pods.iter().filter(|pod| delete(pod)).count() > 0
}
