//! One thing that a plan is asked about.

use serde_json::{Value, json};
use setpoint_model::ObjectKey;
use setpoint_model::kinds::DEFAULT_NAMESPACE;
use setpoint_schema::UnknownFields;

use crate::{Caller, Delete, Document, Edit, Engine, Error, Precondition, Write, Written};

#[derive(Clone)]
pub enum Intent {
    /// A write to a URL. The key's name is empty for a create.
    Write {
        key: ObjectKey,
        edit: Edit,
        precondition: Precondition,
        unknown_fields: UnknownFields,
    },
    Delete(ObjectKey, Delete),
    /// A whole object that says its own kind and name, as in a file.
    Put {
        object: Value,
        namespace: Option<String>,
    },
    /// Deletes the object that `{apiVersion, kind, name, namespace}` names, if it exists.
    Prune {
        reference: Value,
        namespace: Option<String>,
    },
    /// Lets a held pass go on.
    Release {
        id: String,
        holder: ObjectKey,
    },
}

impl Intent {
    pub(crate) async fn carry_out(
        &self,
        engine: &Engine,
        caller: &Caller,
    ) -> Result<Option<Written>, Error> {
        let catalog = engine.catalog();
        let locate = |document: &Value, names: &Value, namespace: &Option<String>| {
            let kind = catalog.kind_of(document)?;
            let own = names["namespace"].as_str().filter(|own| !own.is_empty());
            let namespace = if kind.is_namespaced() {
                own.or(namespace.as_deref()).unwrap_or(DEFAULT_NAMESPACE)
            } else {
                ""
            };
            Ok::<_, Error>((
                kind,
                ObjectKey::new(
                    &kind.resource,
                    namespace,
                    names["name"].as_str().unwrap_or_default(),
                ),
            ))
        };
        match self {
            Self::Write {
                key,
                edit,
                precondition,
                unknown_fields,
            } => {
                let write = Write::new(
                    catalog.kind(key.resource())?,
                    key.namespace(),
                    key.name(),
                    edit.clone(),
                );
                engine
                    .write(
                        caller,
                        Write {
                            precondition: precondition.clone(),
                            unknown_fields: *unknown_fields,
                            ..write
                        },
                    )
                    .await
                    .map(Some)
            }
            Self::Delete(key, delete) => engine.delete(caller, key, delete).await.map(Some),
            Self::Put { object, namespace } => {
                // As text, so that it meets the same limits as a body of its own.
                let object = Document::Json(object.to_string().into()).parse_object()?;
                let (kind, key) = locate(&object, &object["metadata"], namespace)?;
                let edit = if key.name().is_empty() {
                    Edit::Create
                } else {
                    Edit::Put
                };
                engine
                    .write(
                        caller,
                        Write::new(
                            kind,
                            key.namespace(),
                            key.name(),
                            edit(Document::Value(object)),
                        ),
                    )
                    .await
                    .map(Some)
            }
            Self::Prune {
                reference,
                namespace,
            } => match engine
                .delete(
                    caller,
                    &locate(reference, reference, namespace)?.1,
                    &Delete::default(),
                )
                .await
            {
                Err(Error::NotFound(_)) => Ok(None),
                deleted => deleted.map(Some),
            },
            Self::Release { holder, .. } => engine.get(caller, holder).map(|_| None),
        }
    }

    pub(super) fn revisits(&self) -> Option<&ObjectKey> {
        if let Self::Release { holder, .. } = self {
            Some(holder)
        } else {
            None
        }
    }

    /// The same for two intents exactly when they ask for the same.
    pub(super) fn essence(&self) -> Result<Value, Error> {
        Ok(match self {
            Self::Write { key, edit, .. } => json!([key.as_str(), edit.essence()?]),
            Self::Delete(key, _) => json!([key.as_str(), "delete"]),
            Self::Put { object, namespace } => json!({"put": object, "in": namespace}),
            Self::Prune {
                reference,
                namespace,
            } => json!({"prune": reference, "in": namespace}),
            Self::Release { id, .. } => json!(id),
        })
    }
}
