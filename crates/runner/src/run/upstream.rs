//! Reads the Stacks above this one, and asks for a run of those that must go first.

use anyhow::Context;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    ResourceExt,
    api::{ApiResource, PostParams},
};
use terrace_core::{
    api::{
        names,
        stack::{
            Stack,
            record::{self, Record},
        },
    },
    stack::run::precedence::Upstream,
};

use crate::pod::{
    Run,
    cluster::{is_race, patiently, plain},
};

/// One that is missing or unreadable is left out. The server says so, before it orders a run.
pub(super) async fn read_all(run: &Run, wanted: &[(String, bool)]) -> anyhow::Result<Vec<Upstream>> {
    let mut all = Vec::new();
    for (name, is_direct) in wanted {
        all.extend(read(run, name, *is_direct).await?);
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

/// Asks `stack` for the run `number`, or else for its next, which will fetch later than this run did. Returns the number.
///
/// The server sees the upstream's record, so a note on that wakes the upstream. A write that loses a race is made again
/// at the next try.
pub(super) async fn ask_for_run(run: &Run, stack: &str, number: Option<u64>) -> anyhow::Result<Option<u64>> {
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
