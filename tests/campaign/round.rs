//! A stretch of edits and faults for one tenant, and then the calm in which everything must come right.

use std::{
    thread,
    time::{Duration, Instant},
};

use crate::{
    accidents::Accident,
    api,
    judge::{Violation, judge},
    kills::Kill,
    person,
    support::Value,
    tally::Tally,
    tenant::{Kind, Tenant},
};

const FAULTS_IN_A_ROUND: usize = 16;
const GLANCE: Duration = Duration::from_millis(400);
/// A fault that finds nothing to hit for this many glances is dropped.
const AIMING_GLANCES: usize = 8;
pub const SETTLING: Duration = Duration::from_mins(8);

pub fn play(tenant: &mut Tenant, tally: &Tally) -> Result<(), Violation> {
    let mut struck = 0;
    while struck < FAULTS_IN_A_ROUND && !tally.is_done() {
        for _ in 0..tenant.random.u8(..8) {
            live_a_moment(tenant);
        }
        let (kill, accident) = (Kill::draw(&mut tenant.random), Accident::draw(&mut tenant.random));
        let is_a_kill = tenant.random.u8(..5) < 3;
        let fault = if is_a_kill { format!("{kill:?}") } else { format!("{accident:?}") };
        for _ in 0..AIMING_GLANCES {
            if let Some(victim) = if is_a_kill { kill.strike(tenant) } else { accident.strike(tenant) } {
                tenant.witness.write(&format!("fault {fault} {victim}"));
                tally.count(&fault);
                struck += 1;
                break;
            }
            live_a_moment(tenant);
        }
        judge(&tenant.witness.read())?;
    }
    settle(tenant)
}

/// One more change without faults shows that nothing is wedged, and that the state knows all that exists.
pub fn play_the_last(tenant: &mut Tenant) -> Result<(), Violation> {
    for kind in Kind::ALL {
        tenant.edit(kind);
    }
    settle(tenant)?;
    let things: Vec<String> = person::things_in_state(tenant).into_iter().collect();
    tenant.witness.write(&format!("state {}", things.join(" ")));
    judge(&tenant.witness.read()).map(drop)
}

/// The person looks only now and then, so that faults also meet parents which wait for an answer.
fn live_a_moment(tenant: &mut Tenant) {
    thread::sleep(GLANCE);
    for kind in Kind::ALL {
        let is_ready = tenant.random.u8(..3) == 0 && person::attend(tenant, kind);
        if is_ready || tenant.random.u8(..120) == 0 {
            tenant.edit(kind);
        }
    }
}

fn settle(tenant: &mut Tenant) -> Result<(), Violation> {
    tenant.witness.write("note calm");
    let deadline = Instant::now() + SETTLING;
    loop {
        thread::sleep(GLANCE);
        let are_ready = Kind::ALL.map(|kind| person::attend(tenant, kind));
        if are_ready != [true; 2] && Instant::now() > deadline {
            let status = |kind| api::get(&tenant.path_of(kind)).map(|mut parent: Value| parent["status"].take());
            let statuses = Kind::ALL.map(|kind| status(kind).unwrap_or_default()["conditions"][0].to_string());
            tenant.witness.write(&format!("stuck {}", statuses.join(" ")));
        }
        judge(&tenant.witness.read())?;
        if are_ready == [true; 2] && Kind::ALL.into_iter().all(|kind| tenant.busy_pods(kind).is_empty()) {
            tenant.witness.write("note settled");
            return Ok(());
        }
    }
}
