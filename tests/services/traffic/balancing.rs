//! Which instance gets a request, and what happens to open connections.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};

use super::*;

fn instances(site: &Site, requests: usize) -> HashSet<Vec<u8>> {
    let one = |_| site.get("/").headers["x-instance"].as_bytes().to_vec();
    (0..requests).map(one).collect()
}

#[test]
fn a_busy_instance_is_passed_over_and_one_that_fails_requests_is_ejected_but_never_the_last() {
    let server = Server::start();
    let site = steerable(&server.home, "shop");
    let spec = json!({"replicas": 2, "healthCheck": {"path": "/healthz"}});
    set(&server.api, SHOP, spec);
    assert_eq!(instances(&site, 6).len(), 2);
    let open = site.client.get(format!("{}/events?type=a", site.url));
    let open = open.send().unwrap();
    assert_eq!(instances(&site, 6).len(), 1);
    drop(open);
    until("both are free", || instances(&site, 4).len() == 2);

    site.get("/break");
    let failures = (0..100).filter(|_| site.get("/").status == 500).count();
    assert!((4..10).contains(&failures), "{failures} of 100 failed");
    assert_eq!(status(&server.api, SHOP)["replicas"], 2, "its probe passes");

    (0..2).for_each(|_| drop(site.get("/break")));
    for _ in 0..20 {
        assert_eq!(site.get("/").text, "shop", "the app still answers");
    }
}

#[test]
fn events_arrive_as_they_are_flushed_and_a_route_change_drops_no_connection() {
    let server = Server::start();
    let site = steerable(&server.home, "shop");
    let old = Site::builder(&server.home, &site.url).http1_only();
    let old = old.build().unwrap();
    let mut streams = Vec::new();
    for client in [&site.client, &old] {
        for kind in ["text/event-stream", "text/event-stream;charset=utf-8"] {
            let request = client.get(format!("{}/events?type={kind}", site.url));
            let response = request.header("accept-encoding", "gzip").send().unwrap();
            assert_eq!(response.headers()["content-type"], kind);
            streams.push(BufReader::new(response).lines());
        }
    }
    let done = std::sync::atomic::AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            until("the changes are made", || {
                let answer = Answer::from(old.post(&site.url).body("!"));
                assert_eq!((answer.status, &*answer.text), (200, "shop!"));
                done.load(std::sync::atomic::Ordering::SeqCst)
            });
        });
        for round in 0..5 {
            let spec = json!({
                "domains": [format!("v{round}.example.test")],
                "headers": [{"path": "/*", "name": "X-Round", "value": round.to_string()}],
            });
            set(&server.api, SHOP, spec);
            let answer = site.get(&format!("/emit?data={round}"));
            assert_eq!(answer.headers["x-round"], round.to_string());
            for lines in &mut streams {
                assert_eq!(lines.next().unwrap().unwrap(), format!("data: {round}"));
                assert_eq!(lines.next().unwrap().unwrap(), "");
            }
        }
        done.store(true, std::sync::atomic::Ordering::SeqCst);
    });
}
