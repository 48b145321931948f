//! The conversation with the CA.

use std::path::PathBuf;
use std::time::Duration;

use instant_acme::{
    Account, AuthorizationStatus, ChallengeType, Error, Identifier, NewAccount, NewOrder, Order,
    OrderStatus, RetryPolicy,
};
use rcgen::{CertificateParams, DistinguishedName};

use super::transport::Transport;
use super::{Acme, Failure, Issuance, fingerprint, issued};
use crate::authority::new_key;

const NO_SUCH_ACCOUNT: &str = "urn:ietf:params:acme:error:accountDoesNotExist";

impl Acme {
    /// The key and the chain, as PEM.
    pub(super) async fn order(&self, host: &str, issuance: &Issuance) -> Result<String, Failure> {
        let names = [Identifier::Dns(host.into())];
        let placed = self
            .account()
            .await?
            .new_order(&NewOrder::new(&names))
            .await;
        if matches!(&placed, Err(Error::Api(problem)) if problem.r#type.as_deref() == Some(NO_SUCH_ACCOUNT))
        {
            *self.account.lock().await = None;
            let _ = tokio::fs::remove_file(self.account_file()).await;
        }
        let mut order = placed?;
        let mut authorizations = order.authorizations();
        while let Some(authorization) = authorizations.next().await {
            let mut authorization = authorization?;
            if authorization.status == AuthorizationStatus::Valid {
                continue;
            }
            let challenge = authorization.challenge(ChallengeType::Http01);
            let mut challenge = challenge.ok_or("the CA offers no HTTP-01 challenge")?;
            let proof = challenge.key_authorization().as_str().to_owned();
            *issuance.challenge.lock() = Some((challenge.token.clone(), proof));
            challenge.set_ready().await?;
        }
        let patience = RetryPolicy::new().timeout(Duration::from_secs(120));
        if order.poll_ready(&patience).await? != OrderStatus::Ready {
            return Err(why_invalid(&mut order).await?.into());
        }
        let (key, mut request) = (new_key()?, CertificateParams::new([host.to_owned()])?);
        request.distinguished_name = DistinguishedName::new();
        let request = request.serialize_request(&key)?;
        order.finalize_csr(request.der()).await?;
        Ok(key.serialize_pem() + &order.poll_certificate(&patience).await?)
    }

    /// No host name has an underscore.
    fn account_file(&self) -> PathBuf {
        let contact = self.settings.contact.as_deref().unwrap_or_default();
        self.folder
            .join(format!("account_{}.json", fingerprint(contact)))
    }

    async fn account(&self) -> Result<Account, Failure> {
        let mut known = self.account.lock().await;
        if let Some(account) = &*known {
            return Ok(account.clone());
        }
        let transport = Transport::new(self.settings.roots.as_deref())?;
        let builder = Account::builder_with_http(Box::new(transport));
        let stored = tokio::fs::read(self.account_file()).await.ok();
        if let Some(credentials) = stored.and_then(|text| serde_json::from_slice(&text).ok()) {
            let account = builder.from_credentials(credentials).await?;
            return Ok(known.insert(account).clone());
        }
        let contact = (self.settings.contact.as_ref()).map(|email| format!("mailto:{email}"));
        let contact = contact.as_deref();
        let new = NewAccount {
            contact: contact.as_slice(),
            terms_of_service_agreed: true,
            only_return_existing: false,
        };
        let directory = self.settings.directory.clone();
        let (account, credentials) = builder.create(&new, directory, None).await?;
        issued::store(self.account_file(), serde_json::to_string(&credentials)?).await?;
        Ok(known.insert(account).clone())
    }
}

async fn why_invalid(order: &mut Order) -> Result<String, Error> {
    let mut authorizations = order.authorizations();
    while let Some(authorization) = authorizations.next().await {
        let mut authorization = authorization?;
        let challenges = &authorization.refresh().await?.challenges;
        if let Some(problem) = challenges.iter().find_map(|it| it.error.as_ref()) {
            return Ok(problem.to_string());
        }
    }
    Ok("the CA refused the order".into())
}
