//! Has the machine forget the logs and figures of objects that are gone.

use std::time::Duration;

use setpoint_machine::protocol::Owner;
use setpoint_model::ObjectKey;

use crate::objects::SERVICES;
use crate::{Error, Paas};

/// A burst of changes costs one sweep.
const PAUSE: Duration = Duration::from_secs(2);
/// For owners of other kinds, and after a sweep that failed.
const INTERVAL: Duration = Duration::from_mins(10);

pub async fn keep_swept(paas: Paas) {
    let mut services = paas.engine.store().subscribe(SERVICES);
    loop {
        services.mark_unchanged();
        if let Err(error) = sweep(&paas).await {
            tracing::debug!("the logs of deleted objects stay for now: {error}");
        }
        _ = tokio::time::timeout(INTERVAL, services.changed()).await;
        tokio::time::sleep(PAUSE).await;
    }
}

async fn sweep(paas: &Paas) -> Result<(), Error> {
    let is_gone = |owner: &&Owner| {
        let key = ObjectKey::new(owner.resource.as_str(), &owner.namespace, &owner.name);
        let now = paas.engine.store().get(&key);
        now.is_none_or(|now| now.metadata().uid != owner.uid)
    };
    // Asked first, so that no owner is newer than what the store shows.
    let owners = paas.machine.owners().await?;
    (paas.engine.store().catch_up().await).map_err(setpoint_engine::Error::from)?;
    for owner in owners.iter().filter(is_gone) {
        paas.machine.forget(&owner.uid).await?;
    }
    Ok(())
}
