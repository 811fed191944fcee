//! A careful person, who does what a status asks and nothing else, and looks at the real world before answering.

mod release;
mod stack;

use std::time::{Duration, Instant};

pub use self::stack::things_in_state;
use crate::{
    api::{self, is_deleted, text},
    manifests,
    support::Value,
    tenant::{Kind, RUN, Tenant},
};

/// How long an answer is given to take effect, before the same question is answered again.
const PATIENCE: Duration = Duration::from_secs(40);

/// Returns whether the parent is Ready, in which case that claim is written down for the judge.
pub fn attend(tenant: &mut Tenant, kind: Kind) -> bool {
    let replacement = &mut tenant.of(kind).replacement;
    if replacement.take_if(|kubectl| kubectl.try_wait().unwrap().is_some()).is_some() && tenant.living(kind).is_some() {
        tenant.note_what_is_wanted(kind);
    }
    let is_replaced = tenant.of(kind).replacement.is_some();
    let Some(parent) = api::get(&tenant.path_of(kind)) else {
        if !is_replaced {
            create_again(tenant, kind);
        }
        return false;
    };
    let (status, metadata) = (&parent["status"], &parent["metadata"]);
    if status["observedGeneration"] != metadata["generation"] {
        return false;
    }
    let ready = &status["conditions"][0];
    let (reason, message) = (text(&ready["reason"]), text(&ready["message"]));
    let seen = format!("{kind:?} is {reason}: {message}");
    if tenant.of(kind).last_seen != seen {
        tenant.witness.write(&format!("note {seen}"));
        tenant.of(kind).last_seen.clone_from(&seen);
    }
    if kind == Kind::Release && parent["spec"]["adopt"].is_object() && reason == "Deployed" {
        release::set_adopt(tenant, Value::Null);
    }
    if message.contains("journal is gone") {
        tenant.of(kind).old_runs.clear();
    }
    if ready["status"] == "True" {
        tenant.of(kind).old_runs.insert(text(&metadata["annotations"][RUN]).into());
        return !is_deleted(&parent) && !is_replaced && note_ready(tenant, kind);
    }

    let question = format!("{} {seen}", metadata["uid"]);
    let answered = tenant.of(kind).answered.as_ref();
    if answered.is_none_or(|(last, at)| *last != question || at.elapsed() > PATIENCE) {
        let has_answered = match kind {
            Kind::Stack => stack::answer(tenant, status, reason, message),
            Kind::Release => !is_deleted(&parent) && release::answer(tenant, &parent, reason, message),
        };
        if has_answered {
            tenant.of(kind).answered = Some((question, Instant::now()));
        }
    }
    false
}

fn create_again(tenant: &mut Tenant, kind: Kind) {
    if kind == Kind::Stack && tenant.destroys {
        tenant.witness.write("gone");
    }
    tenant.create(kind);
}

fn note_ready(tenant: &mut Tenant, kind: Kind) -> bool {
    let claim = match kind {
        Kind::Stack => "applied".into(),
        Kind::Release => {
            // A status is a moment behind a fault that deletes the workload.
            let Some(web) = api::get(&tenant.path("deployments", "web")) else { return false };
            let running = manifests::version_in(text(&web["spec"]["template"]["spec"]["containers"][0]["image"]));
            format!("deployed {} {}", tenant.of(kind).version, running.unwrap())
        }
    };
    if !tenant.witness.read().lines().rev().take(2).any(|line| line == claim) {
        tenant.witness.write(&claim);
    }
    true
}

fn run_terrace(tenant: &mut Tenant, arguments: &[&str]) {
    tenant.witness.write(&format!("note the person runs terrace {}", arguments.join(" ")));
    let said = api::command("terrace", &[arguments, &["--yes", "--namespace", &tenant.space.name]].concat());
    tenant.witness.write(&format!("note it says {said:?}"));
}
