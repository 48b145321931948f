//! What a driver sees and would do, for a plan. It runs on a fork of the store, and changes nothing outside.

use serde_json::Value;
use setpoint_sandbox::wit::drive::{Action, Observation, Proposal};

use super::creation::check_creatable;
use super::management::Management;
use super::session::Session;
use crate::reconcile::Failure;
use crate::reconcile::pass::Pass;

impl Pass<'_> {
    /// Fails wherever the real pass would before it acts. The observation's status is the one that would be stored.
    pub(in crate::reconcile) async fn propose(
        &mut self,
        plugin: &str,
    ) -> Result<(Observation, Proposal), Failure> {
        let mut session = self.session(plugin, Management::of(&self.object)?).await?;
        let proposed = Box::pin(self.look_and_plan(&mut session)).await;
        proposed.map_err(|failure| session.redact(failure))
    }

    async fn look_and_plan(
        &mut self,
        session: &mut Session<'_>,
    ) -> Result<(Observation, Proposal), Failure> {
        let mut seen = self.look(session).await?;
        let mut proposal = session.plan(&seen).await?;
        match proposal.action {
            Action::None => {}
            _ if !seen.exists => {
                check_creatable(session, &seen)?;
                self.check_last_create(session, &seen)?;
            }
            _ if !session.management.updates => proposal.action = Action::None,
            Action::Replace => self.check_replaceable(session, &proposal)?,
            _ => {}
        }
        for change in &mut proposal.changes {
            for text in change.old.iter_mut().chain(&mut change.new) {
                *text = session.scope.redact(std::mem::take(text));
            }
        }
        seen.status = Value::from(session.report(&seen)?.fields).to_string();
        Ok((seen, proposal))
    }
}
