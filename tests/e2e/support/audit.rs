//! Metacontroller's requests, as the API server logged them. `benches/cluster` reads them through this file too.

use std::{
    fmt,
    fs::File,
    io::{self, BufRead, BufReader},
    path::Path,
};

use serde_json::Value;

pub struct Request {
    pub verb: String,
    pub namespace: String,
    /// As in a role: `stacks/status`.
    pub resource: String,
    pub name: String,
    pub code: u64,
}

impl Request {
    /// One that was refused, or changed nothing, counts too.
    pub fn is_write(&self) -> bool {
        self.verb != "get"
    }

    /// Each sync ends by reading its parent.
    pub fn ends_a_sync(&self) -> bool {
        self.verb == "get" && ["stacks", "releases", "environments"].contains(&self.resource.as_str())
    }

    fn read(event: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
        let object = &event["objectRef"];
        let resource = [&object["resource"], &object["subresource"]].into_iter().filter_map(Value::as_str);
        Self {
            verb: text(&event["verb"]),
            namespace: text(&object["namespace"]),
            resource: resource.collect::<Vec<_>>().join("/"),
            name: text(&object["name"]),
            code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
        }
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {} {}", self.verb, self.resource, self.name, self.code)
    }
}

pub struct Audit {
    log: BufReader<File>,
    /// The start of a line that is still being written.
    line: String,
}

impl Audit {
    pub fn from_now() -> io::Result<Self> {
        let cluster = std::env::var_os("CLUSTER_DIR").unwrap_or_default();
        let log = BufReader::new(File::open(Path::new(&cluster).join("logs/audit.jsonl"))?);
        let mut audit = Self { log, line: String::new() };
        while audit.next_line()?.is_some() {}
        Ok(audit)
    }

    /// The requests since the last call.
    pub fn take(&mut self) -> io::Result<Vec<Request>> {
        let mut requests = Vec::new();
        while let Some(line) = self.next_line()? {
            requests.push(Request::read(&serde_json::from_str(&line)?));
        }
        Ok(requests)
    }

    fn next_line(&mut self) -> io::Result<Option<String>> {
        self.log.read_line(&mut self.line)?;
        Ok(self.line.ends_with('\n').then(|| std::mem::take(&mut self.line)))
    }
}
