use super::*;

fn at_most(limit: usize) -> Value {
    looking_up(json!({"apiVersion": "example.com/v1", "kind": "Widget", "limit": limit}))
}

#[test]
fn concurrent_writes_cannot_both_slip_under_a_count() {
    let server = start_unruly();
    let api = &server.api;
    api.create_namespace("other");
    put_widget(api, "other", "uncounted", json!({})).expect(201);
    set(api, "policies/quota", &at_most(3));
    let mut statuses = std::thread::scope(|scope| {
        let write =
            |n| scope.spawn(move || put_widget(api, "default", &format!("w{n}"), json!({})));
        let writers = Vec::from_iter((0..24).map(write));
        Vec::from_iter(
            writers
                .into_iter()
                .map(|writer| writer.join().unwrap().status),
        )
    });
    statuses.sort();
    assert_eq!(statuses, [&[201; 3][..], &[403; 21]].concat());
    assert_eq!(names(&api.get(WIDGETS).expect(200)).len(), 3);
}

#[test]
fn a_composites_children_count_against_each_other() {
    let server = start_unruly();
    let api = &server.api;
    define_composite(&server, "Kit", "behave");
    set(api, "policies/quota", &at_most(2));
    let kit = put_kit(api, "default", &["a", "b", "c"]);
    assert_eq!(condition(&kit, "Synced")["reason"], "Denied");
    assert_eq!(api.get(WIDGETS).expect(200)["items"], json!([]));
}

#[test]
fn a_lookup_sees_masked_secrets_of_its_own_namespace_and_only_a_policy_sees_global_kinds() {
    let server = start_unruly();
    let api = &server.api;
    api.create_namespace("other");
    set(
        api,
        "namespaces/default/secrets/own",
        &json!({"data": {"key": "hunter2"}}),
    );
    set(
        api,
        "namespaces/other/secrets/foreign",
        &json!({"data": {"key": "hunter2"}}),
    );
    let told = |place: &str, mut lookup: Value| {
        (lookup["apiVersion"], lookup["limit"]) = ("setpoint/v1".into(), 0.into());
        set(api, place, &looking_up(lookup));
        let problem = put_widget(api, "default", "w", json!({})).expect(403);
        api.delete(place).expect(200);
        problem["detail"].as_str().unwrap().to_owned()
    };
    let (policy, guard) = ("policies/p", "namespaces/default/guards/g");
    for place in [policy, guard] {
        let seen = told(place, json!({"kind": "Secret"}));
        assert!(seen.contains(r#""name":"own""#), "{seen}");
        assert!(
            !seen.contains("hunter2") && !seen.contains("foreign"),
            "{seen}"
        );
        let refusal = told(place, json!({"kind": "Secret", "namespace": "other"}));
        assert!(
            refusal.contains("may look in namespace \"default\" only"),
            "{refusal}"
        );
    }
    let global = json!({"kind": "Namespace", "name": "other"});
    assert!(told(policy, global.clone()).contains(r#""name":"other""#));
    assert!(told(guard, global).contains("Namespace is global"));
}
