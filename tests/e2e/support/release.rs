//! A Release, as a user handles it.

use super::{Parent, Space, Status, Value};

pub struct Release<'a> {
    space: &'a Space,
    name: String,
}

impl Parent for Release<'_> {
    const RESOURCE: &'static str = "releases";

    fn name(&self) -> &str {
        &self.name
    }

    fn namespace(&self) -> Option<&str> {
        Some(&self.space.name)
    }
}

impl<'a> Release<'a> {
    pub fn existing(space: &'a Space, name: &str) -> Self {
        Self { space, name: name.into() }
    }

    #[track_caller]
    pub fn runs(&self, image: &str) -> Status {
        self.until(&format!("{image} to be Deployed"), |status| {
            status.reason() == "Deployed" && status["current"]["image"] == image
        })
    }

    /// Each revision that has ended, newest first, as `2.0.0 Upgrade Deployed`.
    pub fn history(&self) -> Vec<String> {
        let describe = |ending: &Value| {
            let [image, direction, result] = ["image", "direction", "result"].map(|key| ending[key].as_str().unwrap());
            format!("{} {direction} {result}", image.rsplit(':').next().unwrap())
        };
        self.status()["history"].as_array().into_iter().flatten().map(describe).collect()
    }
}
