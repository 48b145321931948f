//! An image's index, manifest and configuration, in OCI's format or Docker's.

use std::io;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use setpoint_model::Digest;

use super::layers::MAX_BYTES;
use super::{Config, invalid};

pub const ACCEPTED: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";
pub const CONFIGS: [&str; 2] = [
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.docker.container.image.v1+json",
];
pub const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
const MAX_LAYERS: usize = 256;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    #[serde(default)]
    media_type: String,
    pub digest: Digest,
    pub size: u64,
    platform: Option<Platform>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Platform {
    os: String,
    architecture: String,
    variant: String,
}

#[derive(Deserialize)]
pub struct Manifest {
    pub config: Descriptor,
    pub layers: Vec<Descriptor>,
}

impl Platform {
    fn is_ours(&self) -> bool {
        self.os == "linux" && self.architecture == architecture()
    }

    fn refusal(found: &[&Self]) -> io::Error {
        let name = |platform: &&Self| format!("{:.20}/{:.20}", platform.os, platform.architecture);
        let found: Vec<_> = found.iter().take(10).map(name).collect();
        invalid(format!(
            "it is for {}, and this machine is linux/{}; build it for that platform",
            found.join(", "),
            architecture()
        ))
    }
}

pub fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    }
}

/// This machine's manifest, if the document is an index.
pub fn choose(document: &[u8]) -> io::Result<Option<Digest>> {
    #[derive(Deserialize)]
    struct Index {
        manifests: Option<Vec<Descriptor>>,
    }
    let Some(manifests) = parse::<Index>("index", document)?.manifests else {
        return Ok(None);
    };
    let platforms = || {
        manifests
            .iter()
            .filter_map(|it| Some((it.platform.as_ref()?, it.digest)))
    };
    // The lowest variant runs on every processor.
    let ours = platforms().filter(|(platform, _)| platform.is_ours());
    match ours.min_by_key(|(platform, _)| &platform.variant) {
        Some((_, digest)) => Ok(Some(digest)),
        None => Err(Platform::refusal(&Vec::from_iter(
            platforms().map(|it| it.0),
        ))),
    }
}

impl Manifest {
    pub fn parse(document: &[u8]) -> io::Result<Self> {
        let manifest: Self = parse("manifest", document)?;
        if !CONFIGS.contains(&manifest.config.media_type.as_str()) {
            return Err(invalid("it is not a container image"));
        }
        if manifest.size() > MAX_BYTES
            || manifest.layers.len() > MAX_LAYERS
            || manifest.config.size > MAX_DOCUMENT_BYTES
        {
            return Err(invalid(format!(
                "it is over the limit of {} GiB, {MAX_LAYERS} layers and {} MiB of configuration",
                MAX_BYTES >> 30,
                MAX_DOCUMENT_BYTES >> 20
            )));
        }
        Ok(manifest)
    }

    pub fn size(&self) -> u64 {
        self.layers
            .iter()
            .fold(0, |sum, layer| sum.saturating_add(layer.size))
    }
}

pub(super) fn config(document: &[u8]) -> io::Result<Config> {
    #[derive(Deserialize)]
    struct Whole {
        config: Option<Config>,
    }
    let platform: Platform = parse("configuration", document)?;
    if !platform.is_ours() {
        return Err(Platform::refusal(&[&platform]));
    }
    Ok(parse::<Whole>("configuration", document)?
        .config
        .unwrap_or_default())
}

fn parse<T: DeserializeOwned>(what: &str, document: &[u8]) -> io::Result<T> {
    serde_json::from_slice(document)
        .map_err(|error| invalid(format!("cannot read its {what}: {error}")))
}
