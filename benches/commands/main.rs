//! How the time of the commands that read files grows with the file. docs/performance.md has the method.

mod inputs;

use std::{
    fs,
    path::Path,
    process::{Command, ExitCode, Stdio},
    time::Instant,
};

use anyhow::ensure;
use serde_json::Value;

const ROUNDS: usize = 5;
/// Ten would be linear, and a hundred quadratic. The margin is for sorting and for caches.
const MOST_GROWTH: f64 = 15.0;

struct Case {
    /// `FILE` stands for the input.
    arguments: &'static str,
    /// What the input has many of.
    what: &'static str,
    count: usize,
    input: fn(usize) -> Value,
    exit_code: i32,
}

const CASES: [Case; 6] = [
    Case { arguments: "health FILE", what: "workloads", count: 200, input: inputs::unready_workloads, exit_code: 0 },
    Case { arguments: "health FILE", what: "namespaces", count: 200, input: inputs::unready_namespaces, exit_code: 0 },
    // So many objects are more than a Release holds, which `import` says once it has done all its work.
    Case { arguments: "import FILE --name a", what: "objects", count: 1000, input: inputs::chart, exit_code: 1 },
    Case { arguments: "validate FILE", what: "resources", count: 200, input: inputs::release, exit_code: 0 },
    Case { arguments: "validate FILE", what: "faults", count: 1000, input: inputs::misspelt_release, exit_code: 1 },
    Case { arguments: "preview FILE FILE", what: "resources", count: 200, input: inputs::release, exit_code: 0 },
];

fn main() -> anyhow::Result<ExitCode> {
    // Another build can be named, to compare with.
    let program = std::env::var_os("TERRACE_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_terrace").into());
    let (folder, mut is_linear) = (tempfile::tempdir()?, true);
    for case in CASES {
        let counts = [case.count, 10 * case.count];
        let files = counts.map(|count| folder.path().join(count.to_string()));
        for (file, count) in files.iter().zip(counts) {
            fs::write(file, serde_saphyr::to_string(&(case.input)(count))?)?;
        }
        let mut best = [f64::MAX; 2];
        for _ in 0..ROUNDS {
            for (best, file) in best.iter_mut().zip(&files) {
                *best = best.min(seconds(program.as_ref(), &case, file)?);
            }
        }
        let (growth, command) = (best[1] / best[0], case.arguments.split(' ').next().unwrap_or_default());
        let verdict = if growth <= MOST_GROWTH { "" } else { ": MISSED" };
        println!(
            "{command:<9}{:>6} {:<11}{:>7.3} s   tenfold:{growth:>6.1} times as long, at most {MOST_GROWTH}{verdict}",
            case.count, case.what, best[0]
        );
        is_linear &= growth <= MOST_GROWTH;
    }
    Ok(if is_linear { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn seconds(program: &Path, case: &Case, file: &Path) -> anyhow::Result<f64> {
    let arguments = case.arguments.split(' ').map(|word| if word == "FILE" { file.as_os_str() } else { word.as_ref() });
    let start = Instant::now();
    let ran = Command::new(program).args(arguments).stdin(Stdio::null()).output()?;
    let elapsed = start.elapsed();
    // A command that gave up early would look quick.
    ensure!(
        ran.status.code() == Some(case.exit_code) && !ran.stdout.is_empty(),
        "`terrace {}` did not do its work: {}",
        case.arguments,
        String::from_utf8_lossy(&ran.stderr)
    );
    Ok(elapsed.as_secs_f64())
}
