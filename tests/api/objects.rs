//! Creating, reading, changing and deleting objects.

use reqwest::Method;
use serde_json::json;

use super::*;
use crate::harness::*;

#[test]
fn an_object_is_stored_with_its_defaults_and_the_same_put_again_changes_nothing() {
    let server = Server::start();
    let api = &server.api;
    api.define_widgets();
    let (path, body) = (format!("{WIDGETS}/a"), widget("a", json!({"size": 1})));
    let created = api.put(&path, &body).expect(201);
    assert_eq!(created["spec"], json!({"size": 1, "colour": "grey"}));
    assert_eq!(api.put(&path, &body).expect(200), created);
    assert_eq!(
        api.put(&format!("{path}/spec"), &body["spec"]).expect(200),
        created
    );
    assert_eq!(api.get(&path).expect(200), created);
    assert_eq!(api.head(), revision(&created));
    api.post(WIDGETS, &body).refused(409, &["already exists"]);
}

#[test]
fn a_post_generates_a_name_and_says_where_the_object_is() {
    let Server { api, .. } = &serve(&[]);
    let body = json!({"metadata": {"generateName": "w-"}});
    let (first, second) = (api.post(WIDGETS, &body), api.post(WIDGETS, &body));
    assert_eq!(first.headers["setpoint-result"], "created");
    let location = first.headers["location"].to_str().unwrap();
    assert!(location.contains("/w-"));
    assert_eq!(api.get(location).expect(200), first.expect(201));
    assert_ne!(second.headers["location"], location);
    api.post(WIDGETS, &json!({}))
        .refused(422, &["metadata.name"]);
    api.post("namespaces/none/widgets.example.com", &body)
        .refused(404, &["\"none\""]);
    api.get("namespaces/default/widgets")
        .refused(404, &["widgets.example.com"]);
}

#[test]
fn a_merge_patch_sets_and_removes_fields_and_only_content_makes_a_generation() {
    let Server { api, .. } = &serve(&[]);
    store(
        api,
        "a",
        json!({"labels": {"a": "1"}}),
        json!({"size": 1, "note": "x", "colour": "red"}),
    );
    let patch = json!({"spec": {"size": 2, "note": null, "colour": null}});
    let patched = api.patch(&at("a"), &patch).expect(200);
    assert_eq!(patched["spec"], json!({"size": 2, "colour": "grey"}));
    let patch = json!({"metadata": {"labels": {"b": "2"}}});
    let labelled = api.patch(&at("a"), &patch).expect(200);
    assert_eq!(labelled["metadata"]["labels"], json!({"a": "1", "b": "2"}));
    assert_eq!(labelled["metadata"]["generation"], 2);
    assert!(revision(&labelled) > revision(&patched));
    assert_eq!(
        api.patch(&at("a"), &patch).headers["setpoint-result"],
        "unchanged"
    );
    api.patch(&at("a"), &json!({"spec": {"size": -1}}))
        .refused(422, &["spec.size"]);
    api.patch(&at("b"), &patch).refused(404, &["\"b\""]);
    let request = api.request(Method::PATCH, &at("a"));
    let request = request.header("content-type", "application/json-patch+json");
    Answer::from(request.body("[]")).refused(415, &["merge patch"]);
}

#[test]
fn concurrent_patches_of_one_object_all_take_effect() {
    let Server { api, .. } = &serve(&[]);
    resize(api, "a", 1);
    std::thread::scope(|scope| {
        for n in 0..24 {
            let patch = json!({"metadata": {"labels": {format!("l{n}"): "x"}}});
            scope.spawn(move || api.patch(&at("a"), &patch).expect(200));
        }
    });
    let stored = api.get(&at("a")).expect(200);
    assert_eq!(stored["metadata"]["labels"].as_object().unwrap().len(), 24);
}

#[test]
fn a_stale_resource_version_gets_409_and_a_stale_if_match_412() {
    let Server { api, .. } = &serve(&[]);
    let stale = resize(api, "a", 1);
    let stale_tag = api.get(&at("a")).headers["etag"].clone();
    let present = resize(api, "a", 2);
    for method in [Method::PUT, Method::PATCH, Method::DELETE] {
        let request = || api.request(method.clone(), &at("a"));
        Answer::from(request().json(&stale)).refused(409, &["resourceVersion"]);
        Answer::from(request().header("if-match", &stale_tag).json(&json!({}))).refused(412, &[]);
    }
    let only_if_new = api
        .request(Method::PUT, &at("a"))
        .header("if-none-match", "*");
    Answer::from(only_if_new.json(&json!({}))).refused(412, &[]);
    let read = api.get(&at("a"));
    assert_eq!(read.expect(200), present);
    let delete = api.request(Method::DELETE, &at("a"));
    Answer::from(delete.header("if-match", &read.headers["etag"])).expect(200);
    api.put(&at("a"), &present)
        .refused(409, &["no longer exists"]);
}

#[test]
fn history_has_diffs_outlives_compaction_and_can_be_rolled_back_to() {
    let mut server = serve(&["--retain-revisions", "2"]);
    let versions: Vec<_> = (1..=12)
        .map(|size| resize(&server.api, "a", size))
        .collect();
    let other = resize(&server.api, "b", 1);
    server.crash_and_restart();
    let api = &server.api;
    let history = api.get(&at("a/history")).expect(200);
    assert_eq!(each(&history, "/generation"), json!(Vec::from_iter(3..=12)));
    let last = &history["items"][9];
    assert_eq!(
        last["diff"],
        json!([{"path": "spec.size", "old": 11, "new": 12}])
    );
    assert_eq!(last["user"], "token:admin");
    let rollback = at("a/rollback");
    let to = |version: &Value| json!({"revision": version["metadata"]["resourceVersion"]});
    assert_eq!(
        api.post(&rollback, &json!({})).expect(200)["spec"]["size"],
        11
    );
    let back = api.post(&rollback, &to(&versions[5])).expect(200);
    assert_eq!(back["spec"]["size"], 6);
    assert_eq!(back["metadata"]["generation"], 14);
    api.post(&rollback, &to(&other))
        .refused(422, &["no such earlier version"]);
}

#[test]
fn scale_reads_and_writes_replicas_through_the_schema() {
    let Server { api, .. } = &serve(&[]);
    store(api, "a", json!({}), json!({"size": 1, "replicas": 2}));
    let path = at("a/scale");
    let mut scale = api.get(&path).expect(200);
    assert_eq!(
        (&scale["kind"], &scale["spec"]["replicas"]),
        (&json!("Scale"), &json!(2))
    );
    scale["spec"]["replicas"] = json!(3);
    assert_eq!(api.put(&path, &scale).expect(200)["spec"]["replicas"], 3);
    let spec = json!({"size": 1, "replicas": 3, "colour": "grey"});
    assert_eq!(api.get(&at("a/spec")).expect(200), spec);
    api.put(&path, &scale).refused(409, &[]);
    api.put(&path, &json!({"spec": {"replicas": 11}}))
        .refused(422, &["spec.replicas"]);
    api.put("namespaces/default/secrets/s", &json!({}))
        .expect(201);
    api.get("namespaces/default/secrets/s/scale")
        .refused(404, &["cannot be scaled"]);
}

#[test]
fn a_wait_ends_at_once_for_plain_data_and_with_the_object_when_time_is_up() {
    let Server { api, .. } = &serve(&[]);
    let created = api
        .put(&at("a?wait=Ready&timeout=1h"), &json!({}))
        .expect(201);
    assert_eq!(api.get(&at("a?wait=Ready&timeout=1h")).expect(200), created);
    assert_eq!(api.get(&at("a/status")).expect(200), created);
    assert_eq!(
        api.get(&at("a?wait=Deleted&timeout=50ms")).expect(200),
        created
    );
    api.get(&at("a?wait=Ready&timeout=soon"))
        .refused(400, &["duration"]);
    api.put(&at("b?dryrun=true"), &json!({}))
        .refused(400, &["dryrun"]);
    api.get(&at("b")).refused(404, &[]);
}

#[test]
fn with_tls_the_api_is_served_under_the_installations_own_authority() {
    let server = serve(&["--tls"]);
    assert!(server.api.url.starts_with("https://"));
    resize(&server.api, "a", 1);
    let listed = server
        .home
        .run(&["get", "widgets", "-o", "name"])
        .succeeds();
    assert!(listed.trim().ends_with("/a"), "{listed}");
    let plain = format!("http://127.0.0.1:{}/livez", server.home.api_port);
    let ca = std::fs::read(server.home.data_dir.join("ca.pem")).unwrap();
    assert!(http_client(&ca).build().unwrap().get(plain).send().is_err());
}
