use super::*;

/// Each change as `action kind name`, sorted.
pub fn changes(plan: &Value) -> Vec<String> {
    let line = |change: &Value| {
        ["action", "kind", "name"]
            .map(|field| change[field].as_str().unwrap())
            .join(" ")
    };
    let mut lines: Vec<_> = plan["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect();
    lines.sort();
    lines
}

fn change<'a>(plan: &'a Value, name: &str) -> &'a Value {
    plan["changes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|change| change["name"] == name)
        .unwrap()
}

fn sized(name: &str, size: u32) -> Value {
    child("Widget", name, json!({"size": size}))
}

#[test]
fn a_plan_lists_every_create_update_and_delete_down_the_tree_and_stores_nothing() {
    let server = start();
    let api = &server.api;
    let inner = |children| child("Stack", "inner", json!({"children": children}));
    api.stack(
        "s",
        json!({"children": [sized("same", 1), sized("gone", 1), inner(json!([sized("deep", 1)]))]}),
    );
    let head = api.head();
    let next =
        json!({"children": [sized("same", 1), sized("new", 1), inner(json!([sized("deep", 2)]))]});
    let plan = api
        .put(&format!("{STACKS}/s/spec?dryRun=true"), &next)
        .expect(200);
    assert_eq!(
        changes(&plan),
        [
            "create Widget new",
            "delete Widget gone",
            "update Stack inner",
            "update Stack s",
            "update Widget deep"
        ]
    );
    assert_eq!(
        change(&plan, "deep")["diff"],
        json!([{"path": "spec.size", "old": 1, "new": 2}])
    );

    let removal = api.delete(&format!("{STACKS}/s?dryRun=true")).expect(200);
    assert_eq!(
        changes(&removal),
        [
            "delete Stack inner",
            "delete Stack s",
            "delete Widget deep",
            "delete Widget gone",
            "delete Widget same"
        ]
    );
    assert_eq!(api.head(), head);

    api.post(
        &format!("plans/{}/apply", plan["id"].as_str().unwrap()),
        &json!({}),
    )
    .expect(200);
    api.settled(&format!("{STACKS}/s"));
    assert_eq!(
        names(&api.get(WIDGETS).expect(200)),
        ["deep", "new", "same"]
    );
    assert!(
        changes(
            &api.put(&format!("{STACKS}/s/spec?dryRun=true"), &next)
                .expect(200)
        )
        .is_empty()
    );
}

#[test]
fn a_plan_is_refused_once_what_it_read_has_changed() {
    let server = start();
    let api = &server.api;
    api.post(WIDGETS, &widget("source", json!({"note": "one"})))
        .expect(201);
    let spec = json!({"children": [with(sized("copy", 1), json!({"noteFrom": "source"}))]});
    let plan = || {
        api.put(&format!("{STACKS}/s/spec?dryRun=true"), &spec)
            .expect(200)["id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let first = plan();
    api.post(WIDGETS, &widget("unrelated", json!({})))
        .expect(201);
    assert_eq!(plan(), first);

    api.patch(&format!("{WIDGETS}/source"), &json!({"spec": {"size": 7}}))
        .expect(200);
    api.post(&format!("plans/{first}/apply"), &json!({}))
        .refused(409, &["outdated"]);
    api.put(&format!("{STACKS}/s/spec?plan={}", plan()), &json!({}))
        .refused(409, &["outdated"]);
    assert!(!api.exists(STACKS, "s"));
    let made = api
        .put(
            &format!("{STACKS}/s/spec?plan={}&wait=Ready", plan()),
            &spec,
        )
        .expect(201);
    assert_ne!(made["metadata"]["uid"], "known-after-apply");
    says(&made, "Ready", "True", &[]);

    let edit = api
        .patch(
            &format!("{WIDGETS}/source?dryRun=true"),
            &json!({"spec": {"note": "two"}}),
        )
        .expect(200);
    assert_eq!(
        changes(&edit),
        ["update Widget copy", "update Widget source"]
    );
}

#[test]
fn a_plan_of_a_new_composition_or_function_shows_every_composite_that_would_change() {
    let server = start();
    let api = &server.api;
    for (name, policy) in [("a", "Automatic"), ("b", "Automatic"), ("pinned", "Manual")] {
        api.stack(
            name,
            json!({"children": [sized(name, 1)], "compositionUpdatePolicy": policy}),
        );
    }
    let file = server.home.file(
        "next.json",
        composition("stack", "Stack", json!({"note": "new"})).to_string(),
    );
    let plan: Value = server
        .home
        .run(&["plan", "-f", &file, "-o", "json"])
        .succeeds()
        .parse()
        .unwrap();
    assert_eq!(
        changes(&plan),
        [
            "update Composition stack",
            "update Widget a",
            "update Widget b"
        ]
    );
    assert!(
        server
            .home
            .run(&["plan", "-f", &file])
            .succeeds()
            .contains(r#"+ spec.note: "new""#)
    );

    let other = api.get("plugins/function-auto-ready").expect(200)["spec"].clone();
    let upgrade = api
        .put("plugins/scripted/spec?dryRun=true", &other)
        .expect(200);
    assert_eq!(
        changes(&upgrade),
        [
            "delete Widget a",
            "delete Widget b",
            "update Plugin scripted"
        ]
    );

    server
        .home
        .run(&["apply", "--plan", plan["id"].as_str().unwrap()])
        .succeeds();
    until("it is carried out", || {
        api.get(&format!("{WIDGETS}/b")).expect(200)["spec"]["note"] == "new"
    });
}

#[test]
fn later_documents_of_a_plan_see_earlier_ones_and_unknown_values_are_marked() {
    let server = start();
    let api = &server.api;
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let shed = json!({"apiVersion": "example.com/v1", "kind": "Shed", "metadata": {"name": "s"}, "spec": {"children": [sized("w", 1)]}});
    let items = json!([
        definition("Shed", open),
        composition("shed", "Shed", json!({"note": "of UID"})),
        shed
    ]);
    let head = api.head();
    let plan = api.post("plans", &json!({"items": items})).expect(200);
    assert_eq!(
        changes(&plan),
        [
            "create Composition shed",
            "create Definition sheds.example.com",
            "create Shed s",
            "create Widget w"
        ]
    );
    let mut fields = change(&plan, "w")["diff"].as_array().unwrap().iter();
    assert_eq!(
        fields.find(|field| field["path"] == "spec.note").unwrap()["unknown"],
        true
    );

    let mut broken = items.clone();
    broken
        .as_array_mut()
        .unwrap()
        .push(widget("bad", json!({"size": -1})));
    api.post("plans?apply=true", &json!({"items": broken}))
        .refused(422, &["bad", "spec.size"]);
    assert_eq!(api.head(), head);
    api.post("plans?apply=true", &json!({"items": items}))
        .expect(200);
    let made = api
        .get("namespaces/default/sheds.example.com/s?wait=Ready")
        .expect(200);
    assert_eq!(
        api.get(&format!("{WIDGETS}/w")).expect(200)["spec"]["note"],
        format!("of {}", made["metadata"]["uid"].as_str().unwrap())
    );
}

#[test]
fn a_plan_has_the_verdicts_on_children_and_no_secret_and_nothing_of_other_tenants() {
    let server = start();
    let api = &server.api;
    let labels = json!({"pluginRef": {"name": "required-labels"}, "match": {"kinds": ["Widget"]}, "settings": {"labels": ["team"]}});
    api.put("policies/teams/spec", &labels).expect(201);
    let path = format!("{STACKS}/s/spec?dryRun=true");
    let denied = api
        .put(&path, &json!({"children": [sized("w", 1)]}))
        .expect(200);
    assert_eq!(
        (
            &denied["verdicts"][0]["policy"],
            &denied["verdicts"][0]["result"]
        ),
        (&json!("teams"), &json!("denied"))
    );
    let labelled = with(
        sized("w", 1),
        json!({"object": {"metadata": {"labels": {"team": "a"}}}}),
    );
    assert_eq!(
        api.put(&path, &json!({"children": [labelled]})).expect(200)["verdicts"][0]["result"],
        "passed"
    );
    api.post(&format!("{WIDGETS}?dryRun=true"), &widget("w", json!({})))
        .refused(403, &["teams"]);

    api.put(
        "namespaces/default/secrets/db/spec",
        &json!({"data": {"url": "first-value"}}),
    )
    .expect(201);
    let plan = api.put(
        "namespaces/default/secrets/db/spec?dryRun=true",
        &json!({"data": {"url": "second-value"}}),
    );
    assert!(
        plan.text.contains("spec.data.url") && !plan.text.contains("-value"),
        "{}",
        plan.text
    );

    api.create_namespace("other");
    let (stranger, id) = (
        api.tenant("other", "admin"),
        plan.expect(200)["id"].as_str().unwrap().to_owned(),
    );
    stranger.put(&path, &json!({})).refused(403, &[]);
    stranger.get(&format!("plans/{id}")).refused(403, &[]);
    stranger
        .post(&format!("plans/{id}/apply"), &json!({}))
        .refused(403, &[]);
}

#[test]
fn a_plan_of_a_service_shows_its_deploy_and_starts_nothing() {
    let server = Server::start();
    let spec = json!({"source": {"git": {"url": "https://example.invalid/shop.git", "commit": "0".repeat(40)}}});
    let plan = server
        .api
        .put("namespaces/default/services/shop/spec?dryRun=true", &spec)
        .expect(200);
    for expected in [
        "create Service shop",
        "create Deploy shop-1",
        "create Build shop-1",
    ] {
        assert!(changes(&plan).contains(&expected.into()), "{plan:#}");
    }
    assert_eq!(plan["problems"], json!([]));
    assert!(
        !server
            .home
            .data_dir
            .join("machine/checkouts/default")
            .exists()
    );
}

#[test]
fn applying_with_an_idempotency_key_happens_once() {
    let server = Server::start();
    let api = &server.api;
    api.define_widgets();
    let generated = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"generateName": "w-"}});
    let send = |path: &str, key, body: &Value| {
        Answer::from(
            api.request(reqwest::Method::POST, path)
                .header("Idempotency-Key", key)
                .json(body),
        )
    };
    let batch = json!({"items": [generated, generated]});
    assert_eq!(
        send("plans?apply=true", "a", &batch).expect(200),
        send("plans?apply=true", "a", &batch).expect(200)
    );
    send("plans?apply=true", "a", &json!({"items": [generated]}))
        .refused(422, &["different request"]);
    let plan = api
        .post(&format!("{WIDGETS}?dryRun=true"), &generated)
        .expect(200);
    let path = format!("{WIDGETS}?plan={}", plan["id"].as_str().unwrap());
    assert_eq!(
        send(&path, "b", &generated).expect(201),
        send(&path, "b", &generated).expect(201)
    );
    assert_eq!(names(&api.get(WIDGETS).expect(200)).len(), 3);
}
