//! Has a Release with a runner take over what is live: a Helm release, or the objects that its manifest names.

use anyhow::{Context, anyhow, ensure};
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};
use terrace_core::{
    api::{API_VERSION, names, release::DEPLOYER},
    deploy::{Site, helm_record, preview::Preview, values::data_of},
    wire::id::Id,
};

use super::{diff, journal::Journal};
use crate::{
    adopt::handover,
    cluster::{self, Cluster, plain},
    target::{Kind, Target},
};

const VALUES_KEY: &str = "values.yaml";

/// What only the user knows about a Helm release.
#[derive(Clone, Debug, Default)]
pub struct HelmOptions {
    /// Helm does not store where a chart came from.
    pub repository: Option<String>,
    /// The Secret with the repository's login or its authority.
    pub credentials: Option<String>,
    pub service_account: Option<String>,
}

pub struct Takeover {
    /// The connection to the Release's own namespace.
    pub cluster: Cluster,
    pub target: Target,
    /// The Release as it belongs in Git.
    pub manifest: Value,
    pub preview: Preview,
    /// The Secret with the Helm release's values, if it has any.
    values: Option<Value>,
    adopt: Value,
}

impl Takeover {
    pub async fn of_helm_release(cluster: &Cluster, name: &str, options: &HelmOptions) -> anyhow::Result<Self> {
        let (namespace, world) = (&cluster.namespace, cluster.world(Vec::new())?);
        let record =
            Site { world: &world, namespace, name, uid: "" }.helm_record(name).await.map_err(|cause| anyhow!(cause))?;
        let record = record.with_context(|| {
            format!("there is no Helm release {name} in {namespace}. {}", helm_record::WITHOUT_RECORD)
        })?;
        let (chart, version) = helm_record::chart_of(&record);
        let mut spec = json!({"chart": {"name": chart, "version": version}});
        let values = values_secret(cluster, name, &record["config"]).await?;
        if let Some(secret) = &values {
            spec["chart"]["valuesFrom"] = json!([{"secret": {"name": secret["metadata"]["name"]}}]);
        }
        if let Some(account) = &options.service_account {
            spec["runner"] = json!({"serviceAccountName": account});
        }
        let manifest = json!({"apiVersion": API_VERSION, "kind": "Release", "metadata": {"name": name, "namespace": namespace}, "spec": spec});
        // The repository is added afterwards, so that the look at what would change needs no Helm here.
        let mut takeover = Self::survey(cluster.clone(), manifest, json!({"helm": true}), values).await?;
        if let Some(repository) = &options.repository {
            takeover.manifest["spec"]["chart"]["repository"] = repository.as_str().into();
            if let Some(secret) = &options.credentials {
                let found = cluster::find(&cluster.api::<Secret>(), secret).await?;
                ensure!(found.is_some(), "Secret {secret} does not exist in {namespace}");
                let host = repository.split('/').nth(2).unwrap_or_default();
                takeover.manifest["spec"]["credentials"] = json!([{"host": host, "secretName": secret}]);
            }
            crate::adopt::check(&takeover.adopting(), namespace)?;
        } else {
            takeover.manifest = takeover.adopting();
        }
        Ok(takeover)
    }

    /// A chart takes over the Helm release of its name. Plain manifests are at `image`, or else at their own.
    pub async fn of_manifest(cluster: &Cluster, manifest: &Value, image: Option<&str>) -> anyhow::Result<Self> {
        let adopt = match image {
            None if manifest["spec"]["chart"].is_object() => json!({"helm": true}),
            image => json!({"image": image.or(manifest["spec"]["image"].as_str())}),
        };
        Self::survey(cluster.for_manifest(manifest)?, manifest.clone(), adopt, None).await
    }

    async fn survey(cluster: Cluster, manifest: Value, adopt: Value, values: Option<Value>) -> anyhow::Result<Self> {
        let target = Target { kind: Kind::Release, name: Id::of(&manifest).name.into() };
        if let Some(release) = cluster.find(&target).await? {
            let revisions = Journal::of(&cluster, &release).await?.state.last_revision;
            ensure!(revisions == 0, "{target} already has a revision, so there is nothing to adopt");
        }
        let account = manifest["spec"]["runner"]["serviceAccountName"].as_str().unwrap_or(DEPLOYER);
        let found = cluster::find(&cluster.api::<ServiceAccount>(), account).await?;
        ensure!(
            found.is_some(),
            "ServiceAccount {account} does not exist in {}, and the Release's runner needs it. Apply manifests/deployer there, or name another",
            cluster.namespace
        );
        let mut takeover = Self { cluster, target, manifest, preview: Preview::default(), values, adopt };
        let given = Vec::from_iter(takeover.values.clone());
        takeover.preview =
            diff::with_reach(&takeover.cluster, &takeover.adopting(), given, !takeover.is_of_helm()).await?;
        Ok(takeover)
    }

    pub fn is_of_helm(&self) -> bool {
        self.adopt["helm"] == true
    }

    /// The name of the Secret that gets the Helm release's values.
    pub fn values_secret(&self) -> Option<&str> {
        self.values.as_ref().map(|secret| Id::of(secret).name)
    }

    fn adopting(&self) -> Value {
        let mut manifest = self.manifest.clone();
        manifest["spec"]["adopt"] = self.adopt.clone();
        manifest
    }

    /// Creates the Release. Follow it afterwards, and call [`Self::finish`] once it is Ready.
    pub async fn begin(&self) -> anyhow::Result<()> {
        let (cluster, name) = (&self.cluster, &self.target.name);
        if let Some(secret) = &self.values {
            let (secrets, name) = (cluster.api::<Secret>(), Id::of(secret).name);
            let written = secrets.patch(name, &PatchParams::apply("kubectl"), &Patch::Apply(secret)).await;
            written.map_err(plain).with_context(|| format!("cannot write Secret {name}"))?;
        }
        let world = cluster.world(Vec::new())?;
        let site = Site { world: &world, namespace: &cluster.namespace, name, uid: "" };
        for address in self.preview.adopted.iter().filter(|_| !self.is_of_helm()) {
            site.hand_over(address).await.map_err(|cause| anyhow!("cannot hand over {cause}. Run this again"))?;
        }
        handover::create(cluster, &self.target, &self.adopting()).await.map(drop)
    }

    /// Takes `adopt` out of the spec, unless the chart has no origin and so needs it.
    pub async fn finish(&self) -> anyhow::Result<()> {
        if !self.has_origin() {
            return Ok(());
        }
        self.cluster.edit(&self.target, &json!({"spec": {"adopt": null}})).await.map(drop)
    }

    /// Whether the Release can be rendered anew, which any later change needs.
    pub fn has_origin(&self) -> bool {
        let chart = &self.manifest["spec"]["chart"];
        chart.is_null() || !chart["repository"].is_null() || !chart["sources"].is_null()
    }
}

/// The values may hold passwords, so they go into a Secret and not into the spec.
async fn values_secret(cluster: &Cluster, release: &str, values: &Value) -> anyhow::Result<Option<Value>> {
    if values.as_object().is_none_or(serde_json::Map::is_empty) {
        return Ok(None);
    }
    let (name, text) = (format!("{release}-helm-values"), serde_json::to_string_pretty(values)? + "\n");
    ensure!(names::is_object_name(&name), "{release} is not a legal name for a Release");
    if let Some(existing) = cluster::find(&cluster.api::<Secret>(), &name).await? {
        let is_same = data_of(&json!(existing)).get(VALUES_KEY).is_some_and(|stored| stored == text.as_bytes());
        ensure!(is_same, "Secret {name} exists with other content, and the values need that name. Delete it first");
    }
    let metadata = json!({"name": name, "namespace": cluster.namespace});
    Ok(Some(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {VALUES_KEY: text}})))
}
