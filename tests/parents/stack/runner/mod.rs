//! Plays Kubernetes for a Stack's Jobs: it starts their Pods, takes a run as far as a story says, and ends the Job.
//!
//! `steps` answers what the run's machine asks for, from the objects in `cluster` and the engine in `cloud`. To let
//! something new go wrong in a run, add a [`Twist`], and have `steps` answer by it.

pub mod cloud;
mod cluster;
mod steps;

use serde_json::{Value, json};
use terrace::names;
use terrace_core::{
    api::stack::record::Run,
    stack::run::{Assignment, Exit, Machine, Step},
};

use self::steps::Driver;
use crate::world::{NAMESPACE, World, core, text, with};

/// A run that takes more steps than this is waiting for something that its story never does.
const MOST_STEPS: usize = 200;

/// The step before which a story can hold a run.
#[derive(Clone, Copy, Debug)]
pub enum Point {
    Plan,
    /// Its first wait for `status.gate`, or for a place in its queue.
    Gate,
    Apply,
    /// The engine's call for `terrace exec`.
    Command,
}

/// What is out of the ordinary in one run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Twist {
    /// The API server does not let it read the record.
    Forbidden,
    /// Someone else holds the state's lock.
    Locked,
    /// The plan fails in a way that may pass.
    PlanFails,
    /// The plan fails on a mistake in the module.
    InvalidModule,
    /// The plan and the apply warn of a `-target` and of a `check` block that has failed.
    Warns,
    SourcesTooLarge,
    /// The program of a policy's check cannot be started.
    CheckIsMissing,
    /// The command of `terrace exec` exits with 1, and changes nothing.
    CommandFails,
    /// The service refuses the change of this resource. Those before it in the alphabet have been made.
    ApplyFailsAt(&'static str),
    /// The same, but only after the service may have made the resource.
    CreateTimesOutAt(&'static str),
    /// The backend will never take the state that the apply has left.
    StateRefused,
    /// The same, after a create that has timed out.
    StateRefusedAfterTimeoutAt(&'static str),
    /// The service refuses the change of this resource, and someone deletes the state before the run has read it.
    StateLostAfterFailureAt(&'static str),
}

/// The runner in a Pod, with the step that it is about to take.
pub struct Process {
    driver: Driver,
    next: Step,
}

impl World {
    /// Takes the run that is under way, or else the newest Job's, to its end. The hook has not yet seen that end.
    #[track_caller]
    pub fn finish_run(&mut self) -> &mut Self {
        self.drive(None, None)
    }

    /// The same, with a twist in the steps that the run has yet to take.
    #[track_caller]
    pub fn finish_run_with(&mut self, twist: Twist) -> &mut Self {
        self.drive(Some(twist), None)
    }

    /// Holds the run at `point`, so that the story can act before the run goes on.
    #[track_caller]
    pub fn run_until(&mut self, point: Point) -> &mut Self {
        self.drive(None, Some(point))
    }

    #[track_caller]
    fn drive(&mut self, twist: Option<Twist>, until: Option<Point>) -> &mut Self {
        let Process { mut driver, mut next } = match self.outside.process.take() {
            Some(process) => process,
            None => self.start_process(),
        };
        driver.twist = twist;
        for _ in 0..MOST_STEPS {
            match (&next, until) {
                (Step::Plan(..), Some(Point::Plan))
                | (Step::Pause(..), Some(Point::Gate))
                | (Step::Apply(..), Some(Point::Apply))
                | (Step::RunCommand(..), Some(Point::Command)) => {
                    self.outside.process = Some(Process { driver, next });
                    return self;
                }
                (Step::Exit(exit), Some(point)) => panic!("the run has ended before {point:?}: {exit:?}"),
                (Step::Exit(exit), None) => {
                    let said = if let Exit::Unrecorded(cause) = exit { cause } else { "" };
                    let end = json!({"exitCode": i32::from(!exit.is_success()), "message": said});
                    return self.end_pod(&driver.run.job, &end);
                }
                _ => next = driver.take(self, next),
            }
        }
        panic!("the run does not end: {:#}", self.status());
    }

    #[track_caller]
    fn start_process(&mut self) -> Process {
        let newest = self.settle().jobs().iter().filter_map(|job| job.parse::<u64>().ok()).max();
        let Some(number) = newest.filter(|number| self.job(&number.to_string())["status"].is_null()) else {
            panic!("no run is waiting to start: {:#}", self.status()["conditions"][0]);
        };
        let job = self.job_name(&number.to_string());
        self.give_pod(&number.to_string(), &json!({"phase": "Running"}));
        let order = &self.get("Job", &job)["metadata"]["annotations"][names::ORDER_ANNOTATION];
        let run = Run {
            number,
            stack_uid: text(&self.parent["metadata"]["uid"]).into(),
            order: serde_json::from_str(text(order)).unwrap(),
            pod: pod_of(&job),
            pod_uid: text(&self.get("Pod", &pod_of(&job))["metadata"]["uid"]).into(),
            host: pod_of(&job),
            job,
            ..Run::default()
        };
        let assignment = Assignment { stack: self.stack_name(), namespace: NAMESPACE.into(), run: run.clone() };
        let (machine, next) = Machine::start(assignment);
        Process { driver: Driver::new(machine, run), next }
    }

    /// Gives a Job a Pod that has this status, and in which nothing runs yet.
    pub fn give_pod(&mut self, job: &str, status: &Value) -> &mut Self {
        let (name, template) = (self.job_name(job), self.settle().job(job)["spec"]["template"].clone());
        let filled = json!({"metadata": {"labels": {"batch.kubernetes.io/job-name": name}}, "status": status});
        self.put(with(with(core("Pod", &pod_of(&name)), &template), &filled));
        self.patch("Job", &name, &json!({"status": {"active": 1, "ready": i32::from(status["phase"] == "Running")}}))
    }

    /// Ends the container of the Job `name` as `end` says, and the Job with it, unless someone has deleted them.
    fn end_pod(&mut self, name: &str, end: &Value) -> &mut Self {
        if !self.has("Job", name) {
            return self;
        }
        let (phase, condition) = if end["exitCode"] == 0 { ("Succeeded", "Complete") } else { ("Failed", "Failed") };
        let container = &self.get("Pod", &pod_of(name))["spec"]["containers"][0]["name"];
        let status = json!({"phase": phase, "containerStatuses": [{"name": container, "state": {"terminated": end}}]});
        let conditions = json!([{"type": condition, "status": "True", "lastTransitionTime": self.now}]);
        self.patch("Pod", &pod_of(name), &json!({"status": status}));
        self.patch("Job", name, &json!({"status": {"active": null, "ready": 0, "conditions": conditions}}))
    }

    /// The kernel kills the run where it is held.
    pub fn run_out_of_memory(&mut self) -> &mut Self {
        let job = self.outside.process.take().unwrap().driver.run.job;
        self.end_pod(&job, &json!({"exitCode": 137, "reason": "OOMKilled"}))
    }

    /// Deletes a Job and its Pod. A run in that Pod goes on, as on a node that has not heard, until a story ends it.
    pub fn delete_job(&mut self, job: &str) -> &mut Self {
        let name = self.job_name(job);
        self.objects.remove(&("Pod".into(), pod_of(&name)));
        self.remove("Job", &name)
    }

    /// The run that is held never takes another step.
    pub fn lose_run(&mut self) -> &mut Self {
        self.outside.process.take().unwrap();
        self
    }

    /// Runs the Job of a hook, which the Stack must have let go.
    #[track_caller]
    pub fn finish_hook(&mut self, job: &str, exit_code: i32) -> &mut Self {
        assert_eq!(self.settle().job(job)["spec"]["suspend"], false, "Job {job} has not been let go");
        let name = self.give_pod(job, &json!({"phase": "Running"})).job_name(job);
        self.end_pod(&name, &json!({"exitCode": exit_code}))
    }
}

fn pod_of(job: &str) -> String {
    format!("{job}-pod")
}
