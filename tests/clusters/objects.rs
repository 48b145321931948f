use super::*;

#[test]
fn an_object_is_planned_made_repaired_moved_and_deleted() {
    let Some(kube) = Kube::api_server() else {
        return;
    };
    let (mut server, namespace) = start(kube, "life");
    let api = server.api.clone();
    let remote = |name: &str| format!("/api/v1/namespaces/{namespace}/configmaps/{name}");
    let map = |name, data| on("east", config_map(&namespace, name, data));
    let plan = |object: &Value| {
        api.put(&format!("{OBJECTS}/map?dryRun=true"), object)
            .expect(200)
    };

    let mut misspelt = map("a", json!({}));
    misspelt["spec"]["manifest"]["dta"] = json!({"size": "1"});
    mentions(
        &plan(&misspelt)["problems"].to_string(),
        &["Invalid", "dta"],
    );
    let first = map("a", json!({"size": "1", "colour": "red"}));
    assert_eq!(plan(&first)["changes"][0]["external"]["action"], "create");
    kube.get(&remote("a")).expect(404);
    let path = put(&api, "map", &first);
    let status = ready(&api, &path)["status"].take();
    assert_eq!(status["manifest"]["data"]["size"], "1");
    assert_eq!(
        status["external"]["id"],
        format!("east//ConfigMap/{namespace}/a")
    );

    // What others add is no drift, and what they change or delete is put back.
    let edit = json!({"data": {"size": "9", "theirs": "kept"}});
    kube.patch(&remote("a"), &edit).expect(200);
    await_field(kube, &remote("a"), "/data/size", "1");
    let second = map("a", json!({"size": "2"}));
    let diff = plan(&second)["changes"][0]["external"]["diff"].to_string();
    mentions(&diff, &["data.size", "data.colour"]);
    assert!(!diff.contains("theirs"), "{diff}");
    assert_eq!(kube.get(&remote("a")).expect(200)["data"]["size"], "1");
    put(&api, "map", &second);
    await_field(
        kube,
        &remote("a"),
        "/data",
        json!({"size": "2", "theirs": "kept"}),
    );
    ready(&api, &path);
    server.crash_and_restart();
    let api = &server.api;
    kube.delete(&remote("a")).expect(200);
    await_field(kube, &remote("a"), "/data", json!({"size": "2"}));

    put(api, "map", &misspelt);
    mentions(&failure(api, &path, "Invalid"), &["dta"]);
    put(api, "map", &map("b", json!({"size": "3"})));
    await_field(kube, &remote("b"), "/data/size", "3");
    kube.get(&remote("a")).expect(404);

    let keep = |finalizers| json!({"metadata": {"finalizers": finalizers}});
    kube.patch(&remote("b"), &keep(json!(["example.com/keep"])))
        .expect(200);
    assert!(api.delete(&path).status < 300);
    until("the remote one is being deleted", || {
        kube.get(&remote("b")).expect(200)["metadata"]["deletionTimestamp"].is_string()
    });
    api.get(&path).expect(200);
    kube.patch(&remote("b"), &keep(json!([]))).expect(200);
    until("the object is gone", || api.get(&path).status == 404);
}

#[test]
fn a_foreign_object_is_neither_changed_nor_deleted_unless_it_is_imported() {
    let Some(kube) = Kube::api_server() else {
        return;
    };
    let (server, namespace) = start(kube, "foreign");
    let api = &server.api;
    let remote = format!("/api/v1/namespaces/{namespace}/configmaps/a");
    let theirs = config_map(&namespace, "a", json!({"whose": "theirs"}));
    let ours = on(
        "east",
        config_map(&namespace, "a", json!({"whose": "ours"})),
    );
    let is_untouched = || assert_eq!(kube.get(&remote).expect(200)["data"], theirs["data"]);
    kube.apply(&remote, &theirs).expect(201);

    let path = put(api, "map", &ours);
    mentions(
        &failure(api, &path, "AlreadyExists"),
        &["setpoint/external-id"],
    );
    delete(api, &path);
    put(
        api,
        "map",
        &annotated(ours.clone(), "setpoint/observe-only", "true"),
    );
    let seen = await_condition(api, &path, "Drifted", "status", "True");
    assert_eq!(seen["status"]["manifest"]["data"], theirs["data"]);
    delete(api, &path);
    is_untouched();

    let id = format!("east//ConfigMap/{namespace}/a");
    let import = annotated(ours.clone(), "setpoint/external-id", &id);
    put(
        api,
        "map",
        &annotated(import.clone(), "setpoint/orphan", "true"),
    );
    await_field(kube, &remote, "/data/whose", "ours");
    failure(api, &put(api, "rival", &import), "AlreadyManaged");
    delete(api, &format!("{OBJECTS}/rival"));
    delete(api, &path);
    kube.get(&remote).expect(200);
    put(api, "map", &import);
    let uid = ready(api, &path)["metadata"]["uid"].take();
    await_field(kube, &remote, "/metadata/annotations/setpoint~1owner", uid);
    delete(api, &path);
    kube.get(&remote).expect(404);

    // Ours is replaced by another of its name while nobody looks.
    ready(api, &put(api, "map", &ours));
    let pause = |is_paused: &str| {
        let patch = json!({"metadata": {"annotations": {"setpoint/paused": is_paused}}});
        api.patch(&path, &patch).expect(200);
    };
    pause("true");
    failure(api, &path, "Paused");
    kube.delete(&remote).expect(200);
    kube.apply(&remote, &theirs).expect(201);
    pause("false");
    failure(api, &path, "AlreadyExists");
    delete(api, &path);
    is_untouched();
}

#[test]
fn a_custom_resource_waits_for_its_definition_and_follows_its_own_condition() {
    let Some(kube) = Kube::api_server() else {
        return;
    };
    let (server, namespace) = start(kube, "custom");
    let api = &server.api;
    let mut gadget = manifest("clusters.example.com/v1", "Gadget", &namespace, "a");
    gadget["spec"] = json!({"size": 1});
    let path = put(api, "gadget", &on("east", gadget));
    mentions(&failure(api, &path, "UnknownKind"), &["Gadget"]);
    let mut homeless = config_map("", "a", json!({}));
    homeless["metadata"] = json!({"name": "a"});
    let homeless = put(api, "homeless", &on("east", homeless));
    mentions(&failure(api, &homeless, "Invalid"), &["metadata.namespace"]);
    delete(api, &homeless);

    let definition = serde_saphyr::from_str(include_str!("gadgets.yaml")).unwrap();
    let definition = put(api, "definition", &on("east", definition));
    ready(api, &definition);
    ready(api, &path);
    let remote = format!("/apis/clusters.example.com/v1/namespaces/{namespace}/gadgets/a/status");
    let report = |truth: &str, reason: &str| {
        let conditions = json!([{"type": "Available", "status": truth, "reason": reason}]);
        let status = json!({"status": {"phase": reason, "conditions": conditions}});
        kube.patch(&remote, &status).expect(200);
    };
    report("False", "Warming");
    let warming = await_condition(api, &path, "Ready", "reason", "Warming");
    assert_eq!(condition(&warming, "Ready")["status"], "False");
    report("True", "Warm");
    ready(api, &path);
    let rule = json!({"spec": {"readyWhen": {"/status/phase": "Hot"}}});
    api.patch(&path, &rule).expect(200);
    await_condition(api, &path, "Ready", "reason", "Waiting");
    report("False", "Hot");
    ready(api, &path);

    // With its kind gone, there is nothing left to delete.
    delete(api, &definition);
    delete(api, &path);
}
