//! Nobody grants more than they hold.

use serde_json::json;
use setpoint_model::kinds::{BindingSpec, RoleSpec, TokenSpec};
use setpoint_model::{Digest, Object, ObjectKey};

use super::{Stage, typed};
use crate::Error;
use crate::access::{Grant, Role, token_user};
use crate::master_key::random;

impl Stage<'_> {
    pub(super) fn check_role(&self, key: &ObjectKey, role: &RoleSpec) -> Result<(), Error> {
        if Role::built_in(key.name()).is_some() {
            return Err(Error::invalid(
                "metadata.name",
                "is a built-in role: choose another name",
            ));
        }
        self.check_held(Role::Custom(role), key.namespace())
    }

    pub(super) fn check_binding(&self, key: &ObjectKey, binding: BindingSpec) -> Result<(), Error> {
        self.check_grant(
            &Grant::in_place_of(key, binding.role_ref.name),
            "spec.roleRef.name",
        )
    }

    /// Makes the token of a new object, or keeps that of a stored one as it is.
    pub(super) fn complete_token(
        &mut self,
        key: &ObjectKey,
        object: &mut Object,
        before: Option<&Object>,
    ) -> Result<(), Error> {
        let spec: TokenSpec = typed(object)?;
        if let Some(before) = before {
            let stored: TokenSpec = typed(before)?;
            let differs = |given: Option<_>, stored| given.is_some() && given != stored;
            if spec.role != stored.role || differs(spec.expires_at, stored.expires_at) {
                return Err(Error::invalid(
                    "spec",
                    "a token cannot be changed: create another, and delete this one",
                ));
            }
            object.content.clone_from(&before.content);
            return Ok(());
        }
        let Some(caller) = self.author.caller() else {
            return Err(Error::Forbidden("only a user can create a token".into()));
        };
        if spec.hash.is_some() {
            return Err(Error::invalid(
                "spec.hash",
                "is set by the server: leave it out",
            ));
        }
        self.check_grant(&Grant::in_place_of(key, spec.role.clone()), "spec.role")?;
        // Bindings outlive a token, so taking its name would take what they give.
        for grant in self.engine.access.grants.load().bound_to(&token_user(key)) {
            self.check_grant(grant, "metadata.name")?;
        }
        let latest = caller.token().and(caller.expires_at());
        if let Some((_, latest)) = spec
            .expires_at
            .zip(latest)
            .filter(|(asked, latest)| asked > latest)
        {
            return Err(Error::Forbidden(format!(
                "{} expires at {latest}, and cannot make a token that outlives it",
                caller.name()
            )));
        }
        let token = format!("sp_{}", hex::encode(random::<24>()));
        let mut spec_value = json!({"role": spec.role, "hash": Digest::of(token.as_bytes()), "createdBy": caller.name()});
        let minters = caller.minters_of_next();
        if !minters.is_empty() {
            spec_value["mintedBy"] = json!(minters);
        }
        if let Some(expiry) = spec.expires_at.or(latest) {
            spec_value["expiresAt"] = json!(expiry);
        }
        object.content.insert("spec".into(), spec_value);
        self.minted = Some(token);
        Ok(())
    }

    fn check_grant(&self, grant: &Grant, path: &str) -> Result<(), Error> {
        let grants = self.engine.access.grants.load();
        let Some(role) = grants.role(grant) else {
            let others = if grant.namespace.is_some() {
                ", or a Role of this namespace"
            } else {
                ""
            };
            return Err(Error::invalid(
                path,
                format!(
                    "there is no role {:?}: use viewer, developer or admin{others}",
                    grant.role
                ),
            ));
        };
        match (&grant.namespace, self.author.caller()) {
            (Some(namespace), _) => self.check_held(role, namespace),
            (None, Some(caller)) if !self.engine.is_admin(caller) => Err(Error::Forbidden(
                format!("{} cannot grant a role in all namespaces", caller.name()),
            )),
            (None, _) => Ok(()),
        }
    }

    fn check_held(&self, role: Role<'_>, namespace: &str) -> Result<(), Error> {
        let Some(caller) = self.author.caller() else {
            return Ok(());
        };
        match self
            .engine
            .access
            .grants
            .load()
            .excess(caller, role, namespace, &self.catalog)
        {
            Some(power) => Err(Error::Forbidden(format!(
                "{} cannot grant more than its own role has: it may not {power} in namespace {namespace:?}",
                caller.name()
            ))),
            None => Ok(()),
        }
    }
}
