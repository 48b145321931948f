//! A new Deploy beside the live one: its share, its figures, and how its trial ends.

use serde_json::{Value, json};

use super::cutover::under_load;
use super::processes::apps;
use super::rig::*;
use crate::harness::*;

fn version(name: &str) -> Value {
    json!({"command": format!("printf {name} > VERSION")})
}

/// How many of 100 requests this version answers.
fn share(site: &Site, version: &str) -> usize {
    (0..100).filter(|_| site.text("/") == version).count()
}

fn as_user(site: &Site, path: &str, user: &str) -> Answer {
    site.client
        .get(format!("{}{path}", site.url))
        .header("X-User", user)
        .into()
}

#[test]
fn a_canary_takes_its_share_with_figures_for_each_side_and_one_edit_promotes_or_rejects_it() {
    let (server, site) = running_shop();
    let (home, api) = (&server.home, &server.api);
    let service = change(
        api,
        json!({"canary": {"weight": 20}, "build": version("two")}),
    );
    assert_eq!(condition(&service, "Ready")["reason"], "Canary");
    assert_eq!(
        [
            &service["status"]["liveDeploy"],
            &service["status"]["canaryDeploy"]
        ],
        ["shop-1", "shop-2"]
    );
    assert_eq!(share(&site, "two"), 20);
    let sides = eventually("the figures have every request", || {
        let sides = api.get(SHOP).expect(200)["status"]["figures"]["traffic"].clone();
        (sides[0]["requests"] == 80 && sides[1]["requests"] == 20).then_some(sides)
    });
    assert_eq!(sides[1]["deploy"], "shop-2");
    assert!(sides[1]["errorRate"] == 0.0 && sides[1]["latencyMs"]["p95"].as_f64() > Some(0.0));
    change(api, json!({"canary": {"weight": 50}}));
    assert_eq!((share(&site, "two"), deploy_count(api)), (50, 2));

    under_load(home, &site, || {
        home.run(&["promote", "shop"]).succeeds();
        assert_eq!(share(&site, "two"), 100);
        change(api, json!({"build": version("three")}));
        assert_eq!(deploy(api, "shop-3")["status"]["phase"], "Canary");
        let service = change(api, json!({"canary": {"reject": "shop-3"}}));
        assert_says(
            &condition(&service, "Ready")["message"].to_string(),
            &["rejected", "shop-2"],
        );
        until("the rejected instance has drained", || {
            apps(home).len() == 1
        });
        assert_eq!(share(&site, "two"), 100);

        assert_says(&home.run(&["deploy", "shop"]).stderr, &["Canary"]);
        change(api, json!({"canary": null}));
        assert_eq!(share(&site, "three"), 100);
    });
}

#[test]
fn an_a_b_test_keeps_users_on_their_side_outlasts_a_changed_secret_and_ends_by_itself() {
    let (server, site) = running_shop();
    let (home, api, secret) = (&server.home, &server.api, "namespaces/default/secrets/db");
    api.put(secret, &json!({"spec": {"data": {"key": "old"}}}))
        .expect(201);
    change(
        api,
        json!({"env": {"KEY": {"secretRef": {"name": "db", "key": "key"}}}}),
    );
    let canary = json!({"weight": 50, "header": "X-User", "maxErrorRate": 0.5, "minRequests": 5});
    change(api, json!({"canary": canary, "build": version("two")}));
    let sides = || {
        (0..20)
            .map(|user| as_user(&site, "/", &format!("user-{user}")).text)
            .collect::<Vec<_>>()
    };
    let first = sides();
    assert!(first == sides() && first.contains(&"one".into()) && first.contains(&"two".into()));

    api.patch(secret, &json!({"spec": {"data": {"key": "new"}}}))
        .expect(200);
    until("the trial goes on", || {
        api.get(SHOP).expect(200)["status"]["canaryDeploy"] == "shop-5"
    });
    for (user, version) in [("never", "one"), ("always", "two")] {
        assert_eq!(as_user(&site, "/", user).text, version);
        assert_eq!(as_user(&site, "/env", user).expect(200)["KEY"], "new");
    }

    until("the canary gets no more requests", || {
        as_user(&site, "/broken", "always");
        as_user(&site, "/broken", "always");
        as_user(&site, "/", "always").text == "one"
    });
    assert_says(
        &await_condition(api, SHOP, "Stalled", "True"),
        &["shop-5 failed", "over the limit of 50%"],
    );
    until("the failed instance has drained", || apps(home).len() == 1);

    change(
        api,
        json!({"canary": {"promoteAfterSeconds": 1}, "build": version("three")}),
    );
    until("it is promoted", || {
        api.get(SHOP).expect(200)["status"]["liveDeploy"] == "shop-6"
    });
    home.run(&["rollback", "service", "shop"]).succeeds();
    assert_eq!(share(&site, "one"), 100);
    api.patch(SHOP, &json!({"spec": {"type": "worker"}}))
        .refused(403, &["spec.canary"]);
}
