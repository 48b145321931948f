//! What is checked before a Run, and what its record says afterwards.

use super::*;

fn http(name: &str, settings: Value) -> Value {
    json!({"name": name, "action": "http", "settings": settings})
}

fn apply(name: &str, object: Value) -> Value {
    json!({"name": name, "action": "apply", "settings": {"object": object}})
}

#[test]
fn nothing_happens_unless_every_step_can() {
    let (server, peer) = (serve(), Peer::start());
    let admin = &server.api;
    let developer = mint(admin, "dev", "developer");
    grant(admin, &peer.url);
    let first = http(
        "first",
        json!({"url": peer.reply("/first", 200), "body": {}}),
    );
    let input =
        json!({"type": "object", "properties": {"size": {"type": "integer", "default": 1}}});
    let with = |step: Value| json!({"input": input, "steps": [first, step]});

    for (step, path, words) in [
        (
            json!({"name": "b", "action": "htp"}),
            "action",
            "did you mean",
        ),
        (
            json!({"name": "b", "action": "cel"}),
            "action",
            "is a policy",
        ),
        (first.clone(), "name", "earlier step"),
        (
            http("b", json!({"url": peer.url, "metod": "${{ input.size }}"})),
            "settings.metod",
            "method",
        ),
        (
            http("b", json!({"url": "${{ input.sise }}"})),
            "settings.url",
            "did you mean",
        ),
        (
            http("b", json!({"url": "${{ steps.b.url }}"})),
            "settings.url",
            "no earlier step",
        ),
        (
            http("b", json!({"url": "${{ 1 + }}"})),
            "settings.url",
            "1 +",
        ),
    ] {
        let problem = put_template(admin, "bad", with(step)).refused(422, &[words]);
        assert_eq!(
            problem["errors"][0]["path"],
            format!("spec.steps[1].{path}")
        );
    }

    let rule =
        json!({"expression": "object.spec.size < 5", "message": "too large", "path": "spec.size"});
    let policy = json!({"pluginRef": {"name": "cel"}, "match": {"kinds": ["Widget"]}, "settings": {"rules": [rule]}});
    set(admin, "policies/small", &policy);
    let sized = apply("b", widget("w", json!({"size": "${{ input.size }}"})));
    let namespace =
        json!({"apiVersion": "setpoint/v1", "kind": "Namespace", "metadata": {"name": "mine"}});
    let absent =
        json!({"url": peer.url, "secretHeaders": {"x-key": {"name": "absent", "key": "k"}}});
    let wait =
        json!({"name": "b", "action": "wait", "settings": {"kind": "Service", "name": "typo"}});
    let mut nested = run_of("t", json!({}));
    (nested["apiVersion"], nested["kind"]) = (json!("setpoint/v1"), json!("Run"));
    for (step, input, status, words) in [
        (sized.clone(), json!({"size": "x"}), 422, "spec.input.size"),
        (sized.clone(), json!({"other": 1}), 422, "unknown field"),
        (sized.clone(), json!({"size": -1}), 422, "spec.size"),
        (sized, json!({"size": 9}), 403, "policy small"),
        (
            apply("b", namespace),
            json!({}),
            403,
            "may not update namespaces",
        ),
        (apply("b", nested), json!({}), 403, "another Run"),
        (
            http("b", absent),
            json!({}),
            422,
            "Secret \"absent\" does not exist",
        ),
        (wait, json!({}), 422, "\"typo\" does not exist"),
    ] {
        set(admin, "namespaces/default/templates/t", &with(step));
        for query in ["", "?dryRun=true"] {
            let run = run_of("t", input.clone());
            developer
                .post(&format!("{RUNS}{query}"), &run)
                .refused(status, &[words]);
        }
    }
    assert!(peer.received("/first").is_empty());
    assert!(names(&admin.get(RUNS).expect(200)).is_empty());

    // What depends on an earlier output is judged when it is known.
    let later = apply(
        "b",
        widget("w", json!({"size": "${{ steps.first.status }}"})),
    );
    set(admin, "namespaces/default/templates/t", &with(later));
    let run = developer.post(RUNS, &run_of("t", json!({}))).expect(201);
    let message = ends(admin, &run, "Failed")["status"]["steps"][1]["message"].take();
    assert!(message.as_str().unwrap().contains("too large"), "{message}");
}

#[test]
fn a_run_keeps_to_what_it_pinned_and_its_record_has_no_secret() {
    let (server, peer) = (serve(), Peer::start());
    let admin = &server.api;
    let [caller, other] = ["caller", "other"].map(|name| mint(admin, name, "developer"));
    grant(admin, &peer.url);
    let secret = json!({"spec": {"data": {"key": "stored \"secret\""}}});
    admin
        .put("namespaces/default/secrets/api", &secret)
        .expect(201);
    let text = "a/../b?c=d&e \"q\" ${{ run.uid }}";
    let path = "/users/a%2F..%2Fb%3Fc%3Dd%26e%20%22q%22%20%24%7B%7B%20run.uid%20%7D%7D";
    let body =
        json!({"id": 41, "key": "fresh-key", "echo": "pass-word stored \"secret\""}).to_string();
    peer.reply(path, Reply { body, ..200.into() });
    let mut create = http(
        "create",
        json!({
            "url": format!("{}/users/${{{{ input.text }}}}", peer.url),
            "headers": {"x-text": "${{ input.text }}"},
            "body": {"note": "<${{ input.text }}>", "password": "${{ input.password }}"},
            "secretFields": {"/key": {"name": "api", "key": "key"}},
        }),
    );
    create["secretOutputs"] = json!(["body.key"]);
    let gate = json!({"name": "gate", "action": "approval", "settings": {"message": "go with ${{ input.password }}?"}});
    let mut note = widget("", json!({"size": "${{ steps.create.body.id + 1 }}"}));
    note["metadata"] = json!({"generateName": "note-"});
    let rotate = json!({"url": peer.reply("/rotate", 200), "body": "${{ steps.create.body.key }}"});
    let fields =
        json!({"text": {"type": "string"}, "password": {"type": "string", "writeOnly": true}});
    let steps = [gate, create, apply("note", note), http("rotate", rotate)];
    let template = json!({"input": {"type": "object", "properties": fields}, "steps": steps});
    put_template(admin, "t", template.clone()).expect(201);

    let input = json!({"text": text, "password": "pass-word"});
    let start = || caller.post(RUNS, &run_of("t", input.clone())).expect(201);
    let (run, rejected, revoked) = (start(), start(), start());
    assert_eq!(run["spec"]["input"]["password"], "********");
    let mut changed = template;
    changed["steps"] = json!([http("other", json!({"url": peer.url}))]);
    put_template(admin, "t", changed).expect(200);
    caller
        .patch(&path_of(&run), &json!({"spec": {"input": {"text": "x"}}}))
        .refused(422, &["cannot be changed"]);
    let forged = admin.patch(&path_of(&run), &json!({"status": {"phase": "Succeeded"}}));
    assert_eq!(forged.headers["setpoint-result"], "unchanged");
    admin
        .delete(&path_of(&run))
        .refused(409, &["cancel it first"]);

    approve(&other, &awaited(admin, &run, 0)).expect(200);
    let record = ends(admin, &run, "Succeeded")["status"].take();
    let request = peer.received(path).pop().unwrap();
    assert_eq!(request.headers["x-text"], text);
    assert_eq!(
        record["steps"][1]["idempotencyKey"],
        request.headers["idempotency-key"]
    );
    assert_eq!(
        request.body.parse::<Value>().unwrap(),
        json!({"note": format!("<{text}>"), "password": "pass-word", "key": "stored \"secret\""})
    );
    assert_eq!(peer.received("/rotate")[0].body, "\"fresh-key\"");
    assert_eq!(
        record["steps"][1]["output"]["body"],
        json!({"id": 41, "key": "********", "echo": "******** ********"})
    );
    let note = record["steps"][2]["output"]["name"].as_str().unwrap();
    assert_eq!(
        admin.get(&format!("{WIDGETS}/{note}")).expect(200)["spec"]["size"],
        42
    );
    assert_eq!(record["template"]["generation"], 1);
    for secret in ["pass-word", "fresh-key"] {
        assert_not_stored(&server, secret);
    }
    caller.delete(&path_of(&run)).expect(403);
    tell(&caller, &run, "cancel", json!({})).refused(409, &["has ended"]);

    tell(&other, &awaited(admin, &rejected, 0), "reject", json!({})).expect(200);
    assert_eq!(
        ends(admin, &rejected, "Failed")["status"]["steps"][1]["phase"],
        "Skipped"
    );
    let question = awaited(admin, &revoked, 0);
    admin.delete("namespaces/default/tokens/caller").expect(200);
    approve(&other, &question).expect(200);
    let record = ends(admin, &revoked, "Failed");
    assert!(record.to_string().contains("can no longer act"), "{record}");
    assert_eq!(peer.received(path).len(), 1);
}

#[test]
fn a_step_is_tried_again_only_if_that_is_safe_and_else_it_asks() {
    let (server, peer) = (serve(), Peer::start());
    let (home, admin) = (&server.home, &server.api);
    grant(admin, &peer.url);
    let start = |path: &str, status: u16, idempotent: bool| {
        let settings =
            json!({"url": peer.reply(path, status), "body": {}, "idempotent": idempotent});
        let mut step = http("a", settings);
        step["retries"] = 1.into();
        let next = apply("b", widget("w", json!({"size": "${{ steps.a.status }}"})));
        put_template(admin, &path[1..], json!({"steps": [step, next]})).expect(201);
        let waiting = format!("{RUNS}?wait=Ready&timeout=100s");
        admin
            .post(&waiting, &run_of(&path[1..], json!({})))
            .expect(201)
    };
    let refused = start("/refused", 400, true);
    assert_eq!(refused["status"]["phase"], "Failed");
    assert_eq!(peer.received("/refused").len(), 1);

    let safe = start("/safe", 503, true);
    assert_eq!(safe["status"]["phase"], "NeedsAnswer");
    let [one, two] = &peer.received("/safe")[..] else {
        panic!("not two requests");
    };
    assert_eq!(
        one.headers["idempotency-key"],
        two.headers["idempotency-key"]
    );
    let said = home.run(&["run", "cancel", name_of(&safe)]).succeeds();
    assert!(said.contains("Cancelled"), "{said}");

    let unsafe_one = start("/unsafe", 500, false);
    let name = name_of(&unsafe_one);
    assert_eq!(peer.received("/unsafe").len(), 1);
    let asks = ["is NeedsAnswer", "setpoint run answer"];
    home.run(&["run", "answer", name, "retry"])
        .fails_with(&asks);
    assert_eq!(peer.received("/unsafe").len(), 2);
    let done = json!({"answer": "done", "output": {"status": 1}});
    let stranger = mint(admin, "other", "developer");
    tell(&stranger, &unsafe_one, "answer", done).refused(403, &["only that user"]);
    home.run(&[
        "run",
        "answer",
        name,
        "done",
        "--step-output",
        r#"{"status": 3}"#,
    ])
    .succeeds();
    assert_eq!(
        admin.get(&format!("{WIDGETS}/w")).expect(200)["spec"]["size"],
        3
    );
    assert_eq!(peer.received("/unsafe").len(), 2);

    // Anyone's action is a step, and one without a check is taken to be unsafe to repeat.
    let file = setpoint_test_plugins::action();
    let host = peer.url.replace("http://", "http=");
    let install = [
        "plugin",
        "install",
        file.to_str().unwrap(),
        "--name",
        "ping",
        "--grant",
        &host,
    ];
    home.run(&install).succeeds();
    let step =
        json!({"name": "a", "action": "ping", "settings": {"url": peer.reply("/ping", 200)}});
    put_template(admin, "ping", json!({"steps": [step]})).expect(201);
    let run: Value = home
        .run(&["run", "ping", "-o", "json"])
        .succeeds()
        .parse()
        .unwrap();
    let step = &run["status"]["steps"][0];
    assert_eq!(step["output"]["key"], step["idempotencyKey"]);
    assert_eq!(step["repeatable"], false);
    assert_eq!(peer.received("/ping").len(), 1);
}
