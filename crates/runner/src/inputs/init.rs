//! Runs the engine's `init`, and tries again after the failures that the runner can mend.

use terrace_core::stack::run::{Attempt, Ending};

use super::{partial::Withheld, provider_cache::ProviderCache};
use crate::{
    engine::{Engine, diagnostics::Diagnostic, lock_file, output::Output},
    pod::process::OnStop,
};

struct Init<'a, 'run> {
    engine: &'a Engine<'run>,
    backend: &'a [String],
    cache: Option<ProviderCache<'run>>,
}

/// `backend` are its arguments. A lock that one of the `dead_hosts` has left is released.
pub(super) async fn run(
    engine: &Engine<'_>,
    backend: &[String],
    dead_hosts: &[String],
    withheld: &Withheld,
) -> Attempt<()> {
    let mut init = Init { engine, backend, cache: ProviderCache::open(engine).await? };
    let mut output = init.attempt().await?;
    if withheld.fetch_if_missed(engine, &output).await? {
        output = init.attempt().await?;
    }
    // The first `init` of a state takes its lock to create it.
    if engine.release_abandoned(&output, dead_hosts).await? {
        output = init.attempt().await?;
    }
    if !output.succeeded() {
        let dropped = lock_file::drop_foreign_checksums(engine, &output)?;
        if !dropped.is_empty() {
            let providers = dropped.join(", ");
            engine.run.secrets.log(&format!(
                "The lock file cannot verify {providers} on this platform. Only the versions are held to."
            ));
            output = init.attempt().await?;
        }
    }
    output.stdout.lines().filter(|line| line.starts_with("- ")).for_each(|line| engine.run.secrets.log(line));
    if output.succeeded() {
        if let Some(cache) = init.cache {
            cache.keep_downloads();
        }
        return Ok(());
    }
    let failure = engine.failure("init", &output);
    Err(if output.errors().any(Diagnostic::is_about_configuration) {
        Ending::invalid(failure.message)
    } else {
        failure
    })
}

impl Init<'_, '_> {
    async fn attempt(&mut self) -> Attempt<Output> {
        let Some(cache) = &mut self.cache else { return call(self.engine, self.backend).await };
        // This ends, because a damaged package is not offered again.
        loop {
            cache.offer()?;
            let output = call(&cache.engine, self.backend).await?;
            if !cache.withdraw_damaged(&output)? {
                return Ok(output);
            }
        }
    }
}

async fn call(engine: &Engine<'_>, backend: &[String]) -> Attempt<Output> {
    let arguments =
        |input| ["init", "-no-color", input].into_iter().chain(backend.iter().map(String::as_str)).collect::<Vec<_>>();
    let output = engine.quietly(&arguments("-input=false"), OnStop::Interrupt).await?;
    if !output.mentions("Currently selected workspace") {
        return Ok(output);
    }
    // Among several workspaces, `init` will not begin with a new one unless it may offer the others. TF_WORKSPACE wins
    // over whichever is picked. Starting in `default` instead would leave a state there.
    engine.with_input(&arguments("-input=true"), "1", OnStop::Interrupt).await
}
