//! What operators and their tools do by mistake. Each returns what it has hit, if anything.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use jiff::Timestamp;
use terrace::{api::stack::record, names};

use crate::{
    api::{self, text},
    kills,
    support::{Value, backup::Backup, json, until_true},
    tenant::{Kind, RUN, Tenant},
};

#[derive(Clone, Copy, Debug)]
pub enum Accident {
    StatusWiped(Kind),
    RecordDeleted,
    StateDeleted,
    StateAndRecordDeleted,
    RecordDamaged,
    JournalEntriesDeleted,
    Replaced(Kind),
    ReplacedWithLeftoverAdopt,
    Deleted(Kind, Cascade),
    RunPutBack(Kind),
    NamespaceDeleted,
    CrdDeleted(Kind),
    Restored,
}

#[derive(Clone, Copy, Debug)]
pub enum Cascade {
    Background,
    Foreground,
    Orphan,
}

impl Accident {
    pub fn draw(random: &mut fastrand::Rng) -> Self {
        let kind = random.choice(Kind::ALL).unwrap();
        let cascade = random.choice([Cascade::Background, Cascade::Foreground, Cascade::Orphan]).unwrap();
        match random.u8(..26) {
            0..3 => Self::StatusWiped(kind),
            3 | 4 => Self::RecordDeleted,
            5 => Self::StateDeleted,
            6 => Self::StateAndRecordDeleted,
            7 => Self::RecordDamaged,
            8 | 9 => Self::JournalEntriesDeleted,
            10 | 11 => Self::Replaced(kind),
            12 => Self::ReplacedWithLeftoverAdopt,
            13..18 => Self::Deleted(kind, cascade),
            18..22 => Self::RunPutBack(kind),
            22 => Self::NamespaceDeleted,
            23 => Self::CrdDeleted(kind),
            _ => Self::Restored,
        }
    }

    /// Whether it takes away what a Release knows beside its journal.
    fn erases_the_release(self) -> bool {
        matches!(
            self,
            Self::StatusWiped(Kind::Release)
                | Self::Replaced(Kind::Release)
                | Self::ReplacedWithLeftoverAdopt
                | Self::Deleted(Kind::Release, _)
                | Self::Restored
        )
    }

    pub fn strike(self, tenant: &mut Tenant) -> Option<String> {
        // With both gone, no sign of the Release would be left, and nothing could tell it from a new one.
        tenant.has_lost_journal = tenant.has_lost_journal && tenant.journal().is_empty();
        if tenant.has_lost_journal && self.erases_the_release() {
            return None;
        }
        let record = tenant.path("configmaps", &names::record(Kind::Stack.name()));
        let state = tenant.path("secrets", &Tenant::state_secret());
        let delete = |path: &str| api::delete(path, "Background");
        let has_hit = match self {
            Self::StatusWiped(kind) => {
                api::get(&tenant.path_of(kind))?["status"]["conditions"].is_array()
                    && api::patch(&format!("{}/status", tenant.path_of(kind)), &json!({"status": null}))
            }
            Self::RecordDeleted => delete(&record),
            Self::StateDeleted => delete(&state),
            Self::StateAndRecordDeleted => api::get(&record).is_some() && delete(&state) && delete(&record),
            Self::RecordDamaged => {
                let whole = api::get(&record)?["data"][record::KEY].take();
                let half = &text(&whole)[..text(&whole).floor_char_boundary(text(&whole).len() / 2)];
                api::patch(&record, &json!({"data": {record::KEY: half}}))
            }
            Self::JournalEntriesDeleted => return delete_journal_entries(tenant),
            Self::Replaced(kind) => replace(tenant, kind),
            Self::ReplacedWithLeftoverAdopt => {
                tenant.living(Kind::Release)?;
                tenant.has_leftover = true;
                replace(tenant, Kind::Release)
            }
            Self::Deleted(kind, cascade) => {
                tenant.living(kind)?;
                tenant.note_deletion(kind);
                api::delete(&tenant.path_of(kind), &format!("{cascade:?}"))
            }
            Self::RunPutBack(kind) => {
                let present = text(&tenant.living(kind)?["metadata"]["annotations"][RUN]).to_string();
                let others: Vec<String> =
                    tenant.of(kind).old_runs.iter().filter(|it| **it != present).cloned().collect();
                let old = tenant.random.choice(others)?;
                return tenant.annotate(kind, RUN, &old).then(|| format!("from {present} to {old}"));
            }
            Self::NamespaceDeleted => {
                return try_deleting(tenant, Kind::Stack, &format!("/api/v1/namespaces/{}", tenant.space.name));
            }
            Self::CrdDeleted(kind) => {
                let all = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
                return try_deleting(tenant, kind, &format!("{all}/{}.terrace.dev", kind.resource()));
            }
            Self::Restored => lose_and_restore(tenant),
        };
        has_hit.then(String::new)
    }
}

/// All of them, or only some.
fn delete_journal_entries(tenant: &mut Tenant) -> Option<String> {
    // Before a Release has a journal of its own, an earlier one's may be the only sign that is left.
    tenant
        .living(Kind::Release)
        .filter(|it| it["status"]["current"].is_object() || it["status"]["target"].is_object())?;
    let mut names = tenant.journal();
    if tenant.random.bool() {
        names.retain(|_| tenant.random.bool());
    }
    names.retain(|name| api::delete(&tenant.path("controllerrevisions", name), "Background"));
    if !names.is_empty() {
        tenant.has_lost_journal = true;
        tenant.of(Kind::Release).old_runs.clear();
    }
    (!names.is_empty()).then(|| names.join(" "))
}

/// The namespace is lost a moment after its backup, and whatever ran in it dies without a chance to save.
fn lose_and_restore(tenant: &mut Tenant) -> bool {
    if Kind::ALL.into_iter().any(|kind| tenant.living(kind).is_none()) {
        return false;
    }
    tenant.witness.write("note a backup is taken");
    let backup = api::while_up(|| Backup::take(&tenant.space));
    let namespace = format!("/api/v1/namespaces/{}", tenant.space.name);
    api::patch(&namespace, &json!({"metadata": {"annotations": {"terrace.dev/allow-deletion": "true"}}}));
    assert!(api::delete(&namespace, "Background"));
    // No destroy can start there any more, so the Stack would wait for ever.
    api::patch(&tenant.path_of(Kind::Stack), &json!({"spec": {"deletionPolicy": "Orphan"}}));
    until_true("the namespace to go", || {
        for pod in api::list(&tenant.collection("pods")) {
            kills::sigkill(&pod);
        }
        api::get(&namespace).is_none()
    });
    tenant.witness.write("note the namespace is gone, and is restored");
    api::while_up(|| backup.restore(&tenant.space));
    tenant.is_restored = true;
    true
}

/// The command waits for the deletion, which may need the person's help, so it is left running.
fn replace(tenant: &mut Tenant, kind: Kind) -> bool {
    if tenant.living(kind).is_none() {
        return false;
    }
    tenant.note_deletion(kind);
    let mut command = Command::new("kubectl");
    command.args(["replace", "--force", "--validate=false", "--namespace", &tenant.space.name, "--filename", "-"]);
    let uid = |object: Value| object["metadata"]["uid"].clone();
    let (path, manifest) = (tenant.path_of(kind), tenant.manifest(kind));
    let replacement = api::while_up(|| {
        let old = api::send("GET", &path, &Value::Null).map(uid);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(manifest.to_string().as_bytes()).unwrap();
        until_true("kubectl to delete", || {
            api::send("GET", &path, &Value::Null).map_or(true, |it| api::is_deleted(&it) || Ok(uid(it)) != old)
        });
        child
    });
    tenant.of(kind).replacement = Some(replacement);
    true
}

/// Something that holds a parent of this `kind`, so that its deletion must be refused. A dry run goes first, since a
/// real deletion that got through would end the campaign.
fn try_deleting(tenant: &mut Tenant, kind: Kind, path: &str) -> Option<String> {
    // A parent that has only just been made may not be in the policy's cache.
    let created: Timestamp = text(&tenant.living(kind)?["metadata"]["creationTimestamp"]).parse().unwrap();
    if Timestamp::now().duration_since(created).as_secs() < 10 {
        return None;
    }
    let answer = api::while_guarded(|| {
        let dry = api::send("DELETE", &format!("{path}?dryRun=All"), &Value::Null);
        dry.or_else(|_| api::send("DELETE", path, &Value::Null))
    })?;
    match answer {
        Ok(_) => {
            tenant.witness.write(&format!("admitted {path}"));
            Some(path.into())
        }
        Err(refusal) => (refusal["code"] == 403).then(|| text(&refusal["message"]).into()),
    }
}
