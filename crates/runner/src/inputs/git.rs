//! Checks out one commit of a Git repository.

use terrace_core::stack::run::{Attempt, Ending};

use crate::pod::{
    process::{self, OnStop},
    shell::Shell,
};

async fn git(shell: &Shell<'_>, arguments: &[&str]) -> Attempt<String> {
    let (mut stdout, stop) = (String::new(), shell.stop);
    let exit =
        process::run(shell.command("git").args(arguments), stop, OnStop::Kill, |line| stdout.push_str(line)).await?;
    stop.check()?;
    if exit.status.success() {
        return Ok(stdout);
    }
    let said = shell.secrets.scrub(&exit.stderr);
    Err(Ending::failed(format!(
        "git {} failed: {}",
        arguments[0],
        said.split_whitespace().collect::<Vec<_>>().join(" ")
    )))
}

/// Checks out `reference`, and returns its commit.
pub(crate) async fn clone(shell: &Shell<'_>, url: &str, reference: &str) -> Attempt<String> {
    let reference = if reference.is_empty() { "HEAD" } else { reference };
    git(shell, &["init", "--quiet"]).await?;
    git(shell, &["remote", "add", "--", "origin", url]).await?;
    let wanted = match git(shell, &["fetch", "--quiet", "--depth=1", "--", "origin", reference]).await {
        Ok(_) => "FETCH_HEAD",
        // Some servers have no shallow fetch, and most give out no commit by an abbreviated hash.
        Err(_) if reference.len() >= 7 && reference.chars().all(|c| c.is_ascii_hexdigit()) => {
            git(shell, &["fetch", "--quiet", "--tags", "origin"]).await.map(|_| reference)?
        }
        Err(shallow) if shallow.message.contains("shallow") => {
            git(shell, &["fetch", "--quiet", "--", "origin", reference]).await.map(|_| "FETCH_HEAD")?
        }
        Err(other) => return Err(other),
    };
    let commit = git(shell, &["rev-parse", "--verify", &format!("{wanted}^{{commit}}")]).await?;
    git(shell, &["checkout", "--quiet", "--detach", &commit]).await?;
    if shell.folder.join(".gitmodules").exists() {
        git(shell, &["submodule", "--quiet", "update", "--init", "--recursive"]).await?;
    }
    Ok(commit)
}
