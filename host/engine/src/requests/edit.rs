//! The ways to say what an object should become. Each comes down to a whole document.

use serde_json::{Value, json};
use setpoint_model::{ObjectKey, Revision};
use setpoint_store::Entry;

use super::read::not_found;
use crate::{Document, Engine, Error, Kind};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum Edit {
    /// A new object, named by its own metadata.
    Create(Document),
    Put(Document),
    /// Only the spec. The rest stays as it is.
    PutSpec(Document),
    /// A JSON merge patch.
    Patch(Document),
    /// A Scale object.
    Scale(Document),
    /// The content of an earlier revision, or of the generation before this one.
    Rollback(Option<Revision>),
}

impl Edit {
    /// The same for two requests exactly when they ask for the same.
    pub(super) fn essence(&self) -> Result<Value, Error> {
        Ok(match self {
            Self::Create(document) => json!({"create": document.parse()?}),
            Self::Put(document) => json!({"put": document.parse()?}),
            Self::PutSpec(document) => json!({"spec": document.parse()?}),
            Self::Patch(document) => json!({"patch": document.parse()?}),
            Self::Scale(document) => json!({"scale": document.parse()?}),
            Self::Rollback(revision) => json!({"rollback": revision}),
        })
    }

    pub(super) async fn document(
        &self,
        engine: &Engine,
        kind: &Kind,
        key: &ObjectKey,
        old: Option<&Entry>,
    ) -> Result<Value, Error> {
        let present = || old.ok_or_else(|| not_found(kind, key));
        match self {
            Self::Create(document) | Self::Put(document) => document.parse_object(),
            Self::PutSpec(spec) => {
                let mut document = old.map_or(json!({}), |old| old.object().to_value());
                document["spec"] = spec.parse()?;
                Ok(document)
            }
            Self::Patch(patch) => {
                let mut document = present()?.object().to_value();
                json_patch::merge(&mut document, &patch.parse()?);
                Ok(document)
            }
            Self::Scale(scale) => scaled(kind, present()?, &scale.parse()?),
            Self::Rollback(revision) => engine.earlier_document(kind, present()?, *revision).await,
        }
    }
}

fn scaled(kind: &Kind, old: &Entry, scale: &Value) -> Result<Value, Error> {
    let path = &kind
        .scale()
        .ok_or_else(|| super::read::not_scalable(kind))?
        .spec_replicas_path;
    let replicas = scale["spec"]["replicas"].as_u64();
    let replicas = replicas
        .ok_or_else(|| Error::invalid("spec.replicas", "must be a whole number, 0 or more"))?;
    let mut patch = path
        .rsplit('.')
        .filter(|part| !part.is_empty())
        .fold(json!(replicas), |inner, part| json!({part: inner}));
    if let Some(version) = scale["metadata"].get("resourceVersion") {
        patch["metadata"] = json!({"resourceVersion": version});
    }
    let mut document = old.object().to_value();
    json_patch::merge(&mut document, &patch);
    Ok(document)
}
