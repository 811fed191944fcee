//! The person's answers to a Release.

use super::{run_terrace, stack};
use crate::{
    api,
    judge::{self, Database},
    manifests::{self, HOOKS},
    support::{Value, json},
    tenant::{Kind, Tenant},
};

/// Returns whether it did anything.
pub fn answer(tenant: &mut Tenant, release: &Value, reason: &str, message: &str) -> bool {
    if !matches!(reason, "Waiting" | "Failed") || !tenant.busy_pods(Kind::Release).is_empty() {
        return false;
    }
    let Ok(truth) = judge::judge(&tenant.witness.read()) else { return false };
    if message.contains("delete the ControllerRevisions") {
        tenant.witness.write("note the person deletes the journal");
        for entry in tenant.journal() {
            api::delete(&tenant.path("controllerrevisions", &entry), "Background");
        }
        tenant.has_lost_journal = true;
    } else if message.contains("terrace confirm") {
        return confirm(tenant, &truth.database, message);
    } else if message.contains("spec.adopt") {
        let image = vouch(tenant, &truth.database);
        if message.contains("If it is right, delete the Job") && release["spec"]["adopt"]["image"] == image {
            tenant.witness.write("note the person deletes a Job that never reached the database");
            api::delete(&tenant.path("jobs", job_named_in(message)), "Background");
        } else {
            set_adopt(tenant, json!({"install": null, "image": image}));
        }
    } else if message.contains("Label it controller-uid") {
        tenant.witness.write("note the person hands the workload over");
        let label = json!({"metadata": {"labels": {"controller-uid": release["metadata"]["uid"]}}});
        api::patch(&tenant.path("deployments", "web"), &label);
    } else if reason == "Failed" {
        mend(tenant, &truth.database, message);
    } else {
        return false;
    }
    true
}

/// An earlier journal is carried on only if what the message says of it is true of the database.
fn confirm(tenant: &mut Tenant, database: &Database, message: &str) -> bool {
    let known = message.split(' ').filter_map(manifests::version_in).max().unwrap_or(0);
    let is_true =
        message.contains("has left a journal") && message.contains("To carry on from it") && known >= database.newest();
    if !is_true && !message.contains("hand it over") && !message.contains("handed over") {
        let image = vouch(tenant, database);
        run_terrace(tenant, &["confirm", "release/app", "--image", &image]);
    } else if tenant.is_restored {
        // This also lets the Stack apply, so what was made since the backup must be dealt with first.
        if !stack::remove_untracked(tenant) {
            return false;
        }
        run_terrace(tenant, &["confirm"]);
    } else {
        run_terrace(tenant, &["confirm", "release/app"]);
    }
    (tenant.is_restored, tenant.has_leftover) = (false, false);
    true
}

/// The image that the database is at. An install or a change that is not complete is first finished by hand.
fn vouch(tenant: &mut Tenant, database: &Database) -> String {
    let version = database.version_at_rest().unwrap_or(tenant.of(Kind::Release).version);
    tenant.witness.write(&format!("adopt {version}"));
    manifests::image(version)
}

pub fn set_adopt(tenant: &mut Tenant, adopt: Value) {
    tenant.has_leftover = false;
    api::patch(&tenant.path_of(Kind::Release), &json!({"spec": {"adopt": adopt}}));
}

/// Work that was done is never asked for again, whatever became of its Job.
fn mend(tenant: &mut Tenant, database: &Database, message: &str) {
    let blamed = HOOKS.into_iter().find(|(list, hook)| message.contains(&format!("{list}/{hook}")));
    match blamed.map(|(_, hook)| hook).zip(manifests::version_in(message)) {
        Some((hook, to)) if database.has_ended(hook, to) => {
            let job = job_named_in(message);
            tenant.witness.write(&format!("note the person says that {job} has succeeded"));
            tenant.annotate(Kind::Release, "terrace.dev/succeeded", job);
        }
        Some((hook, to)) if database.has_started(hook, to) => {
            tenant.witness.write(&format!("retry {hook} {to}"));
            tenant.try_again(Kind::Release);
        }
        _ => tenant.try_again(Kind::Release),
    }
}

fn job_named_in(message: &str) -> &str {
    message.split([' ', '=', ')']).find(|word| word.starts_with("release-")).unwrap_or_default()
}
