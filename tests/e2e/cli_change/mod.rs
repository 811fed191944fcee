//! The commands that review and change Stacks, run as a script would and under a pseudo-terminal.

mod local;
mod review;
mod second_day;
mod state;

use std::{
    io::{Read, Write},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use crate::support::{Space, Value, until};

#[derive(Debug)]
struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    #[track_caller]
    fn ends(self, code: i32, words: &str) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self.saying(words)
    }

    #[track_caller]
    fn saying(self, words: &str) -> Self {
        assert!(self.stdout.contains(words) || self.stderr.contains(words), "expected {words:?} in {self:#?}");
        self
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.ends(0, "").stdout).unwrap()
    }
}

fn start(space: &Space, program: &mut Command) -> Child {
    let home = std::env::var("CLUSTER_DIR").expect("these tests run only in the test cluster: use `tests/run e2e`");
    let folder = std::path::Path::new(&home).join("folders").join(&space.name);
    std::fs::create_dir_all(&folder).unwrap();
    program.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Writes a file in the folder where the commands run.
fn save(space: &Space, name: &str, content: &str) {
    let script = r#"mkdir -p "$(dirname "$0")" && cat > "$0""#;
    finish(start(space, Command::new("sh").args(["-c", script, name])), content).ends(0, "");
}

fn finish(mut child: Child, input: &str) -> Ran {
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn piped(space: &Space, line: &str, input: &str) -> Ran {
    finish(
        start(space, Command::new("timeout").args(["300", "terrace", "-n", &space.name]).args(line.split(' '))),
        input,
    )
}

fn terrace(space: &Space, line: &str) -> Ran {
    piped(space, line, "")
}

struct Terminal {
    child: Child,
    screen: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
    answered: usize,
}

impl Terminal {
    fn open(space: &Space, line: &str) -> Self {
        let line = format!("exec terrace -n {} '{}'", space.name, line.replace(' ', "' '"));
        let mut child = start(space, Command::new("timeout").args(["300", "script", "-qefc", &line, "/dev/null"]));
        let (mut output, screen) = (child.stdout.take().unwrap(), Arc::<Mutex<Vec<u8>>>::default());
        let shared = screen.clone();
        let reader = thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shared.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { child, screen, reader, answered: 0 }
    }

    /// Waits for the next question, which must come after `words`.
    #[track_caller]
    fn asks(self, words: &str) -> Self {
        let shown = until("a question", || {
            let shown = String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned();
            if shown.matches("[y/N]").count() > self.answered || self.reader.is_finished() {
                Ok(shown)
            } else {
                Err(shown)
            }
        });
        assert!(shown.contains(words) && shown.ends_with("[y/N] "), "expected {words:?} and a question in {shown}");
        self
    }

    fn types(mut self, keys: &str) -> Self {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self.answered += 1;
        self
    }

    #[track_caller]
    fn ends(mut self, code: i32, words: &str) -> Ran {
        // `wait` would close the keyboard first.
        let _keyboard = self.child.stdin.take();
        let status = self.child.wait().unwrap();
        self.reader.join().unwrap();
        let stdout = String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned();
        Ran { code: status.code().unwrap(), stdout, stderr: String::new() }.ends(code, words)
    }
}
