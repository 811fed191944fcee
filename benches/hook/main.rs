//! What a request costs over HTTP on one core, beside the floor and the baseline. docs/performance.md has the method.

mod baseline;
mod load;
mod payloads;
mod server;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, ensure};
use clap::Parser;
use terrace::hook::{Answer, Refusal};

use self::{
    load::Sample,
    payloads::Payload,
    server::{Cores, Memory, Server},
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    /// A hook to compare with in place of benches/baseline. It takes `-listen ADDR` and serves `POST /sync`.
    #[arg(long, value_name = "PROGRAM")]
    baseline: Option<PathBuf>,
    /// How often each server takes its turn with each payload.
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// The length of a turn.
    #[arg(long, default_value_t = 1500)]
    milliseconds: u64,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<ExitCode> {
    if std::env::args().nth(1).as_deref() == Some("serve") {
        return Ok(terrace::cli::main_with(|_, body, _, _| scan(body)));
    }
    let arguments = Arguments::parse();
    // This comes first, since starting a server holds this process to one core.
    let baseline = arguments.baseline.clone().map_or_else(baseline::build, Ok)?;
    let cores = Cores::split()?;
    let terrace = Server::terrace(env!("CARGO_BIN_EXE_terrace").as_ref(), &cores)?;
    let floor = Server::terrace(&std::env::current_exe()?, &cores)?;
    let baseline = Server::baseline(&baseline, &cores)?;
    let servers = [&terrace, &floor, &baseline];
    let [stack, release, tenfold, unready, unready_tenfold] = payloads::all()?;

    println!("{:<12} {:>9} {:<9} {:>11} {:>16}", "payload", "bytes", "server", "requests/s", "CPU µs/request");
    let captured = measure(&[&stack, &release], &servers, &arguments)?;
    let memory: Vec<Memory> = servers.iter().map(|server| server.memory()).collect::<Result<_, _>>()?;
    // The Release runs again, so that the two sizes take turns too.
    let scaled = measure(&[&release, &tenfold], &servers, &arguments)?;
    let troubled = measure(&[&unready, &unready_tenfold], &servers[..1], &arguments)?;

    println!();
    let mut all_met = true;
    for (payload, turns, least) in
        [(&stack, &captured[0], 5.0), (&release, &captured[1], 8.0), (&tenfold, &scaled[1], 7.0)]
    {
        let gain = ratio(&turns[0], &turns[2], Sample::rate);
        all_met &= report(&format!("{}: times the baseline's rate", payload.name), gain, "at least", least);
        let cost = ratio(&turns[0], &turns[1], Sample::cost);
        println!("{:<44} {cost:>6.2}", format!("{}: times the floor's cost", payload.name));
    }
    for (small, large, turns) in [(&release, &tenfold, &scaled), (&unready, &unready_tenfold, &troubled)] {
        let growth = ratio(&turns[1][0], &turns[0][0], Sample::cost) * 10.0 * small.size() / large.size();
        all_met &= report(&format!("{}: cost of ten times the bytes", small.name), growth, "at most", 11.0);
    }
    all_met &= report("MiB of heap and stacks after those payloads", memory[0].own, "at most", 5.0);
    println!("With the mapped binary, {:.1} MiB are resident.", memory[0].resident);
    println!("The baseline had {:.1} MiB, and {:.1} MiB.", memory[2].resident, memory[2].own);
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// All that the floor does with a request.
fn scan(body: &[u8]) -> Result<Answer, Refusal> {
    serde_json::from_slice::<serde::de::IgnoredAny>(body).map_err(|error| Refusal::Malformed(error.to_string()))?;
    let mut answer = Answer::default();
    answer.body = "{}".into();
    Ok(answer)
}

/// By payload, then server, then round. The first server is Terrace, whose every answer is checked.
fn measure(payloads: &[&Payload], servers: &[&Server], arguments: &Arguments) -> anyhow::Result<Vec<Vec<Vec<Sample>>>> {
    let turn = Duration::from_millis(arguments.milliseconds);
    let mut samples = vec![vec![Vec::new(); servers.len()]; payloads.len()];
    for _ in 0..arguments.rounds {
        for (payload, samples) in payloads.iter().zip(&mut samples) {
            for (index, (server, samples)) in servers.iter().zip(samples).enumerate() {
                let (sample, answer) = load::run(server, payload, turn).context(payload.name)?;
                ensure!(index > 0 || answer.trim_ascii_end() == payload.answer.as_bytes(), "a wrong answer");
                samples.push(sample);
            }
        }
    }
    for (payload, samples) in payloads.iter().zip(&samples) {
        for (server, samples) in ["terrace", "floor", "baseline"].iter().zip(samples) {
            let [rate, cost] = [Sample::rate, Sample::cost].map(|figure| median(samples.iter().map(figure)));
            println!("{:<12} {:>9} {server:<9} {rate:>11.0} {:>15.0}", payload.name, payload.size(), cost * 1e6);
        }
    }
    Ok(samples)
}

/// Neighbouring turns are compared, since a shared machine's speed drifts.
fn ratio(ours: &[Sample], theirs: &[Sample], figure: fn(&Sample) -> f64) -> f64 {
    median(ours.iter().zip(theirs).map(|(ours, theirs)| figure(ours) / figure(theirs)))
}

fn median(figures: impl Iterator<Item = f64>) -> f64 {
    let mut figures: Vec<f64> = figures.collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn report(what: &str, figure: f64, bound: &str, target: f64) -> bool {
    let is_met = if bound == "at least" { figure >= target } else { figure <= target };
    println!("{what:<44} {figure:>6.2}   {bound} {target}{}", if is_met { "" } else { ": MISSED" });
    is_met
}
