//! Scale to zero.

use rustix::process::Signal;

use super::*;
use crate::services::processes::apps;

fn await_reason(api: &Api, reason: &str) -> Value {
    eventually(&format!("the Service is {reason}"), || {
        let service = api.get(SHOP).expect(200);
        (condition(&service, "Ready")["reason"] == reason).then_some(service)
    })
}

#[test]
fn an_idle_app_sleeps_says_so_and_is_woken_by_requests_that_wait_for_it() {
    let mut server = Server::start();
    let site = steerable(&server.home, "shop");
    let first = site.get("/").headers["x-instance"].clone();
    let open = site.client.get(format!("{}/events?type=a", site.url));
    let open = open.send().unwrap();
    set(
        &server.api,
        SHOP,
        json!({"scaleToZero": {"idleSeconds": 1}}),
    );
    // Twice the idle time, which an open request outlasts.
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(site.get("/").headers["x-instance"], first);
    drop(open);

    let asleep = await_reason(&server.api, "Sleeping");
    assert!(condition(&asleep, "Ready")["status"] == "True" && asleep["status"]["replicas"] == 0);
    let rule = json!([{"path": "/*", "name": "X-A", "value": "b"}]);
    set(&server.api, SHOP, json!({"headers": rule}));
    assert!(apps(&server.home).is_empty());

    let mut watch = server.api.watch("namespaces/default/services?watch=true");
    assert_eq!(site.text("/"), "shop");
    loop {
        let service = watch.change().data;
        let reason = &condition(&service, "Ready")["reason"];
        assert!(
            ["Sleeping", "Waking", "Serving"]
                .iter()
                .any(|it| reason == it),
            "{service}"
        );
        if reason != "Sleeping" {
            break;
        }
    }
    until("it sleeps again", || apps(&server.home).is_empty());

    server.stop(Signal::KILL);
    for _ in 0..2 {
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let answer = Answer::from(site.client.post(&site.url).body("!"));
                    assert_eq!((answer.status, &*answer.text), (200, "shop!"));
                    assert_ne!(answer.headers["x-instance"], first);
                });
            }
        });
        until("it sleeps again", || apps(&server.home).is_empty());
    }

    server.resume();
    set(&server.api, SHOP, json!({"env": {"A": "b"}}));
    assert_eq!(site.text("/"), "shop");
    await_reason(&server.api, "Sleeping");
    let off = json!({"spec": {"scaleToZero": null}});
    server.api.patch(SHOP, &off).expect(200);
    assert_eq!(site.text("/"), "shop");
    assert_eq!(
        await_reason(&server.api, "Serving")["status"]["replicas"],
        1
    );
    assert_eq!(deploy_count(&server.api), 2);
}
