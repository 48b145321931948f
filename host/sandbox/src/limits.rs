//! What a plugin may use.

use std::time::Duration;

const MIB: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Processor time of one call. Waiting for a busy host does not count.
    pub policy_time: Duration,
    /// Processor time of one call.
    pub function_time: Duration,
    /// Elapsed time of one call to a driver or an action, with what it asks of its capabilities.
    pub driver_time: Duration,
    pub memory_bytes: usize,
    pub stack_bytes: usize,
    /// Of one answer, and of the arguments of one call to the host.
    pub output_bytes: usize,
    /// Instances at work at once. Each world has as many, and further calls wait.
    pub calls_per_world: usize,
    pub calls_per_component: usize,
    /// Reviews for one tenant, by all policies.
    pub reviews_per_tenant: usize,
    /// Reviews for one tenant by one component.
    pub reviews_per_tenant_and_component: usize,
    /// Reviews that go on past their first milliseconds. The slots beyond these are kept for quick ones.
    pub long_reviews: usize,
    pub long_reviews_per_tenant: usize,
    /// Idle policy instances, which have room of their own beside those at work.
    pub warm_instances: usize,
    /// A policy instance that has grown by more than this since its start is not kept.
    pub warm_growth_bytes: usize,
}

pub const LIMITS: Limits = Limits {
    policy_time: Duration::from_secs(1),
    function_time: Duration::from_secs(5),
    driver_time: Duration::from_secs(30),
    memory_bytes: 128 * MIB,
    stack_bytes: MIB,
    output_bytes: 8 * MIB,
    calls_per_world: 48,
    calls_per_component: 24,
    reviews_per_tenant: 16,
    reviews_per_tenant_and_component: 4,
    long_reviews: 16,
    long_reviews_per_tenant: 2,
    warm_instances: 112,
    warm_growth_bytes: 4 * MIB,
};
