//! What rollbacks, canaries and pushes take of a Quota.

use std::io::Read;

use serde_json::{Value, json};

use super::rig::*;
use crate::harness::*;
use crate::services::rig::{DEPLOYS, SHOP, change, remote};

const QUOTA: &str = "namespaces/default/quotas/default";

fn memory(mebibytes: u32) -> Value {
    json!({"resources": {"memory": format!("{mebibytes}Mi")}})
}

fn annotate(api: &Api, name: &str, value: Option<&str>) {
    let patch = json!({"metadata": {"annotations": {name: value}}});
    api.patch(SHOP, &patch).expect(200);
}

#[test]
fn a_rollback_and_a_lasting_canary_take_their_share_or_are_refused() {
    let rig = Rig::start(&[]);
    let (home, api) = (
        &rig.server.home,
        &rig.server.api.tenant("default", "developer"),
    );
    enforce(&rig.server.api, QUOTA, json!({"memory": "500Mi"}));
    rig.create("default", "shop", memory(300));
    rig.ready("default", "shop");
    change(api, memory(100));
    // Nothing is pushed to it, so its Deploys fail, and it only takes room.
    let fill = |mebibytes| {
        let mut spec = memory(mebibytes);
        spec["source"] = json!({"hosted": {}});
        let filler = service("default", "filler");
        api.put(&format!("{filler}/spec?wait=Ready&timeout=100s"), &spec)
    };
    fill(250).expect(201);
    let words = ["quota", "needs 200Mi more", "350Mi of its 500Mi"];
    home.run(&["rollback", "service", "shop"])
        .fails_with(&words);
    let back = format!("{DEPLOYS}/back");
    let modest = json!({"service": "shop", "rollbackTo": "shop-1", "reserves": {"memory": 0}});
    let roll_back = || api.put(&format!("{back}/spec"), &modest);
    roll_back().refused(403, &words);

    // While the Service is paused, the request waits with the room that it was given.
    fill(50).expect(200);
    annotate(api, "crossplane.io/paused", Some("true"));
    assert_eq!(
        roll_back().expect(201)["spec"]["reserves"]["memory"],
        "200Mi"
    );
    roll_back().expect(200);
    fill(250).refused(403, &["350Mi of its 500Mi"]);
    api.patch(SHOP, &json!({"spec": {"replicas": 2}}))
        .expect(200);
    annotate(api, "crossplane.io/paused", None);
    assert_says(
        &await_condition(api, &back, "Stalled", "True"),
        &["Quota", "ask again"],
    );

    change(api, json!({"replicas": 1}));
    home.run(&["rollback", "service", "shop"]).succeeds();
    fill(201).refused(403, &["350Mi of its 500Mi"]);

    // A canary counts for as long as it runs, whatever the spec has become.
    change(api, memory(90));
    change(api, json!({"canary": {"weight": 10}}));
    let tried = change(api, memory(200));
    assert_eq!(condition(&tried, "Ready")["reason"], "Canary", "{tried}");
    annotate(api, "setpoint/deploy-later", Some("true"));
    change(api, memory(90));
    fill(101).refused(403, &["450Mi of its 500Mi"]);
    home.run(&["cancel", "shop"]).succeeds();
    until("its share is free", || fill(320).status == 200);
}

#[test]
fn hosted_repositories_are_held_to_their_quota_and_a_deleted_branch_makes_room() {
    let server = Server::start();
    let (home, api) = (&server.home, &server.api);
    enforce(api, QUOTA, json!({"repositories": "3Mi"}));
    let [first, second] = ["first", "second"].map(|name| {
        let page = home.file(&format!("{name}/index.html"), name);
        let work = Repository::init(page.strip_suffix("/index.html").unwrap(), "main");
        let mut noise = vec![0; 2 << 20];
        let mut random = std::fs::File::open("/dev/urandom").unwrap();
        random.read_exact(&mut noise).unwrap();
        work.git(&["checkout", "-b", "large"]).succeeds();
        home.file(&format!("{name}/noise"), noise);
        work.commit();
        move |refspec: &str| work.git(&["push", "-o", "no-wait", &remote(api, name), refspec])
    });
    first("main").succeeds();
    first("large").succeeds();
    second("large").fails_with(&["2.0 MiB", "quota of 3Mi", "spec.repositories"]);
    api.get(&service("default", "second")).expect(404);

    first(":large").succeeds();
    first("large:other").succeeds();
    remove(api, &service("default", "first"));
    until("its repository has made room", || {
        second("large").code == Some(0)
    });
}
