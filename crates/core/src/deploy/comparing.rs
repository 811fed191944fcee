//! Finds the fields in which two kept revisions differ, with their secret values hidden.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    preview::{Action, ObjectChange},
    secrets::hide_secret,
    values::{self, Layer},
    world::{Site, World},
};
use crate::{
    api::release::{journal::Revision, tasks::Address},
    release::content::Content,
};

impl<W: World> Site<'_, W> {
    /// `packed` gives the content of the journal's entry with a number. What is removed comes first.
    pub async fn compare(
        &self,
        earlier: &Revision,
        later: &Revision,
        packed: impl Fn(u64) -> Option<String>,
    ) -> Result<Vec<ObjectChange>, String> {
        // Both are read before anything is shown, since a secret of one may be in a plain field of the other.
        let (mut before, after) =
            (self.manifests_of(earlier, &packed).await?, self.manifests_of(later, &packed).await?);
        let change = |object: String, action: Action, old: &Value, new: &Value| {
            let address = Address::of(if new.is_null() { old } else { new });
            ObjectChange { object, action, fields: self.changed_fields(&address, old, new) }
        };
        let mut changes = Vec::new();
        for (object, new) in after {
            changes.push(match before.remove(&object) {
                None => change(object, Action::Add, &Value::Null, &new),
                Some(old) => change(object, Action::Change, &old, &new),
            });
        }
        let removed = before.into_iter().map(|(object, old)| change(object, Action::Remove, &old, &Value::Null));
        Ok(removed.chain(changes).filter(|change| !change.fields.is_empty()).collect())
    }

    /// Its objects and its hooks, by their titles.
    async fn manifests_of(
        &self,
        revision: &Revision,
        packed: impl Fn(u64) -> Option<String>,
    ) -> Result<BTreeMap<String, Value>, String> {
        let gone = || format!("the manifests of revision {} are no longer kept", revision.number);
        let mut all = BTreeMap::new();
        let objects: Vec<Value> = if let Some(name) = revision.pin() {
            let pin = self.load_pin(name).await?.ok_or_else(gone)?;
            pin.hide_secrets(self.world);
            if let Some(inputs) = &pin.inputs {
                let public: Vec<Layer> = inputs.values.iter().filter(|layer| !layer.is_secret).cloned().collect();
                all.insert(
                    "The chart's values, other than secret ones".into(),
                    json!({"values": values::merged(&public)}),
                );
            }
            pin.manifests().cloned().collect()
        } else {
            let Content { resources, hooks } = Content::unpack(&packed(revision.entry).ok_or_else(gone)?)?;
            for (list, hooks) in hooks {
                all.extend(hooks.into_iter().map(|hook| (format!("Hook {list}/{}", hook.name), hook.job)));
            }
            resources.iter().inspect(|object| hide_secret(self.world, object)).cloned().collect()
        };
        for object in objects {
            let mut title = self.title(&Address::of(&object));
            // Two groups may have a kind of one name, and a chart may have two hooks of one name.
            while all.contains_key(&title) {
                title.push('+');
            }
            all.insert(title, object);
        }
        Ok(all)
    }
}
