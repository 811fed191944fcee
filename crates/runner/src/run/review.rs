//! Keeps a plan for people to read, and explains why an approval no longer fits.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use terrace_core::{
    api::{
        names,
        stack::{Volatile, record::PlanRecord},
    },
    plan::identity::{CHANGES, VARIABLES, Values},
    stack::run::{Attempt, Machine, OutdatedPlan, PlanFile, Planned},
    text,
};

use super::planning;
use crate::{
    inputs::workspace::Workspace,
    pod::{
        Run,
        cluster::{OwnSecret, data_of},
        tree,
    },
    store::plan::{self, ID_ANNOTATION, ROLE},
};

/// The number is the format's version.
const VALUES_KEY: &str = "digests-2.json.gz";
const FORMER_VALUES_KEY: &str = "digests-1.json.gz";

/// Writes the readable plan, and returns its Secret's name.
pub(super) async fn keep(workspace: &Workspace<'_>, made: &Planned) -> Attempt<String> {
    let engine = &workspace.engine;
    let shown = engine.show("-no-color", planning::path(PlanFile::Main)).await?;
    let values = tree::gzip(json!(made.naming.values).to_string().as_bytes())?;
    let data = plan::entries(&engine.run.secrets.scrub(&shown.stdout), Some((VALUES_KEY, values)))?;
    let name = names::plan_secret(&engine.run.assignment.stack);
    let annotations = BTreeMap::from([(ID_ANNOTATION.into(), made.naming.id.clone())]);
    engine.run.cluster.put(OwnSecret { name: &name, role: ROLE, data, annotations }).await?;
    Ok(name)
}

/// Says how the run's plan differs from `approved`, the plan before it. Call it before [`keep`] replaces that one.
pub(super) async fn explain(run: &Run, machine: &Machine, approved: &PlanRecord) -> Attempt<OutdatedPlan> {
    let (spec, made) = (machine.spec()?, machine.planned()?);
    let id = &spec.approved_plan;
    let stored = run.cluster.own_secret(&names::plan_secret(&run.assignment.stack)).await?;
    let stored = stored.as_ref().map(data_of).unwrap_or_default();
    // Digests can be compared only with others of their version.
    let (earlier, fresh) = match (stored.get(FORMER_VALUES_KEY), &made.former_naming) {
        (Some(earlier), Some(former)) => (Some(earlier), former),
        _ => (stored.get(VALUES_KEY), &made.naming),
    };
    let all_parts: BTreeSet<&String> = fresh.parts.keys().chain(approved.parts.keys()).collect();
    let parts = all_parts.into_iter().filter(|name| approved.parts.get(*name) != fresh.parts.get(*name));
    let parts: Vec<&str> = parts.map(String::as_str).collect();
    if parts.is_empty() {
        let explanation = format!("The approved plan {id} was not applied: an earlier Terrace gave it that id.");
        return Ok(OutdatedPlan { explanation, ..OutdatedPlan::default() });
    }
    let earlier = earlier.and_then(|packed| serde_json::from_str::<Values>(&tree::gunzip(packed).ok()?).ok());
    let differences = scrubbed(run, earlier.map(|earlier| earlier.differences(&fresh.values)).unwrap_or_default());

    let named: Vec<&str> = parts.iter().map(|part| if *part == CHANGES { "planned changes" } else { part }).collect();
    let place = if differences.is_empty() { String::new() } else { format!(", at {}", describe(&differences)) };
    let explanation =
        format!("The approved plan {id} was not applied: a fresh plan differs in its {}{place}.", named.join(" and "));
    let may_be_volatile = parts.iter().all(|part| [CHANGES, VARIABLES].contains(part));
    Ok(OutdatedPlan { explanation, may_be_volatile, names_values: !differences.is_empty() })
}

/// Adds what to do about the `volatile` values, which have differed between two plans in a row.
pub(crate) fn explain_volatile(run: &Run, outdated: OutdatedPlan, volatile: Vec<Volatile>) -> String {
    let OutdatedPlan { explanation, names_values, .. } = outdated;
    if !volatile.is_empty() {
        let entries = entries(&scrubbed(run, volatile));
        format!(
            "{explanation} It differs every time, so no approval can match until spec.policy.volatile has {entries}."
        )
    } else if names_values {
        format!("{explanation} If those differ in every plan, list them in spec.policy.volatile.")
    } else {
        explanation
    }
}

/// Messages cut long addresses short, after which a secret in a key would not be recognised.
fn scrubbed(run: &Run, mut differences: Vec<Volatile>) -> Vec<Volatile> {
    for address in differences.iter_mut().flat_map(|entry| &mut entry.addresses) {
        *address = run.secrets.scrub_keys(address);
    }
    differences
}

fn describe(differences: &[Volatile]) -> String {
    let one = |entry: &Volatile| match entry.attributes.len() {
        0 => entry.addresses.concat(),
        total => format!("{} ({})", entry.addresses.concat(), text::first_few(&entry.attributes, total)),
    };
    text::first_few(&differences.iter().take(5).map(one).collect::<Vec<_>>(), differences.len())
}

/// YAML to paste. An address covers its instances, so they share an entry.
fn entries(volatile: &[Volatile]) -> String {
    let mut all: Vec<String> = volatile
        .iter()
        .map(|entry| {
            let address = entry.addresses.concat();
            let resource =
                address.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')).map_or(&*address, |(start, _)| start);
            match entry.attributes.as_slice() {
                [] => format!("{{addresses: [{}]}}", json!(resource)),
                attributes => format!("{{addresses: [{}], attributes: {}}}", json!(resource), json!(attributes)),
            }
        })
        .collect();
    all.dedup();
    format!("[{}]", text::first_few(&all, all.len()))
}
