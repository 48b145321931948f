use super::*;

const EAST: &str = "clusters/east";

#[test]
fn a_cluster_reports_its_version_and_nodes_and_logs_no_heartbeat() {
    let Some(kube) = Kube::api_server() else {
        return;
    };
    let server = Server::start();
    let api = &server.api;
    let mut config = kube.kubeconfig_of("admin", kube.address);
    config["users"][0]["user"] = json!({
        "client-certificate-data": kube.embedded("client.crt"),
        "client-key-data": kube.embedded("client.key"),
    });
    put_cluster(api, "east", &serde_saphyr::to_string(&config).unwrap());
    let version = kube.get("/version").expect(200)["gitVersion"].take();
    assert_eq!(ready(api, EAST)["status"]["version"], version);

    let report = |name: &str, is_ready: &str, at: &str| {
        let status = json!({
            "allocatable": {"cpu": "3900m", "memory": "8Gi", "pods": "110", "nvidia.com/gpu": "2"},
            "addresses": [{"type": "InternalIP", "address": "203.0.113.7"}],
            "conditions": [{"type": "Ready", "status": is_ready, "lastHeartbeatTime": at}],
        });
        let path = format!("/api/v1/nodes/{name}/status");
        kube.patch(&path, &json!({"status": status})).expect(200);
    };
    for (name, is_ready) in [("a", "True"), ("b", "False"), ("c", "True")] {
        let node = json!({"metadata": {"name": name}});
        kube.post("/api/v1/nodes", &node).expect(201);
        report(name, is_ready, "2025-01-01T00:00:00Z");
    }
    let before = await_field(api, EAST, "/status/readyNodes", 2);
    let status = &before["status"];
    let capacity = json!({"cpuMillis": 7800, "memoryBytes": 16_u64 << 30, "pods": 220, "gpus": 4});
    assert_eq!(status["capacity"], capacity);
    assert_eq!(status["nodeCount"], 3);
    assert_eq!(status["nodes"][1]["ready"], false);
    assert_eq!(status["nodes"][0]["internalIP"], "203.0.113.7");

    let later = "2025-01-01T00:05:00Z";
    report("a", "True", later);
    let after = await_field(api, EAST, "/status/figures/heartbeats/a", later);
    assert_eq!(revision(&after), revision(&before));
    delete(api, EAST);
    assert_eq!(names(&kube.get("/api/v1/nodes").expect(200)).len(), 3);
}

#[test]
fn a_kubeconfig_that_names_a_program_a_file_or_a_proxy_is_refused_with_the_cause() {
    let Some(kube) = Kube::api_server() else {
        return;
    };
    let (server, proxy) = (Server::start(), Peer::start());
    let (api, good) = (&server.api, kube.kubeconfig_of("admin", kube.address));
    let witness = server.home.scratch.path().join("ran");
    let file = json!(server.home.file("token", &kube.token));
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [witness]});
    let provider = json!({"name": "gcp", "config": {"cmd-path": "touch", "cmd-args": witness}});
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let stranger = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, stranger.cert.pem());
    let bad = "BadKubeconfig";
    let cases = [
        ("user", "exec", exec, bad, "would run a program"),
        (
            "user",
            "auth-provider",
            provider,
            bad,
            "would run a program",
        ),
        ("user", "tokenFile", file.clone(), bad, "would read a file"),
        (
            "user",
            "client-certificate",
            file.clone(),
            bad,
            "would read a file",
        ),
        ("user", "client-key", file.clone(), bad, "would read a file"),
        ("user", "as", json!("someone"), bad, "not supported"),
        (
            "user",
            "token",
            json!("wrong"),
            "Unauthorized",
            "credentials",
        ),
        (
            "cluster",
            "certificate-authority",
            file,
            bad,
            "would read a file",
        ),
        ("cluster", "proxy-url", json!(proxy.url), bad, "proxy-url"),
        (
            "cluster",
            "insecure-skip-tls-verify",
            json!(true),
            bad,
            "anyone",
        ),
        ("cluster", "server", json!(proxy.url), bad, "https://"),
        (
            "cluster",
            "certificate-authority-data",
            json!(stranger),
            "Unreachable",
            "certificate",
        ),
    ];
    for (number, (part, field, value, ..)) in cases.iter().enumerate() {
        let mut config = good.clone();
        config[format!("{part}s")][0][*part][*field] = value.clone();
        put_cluster(api, &format!("case-{number}"), &config.to_string());
    }
    for (number, (.., reason, words)) in cases.iter().enumerate() {
        let path = format!("clusters/case-{number}");
        let cluster = await_condition(api, &path, "Ready", "reason", reason);
        mentions(&cluster.to_string(), &[words]);
        assert!(!cluster.to_string().contains(&kube.token));
    }
    assert!(!witness.exists());

    // A mended Secret is taken up, and so is another context.
    put_cluster(api, "case-0", &good.to_string());
    ready(api, "clusters/case-0");
    let other = json!({"spec": {"kubeconfig": {"context": "other"}}});
    api.patch("clusters/case-0", &other).expect(200);
    let cluster = await_condition(api, "clusters/case-0", "Stalled", "reason", bad);
    mentions(&cluster.to_string(), &["no context"]);
}

#[test]
fn settled_objects_cost_only_one_watch_for_each_kind_even_when_the_token_rotates() {
    let Some(kube) = Kube::api_server() else {
        return;
    };
    let (server, namespace) = (Server::start(), kube.namespace("idle"));
    let api = &server.api;
    let log_in = |user| {
        put_cluster(
            api,
            "east",
            &kube.kubeconfig_of(user, kube.address).to_string(),
        )
    };
    let map = |name: &str| on("east", config_map(&namespace, name, json!({"a": "b"})));
    log_in("first");
    ready(api, EAST);
    let paths = Vec::from_iter(
        (0..20)
            .map(|n| format!("map-{n}"))
            .map(|it| put(api, &it, &map(&it))),
    );
    for path in &paths {
        ready(api, path);
    }
    let count = |user, start: &str| {
        let all = kube.requests_of(user);
        all.iter().filter(|line| line.starts_with(start)).count()
    };
    until("both kinds are watched", || count("first", "watch") >= 2);
    assert_eq!(count("first", "patch"), 20);
    assert!(count("first", "watch /api/v1/configmaps") < 5);

    // Each gets another pass, and then one more object is made.
    log_in("second");
    until("the new token is used", || {
        count("second", "get /version") > 0
    });
    let label = json!({"metadata": {"labels": {"looked": "again"}}});
    for path in &paths {
        api.patch(&format!("{path}?wait=Ready"), &label).expect(200);
    }
    ready(api, &put(api, "last", &map("last")));
    assert_eq!((count("first", "patch"), count("second", "patch")), (20, 1));
    let reads = format!("get /api/v1/namespaces/{namespace}");
    assert_eq!(count("first", &reads) + count("second", &reads), 0);
    assert_eq!(count("second", "list"), 0);
}
