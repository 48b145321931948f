use super::*;

fn stack_of(name: &str, choice: Value) -> Value {
    with(
        json!({"children": [child("Widget", name, json!({}))]}),
        choice,
    )
}

fn note(api: &Api, name: &str) -> Value {
    api.settled(&format!("{STACKS}/{name}"));
    api.get(&format!("{WIDGETS}/{name}")).expect(200)["spec"]["note"].clone()
}

fn set_note(api: &Api, note: &str) {
    api.put(
        "compositions/stack",
        &composition("stack", "Stack", json!({"note": note})),
    )
    .expect(200);
}

#[test]
fn composites_follow_a_composition_unless_pinned_and_roll_back_with_it() {
    let server = start();
    let api = &server.api;
    set_note(api, "one");
    let first =
        api.stack("auto", stack_of("auto", json!({})))["status"]["compositionRef"]["revision"]
            .clone();
    api.stack(
        "manual",
        stack_of("manual", json!({"compositionUpdatePolicy": "Manual"})),
    );
    set_note(api, "two");
    until("the first follows", || note(api, "auto") == "two");
    assert_eq!(note(api, "manual"), "one");

    let second =
        api.settled(&format!("{STACKS}/auto"))["status"]["compositionRef"]["revision"].clone();
    api.stack(
        "manual",
        stack_of(
            "manual",
            json!({"crossplane": {"compositionRevisionRef": {"name": second}}}),
        ),
    );
    assert_eq!(note(api, "manual"), "two");
    server
        .home
        .run(&["rollback", "composition", "stack"])
        .succeeds();
    until("the first goes back", || note(api, "auto") == "one");
    assert_eq!(
        api.settled(&format!("{STACKS}/auto"))["status"]["compositionRef"]["revision"],
        first
    );
    assert_eq!(note(api, "manual"), "two");
    api.delete(&format!(
        "compositionrevisions/{}",
        second.as_str().unwrap()
    ))
    .refused(403, &["internal"]);
}

#[test]
fn a_newer_function_does_not_change_a_composite_that_is_pinned_to_the_old() {
    let mut server = start();
    let pinned = server.api.stack(
        "manual",
        stack_of("manual", json!({"compositionUpdatePolicy": "Manual"})),
    );
    server.api.stack("auto", stack_of("auto", json!({})));
    // This one composes no children.
    let newer = server.api.get("plugins/function-auto-ready").expect(200)["spec"].clone();
    server.api.put("plugins/scripted/spec", &newer).expect(200);
    until("the one that follows loses its child", || {
        !server.api.exists(WIDGETS, "auto")
    });

    server.crash_and_restart();
    let api = &server.api;
    api.delete(&format!("{WIDGETS}/manual")).expect(200);
    let after = api.settled(&format!("{STACKS}/manual"));
    assert!(api.exists(WIDGETS, "manual"));
    assert_eq!(
        after["status"]["compositionRef"],
        pinned["status"]["compositionRef"]
    );
    assert_eq!(
        api.settled(&format!("{STACKS}/auto"))["status"]["compositionRef"]["functions"]["scripted"],
        newer["digest"]
    );
}

#[test]
fn unused_revisions_past_the_limit_are_removed_and_those_in_use_never() {
    let server = start();
    let api = &server.api;
    let pinned = api.stack(
        "manual",
        stack_of("manual", json!({"compositionUpdatePolicy": "Manual"})),
    );
    (0..25).for_each(|edit| set_note(api, &format!("edit {edit}")));
    let kept = api
        .get("compositionrevisions?labelSelector=crossplane.io/composition-name=stack")
        .expect(200);
    let mut numbers: Vec<_> = kept["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|kept| kept["spec"]["revision"].as_u64().unwrap())
        .collect();
    numbers.sort();
    assert_eq!(numbers, [1].into_iter().chain(17..=26).collect::<Vec<_>>());
    assert!(
        names(&kept).contains(
            &pinned["status"]["compositionRef"]["revision"]
                .as_str()
                .unwrap()
        )
    );
}

#[test]
fn a_composite_chooses_among_compositions_and_stays_where_it_is() {
    let server = start();
    let api = &server.api;
    api.stack("early", stack_of("early", json!({})));
    let gold = with(
        composition("gold", "Stack", json!({"note": "gold"})),
        json!({"metadata": {"labels": {"tier": "gold"}}}),
    );
    api.post("compositions", &gold).expect(201);
    api.stack(
        "named",
        stack_of("named", json!({"compositionRef": {"name": "gold"}})),
    );
    api.stack(
        "selected",
        stack_of(
            "selected",
            json!({"crossplane": {"compositionSelector": {"matchLabels": {"tier": "gold"}}}}),
        ),
    );
    assert_eq!(
        ["early", "named", "selected"].map(|name| note(api, name)),
        [Value::Null, json!("gold"), json!("gold")]
    );
    says(
        &api.stack("lost", json!({"compositionRef": {"name": "silver"}})),
        "Synced",
        "False",
        &["silver"],
    );

    let late = json!({"spec": {"pipeline": [{"step": "one", "functionRef": {"name": "late"}}]}});
    api.post(
        "compositions",
        &with(composition("silver", "Stack", json!({})), late),
    )
    .expect(201);
    let lost = || api.get(&format!("{STACKS}/lost")).expect(200);
    until("the missing function is named", || {
        condition(&lost(), "Synced").to_string().contains("late")
    });
    install(&server, "late", &setpoint_test_plugins::scripted_function());
    until("it runs", || {
        condition(&lost(), "Ready")["status"] == "True"
    });
}
