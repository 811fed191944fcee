//! Lays what the spec says about a chart's objects over Helm's rendering: its images, and its annotations.

use super::pin::Pin;
use crate::{
    api::release::{Annotate, ReleaseSpec, tasks::Address},
    manifest::edit,
    release::content,
    version::Image,
};

pub(super) fn images_of(spec: &ReleaseSpec) -> Vec<String> {
    [&spec.image].into_iter().chain(&spec.extra_images).filter(|image| !image.is_empty()).cloned().collect()
}

/// Gives each container of these images' repositories that image.
pub(super) fn set_images(pin: &mut Pin, images: &[String]) -> Result<(), String> {
    for text in images {
        let image = Image::parse(text)?;
        if pin.manifests_mut().map(|manifest| content::set_image(manifest, &image)).sum::<usize>() == 0 {
            return Err(format!(
                "No container of the chart has the image {}. Change spec.image or spec.extraImages",
                image.repository()
            ));
        }
    }
    Ok(())
}

pub(super) fn annotate(pin: &mut Pin, entries: &[Annotate]) -> Result<(), String> {
    for (index, Annotate { kind, name, annotations }) in entries.iter().enumerate() {
        let is_meant = |address: Address| address.kind == *kind && (name.is_empty() || address.name == *name);
        let mut meant = pin.manifests_mut().filter(|manifest| is_meant(Address::of(manifest))).peekable();
        if meant.peek().is_none() {
            return Err(format!("spec.chart.annotate[{index}]: the chart has no {kind} {name}").trim_end().into());
        }
        for manifest in meant {
            for (key, value) in annotations {
                edit::set(manifest, &["metadata", "annotations"], key, value.as_str());
            }
        }
    }
    Ok(())
}
