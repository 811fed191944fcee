//! What a schedule starts with, and what its user does.

use serde_json::{Value, json};
use terrace_core::api::{names, settings::Settings, signature::Deed};

use super::{accidents, backend::LAPTOP, cloud::DISK, invariants, pod, team, witness::facts};
use crate::model::{Kind, World, metacontroller::IGNORED_LABEL, overlay, text};

pub const NETWORK: &str = "network";
/// Takes an output of [`NETWORK`].
pub const APP: &str = "app";
pub const PROXY: &str = "proxy";
const PASSWORD: &str = "password";
/// In every value of the Secret.
pub const CANARY: &str = "CANARY";
/// In seconds. It leaves a run with hooks enough time.
pub const SHORT_TIMEOUT: i64 = 50;

#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is drawn on its own")]
pub struct Scenario {
    pub stacks: &'static [&'static str],
    pub sees_pods: bool,
    pub before_apply: usize,
    pub after_apply: usize,
    pub waits: bool,
    pub corrects_drift: bool,
    pub checks: bool,
    pub after_crash: bool,
    pub perpetual_diff: bool,
    /// Whether the module has the resources that no apply can settle.
    pub habits: bool,
    /// Whether [`APP`] reads the state of [`NETWORK`], instead of taking its output.
    pub reads_state: bool,
    pub deletion_policy: &'static str,
    /// With the garbage collector's finalizer, if it is not a background deletion.
    pub deletion: Option<Cascade>,
    pub has_short_timeout: bool,
    pub accident: Option<Accident>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accident {
    LostRecord,
    LostRecordAndState,
    /// The state goes back too if it is kept in the namespace.
    Restore {
        with_state: bool,
    },
    /// The Stack is deleted, and made again once it is gone.
    Recreation,
}

#[derive(Clone, Copy, Debug)]
pub struct Cascade(pub Option<&'static str>);

impl Scenario {
    pub fn draw(random: &mut fastrand::Rng) -> Self {
        let has_hooks = random.u8(..5) < 2;
        let cascade = Cascade(random.choice([None, Some("foregroundDeletion"), Some("orphan")]).unwrap());
        let mut scenario = Self {
            stacks: if random.u8(..4) == 0 { &[NETWORK, APP] } else { &[NETWORK] },
            sees_pods: random.bool(),
            before_apply: if has_hooks { random.usize(..3) } else { 0 },
            after_apply: if has_hooks { random.usize(1..3) } else { 0 },
            waits: random.u8(..6) == 0,
            corrects_drift: random.u8(..3) == 0,
            checks: random.bool(),
            after_crash: random.u8(..4) == 0,
            perpetual_diff: false,
            deletion_policy: if random.u8(..3) == 0 { "Orphan" } else { "Destroy" },
            deletion: random.bool().then_some(cascade),
            habits: random.u8(..3) == 0,
            reads_state: random.bool(),
            has_short_timeout: random.u8(..4) == 0,
            accident: None,
        };
        if scenario.stacks.len() == 1 && random.bool() {
            let restore = Accident::Restore { with_state: random.bool() };
            scenario.accident = match scenario.deletion {
                Some(_) => random.choice([Accident::LostRecord, Accident::LostRecordAndState, Accident::Recreation]),
                None => random.choice([Accident::LostRecord, Accident::LostRecordAndState, restore, restore]),
            };
        }
        scenario
    }

    pub fn settings(&self) -> Settings {
        if self.sees_pods { Settings::default() } else { overlay::large() }
    }

    fn interval(&self) -> &'static str {
        // Each check then applies, and a second Stack or hooks would leave no quiet time between the turns.
        let checks_are_long = self.corrects_drift && self.habits && (self.stacks.len() > 1 || self.after_apply > 0);
        match (self.checks, checks_are_long) {
            (false, _) => "0s",
            (true, false) => "2m",
            (true, true) => "5m",
        }
    }

    pub fn install(&self, world: &mut World) {
        world.api.create(Kind::ServiceAccount, "terrace-runner", json!({}));
        world.api.create(Kind::Deployment, PROXY, json!({}));
        world.stack.may_hang = self.has_short_timeout;
        rotate_password(world);
        let hooks = |count: usize| -> Vec<Value> {
            let job = json!({"template": {"spec": {"containers": [{"name": "hook", "image": "hook"}]}}});
            (0..count).map(|index| json!({"name": format!("hook-{index}"), "job": job})).collect()
        };
        for (index, name) in self.stacks.iter().enumerate() {
            let from =
                if *name == APP { json!({"stack": {"name": NETWORK}}) } else { json!({"secret": {"name": PASSWORD}}) };
            let mut spec = json!({
                "sources": [{"git": {"url": "https://git.example.com/infra.git", "ref": "main"}}],
                "path": "",
                "vars": {"size": 0, "disk": 0, "queue": false, "stamp": self.perpetual_diff, "habits": self.habits},
                "varsFrom": [from],
                "hooks": {"beforeApply": hooks(self.before_apply), "afterApply": hooks(self.after_apply)},
                "interval": self.interval(),
                "drift": if self.corrects_drift { "Correct" } else { "Report" },
                "retry": {"maxAttempts": 2, "afterCrash": self.after_crash},
                "deletionPolicy": self.deletion_policy,
            });
            if *name == APP && self.reads_state {
                (spec["needs"], spec["varsFrom"]) = (json!([{"stack": NETWORK}]), json!([]));
            }
            if self.has_short_timeout {
                spec["timeout"] = format!("{SHORT_TIMEOUT}s").into();
            }
            if self.waits {
                spec["waitFor"] = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": PROXY}]);
            }
            if let Some(team) = world.stack.wishes.team {
                team.add_to(&mut spec, index);
            }
            world.api.create(Kind::Stack, name, json!({"spec": spec}));
            world.stack.cloud(name);
        }
    }

    /// One thing that a user might do at any moment.
    pub fn edit_at_random(&self, world: &mut World) {
        let name = *world.random.choice(self.stacks).unwrap();
        let Some(stack) = world.api.get(Kind::Stack, name) else { return };
        let (spec, fresh) = (&stack.json["spec"], json!(world.api.writes));
        let (path, value): (&[&str], Value) = match world.random.u8(..22) {
            0..=2 => (&["spec", "vars", "size"], fresh),
            3 | 4 => (&["spec", "vars", "disk"], world.random.u8(..2).into()),
            5 | 6 => (&["spec", "vars", "queue"], (spec["vars"]["queue"] != true).into()),
            7 => (&["spec", "suspend"], true.into()),
            8 => (&["spec", "path"], "../outside".into()),
            9 => (&["spec", "policy"], json!({"rules": [{"actions": ["update"], "then": "Ask"}]})),
            10 => {
                set(world, name, &["spec", "vars", "disk"], fresh);
                let rule = json!({"actions": ["delete", "replace"], "addresses": [DISK], "then": "Deny"});
                (&["spec", "policy"], json!({"rules": [rule]}))
            }
            11 | 12 => return try_again(world, name),
            13 => return rotate_password(world),
            14 if self.stacks.len() == 1 => (&["spec", "mode"], world.random.choice(["Plan", "Destroy"]).into()),
            // Metacontroller itself would take the finalizer off a deleted Stack that it last saw outside its selector.
            15 if self.deletion.is_none() => (&["metadata", "labels", IGNORED_LABEL], "true".into()),
            // Nothing puts back the outputs of a Stack that is being deleted, and its dependant may need them.
            16 if self.stacks.len() == 1 || self.deletion.is_none() => {
                return world.api.delete(Kind::Secret, &names::outputs_secret(name), None);
            }
            17..=20 => {
                commit(world);
                return try_again(world, name);
            }
            _ => return,
        };
        set(world, name, path, value);
    }

    /// Does what the statuses ask of a person. Returns whether that was anything.
    pub fn attend_to(&self, world: &mut World, name: &str) -> bool {
        if self.accident == Some(Accident::Recreation) && world.api.get(Kind::Stack, name).is_none() {
            accidents::recreate(world, name);
            return true;
        }
        attend(world, name)
    }

    pub fn delete(&self, world: &mut World) {
        let Some(Cascade(finalizer)) = self.deletion else { return };
        for name in self.stacks {
            world.log(format!("user deletes {name} {finalizer:?}"));
            facts(world, name).cascade = finalizer;
            world.api.delete(Kind::Stack, name, finalizer);
        }
    }
}

pub fn set(world: &mut World, name: &str, path: &[&str], value: Value) {
    world.log(format!("user sets {name} {} = {value}", path.join(".")));
    world.api.update(Kind::Stack, name, |json| *path.iter().fold(json, |inner, key| &mut inner[*key]) = value);
}

/// Pushes a commit, which changes every Stack's module or else only a README.
pub fn commit(world: &mut World) {
    let changes_modules = world.random.bool();
    let repository = &mut world.stack.repository;
    repository.commit += 1;
    repository.edition += u64::from(changes_modules);
    world.log(format!("user commits, changing {}", if changes_modules { "the modules" } else { "a README" }));
}

pub fn rotate_password(world: &mut World) {
    world.log("user rotates the password");
    let data = json!({"value": format!("{CANARY}{}", world.api.writes)});
    world.api.put(Kind::Secret, PASSWORD, |secret| secret["data"] = data);
}

pub fn try_again(world: &mut World, name: &str) {
    set(world, name, &["metadata", "annotations", "terrace.dev/run"], world.api.writes.to_string().into());
}

pub fn heal_proxy(world: &mut World) {
    let status = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1});
    world.api.update(Kind::Deployment, PROXY, |json| json["status"] = status);
}

/// Does what the status asks of a person, and nothing where it asks nothing. Returns whether it did anything.
pub fn attend(world: &mut World, name: &str) -> bool {
    let Some(stack) = world.api.get(Kind::Stack, name) else { return false };
    let (spec, status, writes) = (&stack.json["spec"], &stack.json["status"], world.api.writes);
    let asks_approval = |index: usize| text(&status["conditions"][index]["message"]).contains("set spec.approvedPlan");
    let message = text(&status["conditions"][0]["message"]);
    if world.stack.wishes.team.is_some() {
        team::attend(world, name);
    }
    match stack.reason() {
        _ if stack.json["metadata"]["labels"][IGNORED_LABEL] == "true" => {
            set(world, name, &["metadata", "labels", IGNORED_LABEL], "false".into());
        }
        _ if message.contains("`terrace state push") => recover_state(world, name),
        "Waiting" if message.contains("is locked by") => unlock(world, name),
        _ if message.contains("`terrace confirm") && world.random.bool() => confirm(world, name),
        "Suspended" if spec["suspend"] == true => set(world, name, &["spec", "suspend"], false.into()),
        "InvalidSpec" => set(world, name, &["spec", "path"], "".into()),
        "Denied" => set(world, name, &["spec", "policy"], json!({})),
        // The approval is never taken out again, as if it lived in Git.
        _ if (asks_approval(0) || asks_approval(3)) && spec["approvedPlan"] != status["plan"]["id"] => {
            set(world, name, &["spec", "approvedPlan"], status["plan"]["id"].clone());
            if world.stack.wishes.team.is_some() && world.random.bool() {
                team::sign(world, name, Deed::Approval, text(&status["plan"]["id"]));
            }
        }
        "Failed" | "Interrupted" | "Cancelled" => {
            // An upstream that has lost its state finds that out only when it runs.
            if name == APP && world.stack.cloud(NETWORK).backend.state.resources.is_empty() {
                try_again(world, NETWORK);
            }
            try_again(world, name);
        }
        "Planned" | "Destroyed" if !stack.deleting => set(world, name, &["spec", "mode"], "Apply".into()),
        _ => {}
    }
    world.api.writes > writes
}

/// What `terrace state pull` and `terrace state push` do, once the backend is mended.
fn recover_state(world: &mut World, name: &str) {
    if facts(world, name).is_held() {
        return;
    }
    for copy in pod::own_secrets(world, name, &[names::RESCUE_ROLE]) {
        let state = world.api.get(Kind::Secret, &copy).unwrap().json["data"]["state"].clone();
        world.stack.cloud(name).backend.write(serde_json::from_value(state).unwrap());
        world.api.delete(Kind::Secret, &copy, None);
        invariants::on_save(world, name);
        world.reach("a person recovered a state", name);
    }
    world.stack.cloud(name).backend.trouble = None;
    try_again(world, name);
}

/// Terrace must release the locks of its own dead runs, so a person does that only if the record has forgotten the run.
fn unlock(world: &mut World, name: &str) {
    let Some(holder) = world.stack.cloud(name).backend.holder.clone() else { return };
    let facts = facts(world, name);
    if !facts.can_remember(&holder) && holder != LAPTOP && !facts.holders.contains_key(&holder) {
        world.stack.cloud(name).backend.unlock(&holder);
        world.reach("a person released a lock", name);
        try_again(world, name);
    }
}

/// What `terrace confirm` does. The person thereby answers for the state, and for all that the backup does not know.
fn confirm(world: &mut World, name: &str) {
    let Some(record) = world.api.get(Kind::ConfigMap, &names::record(name)) else { return };
    world.api.update(record.kind, &record.name, |json| {
        json["metadata"]["annotations"][names::CONFIRMED_ANNOTATION] = record.uid.as_str().into();
    });
    let facts = facts(world, name);
    (facts.is_restored, facts.state_swapped, facts.crashed) = (false, false, false);
    world.reach("confirmed a restore", name);
    try_again(world, name);
}
