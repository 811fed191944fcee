//! Keeps the Stack's baseline in a Secret. It holds only keyed digests, but under addresses that may hold secrets.

use std::collections::BTreeMap;

use terrace_core::{api::names, plan::baseline::StoredBaseline};

use crate::pod::{
    Run,
    cluster::{Data, OwnSecret, data_of},
    tree,
};

pub(crate) const ROLE: &str = "baseline";
/// The number is the format's version.
const KEY: &str = "baseline-1.json.gz";
/// What a Secret holds, less a margin.
const LIMIT_BYTES: usize = 1000 * 1024;

/// Without a baseline, plans are held against the state, and the next settled run takes a new one.
pub(crate) async fn load(run: &Run) -> anyhow::Result<Option<StoredBaseline>> {
    let secret = run.cluster.own_secret(&names::baseline_secret(&run.assignment.stack)).await?;
    Ok(secret.and_then(|secret| decode(&data_of(&secret))))
}

fn decode(data: &Data) -> Option<StoredBaseline> {
    serde_json::from_str(&tree::gunzip(data.get(KEY)?).ok()?).ok()
}

/// A failure is only logged, since it must not make a run fail that has done its work.
pub(crate) async fn save(run: &Run, stored: &StoredBaseline) {
    if let Err(error) = try_save(run, stored).await {
        run.secrets
            .log(&format!("The baseline was not saved, so hand edits are found from the state alone: {error:#}"));
    }
}

async fn try_save(run: &Run, stored: &StoredBaseline) -> anyhow::Result<()> {
    let data = encode(stored)?;
    let fits = !data.is_empty();
    let name = names::baseline_secret(&run.assignment.stack);
    run.cluster.put(OwnSecret { name: &name, role: ROLE, data, annotations: BTreeMap::new() }).await?;
    anyhow::ensure!(fits, "it is too large for a Secret");
    Ok(())
}

/// One that does not fit gives no data, which still takes the place of an outdated one.
fn encode(stored: &StoredBaseline) -> anyhow::Result<Data> {
    let packed = tree::gzip(&serde_json::to_vec(stored)?)?;
    Ok(if packed.len() <= LIMIT_BYTES { Data::from([(KEY.into(), packed)]) } else { Data::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_whole_and_for_another_basis_keeps_only_its_habits() {
        let text = include_str!("../../../../tests/formats/baseline-1.json");
        let data = Data::from([(KEY.into(), tree::gzip(text.as_bytes()).unwrap())]);
        let stored: serde_json::Value = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::to_value(decode(&data).unwrap().for_basis("b1")).unwrap(), stored["baseline"]);
        let mut habits = stored["baseline"].clone();
        (habits["taken"], habits["resources"]) = (false.into(), serde_json::json!({}));
        assert_ne!(habits["recurring"], serde_json::json!([]));
        assert_eq!(serde_json::to_value(decode(&data).unwrap().for_basis("b2")).unwrap(), habits);
    }

    #[test]
    fn a_baseline_is_kept_up_to_1000_kib_compressed() {
        // Random letters and digits shrink to three quarters.
        let is_kept = |packed_kib: usize| {
            let mut random = fastrand::Rng::with_seed(1);
            let noise: String = (0..packed_kib * 1024 * 4 / 3).map(|_| random.alphanumeric()).collect();
            let json = serde_json::json!({"taken": true, "resources": {}, "recurring": [noise], "varying": []});
            let stored = StoredBaseline { basis: "b1".into(), baseline: serde_json::from_value(json).unwrap() };
            decode(&encode(&stored).unwrap()).is_some()
        };
        assert_eq!([980, 1010].map(is_kept), [true, false]);
    }
}
