//! Finalizers, owners and namespaces.

use super::*;
use crate::harness::*;

fn finalizers(names: &[&str]) -> Value {
    json!({"metadata": {"finalizers": names}})
}

fn owned_by(owner: &str) -> Value {
    json!({"ownerReferences": [{"apiVersion": "example.com/v1", "kind": "Widget", "name": owner}]})
}

#[track_caller]
fn await_gone(api: &Api, path: &str) {
    api.get(&format!("{path}?wait=Deleted&timeout=100s"))
        .refused(404, &[]);
}

#[test]
fn a_finalizer_keeps_a_deleted_object_until_it_is_removed() {
    let mut server = serve(&[]);
    let path = &at("a");
    server
        .api
        .put(path, &finalizers(&["example.com/a"]))
        .expect(201);
    let deleted = server.api.delete(path);
    assert_eq!(deleted.headers["setpoint-result"], "deleting");
    assert!(deleted.expect(200)["metadata"]["deletionTimestamp"].is_string());
    server.crash_and_restart();
    let api = &server.api;
    let rewritten = resize(api, "a", 1);
    assert_eq!(
        rewritten["metadata"]["finalizers"],
        json!(["example.com/a"])
    );
    api.patch(path, &finalizers(&["example.com/a", "example.com/b"]))
        .refused(422, &["being deleted"]);
    assert_eq!(
        api.patch(path, &finalizers(&[])).headers["setpoint-result"],
        "deleted"
    );
    api.get(path).refused(404, &[]);
}

#[test]
fn a_finalizer_that_races_a_delete_either_fails_or_keeps_the_object() {
    let Server { api, .. } = &serve(&[]);
    for round in 0..40 {
        let path = &at(&format!("w{round}"));
        api.put(path, &json!({})).expect(201);
        let added = std::thread::scope(|scope| {
            scope.spawn(|| api.delete(path).expect(200));
            api.patch(path, &finalizers(&["example.com/a"]))
        });
        if added.status == 200 {
            assert!(api.get(path).expect(200)["metadata"]["deletionTimestamp"].is_string());
            api.patch(path, &finalizers(&[])).expect(200);
        } else {
            added.refused(404, &[]);
        }
        api.get(path).refused(404, &[]);
    }
}

#[test]
fn the_tree_shows_what_an_object_owns_and_all_of_it_is_deleted_before_the_owner() {
    let Server { api, .. } = &serve(&[]);
    let root = resize(api, "root", 0);
    let child = store(api, "child", owned_by("root"), json!({}));
    assert_eq!(
        child["metadata"]["ownerReferences"][0]["uid"],
        root["metadata"]["uid"]
    );
    let leaf = store(api, "leaf", owned_by("child"), json!({}));
    resize(api, "other", 0);
    let below = json!({"object": child, "children": [{"object": leaf, "children": []}]});
    assert_eq!(
        api.get(&at("root/tree")).expect(200),
        json!({"object": root, "children": [below]})
    );

    api.put(&at("orphan"), &json!({"metadata": owned_by("none")}))
        .refused(422, &["\"none\" does not exist"]);
    api.patch(&at("root"), &json!({"metadata": owned_by("leaf")}))
        .refused(422, &["cannot own itself"]);

    let since = api.head();
    let deleted = api.delete(&at("root?wait=Deleted&timeout=100s"));
    assert_eq!(deleted.headers["setpoint-result"], "deleted");
    let events = api.get(&format!("events?since={since}")).expect(200);
    let gone = events["items"].as_array().unwrap().iter();
    let gone = gone.filter(|event| event["action"] == "deleted");
    assert_eq!(
        Vec::from_iter(gone.map(|event| &event["name"])),
        ["leaf", "child", "root"]
    );
    assert_eq!(names(&api.get(WIDGETS).expect(200)), ["other"]);
}

#[test]
fn deleting_a_namespace_empties_it_takes_nothing_new_and_revokes_its_tokens() {
    let mut server = serve(&[]);
    let (api, widgets) = (&server.api, "namespaces/shop/widgets.example.com");
    api.create_namespace("shop");
    let token = api.tenant("shop", "admin").token;
    resize(api, "elsewhere", 0);
    api.put(&format!("{widgets}/held"), &finalizers(&["example.com/a"]))
        .expect(201);
    api.put(
        &format!("{widgets}/child"),
        &json!({"metadata": owned_by("held")}),
    )
    .expect(201);
    api.put(&format!("{widgets}/loose"), &json!({})).expect(201);
    api.put("namespaces/shop/secrets/s", &json!({})).expect(201);
    assert_eq!(
        api.delete("namespaces/shop").headers["setpoint-result"],
        "deleting"
    );
    api.put(&format!("{widgets}/late"), &json!({}))
        .refused(409, &["being deleted"]);
    await_gone(api, &format!("{widgets}/loose"));
    // Secrets go last, since a driver may need them to clean up.
    api.get("namespaces/shop/secrets/s").expect(200);
    server.crash_and_restart();
    let api = &server.api;
    api.get("namespaces/shop").expect(200);
    api.patch(&format!("{widgets}/held"), &finalizers(&[]))
        .expect(200);
    await_gone(api, "namespaces/shop");
    api.get("namespaces/shop/secrets/s").expect(404);
    assert_eq!(
        names(&api.get("widgets.example.com").expect(200)),
        ["elsewhere"]
    );
    api.create_namespace("shop");
    api.with_token(&token)
        .get(widgets)
        .refused(401, &["revoked"]);
    api.delete("namespaces/default")
        .refused(403, &["cannot be deleted"]);
}
