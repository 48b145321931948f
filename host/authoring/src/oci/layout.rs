//! Artifacts as OCI manifests. A component has the CNCF's Wasm layout. A package has a config of its
//! own, one layer for its objects, and one for each component.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use setpoint_model::Digest;
use setpoint_registry::{MANIFEST, Registry};

use super::{Reference, Transport};
use crate::Error;
use crate::artifact::Artifact;
use crate::component::{Component, slug};
use crate::package::{MAX_COMPONENTS, Package};

const WASM_CONFIG: &str = "application/vnd.wasm.config.v0+json";
const WASM: &str = "application/wasm";
const PACKAGE_CONFIG: &str = "application/vnd.setpoint.package.config.v1+json";
const OBJECTS: &str = "application/vnd.setpoint.package.objects.v1+json";
const TITLE: &str = "org.opencontainers.image.title";

const MAX_BLOB_BYTES: usize = 64 << 20;
const MAX_ARTIFACT_BYTES: usize = 256 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    schema_version: u32,
    #[serde(default)]
    media_type: String,
    config: Descriptor,
    layers: Vec<Descriptor>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: Digest,
    size: usize,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    annotations: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct PackageConfig {
    name: String,
    version: String,
}

impl Descriptor {
    fn of(media_type: &str, bytes: &[u8], title: Option<String>) -> Self {
        Self {
            media_type: media_type.into(),
            digest: Digest::of(bytes),
            size: bytes.len(),
            annotations: BTreeMap::from_iter(title.map(|title| (TITLE.into(), title))),
        }
    }

    fn of_component(component: &Component) -> Self {
        let title = format!("{}.wasm", component.name);
        Self::of(WASM, &component.bytes, Some(title))
    }

    async fn fetch(&self, registry: &mut Registry<'_>) -> Result<Vec<u8>, String> {
        registry.blob(self.digest, self.size).await
    }
}

impl Manifest {
    fn blobs(&self) -> impl Iterator<Item = &Descriptor> {
        [&self.config].into_iter().chain(&self.layers)
    }

    fn check_size(&self) -> Result<(), String> {
        if self.layers.len() > MAX_COMPONENTS + 1
            || self.blobs().any(|blob| blob.size > MAX_BLOB_BYTES)
            || self.blobs().map(|blob| blob.size).sum::<usize>() > MAX_ARTIFACT_BYTES
        {
            return Err(format!(
                "it is over the limit of {MAX_COMPONENTS} components, {} MiB for each and {} MiB in all",
                MAX_BLOB_BYTES >> 20,
                MAX_ARTIFACT_BYTES >> 20
            ));
        }
        Ok(())
    }
}

/// Returns the reference by digest. The same artifact always has the same one.
pub async fn push(
    artifact: &Artifact,
    reference: &Reference,
    transport: &Transport,
) -> Result<Reference, Error> {
    let (config_type, config, objects, components) = match artifact {
        Artifact::Component(component) => {
            let config = json!({
                // Other tools require a time, and the real one would change the digest.
                "created": "1970-01-01T00:00:00Z",
                "architecture": "wasm",
                "os": "wasip2",
                "layerDigests": [Digest::of(&component.bytes)],
                "component": component.interfaces()?,
            });
            (WASM_CONFIG, config, None, std::slice::from_ref(component))
        }
        Artifact::Package(package) => {
            for component in &package.components {
                component.interfaces()?;
            }
            let config = json!({"name": package.name, "version": package.version});
            let objects = json!(Vec::from_iter(package.objects.values())).to_string();
            (PACKAGE_CONFIG, config, Some(objects), &*package.components)
        }
    };
    let config = config.to_string();
    let (mut layers, mut contents) = (Vec::new(), vec![config.as_bytes()]);
    if let Some(objects) = &objects {
        let title = Some("objects.json".into());
        layers.push(Descriptor::of(OBJECTS, objects.as_bytes(), title));
        contents.push(objects.as_bytes());
    }
    layers.extend(components.iter().map(Descriptor::of_component));
    contents.extend(components.iter().map(|one| one.bytes.as_slice()));
    let manifest = Manifest {
        schema_version: 2,
        media_type: MANIFEST.into(),
        config: Descriptor::of(config_type, config.as_bytes(), None),
        layers,
    };
    let digest = upload(&manifest, &contents, reference, transport).await;
    Ok(reference.pinned(digest.map_err(at(reference))?))
}

async fn upload(
    manifest: &Manifest,
    contents: &[&[u8]],
    reference: &Reference,
    transport: &Transport,
) -> Result<Digest, String> {
    if reference.digest.is_some() {
        return Err("the digest follows from what is pushed: give a tag instead".into());
    }
    manifest.check_size()?;
    let mut registry = transport.open(reference, "pull,push")?;
    for (blob, bytes) in manifest.blobs().zip(contents) {
        registry.put_blob(blob.digest, bytes).await?;
    }
    let bytes = json!(manifest).to_string().into_bytes();
    registry.put_manifest(&bytes).await?;
    Ok(Digest::of(&bytes))
}

/// Also returns the reference by digest.
pub async fn pull(
    reference: &Reference,
    transport: &Transport,
) -> Result<(Artifact, Reference), Error> {
    download(reference, transport).await.map_err(at(reference))
}

async fn download(
    reference: &Reference,
    transport: &Transport,
) -> Result<(Artifact, Reference), String> {
    let mut registry = transport.open(reference, "pull")?;
    let bytes = registry.manifest(reference.digest, MANIFEST).await?;
    let manifest: Manifest = parse("manifest", &bytes)?;
    manifest.check_size()?;
    let is_wasm = |layer: &Descriptor| layer.media_type == WASM;
    let artifact = match (manifest.config.media_type.as_str(), &*manifest.layers) {
        // Not the title: by that, a registry could replace any installed plugin and have its grants.
        (WASM_CONFIG, [layer]) if is_wasm(layer) => Artifact::Component(Component {
            name: slug(reference.repository.rsplit('/').next().unwrap_or_default()),
            bytes: layer.fetch(&mut registry).await?,
        }),
        (PACKAGE_CONFIG, [objects, layers @ ..])
            if objects.media_type == OBJECTS && layers.iter().all(is_wasm) =>
        {
            Artifact::Package(package(&manifest.config, objects, layers, &mut registry).await?)
        }
        (other, _) => {
            return Err(format!(
                "it is neither one Wasm component nor a package (its config is {other:.100}): publish it with `setpoint plugin push`"
            ));
        }
    };
    Ok((artifact, reference.pinned(Digest::of(&bytes))))
}

async fn package(
    config: &Descriptor,
    objects: &Descriptor,
    layers: &[Descriptor],
    registry: &mut Registry<'_>,
) -> Result<Package, String> {
    let PackageConfig { name, version } = parse("config", &config.fetch(registry).await?)?;
    let objects = parse("objects", &objects.fetch(registry).await?)?;
    let mut components = Vec::new();
    for layer in layers {
        let title = layer.annotations.get(TITLE);
        let name = title.and_then(|title| title.strip_suffix(".wasm"));
        components.push(Component {
            name: name.ok_or("a component's title is not NAME.wasm")?.into(),
            bytes: layer.fetch(registry).await?,
        });
    }
    Package::new(name, version, components, objects).map_err(|error| error.to_string())
}

fn parse<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T, String> {
    serde_json::from_slice(bytes).map_err(|error| format!("cannot read its {what}: {error}"))
}

fn at(reference: &Reference) -> impl FnOnce(String) -> Error {
    |cause| Error::Registry {
        reference: reference.to_string(),
        cause,
    }
}
