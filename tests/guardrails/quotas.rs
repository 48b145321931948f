//! Quotas at admission. Nothing is pushed to these Services, so nothing runs.

use serde_json::{Value, json};

use super::rig::*;
use crate::harness::*;

const QUOTA: &str = "namespaces/default/quotas/default";

fn put(api: &Api, name: &str, mut spec: Value) -> Answer {
    spec["source"] = json!({"hosted": {}});
    api.put(&format!("{}/spec", service("default", name)), &spec)
}

fn change(api: &Api, name: &str, spec: Value) -> Answer {
    api.patch(&service("default", name), &json!({"spec": spec}))
}

#[track_caller]
fn await_used(api: &Api, name: &str, amount: Value) {
    until(&format!("{amount} of {name} is used"), || {
        let answer = api.get(QUOTA);
        answer.status == 200 && answer.expect(200)["status"]["used"][name] == amount
    });
}

#[test]
fn the_defaults_admit_a_large_app_and_a_tenant_reads_them_but_cannot_set_them() {
    let server = Server::start();
    let tenant = server.api.tenant("default", "admin");
    for name in ["small", "smaller"] {
        put(&tenant, name, json!({"replicas": 100})).expect(201);
    }
    let large = json!({"replicas": 10, "resources": {"cpu": 8, "memory": "32Gi"}});
    let large = put(&tenant, "large", large).expect(201);
    let claims = json!({"cpu": 80, "instances": 10, "memory": 320_u64 << 30});
    assert_eq!(large["metadata"]["claims"], claims);
    await_used(&tenant, "instances", json!(210));
    await_used(&tenant, "memory", json!("345Gi"));
    assert_eq!(tenant.get(QUOTA).expect(200)["spec"]["instances"], 500);
    assert_says(
        &server.home.run(&["get", "quota"]).succeeds(),
        &["210", "345Gi", "1Ti"],
    );

    tenant
        .patch(QUOTA, &json!({"spec": {"instances": 999}}))
        .expect(403);
    tenant.delete(QUOTA).expect(403);
    let second = "namespaces/default/quotas/second/spec";
    server
        .api
        .put(second, &json!({}))
        .refused(422, &["default"]);

    for (resources, path) in [
        (json!({"cpu": "lots"}), "spec.resources.cpu"),
        (json!({"memory": "1GB"}), "spec.resources.memory"),
    ] {
        put(&tenant, "bad", json!({"resources": resources})).refused(422, &[path, "512Mi"]);
    }
    put(&tenant, "bad", json!({"resources": {"memory": "512m"}})).refused(403, &["16Mi"]);
    let huge = json!({"replicas": 100, "resources": {"memory": "999999999999999999Ti"}});
    put(&tenant, "bad", huge).refused(403, &["quota", "memory"]);
}

#[test]
fn concurrent_writes_fill_a_quota_exactly_also_after_a_restart() {
    let mut server = Server::start();
    enforce(&server.api, QUOTA, json!({"instances": 7}));
    let admitted = |api: &Api, write: fn(&Api, &str) -> Answer| {
        std::thread::scope(|scope| {
            let start = |index| scope.spawn(move || write(api, &format!("app-{index}")));
            let writers = Vec::from_iter((0..24).map(start));
            let answers = writers.into_iter().map(|writer| writer.join().unwrap());
            let (admitted, refused): (Vec<_>, _) = answers.partition(|it| it.status < 300);
            for answer in refused {
                answer.refused(403, &["quota", "instances"]);
            }
            admitted.len()
        })
    };
    let create = |api: &Api, name: &str| put(api, name, json!({}));
    assert_eq!(admitted(&server.api, create), 7);
    await_used(&server.api, "instances", json!(7));
    let stop = |api: &Api, name: &str| put(api, name, json!({"replicas": 0}));
    assert_eq!(admitted(&server.api, stop), 24);
    put(&server.api, "kept", json!({"replicas": 1})).expect(201);

    server.crash_and_restart();
    let scale = |api: &Api, name: &str| {
        let path = format!("{}/scale", service("default", name));
        api.put(&path, &json!({"spec": {"replicas": 2}}))
    };
    assert_eq!(admitted(&server.api, scale), 3);
}

#[test]
fn every_way_to_more_is_counted_and_a_write_that_raises_nothing_always_passes() {
    let server = Server::start();
    let (admin, api) = (&server.api, &server.api.tenant("default", "developer"));
    enforce(
        admin,
        QUOTA,
        json!({"cpu": 1, "memory": "1Gi", "instances": 4}),
    );
    put(
        api,
        "web",
        json!({"replicas": 2, "resources": {"cpu": 0.3}}),
    )
    .expect(201);
    change(api, "web", json!({"resources": {"cpu": "501m"}}))
        .refused(403, &["cpu", "0.6 of its 1"]);
    change(api, "web", json!({"resources": {"memory": "513Mi"}})).refused(403, &["memory", "1Gi"]);
    change(api, "web", json!({"replicas": 4})).refused(403, &["cpu"]);

    let autoscaling = json!({"autoscaling": {"min": 1, "max": 5, "inFlight": 10}});
    change(api, "web", autoscaling).refused(403, &["instances"]);
    change(api, "web", json!({"canary": {"weight": 10}})).refused(403, &["cpu", "0.6 more"]);

    // What an object says of itself counts for nothing.
    let spec = json!({"source": {"hosted": {}}, "replicas": 3});
    let modest = json!({"metadata": {"claims": {"instances": 0}}, "spec": spec});
    api.put(&service("default", "sly"), &modest)
        .refused(403, &["instances"]);

    // Each of a plan's writes would fit alone.
    let document = |name| {
        let spec = json!({"source": {"hosted": {}}, "replicas": 2});
        json!({"apiVersion": "setpoint/v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
    };
    let both = format!("{}\n---\n{}\n", document("a"), document("b"));
    let plan = server
        .home
        .run(&["plan", "-f", &server.home.file("both.yaml", both)]);
    assert_says(&(plan.stdout + &plan.stderr), &["has used 4 of its 4"]);

    enforce(admin, QUOTA, json!({"instances": 1, "networkPolicies": 0}));
    change(api, "web", json!({"env": {"A": "b"}})).expect(200);
    put(api, "idle", json!({"replicas": 0})).expect(201);
    put(api, "site", json!({"type": "static"})).expect(201);
    change(api, "site", json!({"type": "web"})).refused(403, &["instances"]);
    let policy = "namespaces/default/networkpolicies/one/spec";
    api.put(policy, &json!({}))
        .refused(403, &["networkPolicies"]);
    change(api, "web", json!({"suspended": true})).expect(200);
    change(api, "idle", json!({"replicas": 1})).expect(200);
    change(api, "web", json!({"suspended": false})).refused(403, &["instances"]);
    remove(api, &service("default", "idle"));
    await_used(api, "instances", json!(0));
}

#[test]
fn disks_jobs_and_previews_count_too() {
    let rig = Rig::start(&[]);
    let api = &rig.server.api;
    let disk = |name, size| {
        let path = format!("namespaces/default/disks/{name}/spec");
        api.put(&path, &json!({"size": size}))
    };
    disk("data", "100Gi").expect(201);
    enforce(api, QUOTA, json!({"disk": "101Gi", "instances": 2}));
    disk("data", "102Gi").refused(403, &["disk", "100Gi of its 101Gi"]);
    disk("more", "2Gi").refused(403, &["disk"]);
    await_used(api, "disk", json!("100Gi"));
    let mount = json!({"disk": {"name": "more", "mountPath": "/data", "size": "2Gi"}});
    put(api, "db", mount).refused(403, &["spec.disk.size", "quota"]);

    let spec = json!({"resources": {"memory": "200Mi"}, "previews": {}});
    rig.create("default", "web", spec);
    rig.ready("default", "web");
    let job = |name: &str, command: &str| {
        let path = format!("namespaces/default/jobs/{name}/spec");
        api.put(&path, &json!({"service": "web", "command": command}))
    };
    let long = job("long", "sleep 1000").expect(201);
    assert_eq!(long["metadata"]["claims"]["memory"], 200 << 20);
    job("long", "sleep 1000").expect(200);
    job("second", "true").refused(403, &["instances"]);

    let preview = "namespaces/default/previews/web-main";
    let spec = json!({"service": "web", "branch": "main"});
    api.put(&format!("{preview}/spec"), &spec).expect(201);
    until("the preview is refused", || {
        api.get(preview).text.contains("has used 2 of its 2")
    });
    remove(api, preview);

    // A Job that has ended takes nothing.
    remove(api, "namespaces/default/jobs/long");
    job("second", "true").expect(201);
    await_condition(api, "namespaces/default/jobs/second", "Ready", "True");
    job("third", "true").expect(201);
}
