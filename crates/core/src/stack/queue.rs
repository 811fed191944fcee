//! Reads and writes the children with which a Stack takes part in a queue. All the queue's Stacks see them all.
//!
//! A *membership* states the Stack's limit, and a *ticket* is one run's place in the line. Both are ControllerRevisions,
//! which never change, so their resource versions put them in the order in which they were made. One cache holds them in
//! that order. Whoever sees their own ticket therefore sees every older one that is left.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::observe::View;
use crate::{
    api::{names, stack::Queue},
    text::json::FieldError,
    wire::{child::Child, observed::Object},
};

const KIND: (&str, &str) = ("apps/v1", "ControllerRevision");
const VERSION: u32 = 1;

/// The `data` of either kind of child. This is a stored format.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Entry {
    version: u32,
    stack: String,
    /// Only a membership has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<u32>,
}

/// A queue, as the request shows it.
pub(super) struct Line<'a> {
    name: &'a str,
    pub limit: u32,
    /// The other Stack whose limit is the smallest.
    limited_by: Option<String>,
    /// Oldest first.
    tickets: Vec<&'a Object<'a>>,
}

impl<'a> Line<'a> {
    pub(super) fn of(view: &'a View) -> Option<Self> {
        let Queue { name, limit } = view.spec.as_ref().ok()?.queue.as_ref()?;
        let mut line = Self { name, limit: *limit, limited_by: None, tickets: Vec::new() };
        // What a deletion has orphaned, or a backup has brought back, is nobody's to give up.
        let counts = |object: &&Object| {
            object.label(names::QUEUE_LABEL).is_some_and(|queue| queue == name.as_str())
                && object.controller().is_some()
                && !object.is_being_deleted()
        };
        for object in view.related.of_kind(KIND.0, KIND.1).filter(counts) {
            let Entry { stack, limit, .. } = object.data().unwrap_or_default();
            match limit {
                None => line.tickets.push(object),
                Some(limit) if (1..line.limit).contains(&limit) && stack != view.parent.name() => {
                    (line.limit, line.limited_by) = (limit, Some(stack));
                }
                Some(_) => {}
            }
        }
        line.tickets.sort_by_key(|ticket| ticket.metadata.resource_version.parse().unwrap_or(u64::MAX));
        Some(line)
    }

    /// The ticket of the run `number`, if it is that run's turn.
    pub(super) fn admitted(&self, view: &View, number: u64) -> Option<&'a Object<'a>> {
        let own = ticket_name(view, self.name, number);
        self.tickets.iter().take(self.limit as usize).find(|ticket| ticket.name() == own).copied()
    }

    pub(super) fn has_waiters(&self) -> bool {
        self.tickets.len() > self.limit as usize
    }

    /// It names no position, since every status in the line would then be written again whenever a run ends.
    pub(super) fn describe(&self) -> String {
        let whose = self.limited_by.as_ref().map(|stack| format!(", as Stack {stack} asks")).unwrap_or_default();
        format!("Waiting for a place in the queue {}, which lets {} run at once{whose}.", self.name, self.limit)
    }
}

/// Whether the Stack has a ticket for its next run.
pub(super) fn is_in_line(view: &View) -> bool {
    let next = view.next_number();
    view.request.children.of_kind(KIND.0, KIND.1).any(|child| ticket_number(view, child) == Some(next))
}

pub(super) fn is_own_child(child: &Object) -> bool {
    child.is(KIND.0, KIND.1) && child.label(names::QUEUE_LABEL).is_some()
}

/// Whether one of those children stays. `tickets` are the runs that keep theirs.
pub(super) fn stays(view: &View, child: &Object, tickets: &[u64], wanted: &[Child]) -> bool {
    match ticket_number(view, child) {
        // A run that is under way keeps its place even if the Stack has since left that queue.
        Some(number) if number < view.next_number() => tickets.contains(&number),
        _ => wanted.iter().any(|wanted| wanted.header.metadata.name == child.name()),
    }
}

/// The Stack's membership, and the ticket of its next run if that is among `tickets`.
pub(super) fn wanted(view: &View, tickets: &[u64]) -> Result<Vec<Child>, FieldError> {
    let Some(queue) = view.spec.as_ref().ok().and_then(|spec| spec.queue.as_ref()) else { return Ok(Vec::new()) };
    let child = |name: String, limit: Option<u32>| {
        let mut labels = view.labels();
        labels.insert(names::QUEUE_LABEL.into(), queue.name.clone());
        Child::new(&json!({
            "apiVersion": KIND.0,
            "kind": KIND.1,
            "metadata": {"name": name, "namespace": *view.parent.metadata.namespace, "labels": labels},
            "revision": 0,
            "data": Entry { version: VERSION, stack: view.parent.name().into(), limit },
        }))
    };
    let mut children = Vec::new();
    // After an orphaning deletion, the membership's name is taken by one that is no longer a child.
    if !view.is_leaving() {
        let mark = names::digest([&queue.name, &queue.limit.to_string()], 6);
        children.push(child(format!("{}member-{mark}", view.prefix), Some(queue.limit))?);
    }
    let next = view.next_number();
    if tickets.contains(&next) {
        children.push(child(ticket_name(view, &queue.name, next), None)?);
    }
    Ok(children)
}

/// A ticket cannot be changed, so its name differs by queue. It differs after a deletion too, which may have orphaned one.
fn ticket_name(view: &View, queue: &str, number: u64) -> String {
    format!("{}ticket-{number}-{}", view.prefix, names::digest([queue, &view.is_deleted().to_string()], 6))
}

fn ticket_number(view: &View, child: &Object) -> Option<u64> {
    child.name().strip_prefix(&view.prefix)?.strip_prefix("ticket-")?.split('-').next()?.parse().ok()
}
