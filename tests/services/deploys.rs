//! Releases: each happens once, loses no request, and can be taken back.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::json;

use super::processes::apps;
use super::rig::*;
use crate::harness::*;

#[test]
fn the_same_put_a_hundred_times_at_once_makes_one_deploy() {
    let server = Server::start();
    let work = Repository::init(app(&server.home, "work", "one"), "main");
    let spec = json!({"source": {"git": {"url": work.0}}});
    let put = || {
        server
            .api
            .put(&format!("{SHOP}/spec?wait=Ready&timeout=100s"), &spec)
            .status
    };
    let statuses: Vec<_> = thread::scope(|scope| {
        let puts: Vec<_> = (0..100).map(|_| scope.spawn(put)).collect();
        puts.into_iter().map(|put| put.join().unwrap()).collect()
    });
    assert_eq!(statuses.iter().filter(|status| **status == 201).count(), 1);
    assert!((0..100).map(|_| put()).all(|status| status == 200));
    assert_eq!(
        (deploy_count(&server.api), apps(&server.home).len()),
        (1, 1)
    );
}

#[test]
fn a_branch_is_followed_and_its_loss_shows_on_the_service() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    let work = Repository::init(page(home, "work", "one"), "release");
    let spec = json!({"source": {"git": {"url": work.0, "branch": "release"}}});
    let service = api
        .put(&format!("{SHOP}/spec?wait=Ready&timeout=100s"), &spec)
        .expect(201);
    let site = Site::at(home, service["status"]["url"].as_str().unwrap());

    work.git(&["branch", "-m", "away"]).succeeds();
    assert_says(
        &await_condition(api, SHOP, "Following", "False"),
        &["no such branch"],
    );
    await_condition(api, SHOP, "Ready", "True");

    page(home, "work", "two");
    let commit = work.commit();
    work.git(&["branch", "-m", "release"]).succeeds();
    until("the new head is live", || {
        api.get(SHOP).expect(200)["status"]["commit"] == commit
    });
    assert_eq!(site.text("/"), "two");
    assert!(condition(&api.get(SHOP).expect(200), "Following").is_null());
}

#[test]
fn a_failed_build_or_health_check_leaves_the_old_version_serving_and_says_why() {
    let (server, site) = running_shop();
    let (home, api) = (&server.home, &server.api);
    let id = site.text("/id");
    let failed = change(
        api,
        json!({"build": {"command": "echo no compiler; exit 7"}}),
    );
    assert_eq!(condition(&failed, "Ready")["reason"], "BuildFailed");
    assert_says(
        &condition(&failed, "Stalled").to_string(),
        &["shop-1 still serves"],
    );
    assert_says(
        &home.run(&["logs", "service", "shop"]).succeeds(),
        &["starting one", "no compiler", "shop-2 failed"],
    );
    assert_eq!(site.text("/id"), id);

    let health = json!({"path": "/missing", "timeoutSeconds": 2});
    let failed = change(api, json!({"build": null, "healthCheck": health}));
    assert_eq!(condition(&failed, "Ready")["reason"], "HealthCheckFailed");
    assert_says(
        &home.run(&["logs", "shop"]).succeeds(),
        &["shop-3 failed", "GET /missing"],
    );
    assert_eq!(site.text("/id"), id);
    until("the failed instance is stopped", || apps(home).len() == 1);
}

#[test]
fn redeploys_under_constant_load_lose_no_request() {
    let (server, site) = running_shop();
    let (home, is_over) = (&server.home, AtomicBool::new(false));
    let visit = || {
        let (visitor, mut seen) = (Site::at(home, &site.url), BTreeSet::new());
        while !is_over.load(Ordering::Relaxed) {
            let request = visitor.client.post(&visitor.url).body("an order");
            let answer = Answer::from(request);
            assert_eq!(answer.status, 200, "{}", answer.text);
            seen.insert(answer.text);
        }
        seen
    };
    let (ups, seen) = thread::scope(|scope| {
        let visitors = [(); 4].map(|()| scope.spawn(visit));
        let redeploy = scope.spawn(|| {
            for version in ["two", "three"] {
                assert_eq!(up(home, &app(home, "shop", version)).text("/"), version);
                until("the old instance has drained", || apps(home).len() == 1);
            }
        });
        let ups = redeploy.join();
        is_over.store(true, Ordering::Relaxed);
        (ups, visitors.map(|visitor| visitor.join().unwrap()))
    });
    ups.unwrap();
    assert!(seen.iter().all(|versions| versions.len() > 1), "{seen:?}");
}

#[test]
fn a_rollback_needs_no_build() {
    let (server, site) = running_shop();
    let (home, api) = (&server.home, &server.api);
    change(
        api,
        json!({"build": {"command": "cat /proc/sys/kernel/random/uuid > VERSION"}}),
    );
    let built = site.text("/");
    change(api, json!({"env": {"NEW": "yes"}}));
    assert_ne!(site.text("/"), built);
    home.run(&["rollback", "service", "shop"]).succeeds();
    assert_eq!(site.text("/"), built);
    assert_eq!(
        names(&api.get("namespaces/default/builds").expect(200)).len(),
        3
    );
}
