//! Picks out the engine's warnings that an approver should see.

use terrace_core::{api::stack::StackSpec, stack::run::Warnings, text};

use super::{Engine, diagnostics::Diagnostic, module::Module, output::Output};

const REMARK_BYTES: usize = 400;

pub(crate) fn of(engine: &Engine, output: &Output) -> Warnings {
    let mut warnings = Warnings::default();
    for warning in output.diagnostics.iter().filter(|diagnostic| !diagnostic.is_error()) {
        let described = engine.describe(warning).split_whitespace().collect::<Vec<_>>().join(" ");
        let remark = text::shorten(&described, REMARK_BYTES);
        match warning.summary.as_str() {
            "Resource targeting is in effect" | "Applied changes may be incomplete" => warnings.is_targeted = true,
            "Check block assertion failed" => warnings.failed_checks.push(remark),
            _ if is_noise(warning) => {}
            _ => warnings.others.push(remark),
        }
    }
    warnings
}

/// A misspelt variable leaves its default in the plan, which the approver must know.
pub(crate) fn of_plan(engine: &Engine, output: &Output, module: &Module, spec: &StackSpec) -> Warnings {
    let mut warnings = of(engine, output);
    let remark = about_unknown_variables(module, spec).map(|remark| text::shorten(&remark, REMARK_BYTES));
    warnings.others.splice(..0, remark);
    warnings
}

pub(crate) fn about_unknown_variables(module: &Module, spec: &StackSpec) -> Option<String> {
    let unknown: Vec<&String> =
        spec.vars.keys().filter(|name| module.is_whole && !module.variables.contains_key(*name)).collect();
    let names = text::first_few(&unknown, unknown.len());
    (!unknown.is_empty()).then(|| format!("The module declares no variable {names}, which spec.vars sets."))
}

fn is_noise(warning: &Diagnostic) -> bool {
    warning.is_about_spare_variable() || warning.summary == "Check block assertion known after apply"
}
