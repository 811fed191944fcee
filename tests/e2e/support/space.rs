//! A test's namespace, and the folder that stands in for the real world.

use std::{
    collections::BTreeMap,
    fs,
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{
    Environment, PROJECT, Release, Stack, Value, json, kubectl, manifests::parent, read, try_run, until_true, with,
};

pub struct Space {
    pub name: String,
    /// Mounted at `/world` in every run.
    world: Option<PathBuf>,
}

impl Space {
    /// A namespace that enforces the `restricted` Pod Security level.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_lowercase(), world: None }.create("restricted")
    }

    pub fn with_world(name: &str) -> Self {
        Self::without_namespace(name).create("privileged")
    }

    /// Only the world, for an Environment to make the namespace.
    pub fn without_namespace(name: &str) -> Self {
        let world = Path::new(&std::env::var("CLUSTER_DIR").unwrap()).join("worlds").join(name.to_lowercase());
        fs::create_dir_all(&world).unwrap();
        fs::set_permissions(&world, fs::Permissions::from_mode(0o777)).unwrap();
        Self { name: name.to_lowercase(), world: Some(world) }
    }

    fn create(self, level: &str) -> Self {
        assert!(self.namespace().is_none(), "another test has the namespace {}", self.name);
        let labels = json!({"pod-security.kubernetes.io/enforce": level});
        self.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name, "labels": labels}}));
        self.kubectl(&["apply", "--kustomize", &format!("{PROJECT}/manifests/runner")]);
        self
    }

    pub fn namespace(&self) -> Option<Value> {
        read(&format!("/api/v1/namespaces/{}", self.name))
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> String {
        kubectl(&[&["--namespace", &self.name], arguments].concat())
    }

    #[track_caller]
    pub fn terrace(&self, arguments: &[&str]) -> String {
        super::run("terrace", &[&["--namespace", &self.name], arguments].concat())
    }

    pub fn try_kubectl(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        try_run(Command::new("kubectl").args(["--namespace", &self.name]).args(arguments), input)
    }

    #[track_caller]
    pub fn apply(&self, object: Value) {
        self.try_kubectl(&["apply", "--server-side", "--force-conflicts", "-f", "-"], &object.to_string()).unwrap();
    }

    pub fn secret(&self, name: &str, values: Value) {
        let encoded = values
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, text)| (key.clone(), BASE64_STANDARD.encode(text.as_str().unwrap())));
        self.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": encoded.collect::<BTreeMap<_, _>>()}));
    }

    pub fn config_map(&self, name: &str, data: Value) {
        self.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}));
    }

    pub fn stack_manifest(&self, name: &str, spec: Value) -> Value {
        let mounts =
            json!({"runner": {"volumes": self.volumes(), "volumeMounts": [{"name": "world", "mountPath": "/world"}]}});
        parent("Stack", name, if self.world.is_some() { with(mounts, spec) } else { spec })
    }

    #[track_caller]
    pub fn stack(&self, name: &str, spec: Value) -> Stack<'_> {
        self.apply(self.stack_manifest(name, spec));
        Stack::existing(self, name)
    }

    #[track_caller]
    pub fn release(&self, name: &str, spec: Value) -> Release<'_> {
        self.apply(parent("Release", name, spec));
        Release::existing(self, name)
    }

    /// The Environment of the same name.
    #[track_caller]
    pub fn environment(&self, spec: Value) -> Environment<'_> {
        let environment = Environment::existing(self, &self.name);
        environment.apply(spec);
        environment
    }

    pub fn volumes(&self) -> Value {
        json!([{"name": "world", "hostPath": {"path": self.world}}])
    }

    /// A hook that runs `script` with the world mounted.
    pub fn hook(&self, name: &str, script: &str) -> Value {
        let container = json!({
            "name": "hook", "image": "localhost/busybox:1.0.0", "command": ["sh", "-c", script],
            "securityContext": {"runAsUser": 65534}, "volumeMounts": [{"name": "world", "mountPath": "/world"}],
        });
        let pod = json!({"containers": [container], "volumes": self.volumes(), "terminationGracePeriodSeconds": 1});
        json!({"name": name, "job": {"template": {"spec": pod}}})
    }

    pub fn path(&self, resource: &str) -> String {
        let group = match resource {
            "stacks" | "releases" | "proposals" | "repositories" => "apis/terrace.dev/v1alpha1",
            "jobs" | "cronjobs" => "apis/batch/v1",
            "leases" => "apis/coordination.k8s.io/v1",
            "controllerrevisions" | "daemonsets" | "deployments" | "statefulsets" => "apis/apps/v1",
            "ingresses" | "networkpolicies" => "apis/networking.k8s.io/v1",
            "poddisruptionbudgets" => "apis/policy/v1",
            "rolebindings" => "apis/rbac.authorization.k8s.io/v1",
            _ => "api/v1",
        };
        format!("/{group}/namespaces/{}/{resource}", self.name)
    }

    pub fn get(&self, resource: &str, name: &str) -> Option<Value> {
        read(&format!("{}/{name}", self.path(resource)))
    }

    pub fn list(&self, resource: &str) -> Vec<Value> {
        read(&self.path(resource)).unwrap()["items"].as_array().unwrap().clone()
    }

    pub fn names(&self, resource: &str) -> Vec<String> {
        self.list(resource).iter().map(|object| object["metadata"]["name"].as_str().unwrap().to_string()).collect()
    }

    #[track_caller]
    pub fn uid(&self, resource: &str, name: &str) -> String {
        self.get(resource, name).unwrap()["metadata"]["uid"].as_str().unwrap().into()
    }

    /// The Pods with the label `app`, other than those that are being deleted.
    pub fn pods_of(&self, app: &str) -> Vec<Value> {
        let belongs =
            |pod: &Value| pod["metadata"]["labels"]["app"] == app && pod["metadata"]["deletionTimestamp"].is_null();
        self.list("pods").into_iter().filter(belongs).collect()
    }

    /// Stays the same for as long as none of those Pods is replaced or restarted.
    #[track_caller]
    pub fn processes_of(&self, app: &str) -> Vec<String> {
        let pods = self.pods_of(app);
        assert!(!pods.is_empty(), "{app} has no Pod");
        pods.iter().map(|pod| pod["status"]["containerStatuses"][0]["containerID"].to_string()).collect()
    }

    pub fn secret_bytes(&self, name: &str) -> Option<BTreeMap<String, Vec<u8>>> {
        let secret = self.get("secrets", name)?;
        let data = secret["data"].as_object().into_iter().flatten();
        Some(data.map(|(key, value)| (key.clone(), BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap())).collect())
    }

    /// A Secret's values as text, or null if it does not exist.
    pub fn secret_values(&self, name: &str) -> Value {
        let texts = |data: BTreeMap<String, Vec<u8>>| {
            data.into_iter().map(|(key, value)| (key, String::from_utf8_lossy(&value).into_owned())).collect()
        };
        self.secret_bytes(name).map_or(Value::Null, texts)
    }

    pub fn state(&self, secret: &str) -> Value {
        let mut json = String::new();
        flate2::read::GzDecoder::new(&self.secret_bytes(secret).unwrap()["tfstate"][..])
            .read_to_string(&mut json)
            .unwrap();
        serde_json::from_str(&json).unwrap()
    }

    pub fn world(&self, file: &str) -> PathBuf {
        self.world.as_ref().unwrap().join(file)
    }

    pub fn touch(&self, file: &str) {
        fs::write(self.world(file), "").unwrap();
    }

    pub fn remove(&self, file: &str) {
        fs::remove_file(self.world(file)).unwrap();
    }

    #[track_caller]
    pub fn await_file(&self, file: &str) {
        until_true(&format!("/world/{file}"), || self.world(file).exists());
    }

    /// What modules and hooks have appended to `/world/log`.
    pub fn log(&self) -> Vec<String> {
        fs::read_to_string(self.world("log")).unwrap_or_default().lines().map(String::from).collect()
    }

    /// The things that really exist, as the modules make them.
    pub fn things(&self) -> Vec<String> {
        let files =
            fs::read_dir(self.world("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut things: Vec<String> = files.filter_map(|file| Some(file.strip_suffix(".thing")?.into())).collect();
        things.sort();
        things
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for arguments in [
                &["get", "terrace,jobs,pods", "-o", "wide"][..],
                &["logs", "-l", "terrace.dev/repository", "--prefix", "--tail", "15"],
                &["logs", "-l", "terrace.dev/stack", "--prefix", "--tail", "15"],
                &["logs", "-l", "terrace.dev/release", "--prefix", "--tail", "15"],
            ] {
                eprintln!("{}", self.try_kubectl(arguments, "").unwrap_or_else(|said| said));
            }
        }
        // A watcher would go on looking, and would lift the suspension below.
        let _ = self.try_kubectl(&["delete", "repositories.terrace.dev", "--all", "--wait=false"], "");
        // A Stack that keeps retrying or checking would slow the other tests.
        for stack in self.try_kubectl(&["get", "stacks", "-o", "name"], "").unwrap_or_default().lines() {
            let _ = self.try_kubectl(&["patch", stack, "--type=merge", "-p", r#"{"spec": {"suspend": true}}"#], "");
        }
        // So would a Release's Pods.
        let _ = self.try_kubectl(&["delete", "releases", "--all", "--wait=false"], "");
    }
}
