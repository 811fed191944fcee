//! Chooses the reason and the message that say how an Environment is doing.

use super::members::{self, Member};
use crate::{
    api::{environment::MemberStatus, health::Health, reason::Reason},
    environment::{
        decide::{Hold, Removal},
        observe::{Place, View},
    },
    status::conditions::{Report, Standing},
    text::{self, plural, sentence},
};

pub(super) fn report(view: &View, removal: &Removal, members: &[Member]) -> Report {
    if view.is_let_alone {
        return Report::new(
            Reason::Waiting,
            Standing::Paused,
            "Terrace has let go of this Environment. What is in it stays.",
        );
    }
    if view.is_going {
        return going(view, removal, members);
    }
    if let Err(error) = &view.wanted {
        return Report::stalled(Reason::InvalidSpec, sentence(&error.to_string()));
    }
    match view.place() {
        Place::Barred(why) => return Report::reconciling(Reason::Waiting, why),
        Place::Missing => {
            let name = &view.namespace;
            let message =
                format!("Creating the namespace {name}. If it does not appear, this Environment's Events say why.");
            return Report::reconciling(Reason::Progressing, message);
        }
        Place::Own | Place::Borrowed => {}
    }
    let mut unready: Vec<_> = members.iter().filter(|it| it.status.health != Health::Healthy).collect();
    unready.sort_by_key(|member| urgency(member));
    let unready: Vec<_> = unready.into_iter().map(|member| &member.status).collect();
    let Some((first, others)) = unready.split_first() else {
        let [stacks, releases] =
            ["Stack", "Release"].map(|kind| plural(members::tally(members, kind).total as u64, kind));
        let message = format!("The namespace {} is up, with {stacks} and {releases}.", view.namespace);
        return Report::new(Reason::Available, Standing::Ready, message);
    };
    let others: Vec<String> = others.iter().map(|other| format!("{} {}", other.kind, other.name)).collect();
    let also = if others.is_empty() {
        String::new()
    } else {
        format!(" Also not Ready: {}.", text::first_few(&others, others.len()))
    };
    let message = format!("{}{also}", describe(first));
    match first.health {
        Health::Failed => Report::stalled(Reason::Failed, message),
        Health::Suspended => Report::reconciling(Reason::Waiting, message),
        _ => Report::reconciling(Reason::Progressing, message),
    }
}

/// What needs a person comes first, and what merely waits for another last.
fn urgency(member: &Member) -> u8 {
    match (member.status.health, member.reason) {
        (Health::Failed, _) => 0,
        (Health::Suspended, _) => 1,
        // Its dependants may in turn wait for its successor, and only its own message says how to end that.
        (Health::Terminating, Some(Reason::Waiting)) => 3,
        (_, Some(Reason::Waiting)) | (Health::Terminating, None) => 4,
        _ if member.is_queued => 4,
        _ => 2,
    }
}

fn describe(MemberStatus { kind, name, reason, message, .. }: &MemberStatus) -> String {
    let state = if reason.is_empty() { String::new() } else { format!(" is {reason}") };
    sentence(format!("{kind} {name}{state}: {message}").trim_end_matches([':', ' ']))
}

fn explain(hold: &Hold, namespace: &str) -> String {
    let list = |names: &[String]| text::first_few(names, names.len());
    let (what, remedy) = match hold {
        Hold::IdentityForStacks(stacks) => {
            return format!(
                "The runner's identity in {namespace} is kept for {}, which the Environment does not own. Delete that, \
                 or delete the Environment with --cascade=orphan to leave the identity there.",
                list(stacks)
            );
        }
        Hold::NamespaceForStacks(stacks) => {
            (format!("{}, which the Environment does not own", list(stacks)), "Delete that")
        }
        Hold::NamespaceForStates(states) => (format!("a state, in {}", list(states)), "Save and delete that"),
    };
    format!(
        "The namespace {namespace} is kept, because it holds {what}. {remedy}, or annotate the Namespace with \
         terrace.dev/allow-deletion=true to lose it."
    )
}

fn going(view: &View, removal: &Removal, members: &[Member]) -> Report {
    let has_expired = !view.parent.is_being_deleted();
    let lead = if has_expired { "spec.ttl has ended. " } else { "" };
    if let Some(hold) = &removal.hold {
        return Report::stalled(Reason::TearingDown, format!("{lead}{}", explain(hold, &view.namespace)));
    }
    let of_kind = |kind: &str| {
        // One that awaits `Orphan` may not be deleted yet, and those that may could be waiting for it.
        let is_next =
            |it: &Member| it.awaits_orphan || removal.released.contains(&format!("{kind}/{}", it.status.name));
        let all = members.iter().filter(|member| member.status.kind == kind);
        all.min_by_key(|member| (!is_next(member), !member.awaits_orphan, urgency(member))).map(|member| &member.status)
    };
    if let Some(first) = of_kind("Release").or_else(|| of_kind("Stack")) {
        let is_stuck = matches!(first.health, Health::Failed | Health::Suspended);
        let message = format!("{lead}Removing the {}s. {}", first.kind, describe(first));
        let is_being_deleted =
            view.children.iter().any(|it| it.kind == *first.kind && it.name() == first.name && it.is_being_deleted());
        return if is_stuck && is_being_deleted {
            Report::stalled(Reason::TearingDown, message)
        } else {
            Report::reconciling(Reason::TearingDown, message)
        };
    }
    if !removal.released.is_empty() {
        let left: Vec<String> = removal.released.iter().map(|key| key.replace('/', " ")).collect();
        return Report::reconciling(
            Reason::TearingDown,
            format!("{lead}Removing {}.", text::first_few(&left, left.len())),
        );
    }
    if has_expired {
        let message = "spec.ttl has ended, and everything is removed. Change the spec to bring it back.";
        return Report::new(Reason::Expired, Standing::Paused, message);
    }
    Report::reconciling(Reason::TearingDown, "Everything is removed.")
}
