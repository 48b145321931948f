//! A plugin that misbehaves fails its own call, and no other.

use futures::future::join_all;
use serde_json::{Value, json};
use setpoint_sandbox::{Error, LIMITS};
use setpoint_test_plugins::{function, policy};

use crate::fixture::{ask, compose_request, plugin, review_request};

#[tokio::test]
async fn each_way_to_misbehave_is_named_and_the_next_call_works() {
    let policy = plugin(policy()).await;
    for (mode, reason, words) in [
        ("loop", "PluginTimeout", "time limit of 1s"),
        ("sleep", "PluginTimeout", "time limit of 1s"),
        ("trap", "PluginTrapped", "asked to trap"),
        ("exit", "PluginTrapped", "exited"),
        ("recurse", "PluginTrapped", "stack"),
        ("memory", "PluginOutOfMemory", "128 MiB"),
        ("flood", "PluginOutputTooLarge", "8 MiB"),
    ] {
        let error = ask(&policy, "a", mode).await.map(drop).unwrap_err();
        assert_eq!(error.reason(), reason, "{mode}: {error}");
        assert!(error.to_string().contains(words), "{mode}: {error}");
        assert_eq!(
            ask(&policy, "a", "count").await.unwrap(),
            "1",
            "after {mode}"
        );
    }
}

#[tokio::test]
async fn a_function_is_limited_too_and_remembers_nothing() {
    let function = plugin(function()).await;
    for (mode, reason) in [
        ("trap", "PluginTrapped"),
        ("memory", "PluginOutOfMemory"),
        ("flood", "PluginOutputTooLarge"),
    ] {
        assert_eq!(
            function
                .compose(&compose_request(mode))
                .await
                .map(drop)
                .unwrap_err()
                .reason(),
            reason
        );
    }
    for _ in 0..2 {
        let answer = function
            .compose(&compose_request("count"))
            .await
            .unwrap()
            .unwrap();
        assert_eq!(answer.desired.status, r#"{"said":"1"}"#);
    }
}

#[tokio::test]
async fn a_plugins_own_failure_is_not_an_error_of_the_sandbox() {
    let policy = plugin(policy()).await;
    let failure = policy
        .review("a", &review_request("fail"))
        .await
        .unwrap()
        .unwrap_err();
    assert_eq!(failure.reason, "Asked");
}

#[tokio::test]
async fn only_the_end_of_stderr_is_kept_and_it_is_plain_text() {
    let Err(Error::Trap { stderr, .. }) = ask(&*plugin(policy()).await, "a", "shout").await else {
        panic!("it should trap");
    };
    assert!(stderr.as_str().ends_with("last words"), "{stderr}");
    assert!(stderr.as_str().len() <= 2048 && !stderr.as_str().contains(char::is_control));
}

#[tokio::test]
async fn wasi_gives_nothing_and_the_same_every_time() {
    let policy = plugin(policy()).await;
    let seen = ask(&policy, "a", "look").await.unwrap();
    assert_eq!(seen, ask(&policy, "b", "look").await.unwrap());
    let mut seen: Value = serde_json::from_str(&seen).unwrap();
    seen.as_object_mut().unwrap().remove("random");
    assert_eq!(
        seen,
        json!({"time": 0, "variables": 0, "files": false, "sockets": false})
    );
}

/// On one thread, and with more loops than the pool has slots.
#[tokio::test]
async fn one_tenants_loops_hold_up_nobody_else() {
    let policy = plugin(policy()).await;
    let loops = (0..LIMITS.calls_per_world * 2).map(|_| Box::pin(ask(&policy, "noisy", "loop")));
    tokio::select! {
        biased;
        _ = futures::future::select_all(loops) => panic!("a loop ended before the other tenant was served"),
        answer = ask(&policy, "quiet", "behave") => assert_eq!(answer.unwrap(), "allowed"),
    }
    assert_eq!(ask(&policy, "noisy", "count").await.unwrap(), "1");
}

#[tokio::test]
async fn many_tenants_loops_hold_up_nobody_else() {
    let policy = plugin(policy()).await;
    let tenants = Vec::from_iter((0..LIMITS.calls_per_world).map(|n| format!("noisy-{n}")));
    let loops =
        (tenants.iter().chain(&tenants)).map(|tenant| Box::pin(ask(&policy, tenant, "loop")));
    tokio::select! {
        biased;
        _ = futures::future::select_all(loops) => panic!("a loop ended before the other tenant was served"),
        answer = ask(&policy, "quiet", "behave") => assert_eq!(answer.unwrap(), "allowed"),
    }
}

#[tokio::test]
async fn time_spent_waiting_for_the_host_is_not_held_against_a_call() {
    let policy = plugin(policy()).await;
    let mut call = Box::pin(ask(&policy, "a", "loop"));
    for _ in 0..3 {
        assert!(futures::poll!(&mut call).is_pending());
    }
    tokio::time::sleep(LIMITS.policy_time * 11 / 10).await;
    for _ in 0..3 {
        assert!(futures::poll!(&mut call).is_pending());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_beyond_the_pool_wait_and_none_fails() {
    let policy = plugin(policy()).await;
    let calls = (0..600).map(|n| {
        let policy = policy.clone();
        tokio::spawn(async move { ask(&policy, &format!("tenant-{}", n % 300), "behave").await })
    });
    for answer in join_all(calls).await {
        assert_eq!(answer.unwrap().unwrap(), "allowed");
    }
}
