//! Offers the small steps from which the checks of a spec are made. An error names the field's path, and never its value.

use super::json::FieldError;

pub(crate) type Checked = Result<(), FieldError>;

pub(crate) fn require(holds: bool, path: impl FnOnce() -> String, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(FieldError::new(path(), cause)) }
}

pub(crate) fn check(holds: bool, path: &str, cause: &str) -> Checked {
    require(holds, || path.into(), cause)
}

pub(crate) fn each<T>(path: &str, items: &[T], check: impl Fn(&T) -> Checked) -> Checked {
    let within = |index: usize, error: FieldError| error.within(&format!("{path}[{index}]"));
    items.iter().enumerate().try_for_each(|(index, item)| check(item).map_err(|error| within(index, error)))
}

pub(crate) fn exactly_one<const N: usize>(given: [bool; N]) -> bool {
    given.into_iter().filter(|given| *given).count() == 1
}
