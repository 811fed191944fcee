//! Parses image references, and orders their versions. Two images have no order if it is in doubt.

mod reference;
mod tag;

use std::{cmp::Ordering, fmt};

use self::tag::Version;

const IMPLIED_TAG: &str = "latest";

/// A valid image reference. `==` compares the text; [`compare`] compares versions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    text: String,
    repository: String,
    tag: Option<String>,
    digest: Option<String>,
}

impl Image {
    /// The error is a short cause that does not repeat `text`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let parts = reference::split(text)?;
        Ok(Self {
            text: text.into(),
            repository: parts.repository,
            tag: parts.tag.map(Into::into),
            digest: parts.digest.map(Into::into),
        })
    }

    /// The reference as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// With the registry spelt out: `docker.io/library/nginx` for `nginx`.
    pub fn repository(&self) -> &str {
        &self.repository
    }

    /// The tag as it was written, else the digest, else `latest`.
    pub fn version(&self) -> &str {
        self.tag.as_deref().or(self.digest.as_deref()).unwrap_or(IMPLIED_TAG)
    }

    fn tag(&self) -> &str {
        self.tag.as_deref().unwrap_or(IMPLIED_TAG)
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Whether `left` is the older or the newer; nothing if that is in doubt.
///
/// Equal versions may be written differently (`v2.1` and `2.1.0`), and so may be different images.
pub fn compare(left: &Image, right: &Image) -> Option<Ordering> {
    if left.repository != right.repository {
        return None;
    }
    let by_tag = if left.tag() == right.tag() {
        Ordering::Equal
    } else {
        Version::read(left.tag())?.compare(&Version::read(right.tag())?)?
    };
    // Another digest under the same version is a rebuild, which may hold anything.
    (by_tag.is_ne() || left.digest == right.digest).then_some(by_tag)
}

/// What [`Image::repository`] would be for a container's `image`.
pub fn repository_of(image: &str) -> Option<String> {
    reference::split(image).ok().map(|parts| parts.repository)
}
