//! Sums measurements up, and sets them beside their targets.

/// By the nearest rank.
pub fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100).max(1) - 1]
}

pub fn median(samples: &[f64]) -> f64 {
    percentile(samples, 50)
}

pub fn spread(seconds: &[f64]) -> String {
    let [least, middle, most] = [0, 50, 100].map(|percent| percentile(seconds, percent));
    format!("median {middle:.3} s, from {least:.3} to {most:.3}, of {}", seconds.len())
}

pub fn real(count: usize) -> f64 {
    f64::from(u32::try_from(count).unwrap_or(u32::MAX))
}

pub fn at_most(what: &str, figure: f64, target: f64) {
    let verdict = if figure <= target { "met" } else { "MISSED" };
    println!("{what}: {} (target: at most {target}, {verdict})", (figure * 1000.0).round() / 1000.0);
}
