//! Checks out one commit of a Git repository, or the merge of two.

use terrace_core::{
    api::stack::GitSource,
    stack::run::{Attempt, Ending},
};

use crate::pod::{
    process::{self, OnStop},
    shell::Shell,
};

/// Git then fetches a file's content only when it needs it. A server that cannot do this sends everything.
pub(super) const ONLY_NAMES: &str = "--filter=blob:none";

pub(super) async fn git(shell: &Shell<'_>, arguments: &[&str]) -> Attempt<String> {
    git_with_input(shell, arguments, None).await
}

/// Returns what it has printed, without the last line feed.
pub(super) async fn git_with_input(shell: &Shell<'_>, arguments: &[&str], input: Option<&str>) -> Attempt<String> {
    let mut command = shell.command("git");
    if let Some(input) = input {
        command.stdin(process::piped(input)?);
    }
    let (exit, stdout) = process::run_whole(command.args(arguments), shell.stop, OnStop::Kill).await?;
    shell.stop.check()?;
    if exit.status.success() {
        return Ok(stdout.trim_end_matches('\n').into());
    }
    let said = shell.secrets.scrub(&exit.stderr);
    Err(Ending::failed(format!("git {} failed: {}", arguments[0], in_one_line(&said))))
}

/// Git begins each of its messages with a word and a colon, and does not end them. Other lines continue a sentence.
fn in_one_line(said: &str) -> String {
    let mut joined = String::new();
    for line in said.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let is_new = ["fatal:", "error:", "warning:", "hint:", "remote:"].iter().any(|start| line.starts_with(start));
        if !joined.is_empty() {
            joined += if is_new && !joined.ends_with(['.', ':', '!', '?']) { "; " } else { " " };
        }
        joined += &line.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    joined
}

/// Returns the commit. For a merge, that is the one that was merged.
pub(crate) async fn check_out(shell: &Shell<'_>, source: &GitSource) -> Attempt<String> {
    let base = fetch(shell, source, &[]).await?;
    check_out_fetched(shell, source, &base).await
}

/// Makes the shell's folder a repository, and returns the commit of the source's `ref`. `flags` are for `git fetch`.
pub(super) async fn fetch(shell: &Shell<'_>, source: &GitSource, flags: &[&str]) -> Attempt<String> {
    let reference = if source.reference.is_empty() { "HEAD" } else { &source.reference };
    git(shell, &["init", "--quiet"]).await?;
    git(shell, &["remote", "add", "--", "origin", &source.url]).await?;
    let wanted = if source.merge.is_empty() {
        fetch_one_commit(shell, reference, flags).await?
    } else {
        // The merge base may be any distance away, so this takes the whole history, but without its files.
        git(shell, &["fetch", "--quiet", "--no-tags", ONLY_NAMES, "--", "origin", reference, &source.merge]).await?;
        "FETCH_HEAD"
    };
    git(shell, &["rev-parse", "--verify", &format!("{wanted}^{{commit}}")]).await
}

/// Returns a name for the commit.
async fn fetch_one_commit<'a>(shell: &Shell<'_>, reference: &'a str, flags: &[&str]) -> Attempt<&'a str> {
    match git(shell, &[&["fetch", "--quiet", "--depth=1"], flags, &["--", "origin", reference]].concat()).await {
        Ok(_) => Ok("FETCH_HEAD"),
        // Some servers have no shallow fetch, and most give out no commit by an abbreviated hash.
        Err(_) if reference.len() >= 7 && reference.chars().all(|c| c.is_ascii_hexdigit()) => {
            git(shell, &["fetch", "--quiet", "--tags", "origin"]).await.map(|_| reference)
        }
        Err(shallow) if shallow.message.contains("shallow") => {
            git(shell, &["fetch", "--quiet", "--", "origin", reference]).await.map(|_| "FETCH_HEAD")
        }
        Err(other) => Err(other),
    }
}

/// Finishes [`check_out`] after [`fetch`] has returned `base`.
pub(super) async fn check_out_fetched(shell: &Shell<'_>, source: &GitSource, base: &str) -> Attempt<String> {
    git(shell, &["checkout", "--quiet", "--detach", base]).await?;
    if !source.merge.is_empty() {
        merge(shell, &source.merge).await?;
    }
    if shell.folder.join(".gitmodules").exists() {
        git(shell, &["submodule", "--quiet", "update", "--init", "--recursive"]).await?;
    }
    Ok(commit_of(source, base))
}

pub(super) fn commit_of(source: &GitSource, base: &str) -> String {
    if source.merge.is_empty() { base.into() } else { source.merge.clone() }
}

/// A branch that is behind would plan to delete what its base has since added, so the merge is planned.
async fn merge(shell: &Shell<'_>, head: &str) -> Attempt<()> {
    git(shell, &["config", "user.name", "Terrace"]).await?;
    git(shell, &["config", "user.email", "terrace@localhost"]).await?;
    let Err(failure) = git(shell, &["merge", "--quiet", "--no-ff", "--no-commit", head]).await else { return Ok(()) };
    if git(shell, &["ls-files", "--unmerged"]).await?.is_empty() {
        return Err(failure);
    }
    Err(Ending::invalid("The pull request conflicts with its base."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_messages_of_git_stay_apart_in_one_line() {
        let said =
            "remote: Not   found\r\nfatal: Could not read.\n\nPlease make sure you have the rights\nand it exists.\n";
        let expected = "remote: Not found; fatal: Could not read. Please make sure you have the rights and it exists.";
        assert_eq!(in_one_line(said), expected);
    }
}
