use reqwest::Method;

use super::*;

#[test]
fn a_service_made_here_is_a_native_one_and_a_retried_post_is_one_deploy() {
    let mut space = Workspace::start();
    let once = |api: &Api, path: &str, key: &str, body: &Value| {
        Answer::from(
            api.request(Method::POST, path)
                .header("Idempotency-Key", key)
                .json(body),
        )
    };
    let body = space.web(
        "My Shop",
        json!({"serviceDetails": {"plan": "standard", "region": "ohio"}}),
    );
    let created = once(&space.server.api, "/v1/services", "a", &body).expect(201);
    let (path, first) = (
        format!("/v1/services/{}", text(&created["service"]["id"])),
        text(&created["deployId"]),
    );
    space.await_deploy(&first, "live");
    let deploys = format!("{path}/deploys");
    let second = once(&space.server.api, &deploys, "b", &json!({})).expect(201);
    space.server.crash_and_restart();
    let api = &space.server.api;
    assert_eq!(once(api, "/v1/services", "a", &body).expect(201), created);
    assert_eq!(once(api, &deploys, "b", &json!({})).expect(201), second);
    refused(
        once(api, &deploys, "b", &json!({"clearCache": "clear"})),
        400,
        "different request",
    );
    refused(api.post("/v1/services", &body), 409, "already in use");
    let second = text(&second["id"]);
    let live = space.await_deploy(&second, "live");
    assert_eq!(
        (&live["trigger"], &live["commit"]["message"]),
        (&json!("api"), &json!("A change"))
    );
    assert_eq!(
        each(&api.get(&deploys).expect(200), "/deploy/status"),
        ["live", "deactivated"]
    );
    assert_eq!(
        each(
            &api.get(&format!("{deploys}?status=deactivated,canceled"))
                .expect(200),
            "/deploy/id"
        ),
        [&*first]
    );

    let native = "namespaces/default/services/my-shop";
    let spec = api.get(native).expect(200)["spec"].take();
    assert_eq!(spec["resources"], json!({"cpu": "1", "memory": "2Gi"}));
    assert_eq!(api.get(&format!("{path}/spec")).expect(200), spec);
    let mut watch = api.watch(&format!("{path}/watch?since={}", api.head()));
    api.patch(native, &json!({"spec": {"replicas": 2}}))
        .expect(200);
    while watch.change().data["serviceDetails"]["numInstances"] != 2 {}
    until("both run", || {
        each(&api.get(&format!("{path}/instances")).expect(200), "/id").len() == 2
    });

    for plan in ["2c-4g", "0.5c-512mb", "standard"] {
        let sized = api.patch(&path, &json!({"serviceDetails": {"plan": plan}}));
        assert_eq!(sized.expect(200)["serviceDetails"]["plan"], plan);
    }

    // A change waits for a deploy, but not one that is put as the spec.
    let broken = json!({"serviceDetails": {"envSpecificDetails": {"buildCommand": "exit 3"}}});
    let patched = api.patch(&path, &broken).expect(200);
    let held = api.get(&format!("{native}?wait=Ready")).expect(200);
    assert_eq!(condition(&held, "Ready")["reason"], "NotDeployed");
    let put = |body| api.put(&format!("{path}/spec"), body).expect(200)["generation"].take();
    assert_eq!(put(&patched), put(&patched));
    api.get(&format!("{native}?wait=Ready")).expect(200);
    let failed = each(
        &api.get(&format!("{deploys}?limit=1")).expect(200),
        "/deploy/id",
    )
    .remove(0);
    space.await_deploy(&failed, "build_failed");
    refused(
        api.post(&format!("{path}/rollback"), &json!({"deployId": failed})),
        400,
        "cannot roll back",
    );
    let slow = json!({"serviceDetails": {"envSpecificDetails": {"buildCommand": "sleep 600"}}});
    api.patch(&path, &slow).expect(200);
    let stuck = text(&api.post(&deploys, &json!({})).expect(201)["id"]);
    assert_eq!(
        api.post(&format!("{deploys}/{stuck}/cancel"), &json!({}))
            .expect(200)["status"],
        "canceled"
    );
    assert_eq!(
        api.get(&format!("{deploys}/{second}")).expect(200)["status"],
        "live"
    );

    let off = json!({"enabled": false, "percentage": 0});
    let scaling = json!({"enabled": true, "min": 1, "max": 3, "criteria": {"cpu": {"enabled": true, "percentage": 60}, "memory": off}});
    assert_eq!(
        api.put(&format!("{path}/autoscaling"), &scaling)
            .expect(200),
        scaling
    );
    assert_eq!(
        api.get(native).expect(200)["spec"]["autoscaling"]["cpuPercent"],
        60
    );
    assert_eq!(api.delete(&format!("{path}/autoscaling")).status, 204);
    for (verb, state) in [("suspend", "suspended"), ("resume", "not_suspended")] {
        assert_eq!(api.post(&format!("{path}/{verb}"), &json!({})).status, 202);
        assert_eq!(api.get(&path).expect(200)["suspended"], state);
    }
    let told = |r#type| await_event(api, &path, r#type);
    assert_eq!(
        told("instance_count_changed"),
        json!({"fromInstances": 1, "toInstances": 2})
    );
    assert_eq!(told("autoscaling_config_changed")["fromConfig"], scaling);
    for r#type in ["suspender_added", "suspender_removed"] {
        assert_eq!(told(r#type)["actor"], "User");
    }
    assert_eq!(api.delete(&path).status, 204);
    refused(api.get(&path), 404, "not found: srv-");
    assert_ne!(space.create(&body).path, path);
}

#[test]
fn a_list_has_no_short_page_before_its_end_and_a_setting_is_never_ignored() {
    let space = Workspace::start();
    let api = &space.server.api;
    for number in 0..25 {
        let spec = json!({"type": (["web", "worker"][number % 2]), "source": {"hosted": {}}, "replicas": 0});
        api.put(
            &format!("namespaces/default/services/s{number:02}/spec"),
            &spec,
        )
        .expect(201);
    }
    assert_eq!(
        each(&api.get("/v1/services").expect(200), "/cursor").len(),
        20
    );
    let (mut pages, mut cursor) = (Vec::new(), String::new());
    while pages.last().is_none_or(|page: &Vec<_>| page.len() == 5) {
        let query = format!(
            "type=background_worker&ownerId={}&limit=5&cursor={cursor}",
            space.owner
        );
        let page = api.get(&format!("/v1/services?{query}")).expect(200);
        cursor = each(&page, "/cursor").pop().unwrap();
        pages.push(each(&page, "/service/name"));
    }
    assert_eq!(
        pages.concat(),
        Vec::from_iter((1..25).step_by(2).map(|n| format!("s{n:02}")))
    );
    let named = api.get("/v1/services?name=s03,s04&name=s20&createdAfter=2020-01-01T00:00:00Z");
    assert_eq!(
        each(&named.expect(200), "/service/slug"),
        ["s03", "s04", "s20"]
    );
    for (query, words) in [
        ("limit=101", "limit"),
        ("cursor=!", "cursor"),
        ("nmae=a", "nmae"),
    ] {
        refused(api.get(&format!("/v1/services?{query}")), 400, words);
    }

    for (patch, words) in [
        (json!({"type": "database"}), "web_service"),
        (json!({"repo": null}), "repo or image"),
        (json!({"colour": "red"}), "colour"),
        (json!({"serviceDetails": {"plan": "huge"}}), "pro_plus"),
        (
            json!({"serviceDetails": {"maintenanceMode": {"enabled": true, "uri": ""}}}),
            "not offered",
        ),
        (
            json!({"serviceDetails": {"schedule": "* * * * *"}}),
            "schedule",
        ),
        (
            json!({"envVars": [{"key": "no good", "value": "x"}]}),
            "no good",
        ),
    ] {
        refused(
            api.post("/v1/services", &space.web("new", patch)),
            400,
            words,
        );
    }
    assert!(names(&api.get("secrets").expect(200)).is_empty());
    for list in ["postgres", "key-value", "redis", "workflows", "maintenance"] {
        assert_eq!(
            api.get(&format!("/v1/{list}?limit=100")).expect(200),
            json!([])
        );
    }
    refused(
        api.post("/v1/postgres", &json!({"name": "db"})),
        400,
        "put its URL in",
    );
    refused(api.get("/v1/nothing"), 404, "/v1/nothing");
}
