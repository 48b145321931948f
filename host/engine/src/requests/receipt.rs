//! Idempotency keys: the first answer is stored with its write, and given again to every replay.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use setpoint_model::ObjectKey;
use setpoint_store::{Entry, Receipt, Transaction};
use tokio::sync::MutexGuard;

use crate::{Caller, Engine, Error, Outcome, Written};

const MAX_KEY_BYTES: usize = 255;

/// The right to make the first answer to a key. Others with that key wait until it is dropped.
pub(crate) struct Claim<'e> {
    pub key: String,
    pub fingerprint: String,
    _turn: MutexGuard<'e, ()>,
}

/// A receipt's body has one line for each answer.
#[derive(Serialize, Deserialize)]
struct Note {
    fingerprint: String,
    answers: Vec<Answer>,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    object: String,
    outcome: Outcome,
    /// Sealed, in hex.
    token: Option<String>,
}

impl Claim<'_> {
    /// Without a body, the one answer is the object of the transaction's first mutation.
    pub fn receipt<'a>(
        &self,
        engine: &Engine,
        answers: impl IntoIterator<Item = (&'a ObjectKey, Outcome, Option<&'a str>)>,
        body: Option<Bytes>,
    ) -> Receipt {
        let answer = |(object, outcome, token): (&ObjectKey, _, Option<&str>)| Answer {
            object: object.as_str().into(),
            outcome,
            token: token.map(|token| hex::encode(engine.master_key.seal(&self.key, token.into()))),
        };
        let note = Note {
            fingerprint: self.fingerprint.clone(),
            answers: answers.into_iter().map(answer).collect(),
        };
        Receipt {
            key: self.key.clone(),
            note: json!(note).to_string(),
            body,
        }
    }
}

impl Engine {
    /// The claim that a write had when it was held.
    pub(crate) async fn reclaim(&self, key: String, fingerprint: String) -> Claim<'_> {
        let _turn = self.locks.receipts.lock(&key).await;
        Claim {
            key,
            fingerprint,
            _turn,
        }
    }

    /// For a door whose answer is not an object: keeps the first that succeeds, and gives it again.
    /// It is stored after its writes, so those must be safe to repeat after a crash.
    pub async fn once<E: From<Error>>(
        &self,
        caller: &Caller,
        request: Value,
        key: &str,
        first: impl Future<Output = Result<Vec<u8>, E>>,
    ) -> Result<Vec<u8>, E> {
        let claim = match self.look_up(caller, request, key).await? {
            Ok(claim) => claim,
            Err((_, Receipt { key, body, .. })) => {
                return Ok(self
                    .master_key
                    .open(&key, &body.unwrap_or_default())
                    .ok_or_else(damaged)?);
            }
        };
        let answer = first.await?;
        let sealed = self.master_key.seal(&claim.key, answer.clone());
        let transaction = Transaction {
            receipt: Some(claim.receipt(self, [], Some(sealed.into()))),
            ..Transaction::default()
        };
        self.store.commit(transaction).await.map_err(Error::from)?;
        Ok(answer)
    }

    async fn look_up(
        &self,
        caller: &Caller,
        request: Value,
        given: &str,
    ) -> Result<Result<Claim<'_>, (Note, Receipt)>, Error> {
        if given.is_empty() || given.len() > MAX_KEY_BYTES {
            return Err(Error::Unreadable(format!(
                "Idempotency-Key must be 1 to {MAX_KEY_BYTES} bytes"
            )));
        }
        // By the token, not its name: a later token of the same name must not get this one's answers.
        let key = json!([caller.name(), caller.token(), given]).to_string();
        let fingerprint = self.master_key.fingerprint(request.to_string().as_bytes());
        let turn = self.locks.receipts.lock(&key).await;
        let Some(receipt) = self.store.receipt(&key).await? else {
            return Ok(Ok(Claim {
                key,
                fingerprint,
                _turn: turn,
            }));
        };
        let note: Note = serde_json::from_str(&receipt.note).map_err(|_| damaged())?;
        if note.fingerprint != fingerprint {
            return Err(Error::invalid(
                "Idempotency-Key",
                "was used for a different request: send that one again, or use a new key",
            ));
        }
        Ok(Err((note, receipt)))
    }

    /// The claim to a new key, or else the answers that it got before.
    pub(super) async fn claim(
        &self,
        caller: &Caller,
        request: Value,
        given: &str,
    ) -> Result<Result<Claim<'_>, Vec<Written>>, Error> {
        let (note, Receipt { key, body, .. }) = match self.look_up(caller, request, given).await? {
            Ok(claim) => return Ok(Ok(claim)),
            Err(answered) => answered,
        };
        let open = |sealed: String| {
            String::from_utf8(self.master_key.open(&key, &hex::decode(sealed).ok()?)?).ok()
        };
        let bodies = body.unwrap_or_default();
        let replay = |(answer, body): (Answer, &[u8])| {
            let object = ObjectKey::parse(&answer.object).ok_or_else(damaged)?;
            Ok(Written {
                entry: Arc::new(Entry::detached(object, bodies.slice_ref(body))),
                outcome: answer.outcome,
                token: answer
                    .token
                    .map(|sealed| open(sealed).ok_or_else(damaged))
                    .transpose()?,
                replayed: true,
                warnings: Vec::new(),
            })
        };
        let answers = note
            .answers
            .into_iter()
            .zip(bodies.split(|byte| *byte == b'\n'));
        Ok(Err(answers.map(replay).collect::<Result<_, Error>>()?))
    }
}

fn damaged() -> Error {
    Error::Internal("the stored answer to this Idempotency-Key is unreadable".into())
}
