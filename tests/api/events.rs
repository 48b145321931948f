//! Who did what, in order.

use super::*;
use crate::harness::*;

#[test]
fn events_tell_who_did_what_and_which_policies_at_which_digests_passed_it() {
    let Server { api, .. } = &serve(&[]);
    for (name, mode, label) in [("owned", "enforce", "owner"), ("tiered", "audit", "tier")] {
        let spec = json!({
            "pluginRef": {"name": "required-labels"},
            "match": {"kinds": ["Widget"]},
            "mode": mode,
            "settings": {"labels": [label]},
        });
        api.put(&format!("policies/{name}/spec"), &spec).expect(201);
    }
    let digest = &api.get("plugins/required-labels").expect(200)["spec"]["digest"];
    let developer = api.tenant("default", "developer");
    let user = &developer.get("/api/v1").expect(200)["user"]["name"];
    let since = api.head();
    developer.put(&at("a"), &json!({})).refused(403, &["owned"]);
    let owner = json!({"labels": {"owner": "me"}});
    let created = store(
        &developer,
        "a",
        owner.clone(),
        json!({"note": "not-for-events"}),
    );
    store(api, "a", owner, json!({}));
    developer.delete(&at("a")).expect(200);

    let path = format!("events?since={since}&resource=widgets.example.com");
    let events = api.get(&path).expect(200);
    assert_eq!(
        each(&events, "/action"),
        json!(["created", "updated", "deleted"])
    );
    assert_eq!(each(&events, "/user"), json!([user, "token:admin", user]));
    let first = &events["items"][0];
    assert_eq!(first["revision"], created["metadata"]["resourceVersion"]);
    assert_eq!(
        [&first["kind"], &first["namespace"], &first["name"]],
        ["Widget", "default", "a"]
    );
    let verdicts = json!([
        {"name": "owned", "digest": digest, "mode": "enforce", "result": "passed"},
        {"name": "tiered", "digest": digest, "mode": "audit", "result": "violated", "paths": ["metadata.labels.tier"]},
    ]);
    assert_eq!(first["policies"], verdicts);
    assert!(!events.to_string().contains("not-for-events"));
}

#[test]
fn events_outlive_compaction_and_page_in_order() {
    let mut server = serve(&["--retain-revisions", "2"]);
    let mut since = server.api.head();
    for size in 1..=10 {
        resize(&server.api, "a", size);
        resize(&server.api, "b", size);
    }
    server.crash_and_restart();
    let mut generations = Vec::new();
    loop {
        let path = format!("events?since={since}&limit=3&resource=widgets.example.com&name=a");
        let page = server.api.get(&path).expect(200);
        generations.extend(each(&page, "/generation").as_array().unwrap().clone());
        since = revision(&page);
        if page["metadata"]["more"] == false {
            break;
        }
    }
    assert_eq!(generations, Vec::from_iter(1..=10));
}

#[test]
fn a_tenant_sees_only_the_events_of_what_it_may_list() {
    let Server { api, .. } = &serve(&[]);
    api.create_namespace("other");
    api.put("namespaces/other/widgets.example.com/theirs", &json!({}))
        .expect(201);
    let viewer = api.tenant("default", "viewer");
    resize(api, "ours", 1);
    assert_eq!(
        each(&viewer.get("events").expect(200), "/name"),
        json!(["ours"])
    );
    viewer
        .get("events?namespace=other")
        .refused(403, &["other"]);
}
