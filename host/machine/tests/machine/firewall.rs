//! Runs in a network namespace of its own, where every address that it aims at is its own.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::fd::AsFd;

use setpoint_machine::Client;
use setpoint_machine::protocol::Probe;

use crate::rig::*;

const PRIVATE: &str = "10.9.9.9";
const PUBLIC: &str = "192.0.2.9";

#[tokio::test]
async fn a_private_address_is_reached_only_as_a_mirror_or_when_allowed() {
    if File::options().write(true).open("/dev/net/tun").is_err() {
        let state = Rig::new().await.run("false").await;
        return assert!(state.message.contains("/dev/net/tun"), "{state:?}");
    }
    let set_up = format!(
        "ip link set lo up; ip address add {PRIVATE} dev lo; ip route add local {PUBLIC} dev lo"
    );
    if ran_in_own_namespaces(&set_up) {
        return;
    }

    let everywhere = || TcpListener::bind("0.0.0.0:0").unwrap();
    let [mirror, other] = [(); 2].map(|()| answer_on(everywhere(), "200 OK".into()));
    let rig =
        Rig::with(|it| it.tools.mirrors.pip = format!("http://{PRIVATE}:{mirror}/").parse().ok())
            .await;
    let reaches = async |host: &str, port: u16| {
        let message = rig
            .run(&format!("curl -sSf http://{host}:{port}/"))
            .await
            .message;
        assert!(
            message == "finished" || message.ends_with("status 7"),
            "{message}"
        );
        message == "finished"
    };
    assert!(reaches(PUBLIC, other).await);
    assert!(reaches(PRIVATE, mirror).await);
    assert!(!reaches(PRIVATE, other).await);
    let script = format!("curl -s http://{PRIVATE}:{mirror}/; echo the app gets $?; sleep 1000");
    rig.put("p", process(&script, Probe::Running)).await;
    rig.logged("the app gets 7").await;

    let mut settings = rig.settings.clone();
    settings.egress.allowed = vec!["0.0.0.0/0".parse().unwrap()];
    Client::start(settings).await.unwrap();
    assert!(reaches(PRIVATE, other).await);

    let own = fs::read_link("/proc/self/ns/net").ok();
    let threads = fs::read_dir(format!("/proc/{}/task", rig.client.pid().await.unwrap())).unwrap();
    let hub = threads
        .map(|thread| thread.unwrap().path().join("ns/net"))
        .find(|it| fs::read_link(it).ok() != own);
    let hub = File::open(hub.unwrap()).unwrap();
    let beside_gateway = std::thread::spawn(move || {
        rustix::thread::move_into_link_name_space(hub.as_fd(), None).unwrap();
        everywhere()
    });
    let port = answer_on(beside_gateway.join().unwrap(), "200 OK".into());
    assert!(!reaches("198.18.0.1", port).await);
}
