//! Reads the user's kubeconfig by kubectl's rules, where those of the client library are stricter.

use std::{env, io::ErrorKind, path::Path};

use kube::config::{Kubeconfig, KubeconfigError};

/// The file that was `chosen`, or else those in `KUBECONFIG`, or else `~/.kube/config`.
pub(crate) fn read(chosen: Option<&Path>) -> Result<Kubeconfig, KubeconfigError> {
    if let Some(file) = chosen {
        return Kubeconfig::read_from(file);
    }
    let list = env::var_os("KUBECONFIG").unwrap_or_default();
    let (mut merged, mut missing) = (None::<Kubeconfig>, None);
    for path in env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()) {
        match Kubeconfig::read_from(path) {
            Ok(mut file) => {
                // kubectl writes an empty name into a file that has no current context, and a later file then gives it.
                file.current_context.take_if(|name| name.is_empty());
                merged = Some(merged.unwrap_or_default().merge(file)?);
            }
            Err(error) if is_missing(&error) => missing = Some(error),
            Err(error) => return Err(error),
        }
    }
    match (merged, missing) {
        (Some(merged), _) => Ok(merged),
        // The default file may be for another cluster than the one that was meant.
        (None, Some(error)) => Err(error),
        (None, None) => Kubeconfig::read(),
    }
}

fn is_missing(error: &KubeconfigError) -> bool {
    matches!(error, KubeconfigError::ReadConfig(cause, _) if cause.kind() == ErrorKind::NotFound)
}

/// Says what is wrong with a kubeconfig from which no client can be made.
pub(crate) fn unusable(error: kube::Error) -> anyhow::Error {
    let error = anyhow::Error::from(error);
    // The library blames the private key, and gives the real cause no type that could be matched.
    if error.root_cause().to_string().contains("UnsupportedCertVersion") {
        return anyhow::anyhow!(
            "cannot use the kubeconfig: its client certificate is of X.509 version 1, and only version 3 can be read. \
             Have it issued again with an extension, such as extendedKeyUsage=clientAuth, or sign in with a token"
        );
    }
    error.context("cannot use the kubeconfig")
}
