//! Reads what a request says about a Proposal and what it is to plan.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::json;

use super::{
    of_release, spec,
    subject::{Ground, Obstacle, Planned, Subject},
};
use crate::{
    api::{
        API_VERSION, names,
        proposal::{ProposalOrder, ProposalResult, ProposalSpec},
        settings::Settings,
        stack::{
            StackSpec,
            record::{Phase, Record},
        },
    },
    inputs::references::{Kind, Reference},
    job::Job,
    stack::{
        self,
        run::{claim, judge::HELD_BY_DOUBT},
    },
    text::json::FieldError,
    wire::observed::{BareStatus, Escaped, Object, Objects, Request, Text},
};

pub(super) struct View<'a> {
    pub parent: &'a Object<'a>,
    pub related: &'a Objects<'a>,
    pub settings: &'a Settings,
    pub now: Timestamp,
    pub previous: BareStatus<'a>,
    pub prefix: String,
    /// The newest Job, with its order. Any other is of no more use.
    pub job: Option<(Job<'a>, ProposalOrder)>,
    pub result: Option<ProposalResult>,
    pub subject: Result<Subject, Obstacle>,
}

impl<'a> View<'a> {
    pub(super) fn observe(
        request: &'a Request<'a>,
        settings: &'a Settings,
        now: Timestamp,
    ) -> Result<Self, FieldError> {
        let (parent, related) = (&request.parent, &request.related);
        let prefix = names::child_prefix("Proposal", parent.name(), &parent.metadata.uid);
        let jobs = request.children.of_kind("batch/v1", "Job");
        let newest =
            jobs.filter_map(|job| Some((names::number_after(&prefix, job.name())?, job))).max_by_key(|it| it.0);
        let job = match newest {
            Some((number, object)) => {
                let order = object.metadata.annotations.order.and_then(Escaped::parse).unwrap_or_default();
                Some((Job::read(object)?, ProposalOrder { number, ..order }))
            }
            None => None,
        };
        let result = related.find("v1", "ConfigMap", &names::proposal_result(parent.name(), &parent.metadata.uid));
        Ok(Self {
            parent,
            related,
            settings,
            now,
            previous: parent.status().unwrap_or_default(),
            prefix,
            job,
            result: result.and_then(read_result),
            subject: subject(parent, related, settings),
        })
    }

    pub(super) fn next_number(&self) -> u64 {
        let orders = self.job.iter().map(|(_, order)| order).chain(self.result.iter().map(|result| &result.order));
        orders.map(|order| order.number).max().unwrap_or(0).saturating_add(1)
    }
}

fn read_result(config_map: &Object) -> Option<ProposalResult> {
    ProposalResult::parse(&config_map.data::<BTreeMap<Text, Escaped>>().ok()?.get(ProposalResult::KEY)?.text()?)
}

fn subject(parent: &Object, related: &Objects, settings: &Settings) -> Result<Subject, Obstacle> {
    let own: ProposalSpec = parent.spec().map_err(Obstacle::Invalid)?;
    spec::validate(&own, settings).map_err(Obstacle::Invalid)?;
    let mut question = vec![parent.metadata.generation.to_string()];
    question.push(parent.metadata.annotations.run.as_deref().unwrap_or_default().into());

    let (name, ground) = if own.release.is_empty() {
        (&own.stack, ground_of_stack(&own, related, settings)?)
    } else {
        (&own.release, of_release::ground(&own, related, settings)?)
    };
    for map in own.sources.iter().filter_map(|source| source.config_map.as_ref()) {
        let used = Reference::new(Kind::ConfigMap, &map.name, "spec.sources");
        used.lack(related).map_or(Ok(()), |lack| Err(Obstacle::Wait(lack)))?;
        question.push(used.version(related));
    }
    Ok(Subject {
        name: name.clone(),
        planned: ground.planned,
        order: ProposalOrder { number: 0, question: names::digest(question, 16), basis: ground.basis },
        is_applying: ground.is_applying,
    })
}

fn ground_of_stack(own: &ProposalSpec, related: &Objects, settings: &Settings) -> Result<Ground, Obstacle> {
    let name = &own.stack;
    let planned =
        |arrived: &StackSpec| spec::confined(arrived).map(|it| Planned::Stack(Box::new(it))).map_err(Obstacle::Invalid);
    let stack = related.find(API_VERSION, "Stack", name);
    if let (None, Some(given)) = (stack, spec::given_spec(own).map_err(Obstacle::Invalid)?) {
        let arrived = spec::arrived(own, &given).map_err(Obstacle::Invalid)?;
        return Ok(Ground { planned: planned(&arrived)?, basis: String::new(), is_applying: false });
    }
    let wait = |cause: &str| Obstacle::Wait(format!("Stack {name} {cause}"));
    let stack = stack.ok_or_else(|| wait("does not exist. Create it, or change spec.stack."))?;
    let theirs = stack.spec().and_then(|spec| stack::validate::validate(&spec, name, settings).map(|()| spec));
    let theirs: StackSpec = theirs.map_err(|error| wait(&format!("must be mended first: {error}")))?;
    if stack.is_being_deleted() || claim::is_destroying(&theirs, false) {
        return Err(wait("is being destroyed or deleted, so it would plan no sources."));
    }
    let arrived = spec::arrived(own, &theirs).map_err(Obstacle::Invalid)?;

    let record_map = related.find("v1", "ConfigMap", &names::record(name));
    let record = record_map.map(stack::read_record).transpose();
    let record = record.map_err(|cause| wait(&format!("has a record that cannot be read: {cause}")))?;
    // A Stack's first run makes the key that every id depends on, and sets its backend up.
    let Some((record_map, record)) = record_map.zip(record).filter(|(_, record)| record.plan.is_some()) else {
        return Err(wait("has not made a plan yet. With `mode: Plan` it does, and applies nothing."));
    };
    Ok(Ground {
        basis: basis(&arrived, &record, &record_map.metadata.uid, &stack.metadata.uid),
        planned: planned(&arrived)?,
        is_applying: record.active.is_some_and(|run| run.phase == Phase::Applying),
    })
}

/// Stands for what a plan's id and its verdict rest on, beside the sources and the real world.
fn basis(arrived: &StackSpec, record: &Record, record_uid: &str, stack_uid: &str) -> String {
    // An approval or a suspension changes no plan, and would have every Proposal of the Stack planned again.
    let spec = StackSpec { approved_plan: String::new(), suspend: false, ..arrived.clone() };
    let inputs = record.last.as_ref().map(|last| [&last.run.order.references, &last.run.order.upstream]);
    let drift = record.drift.as_ref().map(|drift| &drift.addresses);
    let state = json!([record.state, record.resource_count, record.applies, record.epoch, drift]);
    // A clean plan can answer these without moving the state.
    let is_in_doubt = record.plan.as_ref().is_some_and(|plan| plan.summary.held_by.starts_with(HELD_BY_DOUBT));
    let doubts = json!([record.crash.is_some(), record.caution, record.rescued, record.restored, is_in_doubt]);
    names::digest([&json!([spec, inputs, state, doubts]).to_string(), record_uid, stack_uid], 16)
}
