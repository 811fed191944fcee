//! Reads and writes a state in the `kubernetes` backend. It is gzip in one Secret, or under Terraform in as many as it
//! takes.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use k8s_openapi::{
    ByteString,
    api::{coordination::v1::Lease, core::v1::Secret},
};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ObjectMeta},
};
use terrace_core::api::{
    names::{self, state_secret},
    stack::{EngineName, StackSpec},
};
use terrace_runner::engine::kube_state::{self, STATE_KEY, packed_in};

use crate::cluster::{Cluster, find, our_post, plain};

const SECRET_BYTES: usize = 1024 * 1024;

pub(crate) struct Store {
    pub(super) namespace: String,
    /// The first Secret's name.
    pub(super) name: String,
    /// Terraform finds the Secrets by these.
    pub(super) labels: BTreeMap<String, String>,
    pub(super) leases: Api<Lease>,
    secrets: Api<Secret>,
    engine: EngineName,
}

impl Store {
    pub(super) fn new(
        cluster: &Cluster,
        namespace: &str,
        spec: &StackSpec,
        suffix: &str,
        more_labels: BTreeMap<String, String>,
    ) -> anyhow::Result<Self> {
        let name = state_secret(&spec.workspace, suffix);
        let is_legal = names::is_object_name(&name) && names::is_dns_label(namespace);
        ensure!(is_legal, "the backend's workspace, secret_suffix and namespace give no legal name for a Secret");
        let labels = [
            ("tfstate", "true"),
            ("tfstateSecretSuffix", suffix),
            ("tfstateWorkspace", &spec.workspace),
            ("app.kubernetes.io/managed-by", "terraform"),
        ];
        Ok(Self {
            name,
            labels: labels.into_iter().map(|(key, value)| (key.into(), value.into())).chain(more_labels).collect(),
            leases: Api::namespaced(cluster.client.clone(), namespace),
            secrets: Api::namespaced(cluster.client.clone(), namespace),
            namespace: namespace.into(),
            engine: spec.engine.name,
        })
    }

    fn part_name(&self, index: usize) -> String {
        kube_state::part_name(&self.name, index)
    }

    async fn parts(&self) -> anyhow::Result<Vec<Secret>> {
        let mut parts = Vec::new();
        while let Some(part) = find(&self.secrets, &self.part_name(parts.len())).await? {
            parts.push(part);
        }
        Ok(parts)
    }

    /// The compressed state. It is empty if there is none.
    pub(crate) async fn read(&self) -> anyhow::Result<Vec<u8>> {
        Ok(self.parts().await?.iter().filter_map(packed_in).flatten().copied().collect())
    }

    pub(super) fn check_size(&self, packed: &[u8]) -> anyhow::Result<()> {
        ensure!(
            self.engine == EngineName::Terraform || packed.len() <= SECRET_BYTES,
            "the state takes {} KiB compressed, and OpenTofu's `kubernetes` backend holds 1024 KiB. Point spec.backend \
             at another backend first",
            packed.len().div_ceil(1024)
        );
        Ok(())
    }

    /// The caller holds the lock. A failure can leave a part of it written.
    pub(super) async fn write(&self, packed: &[u8]) -> anyhow::Result<()> {
        let (found, chunks) = (self.parts().await?, packed.chunks(SECRET_BYTES));
        let surplus = chunks.len()..found.len();
        let mut labels = self.labels.clone();
        labels.extend(found.first().map(|first| first.labels().clone()).unwrap_or_default());
        for (index, chunk) in chunks.enumerate() {
            let name = self.part_name(index);
            let metadata = ObjectMeta {
                name: Some(name.clone()),
                labels: Some(labels.clone()),
                annotations: Some([("encoding".into(), "gzip".into())].into()),
                ..ObjectMeta::default()
            };
            let mut secret = found.get(index).cloned().unwrap_or(Secret { metadata, ..Secret::default() });
            secret.data.get_or_insert_default().insert(STATE_KEY.into(), ByteString(chunk.into()));
            let written = match found.get(index) {
                Some(old) if *old == secret => continue,
                Some(_) => self.secrets.replace(&name, &our_post(), &secret).await,
                None => self.secrets.create(&our_post(), &secret).await,
            };
            written.map_err(plain).with_context(|| format!("cannot write Secret {name}"))?;
        }
        for name in surplus.rev().map(|index| self.part_name(index)) {
            let deleted = self.secrets.delete_opt(&name, &DeleteParams::default()).await;
            deleted.map_err(plain).with_context(|| format!("cannot delete Secret {name}"))?;
        }
        Ok(())
    }
}
