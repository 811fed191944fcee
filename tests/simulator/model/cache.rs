//! Watch caches, as Metacontroller and the admission policies have. Each moves only forwards, and at its own pace.

use std::rc::Rc;

use super::{Api, Kind, Object, Weather, World, api::Store};

#[derive(Default)]
struct Cache {
    store: Store,
    delivered: usize,
    stalled_until: i64,
}

#[derive(Default)]
pub struct Caches([Cache; Kind::ALL.len()]);

impl Caches {
    pub fn of(&self, kind: Kind) -> &Store {
        &self.0[kind as usize].store
    }

    pub fn are_fresh(&self, api: &Api) -> bool {
        Kind::ALL.into_iter().all(|kind| self.0[kind as usize].delivered == api.history(kind).len())
    }

    pub fn stall(&mut self, kind: Kind, until: i64) {
        self.0[kind as usize].stalled_until = until;
    }

    /// Returns the objects that changed, both as they were and as they are.
    pub fn advance(&mut self, world: &mut World, kinds: &[Kind]) -> Vec<Rc<Object>> {
        let mut changed = Vec::new();
        for &kind in kinds {
            let (cache, now) = (&mut self.0[kind as usize], world.api.now);
            if cache.delivered == world.api.history(kind).len() || now < cache.stalled_until {
                continue;
            }
            if world.strikes(Weather::Unreliable, 25) {
                cache.stalled_until = now + world.random.i64(6..45);
                world.reach("long stall", &format!("{kind:?} until {}s", cache.stalled_until));
                continue;
            }
            let lag = if world.strikes(Weather::Unreliable, 2) { world.random.i64(1..4) } else { 0 };
            for event in world.api.history(kind)[cache.delivered..].iter().take_while(|event| event.at <= now - lag) {
                changed.extend(cache.store.get(&event.object.name).cloned());
                changed.push(event.object.clone());
                event.replay(&mut cache.store);
                cache.delivered += 1;
            }
        }
        changed
    }

    /// A restart lists everything afresh.
    pub fn relist(&mut self, api: &Api) {
        for kind in Kind::ALL {
            let store = api.list(kind).into_iter().map(|object| (object.name.clone(), object)).collect();
            self.0[kind as usize] = Cache { store, delivered: api.history(kind).len(), stalled_until: 0 };
        }
    }
}
