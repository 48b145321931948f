//! The examples, through the command line.

use super::*;

#[test]
fn the_agent_does_anything_in_preview_and_needs_a_person_to_delete_in_production() {
    let server = serve();
    let (home, example) = (
        &server.home,
        include_str!("../../examples/approvals/agent.yaml"),
    );
    home.run(&["apply", "-f", &home.file("agent.yaml", example)])
        .succeeds();
    let [agent, alice] = [("preview", "agent"), ("production", "alice")].map(|(place, name)| {
        let made = home.run(&[
            "token", "create", "-n", place, "--role", "admin", "--name", name,
        ]);
        server.api.with_token(made.succeeds().trim())
    });
    let file = home.file("a.json", widget("a", json!({})).to_string());
    let cli = |api: &Api, args: &[&str], namespace: &str| {
        run_as(&server, api, &[args, &["-n", namespace]].concat())
    };
    for namespace in ["preview", "production"] {
        cli(&agent, &["apply", "-f", &file], namespace).succeeds();
    }
    let delete = ["delete", "widget", "a"];
    cli(&agent, &delete, "preview").succeeds();
    let hold = || {
        let said = [
            "held for approval",
            "needs a person",
            "setpoint approve approval-",
        ];
        cli(&agent, &delete, "production").fails_with(&said);
        let all = alice.get("namespaces/production/approvals").expect(200);
        let mut all = all["items"].as_array().unwrap().iter();
        name_of(all.find(|it| it["status"]["phase"] == "Pending").unwrap()).to_owned()
    };
    let first = hold();
    cli(&agent, &["approve", &first], "production").fails_with(&["their own"]);
    let minting = ["token", "create", "--role", "developer"];
    cli(&agent, &minting, "production").fails_with(&["may not create tokens"]);
    cli(&alice, &["reject", &first, "-m", "not yet"], "production").succeeds();

    let second = hold();
    let shown = cli(&alice, &["approve", &second, "--dry-run"], "production").succeeds();
    assert!(shown.contains("- delete Widget production/a"), "{shown}");
    let kept = "namespaces/production/widgets.example.com/a";
    alice.get(kept).expect(200);
    cli(&alice, &["approve", &second], "production").succeeds();
    alice.get(kept).expect(404);
}

#[test]
fn a_customer_is_onboarded() {
    let (server, billing) = (Server::start(), Peer::start());
    let (home, admin) = (&server.home, &server.api);
    let example = include_str!("../../examples/workflows/onboard.yaml")
        .replace("https://billing.example.com", &billing.url);
    home.run(&["apply", "-f", &home.file("onboard.yaml", example)])
        .succeeds();
    let body = json!({"id": 7, "apiKey": "key-from-billing"}).to_string();
    billing.reply("/accounts/acme", Reply { body, ..201.into() });
    let sales = home.run(&["token", "create", "--role", "admin", "--name", "sales"]);
    let sales = admin.with_token(sales.succeeds().trim());
    let onboard = |more: &[&str]| {
        let args = ["run", "onboard", "customer=acme", "email=ops@acme.example"];
        run_as(&server, &sales, &[&args, more].concat())
    };
    onboard(&["plan=gold"]).fails_with(&["spec.input.plan", r#"one of "free", "team""#]);
    onboard(&[]).fails_with(&["step \"account\"", "is not granted"]);
    grant(admin, &billing.url);
    let plan = onboard(&["plan=team", "--dry-run"]).succeeds();
    for line in [
        "3. account (http): PUT http://",
        "+ create Namespace acme",
        "+ create Guard acme/plan",
    ] {
        assert!(plan.contains(line), "{plan}");
    }
    assert!(names(&admin.get(RUNS).expect(200)).is_empty());

    let start = [
        "plan=team",
        "--idempotency-key",
        "acme",
        "--wait=false",
        "-o",
        "json",
    ];
    let run: Value = onboard(&start).succeeds().parse().unwrap();
    let question = awaited(admin, &run, 0);
    assert_eq!(
        question["spec"]["summary"],
        "Onboard acme on the team plan?"
    );
    approve(&sales, &question).expect(403);
    admin.get("namespaces/acme").expect(404);
    home.run(&["approve", name_of(&question)]).succeeds();
    let said = onboard(&start[..3]).succeeds();
    assert_eq!(said.trim(), format!("run/{} Succeeded", name_of(&run)));

    let [request] = &billing.received("/accounts/acme")[..] else {
        panic!("not one request");
    };
    assert_eq!(
        request.headers["authorization"],
        "Bearer replace-with-your-token"
    );
    let steps = ends(admin, &run, "Succeeded")["status"]["steps"].take();
    assert_eq!(steps[0]["output"]["approvedBy"], "token:admin");
    assert_eq!(
        steps[2]["output"]["body"],
        json!({"id": 7, "apiKey": "********"})
    );
    let key = json!({"spec": {"data": {"key": "key-from-billing"}}});
    let same = admin.put("namespaces/acme/secrets/billing", &key);
    assert_eq!(same.headers["setpoint-result"], "unchanged");
    assert_not_stored(&server, "key-from-billing");
}
