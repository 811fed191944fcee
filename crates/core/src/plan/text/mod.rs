//! Writes a plan out for people from its JSON alone, in the manner of the engines.
//!
//! A Proposal's engine runs code that nobody has reviewed, so its own text could say anything. This one has an entry
//! for each change that goes into the plan's id. It shows no value that the plan marks as sensitive.

mod values;

use serde_json::Value;

use self::values::{Sides, Writer};
use super::{
    document::{Delta, Plan, ResourceChange, parsed},
    summary::{self, Summary},
};
use crate::{api::stack::Action, stack::counts};

pub fn render(plan: &Plan) -> String {
    let mut writer = Writer::default();
    let summary = Summary::of(plan);
    if !summary.changes.is_empty() {
        writer.line("The Stack will perform the following actions:\n");
    }
    for resource in &plan.resource_changes {
        write_resource(&mut writer, resource);
    }
    for invocation in &plan.action_invocations {
        writer.line(&format!("  # {} will be invoked", one_line(&invocation.address)));
        let (values, unknown, sensitive) =
            (parsed(invocation.config_values), parsed(invocation.config_unknown), parsed(invocation.config_sensitive));
        let sides = Sides { after: &values, unknown: &unknown, after_sensitive: &sensitive, ..Sides::NONE };
        writer.block("  + action", sides, &Value::Null);
    }
    writer.line(&format!("Plan: {}.", counts(&summary.status())));
    if summary.outputs_changed {
        writer.line("\nChanges to Outputs:");
    }
    for (name, delta) in plan.output_changes.iter().filter(|(_, delta)| !delta.is_no_op()) {
        with_sides(delta, |sides| writer.output(name, sides));
    }
    writer.finish()
}

fn write_resource(writer: &mut Writer, resource: &ResourceChange) {
    let actions = summary::actions(resource);
    if actions.is_empty() {
        return;
    }
    let mut address = one_line(&resource.address);
    if let Some(deposed) = &resource.deposed {
        address = format!("{address} (deposed object {})", one_line(deposed));
    }
    // The worst comes first, since that is the line by which the entries are sorted.
    let mut actions = actions;
    actions.sort_by_key(|action| !action.is_destructive());
    for action in &actions {
        let fate = match action {
            Action::Create => "will be created".into(),
            Action::Update => "will be updated in-place".into(),
            Action::Import => "will be imported".into(),
            Action::Move => format!("has moved from {}", one_line(resource.address_in_state())),
            Action::Delete => "will be destroyed".into(),
            Action::Replace => "must be replaced".into(),
            Action::Forget => "will be removed from the state, and not destroyed".into(),
            Action::Invoke | Action::Unknown => {
                format!("has an action that Terrace does not know: {}", one_line(&resource.change.actions.join(", ")))
            }
        };
        writer.line(&format!("  # {address} {fate}"));
    }
    if let Some(reason) = reason(&resource.action_reason) {
        writer.line(&format!("  # (because {reason})"));
    }
    let sign = match actions[0] {
        Action::Create => "  +",
        Action::Update => "  ~",
        Action::Delete => "  -",
        Action::Replace if resource.change.actions[0] == "create" => "+/-",
        Action::Replace => "-/+",
        _ => "   ",
    };
    let [kind, name] = [&resource.kind, &resource.name].map(|label| Value::from(label.as_str()));
    let (title, forcing) = (format!("{sign} resource {kind} {name}"), parsed(resource.change.replace_paths));
    with_sides(&resource.change, |sides| {
        // What is only forgotten stays as it is.
        let staying = Sides { after: sides.before, after_sensitive: sides.before_sensitive, ..sides };
        writer.block(&title, if actions == [Action::Forget] { staying } else { sides }, &forcing);
    });
}

/// The causes of a deletion or a replacement that its attributes do not show.
fn reason(action_reason: &str) -> Option<&'static str> {
    Some(match action_reason {
        "replace_because_tainted" => "it is tainted",
        "replace_by_triggers" => "something in its replace_triggered_by changes",
        "delete_because_no_resource_config" => "the module no longer has its block",
        "delete_because_no_module" => "its module is no longer called",
        "delete_because_no_move_target" => "it was moved to an address that has no block",
        "delete_because_wrong_repetition" => "its block has gained or lost count or for_each",
        "delete_because_count_index" => "its index is beyond count",
        "delete_because_each_key" => "its key is no longer in for_each",
        _ => return None,
    })
}

fn with_sides(delta: &Delta, write: impl FnOnce(Sides)) {
    let [before, after, unknown, before_sensitive, after_sensitive] =
        &[delta.before, delta.after, delta.after_unknown, delta.before_sensitive, delta.after_sensitive].map(parsed);
    write(Sides { before, after, unknown, before_sensitive, after_sensitive });
}

/// A name must not be able to begin a line of its own.
fn one_line(name: &str) -> String {
    name.replace(|c: char| c == '\n' || crate::text::is_unprintable(c), "\u{fffd}")
}
