use futures::StreamExt;
use setpoint_machine::protocol::*;

use crate::rig::*;

#[tokio::test]
async fn a_job_changes_its_checkout_and_runs_once_for_a_tag() {
    let rig = Rig::new().await;
    for _ in 0..2 {
        rig.client
            .put(NS, "j", "1", job("echo ran | tee -a runs; echo err >&2"))
            .await
            .unwrap();
        assert_eq!(rig.settled(Kind::Job, "j").await.message, "finished");
    }
    assert_eq!(
        rig.client.read_file(NS, "src", "runs").await,
        Ok(Some(b"ran\n".into()))
    );
    rig.client.note(NS, "src", "noted").await.unwrap();
    assert_eq!(rig.log("src").await, "ran\nerr\nnoted\n");
    rig.check_out("src", rig.origin(), None, None).await;
    assert_eq!(rig.client.get(NS, Kind::Job, "j").await, Ok(None));
}

#[tokio::test]
async fn a_failed_job_says_how_it_ended() {
    let rig = Rig::with(|settings| settings.limits.job_memory_bytes = 64 << 20).await;
    assert!(rig.run("exit 3").await.message.contains("status 3"));
    assert!(rig.run("kill -SEGV $$").await.message.contains("SIGSEGV"));
    let command = command("sleep 100");
    rig.put(
        "slow",
        Spec::Job(JobSpec {
            command,
            cache: String::new(),
            timeout_seconds: 1,
            dockerfile: None,
        }),
    )
    .await;
    rig.says(Kind::Job, "slow", "timed out after 1 s").await;
    if setpoint_machine::doctor(&rig.settings)
        .iter()
        .any(|check| check.name == "cgroups" && check.ok)
    {
        let state = rig.run("python3 -c 'b\"x\" * (200 << 20)'").await;
        assert!(state.message.contains("out of memory"), "{state:?}");
    }
}

#[tokio::test]
async fn a_cache_is_shared_within_a_namespace_only() {
    let rig = Rig::new().await;
    rig.succeeds("mkdir $PIP_CACHE_DIR").await;
    rig.succeeds("test -d $PIP_CACHE_DIR").await;
    let checkout = Spec::Checkout(CheckoutSpec {
        origin: rig.origin(),
        branch: None,
        commit: None,
        ..Default::default()
    });
    rig.client.put("other", "src", "1", checkout).await.unwrap();
    rig.client
        .put(
            "other",
            "j",
            "1",
            job("test -d $PIP_CACHE_DIR || echo cold"),
        )
        .await
        .unwrap();
    let mut lines = rig.follow("other");
    assert_eq!(lines.next().await.unwrap().text, "cold");
}

#[tokio::test]
async fn a_follower_misses_no_line_of_a_burst_and_the_log_outlives_the_checkout() {
    let rig = Rig::new().await;
    let lines = rig.follow(NS);
    let mut numbers = lines.map(|line| line.text.parse::<u32>().unwrap());
    rig.succeeds("seq 10000").await;
    assert_eq!(
        numbers.by_ref().take(10000).collect::<Vec<_>>().await,
        Vec::from_iter(1..=10000)
    );
    rig.remove(Kind::Checkout, "src").await;
    assert!(rig.log("src").await.starts_with("1\n2\n"));
}
