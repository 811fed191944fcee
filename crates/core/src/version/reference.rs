//! Parses `[registry[:port]/]path[:tag][@digest]`, as container runtimes accept it.

use std::net::Ipv6Addr;

const DEFAULT_REGISTRY: &str = "docker.io";

pub(super) struct Parts<'a> {
    pub repository: String,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

pub(super) fn split(text: &str) -> Result<Parts<'_>, &'static str> {
    require(!text.is_empty(), "the reference is empty")?;
    require(!text.contains(char::is_whitespace), "the reference has white space")?;
    require(!text.contains("://"), "the reference must not begin with a scheme such as https://")?;
    let (named, digest) = text.split_once('@').map_or((text, None), |(named, digest)| (named, Some(digest)));
    let (registry, rest) = match named.split_once('/') {
        Some((first, rest)) if names_a_registry(first) => (first, rest),
        _ => (DEFAULT_REGISTRY, named),
    };
    let (path, tag) = rest.split_once(':').map_or((rest, None), |(path, tag)| (path, Some(tag)));

    require(is_registry(registry), "the registry must be a host name or an address, with an optional port")?;
    require(!path.is_empty(), "the repository is missing")?;
    require(!path.contains(char::is_uppercase), "the repository must be in lower case")?;
    require(
        path.split('/').all(is_path_part),
        "each part of the repository must be letters and digits, joined by '.', '_' or '-'",
    )?;
    require(path.len() <= 255, "the repository is longer than 255 characters")?;
    if let Some(tag) = tag {
        check_tag(tag)?;
    }
    require(digest.is_none_or(is_digest), "the digest must be sha256, sha384 or sha512, in full lower-case hex")?;
    Ok(Parts { repository: normalise(registry, path), tag, digest })
}

fn require(holds: bool, cause: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(cause) }
}

fn names_a_registry(first: &str) -> bool {
    first == "localhost" || first.contains(['.', ':']) || first.contains(char::is_uppercase)
}

fn is_registry(registry: &str) -> bool {
    let host = match registry.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) && port.parse::<u16>().is_ok() => host,
        _ => registry,
    };
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => host.len() <= 253 && host.split('.').all(is_label),
    }
}

fn is_path_part(part: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_joint = |joint: &str| matches!(joint, "." | "_" | "__") || joint.bytes().all(|byte| byte == b'-');
    part.starts_with(is_plain) && part.ends_with(is_plain) && part.split(is_plain).all(is_joint)
}

fn check_tag(tag: &str) -> Result<(), &'static str> {
    require(!tag.is_empty(), "the tag is empty")?;
    require(
        tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)),
        "the tag may hold only letters, digits, '.', '_' and '-'",
    )?;
    require(!tag.starts_with(['.', '-']), "the tag must not begin with '.' or '-'")?;
    require(tag.len() <= 128, "the tag is longer than 128 characters")
}

fn is_digest(digest: &str) -> bool {
    digest.split_once(':').is_some_and(|(algorithm, hex)| {
        matches!((algorithm, hex.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
            && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    })
}

fn normalise(registry: &str, path: &str) -> String {
    // Only its capitals make a bare word such as `Builder` a registry.
    let registry = if registry.contains(['.', ':']) { &registry.to_ascii_lowercase() } else { registry };
    match registry {
        DEFAULT_REGISTRY | "index.docker.io" if path.contains('/') => format!("{DEFAULT_REGISTRY}/{path}"),
        DEFAULT_REGISTRY | "index.docker.io" => format!("{DEFAULT_REGISTRY}/library/{path}"),
        registry => format!("{registry}/{path}"),
    }
}
