//! Lets a chart keep its passwords through `lookup` without ever seeing them.
//!
//! It finds its Secrets with a made-up text in the place of each value. What it renders from those is then set right,
//! but only ever to a text that the live object has already. So no secret value gets anywhere new.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use crate::{
    api::{names, release::tasks::Address},
    deploy::{secrets, world::Host},
    manifest::{LAST_APPLIED, edit},
};

#[derive(Clone, Copy)]
pub(super) enum Series {
    First,
    Second,
}

/// It has only letters and digits, as most passwords that charts make up, and owes nothing to the real value.
fn stand_in(secret: &Value, key: &str, series: Series) -> String {
    format!(
        "standin{}",
        names::digest([Address::of(secret).identity().as_bytes(), key.as_bytes(), &[series as u8]], 25)
    )
}

/// `live` as a chart may see it. An empty value stays empty, since charts ask about that.
pub(super) fn disguised(live: &Value, series: Series) -> Value {
    let mut copy = live.clone();
    edit::remove(&mut copy, &["metadata"], "managedFields");
    // Deployers copy a whole object into an annotation.
    for annotation in [LAST_APPLIED, "kubectl.kubernetes.io/last-applied-configuration"] {
        edit::remove(&mut copy, &["metadata", "annotations"], annotation);
    }
    for (key, _) in secrets::secret_data(live).into_iter().filter(|(_, value)| !value.is_empty()) {
        copy["data"][&key] = BASE64_STANDARD.encode(stand_in(live, &key, series)).into();
    }
    copy
}

/// Each stand-in with the real text, both as they are and in base64.
pub(super) struct StandIns(Vec<(String, String)>);

impl StandIns {
    /// Also has the host hide both, so that a stand-in is shown as any secret is.
    pub(super) fn of(own: &[Value], host: &impl Host) -> Self {
        let mut pairs = Vec::new();
        for secret in own {
            secrets::hide_secret(host, secret);
            for (key, real) in secrets::secret_data(secret) {
                let made_up = stand_in(secret, &key, Series::First);
                host.hide("secret", &made_up.as_str().into());
                pairs.push((BASE64_STANDARD.encode(&made_up), BASE64_STANDARD.encode(&real)));
                pairs.push((made_up, String::from_utf8_lossy(&real).into_owned()));
            }
        }
        Self(pairs)
    }

    /// What the chart would have written in the place of `text`, if a stand-in can be seen in that.
    fn real(&self, text: &str) -> Option<String> {
        let replaced = |text: &str| {
            let real = self.0.iter().fold(text.to_string(), |text, (made_up, real)| text.replace(made_up, real));
            (real != text).then_some(real)
        };
        let decoded = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let whole = self.0.iter().find(|(made_up, _)| made_up == text).map(|(_, real)| real.clone());
        whole.or_else(|| Some(BASE64_STANDARD.encode(replaced(&decoded?)?))).or_else(|| replaced(text))
    }

    /// Undoes the changes to `live` that `manifest` has only because of the stand-ins. `controls` are the same manifest
    /// from a second rendering, and from one with other stand-ins.
    ///
    /// Returns the JSON pointers of the texts that are made from a secret in a way that cannot be followed, as a checksum
    /// is. Those are taken to stay.
    pub(super) fn set_right(&self, manifest: &mut Value, [again, other]: [&Value; 2], live: &Value) -> Vec<String> {
        let known: BTreeSet<String> = texts(live).into_iter().map(|(_, text)| text).collect();
        let mut uncompared = Vec::new();
        for (pointer, text) in texts(manifest) {
            let at = |object: &Value| object.pointer(&pointer).and_then(Value::as_str).map(String::from);
            let right = match self.real(&text) {
                Some(real) => known.contains(&real).then_some(real),
                None if at(again).as_ref() == Some(&text) && at(other).is_some_and(|it| it != text) => {
                    at(live).inspect(|_| uncompared.push(pointer.clone()))
                }
                None => None,
            };
            if let Some((place, right)) = manifest.pointer_mut(&pointer).zip(right) {
                *place = right.into();
            }
        }
        uncompared
    }
}

/// Each string in an object with its JSON pointer, except those that say which object it is.
fn texts(object: &Value) -> Vec<(String, String)> {
    let (mut due, mut found) = (vec![(String::new(), object)], Vec::new());
    while let Some((pointer, value)) = due.pop() {
        let inner = |key: &str| format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        match value {
            _ if ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"].contains(&pointer.as_str()) => {}
            Value::String(text) => found.push((pointer, text.clone())),
            Value::Array(items) => due.extend(items.iter().enumerate().map(|(at, it)| (inner(&at.to_string()), it))),
            Value::Object(fields) => due.extend(fields.iter().map(|(key, field)| (inner(key), field))),
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    struct Silent;

    impl Host for Silent {
        fn now(&self) -> jiff::Timestamp {
            jiff::Timestamp::UNIX_EPOCH
        }
        async fn pause(&self, _: u64) {}
        fn log(&self, _: &str) {}
        fn hide(&self, _: &str, _: &Value) {}
        fn show_words(&self, _: &str) {}
        fn scrub(&self, text: &str) -> String {
            text.into()
        }
    }

    /// What a chart makes of a password, in the ways that charts do.
    fn secret(password: &str, host: &str, random: &str) -> Value {
        let data = [
            ("password", password.into()),
            ("url", format!("postgres://shop:{password}@{host}")),
            ("hash", names::digest([password], 16)),
            ("random", random.into()),
        ];
        let data: Value =
            data.into_iter().map(|(key, text): (_, String)| (key, BASE64_STANDARD.encode(text))).collect();
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "data": data})
    }

    fn seen(live: &Value, series: Series) -> String {
        String::from_utf8(secrets::secret_data(&disguised(live, series))["password"].clone()).unwrap()
    }

    #[test]
    fn only_the_values_that_would_really_change_differ_from_the_live_ones() {
        let live = secret("correct-horse", "db", "0");
        let (first, second) = (seen(&live, Series::First), seen(&live, Series::Second));
        let stand_ins = StandIns::of(std::slice::from_ref(&live), &Silent);
        for (host, changed) in [("db", vec!["db/random"]), ("other", vec!["db/random", "db/url"])] {
            let mut manifest = secret(&first, host, "1");
            let controls = [&secret(&first, host, "2"), &secret(&second, host, "3")];
            assert_eq!(stand_ins.set_right(&mut manifest, controls, &live), ["/data/hash"]);
            assert_eq!(secrets::changed_secrets(&live, &manifest), changed);
        }
    }

    #[test]
    fn a_real_value_gets_into_no_object_that_lacks_it() {
        let mut own = secret("correct-horse", "db", "0");
        own["metadata"]["annotations"] = json!({"kubectl.kubernetes.io/last-applied-configuration": "correct-horse"});
        let given = disguised(&own, Series::First).to_string();
        assert!(!given.contains("correct-horse") && !given.contains(own["data"]["password"].as_str().unwrap()));

        let map = |text: &str| json!({"kind": "ConfigMap", "data": {"note": text}});
        let (rendered, other) = (map(&seen(&own, Series::First)), map(&seen(&own, Series::Second)));
        let mut manifest = rendered.clone();
        StandIns::of(&[own], &Silent).set_right(&mut manifest, [&rendered, &other], &map("plain"));
        assert_eq!(manifest, rendered);
    }
}
