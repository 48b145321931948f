//! A held write is made only when it is approved, and only as it was planned.

use reqwest::Method;

use super::*;

const SECRET: &str = "namespaces/default/secrets/db";

fn at(name: &str) -> String {
    format!("{WIDGETS}/{name}")
}

fn resize(api: &Api, name: &str, size: u32) -> Answer {
    api.put(&at(name), &widget(name, json!({"size": size})))
}

#[test]
fn a_held_write_is_made_once_approved_while_its_plan_holds() {
    let mut server = serve();
    let admin = server.api.clone();
    let [agent, person] = ["agent", "person"].map(|name| mint(&admin, name, "developer"));
    let rule = "user.admin || (object.kind == 'Widget' && object.spec.size < 10)";
    let matching = json!({"kinds": ["Widget", "Secret"]});
    set(
        &admin,
        "policies/large",
        &holding(matching.clone(), rule, json!({})),
    );
    resize(&agent, "a", 1).expect(201);

    let plan = agent.put(
        &format!("{}?dryRun=true", at("a")),
        &widget("a", json!({"size": 20})),
    );
    let plan = plan.expect(200);
    assert_eq!(plan["verdicts"][0]["result"], "needsApproval");
    let answer = resize(&agent, "a", 20);
    let held = answer.expect(202);
    assert_eq!(answer.headers["setpoint-result"], "held");
    assert_eq!(
        answer.headers["location"],
        format!("/api/v1/{}", path_of(&held))
    );
    assert_eq!(held["spec"]["plan"], plan);
    assert_eq!(held["spec"]["summary"], "update Widget a");
    assert_eq!(agent.get(&at("a")).expect(200)["spec"]["size"], 1);
    // The same again, also by its plan's id, is the same Approval.
    assert_eq!(
        name_of(&resize(&agent, "a", 20).expect(202)),
        name_of(&held)
    );
    let by_id = format!("plans/{}/apply", plan["id"].as_str().unwrap());
    assert_eq!(
        name_of(&agent.post(&by_id, &json!({})).expect(202)),
        name_of(&held)
    );
    let overtaken = resize(&agent, "a", 30).expect(202);
    let secret = json!({"spec": {"data": {"password": "hunter2-in-clear"}}});
    let secret = agent.put(SECRET, &secret).expect(202);

    server.crash_and_restart();
    let approved = tell(&person, &held, "approve", json!({"comment": "fine"})).expect(200);
    assert_eq!(approved["status"]["decidedBy"], "token:default/person");
    assert_eq!(condition(&approved, "Ready")["status"], "True");
    assert_eq!(agent.get(&at("a")).expect(200)["spec"]["size"], 20);
    let events = admin.get("events?namespace=default").expect(200);
    let [.., written, decided] = &events["items"].as_array().unwrap()[..] else {
        panic!("{events}");
    };
    assert_eq!(written["user"], "token:default/agent");
    assert_eq!(written["policies"][0]["result"], "needsApproval");
    assert_eq!(decided["action"], "approved");
    assert_eq!(decided["user"], "token:default/person");
    approve(&person, &held).refused(409, &["was approved by"]);

    approve(&person, &overtaken).refused(409, &["outdated"]);
    ends(&agent, &overtaken, "Outdated");
    assert_eq!(agent.get(&at("a")).expect(200)["spec"]["size"], 20);

    approve(&person, &secret).expect(200);
    let same = json!({"spec": {"data": {"password": "hunter2-in-clear"}}});
    assert_eq!(
        agent.put(SECRET, &same).headers["setpoint-result"],
        "unchanged"
    );
    assert_not_stored(&server, "hunter2-in-clear");

    // With a key, a repeat gets the Approval until it is approved, and then the write's own answer.
    let create = || -> Answer {
        let body = json!({"metadata": {"generateName": "w-"}, "spec": {"size": 50}});
        let request = agent.request(Method::POST, WIDGETS);
        request.header("idempotency-key", "k").json(&body).into()
    };
    let keyed = create().expect(202);
    assert_eq!(name_of(&create().expect(202)), name_of(&keyed));
    let results = approve(&person, &keyed).expect(200)["status"]["results"].take();
    assert_eq!(results[0]["name"], name_of(&create().expect(201)));

    let rejected = resize(&agent, "b", 40).expect(202);
    tell(
        &person,
        &rejected,
        "reject",
        json!({"comment": "too large"}),
    )
    .expect(200);
    approve(&person, &rejected).refused(409, &["was rejected by", "too large"]);
    let orphaned = resize(&agent, "b", 41).expect(202);
    admin.delete("namespaces/default/tokens/agent").expect(200);
    approve(&person, &orphaned).refused(409, &["can no longer act"]);

    let brief = json!({"expiresAfterSeconds": 1});
    set(&admin, "policies/large", &holding(matching, rule, brief));
    let late = resize(&person, "b", 42).expect(202);
    ends(&person, &late, "Expired");
    approve(&admin, &late).refused(409, &["expired"]);
    admin.get(&at("b")).expect(404);
}

#[test]
fn there_is_no_way_round_a_hold() {
    let server = serve();
    let admin = &server.api;
    let [agent, person] = ["agent", "person"].map(|name| mint(admin, name, "admin"));
    let guard = "namespaces/default/guards/careful";
    let matching = json!({"kinds": ["Widget"], "operations": ["update", "delete"]});
    let rule = "has(object.spec.note) && (!has(object.spec.replicas) || object.spec.replicas < 3)";
    let owned = |name: &str, owner: &str| {
        let mut object = widget(name, json!({}));
        object["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "setpoint/v1", "kind": "Secret", "name": owner}]);
        object
    };
    agent.put(SECRET, &json!({})).expect(201);
    agent.put(&at("child"), &owned("child", "db")).expect(201);
    agent.put(&at("a"), &widget("a", json!({}))).expect(201);
    let free = widget("free", json!({"note": "", "replicas": 1}));
    agent.put(&at("free"), &free).expect(201);

    // A Guard says whose approval it takes, or it cannot hold.
    set(
        &person,
        guard,
        &holding(matching.clone(), rule, Value::Null),
    );
    agent.delete(&at("a")).refused(403, &["no spec.approval"]);
    set(&person, guard, &holding(matching, rule, json!({})));
    let held = agent.delete(&at("a")).expect(202);

    let of_parent = agent.delete(SECRET).expect(202);
    assert_eq!(
        of_parent["spec"]["reasons"][0]["subject"],
        "Widget \"child\""
    );
    let batch =
        json!({"delete": [{"apiVersion": "example.com/v1", "kind": "Widget", "name": "a"}]});
    agent.post("plans?apply=true", &batch).expect(202);
    let scale = json!({"spec": {"replicas": 5}});
    agent
        .put(&format!("{}/scale", at("free")), &scale)
        .expect(202);
    let unguarding = agent.delete(guard).expect(202);
    agent
        .patch(guard, &json!({"spec": {"mode": "audit"}}))
        .expect(202);

    let forged = json!({"status": {"phase": "Approved"}});
    for api in [&agent, admin] {
        api.patch(&path_of(&held), &forged)
            .refused(403, &["cannot be written"]);
        api.put(&format!("{}/status", path_of(&held)), &forged)
            .expect(403);
        api.post("namespaces/default/approvals", &held).expect(403);
        api.delete(&path_of(&held))
            .refused(409, &["reject it first"]);
    }

    // A Run's step is held like its caller, and the hold goes when the Run does.
    let step = json!({"name": "grow", "action": "apply", "settings": {"object": widget("a", json!({"size": 7}))}});
    put_template(&agent, "grow", json!({"steps": [step]})).expect(201);
    let cancelled = agent.post(RUNS, &run_of("grow", json!({}))).expect(201);
    let withdrawn = awaited(&agent, &cancelled, 0);
    tell(&agent, &cancelled, "cancel", json!({})).expect(200);
    ends(&agent, &cancelled, "Cancelled");
    approve(&person, &withdrawn).refused(409, &["withdrawn"]);
    let run = agent.post(RUNS, &run_of("grow", json!({}))).expect(201);
    let of_step = awaited(&agent, &run, 0);
    approve(&agent, &of_step).expect(403);
    assert!(agent.get(&at("a")).expect(200)["spec"]["size"].is_null());
    approve(&person, &of_step).expect(200);
    ends(&agent, &run, "Succeeded");
    assert_eq!(agent.get(&at("a")).expect(200)["spec"]["size"], 7);

    approve(&person, &of_parent).expect(200);
    until("the child is gone", || {
        agent.get(&at("child")).status == 404
    });
    approve(&person, &unguarding).expect(200);
    agent.get(guard).expect(404);

    // Giving an object an owner is as good as deleting it, and so is deleting its namespace.
    let deletes = json!({"kinds": ["Widget"], "operations": ["delete"]});
    set(
        admin,
        "policies/keep",
        &holding(deletes, "false", json!({})),
    );
    agent
        .put("namespaces/default/secrets/other", &json!({}))
        .expect(201);
    agent.put(&at("a"), &owned("a", "other")).expect(202);
    admin.create_namespace("shop");
    let kept = "namespaces/shop/widgets.example.com/a";
    admin.put(kept, &widget("a", json!({}))).expect(201);
    let token = json!({"metadata": {"name": "second"}, "spec": {"role": "admin"}});
    let token = admin.post("globaltokens", &token).expect(201)["token"].take();
    let second = admin.with_token(token.as_str().unwrap());
    let global = second.delete("namespaces/shop").expect(202);
    assert_eq!(global["kind"], "GlobalApproval");
    approve(&person, &global).expect(403);
    admin.get(kept).expect(200);
    server
        .home
        .run(&["approve", name_of(&global), "--global"])
        .succeeds();
    until("the namespace is gone", || {
        admin.get("namespaces/shop").status == 404
    });
}
