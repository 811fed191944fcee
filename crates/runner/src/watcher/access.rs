//! Reads the watcher's Secrets. That is done for each look, so a new token needs no restart.

use std::{path::Path, rc::Rc};

use terrace_core::{
    api::{repository::RepositorySpec, stack::Credential},
    inputs::address,
    job::runner_pod::WORK_DIR,
    repository::validate::WEBHOOK_KEY,
    text::sentence,
    watcher::world::Outcome,
};
use terrace_forge::{Access, Client};

use super::git::{Mirror, RealGit};
use crate::{
    inputs::credentials::{self, SECRET_KEYS},
    pod::{
        PRIVATE_DIR,
        cluster::{Cluster, Data},
        secrets::Secrets,
    },
};

/// What is made again only when the spec or a Secret has changed.
#[derive(Default)]
pub(super) struct Connections {
    mirror: Option<Mirror>,
    forge: Option<(Access, Rc<Client>)>,
    /// Whether the Secret that Git uses had the forge's token, when both were last read.
    pub exposes_token: bool,
}

async fn secret(cluster: &Cluster, name: &str) -> Outcome<Data> {
    if name.is_empty() {
        return Ok(Data::new());
    }
    cluster.secret_data(name).await.map_err(|error| sentence(&format!("{error:#}")))
}

/// It is empty if there is none, and no webhook is then taken.
pub(super) async fn webhook_secret(cluster: &Cluster, spec: &RepositorySpec) -> Vec<u8> {
    let name = spec.webhook.as_ref().map_or("", |webhook| &webhook.secret_name);
    secret(cluster, name).await.ok().and_then(|mut data| data.remove(WEBHOOK_KEY)).unwrap_or_default()
}

impl Connections {
    pub(super) async fn git(&mut self, cluster: &Cluster, spec: &RepositorySpec) -> Outcome<RealGit<'_>> {
        let (data, secrets) = (secret(cluster, &spec.secret_name).await?, Secrets::default());
        SECRET_KEYS
            .iter()
            .filter_map(|key| data.get(*key))
            .for_each(|it| secrets.add_text(&String::from_utf8_lossy(it)));
        let credential = Credential { host: address::host(&spec.url), secret_name: spec.secret_name.clone() };
        let given = if spec.secret_name.is_empty() { Vec::new() } else { vec![(&credential, data)] };
        let environment = credentials::write(Path::new(PRIVATE_DIR), &given).map_err(|it| sentence(&it.message))?;

        let mirror = match self.mirror.take().filter(|mirror| mirror.url == spec.url) {
            Some(mirror) => mirror,
            None => Mirror::create(&Path::new(WORK_DIR).join("clone"), &spec.url).await?,
        };
        Ok(RealGit { mirror: self.mirror.insert(mirror), environment, secrets })
    }

    pub(super) async fn forge(&mut self, cluster: &Cluster, spec: &RepositorySpec) -> Outcome<Rc<Client>> {
        let own = spec.pull_requests.as_ref().ok_or("spec.pullRequests is not set.")?;
        let access = Access {
            kind: own.forge,
            git_url: spec.url.clone(),
            api_url: own.api_url.clone(),
            secret_name: own.secret_name.clone(),
            secret: secret(cluster, &own.secret_name).await?,
        };
        let token = access.secret.get("token").map(|token| token.trim_ascii());
        self.exposes_token =
            secret(cluster, &spec.secret_name).await?.values().any(|it| Some(it.trim_ascii()) == token);
        if self.exposes_token {
            return Err(format!(
                "Secret {} has the forge's token too, and the code of a pull request could read it there. Give Git a \
                 token that can only read.",
                spec.secret_name
            ));
        }
        let client = match self.forge.take() {
            Some((known, client)) if known == access => client,
            _ => Rc::new(Client::new(&access).map_err(|error| error.message)?),
        };
        self.forge = Some((access, client.clone()));
        Ok(client)
    }
}
