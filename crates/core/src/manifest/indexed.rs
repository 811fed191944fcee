//! Keeps manifests in the user's order, and finds one by its id without a walk over all.

use std::{cell::OnceCell, ops::Deref, slice};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::wire::id::Id;

#[derive(Debug, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Indexed {
    manifests: Vec<Value>,
    /// Their positions, in the order of their ids.
    #[serde(skip)]
    index: OnceCell<Vec<usize>>,
}

impl Indexed {
    pub fn position(&self, id: Id) -> Option<usize> {
        let id_at = |position: &usize| Id::of(&self.manifests[*position]);
        let index = self.index.get_or_init(|| {
            let mut positions: Vec<usize> = (0..self.manifests.len()).collect();
            positions.sort_by_cached_key(id_at);
            positions
        });
        Some(index[index.binary_search_by(|position| id_at(position).cmp(&id)).ok()?])
    }

    pub fn find(&self, id: Id) -> Option<&Value> {
        Some(&self.manifests[self.position(id)?])
    }

    pub fn edit(&mut self) -> &mut [Value] {
        self.index.take();
        &mut self.manifests
    }
}

impl From<Vec<Value>> for Indexed {
    fn from(manifests: Vec<Value>) -> Self {
        Self { manifests, index: OnceCell::new() }
    }
}

impl Deref for Indexed {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.manifests
    }
}

impl<'a> IntoIterator for &'a Indexed {
    type Item = &'a Value;
    type IntoIter = slice::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.manifests.iter()
    }
}
