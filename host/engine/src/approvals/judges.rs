//! Who may approve. Whoever mints a token has seen it, so tokens with a minter in common may be one and the same user.

use std::sync::Arc;

use super::{Need, Request};
use crate::access::{FIRST_ADMIN, Identity, MAX_MINTERS};
use crate::{Caller, Engine, Error, Intent};

impl Engine {
    pub(super) async fn check_approver(
        self: &Arc<Self>,
        approver: &Caller,
        request: &Request,
        intents: &[Intent],
    ) -> Result<(), Error> {
        for requester in request.others.iter().chain([&request.requester]) {
            self.check_against(requester, approver, request, intents)
                .await?;
        }
        Ok(())
    }

    async fn check_against(
        self: &Arc<Self>,
        requester: &Identity,
        approver: &Caller,
        request: &Request,
        intents: &[Intent],
    ) -> Result<(), Error> {
        let name = approver.name();
        let refuse = |why: String| Error::Forbidden(format!("{name} may not approve this: {why}"));
        if name == requester.name {
            return Err(refuse("nobody approves their own request".into()));
        }
        if approver.minted_by().contains(&requester.name) {
            return Err(refuse(format!(
                "it comes from a token that the requester {} minted, and nobody approves their own request",
                requester.name
            )));
        }
        for Need { reason, .. } in request.needs.iter().filter(|need| need.names_anyone()) {
            if !is_among(approver, &reason.users, &reason.groups) {
                let groups = reason.groups.iter().map(|group| format!("group {group}"));
                let named: Vec<_> = reason.users.iter().cloned().chain(groups).collect();
                return Err(refuse(format!("it takes one of {}", named.join(", "))));
            }
        }
        if !request.needs.iter().all(Need::names_anyone) {
            let catalog = self.catalog();
            for (verb, resource, namespace) in &request.rights {
                let kind = catalog.kind(resource)?;
                self.authorize(approver, *verb, kind, namespace)
                    .map_err(|error| refuse(error.to_string()))?;
            }
        }
        // A token that is minted later could have taken the name of one that was meant.
        let minted_at = self.token_named(name).map(|(_, revision)| revision);
        let is_vouched_for =
            |need: &Need| need.names_anyone() && minted_at.is_none_or(|at| at < need.named_at);
        let is_vouched_for = request.needs.iter().all(is_vouched_for);
        let lineages = (approver.identity().lineage(), requester.lineage());
        let minters = common_minters(&lineages.0, &lineages.1);
        // Where the lines were cut, more minters may be behind both.
        let is_whole = minters.len() < MAX_MINTERS - 1;
        // Being named tells the approver from its own minters, but not from a token that it has minted.
        let suspects = minters
            .into_iter()
            .filter(|it| !is_vouched_for || *it == name);
        for minter in suspects.rev() {
            let standing = match minter == name {
                true => Some(approver.clone()),
                false => self.token_named(minter).map(|(caller, _)| caller),
            };
            // Nothing is gained by a detour that the minter has no need of.
            if let Some(minter) = standing.filter(|_| is_whole && !intents.is_empty())
                && let Ok((_, needs)) = self.try_out(&minter, intents).await
                && needs.is_empty()
            {
                continue;
            }
            return Err(refuse(match minter == name {
                true => format!(
                    "it minted the requester {}, and nobody approves their own request: ask someone else",
                    requester.name
                ),
                false => format!(
                    "{minter} is behind both it and the requester, and nobody approves their own request: ask someone else, or name {name} among the approvers"
                ),
            }));
        }
        Ok(())
    }
}

impl Need {
    fn names_anyone(&self) -> bool {
        !self.reason.users.is_empty() || !self.reason.groups.is_empty()
    }
}

fn is_among(caller: &Caller, users: &[String], groups: &[String]) -> bool {
    users.iter().any(|user| user == caller.name())
        || groups.iter().any(|group| caller.groups().contains(group))
}

/// The users behind both. The first administrator does not count: it mints everyone's token, and can take any policy away.
fn common_minters<'a>(one: &'a [String], other: &[String]) -> Vec<&'a str> {
    let shared = one.iter().zip(other).take_while(|(a, b)| a == b);
    let mut names = shared.map(|(name, _)| name.as_str()).peekable();
    names.next_if_eq(&FIRST_ADMIN);
    names.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_administrator_is_nobodys_common_minter() {
        for (one, other, minter) in [
            ("token:admin a", "token:admin b", ""),
            ("token:admin", "token:admin b", ""),
            ("token:admin a", "token:admin a b c", "a"),
            ("token:admin a b c", "token:admin a b d", "a b"),
            ("oidc:ann", "oidc:ann bot", "oidc:ann"),
            ("oidc:ann bot", "oidc:bob bot", ""),
        ] {
            let names = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
            assert_eq!(common_minters(&names(one), &names(other)).join(" "), minter);
        }
    }
}
