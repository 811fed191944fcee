//! The API server as a runner calls it: server-side applies, merge patches and their preconditions.

use serde_json::{Value, json};
use terrace_core::{
    api::release::tasks::Address,
    deploy::{Api, ApiError, ApiResult, Cascade, KindInfo, Write},
};

use super::{planted, runner::Inside, witness};
use crate::model::{Kind, Weather, World, collector::FOREGROUND};

fn refusal<T>(code: u16, message: &str) -> ApiResult<T> {
    Err(ApiError { code, message: message.into() })
}

fn kind_of(address: &Address) -> Kind {
    Kind::named(&address.kind).unwrap()
}

fn stored(world: &World, address: &Address) -> Option<Value> {
    world.api.get(kind_of(address), &address.name).map(|object| object.json.clone())
}

fn merge(target: &mut Value, patch: &Value) {
    let Some(fields) = patch.as_object() else { return target.clone_from(patch) };
    if !target.is_object() {
        *target = json!({});
    }
    for (name, value) in fields {
        if value.is_null() {
            target.as_object_mut().unwrap().remove(name);
        } else {
            merge(&mut target[name], value);
        }
    }
}

fn check_preconditions(live: Option<&Value>, sent: &Value) -> ApiResult<()> {
    let holds = |field: &str| {
        sent["metadata"].get(field).is_none_or(|wanted| live.is_some_and(|it| it["metadata"][field] == *wanted))
    };
    if holds("uid") && holds("resourceVersion") { Ok(()) } else { refusal(409, "the object has been modified") }
}

/// The model has one manager for all of a manifest, so an apply replaces whatever is not the API server's.
fn applied(live: Option<&Value>, manifest: &Value, manager: &str) -> Value {
    let mut next = live.cloned().unwrap_or_else(|| manifest.clone());
    for place in [&["spec"][..], &["data"], &["metadata", "labels"], &["metadata", "annotations"]] {
        let wanted = place.iter().fold(manifest, |outer, field| &outer[field]);
        if !wanted.is_null() {
            *place.iter().fold(&mut next, |outer, field| &mut outer[field]) = wanted.clone();
        }
    }
    next["metadata"]["managedFields"] = json!([{"manager": manager, "operation": "Apply", "fieldsV1": {"f:spec": {}}}]);
    next
}

impl Inside {
    /// Makes a write. Its answer may be lost, and the real driver then sends it again.
    async fn change<T>(&self, write: impl Fn(&mut World) -> ApiResult<T>) -> ApiResult<T> {
        self.turn().await;
        let first = write(&mut self.world.borrow_mut());
        if !self.world.borrow_mut().strikes(Weather::Unreliable, 25) {
            return first;
        }
        self.world.borrow_mut().reach("lost answer", &self.pod);
        self.turn().await;
        write(&mut self.world.borrow_mut())
    }

    fn store(&self, world: &mut World, next: Value, write: Write) -> Value {
        let address = Address::of(&next);
        if write == Write::DryRun {
            return next;
        }
        witness::on_write(world, &self.pod, &address, Some(&next));
        world.api.put(kind_of(&address), &address.name, |json| *json = next);
        stored(world, &address).unwrap_or_default()
    }
}

impl Api for Inside {
    async fn describe(&self, _: &str, kind: &str) -> ApiResult<Option<KindInfo>> {
        let has_status = |kind| !matches!(kind, Kind::Secret | Kind::ConfigMap | Kind::ServiceAccount);
        Ok(Kind::named(kind).map(|kind| KindInfo { is_namespaced: kind.is_namespaced(), has_status: has_status(kind) }))
    }

    async fn get(&self, address: &Address) -> ApiResult<Option<Value>> {
        self.turn().await;
        let world = self.world.borrow();
        Ok(stored(&world, address).and_then(|object| planted::in_read(&world, object)))
    }

    async fn list(&self, among: &Address, selector: &str) -> ApiResult<Vec<Value>> {
        self.turn().await;
        let world = self.world.borrow();
        let is_selected = |object: &Value| {
            selector.split(',').all(|term| match term.split_once('=') {
                Some((key, value)) => object["metadata"]["labels"][key] == value,
                None => !object["metadata"]["labels"][term].is_null(),
            })
        };
        let selected = world.api.list(kind_of(among)).into_iter().filter(|it| is_selected(&it.json));
        Ok(selected.filter_map(|it| planted::in_read(&world, it.json.clone())).collect())
    }

    async fn create(&self, object: &Value, _: &str, write: Write) -> ApiResult<Value> {
        self.change(|world| match stored(world, &Address::of(object)) {
            Some(_) => refusal(409, "it already exists"),
            None => Ok(self.store(world, object.clone(), write)),
        })
        .await
    }

    async fn apply(&self, object: &Value, manager: &str, write: Write) -> ApiResult<Value> {
        self.change(|world| {
            let live = stored(world, &Address::of(object));
            check_preconditions(live.as_ref(), object)?;
            if let Some(said) = object["spec"]["invalid"].as_str().filter(|_| planted::is_refused(world, write)) {
                world.reach("refused by the API server", &self.pod);
                return refusal(422, &format!("spec.invalid: Invalid value: {said:?}"));
            }
            if object["kind"] == "Deployment" && write == Write::Real && world.strikes(Weather::Unreliable, 8) {
                world.reach("a webhook is away", &self.pod);
                return refusal(500, "failed calling webhook");
            }
            Ok(self.store(world, applied(live.as_ref(), object, manager), write))
        })
        .await
    }

    async fn try_to_replace(&self, object: &Value) -> ApiResult<Value> {
        self.apply(object, "", Write::DryRun).await
    }

    async fn patch(&self, address: &Address, patch: &Value) -> ApiResult<Value> {
        self.change(|world| {
            let Some(mut live) = stored(world, address) else { return refusal(404, "it is not found") };
            check_preconditions(Some(&live), patch)?;
            merge(&mut live, patch);
            Ok(self.store(world, live, Write::Real))
        })
        .await
    }

    async fn delete(&self, live: &Value, cascade: Cascade) -> ApiResult<()> {
        let address = Address::of(live);
        self.change(|world| {
            if stored(world, &address).is_some_and(|it| it["metadata"]["uid"] == live["metadata"]["uid"]) {
                witness::on_write(world, &self.pod, &address, None);
                world.api.delete(
                    kind_of(&address),
                    &address.name,
                    (cascade == Cascade::Foreground).then_some(FOREGROUND),
                );
            }
            Ok(())
        })
        .await
    }

    async fn may(&self, _: &str, _: &Address, _: Option<&str>) -> ApiResult<bool> {
        Ok(true)
    }
}
