//! Creating and changing objects.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use setpoint_model::kinds::Verb;
use setpoint_model::{ObjectKey, Revision};
use setpoint_schema::UnknownFields;
use setpoint_store::Entry;

use super::receipt::Claim;
use crate::admission::{Author, Stage};
use crate::{Caller, Edit, Engine, Error, Intent, Kind};

pub struct Write<'a> {
    pub resource: &'a str,
    /// Empty for a global kind.
    pub namespace: &'a str,
    /// Empty for [`Edit::Create`].
    pub name: &'a str,
    pub edit: Edit,
    pub precondition: Precondition,
    pub unknown_fields: UnknownFields,
    pub idempotency_key: Option<&'a str>,
}

impl<'a> Write<'a> {
    pub fn new(kind: &'a Kind, namespace: &'a str, name: &'a str, edit: Edit) -> Self {
        Self {
            resource: &kind.resource,
            namespace,
            name,
            edit,
            precondition: Precondition::None,
            unknown_fields: UnknownFields::Refuse,
            idempotency_key: None,
        }
    }
}

/// What `If-Match` and `If-None-Match` ask of the stored object.
#[derive(Clone, Debug, Default)]
pub enum Precondition {
    #[default]
    None,
    Present,
    Absent,
    AtOneOf(Vec<Revision>),
}

impl Precondition {
    pub(super) fn check(&self, key: &ObjectKey, stored: Option<&Entry>) -> Result<(), Error> {
        match (self, stored) {
            (Self::None, _) | (Self::Present, Some(_)) | (Self::Absent, None) => Ok(()),
            (Self::AtOneOf(revisions), Some(entry)) if revisions.contains(&entry.revision) => {
                Ok(())
            }
            (_, Some(entry)) => Err(Error::PreconditionFailed(format!(
                "{key} is at resourceVersion {}: read it again",
                entry.revision
            ))),
            (_, None) => Err(Error::PreconditionFailed(format!("{key} does not exist"))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Created,
    Updated,
    Unchanged,
    /// It stays until its finalizers, its children and what its driver made are gone.
    Deleting,
    Deleted,
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Unchanged => "unchanged",
            Self::Deleting => "deleting",
            Self::Deleted => "deleted",
        }
    }
}

pub struct Written {
    pub entry: Arc<Entry>,
    pub outcome: Outcome,
    /// The bearer token of a new Token, which no later read has.
    pub token: Option<String>,
    /// This is the stored answer to an earlier request with the same idempotency key.
    pub replayed: bool,
    /// The violations of policies in audit mode.
    pub warnings: Vec<String>,
}

impl Written {
    /// Commits the stage, unless it is held. `old` is the answer when there is nothing to write.
    pub(super) async fn commit(
        mut stage: Stage<'_>,
        outcome: Outcome,
        old: Option<Arc<Entry>>,
    ) -> Result<Option<Self>, Error> {
        if stage.is_held() {
            return Ok(None);
        }
        let entry = stage.commit().await?.into_iter().next().or(old);
        Ok(Some(Self {
            entry: entry.expect("a write that stages nothing is of a stored object"),
            outcome,
            token: stage.minted,
            replayed: false,
            warnings: (stage.verdicts.iter())
                .filter_map(|(_, verdict)| verdict.warning())
                .collect(),
        }))
    }

    /// The object as a read gives it, with the token if there is one.
    pub fn render(&self, engine: &Engine) -> Bytes {
        let body = engine.render(&self.entry);
        match &self.token {
            Some(token) => [b"{\"token\":\"", token.as_bytes(), b"\",", &body[1..]]
                .concat()
                .into(),
            None => body,
        }
    }
}

impl Engine {
    /// Answers once the write is durable. One that needs approval ends in [`Error::Held`].
    pub async fn write(&self, caller: &Caller, write: Write<'_>) -> Result<Written, Error> {
        let claim = match write.idempotency_key {
            Some(key) => {
                let request = serde_json::json!([
                    write.resource,
                    write.namespace,
                    write.name,
                    write.edit.essence()?
                ]);
                match Box::pin(self.claim(caller, request, key)).await? {
                    Ok(claim) => Some(claim),
                    Err(mut replay) => return Ok(replay.swap_remove(0)),
                }
            }
            None => None,
        };
        let place = (write.resource, write.namespace, write.name);
        let attempt = || self.attempt(caller, &write, claim.as_ref());
        if let Some(written) = self.locks.objects.retry(place, attempt).await? {
            return Ok(written);
        }
        let intent = Intent::Write {
            key: ObjectKey::new(write.resource, write.namespace, write.name),
            edit: write.edit.clone(),
            precondition: write.precondition.clone(),
            unknown_fields: write.unknown_fields,
        };
        Err(self.hold(caller, vec![intent], claim.as_ref()).await)
    }

    async fn attempt(
        &self,
        caller: &Caller,
        write: &Write<'_>,
        claim: Option<&Claim<'_>>,
    ) -> Result<Option<Written>, Error> {
        let mut stage = Stage::new(self, Author::User(caller.clone()));
        stage.unknown_fields = write.unknown_fields;
        let kind = stage.catalog.kind(write.resource)?.clone();
        let (key, document, old) = if let Edit::Create(document) = &write.edit {
            self.authorize(caller, Verb::Create, &kind, write.namespace)?;
            let document = document.parse_object()?;
            (
                self.new_key(&kind, write.namespace, &document["metadata"])?,
                document,
                None,
            )
        } else {
            let key = ObjectKey::new(write.resource, write.namespace, write.name);
            let old = self.store.get(&key);
            let creates = old.is_none() && matches!(write.edit, Edit::Put(_) | Edit::PutSpec(_));
            let may = |verb| self.allows(caller, verb, &kind, write.namespace);
            // A refusal that named `create` would tell a stranger which names exist.
            let verb = if creates && (may(Verb::Create) || may(Verb::Update) || may(Verb::Get)) {
                Verb::Create
            } else {
                Verb::Update
            };
            self.authorize(caller, verb, &kind, write.namespace)?;
            write.precondition.check(&key, old.as_deref())?;
            let document = write
                .edit
                .document(self, &kind, &key, old.as_deref())
                .await?;
            if creates
                && document["metadata"]["resourceVersion"]
                    .as_str()
                    .is_some_and(|given| !given.is_empty())
            {
                let message = format!(
                    "{} no longer exists: leave out metadata.resourceVersion to create it",
                    kind.describe(&key)
                );
                return Err(Error::Conflict(message));
            }
            (key, document, old)
        };
        let outcome = stage.admit(&kind, &key, document, old.as_deref()).await?;
        if let Some(claim) = claim {
            let unchanged = old.as_deref().filter(|_| outcome == Outcome::Unchanged);
            stage.transaction.receipt = Some(claim.receipt(
                self,
                [(&key, outcome, stage.minted.as_deref())],
                unchanged.map(|old| old.body.clone()),
            ));
        }
        Written::commit(stage, outcome, old).await
    }

    /// The free key that a new object's metadata asks for.
    fn new_key(
        &self,
        kind: &Kind,
        namespace: &str,
        metadata: &serde_json::Value,
    ) -> Result<ObjectKey, Error> {
        let given = |field| metadata[field].as_str().filter(|text| !text.is_empty());
        loop {
            let key = match (given("name"), given("generateName")) {
                (Some(name), _) => ObjectKey::new(&kind.resource, namespace, name),
                (None, Some(prefix)) => {
                    ObjectKey::new(&kind.resource, namespace, &self.new_name(prefix))
                }
                (None, None) => {
                    return Err(Error::invalid(
                        "metadata.name",
                        "is required, as text, unless metadata.generateName is given",
                    ));
                }
            };
            if self.store.get(&key).is_none() {
                return Ok(key);
            }
            if given("name").is_some() {
                return Err(Error::Conflict(format!(
                    "{} already exists: PUT replaces it",
                    kind.describe(&key)
                )));
            }
        }
    }
}
