//! A hook in a process of its own, held to one core.

use std::{
    fs,
    net::{SocketAddr, TcpListener, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use anyhow::{Context, bail};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

pub struct Cores {
    server: CpuSet,
    client: CpuSet,
}

impl Cores {
    pub fn split() -> anyhow::Result<Self> {
        let allowed = sched_getaffinity(None)?;
        let mut cores = (0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core)).map(|core| {
            let mut alone = CpuSet::new();
            alone.set(core);
            alone
        });
        let (client, server) = cores.next().zip(cores.next_back()).context("two cores are needed")?;
        Ok(Self { server, client })
    }
}

/// In MiB.
pub struct Memory {
    pub resident: f64,
    /// Without the program's file, of which the kernel maps as much as it sees fit.
    pub own: f64,
}

pub struct Server {
    pub address: SocketAddr,
    process: Child,
}

impl Server {
    pub fn terrace(program: &Path, cores: &Cores) -> anyhow::Result<Self> {
        Self::start(Command::new(program).args(["serve", "--listen"]), cores)
    }

    pub fn baseline(program: &Path, cores: &Cores) -> anyhow::Result<Self> {
        Self::start(Command::new(program).arg("-listen"), cores)
    }

    fn start(command: &mut Command, cores: &Cores) -> anyhow::Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        // A child inherits the affinity, and so sizes its runtime for one core.
        sched_setaffinity(None, &cores.server)?;
        let process = command.arg(address.to_string()).env_clear().stderr(Stdio::null()).spawn();
        sched_setaffinity(None, &cores.client)?;
        let server = Self { address, process: process.with_context(|| format!("cannot start {command:?}"))? };
        for _ in 0..200 {
            if TcpStream::connect(address).is_ok() {
                return Ok(server);
            }
            sleep(Duration::from_millis(50));
        }
        bail!("{command:?} does not listen")
    }

    /// In the kernel too, and of threads that have ended too.
    pub fn cpu_time(&self) -> anyhow::Result<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.id()))?;
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks: u64 = fields.skip(11).take(2).map(str::parse::<u64>).sum::<Result<_, _>>()?;
        Ok(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
    }

    pub fn memory(&self) -> anyhow::Result<Memory> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let mib = |field: &str| {
            let kib = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
            anyhow::Ok(kib.with_context(|| format!("no {field}"))?.trim().parse::<f64>()? / 1024.0)
        };
        Ok(Memory { resident: mib("VmRSS:")?, own: mib("RssAnon:")? })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
