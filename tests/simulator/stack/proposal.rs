//! A Proposal that stays open through a team's whole schedule, and is merged at its end.

use serde_json::{Value, json};
use terrace_core::{
    api::{
        names,
        proposal::{ProposalResult, ProposalSpec},
        stack::{PlanStatus, record::Record},
    },
    plan::document::Plan,
    proposal::spec,
    stack::run::{Attempt, Ending, RecordVersion, Shown, StoredRecord, Warnings, foresight::Foresight},
};

use super::{
    cloud::{self, Resources},
    invariants,
    plans::SavedPlan,
    planted::Bug,
    pod,
    scenario::{self, NETWORK},
    simulation::Simulation,
};
use crate::{
    model::{Kind, Object, Weather, World, items, text},
    repository::module,
    subject::{Invariant, Process, Subject},
};

const NAME: &str = "next";
/// The edition of the module on the proposed branch, which no commit to `main` reaches.
const EDITION: u64 = 1_000_000;

pub struct Proposals;

impl Subject for Proposals {
    fn manifest(&self) -> &'static str {
        include_str!("../../../manifests/metacontroller/proposal-controller.yaml")
    }

    fn plant_in_response(&self, world: &World, parent: &Object, body: String) -> String {
        if world.stack.bug == Some(Bug::KeepsFirstProposal) && parent.reason() == "Planned" {
            return json!({"status": parent.json["status"], "children": []}).to_string();
        }
        body
    }

    fn on_response(&self, world: &mut World, parent: &Object, body: &str, response: &Value) {
        world.require(!body.contains(scenario::CANARY), Invariant::NoSecretLeaks, || body.into());
        if parent.reason() == "Planned" && response["status"]["conditions"][0]["reason"] == "Running" {
            world.reach("planned a Proposal again", &parent.name);
        }
    }

    fn on_omission(&self, _: &mut World, _: &Object, _: &Object) {}

    fn on_finalized(&self, _: &mut World, _: &Object) {}

    fn start(&self, world: &mut World, pod: &Object) -> Box<dyn Process> {
        let env = items(&pod.json["spec"]["containers"][0]["env"]);
        let told = |name: &str| text(&env.iter().find(|entry| entry["name"] == name).unwrap()["value"]);
        let order = serde_json::from_str(told("TERRACE_ORDER")).unwrap();
        let mut result = ProposalResult { version: ProposalResult::VERSION, order, ..ProposalResult::default() };
        let name = names::proposal_result(told("TERRACE_PROPOSAL"), told("TERRACE_PROPOSAL_UID"));
        let proposal = world.api.get(Kind::Proposal, told("TERRACE_PROPOSAL"));
        match proposal.ok_or_else(|| Ending::failed("The Proposal is gone.")).and_then(|own| foresee(world, &own)) {
            Ok(plan) => result.plan = Some(PlanStatus { secret: Some(name.clone()), ..plan }),
            Err(ending) => result.failure = ending.message,
        }
        Box::new(Planner { name, result })
    }

    fn on_exit(&self, _: &mut World, _: &Object, _: bool) {}

    fn on_disturbance(&self, _: &mut World, _: &str) {}
}

/// A Pod that has copied the state, and writes its result some seconds later. Even one that is being deleted may.
struct Planner {
    name: String,
    result: ProposalResult,
}

impl Process for Planner {
    fn step(&mut self, world: &mut World, pod: &Object) -> Option<bool> {
        if world.random.u8(..4) > 0 {
            return pod.deleting.then_some(false);
        }
        self.result.finished_at = world.api.time();
        let data = json!({ProposalResult::KEY: json!(self.result).to_string()});
        world.api.put(Kind::ConfigMap, &self.name, |map| map["data"] = data);
        Some(true)
    }
}

/// Plans the branch or the merge, and has the code that ships judge that plan.
fn foresee(world: &mut World, proposal: &Object) -> Attempt<PlanStatus> {
    let lacking = || Ending::failed("The Stack, its record or an input is gone.");
    let own: ProposalSpec = serde_json::from_value(proposal.json["spec"].clone()).unwrap();
    let (theirs, stored) = match (world.api.get(Kind::Stack, &own.stack), pod::stored_record(world, &own.stack)) {
        (Some(stack), Some(stored)) => (serde_json::from_value(stack.json["spec"].clone()).unwrap(), stored),
        (None, None) => {
            let blank = StoredRecord { record: Record::new(), version: RecordVersion::default(), confirmed: None };
            (spec::given_spec(&own).unwrap().ok_or_else(lacking)?, blank)
        }
        _ => return Err(lacking()),
    };
    let spec = spec::arrived(&own, &theirs).unwrap();
    let desired = match &own.merge {
        Some(merge) => module::check_out(world, &spec, &pod::read_indexes(world, &spec), Some(merge))?.desired,
        None => cloud::desired_in(world, &spec, EDITION).ok_or_else(lacking)?,
    };
    if world.strikes(Weather::Destructive, 10) {
        return Err(Ending::failed("The plan failed."));
    }
    let now = world.api.now;
    let cloud = world.stack.cloud(&own.stack);
    let (state, baseline) = (cloud.backend.read(now)?, cloud.baseline.clone());
    let saved = cloud.plan(&desired, &Resources::new(), None);
    let json = saved.json.clone();

    let order = stored.record.last.as_ref().map(|last| last.run.order.clone()).unwrap_or_default();
    let workspace = &pod::workspace(&spec, &order, &desired, EDITION);
    let objecting = spec.policy.checks.iter().filter(|check| json.contains(&check.command[1]));
    let objections: Vec<_> = objecting.map(|check| check.objection("It has a queue.")).collect();
    let is_clean = own.merge.is_some() && saved.changes.is_empty();
    let shown =
        Shown { json: json.clone(), is_clean, warnings: Warnings::default(), state: state.identity(), baseline };
    let foresight = Foresight { stored, spec: &spec, workspace, sources: &[], objections: &objections };
    let plan = foresight.judge(&Plan::parse(&json).unwrap(), shown)?;
    invariants::on_plan(world, &SavedPlan { id: plan.id.clone(), ..saved }, &state);
    Ok(plan)
}

pub fn open(world: &mut World) {
    world.api.create(Kind::Proposal, NAME, json!({"spec": {"stack": NETWORK, "ref": NAME}}));
}

/// Does what its status asks of a person.
pub fn attend(world: &mut World) {
    if world.api.get(Kind::Proposal, NAME).is_some_and(|proposal| proposal.reason() == "Failed") {
        let value = world.api.writes.to_string();
        world
            .api
            .update(Kind::Proposal, NAME, |json| json["metadata"]["annotations"]["terrace.dev/run"] = value.into());
    }
}

impl Simulation {
    /// Whatever has happened to the Stack since the Proposal was opened, its first plan of the merge is the one shown.
    pub fn merge_the_proposal(&mut self) {
        let world = &mut self.world;
        let (Some(proposal), Some(stored)) = (world.api.get(Kind::Proposal, NAME), pod::stored_record(world, NETWORK))
        else {
            return;
        };
        if world.api.get(Kind::Stack, NETWORK).is_none() || world.violation.is_some() {
            return;
        }
        world.log("user merges the Proposal");
        (world.stack.repository.commit, world.stack.repository.edition) = (EDITION, EDITION);
        scenario::try_again(world, NETWORK);
        self.settle();

        let world = &mut self.world;
        let history = pod::stored_record(world, NETWORK).unwrap().record.history;
        let first = history.iter().rfind(|entry| entry.run > stored.record.sequence && !entry.account.plan.is_empty());
        let shown = &proposal.json["status"]["plan"];
        let result = if shown["verdict"] == "Allow" { "Applied" } else { "Held" };
        let is_foretold = first.is_some_and(|entry| shown["id"] == entry.account.plan && entry.result == result);
        world.require(is_foretold, Invariant::ProposalForetells, || format!("{shown} for {first:?}"));
        world.reach("merged a Proposal", result);
    }
}
