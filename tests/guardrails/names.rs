//! Services that are reached by name.

use serde_json::json;

use super::rig::*;
use crate::harness::*;

#[test]
fn a_name_follows_redeploys_restarts_and_replicas_with_no_failed_connection() {
    if ran_in_own_network() {
        return;
    }
    let rig = Rig::start(&[]);
    let (api, db) = (&rig.server.api, service("default", "db"));
    let listen = "0.0.0.0:5432 0.0.0.0:6379 127.0.0.1:9229";
    rig.create(
        "default",
        "db",
        json!({"type": "private", "env": {"LISTEN": listen}}),
    );
    rig.create("default", "web", json!({}));
    let web = rig.agent("default", "web");
    assert_eq!(rig.ready("default", "db")["status"].get("url"), None);
    let outside = Site::at(&rig.server.home, &web.0.url.replace("//web.", "//db."));
    let visit = outside.client.get(&outside.url).send();
    assert!(visit.is_err() || visit.is_ok_and(|answer| answer.status() == 404));

    for to in ["db:5432", "DB:6379", "db.default.svc:5432"] {
        assert!(
            web.call(to).starts_with("one db-"),
            "{to}: {}",
            web.call(to)
        );
    }
    assert!(!web.call("db:9229").contains("db-"));
    for to in ["web:10000", "web:80"] {
        assert!(web.call(to).starts_with("one web-"), "{to}");
    }
    assert_eq!(web.resolve("nothing"), NO_SUCH_NAME);

    // As a client does that looks a name up once.
    let address = web.resolve("db");
    web.ask("keep-calling", &[("to", &format!("{address}:5432"))]);
    let answerers = |version: &str| {
        web.ask("seen", &[])
            .matches(&format!("{version} db-"))
            .count()
    };
    let change = |spec| {
        api.patch(&db, &json!({"spec": spec})).expect(200);
        rig.ready("default", "db");
    };
    change(json!({"replicas": 2}));
    until("both replicas answer", || answerers("one") == 2);
    change(json!({"replicas": 1, "env": {"VERSION": "two"}}));
    until("the new version answers", || answerers("two") == 1);
    change(json!({"ports": [5432], "env": {"VERSION": "three"}}));
    until("the next version answers", || answerers("three") == 1);
    let seen = web.ask("seen", &[]);
    assert!(seen.split(',').all(|it| it.contains(" db-")), "{seen}");
    assert_eq!(web.resolve("db"), address);
    assert!(!web.call("db:6379").contains("db-"));
    assert!(web.call("db:80").starts_with("three db-"));

    // The connection waits for the only instance to come back.
    let script = "python3 -c \"import urllib.request as u; u.urlopen('http://db/exit')\"";
    web.ask("sh", &[("script", script)]);
    assert!(web.call("db:5432").starts_with("three db-"));

    // A connection by name wakes a web service as a request does.
    rig.create(
        "default",
        "lazy",
        json!({"scaleToZero": {"idleSeconds": 1}}),
    );
    let instances = "namespaces/default/instances?labelSelector=setpoint/service=lazy";
    until("it sleeps", || api.get(instances).text.contains("Sleeping"));
    assert!(web.call("lazy:80").starts_with("one lazy-"));

    remove(api, &db);
    assert_eq!(web.resolve("db"), NO_SUCH_NAME);
}

#[test]
fn another_namespace_gets_in_only_where_and_while_a_policy_lets_it() {
    if ran_in_own_network() {
        return;
    }
    let rig = Rig::start(&["shop", "guest"]);
    let listen = json!({"env": {"LISTEN": "0.0.0.0:10000 0.0.0.0:7000"}});
    rig.create("shop", "api", listen);
    rig.create("shop", "web", json!({}));
    rig.create("guest", "web", json!({}));
    let [api, web, guest] =
        [("shop", "api"), ("shop", "web"), ("guest", "web")].map(|(ns, name)| rig.agent(ns, name));
    let (named, own) = (web.resolve("api"), api.ask("address", &[]));
    let is_shut_out = || {
        for name in ["api", "api.shop.svc"] {
            assert_eq!(guest.resolve(name), NO_SUCH_NAME);
        }
        for address in [&named, &own] {
            assert_eq!(guest.call(&format!("{address}:10000")), REFUSED);
        }
    };
    is_shut_out();

    // Nobody lets itself in.
    let theirs = rig.server.api.tenant("guest", "admin");
    let anyone = json!({"allowFrom": [{"namespace": "*"}]});
    enforce(&theirs, "namespaces/guest/networkpolicies/open", anyone);
    is_shut_out();
    assert!(api.call("web.guest.svc:80").starts_with("one web-"));

    let tenant = rig.server.api.tenant("shop", "developer");
    let policy = "namespaces/shop/networkpolicies/guests";
    let from = json!([{"namespace": "guest", "service": "web", "ports": [10000]}]);
    enforce(
        &tenant,
        policy,
        json!({"services": ["api"], "allowFrom": from}),
    );
    assert!(guest.call("api.shop.svc:10000").starts_with("one api-"));
    assert!(!guest.call("api.shop.svc:7000").contains("api-"));
    assert_eq!(guest.resolve("web.shop.svc"), NO_SUCH_NAME);
    let other = format!("{}:10000", api.resolve("web"));
    assert!(!guest.call(&other).contains("web-"));
    assert_eq!(guest.call(&format!("{own}:10000")), REFUSED);

    guest.ask("hold", &[("to", "api.shop.svc:10000")]);
    remove(&tenant, policy);
    assert!(!guest.ask("use-held", &[]).contains("api-"));
    is_shut_out();

    let only = json!({"services": ["api"], "onlyFrom": [{"service": "web", "ports": [7000]}]});
    enforce(&tenant, policy, only);
    assert!(web.call("api:7000").starts_with("one api-"));
    assert!(!web.call("api:10000").contains("api-"));
    assert_eq!(api.resolve("api"), NO_SUCH_NAME);
}
