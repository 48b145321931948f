//! An intent in a form that can be stored.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use setpoint_model::ObjectKey;
use setpoint_schema::UnknownFields;

use crate::{Delete, Edit, Error, Intent, Precondition};

/// It has no preconditions: it is carried out under its plan's id, which pins all that they could.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum KeptIntent {
    Write {
        key: String,
        edit: Edit,
        drops_unknown: bool,
    },
    Delete(String),
    Put(Value, Option<String>),
    Prune(Value, Option<String>),
    Release(String, String),
}

impl From<Intent> for KeptIntent {
    fn from(intent: Intent) -> Self {
        match intent {
            Intent::Write {
                key,
                edit,
                unknown_fields,
                ..
            } => Self::Write {
                key: key.as_str().into(),
                edit,
                drops_unknown: unknown_fields == UnknownFields::Drop,
            },
            Intent::Delete(key, _) => Self::Delete(key.as_str().into()),
            Intent::Put { object, namespace } => Self::Put(object, namespace),
            Intent::Prune {
                reference,
                namespace,
            } => Self::Prune(reference, namespace),
            Intent::Release { id, holder } => Self::Release(id, holder.as_str().into()),
        }
    }
}

impl TryFrom<KeptIntent> for Intent {
    type Error = Error;

    fn try_from(kept: KeptIntent) -> Result<Self, Error> {
        let parse = |key: String| {
            ObjectKey::parse(&key).ok_or_else(|| Error::Internal(format!("{key:?} is not a key")))
        };
        Ok(match kept {
            KeptIntent::Write {
                key,
                edit,
                drops_unknown,
            } => Self::Write {
                key: parse(key)?,
                edit,
                precondition: Precondition::None,
                unknown_fields: if drops_unknown {
                    UnknownFields::Drop
                } else {
                    UnknownFields::Refuse
                },
            },
            KeptIntent::Delete(key) => Self::Delete(parse(key)?, Delete::default()),
            KeptIntent::Put(object, namespace) => Self::Put { object, namespace },
            KeptIntent::Prune(reference, namespace) => Self::Prune {
                reference,
                namespace,
            },
            KeptIntent::Release(id, holder) => Self::Release {
                id,
                holder: parse(holder)?,
            },
        })
    }
}
