//! The person's answers to a Stack.

use std::{collections::BTreeSet, io::Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use terrace::names;

use super::run_terrace;
use crate::{
    api::{self, text},
    support::{Value, json},
    tenant::{Kind, Tenant},
};

/// The words by which a plan's hold warns that the state may not know all that exists.
const DOUBTS: [&str; 3] = ["a doubt about the state", "the crash of the last apply", "a restore from a backup"];

/// Returns whether it did anything.
pub fn answer(tenant: &mut Tenant, status: &Value, reason: &str, message: &str) -> bool {
    if message.contains("set spec.approvedPlan") {
        let held_by = text(&status["plan"]["heldBy"]);
        if DOUBTS.iter().any(|doubt| held_by.contains(doubt)) && !remove_untracked(tenant) {
            return false;
        }
        tenant.witness.write(&format!("note the person approves a plan that is held by {held_by}"));
        api::patch(&tenant.path_of(Kind::Stack), &json!({"spec": {"approvedPlan": status["plan"]["id"]}}));
    } else if message.contains("cannot be read as this Stack's record") {
        tenant.witness.write("note the person deletes the record");
        api::delete(&tenant.path("configmaps", &names::record(Kind::Stack.name())), "Background");
    } else if message.contains("terrace unlock") {
        // A run that waits for the lock may be under way, but none that could hold it.
        let holds = |pod: &Value| message.contains(api::name(pod));
        if tenant.busy_pods(Kind::Stack).iter().any(holds) {
            return false;
        }
        run_terrace(tenant, &["unlock", Kind::Stack.name()]);
    } else if matches!(reason, "Failed" | "Interrupted") && message.contains("terrace retry") {
        tenant.try_again(Kind::Stack);
    } else {
        return false;
    }
    true
}

/// Removes the things that the state does not know. Returns false if a run makes it too early to tell.
pub fn remove_untracked(tenant: &mut Tenant) -> bool {
    // The things are listed first. With no Pod running after that, the state has all of them that it will ever have.
    let things = tenant.witness.things();
    if !tenant.busy_pods(Kind::Stack).is_empty() {
        return false;
    }
    for thing in things.difference(&things_in_state(tenant)) {
        tenant.witness.remove_by_hand(thing);
    }
    true
}

pub fn things_in_state(tenant: &Tenant) -> BTreeSet<String> {
    let secret = api::get(&tenant.path("secrets", &Tenant::state_secret())).unwrap_or_default();
    let (packed, mut json) = (BASE64_STANDARD.decode(text(&secret["data"]["tfstate"])).unwrap(), String::new());
    if !packed.is_empty() {
        flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut json).unwrap();
    }
    let files = json.split('"').filter_map(|string| string.strip_prefix("/world/things/"));
    files.map(String::from).collect()
}
