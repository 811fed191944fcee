//! The runner: the real protocol, in the order of `src/runner`, with a chance for anything else between its steps.

use std::{collections::BTreeSet, rc::Rc};

use serde_json::{Value, json};
use terrace::{
    api::stack::{
        Action, DriftMode, Gate, Mode, SavedInputs, SourceStatus, StackSpec,
        record::{self, Inputs, Outcome, Outputs, Record, Run},
    },
    names,
    plan::{
        baseline::Baseline,
        document::Plan,
        identity::{self, Key, Premises, Values},
        origin::{Evidence, Origins},
        summary::Summary,
    },
    stack::{
        claim::{self, Admission, ApplyFailure},
        judge::{self, Findings, Judgement},
        precedence::{self, Precedence, Upstream},
    },
};

use super::{
    engine::{self, Change, DISK, LINK, Resources},
    invariants::{self, Planned},
    planted::{self, Bug},
};
use crate::model::{
    Kind, Object, Weather, World,
    jobs::{JOB_LABEL, has_ended},
    text,
};

enum Step {
    Claim,
    Read,
    Plan,
    ReachGate,
    WaitAtGate,
    BeginApply,
    LastLook,
    /// With the number of changes that are made.
    Apply(usize),
    End(Outcome, String),
    /// The last write of the record.
    Close(Outcome, String),
    Exit(bool),
}

fn ending(outcome: Outcome, message: &str) -> Step {
    Step::End(outcome, message.into())
}

type Next = Result<Step, Step>;

pub struct Runner {
    step: Step,
    stack: String,
    run: Run,
    record: Record,
    before_apply: Record,
    spec: Option<StackSpec>,
    deleted: bool,
    desired: Resources,
    /// The real resources, as the plan saw them.
    found: Resources,
    commit: u64,
    planned: Planned,
    /// The plan, as `show -json` printed it.
    shown: String,
    baseline: Baseline,
}

impl Runner {
    pub fn new(pod: &Object) -> Self {
        let env = pod.json["spec"]["containers"][0]["env"].as_array().unwrap();
        let told = |name: &str| text(&env.iter().find(|entry| entry["name"] == name).unwrap()["value"]);
        Self {
            step: Step::Claim,
            stack: told("TERRACE_STACK").into(),
            run: Run {
                number: told("TERRACE_RUN").parse().unwrap(),
                job: text(&pod.json["metadata"]["labels"][JOB_LABEL]).into(),
                stack_uid: told("TERRACE_STACK_UID").into(),
                order: serde_json::from_str(told("TERRACE_ORDER")).unwrap(),
                pod: pod.name.clone(),
                pod_uid: pod.uid.clone(),
                host: pod.name.clone(),
                ..Run::default()
            },
            record: Record::new(),
            before_apply: Record::new(),
            spec: None,
            deleted: false,
            desired: Resources::new(),
            found: Resources::new(),
            commit: 0,
            planned: Planned::default(),
            shown: String::new(),
            baseline: Baseline::default(),
        }
    }

    /// Returns whether the process succeeded, once it has ended. `stopping` is a SIGTERM.
    pub fn step(&mut self, world: &mut World, stopping: bool) -> Option<bool> {
        let next = match std::mem::replace(&mut self.step, Step::Claim) {
            Step::Claim => self.claim(world, stopping),
            Step::Read | Step::Plan | Step::WaitAtGate if stopping => Err(ending(Outcome::Failed, "It was stopped.")),
            Step::Read => self.read(world),
            Step::Plan => self.plan(world),
            Step::ReachGate => self.reach_gate(world),
            Step::WaitAtGate => self.wait_at_gate(world),
            Step::BeginApply => Ok(self.begin_apply(world)),
            Step::LastLook => self.last_look(world),
            Step::Apply(made) => Ok(self.apply(world, made, stopping)),
            Step::End(outcome, message) => Ok(self.end(world, outcome, &message)),
            Step::Close(outcome, message) => Ok(self.close(world, outcome, &message)),
            Step::Exit(succeeded) => return Some(succeeded),
        };
        self.step = next.unwrap_or_else(|ending| ending);
        None
    }

    fn spec(&self) -> &StackSpec {
        self.spec.as_ref().unwrap()
    }

    fn claim(&mut self, world: &mut World, stopping: bool) -> Next {
        let stack = world.api.get(Kind::Stack, &self.stack).ok_or(Step::Exit(true))?;
        let stored = world.api.get(Kind::ConfigMap, &names::record(&self.stack));
        self.record =
            stored.map_or_else(Record::new, |map| Record::parse(text(&map.json["data"][record::KEY])).unwrap());
        if let Some(active) = &self.record.active {
            let is_alive = world.api.get(Kind::Pod, &active.pod).is_some_and(|pod| !has_ended(&pod));
            if is_alive && world.stack.bug != Some(Bug::TakesOverLiveRun) {
                world.reached.insert("waited for a live run".into());
                return Ok(if stopping { Step::Exit(false) } else { Step::Claim });
            }
            claim::close_dead(&mut self.record, "Its Pod died.", world.api.time());
            world.reach("closed a dead run", &self.run.job);
        }
        self.record.resource_count = self.record.resource_count.or(stack.json["status"]["resourceCount"].as_u64());
        self.run.started_at = world.api.time();
        planted::before_claim(world, &mut self.record);
        let admission = claim::claim(&mut self.record, self.run.clone());
        self.save(world);
        world.reach(format!("{admission:?}"), &format!("{} {:?}", self.run.pod, self.run.order));
        if admission == Admission::Void {
            return Ok(Step::Exit(true));
        }
        invariants::on_claim(world, &self.stack, &self.run);
        Ok(Step::Read)
    }

    fn save(&self, world: &mut World) {
        world.api.put(Kind::ConfigMap, &names::record(&self.stack), |map| {
            map["data"] = json!({record::KEY: serde_json::to_string(&self.record).unwrap()});
            map["metadata"]["ownerReferences"] =
                claim::owner(&self.record).iter().map(|uid| json!({"uid": uid})).collect();
        });
    }

    fn live_stack(&self, world: &World) -> Result<Rc<Object>, Step> {
        let is_same = |stack: &Rc<Object>| {
            stack.generation() == self.run.order.generation || world.stack.bug == Some(Bug::NeverWithdraws)
        };
        world.api.get(Kind::Stack, &self.stack).filter(is_same).ok_or_else(|| ending(Outcome::Withdrawn, "Changed."))
    }

    fn read(&mut self, world: &mut World) -> Next {
        let stack = self.live_stack(world)?;
        self.spec = serde_json::from_value(stack.json["spec"].clone()).ok();
        let spec = self.spec.as_ref().ok_or_else(|| ending(Outcome::Invalid, "The spec is invalid."))?;
        self.deleted = stack.deleting;
        self.run.destroying = claim::note_direction(&mut self.record, spec, self.deleted);
        if claim::only_hands_over(&self.record) {
            return Err(Step::Close(Outcome::Destroyed, String::new()));
        }
        if self.deleted && !self.run.destroying {
            return Err(ending(Outcome::Withdrawn, "The Stack was deleted."));
        }
        self.record.emptied &= self.run.destroying;
        let has_saved = world.api.get(Kind::Secret, &names::inputs_secret(&self.stack)).is_some();
        if self.record.emptied || (self.deleted && !has_saved && self.record.is_blank()) {
            return Err(ending(Outcome::Destroyed, ""));
        }
        if !self.run.destroying {
            self.desired = engine::desired(world, spec).ok_or_else(|| ending(Outcome::Failed, "No inputs."))?;
            self.commit = world.stack.repository.commit;
            let commit = Some(self.commit.to_string());
            self.record.sources =
                vec![SourceStatus { kind: "git".into(), commit, revision: None, hash: String::new() }];
            self.let_upstreams_go_first(world)?;
        }
        Ok(Step::Plan)
    }

    fn let_upstreams_go_first(&mut self, world: &mut World) -> Result<(), Step> {
        let spec = self.spec.as_ref().unwrap();
        for name in spec.upstream().into_iter().filter(|_| world.stack.bug != Some(Bug::OvertakesUpstream)) {
            let (Some(stack), Some(map)) =
                (world.api.get(Kind::Stack, name), world.api.get(Kind::ConfigMap, &names::record(name)))
            else {
                continue;
            };
            let upstream = Upstream {
                name: name.into(),
                is_direct: true,
                generation: stack.generation(),
                spec: serde_json::from_value(stack.json["spec"].clone()).unwrap(),
                record: Record::parse(text(&map.json["data"][record::KEY])).unwrap(),
            };
            match precedence::of(spec, &self.record.sources, &upstream, self.record.requested_runs.get(name)) {
                Precedence::Clear => {
                    self.record.requested_runs.remove(name);
                    continue;
                }
                Precedence::Answered => continue,
                Precedence::Unfinished => {}
                Precedence::Behind(request) => {
                    world.api.update(Kind::ConfigMap, &names::record(name), |map| {
                        map["metadata"]["annotations"][names::WANTED_RUN_ANNOTATION] =
                            request.number.to_string().into();
                    });
                    self.record.requested_runs.insert(name.into(), request);
                    world.reach("asked an upstream to run", &self.run.job);
                }
            }
            return Err(ending(Outcome::Postponed, "Waiting for the upstream to go first."));
        }
        Ok(())
    }

    fn inputs(&self) -> Inputs {
        // What the module reads from another state is no input.
        let given: Vec<_> = self.desired.iter().filter(|(address, _)| *address != LINK).collect();
        let order = &self.run.order;
        Inputs {
            content: key().digest([json!([given, self.spec().mode, self.commit]).to_string()]),
            versions: order.references.clone(),
            upstream: order.upstream.clone(),
            downloads: String::new(),
            module: key().digest([json!([given, order.upstream]).to_string()]),
        }
    }

    fn plan(&mut self, world: &mut World) -> Next {
        if world.strikes(Weather::Destructive, 8) {
            return Err(ending(Outcome::Failed, "The plan failed."));
        }
        let record_uid = world.api.get(Kind::ConfigMap, &names::record(&self.stack)).unwrap().uid.clone();
        let cloud = world.stack.cloud(&self.stack);
        let (changes, state) = (cloud.plan(&self.desired), cloud.state.identity());
        let shown = cloud.show(&changes);
        self.found.clone_from(&cloud.real);
        self.baseline = cloud.baseline(self.record.applies);
        self.shown.clone_from(&shown);
        let (plan, key) = (Plan::parse(&shown).unwrap(), key());
        let premises = Premises {
            configuration: "",
            providers: "",
            files: None,
            state: &state,
            record_uid: &record_uid,
            applies: self.record.applies,
        };
        let parts = identity::parts(&key, &Values::of(&plan, &[], &key), &premises);
        self.planned = Planned { id: identity::id(&key, &parts), changes, state: state.clone() };
        invariants::on_plan(world, &self.planned);

        planted::before_tracing(world, &mut self.baseline);
        let mut origins =
            Origins::of(&plan, &Evidence { baseline: &self.baseline, key: &key, dies_with_pod: &|_| true });
        planted::in_origins(world, &mut origins);
        let (summary, inputs) = (Summary::of(&plan), self.inputs());
        let findings = Findings {
            has_changes: !summary.only_reads(),
            summary: &summary,
            origins: &origins,
            id: &self.planned.id,
            former_id: None,
            parts: &parts,
            state: &state,
            inputs: &inputs,
            deleted: self.deleted,
        };
        let is_known = judge::doubt_in(self.record.state.as_ref(), &state).is_none();
        let spec = self.spec.as_mut().unwrap();
        planted::before_judging(world, &mut self.record, spec, &findings);
        let judgement = judge::judge(&mut self.record, spec, &findings);
        invariants::on_judgement(world, &self.stack, &self.planned, self.record.drift.is_some());
        if judge::has_settled(&self.record, &inputs, &state) && !self.run.destroying && self.spec().mode != Mode::Plan {
            self.baseline.accept(&plan, &key);
            self.baseline.forget_absent(&plan);
            world.stack.cloud(&self.stack).keep_baseline(self.record.applies, self.baseline.clone());
        }
        let Judgement::End(outcome) = judgement else { return Ok(Step::ReachGate) };
        if matches!(outcome, Outcome::Unchanged | Outcome::Planned) && !findings.has_changes {
            self.save_inputs(world);
        }
        let is_lost = world.api.get(Kind::Secret, &names::outputs_secret(&self.stack)).is_none();
        match &mut self.record.outputs {
            _ if matches!(outcome, Outcome::Unchanged | Outcome::Drifted) => self.publish(world),
            Some(_) if is_lost && is_known => self.publish(world),
            Some(outputs) if is_lost => outputs.secrets.clear(),
            _ => {}
        }
        Ok(ending(outcome, ""))
    }

    fn reach_gate(&mut self, world: &mut World) -> Next {
        self.live_stack(world)?;
        if !claim::reach_gate(&mut self.record, self.spec.as_ref().unwrap()) {
            return Ok(Step::BeginApply);
        }
        self.save(world);
        Ok(Step::WaitAtGate)
    }

    fn wait_at_gate(&self, world: &World) -> Next {
        let gate = serde_json::from_value::<Gate>(self.live_stack(world)?.json["status"]["gate"].clone());
        match gate.ok().filter(|gate| gate.job == self.run.job) {
            Some(gate) if gate.open => Ok(Step::BeginApply),
            Some(gate) => Err(ending(Outcome::Failed, &gate.message)),
            None => Ok(Step::WaitAtGate),
        }
    }

    fn begin_apply(&mut self, world: &mut World) -> Step {
        let creates = self.planned.changes.iter().filter(|it| matches!(it.action, Action::Create | Action::Replace));
        let creates = creates.map(|change| change.address.as_str()).collect();
        self.before_apply = claim::begin_apply(&mut self.record, &self.planned.state, creates);
        self.save(world);
        invariants::on_apply_noted(world, &self.stack, &self.planned);
        Step::LastLook
    }

    fn last_look(&mut self, world: &mut World) -> Next {
        self.live_stack(world).inspect_err(|_| self.record = self.before_apply.clone())?;
        self.save_inputs(world);
        invariants::on_apply(world, &self.stack, &self.run, &self.planned);
        invariants::on_apply_of_commit(world, &self.stack, &self.run, self.commit);
        Ok(Step::Apply(0))
    }

    fn apply(&mut self, world: &mut World, made: usize, stopping: bool) -> Step {
        let fails = stopping || world.strikes(Weather::Destructive, 12);
        let next: Option<&Change> = self.planned.changes.get(made);
        if let Some(change) = next.filter(|_| !fails) {
            invariants::on_change(world, &self.planned);
            world.stack.cloud(&self.stack).make(change);
            return Step::Apply(made + 1);
        }
        // Some providers store the values of an update that has failed.
        let is_stored = next.is_some_and(|change| change.action == Action::Update) && world.random.bool();
        let cloud = world.stack.cloud(&self.stack);
        cloud.save(&self.found, &self.planned.changes, &self.planned.changes[..made + usize::from(is_stored)]);
        let (state, inputs) = (Some(cloud.state.identity()), self.inputs());
        let state = state.filter(|state| claim::is_left_by_apply(&self.record, state, next.is_none()));
        match next {
            Some(_) => claim::fail_apply(&mut self.record, &self.before_apply, state, ApplyFailure::default()),
            None => claim::end_apply(&mut self.record, state, inputs),
        }
        if self.record.applies > self.before_apply.applies {
            let (applied, mut baseline) = (Plan::parse(&self.shown).unwrap(), self.baseline.clone());
            cloud.note_apply(&mut baseline, &applied, next, &key());
            if next.is_none() && self.spec().drift == DriftMode::Report && !self.run.destroying {
                let again = cloud.show(&cloud.plan(&self.desired));
                baseline.note_second_plan(&applied, &BTreeSet::new(), &Plan::parse(&again).unwrap(), &key());
            }
            cloud.keep_baseline(self.record.applies, baseline);
        }
        if next.is_some() {
            world.reach(if stopping { "stopped in mid-apply" } else { "failed in mid-apply" }, &self.run.job);
            ending(Outcome::Failed, "The apply failed.")
        } else if self.run.destroying {
            ending(Outcome::Destroyed, "")
        } else {
            self.publish(world);
            ending(Outcome::Applied, "")
        }
    }

    fn save_inputs(&mut self, world: &mut World) {
        world.api.create(Kind::Secret, &names::inputs_secret(&self.stack), json!({}));
        self.record.saved_inputs = Some(SavedInputs::Complete);
    }

    fn publish(&mut self, world: &mut World) {
        let name = names::outputs_secret(&self.stack);
        let value = world.stack.cloud(&self.stack).real.get(DISK).cloned().unwrap_or_default();
        world.api.put(Kind::Secret, &name, |secret: &mut Value| {
            if secret["data"]["value"] != value {
                let index = json!({"version": 1, "outputs": {"value": {"digest": self.run.pod_uid}}}).to_string();
                secret["metadata"]["annotations"] =
                    json!({names::STACK_NAME_ANNOTATION: self.stack, names::OUTPUTS_ANNOTATION: index});
                secret["data"] = json!({"value": value});
            }
        });
        let earlier = self.record.outputs.take().filter(|earlier| earlier.digest == value);
        let version = earlier.map_or_else(|| self.run.pod_uid.clone(), |earlier| earlier.version);
        self.record.outputs = Some(Outputs { secrets: vec![name], digest: value, version, ..Outputs::default() });
    }

    fn end(&mut self, world: &mut World, outcome: Outcome, message: &str) -> Step {
        if outcome == Outcome::Destroyed && !self.record.emptied {
            self.record.emptied = true;
            self.save(world);
            invariants::on_emptied(world, &self.stack);
            return ending(outcome, message);
        }
        if outcome == Outcome::Destroyed {
            for secret in [names::outputs_secret, names::inputs_secret] {
                world.api.delete(Kind::Secret, &secret(&self.stack), None);
            }
        }
        self.close(world, outcome, message)
    }

    fn close(&mut self, world: &mut World, outcome: Outcome, message: &str) -> Step {
        claim::end(&mut self.record, outcome, message, world.api.time());
        self.save(world);
        invariants::on_end(world, &self.stack, outcome, &self.planned);
        invariants::note_truth(world, &self.stack, &self.run, self.commit, &self.desired);
        world.reach(format!("run {outcome}"), &self.run.job);
        Step::Exit(!outcome.is_failure())
    }
}

fn key() -> Key {
    Key::new(&[7; 32]).unwrap()
}
