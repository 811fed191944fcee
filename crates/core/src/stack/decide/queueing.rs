//! Lets a run that is due start only when it is its turn in `spec.queue`.
//!
//! A Stack first asks for a ticket, and starts its run once fewer tickets than the limit are older than its own. It
//! keeps the ticket until the run has ended. So nobody is overtaken, and nobody waits in a Pod.

use super::decision::{Decision, PATIENCE, Step};
use crate::{
    api::{
        names,
        stack::{
            QueueStatus,
            record::{Order, Purpose},
        },
    },
    stack::{observe::View, queue::Line},
};

pub(super) fn take_turn(view: &View, decision: Decision) -> Decision {
    match &decision.step {
        // A run that only closes a dead one starts no engine.
        Step::Start { number, order } if order.purpose != Purpose::Recover => match Line::of(view) {
            Some(line) => Decision { postponed_until: decision.postponed_until, ..start(view, &line, *number, order) },
            None => decision,
        },
        // A Job whose Pod cannot start would leave its place idle. If it starts after all, its runner waits for one.
        Step::Follow { job, obstacle: None, .. } => {
            let starting = names::number_after(&view.prefix, job).filter(|number| *number > view.record.sequence);
            let tickets = starting.into_iter().chain(view.record.active.as_ref().map(|run| run.number)).collect();
            Decision { tickets, ..decision }
        }
        _ => decision,
    }
}

fn start(view: &View, line: &Line, number: u64, order: &Order) -> Decision {
    let waiting = |tickets: Vec<u64>| Decision {
        tickets,
        queue: Some(QueueStatus::default()),
        ..Step::Queue { purpose: order.purpose, cause: line.describe() }.into()
    };
    let Some(ticket) = line.admitted(view, number) else { return waiting(vec![number]) };
    let noted = view.previous.queue.admitted_at.filter(|at| Some(*at) >= ticket.metadata.creation_timestamp);
    let admitted_at = noted.unwrap_or_else(|| view.now.round(jiff::Unit::Second).unwrap_or(view.now));
    // Something refuses the Job, such as a quota. The Stack goes to the back, so that others can try.
    let gives_up_at = PATIENCE.after(admitted_at);
    if view.now >= gives_up_at && line.has_waiters() {
        return waiting(Vec::new());
    }
    Decision {
        tickets: vec![number],
        queue: Some(QueueStatus { admitted_at: Some(admitted_at) }),
        wake_at: Some(gives_up_at).filter(|at| view.now < *at),
        ..Step::Start { number, order: Order { limit: Some(line.limit), ..order.clone() } }.into()
    }
}
