//! Turns a preview into a Proposal's plan, in the form that a Stack's has.

use serde_json::json;

use crate::{
    api::{
        names,
        stack::{self, Destructive, PlanStatus, Verdict},
    },
    deploy::{
        pin::Inputs,
        preview::{Action, Preview},
        words,
        world::Host,
    },
    text,
};

/// Of each list in the status, and of each text in those.
const MOST_ITEMS: usize = 50;
const MOST_BYTES: usize = 1000;

/// Nothing in it holds a secret value. The default is that nothing would change.
#[derive(Default)]
pub struct Judgement {
    pub plan: PlanStatus,
    /// Each as `pre-upgrade/migrate (shop:1.1.0)`.
    pub jobs: Vec<String>,
    pub text: String,
}

/// `denial` says why the Release would refuse this version.
pub(super) fn of(mut preview: Preview, denial: Option<String>, inputs: &Inputs, host: &impl Host) -> Judgement {
    let harmless = |text: &str| text::shorten(&words::one_line(&host.scrub(text)), MOST_BYTES);
    let held_by = match (&denial, preview.problems.is_empty()) {
        (Some(_), _) => "spec.downgrade",
        (None, false) => "the Release's dry run",
        (None, true) => "",
    };
    preview.problems.splice(..0, denial);
    if !preview.problems.is_empty() {
        preview.jobs.clear();
    }
    // The values are hidden already, but a chart can also put one into a name or a key.
    for change in &mut preview.objects {
        change.fields.iter_mut().for_each(|field| field.path = host.scrub(&field.path));
    }
    let warnings = preview.notes.drain(..).take(MOST_ITEMS).map(|note| harmless(&note)).collect();
    let lines: Vec<String> = words::lines(&preview).into_iter().map(|(_, line)| line).collect();

    let with = |action| preview.objects.iter().filter(move |change| change.action == action);
    let removed = with(Action::Remove).map(|change| (harmless(&change.object), stack::Action::Delete));
    let replaced =
        preview.changed_secrets.iter().map(|key| (harmless(&format!("Secret {key}")), stack::Action::Replace));
    let mut destructive: Vec<_> =
        removed.chain(replaced).map(|(address, action)| Destructive { address, action }).collect();
    let omitted = destructive.len().saturating_sub(MOST_ITEMS) as u64;
    destructive.truncate(MOST_ITEMS);
    let jobs = preview.jobs.iter().map(|job| harmless(&format!("{} ({})", job.hook, job.image)));
    let jobs: Vec<String> = jobs.take(MOST_ITEMS).collect();
    let is_idle = preview.objects.is_empty() && jobs.is_empty() && held_by.is_empty();
    let plan = PlanStatus {
        id: if is_idle { String::new() } else { id(&preview, inputs, &jobs, held_by, host) },
        add: with(Action::Add).count() as u64,
        change: with(Action::Change).count() as u64,
        destroy: with(Action::Remove).count() as u64,
        verdict: if held_by.is_empty() { Verdict::Allow } else { Verdict::Deny },
        held_by: held_by.into(),
        destructive,
        destructive_omitted: (omitted > 0).then_some(omitted),
        warnings,
        ..PlanStatus::default()
    };
    Judgement { plan, jobs, text: host.scrub(&lines.join("\n")) }
}

/// The chart and its plain values stand for the fields' values, which may be checksums of secrets.
fn id(preview: &Preview, inputs: &Inputs, jobs: &[String], held_by: &str, host: &impl Host) -> String {
    let plain: Vec<&str> = inputs.values.iter().filter(|layer| !layer.is_secret).map(|layer| &*layer.text).collect();
    let objects = preview.objects.iter().map(|change| {
        let paths: Vec<&str> = change.fields.iter().map(|field| &*field.path).collect();
        json!([host.scrub(&change.object), change.action, paths]).to_string()
    });
    let rest = json!([inputs.chart_digest, plain, inputs.images, jobs, held_by]).to_string();
    format!("plan-{}", names::digest(objects.chain([rest]), 16))
}
