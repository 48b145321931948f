use super::*;

#[test]
fn values_are_secrets_that_wait_for_a_deploy_and_come_back_with_a_rollback() {
    let space = Workspace::start();
    let api = &space.server.api;
    let values = json!({
        "envVars": [{"key": "GREETING", "value": "marker-one"}, {"key": "SALT", "generateValue": true}],
        "secretFiles": [{"name": "note", "content": "marker-file"}],
    });
    let made = space.create(&space.web("shop", values));
    let (site, path) = (space.site(&made), &made.path);
    space.await_deploy(&made.deploy, "live");
    assert_eq!(site.text("/"), "marker-one,marker-file\n");
    let variables = format!("{path}/env-vars");
    let listed = api.get(&variables).expect(200);
    assert_eq!(each(&listed, "/envVar/key"), ["GREETING", "SALT"]);
    assert_eq!(text(&listed[1]["envVar"]["value"]).len(), 44);
    let generation = || api.get(SHOP).expect(200)["metadata"]["generation"].take();
    let (before, same) = (
        generation(),
        json!([listed[0]["envVar"], listed[1]["envVar"]]),
    );
    assert_eq!(api.put(&variables, &same).expect(200), listed);
    assert_eq!(generation(), before);

    api.put(
        &format!("{variables}/GREETING"),
        &json!({"value": "marker-two"}),
    )
    .expect(200);
    assert_eq!(
        api.get(&format!("{variables}/GREETING")).expect(200),
        json!({"key": "GREETING", "value": "marker-two"})
    );
    assert_eq!(api.delete(&format!("{variables}/SALT")).status, 204);
    refused(api.get(&format!("{variables}/SALT")), 404, "SALT");
    let (files, note) = (
        format!("{path}/secret-files"),
        format!("{path}/secret-files/note"),
    );
    api.put(&files, &json!([{"name": "other", "content": ""}]))
        .expect(200);
    api.put(&note, &json!({"content": "new"})).expect(201);
    assert_eq!(api.delete(&format!("{files}/other")).status, 204);
    assert_eq!(
        each(&api.get(&files).expect(200), "/secretFile/name"),
        ["note"]
    );
    assert_eq!(api.get(&note).expect(200)["content"], "new");
    api.get(&format!("{SHOP}?wait=Ready")).expect(200);
    assert_eq!(deploy_count(api), 1);

    let newest = || {
        each(
            &api.get(&format!("{path}/deploys")).expect(200),
            "/deploy/id",
        )
        .remove(0)
    };
    for (verb, body, status, page) in [
        ("restart", json!({}), 200, "marker-one,marker-file\n"),
        (
            "deploys",
            json!({"deployMode": "deploy_only"}),
            201,
            "marker-two,new\n",
        ),
        (
            "rollback",
            json!({"deployId": made.deploy}),
            201,
            "marker-one,marker-file\n",
        ),
    ] {
        assert_eq!(
            api.post(&format!("{path}/{verb}"), &body).status,
            status,
            "{verb}"
        );
        space.await_deploy(&newest(), "live");
        assert_eq!(site.text("/"), page, "{verb}");
    }
    assert_eq!(
        await_event(api, path, "server_restarted")["triggeredByUser"],
        api.get("/v1/users").expect(200)["id"]
    );
    assert_eq!(
        await_event(api, path, "deploy_started")["trigger"]["rollback"],
        true
    );
    for native in [
        &format!("{SHOP}/tree"),
        &format!("{SHOP}/history"),
        "events",
        "secrets",
        path,
    ] {
        assert!(!api.get(native).text.contains("marker-"), "{native}");
    }
}

#[test]
fn reading_a_value_takes_its_own_verb_and_is_an_event() {
    let space = Workspace::start();
    let api = &space.server.api;
    let made =
        space.create(&space.web("shop", json!({"envVars": [{"key": "OWN", "value": "own"}]})));
    api.put(
        "namespaces/default/secrets/db/spec",
        &json!({"data": {"url": "shared"}}),
    )
    .expect(201);
    let more = json!({"DB": {"secretRef": {"name": "db", "key": "url"}}, "PLAIN": 1});
    api.patch(SHOP, &json!({"spec": {"env": more}})).expect(200);
    let rule = json!({"resources": ["*"], "verbs": ["get", "list", "update"]});
    api.put(
        "namespaces/default/roles/editor/spec",
        &json!({"rules": [rule]}),
    )
    .expect(201);
    let variables = format!("{}/env-vars", made.path);
    for role in ["viewer", "editor"] {
        refused(api.tenant("default", role).get(&variables), 403, "reveal");
    }
    let (developer, since) = (api.tenant("default", "developer"), api.head());
    let listed = developer.get(&variables).expect(200);
    assert_eq!(each(&listed, "/envVar/value"), ["********", "own", "1"]);
    let events = api
        .get(&format!("events?since={since}&resource=secrets"))
        .expect(200);
    assert_eq!(each(&events["items"], "/action"), ["revealed"]);
    assert_eq!(
        events["items"][0]["user"],
        developer.get("/v1/users").expect(200)["name"]
    );

    let sent: Value = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["envVar"].clone())
        .collect();
    developer.put(&variables, &sent).expect(200);
    assert_eq!(
        each(&api.get(&variables).expect(200), "/envVar/value"),
        ["shared", "own", "1"]
    );
}

#[test]
fn linking_a_group_just_after_creating_a_service_ends_in_a_live_deploy_that_has_its_variables() {
    let space = Workspace::start();
    let api = &space.server.api;
    let group = json!({"name": "Common things", "ownerId": space.owner, "envVars": [{"key": "GREETING", "value": "one"}]});
    let group = format!(
        "/v1/env-groups/{}",
        text(&api.post("/v1/env-groups", &group).expect(201)["id"])
    );
    let made = space.create(&space.web("shop", json!({})));
    let link = format!("{group}/services/{}", made.id);
    assert_eq!(
        api.post(&link, &json!({})).expect(200)["serviceLinks"][0]["type"],
        "web"
    );
    let serves = |page: &str| {
        let site = space.site(&made);
        until(page, || {
            let answer = site.client.get(&site.url).send();
            answer.is_ok_and(|answer| answer.text().is_ok_and(|text| text == page))
        });
        api.get(&format!("{SHOP}?wait=Ready")).expect(200);
    };
    serves("one,\n");

    let (variable, file) = (
        format!("{group}/env-vars/GREETING"),
        format!("{group}/secret-files/note"),
    );
    api.put(&variable, &json!({"value": "two"})).expect(200);
    api.put(&file, &json!({"content": "file"})).expect(200);
    serves("two,file\n");
    assert_eq!(api.get(&variable).expect(200)["value"], "two");
    assert_eq!(api.get(&file).expect(200)["content"], "file");
    assert_eq!(
        [
            api.delete(&variable).status,
            api.delete(&file).status,
            api.delete(&link).status
        ],
        [204; 3]
    );
    api.patch(&group, &json!({"name": "renamed"})).expect(200);
    assert_eq!(
        each(&api.get("/v1/env-groups").expect(200), "/name"),
        ["renamed"]
    );
    let read = api.get(&group).expect(200);
    assert_eq!(
        [
            &read["envVars"],
            &read["secretFiles"],
            &read["serviceLinks"]
        ],
        [&json!([]); 3]
    );
    api.post(&link, &json!({})).expect(200);
    assert_eq!(api.delete(&group).status, 204);
    serves(",\n");
}
