use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

fn encoded(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

#[test]
fn secret_values_travel_both_ways_and_show_nowhere() {
    let Some(kube) = Kube::api_server() else {
        return;
    };
    let (server, namespace) = start(kube, "secrets");
    let api = &server.api;
    let remote = |name: &str| format!("/api/v1/namespaces/{namespace}/secrets/{name}");
    let values = [
        "first\"password",
        "second-password",
        "in-the-url",
        "their-token",
    ];
    let url = format!("postgres://app:{}@db.example.com/app", values[2]);
    put_secret(
        api,
        "default",
        "db",
        json!({"password": values[0], "url": url}),
    );
    let mut out = on("east", manifest("v1", "Secret", &namespace, "out"));
    out["spec"]["secretData"] = json!({
        "plain": [{"name": "db", "key": "password"}],
        "json": [{"text": "\""}, {"name": "db", "key": "password", "escape": "json"}, {"text": "\""}],
        "part": [{"name": "db", "key": "url", "part": "password"}],
    });
    let path = put(api, "out", &out);
    assert_eq!(
        ready(api, &path)["status"]["manifest"]["data"]["plain"],
        "********"
    );
    let data = kube.get(&remote("out")).expect(200)["data"].take();
    let expected = json!({"plain": encoded(values[0]), "json": encoded(&json!(values[0]).to_string()), "part": encoded(values[2])});
    assert_eq!(data, expected);
    let mut misplaced = out.clone();
    misplaced["spec"]["manifest"]["kind"] = "ConfigMap".into();
    api.put(&path, &misplaced)
        .refused(422, &["only for a manifest that is a Secret"]);

    let rotation = json!({"spec": {"data": {"password": values[1]}}});
    let db = "namespaces/default/secrets/db";
    let plan = api.patch(&format!("{db}?dryRun=true"), &rotation).text;
    mentions(&plan, &["data.plain", "(new)"]);
    api.patch(db, &rotation).expect(200);
    await_field(kube, &remote("out"), "/data/plain", encoded(values[1]));
    let tampered = json!({"data": {"plain": encoded(values[3])}});
    kube.patch(&remote("out"), &tampered).expect(200);
    await_field(kube, &remote("out"), "/data/plain", encoded(values[1]));

    // A kubeconfig that appears later, and changes, as one of Cluster API's does.
    let mut taken = on("east", manifest("v1", "Secret", &namespace, "in"));
    taken["spec"]["connectionDetails"] = json!([
        {"name": "kubeconfig", "fromSecretKey": "value"},
        {"name": "type", "fromPath": "/type"},
    ]);
    taken["spec"]["writeConnectionSecretToRef"] = json!({"name": "taken"});
    let taken = put(
        api,
        "in",
        &annotated(taken, "setpoint/observe-only", "true"),
    );
    failure(api, &taken, "NotFound");
    let publish = |key: &str, value: &str| {
        let mut secret = manifest("v1", "Secret", &namespace, "in");
        secret["data"] = json!({key: encoded(value)});
        let echo = secret.to_string();
        secret["metadata"]["annotations"] =
            json!({"kubectl.kubernetes.io/last-applied-configuration": echo});
        assert!(kube.apply(&remote("in"), &secret).status < 300);
    };
    publish("other", values[3]);
    await_condition(api, &taken, "Ready", "reason", "Waiting");
    publish("value", values[3]);
    ready(api, &taken);
    let source = json!({"secretRef": {"namespace": "default", "name": "taken"}});
    api.put("clusters/west/spec", &json!({"kubeconfig": source}))
        .expect(201);
    await_condition(api, "clusters/west", "Ready", "reason", "BadKubeconfig");
    publish("value", &kube.kubeconfig());
    ready(api, "clusters/west");
    let secret = api.get("namespaces/default/secrets/taken").expect(200);
    assert_eq!(
        secret["spec"]["data"],
        json!({"kubeconfig": "********", "type": "********"})
    );

    let mut shown = vec![plan, server.log()];
    for path in [
        OBJECTS,
        "clusters",
        "events",
        &format!("{path}/history"),
        &format!("{taken}/history"),
    ] {
        shown.push(api.get(path).expect(200).to_string());
    }
    let (shown, kubeconfig) = (shown.concat(), kube.kubeconfig());
    for value in values.into_iter().chain([&kube.token[..], &kubeconfig[..]]) {
        let quoted = json!(value).to_string();
        for form in [value, quoted.trim_matches('"'), &encoded(value)] {
            assert!(!shown.contains(form), "{form} shows");
        }
    }
}
