//! Random kills and accidents on the test cluster, judged by what Jobs really did. `tests/run campaign` runs it.
//!
//! Several tenants, each a namespace with a Stack and a Release, go through rounds. In a round their person keeps
//! editing while faults strike, and then only does what the statuses ask, until both are Ready. Other faults strike the
//! whole cluster at any time. The seed fixes what is drawn, but not the timing, so a run cannot be replayed exactly.

#![allow(clippy::unwrap_used, clippy::panic, clippy::needless_pass_by_value)]

mod accidents;
mod api;
mod judge;
mod kills;
mod manifests;
mod outages;
mod person;
mod round;
#[allow(dead_code, unused_imports, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/support/mod.rs"]
mod support;
mod tally;
mod tenant;
mod witness;

use std::{thread, time::Instant};

use self::{tally::Tally, tenant::Tenant};

const TENANTS: u64 = 4;

fn setting(name: &str) -> u64 {
    let value = std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: use `tests/run campaign`"));
    value.parse().unwrap_or_else(|_| panic!("{name} must be a number"))
}

#[test]
#[ignore = "needs the test cluster"]
fn campaign() {
    let (seed, start) = (setting("SEED"), Instant::now());
    let (tally, mut random) = (&Tally::aiming_at(setting("FAULTS")), fastrand::Rng::with_seed(seed));
    thread::scope(|scope| {
        for place in 0..TENANTS {
            let random = random.fork();
            scope.spawn(move || occupy(place, random, tally));
        }
        outages::strike_until_done(&mut random, tally);
    });
    println!("\nSeed {seed}, {} minutes\n{tally}", start.elapsed().as_secs().div_ceil(60));
    assert!(tally.is_clean(), "the campaign has found violations");
}

/// A tenant that has seen a violation is replaced, since all that followed would be in doubt.
fn occupy(place: u64, mut random: fastrand::Rng, tally: &Tally) {
    support::set_patience(round::SETTLING);
    for number in (place..).step_by(TENANTS.try_into().unwrap()).take_while(|_| !tally.is_done()) {
        let mut tenant = Tenant::move_in(number, random.fork());
        let mut verdict = Ok(());
        while verdict.is_ok() && !tally.is_done() {
            verdict = round::play(&mut tenant, tally);
        }
        verdict = verdict.and_then(|()| round::play_the_last(&mut tenant));
        tally.close(&tenant, verdict);
        tenant.move_out();
    }
}
