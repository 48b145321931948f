//! Idempotency keys: the first answer is stored with its write, and given again to every replay.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use setpoint_model::ObjectKey;
use setpoint_store::{Entry, Receipt};
use tokio::sync::MutexGuard;

use crate::{Caller, Engine, Error, Outcome, Write, Written};

const MAX_KEY_BYTES: usize = 255;

/// The right to make the first answer to a key. Others with that key wait until it is dropped.
pub(super) struct Claim<'e> {
    key: String,
    fingerprint: String,
    _turn: MutexGuard<'e, ()>,
}

#[derive(Serialize, Deserialize)]
struct Note {
    fingerprint: String,
    object: String,
    outcome: Outcome,
    /// Sealed, in hex.
    token: Option<String>,
}

impl Claim<'_> {
    pub fn receipt(
        &self,
        engine: &Engine,
        object: &ObjectKey,
        outcome: Outcome,
        token: Option<&str>,
        unchanged: Option<&Entry>,
    ) -> Receipt {
        let note = Note {
            fingerprint: self.fingerprint.clone(),
            object: object.as_str().into(),
            outcome,
            token: token.map(|token| hex::encode(engine.master_key.seal(&self.key, token.into()))),
        };
        Receipt {
            key: self.key.clone(),
            note: json!(note).to_string(),
            body: unchanged.map(|entry| entry.body.clone()),
        }
    }
}

impl Engine {
    /// The claim to a new key, or else the answer that it got before.
    pub(super) async fn claim(
        &self,
        caller: &Caller,
        write: &Write<'_>,
        given: &str,
    ) -> Result<Result<Claim<'_>, Written>, Error> {
        if given.is_empty() || given.len() > MAX_KEY_BYTES {
            return Err(Error::Unreadable(format!(
                "Idempotency-Key must be 1 to {MAX_KEY_BYTES} bytes"
            )));
        }
        // By the token, not its name: a later token of the same name must not get this one's answers.
        let key = json!([caller.name(), caller.token(), given]).to_string();
        let request = json!([
            write.resource,
            write.namespace,
            write.name,
            write.edit.essence()?
        ]);
        let fingerprint = self.master_key.fingerprint(request.to_string().as_bytes());
        let turn = self.locks.receipts.lock(&key).await;
        let Some(receipt) = self.store.receipt(&key).await? else {
            return Ok(Ok(Claim {
                key,
                fingerprint,
                _turn: turn,
            }));
        };
        let damaged =
            || Error::Internal("the stored answer to this Idempotency-Key is unreadable".into());
        let note: Note = serde_json::from_str(&receipt.note).map_err(|_| damaged())?;
        if note.fingerprint != fingerprint {
            return Err(Error::invalid(
                "Idempotency-Key",
                "was used for a different request: send that one again, or use a new key",
            ));
        }
        let open = |sealed: String| {
            String::from_utf8(self.master_key.open(&key, &hex::decode(sealed).ok()?)?).ok()
        };
        let object = ObjectKey::parse(&note.object).ok_or_else(damaged)?;
        Ok(Err(Written {
            entry: Arc::new(Entry::detached(object, receipt.body.ok_or_else(damaged)?)),
            outcome: note.outcome,
            token: note
                .token
                .map(|sealed| open(sealed).ok_or_else(damaged))
                .transpose()?,
            replayed: true,
            warnings: Vec::new(),
        }))
    }
}
