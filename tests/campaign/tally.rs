//! What the campaign has done and found.

use std::{
    collections::BTreeMap,
    fmt, fs,
    path::Path,
    sync::{Mutex, MutexGuard},
};

use crate::{api, judge::Violation, tenant::Tenant};

/// The beginnings of the witnesses' lines that show how much went on, with what each counts.
const WORK: [(&str, &str); 7] = [
    ("start ", "Jobs of Releases"),
    ("apply ", "applies"),
    ("create ", "creates"),
    ("destroy ", "destroys"),
    ("note the person approves", "approvals"),
    ("retry ", "retries of migrations"),
    ("note settled", "rounds that settled"),
];
const LINES_OF_EVIDENCE: usize = 30;

pub struct Tally {
    aim: u64,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    faults: BTreeMap<String, u64>,
    work: BTreeMap<&'static str, usize>,
    violations: Vec<String>,
}

impl Tally {
    pub fn aiming_at(aim: u64) -> Self {
        Self { aim, counts: Mutex::default() }
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap()
    }

    fn faults(&self) -> u64 {
        self.counts().faults.values().sum()
    }

    pub fn count(&self, fault: &str) {
        *self.counts().faults.entry(fault.into()).or_default() += 1;
        if self.faults().is_multiple_of(50) {
            println!("{} of {} faults", self.faults(), self.aim);
        }
    }

    pub fn is_done(&self) -> bool {
        self.faults() >= self.aim
    }

    pub fn is_clean(&self) -> bool {
        self.counts().violations.is_empty()
    }

    /// Takes in a tenant's work. Of one with a violation, the log and the objects are kept.
    pub fn close(&self, tenant: &Tenant, verdict: Result<(), Violation>) {
        let log = tenant.witness.read();
        for (beginning, what) in WORK {
            *self.counts().work.entry(what).or_default() += log.lines().filter(|it| it.starts_with(beginning)).count();
        }
        let Err(Violation { offence, line }) = verdict else { return };
        let namespace = &tenant.space.name;
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("campaign-{}", crate::setting("SEED")));
        let (file, kinds) = (folder.join(namespace), "stacks,releases,jobs,pods,controllerrevisions,configmaps,events");
        let objects = api::command("kubectl", &["get", kinds, "--namespace", namespace, "--output", "yaml"]);
        fs::create_dir_all(&folder).unwrap();
        fs::write(file.with_extension("log"), &log).unwrap();
        fs::write(file.with_extension("yaml"), objects.unwrap_or_else(|complaint| complaint)).unwrap();

        let violation = format!("{offence:?} at {}.log:{line}", file.display());
        let evidence: Vec<&str> = log.lines().take(line).skip(line.saturating_sub(LINES_OF_EVIDENCE)).collect();
        println!("{violation}\n    {}", evidence.join("\n    "));
        self.counts().violations.push(violation);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{} faults:", self.faults())?;
        let counts = self.counts();
        counts.faults.iter().try_for_each(|(fault, count)| writeln!(out, "{count:6} {fault}"))?;
        writeln!(out, "Meanwhile:")?;
        counts.work.iter().try_for_each(|(what, count)| writeln!(out, "{count:6} {what}"))?;
        writeln!(out, "{} violations", counts.violations.len())?;
        counts.violations.iter().try_for_each(|violation| writeln!(out, "  {violation}"))
    }
}
