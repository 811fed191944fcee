//! Reads the address of a source, and finds credentials in it, which whoever can read the Stack would see.

/// The parameters by which the engines' getter takes a secret.
const SECRET_PARAMETERS: [&str; 3] = ["sshkey", "aws_access_key_secret", "aws_access_token"];

/// `address` is a Git URL, or whatever a `module` block's `source` takes.
pub(crate) fn has_password(address: &str) -> bool {
    let address = without_getter(address);
    let Some((_, after_scheme)) = address.split_once("://") else {
        // The getter makes a URL of `user:password@host/path`, while `user@host:path` has no password.
        let before_path = address.split(['/', '?']).next().unwrap_or_default();
        return before_path.split_once('@').is_some_and(|(user, _)| user.contains(':'));
    };
    match url::Url::parse(address) {
        Ok(url) => url.password().is_some(),
        // A password with a slash or a `#` in it makes the URL unreadable, and is a password all the same.
        Err(_) => after_scheme.split_once('@').is_some_and(|(user, _)| user.contains(':')),
    }
}

/// The host of a Git URL as `credentials` names it: with its port, if that is not the usual one.
pub fn host(address: &str) -> String {
    match url::Url::parse(address).ok().filter(url::Url::has_host) {
        Some(url) => url[url::Position::BeforeHost..url::Position::AfterPort].into(),
        // Git takes anything with a slash before its first colon for a local path.
        None => match address.split_once(':').filter(|(login, path)| !login.contains('/') && !path.starts_with("//")) {
            Some((login, _)) => login.rsplit('@').next().unwrap_or_default().into(),
            None => String::new(),
        },
    }
}

pub(crate) fn has_secret_parameter(address: &str) -> bool {
    let Some((_, query)) = address.split_once('?') else { return false };
    url::form_urlencoded::parse(query.as_bytes()).any(|(name, _)| SECRET_PARAMETERS.contains(&&*name))
}

/// Drops a prefix such as `git::`, which says what is to fetch the rest.
fn without_getter(address: &str) -> &str {
    match address.split_once("::") {
        Some((getter, rest)) if getter.chars().all(|c| c.is_ascii_alphanumeric()) => rest,
        _ => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_found_in_every_form_of_address() {
        for address in [
            "git::https://me:pw@git.example.com/infra.git//db?ref=v1",
            "hg::http://me:pw@example.com/infra",
            "s3::https://:pw@example.com/a.zip",
            "https://me:pw@example.com/a.zip",
            "https://me:p/w#@example.com/a.zip",
            "git::ssh://me:pw@[::1]:2222/infra.git",
            "oci://me:pw@example.com/infra",
            "me:pw@github.com/acme/infra",
            "git::me:pw@example.com:infra.git",
        ] {
            assert!(has_password(address), "{address}");
        }
        assert!(has_secret_parameter("s3::https://example.com/a.zip?aws_access_key_id=a&aws_access_key_secret=b"));
    }

    #[test]
    fn a_host_keeps_only_an_unusual_port() {
        let addresses =
            ["https://a.example:443/r", "https://me@a.example:8443/r", "git@a.example:r", "ssh://git@[::1]:22/r"];
        assert_eq!(addresses.map(host), ["a.example", "a.example:8443", "a.example", "[::1]:22"]);
        assert_eq!(["/srv/r.git", "file:///srv/r.git", "a.example/r"].map(host), ["", "", ""]);
    }

    #[test]
    fn a_user_a_port_or_a_version_is_no_password() {
        for address in [
            "git@github.com:acme/infra.git?ref=db@1.0",
            "git::git@example.com:infra.git",
            "git::ssh://git@example.com:2222/infra.git",
            "git::ssh://git@example.com:acme/infra.git",
            "ssh://git@[::1]:2222/infra.git",
            "https://example.com:8443/db@1.0.zip?checksum=sha256:00",
            "example.com:8443/acme/db/aws",
        ] {
            assert!(!has_password(address) && !has_secret_parameter(address), "{address}");
        }
    }
}
