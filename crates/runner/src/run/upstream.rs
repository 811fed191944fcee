//! Reads the Stacks above this one, and asks for a run of those that must go first.

use std::collections::BTreeSet;

use anyhow::Context;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    ResourceExt,
    api::{ApiResource, DynamicObject, PostParams},
};
use terrace_core::{
    api::{
        names,
        stack::{
            Stack, StackSpec,
            record::{self, Outcome, Record},
        },
    },
    stack::run::precedence::{self, Precedence, Upstream},
};

use crate::pod::{
    Run,
    cluster::{is_race, patiently, plain},
    ending::{Attempt, Ending},
};

/// The Stacks that `stack` depends on, directly or not. Call it before any of their outputs is read: an upstream that had
/// finished by then has written those of its commit.
pub async fn read_all(run: &Run, stack: &DynamicObject, spec: &StackSpec) -> anyhow::Result<Vec<Upstream>> {
    let direct = spec.upstream();
    let paths = stack.data["status"]["upstream"].as_array().into_iter().flatten();
    let further = paths.filter_map(|path| path.as_str()?.split_once('/')).filter(|(first, _)| direct.contains(first));
    let names: BTreeSet<&str> =
        further.filter_map(|(_, rest)| rest.rsplit('/').next()).chain(direct.iter().copied()).collect();
    let mut all = Vec::new();
    for name in names {
        // Whether an upstream is missing or unreadable is for the hook to say, which does so before it orders a run.
        all.extend(read(run, name, direct.contains(name)).await?);
    }
    Ok(all)
}

async fn read(run: &Run, name: &str, is_direct: bool) -> anyhow::Result<Option<Upstream>> {
    let found = run.cluster.get_untyped(&ApiResource::erase::<Stack>(&()), name).await;
    let Some(stack) = found.map_err(plain).with_context(|| format!("cannot read Stack {name}"))? else {
        return Ok(None);
    };
    let map = run.cluster.get::<ConfigMap>(&names::record(name)).await?;
    let record = map.as_ref().and_then(record_in);
    let (Ok(spec), Some(record)) = (terrace_core::text::json::from_value(&stack.data["spec"]), record) else {
        return Ok(None);
    };
    let generation = stack.metadata.generation.unwrap_or_default();
    Ok(Some(Upstream { name: name.into(), is_direct, generation, spec, record }))
}

/// Ends the run if an upstream must go first. `record` has the sources that this run has fetched.
pub async fn let_go_first(run: &Run, spec: &StackSpec, upstreams: &[Upstream], record: &mut Record) -> Attempt<()> {
    record.requested_runs.retain(|name, _| upstreams.iter().any(|upstream| upstream.name == *name));
    let (mut waits, mut waits_on_distant) = (Vec::new(), false);
    for upstream in upstreams {
        let name = &upstream.name;
        match precedence::of(spec, &record.sources, upstream, record.requested_runs.get(name)) {
            Precedence::Clear => drop(record.requested_runs.remove(name)),
            Precedence::Answered => {}
            Precedence::Unfinished => {
                waits.push(format!("Waiting for Stack {name} to finish."));
                waits_on_distant |= !upstream.is_direct;
            }
            Precedence::Behind(mut request) => {
                let repeated = (record.requested_runs.get(name) == Some(&request)).then_some(request.number);
                request.number = ask_for_run(run, name, repeated).await?.unwrap_or(request.number);
                waits.push(format!("Waiting for Stack {name} to run the same sources first ({}).", request.versions));
                record.requested_runs.insert(name.clone(), request);
            }
        }
    }
    if waits_on_distant {
        // The hook sees only direct upstreams. Once those are waiting too, it stops starting runs that cannot plan.
        for direct in upstreams.iter().filter(|upstream| upstream.is_direct) {
            ask_for_run(run, &direct.name, None).await?;
        }
    }
    if waits.is_empty() { Ok(()) } else { Err(Ending::new(Outcome::Postponed, waits.join(" "))) }
}

/// Asks `stack` for the run `number`, or else for its next, which will fetch later than this run did. Returns the number.
///
/// The upstream's hook sees its record, so a note on that wakes it. A write that loses a race is made again at the next try.
async fn ask_for_run(run: &Run, stack: &str, number: Option<u64>) -> anyhow::Result<Option<u64>> {
    let name = names::record(stack);
    let Some(mut map) = run.cluster.get::<ConfigMap>(&name).await? else { return Ok(None) };
    let Some(number) = number.or_else(|| Some(record_in(&map)?.sequence + 1)) else { return Ok(None) };
    // Another dependant may have asked for a later run, which answers this request too.
    let asked = map.annotations().get(names::WANTED_RUN_ANNOTATION).and_then(|asked| asked.parse::<u64>().ok());
    if asked.is_some_and(|asked| asked >= number) {
        return Ok(Some(number));
    }
    map.annotations_mut().insert(names::WANTED_RUN_ANNOTATION.into(), number.to_string());
    let (api, options) = (run.cluster.api::<ConfigMap>(), PostParams::default());
    match patiently(async || api.replace(&name, &options, &map).await).await {
        Err(error) if !is_race(&error) => {
            Err(plain(error)).with_context(|| format!("cannot ask Stack {stack} for a run"))
        }
        _ => Ok(Some(number)),
    }
}

fn record_in(map: &ConfigMap) -> Option<Record> {
    Record::parse(map.data.as_ref()?.get(record::KEY)?).ok()
}
