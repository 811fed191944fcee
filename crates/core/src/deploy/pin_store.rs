//! Keeps pins in Secrets: as JSON in gzip, in as many parts as that takes.

use std::io::{Read, Write as _};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Value, json};

use super::{
    marks::OWN_MANAGER,
    pin::{self, Pin},
    secrets,
    world::{Api, Cascade, Site, Write},
};
use crate::{
    api::{names, release::tasks::Address, stack::record::Versioned},
    manifest::annotation,
};

pub const ROLE: &str = "revision";
const KEY: &str = "revision.json.gz";
const PARTS: &str = "terrace.dev/parts";
/// A Secret holds 1 MiB.
const PART_BYTES: usize = 900 * 1024;
const MOST_BYTES: usize = 64 << 20;

/// The label selector of a Release's pins.
pub fn selector(release: &str) -> String {
    format!("{}={},{}={ROLE}", names::JOURNAL_LABEL, names::label_value(release), names::ROLE_LABEL)
}

fn part_name(pin: &str, index: usize) -> String {
    if index == 0 { pin.into() } else { format!("{pin}.{index}") }
}

pub(super) fn gzip(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).map_err(|error| error.to_string())
}

pub(super) fn gunzip(packed: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    GzDecoder::new(packed).take(MOST_BYTES as u64).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

impl<W: Api> Site<'_, W> {
    /// The first part is written last, so a pin whose first part exists is whole.
    pub(super) async fn store_pin(&self, name: &str, pin: &Pin) -> Result<(), String> {
        let json = serde_json::to_vec(pin).map_err(|error| error.to_string())?;
        if json.len() > MOST_BYTES {
            return Err(format!(
                "The revision takes {} MiB with its values, and the limit is 64 MiB",
                json.len() >> 20
            ));
        }
        let packed = gzip(&json)?;
        let parts = packed.chunks(PART_BYTES);
        let count = parts.len();
        for (index, part) in parts.enumerate().rev() {
            let address = self.here("v1", "Secret", &part_name(name, index));
            if let Some(unfinished) = self.read(&address).await? {
                self.world
                    .delete(&unfinished, Cascade::Background)
                    .await
                    .map_err(|error| self.about(&address, &error))?;
            }
            let secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {
                    "name": address.name,
                    "namespace": self.namespace,
                    "labels": {names::JOURNAL_LABEL: names::label_value(self.name), names::ROLE_LABEL: ROLE},
                    "annotations": {PARTS: count.to_string()},
                },
                "immutable": true,
                "data": {KEY: BASE64_STANDARD.encode(part)},
            });
            match self.world.create(&secret, OWN_MANAGER, Write::Real).await {
                // The call was repeated, because its first answer was lost.
                Err(error) if error.code != 409 => return Err(self.about(&address, &error)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Nothing if there is no such pin.
    pub async fn load_pin(&self, name: &str) -> Result<Option<Pin>, String> {
        let Some(first) = self.read(&self.here("v1", "Secret", name)).await? else { return Ok(None) };
        let damaged = |how: &str| format!("The revision in Secret {name} cannot be read: {how}");
        let count: usize = annotation(&first, PARTS).and_then(|count| count.parse().ok()).unwrap_or(1);
        let bytes = |secret: &Value| secrets::secret_data(secret).remove(KEY).unwrap_or_default();
        let mut packed = bytes(&first);
        for index in 1..count {
            let part = self.read(&self.here("v1", "Secret", &part_name(name, index))).await?;
            packed.extend(bytes(&part.ok_or_else(|| damaged(&format!("its part {index} is gone")))?));
        }
        let json = gunzip(&packed).ok_or_else(|| damaged("it is not gzip"))?;
        let read = serde_json::from_slice::<Pin>(&json);
        let version = read
            .as_ref()
            .map(|pin| pin.version)
            .ok()
            .or_else(|| serde_json::from_slice::<Versioned>(&json).ok().map(|it| it.version));
        match version {
            Some(other) if other != pin::VERSION => {
                Err(damaged(&format!("it has format version {other}, and this Terrace reads version {}", pin::VERSION)))
            }
            // Serde's words could quote a value.
            _ => read.map(Some).map_err(|_| damaged("it is not of the right shape")),
        }
    }

    pub(super) async fn delete_pins(&self, is_spent: impl Fn(&str) -> bool) -> Result<(), String> {
        let among = self.here("v1", "Secret", "");
        let all = self
            .world
            .list(&among, &selector(self.name))
            .await
            .map_err(|error| format!("cannot list Secrets: {error}"))?;
        for secret in all {
            let address = Address::of(&secret);
            let pin = address.name.split('.').next().unwrap_or_default();
            if is_spent(pin) {
                self.world.delete(&secret, Cascade::Background).await.map_err(|error| self.about(&address, &error))?;
            }
        }
        Ok(())
    }
}
