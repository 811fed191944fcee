//! Carries a command to its run, or the reply back, in Secrets that are deleted once they have been read.
//!
//! The format is gzipped JSON, cut into parts as a rescued state is. The command line uses this module too.

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    Api,
    api::{DeleteParams, ObjectMeta, PostParams},
};
use serde::{Serialize, de::DeserializeOwned};
use terrace_core::{api::names, text::json};

use super::rescued::{self, Part};
use crate::pod::{cluster::is_race, ownership, tree};

pub struct Parcel<'a> {
    pub api: Api<Secret>,
    pub stack: &'a str,
    pub stack_uid: &'a str,
    pub role: &'static str,
    /// The id of the command's request.
    pub request: &'a str,
}

impl Parcel<'_> {
    pub fn pack(content: &impl Serialize) -> anyhow::Result<Vec<u8>> {
        Ok(tree::gzip(&serde_json::to_vec(content)?)?)
    }

    pub fn unpack<T: DeserializeOwned>(parts: &[Secret]) -> anyhow::Result<T> {
        let packed =
            rescued::join(parts).ok_or_else(|| anyhow::anyhow!("another version of Terrace has written it"))?;
        Ok(json::from_str(&tree::gunzip(&packed)?)?)
    }

    /// It may be called again after a failure.
    pub async fn send(&self, packed: &[u8]) -> kube::Result<()> {
        // The first part goes last, so whoever finds that one finds all.
        for (index, Part { data, annotations }) in rescued::split(packed).into_iter().enumerate().rev() {
            let mut metadata = ObjectMeta {
                name: Some(self.name_of(index)),
                annotations: Some(annotations),
                labels: Some([(names::NO_BACKUP_LABEL.0.into(), names::NO_BACKUP_LABEL.1.into())].into()),
                owner_references: Some(ownership::owner("Stack", self.stack, self.stack_uid)),
                ..ObjectMeta::default()
            };
            ownership::mark(self.stack, &mut metadata, self.role);
            let data = Some(data.into_iter().map(|(key, bytes)| (key, ByteString(bytes))).collect());
            let secret = Secret { metadata, data, immutable: Some(true), ..Secret::default() };
            match self.api.create(&PostParams::default(), &secret).await {
                Err(error) if !is_race(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// There are none if it has not been sent, or has been deleted.
    pub async fn parts(&self) -> kube::Result<Vec<Secret>> {
        let mut parts = Vec::new();
        while let Some(part) = self.api.get_opt(&self.name_of(parts.len())).await? {
            parts.push(part);
        }
        Ok(parts)
    }

    pub async fn exists(&self) -> kube::Result<bool> {
        Ok(self.api.get_metadata_opt(&self.name_of(0)).await?.is_some())
    }

    pub async fn delete(&self) -> kube::Result<()> {
        let mut index = 0;
        while self.api.delete_opt(&self.name_of(index), &DeleteParams::default()).await?.is_some() {
            index += 1;
        }
        Ok(())
    }

    fn name_of(&self, index: usize) -> String {
        names::command_secret(self.stack, self.role, self.request, index)
    }
}
