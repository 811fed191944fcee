//! Reads Kubernetes quantities, such as `500m`, `1Gi` and `2e3`.

use serde_json::Value;

/// In thousandths, the finest that Kubernetes keeps, and rounded so that equal amounts compare equal.
pub(crate) fn thousandths(quantity: &Value) -> Option<f64> {
    let with_unit = |text: &str| {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
        let (letter, base) = unit.strip_suffix('i').map_or((unit, 1000_f64), |letter| (letter, 1024.0));
        let powers = [("m", -1), ("k", 1), ("K", 1), ("M", 2), ("G", 3), ("T", 4), ("P", 5), ("E", 6)];
        let (_, power) = powers.into_iter().find(|(known, _)| *known == letter)?;
        Some(number.parse::<f64>().ok()? * base.powi(power))
    };
    let amount =
        quantity.as_str().map_or_else(|| quantity.as_f64(), |text| text.parse().ok().or_else(|| with_unit(text)));
    amount.map(|amount| (amount * 1000.0).round())
}
