//! Picks out the engine's warnings that an approver should see.

use terrace_core::{stack::run::Warnings, text};

use super::{Engine, diagnostics::Diagnostic, output::Output};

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

fn is_noise(warning: &Diagnostic) -> bool {
    warning.is_about_spare_variable() || warning.summary == "Check block assertion known after apply"
}
