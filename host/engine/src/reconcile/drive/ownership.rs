//! Whether what a driver found is this object's to manage.

use setpoint_model::ObjectKey;
use setpoint_sandbox::wit::drive::{Identity, Observation};

use super::management::{EXTERNAL_ID, ORPHAN};
use super::session::Session;
use crate::reconcile::Failure;
use crate::reconcile::pass::Pass;

/// The reason of the failure when a resource is another object's.
pub(super) const TAKEN: &str = "AlreadyManaged";

impl Pass<'_> {
    /// Observes, and fails if the resource is not one that this object may have.
    pub(super) async fn look(&mut self, session: &mut Session<'_>) -> Result<Observation, Failure> {
        let mut seen = session.observe().await?;
        let (external, management) = (&session.external, &session.management);
        let starts_over = external.creating.is_none() || management.new_import(external).is_some();
        let next = management.id_to_try(external);
        // The stored id stays stored until there is a new intent or a new resource.
        if !seen.exists && starts_over && session.request.external_id != next {
            session.request.external_id = next;
            seen = session.observe().await?;
        }
        if seen.exists {
            self.adopt(session, &seen).await?;
        }
        Ok(seen)
    }

    /// Makes a resource that exists this object's, if it made it or names it, and nobody else has it.
    pub(super) async fn adopt(
        &mut self,
        session: &mut Session<'_>,
        seen: &Observation,
    ) -> Result<(), Failure> {
        let asked = session.request.external_id.clone();
        let id = seen.external_id.clone().or(asked.clone());
        let Some(id) = id.filter(|_| seen.identity != Identity::Local) else {
            session.external.creating = None;
            return Ok(());
        };
        let (store, key) = (&self.engine.store, &self.entry.key);
        let claims = &self.engine.reconciler.drivers.claims;
        let external = &mut session.external;
        let is_import = asked.is_some() && asked != external.id;
        if let Some(other) = session.management.new_import(external)
            && !is_import
        {
            return Err(Failure::stalled(
                "ExternalIdChanged",
                format!(
                    "it manages {id:?}, and its annotation names {other:?}: remove the annotation, or set {ORPHAN} and make the object anew"
                ),
            ));
        }
        if external.id.as_ref() == Some(&id) {
            let yields = external.imported_as.is_some();
            if let Some(rival) = yields
                .then(|| claims.rivals(store, key, &id).pop())
                .flatten()
            {
                return Err(self.taken(&id, &rival));
            }
            external.creating = None;
            session.identify(id);
            return Ok(());
        }
        if session.management.only_observes() {
            let mut rivals = claims.rivals(store, key, &id).into_iter();
            return match rivals.find(|rival| rival.namespace() != key.namespace()) {
                Some(rival) => Err(self.taken(&id, &rival)),
                None => Ok(()),
            };
        }
        let _claim = claims
            .claim(store, key, &id)
            .map_err(|rival| self.taken(&id, &rival))?;
        if asked.is_none() && external.creating.is_none() {
            return Err(Failure::stalled(
                "AlreadyExists",
                format!(
                    "{id:?} exists, and this object did not create it: to take it over, set the annotation {EXTERNAL_ID} to that id"
                ),
            ));
        }
        if is_import {
            external.imported_as = asked;
            external.untried_generation = Some(self.object.metadata.generation);
        }
        external.creating = None;
        session.identify(id);
        self.remember_claim(&session.external).await
    }

    /// Another tenant's names are not shown.
    pub(super) fn taken(&self, id: &str, rival: &ObjectKey) -> Failure {
        let holder = if rival.namespace() == self.entry.key.namespace() {
            self.kind.describe(rival)
        } else {
            "an object in another namespace".into()
        };
        let message =
            format!("{id:?} is managed by {holder}, which would have to let go of it first");
        Failure::stalled(TAKEN, message)
    }
}
