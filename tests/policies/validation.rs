use super::*;

#[test]
fn a_denial_stores_nothing_and_names_the_policy_and_the_field() {
    let server = start();
    let api = &server.api;
    set(api, "policies/owned", &needs_label("team"));
    api.get("policies/owned?wait=Ready").expect(200);
    let problem = put_widget(api, "default", "a", json!({})).refused(403, &["policy owned"]);
    assert_eq!(problem["errors"][0]["path"], "metadata.labels.team");
    assert_eq!(api.get(&format!("{WIDGETS}/a")).status, 404);
    let events = api.get("events?resource=widgets.example.com").expect(200);
    assert_eq!(events["items"], json!([]));

    put_widget(api, "default", "a", json!({"team": "x"})).expect(201);
    assert_eq!(verdicts(api, "a")[0]["result"], "passed");
}

#[test]
fn a_policy_matches_by_kind_namespace_and_old_or_new_labels() {
    let server = start();
    let api = &server.api;
    api.create_namespace("other");
    let mut policy = needs_label("team");
    policy["match"]["namespaces"] = json!(["default"]);
    policy["match"]["labelSelector"] = "tier in (web".into();
    api.put("policies/web/spec", &policy)
        .refused(422, &["spec.match.labelSelector"]);
    policy["match"]["labelSelector"] = "tier=web".into();
    set(api, "policies/web", &policy);

    let web = json!({"tier": "web"});
    put_widget(api, "other", "a", web.clone()).expect(201);
    put_widget(api, "default", "b", json!({"tier": "db"})).expect(201);
    let secret = json!({"metadata": {"name": "s", "labels": web}});
    api.post("namespaces/default/secrets", &secret).expect(201);
    put_widget(api, "default", "b", web).refused(403, &["policy web"]);
    put_widget(api, "default", "c", json!({"tier": "web", "team": "x"})).expect(201);
    put_widget(api, "default", "c", json!({})).refused(403, &["policy web"]);
}

#[test]
fn an_audit_warns_the_writer_and_puts_only_paths_in_the_event() {
    let server = start();
    let api = &server.api;
    let rule = json!({"expression": "object.spec.size > 1", "message": "tiny\r\nX: y", "path": "spec.size"});
    let mut policy = on_widgets("cel", json!({"rules": [rule]}));
    policy["mode"] = "audit".into();
    set(api, "policies/big", &policy);

    let answer = put_widget(api, "default", "a", json!({}));
    answer.expect(201);
    let warning = r#"299 - "breaks policy big (audit): spec.size: tiny??X: y""#;
    assert_eq!(answer.headers["warning"], warning);
    let verdict = &verdicts(api, "a")[0];
    assert_eq!(verdict["result"], "violated");
    assert_eq!(verdict["paths"], json!(["spec.size"]));
    assert!(!verdict.to_string().contains("tiny"));

    let file = server
        .home
        .file("b.json", widget("b", json!({"size": 0})).to_string());
    let applied = server.home.run(&["apply", "-f", &file]);
    assert!(
        applied.stderr.contains("warning: breaks policy big"),
        "{applied:?}"
    );
}

#[test]
fn a_denied_child_shows_on_its_parent_until_the_policy_goes() {
    let server = start();
    let api = &server.api;
    define_composite(&server, "Kit", "behave");
    api.create_namespace("shop");
    for (namespace, policy, name) in [
        ("default", "policies/owned", "policy owned"),
        ("shop", "namespaces/shop/guards/owned", "policy guard/owned"),
    ] {
        set(api, policy, &needs_label("team"));
        let kit = put_kit(api, namespace, &["part"]);
        let synced = condition(&kit, "Synced");
        assert_eq!(synced["status"], "False");
        let message = synced["message"].as_str().unwrap();
        assert!(
            message.contains(name) && message.contains("metadata.labels.team"),
            "{message}"
        );
        let part = format!("namespaces/{namespace}/widgets.example.com/part");
        assert_eq!(api.get(&part).status, 404);

        api.delete(policy).expect(200);
        until("the parent is synced", || {
            let kit = api.get(&format!("namespaces/{namespace}/kits.example.com/kit"));
            condition(&kit.expect(200), "Synced")["status"] == "True"
        });
        api.get(&part).expect(200);
    }
}
