//! Which policy instances are used again.

use setpoint_sandbox::LIMITS;
use setpoint_test_plugins::policy;

use crate::fixture::{ask, plugin};

#[tokio::test]
async fn an_instance_is_used_again_but_never_for_another_tenant() {
    let policy = plugin(policy()).await;
    for (tenant, calls) in [("a", "1"), ("a", "2"), ("b", "1"), ("a", "3"), ("b", "2")] {
        assert_eq!(ask(&policy, tenant, "count").await.unwrap(), calls);
    }
}

#[tokio::test]
async fn an_instance_that_grew_is_dropped() {
    let policy = plugin(policy()).await;
    for (mode, calls) in [("count", "1"), ("grow", "2"), ("count", "1")] {
        assert_eq!(ask(&policy, "a", mode).await.unwrap(), calls);
    }
}

#[tokio::test]
async fn the_least_recently_used_instance_makes_room() {
    let policy = plugin(policy()).await;
    for tenant in 0..=LIMITS.warm_instances {
        ask(&policy, &tenant.to_string(), "count").await.unwrap();
    }
    assert_eq!(ask(&policy, "1", "count").await.unwrap(), "2");
    assert_eq!(ask(&policy, "0", "count").await.unwrap(), "1");
}
