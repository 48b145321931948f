use super::*;

#[test]
fn a_patch_satisfies_policies_on_either_side_and_the_same_put_changes_nothing() {
    let server = start_unruly();
    let api = &server.api;
    let patch = json!({"metadata": {"labels": {"team": "x"}}, "spec": {"note": "set"}});
    set(api, "policies/a", &needs_label("team"));
    set(api, "policies/m", &patching(patch));
    set(api, "policies/z", &needs_label("team"));

    let stored = put_widget(api, "default", "w", json!({})).expect(201);
    assert_eq!(stored["metadata"]["labels"]["team"], "x");
    assert_eq!(stored["metadata"]["generation"], 1);
    assert_eq!(stored["spec"]["note"], "set");
    let said = verdicts(api, "w");
    let results = [0, 1, 2].map(|index| said[index]["result"].clone());
    assert_eq!(results, ["passed", "mutated", "passed"]);
    assert_eq!(said[1]["name"], "m");
    assert_eq!(
        said[1]["paths"],
        json!(["metadata.labels.team", "spec.note"])
    );

    let again = put_widget(api, "default", "w", json!({}));
    assert_eq!(again.headers["setpoint-result"], "unchanged");
    assert_eq!(again.expect(200), stored);
}

#[test]
fn a_patched_object_faces_its_schema_and_every_policy_again() {
    let server = start_unruly();
    let api = &server.api;
    let put = |labels| put_widget(api, "default", "w", labels);
    set(
        api,
        "policies/m",
        &patching(json!({"spec": {"replicas": 11}})),
    );
    put(json!({})).refused(403, &["policy m", "spec.replicas", "patch"]);

    set(api, "policies/m", &patching(json!({"spec": {"size": 2}})));
    set(api, "policies/n", &patching(json!({"spec": {"size": 3}})));
    put(json!({})).refused(403, &["spec.size", "rounds"]);

    set(api, "policies/n", &needs_label("team"));
    let removal = patching(json!({"metadata": {"labels": {"team": null}}}));
    set(api, "namespaces/default/guards/g", &removal);
    put(json!({"team": "x"})).refused(403, &["policy n", "metadata.labels.team"]);
    assert_eq!(api.get(&format!("{WIDGETS}/w")).status, 404);
}

#[test]
fn a_patch_cannot_change_identity_owner_status_or_secret_values() {
    let server = start_unruly();
    let api = &server.api;
    let owner = json!({"apiVersion": "setpoint/v1", "kind": "Secret", "name": "s"});
    for (patch, field) in [
        (json!({"metadata": {"name": "other"}}), "metadata.name"),
        (
            json!({"metadata": {"namespace": "other"}}),
            "metadata.namespace",
        ),
        (
            json!({"metadata": {"ownerReferences": [owner]}}),
            "metadata.ownerReferences",
        ),
        (json!({"metadata": null}), "metadata."),
        (json!({"kind": "Secret"}), "kind"),
        (json!({"status": {"ok": true}}), "status"),
        (json!([1]), "not a JSON object"),
    ] {
        set(api, "policies/m", &patching(patch));
        put_widget(api, "default", "w", json!({})).refused(403, &["policy m", field]);
    }

    let on_secrets = |patch| {
        let mut policy = patching(patch);
        policy["match"]["kinds"] = json!(["Secret"]);
        set(api, "policies/m", &policy);
        api.put(
            "namespaces/default/secrets/s/spec",
            &json!({"data": {"key": "value"}}),
        )
    };
    on_secrets(json!({"spec": {"data": {"key": "mine"}}})).refused(403, &["spec.data.key"]);
    let label = json!({"metadata": {"labels": {"team": "x"}}});
    let stored = on_secrets(label.clone()).expect(201);
    assert_eq!(stored["metadata"]["labels"]["team"], "x");
    assert_eq!(on_secrets(label).expect(200), stored);
}

#[test]
fn an_audit_never_mutates() {
    let server = start_unruly();
    let api = &server.api;
    let mut policy = patching(json!({"spec": {"size": 2}}));
    policy["mode"] = "audit".into();
    set(api, "policies/m", &policy);
    assert_eq!(
        put_widget(api, "default", "w", json!({})).expect(201)["spec"]["size"],
        1
    );
    assert_eq!(verdicts(api, "w")[0]["result"], "violated");
}

#[test]
fn a_policy_patches_composed_children_and_a_guard_does_not() {
    let server = start_unruly();
    let api = &server.api;
    define_composite(&server, "Kit", "behave");
    set(
        api,
        "policies/m",
        &patching(json!({"spec": {"note": "set"}})),
    );
    set(
        api,
        "namespaces/default/guards/g",
        &patching(json!({"spec": {"size": 9}})),
    );
    assert_eq!(
        condition(&put_kit(api, "default", &["part"]), "Ready")["status"],
        "True"
    );
    let part = api.get(&format!("{WIDGETS}/part")).expect(200);
    assert_eq!(
        part["spec"],
        json!({"colour": "grey", "note": "set", "size": 1})
    );
    assert_eq!(part["metadata"]["generation"], 1);
    assert_eq!(verdicts(api, "part")[1]["result"], "unapplied");
}

#[test]
fn a_guards_patch_does_not_pass_on_an_administrators_authority() {
    let server = start_unruly();
    let api = &server.api;
    let rules = json!({"rules": [{"expression": "object.spec.size < 5 || user.admin"}]});
    set(api, "policies/small", &on_widgets("cel", rules));
    api.post(WIDGETS, &widget("big", json!({"size": 9})))
        .expect(201);
    set(
        api,
        "namespaces/default/guards/g",
        &patching(json!({"spec": {"size": 9}})),
    );
    put_widget(api, "default", "w", json!({})).refused(403, &["policy small"]);
}
