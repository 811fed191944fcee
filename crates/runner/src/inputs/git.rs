//! Checks out one commit of a Git repository, or the merge of two.

use terrace_core::{
    api::stack::GitSource,
    stack::run::{Attempt, Ending},
};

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

/// Returns the commit. For a merge, that is the one that was merged.
pub(crate) async fn check_out(shell: &Shell<'_>, source: &GitSource) -> Attempt<String> {
    let reference = if source.reference.is_empty() { "HEAD" } else { &source.reference };
    git(shell, &["init", "--quiet"]).await?;
    git(shell, &["remote", "add", "--", "origin", &source.url]).await?;
    let commit = if source.merge.is_empty() {
        one_commit(shell, reference).await?
    } else {
        merge(shell, reference, &source.merge).await?;
        source.merge.clone()
    };
    if shell.folder.join(".gitmodules").exists() {
        git(shell, &["submodule", "--quiet", "update", "--init", "--recursive"]).await?;
    }
    Ok(commit)
}

async fn one_commit(shell: &Shell<'_>, reference: &str) -> Attempt<String> {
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
    Ok(commit)
}

/// A branch that is behind would plan to delete what its base has since added, so the merge is planned.
async fn merge(shell: &Shell<'_>, base: &str, head: &str) -> Attempt<()> {
    // The merge base may be any distance away, so this takes the whole history, but without its files.
    git(shell, &["fetch", "--quiet", "--no-tags", "--filter=blob:none", "--", "origin", base, head]).await?;
    git(shell, &["checkout", "--quiet", "--detach", "FETCH_HEAD"]).await?;
    git(shell, &["config", "user.name", "Terrace"]).await?;
    git(shell, &["config", "user.email", "terrace@localhost"]).await?;
    let Err(failure) = git(shell, &["merge", "--quiet", "--no-ff", "--no-commit", head]).await else { return Ok(()) };
    if git(shell, &["ls-files", "--unmerged"]).await?.is_empty() {
        return Err(failure);
    }
    Err(Ending::invalid("The pull request conflicts with its base."))
}
