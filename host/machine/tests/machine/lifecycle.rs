use std::fs;
use std::path::Path;

use futures::StreamExt;
use rustix::process::{Signal, kill_process};
use setpoint_machine::protocol::*;
use setpoint_machine::{Client, Error, Settings, shutdown};

use crate::rig::*;

async fn crash(rig: &Rig) {
    let events = rig.client.events();
    rig.signal_machine(Signal::KILL).await;
    assert!(
        events
            .any(|event| std::future::ready(event == Event::Reconnected))
            .await
    );
}

#[tokio::test]
async fn a_crash_leaves_no_orphan_and_keeps_results_and_ports() {
    for isolation in [true, false] {
        let rig = Rig::with(|settings| settings.isolation = isolation).await;
        let built = rig.run("echo built").await;
        rig.serve("web").await;
        let addresses = rig.client.addresses().await;
        crash(&rig).await;
        assert_eq!(rig.pid("web"), None);
        assert_eq!(rig.client.addresses().await, addresses);
        assert_eq!(rig.client.get(NS, Kind::Job, "job").await, Ok(Some(built)));
        assert_eq!(rig.log("src").await, "built\n");
        rig.serve("web").await;
        assert_eq!(rig.fetch("/").await, "web");
    }
}

#[tokio::test]
async fn a_half_built_checkout_is_absent_after_a_crash() {
    let rig = Rig::new().await;
    rig.put("job", job("echo begun; sleep 1000")).await;
    rig.logged("begun").await;
    crash(&rig).await;
    assert_eq!(rig.client.get(NS, Kind::Checkout, "src").await, Ok(None));
    assert_eq!(rig.client.get(NS, Kind::Job, "job").await, Ok(None));
}

#[tokio::test]
async fn after_a_reboot_only_a_flushed_checkout_is_trusted() {
    for flushed in [true, false] {
        let mut rig = Rig::new().await;
        shutdown(&rig.settings.data_dir).await.unwrap();
        let mut checkouts = fs::read_dir(rig.settings.data_dir.join("machine/checkouts")).unwrap();
        let folder = checkouts.next().unwrap().unwrap().path();
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
        let record = fs::read_to_string(folder.join("record.json")).unwrap();
        fs::write(
            folder.join("record.json"),
            record.replace(boot.trim(), "earlier"),
        )
        .unwrap();
        if !flushed {
            fs::remove_file(folder.join("flushed")).unwrap();
        }
        rig.client = Client::start(rig.settings.clone()).await.unwrap();
        assert_eq!(
            rig.client
                .get(NS, Kind::Checkout, "src")
                .await
                .unwrap()
                .is_some(),
            flushed
        );
    }
}

#[tokio::test]
async fn a_new_client_adopts_what_runs_and_a_shutdown_leaves_nothing() {
    let mut rig = Rig::new().await;
    let pid = rig.serve("web").await;
    let mut settings = rig.settings.clone();
    settings.tools.mirrors.npm = "http://localhost:1/".parse().ok();
    rig.client = Client::start(settings.clone()).await.unwrap();
    assert_eq!(rig.pid("web"), Some(pid));

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    settings.https = taken.local_addr().unwrap();
    let fresh = Settings {
        data_dir: rig.folder.path().join("fresh"),
        ..settings.clone()
    };
    for settings in [settings, fresh] {
        let message = Client::start(settings.clone())
            .await
            .err()
            .unwrap()
            .to_string();
        assert!(
            message.contains(&settings.https.to_string()) && message.contains("--https"),
            "{message}"
        );
    }
    assert_eq!(rig.fetch("/").await, "web");

    let machine = rig.client.pid().await.unwrap();
    let groups = fs::read_to_string(rig.settings.data_dir.join("machine/cgroups")).unwrap();
    shutdown(&rig.settings.data_dir).await.unwrap();
    assert_eq!(rig.pid("web"), None);
    assert!(!Path::new(&format!("/proc/{machine}")).exists());
    assert!(groups.lines().all(|group| !Path::new(group).exists()));
    assert!(matches!(
        rig.client.addresses().await,
        Err(Error::Unavailable(_))
    ));
}

#[tokio::test]
async fn another_domain_takes_a_new_process() {
    let mut rig = Rig::new().await;
    rig.settings.domain = "example.test".into();
    rig.client = Client::start(rig.settings.clone()).await.unwrap();
    rig.serve("web").await;
    assert!(
        rig.settled(Kind::Route, "site")
            .await
            .url
            .unwrap()
            .contains("site.team.example.test:")
    );
}

#[tokio::test]
async fn a_stopped_process_is_unavailable_and_drops_what_was_given_up() {
    let rig = Rig::new().await;
    let pid = rig.signal_machine(Signal::STOP).await;
    let removal = rig.client.remove(NS, Kind::Checkout, "src").await;
    assert!(matches!(removal, Err(Error::Unavailable(_))));
    kill_process(pid, Signal::CONT).unwrap();
    rig.succeeds("true").await;
}

#[tokio::test]
async fn with_no_client_and_nothing_to_serve_the_process_exits() {
    let folder = tempfile::tempdir().unwrap();
    let any = "127.0.0.1:0".parse().unwrap();
    let settings = Settings {
        http: any,
        https: any,
        ..Settings::new(folder.path())
    };
    let pid = Client::start(settings).await.unwrap().pid().await.unwrap();
    eventually(|| !Path::new(&format!("/proc/{pid}")).exists()).await;
}
