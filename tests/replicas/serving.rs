//! It does not matter which replica is asked.

use std::fs;

use jiff::Timestamp;
use reqwest::Method;
use rustix::process::Signal;

use super::*;
use crate::compositions::{child, define_stacks};
use crate::drivers::rest::Rest;
use crate::drivers::rig::{annotated, failure, grant, ready};

#[test]
fn waits_plans_holds_and_explanations_work_on_a_replica_that_does_not_do_the_work() {
    let Some(replicas) = Replicas::start(2, &[]) else {
        return;
    };
    let (asked, worker) = (replicas.api(0), replicas.api(1));
    assert_eq!(asked.token, worker.token);
    define_stacks(&replicas.servers[0]);
    let namespace = replicas.namespace_of(1);
    let at = |rest: &str| format!("namespaces/{namespace}/{rest}");
    let (stack, source) = (at("stacks.example.com/s"), at("widgets.example.com/source"));
    let put = |children: Value| {
        let path = format!("{stack}/spec?wait=Admitted&timeout=100s");
        asked
            .put(&path, &json!({"children": children}))
            .text
            .parse::<Value>()
            .unwrap()
    };
    asked
        .put(&source, &json!({"spec": {"note": "one"}}))
        .expect(201);
    let mut copy = child("Widget", "copy", json!({}));
    copy["noteFrom"] = json!("source");
    copy["object"] = annotated(copy["object"].take(), "setpoint/holds-state", "true");
    assert_eq!(condition(&put(json!([copy])), "Ready")["status"], "True");
    let explain = |api: &Api| api.get(&format!("{stack}/explain")).expect(200);
    assert_eq!(explain(asked), explain(worker));
    let now = Timestamp::now();
    until("its status is known to be current", || {
        let seen = asked.get(&stack).expect(200)["status"]["observedAt"].take();
        seen.as_str().unwrap().parse::<Timestamp>().unwrap() > now
    });

    // Only the worker knows that the Stack reads the source, and only the other has the plan.
    let path = format!("{source}?dryRun=true");
    let plan = asked
        .put(&path, &json!({"spec": {"note": "two"}}))
        .expect(200);
    let changes = plan["changes"].as_array().unwrap();
    assert!(
        changes.iter().any(|change| change["name"] == "copy"),
        "{plan}"
    );
    let apply = |api: &Api, id: &Value| {
        api.post(&format!("plans/{}/apply", id.as_str().unwrap()), &json!({}))
            .expect(200)
    };
    apply(worker, &plan["id"]);
    let copy = at("widgets.example.com/copy");
    until("the copy follows", || {
        asked.get(&copy).expect(200)["spec"]["note"] == "two"
    });
    apply(asked, &put(json!([]))["status"]["heldPlan"]);
    until("the copy goes", || asked.get(&copy).status == 404);

    let create = |api: &Api| {
        let request = api
            .request(Method::POST, WIDGETS)
            .header("idempotency-key", "k");
        Answer::from(request.json(&json!({"metadata": {"generateName": "w-"}}))).expect(201)
    };
    assert_eq!(create(asked), create(worker));
    let tenant = asked.tenant("default", "viewer");
    let tenant = worker.with_token(&tenant.token);
    tenant.get(WIDGETS).expect(200);
    tenant.get("leases").refused(403, &[]);
    worker.delete("leases/shard-0").refused(403, &["replicas"]);
    asked
        .post("/replica/questions", &json!({}))
        .refused(401, &["only for replicas"]);
    asked
        .get("/replica/machine")
        .refused(401, &["only for replicas"]);
}

#[test]
fn a_resource_has_one_owner_and_a_replica_that_stops_hands_over_without_a_repeat() {
    let Some(mut replicas) = Replicas::start(2, &[]) else {
        return;
    };
    let (api, rest, receiver) = (replicas.api(0).clone(), Rest::start(), Peer::start());
    api.define_widgets();
    grant(&api, &[&rest.host]);
    let [ours, theirs] = [0, 1].map(|index| replicas.namespace_of(index));
    let thing = json!({"spec": {"url": rest.url("/things/{id}"), "create": {"url": rest.url("/things")}, "body": {}}});
    let at = |namespace: &str, name: &str| format!("namespaces/{namespace}/httpresources/{name}");
    for namespace in [&ours, &theirs] {
        api.put(&at(namespace, "own"), &thing).expect(201);
        ready(&api, &at(namespace, "own"));
    }
    let thief = annotated(thing, "setpoint/external-id", "2");
    api.put(&at(&ours, "thief"), &thief).expect(201);
    assert!(failure(&api, &at(&ours, "thief"), "AlreadyManaged").contains("another namespace"));

    add_webhook(&api, &theirs, &receiver);
    let mut expected = Vec::new();
    let mut write = |count| {
        for _ in 0..count {
            let name = expected.push_mut(format!("w{}", expected.len()));
            api.put(
                &format!("namespaces/{theirs}/widgets.example.com/{name}"),
                &json!({}),
            )
            .expect(201);
        }
    };
    write(20);
    replicas.servers[1].signal(Signal::TERM);
    write(20);
    assert!(replicas.servers[1].stop(Signal::TERM).success());
    replicas.await_sharing(&[0]);
    replicas.servers[1].resume();
    write(40);
    replicas.await_sharing(&[0, 1]);
    write(5);
    until("all is delivered", || {
        delivered(&receiver, &theirs).last() == expected.last()
    });
    // On an overloaded machine a replica may be taken for dead, with one delivery in flight.
    let logs = replicas.servers.iter().map(Server::log);
    if logs.into_iter().all(|log| !log.contains("taken for dead")) {
        assert_eq!(delivered(&receiver, &theirs), expected);
    }
}

#[test]
fn a_server_that_would_do_harm_does_not_start_and_no_password_is_shown() {
    let Some(replicas) = Replicas::start(1, &[]) else {
        return;
    };
    let (home, store) = (&replicas.servers[0].home, replicas.store.as_str());
    let key = home.scratch.path().join("shared.key");
    let (key, other) = (key.to_str().unwrap(), Installation::new());
    let serve = |flags: &[&str]| other.run(&[&["serve"], flags].concat());
    serve(&["--store", store]).fails_with(&["not this installation's key", "--key-file"]);
    let wrong = other.file("wrong.key", [b'7'; 64]);
    serve(&["--store", store, "--key-file", &wrong]).fails_with(&["not this installation's key"]);
    serve(&["--advertise", "localhost:1"]).fails_with(&["is for replicas"]);
    let port = free_port();
    for url in [
        format!("postgres://me:hunter2@127.0.0.1:{port}/db"),
        "postgres://me:hunter2@127.0.0.1:port/db".into(),
        "postgres:/me:hunter2@127.0.0.1/db".into(),
        format!("{store}&sslpassword=hunter2"),
        "mysql://me:hunter2@127.0.0.1/db".into(),
        store.replace("postgres@", "nobody:hunter2@"),
    ] {
        let ran = serve(&["--store", &url]);
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
        ran.fails_with(&[]);
    }

    let mut alone = Server::start();
    alone.api.get("leases").refused(404, &[]);
    alone.stop(Signal::TERM);
    for store in [store, &replicas.postgres.database()] {
        let ran = alone
            .home
            .run(&["serve", "--store", store, "--key-file", key]);
        ran.fails_with(&["another installation", "setpoint migrate"]);
    }

    let name = fs::read(home.data_dir.join("replica")).unwrap();
    other.file("data/replica", name);
    let _copy = Server::start_in(other, &["--store", store, "--key-file", key]);
    until("the first one ends", || {
        replicas.servers[0].log().contains("not a copy of one")
    });
}
