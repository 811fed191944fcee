//! A running `terrace ui`. The end-to-end tests and the benchmark use this file too.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

pub struct Ui {
    pub process: Child,
    /// As `http://127.0.0.1:7420`.
    pub origin: String,
    pub token: String,
}

impl Ui {
    /// On a free port, with no browser of its own.
    pub fn start(program: &str, arguments: &[&str]) -> Self {
        Self::of(Command::new(program).args(["ui", "--no-open", "--listen=127.0.0.1:0"]).args(arguments))
    }

    pub fn of(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let address = BufReader::new(process.stdout.take().unwrap()).lines().next().expect("it did not start").unwrap();
        let (origin, token) = address.split_once("/#token=").unwrap();
        Self { process, origin: origin.into(), token: token.into() }
    }

    /// The address that it has printed.
    pub fn address(&self) -> String {
        format!("{}/#token={}", self.origin, self.token)
    }

    /// Calls a route as the page does, and returns the status and the body.
    pub fn call(&self, route: &str, body: Option<&serde_json::Value>) -> (u16, String) {
        let bearer = format!("Bearer {}", self.token);
        self.request(route, &[("authorization", &bearer), ("origin", &self.origin)], body)
    }

    /// With a body, it is a POST.
    pub fn request(&self, path: &str, headers: &[(&str, &str)], body: Option<&serde_json::Value>) -> (u16, String) {
        let method = if body.is_some() { "POST" } else { "GET" };
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.origin));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let request =
            request.header("content-type", "application/json").body(body.map(ToString::to_string).unwrap_or_default());
        let mut response = agent().run(request.unwrap()).unwrap();
        (response.status().as_u16(), response.body_mut().with_config().read_to_string().unwrap())
    }
}

pub fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into()
}

impl Drop for Ui {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
