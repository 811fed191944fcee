//! A real Chromium, driven through WebDriver as a person would drive it. The end-to-end tests and the benchmark use
//! this file too.
//!
//! With `CONSOLE_SCREENSHOTS=FOLDER`, each screen that is judged is also saved there.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::ui::{Ui, agent};

pub const ENTER: &str = "\u{e007}";
pub const TAB: &str = "\u{e004}";
pub const ESCAPE: &str = "\u{e00c}";

const PATIENCE: Duration = Duration::from_mins(3);
const WIDE: u32 = 1280;
const NARROW: u32 = 360;

pub struct Browser {
    driver: Child,
    session: String,
    origin: String,
    axe: String,
}

impl Browser {
    /// `programs` is what `tests/console/find-browser` prints. It opens the address that `ui` has printed.
    pub fn open(programs: &str, ui: &Ui) -> Self {
        let [chromium, chromedriver, axe] = programs.lines().collect::<Vec<_>>()[..] else { panic!("{programs}") };
        let mut driver =
            Command::new(chromedriver).arg("--port=0").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))).unwrap();
        let session = format!("http://127.0.0.1:{port}/session");
        let mut browser = Self { driver, session, origin: ui.origin.clone(), axe: axe.into() };

        let quiet =
            ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
        let own = ["--headless", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
        let mut flags = [&quiet[..], &own].concat();
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wishes = json!({"goog:chromeOptions": {"binary": chromium, "args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let made = browser.send("", &json!({"capabilities": {"alwaysMatch": wishes}}));
        browser.session = format!("{}/{}", browser.session, made["sessionId"].as_str().unwrap());
        browser.emulate(WIDE, "light");
        browser.visit(&ui.address()[ui.origin.len()..]);
        browser
    }

    fn try_send(&self, command: &str, body: &Value) -> Result<Value, String> {
        let mut response = agent().post(format!("{}{command}", self.session)).send(body.to_string()).unwrap();
        let mut answer: Value =
            serde_json::from_str(&response.body_mut().with_config().read_to_string().unwrap()).unwrap();
        if response.status().is_success() {
            Ok(answer["value"].take())
        } else {
            Err(answer["value"]["message"].to_string())
        }
    }

    #[track_caller]
    pub fn send(&self, command: &str, body: &Value) -> Value {
        self.try_send(command, body).unwrap_or_else(|cause| panic!("{command}: {cause}"))
    }

    /// Sends a command of Chromium's own protocol.
    pub fn devtools(&self, command: &str, parameters: &Value) -> Value {
        self.send("/goog/cdp/execute", &json!({"cmd": command, "params": parameters}))
    }

    /// Loads a screen anew, as from a bookmark.
    pub fn visit(&self, path: &str) -> &Self {
        // The cluster's Pods change the network as they come and go, and the browser then drops its requests.
        self.until(path, || self.try_send("/url", &json!({"url": format!("{}{path}", self.origin)})).is_ok())
    }

    pub fn new_tab(&self) -> &Self {
        let tab = self.send("/window/new", &json!({"type": "tab"}));
        self.send("/window", &json!({"handle": tab["handle"]}));
        self.emulate(WIDE, "light");
        self
    }

    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.send("/execute/sync", &json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The address, without the origin.
    pub fn place(&self) -> String {
        self.evaluate("location.href").as_str().unwrap().replacen(&self.origin, "", 1)
    }

    /// What a person can read in the elements that match, with each run of space as one.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.evaluate(&format!(r"{all}.map(it => it.innerText.replace(/\s+/g, ' ').trim())")))
            .unwrap()
    }

    pub fn text(&self) -> String {
        self.texts("body").concat()
    }

    #[track_caller]
    pub fn until(&self, what: &str, mut holds: impl FnMut() -> bool) -> &Self {
        let deadline = Instant::now() + PATIENCE;
        while !holds() {
            assert!(
                Instant::now() < deadline,
                "gave up waiting for {what} at {}: {} {:?}",
                self.place(),
                self.text(),
                self.errors()
            );
            thread::sleep(Duration::from_millis(200));
        }
        self
    }

    /// Waits until the page has all these words at once.
    #[track_caller]
    pub fn shows(&self, all: &[&str]) -> &Self {
        self.shows_in("body", all)
    }

    #[track_caller]
    pub fn shows_in(&self, selector: &str, all: &[&str]) -> &Self {
        let has_all = |text: &String| all.iter().all(|words| text.contains(words));
        self.until(&format!("{all:?} in {selector}"), || self.texts(selector).iter().any(has_all))
    }

    /// Waits for a link, a button or a fold whose words begin so, and clicks it. An open dialog hides all others.
    #[track_caller]
    pub fn press(&self, words: &str) -> &Self {
        let script =
            "const all = (document.querySelector('dialog') ?? document).querySelectorAll('a, button, summary');
            const named = (it) => (it.ariaLabel ?? it.innerText).replace(/\\s+/g, ' ').trim().startsWith(arguments[0]);
            const found = [...all].find((it) => named(it) && it.checkVisibility());
            found?.scrollIntoView({block: 'center'});
            return found";
        self.until(&format!("something to press that says {words:?}"), || {
            let found = self.send("/execute/sync", &json!({"script": script, "args": [words]}));
            let element = found.as_object().and_then(|reference| reference.values().next()?.as_str());
            element.is_some_and(|id| self.try_send(&format!("/element/{id}/click"), &json!({})).is_ok())
        })
    }

    pub fn keys(&self, keys: &str) -> &Self {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.send(
            "/actions",
            &json!({"actions": [{"type": "key", "id": "keyboard", "actions": strokes.collect::<Value>()}]}),
        );
        self
    }

    pub fn focused(&self) -> String {
        self.evaluate("document.activeElement.ariaLabel ?? document.activeElement.innerText").as_str().unwrap().into()
    }

    /// Presses Tab until the focus is on something whose words begin so.
    #[track_caller]
    pub fn tab_to(&self, words: &str) -> &Self {
        assert!((0..60).any(|_| self.keys(TAB).focused().starts_with(words)), "Tab does not reach {words:?}");
        self
    }

    fn emulate(&self, width: u32, scheme: &str) {
        let metrics = json!({"width": width, "height": 860, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", &metrics);
        self.devtools(
            "Emulation.setEmulatedMedia",
            &json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// Requires of the present screen what every screen must be: accessible in light and dark, no wider than a narrow
    /// window, free of errors in its code, and loaded from nowhere else.
    #[track_caller]
    pub fn judge(&self, name: &str) -> &Self {
        self.until("the screen to load", || self.texts(".loading").is_empty());
        if self.evaluate("'axe' in window") == false {
            self.devtools("Runtime.evaluate", &json!({"expression": fs::read_to_string(&self.axe).unwrap()}));
        }
        for (width, scheme) in [(NARROW, "dark"), (WIDE, "light")] {
            self.emulate(width, scheme);
            if let Ok(folder) = std::env::var("CONSOLE_SCREENSHOTS") {
                let picture = self.devtools("Page.captureScreenshot", &json!({}));
                let bytes = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
                fs::write(format!("{folder}/{name}-{scheme}.png"), bytes).unwrap();
            }
            let rules =
                "{runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa'], resultTypes: ['violations'], preload: false}";
            let brief = "it => `${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`";
            let faults = self.evaluate(&format!("axe.run({rules}).then(found => found.violations.map({brief}))"));
            assert_eq!(faults, json!([]), "{name} in {scheme}");
            assert_eq!(
                self.evaluate("document.documentElement.scrollWidth <= innerWidth"),
                true,
                "{name} at {width} pixels"
            );
        }
        let loaded = "performance.getEntriesByType('resource').map(it => it.name)";
        assert_eq!(self.evaluate(&format!("{loaded}.filter(it => !it.startsWith(location.origin))")), json!([]));
        // A route that refuses, and a request that is dropped, are logged too. The page deals with both.
        let is_expected = |error: &String| {
            ["/api/", "net::ERR_"].iter().any(|it| error.contains(it)) && error.contains("Failed to load")
        };
        assert_eq!(self.errors().into_iter().find(|error| !is_expected(error)), None, "{name}");
        self
    }

    /// What the browser has logged as an error since this was last called.
    fn errors(&self) -> Vec<String> {
        let logged = self.send("/se/log", &json!({"type": "browser"}));
        logged.as_array().unwrap().iter().map(|entry| entry["message"].to_string()).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = agent().delete(&self.session).call();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
