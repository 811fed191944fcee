//! Plans a Proposal, in three containers that run one after another.
//!
//! `copying` and `judging` have the Pod's token, and pass what they know through a volume of their own. `planning` runs
//! the proposed code without one, and nothing that it leaves is taken on trust. A failure is handed on as data, so that
//! the last container can report it. `of_release` has the same three stages for a chart.

mod copying;
mod dossier;
mod handover;
mod judging;
mod of_release;
mod planning;

use std::process::ExitCode;

use terrace_core::api::{proposal::ProposalOrder, stack::record::Order};

use crate::pod;

/// What the Job tells each of its containers.
#[derive(clap::Args)]
#[group(id = "proposal-assignment")]
pub struct Assignment {
    stage: Stage,
    #[arg(long, env = "TERRACE_NAMESPACE")]
    namespace: String,
    #[arg(long, env = "TERRACE_STACK", default_value = "")]
    stack: String,
    /// It counts only without a Stack, whose `runner.env` may set any variable.
    #[arg(long, env = "TERRACE_RELEASE", default_value = "")]
    release: String,
    #[arg(long, env = "TERRACE_PROPOSAL")]
    proposal: String,
    #[arg(long, env = "TERRACE_PROPOSAL_UID")]
    proposal_uid: String,
    #[arg(long, env = "TERRACE_ORDER", value_parser = |text: &str| serde_json::from_str::<ProposalOrder>(text))]
    order: ProposalOrder,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Stage {
    Copy,
    Plan,
    Judge,
}

impl Assignment {
    fn is_of_release(&self) -> bool {
        self.stack.is_empty()
    }

    /// What the parts that a Proposal shares with a run need to know. It has no number, and never holds the Stack.
    fn as_run(&self) -> pod::Assignment {
        pod::Assignment {
            namespace: self.namespace.clone(),
            stack: self.stack.clone(),
            stack_uid: String::new(),
            number: 0,
            order: Order::default(),
            pod: String::new(),
            pod_uid: String::new(),
        }
    }
}

pub async fn carry_out(assignment: Assignment) -> ExitCode {
    let done = match assignment.stage {
        Stage::Copy if assignment.is_of_release() => Box::pin(of_release::copy(&assignment)).await,
        Stage::Plan if assignment.is_of_release() => Box::pin(of_release::render(&assignment)).await,
        Stage::Copy => Box::pin(copying::carry_out(&assignment)).await,
        Stage::Plan => Box::pin(planning::carry_out(&assignment)).await,
        Stage::Judge => Box::pin(judging::carry_out(&assignment)).await,
    };
    done.map_or_else(|error| pod::give_up(&error), |()| ExitCode::SUCCESS)
}
