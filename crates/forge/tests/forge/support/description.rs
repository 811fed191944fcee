//! Checks an exchange against a forge's published description. GitHub's is in the format's version 3, GitLab's in 2.

use std::{env, fs, path::PathBuf, sync::LazyLock};

use serde_json::{Value, json};
use terrace_core::api::repository::ForgeKind;

use super::{
    programs::{install, project, skip},
    schema::{self, Rigour, items, resolve},
    server::{Reply, Request},
};

pub struct Description(Value);

static GITHUB: LazyLock<Vec<Description>> = LazyLock::new(|| {
    let paths = install("the checks against GitHub's description", "tests/forges/github-descriptions", &[]);
    let read = |path| Description(serde_json::from_slice(&fs::read(path).unwrap()).unwrap());
    paths.unwrap_or_default().lines().map(read).collect()
});

/// No registry has it, so the checks are skipped without it even if `NO_SKIPS` is set.
static GITLAB: LazyLock<Vec<Description>> = LazyLock::new(|| {
    let named = env::var_os("GITLAB_OPENAPI").map(PathBuf::from);
    let beside = project("../shared/cases/gitlab/openapi_v2.yaml");
    if named.is_none() && !beside.exists() {
        skip("the checks against GitLab's description", "set GITLAB_OPENAPI to its doc/api/openapi/openapi_v2.yaml");
        return Vec::new();
    }
    let text = fs::read_to_string(named.unwrap_or(beside)).unwrap();
    let mut document: Value = serde_saphyr::from_str(&text).unwrap();
    assert_eq!(document["swagger"], "2.0", "GitLab's description must be openapi_v2.yaml");
    add_what_gitlab_omits(&mut document);
    vec![Description(document)]
});

/// It describes what these routes answer, but not the routes. They are as in GitLab's pages on notes and users.
fn add_what_gitlab_omits(document: &mut Value) {
    let answer = |entity| json!({"200": {"schema": {"$ref": format!("#/definitions/API_Entities_{entity}")}}});
    let query = ["sort", "page", "per_page"].map(|name| json!({"in": "query", "name": name}));
    let body = json!({"in": "body", "schema": {"required": ["body"], "properties": {"body": {"type": "string"}}}});
    let write = json!({"parameters": [body], "responses": answer("Note")});
    let notes = "/api/v4/projects/{id}/merge_requests/{noteable_id}/notes";
    for (path, operations) in [
        ("/api/v4/user".into(), json!({"get": {"responses": answer("UserBasic")}})),
        (notes.into(), json!({"get": {"parameters": query, "responses": answer("Note")}, "post": write})),
        (format!("{notes}/{{note_id}}"), json!({"get": {"responses": answer("Note")}, "put": write})),
    ] {
        document["paths"].as_object_mut().unwrap().entry(path).or_insert(operations);
    }
}

impl Description {
    /// There are none if the checks are skipped.
    pub fn of(kind: ForgeKind) -> &'static [Self] {
        if kind == ForgeKind::GitLab { &GITLAB } else { &GITHUB }
    }

    pub fn check(&self, request: &Request, reply: &Reply) -> Result<(), String> {
        let operation = self.operation(request)?;
        let parameters: Vec<_> = items(&operation["parameters"]).iter().map(|it| resolve(&self.0, it)).collect();
        for (name, text) in request.url.query_pairs() {
            let parameter = parameters.iter().find(|it| it["in"] == "query" && it["name"] == *name);
            let parameter = parameter.ok_or(format!("the parameter {name} is not described"))?;
            let value = text.parse::<u64>().map_or_else(|_| json!(text), Value::from);
            schema::check(&self.0, parameter.get("schema").unwrap_or(parameter), &value, Rigour::Whole)?;
        }
        match parameters.iter().find(|it| it["in"] == "body").copied().or(operation.get("requestBody")) {
            Some(body) => schema::check(&self.0, &self.content(body)["schema"], &request.body, Rigour::Whole)?,
            None if request.body.is_null() => {}
            None => return Err("no body is described".into()),
        }
        if reply.status >= 300 {
            return Ok(());
        }
        let is_gitlab = self.0.get("swagger").is_some();
        let responses = &operation["responses"];
        // GitLab answers a POST with 201, also where it describes 200.
        let response = responses.get(reply.status.to_string()).or(responses.get("200").filter(|_| is_gitlab));
        let response = response.ok_or(format!("the status {} is not described", reply.status))?;
        let rigour = if is_gitlab { Rigour::Names } else { Rigour::Part };
        schema::check(&self.0, &self.content(response)["schema"], &serde_json::from_str(&reply.body).unwrap(), rigour)
    }

    /// The first answer that the description gives as an example of a success.
    pub fn example(&self, request: &Request) -> Reply {
        let (status, response) =
            self.operation(request).unwrap()["responses"].as_object().unwrap().iter().next().unwrap();
        let example = self.content(response)["examples"].as_object().unwrap().values().next().unwrap();
        Reply::json(status.parse().unwrap(), &resolve(&self.0, example)["value"])
    }

    fn content<'a>(&'a self, message: &'a Value) -> &'a Value {
        let message = resolve(&self.0, message);
        message.pointer("/content/application~1json").unwrap_or(message)
    }

    /// Of the paths that match, the one with the fewest variables counts.
    fn operation(&self, request: &Request) -> Result<&Value, String> {
        let path = request.url.path();
        let parts: Vec<_> = path.strip_prefix("/api/v3").unwrap_or(path).split('/').collect();
        let matches = |template: &str| {
            template.split('/').count() == parts.len()
                && template.split('/').zip(&parts).all(|(name, part)| name == *part || name.starts_with('{'))
        };
        let paths = self.0["paths"].as_object().unwrap().iter().filter(|(template, _)| matches(template));
        let operations = paths.min_by_key(|(template, _)| template.matches('{').count());
        operations.and_then(|(_, it)| it.get(request.method.to_lowercase())).ok_or("the route is not described".into())
    }
}
