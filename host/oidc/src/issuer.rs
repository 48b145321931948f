//! Keeps an issuer's keys current, and checks tokens against them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::key::Key;
use crate::token::Token;
use crate::{Error, Identity, discovery};

/// Anyone can send a token with an unknown key, so this bounds how often the issuer is asked.
const MIN_INTERVAL: Duration = Duration::from_secs(5);
/// How long a key that the issuer has withdrawn may still be taken.
const MAX_AGE: Duration = Duration::from_mins(5);

pub struct Settings {
    pub issuer: String,
    pub audience: String,
    pub username_claim: String,
    pub groups_claim: String,
}

pub struct Issuer {
    settings: Settings,
    known: Arc<ArcSwapOption<Known>>,
    /// When the last fetch ended. Locked during one.
    asked: Arc<Mutex<Option<Instant>>>,
}

struct Known {
    keys: Vec<Key>,
    fetched: Instant,
}

impl Issuer {
    /// Asks nothing of the issuer until the first token comes, so a start does not depend on it.
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            known: Arc::default(),
            asked: Arc::default(),
        }
    }

    pub async fn verify(&self, token: &str) -> Result<Identity, Error> {
        let token = Token::parse(token)?;
        let identity = Identity::claimed(&token.claims, &self.settings)?;
        let is_old = |known: Arc<Known>| known.fetched.elapsed() > MAX_AGE;
        // One request waits for fresh keys. The others go on, in case the issuer is down.
        if self.known.load_full().is_some_and(is_old)
            && let Ok(turn) = self.asked.clone().try_lock_owned()
        {
            self.refresh(turn).await;
        }
        if self.check_signature(&token).is_err() {
            self.refresh(self.asked.clone().lock_owned().await).await;
            self.check_signature(&token)?;
        }
        Ok(identity)
    }

    fn check_signature(&self, token: &Token<'_>) -> Result<(), Error> {
        let known = self.known.load_full().ok_or(Error::Unavailable)?;
        let is_signed = known.keys.iter().any(|key| key.signed(token));
        is_signed.then_some(()).ok_or(Error::Signature)
    }

    async fn refresh(&self, mut asked: OwnedMutexGuard<Option<Instant>>) {
        if asked.is_some_and(|at| at.elapsed() < MIN_INTERVAL) {
            return;
        }
        let (issuer, known) = (self.settings.issuer.clone(), self.known.clone());
        // A task of its own, so that a client that hangs up cannot end the fetch early.
        let fetch = tokio::spawn(async move {
            match discovery::keys(&issuer).await {
                Ok(keys) => known.store(Some(Arc::new(Known {
                    keys,
                    fetched: Instant::now(),
                }))),
                Err(error) => tracing::warn!("the OIDC issuer's keys were not fetched: {error}"),
            }
            *asked = Some(Instant::now());
        });
        _ = fetch.await;
    }
}
