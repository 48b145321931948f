//! What a Service says of itself while the machine has stopped its idle instances.

use paas_kinds::InstanceSpec;
use setpoint_sdk::prelude::*;

use crate::pass::Pass;

impl Pass<'_> {
    /// Corrects the count of healthy instances, and a `Ready` that would say that they serve.
    pub fn allow_for_sleep(
        &self,
        instances: &[(String, InstanceSpec)],
        healthy: u32,
        ready: &mut Condition,
    ) -> u32 {
        let seen =
            (instances.iter()).filter_map(|(name, spec)| self.world.instances.current(name, spec));
        let asleep = seen.filter(|seen| seen.status.asleep).count() as u32;
        if asleep > 0 && ready.status == Truth::True {
            ready.reason = "Sleeping".into();
            ready.message += ", and asleep until the next request";
        }
        healthy.saturating_sub(asleep)
    }
}
