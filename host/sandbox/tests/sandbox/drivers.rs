//! A driver's pass, and an action's run.

use std::sync::Arc;

use serde_json::json;
use setpoint_sandbox::wit::act;
use setpoint_sandbox::wit::drive::{Action, Request};
use setpoint_sandbox::{Error, LIMITS, World};
use setpoint_test_plugins::{action, driver};

use crate::fixture::{Notes, plugin};

fn request(name: &str, mode: &str) -> Request {
    Request {
        object: json!({"metadata": {"name": name}, "spec": {"mode": mode}}).to_string(),
        external_id: None,
        now: 0,
    }
}

#[tokio::test]
async fn a_pass_has_one_fresh_instance_whose_capability_sees_its_scope() {
    let component = plugin(driver()).await;
    assert_eq!(
        (component.world(), component.capabilities()),
        (World::Driver, &["machine"][..])
    );
    for _ in 0..2 {
        let (notes, request) = (Arc::new(Notes::default()), request("web", "count"));
        let mut pass = component.drive(notes.clone()).await.unwrap();
        let seen = pass.observe(&request).await.unwrap().unwrap();
        assert_eq!(seen.seen, r#""1""#);
        assert_eq!(
            pass.plan(&request, &seen).await.unwrap().unwrap().action,
            Action::Create
        );
        pass.apply(&request, &seen).await.unwrap().unwrap();
        assert_eq!(
            pass.observe(&request).await.unwrap().unwrap().seen,
            r#""2""#
        );
        pass.delete(&request).await.unwrap().unwrap();
        assert_eq!(*notes.lock(), ["web applied", "web deleted"]);
    }
}

#[tokio::test]
async fn a_capability_that_hangs_ends_the_pass_at_the_time_limit() {
    let component = plugin(driver()).await;
    let mut pass = component.drive(Arc::new(Notes::default())).await.unwrap();
    tokio::time::pause();
    let outcome = pass.delete(&request("hang", "behave")).await;
    assert!(matches!(outcome, Err(Error::Timeout { limit, .. }) if limit == LIMITS.driver_time));
    assert!(matches!(
        pass.observe(&request("web", "behave")).await,
        Err(Error::Trap { .. })
    ));
}

#[tokio::test]
async fn a_pass_waits_for_a_slot() {
    let component = plugin(driver()).await;
    let mut passes = Vec::new();
    for _ in 0..LIMITS.calls_per_component {
        passes.push(component.drive(Arc::new(())).await.unwrap());
    }
    let mut waiting = Box::pin(component.drive(Arc::new(())));
    assert!(futures::poll!(&mut waiting).is_pending());
    passes.pop();
    waiting.await.unwrap();
}

#[tokio::test]
async fn an_action_describes_its_input_and_runs_with_its_key() {
    let component = plugin(action()).await;
    assert_eq!(
        (component.world(), component.capabilities()),
        (World::Action, &["http"][..])
    );
    let schema = component.describe().await.unwrap().settings_schema;
    assert!(schema.unwrap().contains("url"));
    let request = act::Request {
        input: "{}".into(),
        idempotency_key: "step-1".into(),
        attempt: 1,
        started_at: 0,
        now: 0,
    };
    let output = component.run(Arc::new(()), &request).await.unwrap();
    let expected = act::Outcome::Done(r#"{"key":"step-1"}"#.into());
    assert_eq!(output.unwrap(), expected);
}
