//! Instances that ran out of memory or disk, which a restart would otherwise hide.

use setpoint_sdk::prelude::*;

use crate::history::Deploy;
use crate::pass::Pass;

impl Pass<'_> {
    /// The reason and the message, if that is how the last run of one of its instances ended.
    pub fn shortage(&self, deploy: &Deploy) -> Option<(String, String)> {
        self.instances(deploy).iter().find_map(|(name, spec)| {
            let seen = self.world.instances.current(name, spec)?;
            let shortage = seen.status.shortage.clone()?;
            Some((shortage.reason, format!("{name}: {}", shortage.message)))
        })
    }

    pub fn shortage_condition(&self) -> Option<Condition> {
        let (reason, message) = self.shortage(self.history.live()?)?;
        Some(Condition::new(&reason, true, "Killed", message))
    }
}
