//! What a Stack costs the API server.

use std::{thread, time::Duration};

use crate::support::{
    audit::{Audit, Request},
    modules::*,
    *,
};

fn requests_in(space: &Space, audit: &mut Audit) -> Vec<Request> {
    audit.take().unwrap().into_iter().filter(|request| request.namespace == space.name).collect()
}

#[test]
#[ignore = "needs the test cluster"]
fn a_change_costs_few_writes_and_a_settled_stack_not_even_a_sync() {
    let space = Space::new("costs");
    let mut audit = Audit::from_now().unwrap();
    // From the third on, each also has an old Job deleted.
    for value in ["a", "b", "c"] {
        let stack = space.stack("app", with(inline(VALUE), json!({"vars": {"value": value}, "interval": "24h"})));
        stack.is("Applied");
        stack.jobs_have_ended();
        linger();
        let writes: Vec<_> = requests_in(&space, &mut audit).into_iter().filter(Request::is_write).collect();
        assert!((3..=8).contains(&writes.len()), "{writes:?}");
    }

    // The timer that watched the last Job start cannot be cancelled.
    thread::sleep(Duration::from_secs(30));
    assert!(requests_in(&space, &mut audit).iter().all(Request::ends_a_sync));
    space.config_map("unrelated", json!({}));
    linger();
    let unprovoked = requests_in(&space, &mut audit);
    assert!(unprovoked.is_empty(), "{unprovoked:?}");

    Stack::existing(&space, "app").annotate("example.com/touched", "yes");
    linger();
    let forced = requests_in(&space, &mut audit);
    assert!(matches!(&forced[..], [only] if only.ends_a_sync()), "{forced:?}");
}
