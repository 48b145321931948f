use super::*;

#[test]
fn a_child_is_repaired_and_a_field_that_is_no_longer_composed_is_removed() {
    let server = start();
    let (api, path) = (&server.api, format!("{WIDGETS}/a"));
    let stack = api.stack(
        "s",
        json!({"children": [child("Widget", "a", json!({"size": 1, "note": "x"}))]}),
    );
    says(&stack, "Ready", "True", &[]);
    assert_eq!(
        api.get(&path).expect(200)["metadata"]["ownerReferences"][0]["uid"],
        stack["metadata"]["uid"]
    );

    api.patch(&path, &json!({"spec": {"size": 9}})).expect(200);
    until("the edit is undone", || {
        api.get(&path).expect(200)["spec"]["size"] == 1
    });
    api.delete(&path).expect(200);
    until("the child is back", || api.exists(WIDGETS, "a"));

    api.stack(
        "s",
        json!({"children": [child("Widget", "a", json!({"size": 1}))]}),
    );
    assert_eq!(
        api.get(&path).expect(200)["spec"],
        json!({"size": 1, "colour": "grey"})
    );
    api.stack("s", json!({}));
    assert!(!api.exists(WIDGETS, "a"));
}

#[test]
fn a_settled_composite_writes_nothing_even_across_a_restart() {
    let mut server = start();
    server.api.stack(
        "s",
        json!({"children": [child("Widget", "a", json!({})), child("Gate", "g", json!({}))]}),
    );
    let head = server.api.head();
    server.crash_and_restart();
    server.api.settled(&format!("{STACKS}/s"));
    assert_eq!(server.api.head(), head);
}

#[test]
fn children_are_created_after_their_dependencies_and_ready_turns_true_once() {
    let server = start();
    let api = &server.api;
    let mut watch = api.watch(&format!("{STACKS}?watch=true"));
    let gate = |name, after: &[&str]| with(child("Gate", name, json!({})), json!({"after": after}));
    let stack = api.stack("s", json!({"children": [gate("nodes", &["cluster"]), gate("cluster", &["role"]), gate("role", &[])]}));
    says(&stack, "Ready", "False", &["role", "waits"]);
    for (name, created) in [("role", 1), ("cluster", 2), ("nodes", 3)] {
        api.settled(&format!("{STACKS}/s"));
        assert_eq!(
            api.order_of("created", "Gate"),
            ["role", "cluster", "nodes"][..created]
        );
        api.open_gate(name);
    }
    let ready = api.get(&format!("{STACKS}/s?wait=Ready")).expect(200);
    let first = std::iter::repeat_with(|| watch.change())
        .find(|event| condition(&event.data, "Ready")["status"] == "True");
    assert_eq!(first.unwrap().id, Some(revision(&ready)));
}

#[test]
fn nothing_is_deleted_until_what_depends_on_it_is_gone() {
    let server = start();
    let api = &server.api;
    let piece =
        |name, after: &[&str]| with(child("Widget", name, json!({})), json!({"after": after}));
    api.stack("s", json!({"children": [piece("network", &[]), piece("key", &["network"]), piece("server", &["key"])]}));
    api.patch(
        &format!("{WIDGETS}/server"),
        &json!({"metadata": {"finalizers": ["example.com/slow"]}}),
    )
    .expect(200);
    api.delete(&format!("{STACKS}/s")).expect(200);
    until("the last child is being deleted", || {
        api.order_of("deleting", "Widget") == ["server"]
    });
    says(
        &api.settled(&format!("{STACKS}/s")),
        "Ready",
        "False",
        &["Deleting", "server"],
    );
    assert!(api.order_of("deleted", "Widget").is_empty());

    api.patch(
        &format!("{WIDGETS}/server"),
        &json!({"metadata": {"finalizers": null}}),
    )
    .expect(200);
    api.get(&format!("{STACKS}/s?wait=Deleted"))
        .refused(404, &[]);
    assert_eq!(
        api.order_of("deleted", "Widget"),
        ["server", "key", "network"]
    );
}

#[test]
fn a_child_is_not_dropped_because_a_sibling_is_briefly_unready() {
    let server = start();
    let (api, path) = (&server.api, format!("{STACKS}/s"));
    let policy = with(
        child("Widget", "policy", json!({})),
        json!({"onlyWith": "bucket"}),
    );
    api.stack(
        "s",
        json!({"children": [child("Gate", "bucket", json!({})), policy]}),
    );
    api.open_gate("bucket");
    says(
        &api.get(&format!("{path}?wait=Ready")).expect(200),
        "Ready",
        "True",
        &[],
    );

    api.delete(&format!("{WIDGETS}/bucket")).expect(200);
    let stack = api.settled(&path);
    says(&stack, "Ready", "False", &["bucket"]);
    assert!(stack["status"]["leftOver"].to_string().contains("policy"));
    api.open_gate("bucket");
    assert!(api.settled(&path)["status"]["leftOver"].is_null());
    assert_eq!(api.order_of("deleted", "Widget"), ["bucket"]);
}

#[test]
fn a_child_is_not_emptied_because_a_sibling_is_briefly_unready() {
    let server = start();
    let (api, path) = (&server.api, format!("{STACKS}/s"));
    let spec = |size| {
        let policy = |name, after: &[&str]| {
            let policy = child("Widget", name, json!({"size": size, "note": "arn"}));
            with(policy, json!({"noteWith": "bucket", "after": after}))
        };
        json!({"children": [policy("silent", &[]), child("Gate", "bucket", json!({})), policy("declared", &["bucket"])]})
    };
    let are = |size| {
        for name in ["silent", "declared"] {
            let spec = &api.get(&format!("{WIDGETS}/{name}")).expect(200)["spec"];
            assert_eq!(
                (&spec["note"], &spec["size"]),
                (&json!("arn"), &json!(size)),
                "{name}"
            );
        }
    };
    api.stack("s", spec(1));
    api.open_gate("bucket");
    api.get(&format!("{path}?wait=Ready")).expect(200);
    are(1);

    api.delete(&format!("{WIDGETS}/bucket")).expect(200);
    let stack = api.settled(&path);
    assert_eq!(stack["status"]["frozen"], json!({"silent": "bucket"}));
    are(1);
    says(&api.stack("s", spec(2)), "Ready", "False", &["bucket"]);
    are(1);

    api.open_gate("bucket");
    let stack = api.get(&format!("{path}?wait=Ready")).expect(200);
    assert!(stack["status"]["frozen"].is_null());
    are(2);
}

#[test]
fn a_child_that_cannot_be_deleted_stays_tracked_and_is_reported() {
    let server = start();
    let api = &server.api;
    api.stack("s", json!({"children": [child("Widget", "a", json!({}))]}));
    let rule = json!({"expression": "false", "message": "widgets stay"});
    let keep = json!({"pluginRef": {"name": "cel"}, "match": {"kinds": ["Widget"], "operations": ["delete"]}, "settings": {"rules": [rule]}});
    api.put("policies/keep/spec", &keep).expect(201);
    says(
        &api.stack("s", json!({})),
        "Synced",
        "False",
        &["keep", "widgets stay"],
    );
    assert_eq!(
        api.get(&format!("{STACKS}/s/tree")).expect(200)["children"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    api.delete("policies/keep").expect(200);
    until("the child goes", || !api.exists(WIDGETS, "a"));
}

#[test]
fn a_child_that_is_refused_is_named_and_nothing_else_changes() {
    let server = start();
    let api = &server.api;
    api.stack(
        "s",
        json!({"children": [child("Widget", "old", json!({}))]}),
    );
    let stack = api.stack(
        "s",
        json!({"children": [child("Widget", "bad", json!({"size": -1}))]}),
    );
    says(&stack, "Synced", "False", &["bad", "spec.size"]);
    says(&stack, "Stalled", "True", &[]);
    assert!(api.exists(WIDGETS, "old"));

    let nested = child(
        "Stack",
        "inner",
        json!({"children": [child("Widget", "deep", json!({"size": -1}))]}),
    );
    says(
        &api.stack("outer", json!({"children": [nested]})),
        "Synced",
        "False",
        &["inner", "deep", "spec.size"],
    );
}

#[test]
fn a_composite_takes_over_nothing_and_reaches_no_other_namespace() {
    let server = start();
    let api = &server.api;
    api.create_namespace("other");
    api.post(WIDGETS, &widget("taken", json!({"size": 5})))
        .expect(201);
    says(
        &api.stack(
            "a",
            json!({"children": [child("Widget", "taken", json!({}))]}),
        ),
        "Synced",
        "False",
        &["taken"],
    );
    assert_eq!(
        api.get(&format!("{WIDGETS}/taken")).expect(200)["spec"]["size"],
        5
    );

    let abroad = with(
        child("Widget", "w", json!({})),
        json!({"object": {"metadata": {"namespace": "other"}}}),
    );
    let global = json!({"name": "n", "object": {"apiVersion": "setpoint/v1", "kind": "Namespace", "metadata": {"name": "n"}}});
    for listed in [abroad, global] {
        says(
            &api.stack("b", json!({"children": [listed]})),
            "Synced",
            "False",
            &["outside"],
        );
    }
}

#[test]
fn what_a_composite_needs_is_named_when_it_is_deleted_later() {
    let server = start();
    let (api, path) = (&server.api, format!("{STACKS}/s"));
    api.post(WIDGETS, &widget("source", json!({"note": "one"})))
        .expect(201);
    api.stack("s", json!({"children": [with(child("Widget", "copy", json!({})), json!({"noteFrom": "source"}))], "warn": "careful"}));
    api.patch(
        &format!("{WIDGETS}/source"),
        &json!({"spec": {"note": "two"}}),
    )
    .expect(200);
    assert_eq!(
        api.settled(&path)["status"]["results"],
        json!([{"step": "list", "severity": "Warning", "message": "careful"}])
    );
    assert_eq!(
        api.get(&format!("{WIDGETS}/copy")).expect(200)["spec"]["note"],
        "two"
    );

    api.delete(&format!("{WIDGETS}/source")).expect(200);
    says(
        &api.settled(&path),
        "Synced",
        "False",
        &["MissingReference", "source"],
    );
    assert_eq!(
        api.get(&format!("{WIDGETS}/copy")).expect(200)["spec"]["note"],
        "two"
    );

    api.delete("compositions/stack").expect(200);
    let expired = eventually("the status expires", || {
        Some(api.get(&path).expect(200))
            .filter(|stack| condition(stack, "Ready")["status"] == "Unknown")
    });
    says(&expired, "Synced", "False", &["Composition", "stack"]);
    assert!(api.exists(WIDGETS, "copy"));
}

#[test]
fn a_fight_over_a_field_is_named_and_slowed() {
    let server = start();
    let (api, path) = (&server.api, format!("{WIDGETS}/a"));
    api.stack(
        "s",
        json!({"children": [child("Widget", "a", json!({"size": 1}))]}),
    );
    let start = std::time::Instant::now();
    for _ in 0..32 {
        api.patch(&path, &json!({"spec": {"size": 2}})).expect(200);
        until("the edit is undone", || {
            api.get(&path).expect(200)["spec"]["size"] == 1
        });
    }
    assert!(
        start.elapsed().as_secs() >= 2,
        "32 repairs are more than the allowance"
    );
    says(
        &api.get(&format!("{STACKS}/s")).expect(200),
        "Synced",
        "False",
        &["Contested", "spec.size", "Widget"],
    );
}

#[test]
fn connection_details_reach_a_secret_through_nested_composites_and_are_never_shown() {
    let server = start();
    let api = &server.api;
    let inner = json!({"connection": {"password": "generated"}, "writeConnectionSecretToRef": {"name": "inner"}});
    let spec = json!({
        "children": [child("Stack", "db", inner)],
        "connection": {"host": "db.internal", "pass": "db/password"},
        "writeConnectionSecretToRef": {"name": "outer"},
    });
    api.stack("s", spec.clone());
    let secret = api.get("namespaces/default/secrets/outer").expect(200);
    assert_eq!(
        secret["spec"]["data"],
        json!({"host": "********", "pass": "********"})
    );
    api.stack("s", with(spec, json!({"warn": "another pass"})));
    assert_eq!(
        api.get("namespaces/default/secrets/outer").expect(200),
        secret
    );
    api.delete(&format!("{STACKS}/s?wait=Deleted")).expect(200);
    assert!(names(&api.get("namespaces/default/secrets").expect(200)).is_empty());
}

#[test]
fn a_pause_that_a_person_set_on_a_child_stays_and_one_that_is_no_longer_composed_goes() {
    let server = start();
    let (api, path) = (&server.api, format!("{WIDGETS}/a"));
    let annotated = |key: &str| json!({"metadata": {"annotations": {key: "true"}}});
    let orphan = with(
        child("Widget", "a", json!({})),
        json!({"object": annotated("setpoint/orphan")}),
    );
    api.stack("s", json!({"children": [orphan]}));
    api.patch(&path, &annotated("setpoint/paused")).expect(200);
    api.stack("s", json!({"children": [child("Widget", "a", json!({}))]}));
    let annotations = &api.get(&path).expect(200)["metadata"]["annotations"];
    assert_eq!(
        (
            &annotations["setpoint/paused"],
            &annotations["setpoint/orphan"]
        ),
        (&json!("true"), &Value::Null)
    );
}
