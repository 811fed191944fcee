//! As much of the API behind a `cloud` block as the engines need to keep a state there.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::{
    Value,
    https::{Request, Response, Server, respond},
    json,
};

pub const TOKEN: &str = "made-up-cloud-token";

/// The organization `acme`. Every workspace exists. One whose name begins with `far` has remote execution.
#[derive(Default)]
pub struct Organization {
    pub states: BTreeMap<String, String>,
    pub locked: BTreeSet<String>,
}

pub fn start() -> (Server, Arc<Mutex<Organization>>) {
    let organization = Arc::<Mutex<Organization>>::default();
    let shared = organization.clone();
    (Server::start(move |request| shared.lock().unwrap().answer(request)), organization)
}

fn workspace(name: &str) -> Value {
    let is_remote = name.starts_with("far");
    json!({"type": "workspaces", "id": format!("ws-{name}"), "attributes": {
        "name": name, "terraform-version": "latest", "tag-names": ["shop"],
        "execution-mode": if is_remote { "remote" } else { "local" }, "operations": is_remote,
        "permissions": {"can-queue-run": true, "can-queue-apply": true, "can-update": true},
    }})
}

fn data(data: Value) -> Response {
    respond(200, json!({"data": data, "meta": {"pagination": {"current-page": 1, "total-pages": 1}}}))
}

fn error(status: u16, title: &str) -> Response {
    respond(status, json!({"errors": [{"status": status.to_string(), "title": title}]}))
}

impl Organization {
    fn answer(&mut self, request: &Request) -> Response {
        if request.path == "/.well-known/terraform.json" {
            return respond(200, json!({"tfe.v2": "/api/v2/", "tfe.v2.1": "/api/v2/", "state.v2": "/api/v2/"}));
        }
        if request.authorization != format!("Bearer {TOKEN}") {
            return error(401, "unauthorized");
        }
        let steps: Vec<&str> = request.path.trim_start_matches("/api/v2/").split('/').collect();
        match steps[..] {
            ["ping"] => {
                let mut response = respond(204, "");
                response.headers_mut().insert("TFP-API-Version", "2.6".parse().unwrap());
                response
            }
            ["organizations", "acme", "entitlement-set"] => {
                data(json!({"type": "entitlement-sets", "id": "org-acme", "attributes": {"operations": true}}))
            }
            ["organizations", "acme", "workspaces"] => data(json!(["shop-tagged", "shop-prefixed"].map(workspace))),
            ["organizations", "acme", "workspaces", name] => data(workspace(name)),
            ["workspaces", id, ref rest @ ..] => self.answer_for(id.trim_start_matches("ws-"), rest, request),
            _ => error(404, "not found"),
        }
    }

    fn answer_for(&mut self, name: &str, steps: &[&str], request: &Request) -> Response {
        let download = format!("https://{}/api/v2/workspaces/ws-{name}/download", request.host);
        let version =
            json!({"type": "state-versions", "id": "sv-1", "attributes": {"hosted-state-download-url": download}});
        match steps {
            ["actions", "lock"] if !self.locked.insert(name.into()) => error(409, "conflict"),
            [] | ["actions", "lock"] => data(workspace(name)),
            ["actions", "unlock"] => {
                self.locked.remove(name);
                data(workspace(name))
            }
            ["vars" | "all-vars"] => data(json!([])),
            ["current-state-version"] if self.states.contains_key(name) => data(version),
            ["download"] => respond(200, &self.states[name]),
            ["state-versions"] => {
                let sent: Value = serde_json::from_str(&request.body).unwrap();
                // These words make the engine send the state in the request, and not as a separate upload.
                let Some(state) = sent["data"]["attributes"]["state"].as_str() else {
                    return error(422, "param is missing or the value is empty: state");
                };
                self.states.insert(name.into(), String::from_utf8(BASE64_STANDARD.decode(state).unwrap()).unwrap());
                data(version)
            }
            _ => error(404, "not found"),
        }
    }
}
