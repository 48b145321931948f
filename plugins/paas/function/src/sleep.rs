//! What a Service says of itself while the machine has stopped its idle instances.

use paas_kinds::InstanceSpec;
use setpoint_sdk::prelude::*;

use crate::pass::Pass;
use crate::world::Health;

impl Pass<'_> {
    /// Corrects the count of healthy instances, and a `Ready` that would call them serving or unhealthy.
    pub fn allow_for_sleep(
        &self,
        instances: &[(String, InstanceSpec)],
        healthy: u32,
        ready: &mut Condition,
    ) -> u32 {
        let seen =
            (instances.iter()).filter_map(|(name, spec)| self.world.instances.current(name, spec));
        let (mut asleep, mut waking) = (0, 0);
        for seen in seen {
            asleep += u32::from(seen.status.asleep);
            waking += u32::from(
                matches!(&seen.health, Health::Unready { reason, .. } if reason == "Waking"),
            );
        }
        if waking > 0
            && (waking + healthy) as usize == instances.len()
            && ready.status == Truth::False
        {
            ready.reason = "Waking".into();
        }
        if asleep > 0 && ready.status == Truth::True {
            ready.reason = "Sleeping".into();
            ready.message += ", and asleep until the next request";
        }
        healthy.saturating_sub(asleep)
    }
}
