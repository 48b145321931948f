use super::*;

#[test]
fn an_unreachable_cluster_turns_its_objects_unknown_loses_none_and_holds_up_no_other() {
    let Some(kube) = Kube::api_server() else {
        return;
    };
    let (server, namespace) = start(kube, "outage");
    let api = &server.api;
    let remote = |name: &str| format!("/api/v1/namespaces/{namespace}/configmaps/{name}");
    let add = |cluster: &str, name: &str| {
        put(
            api,
            name,
            &on(cluster, config_map(&namespace, name, json!({"a": "b"}))),
        )
    };
    let [cut, silent] = ["cut", "silent"].map(|name| {
        let relay = Relay::start(([127, 0, 0, 1], 0).into(), kube.address);
        put_cluster(
            api,
            name,
            &kube.kubeconfig_of("admin", relay.address).to_string(),
        );
        ready(api, &add(name, name));
        relay
    });
    let doomed = add("cut", "doomed");
    ready(api, &doomed);

    silent.set(Line::Silent);
    cut.set(Line::Cut);
    // More than the driver has passes for, all waiting on the cluster that says nothing.
    let stuck = Vec::from_iter((0..16).map(|number| add("silent", &format!("stuck-{number}"))));
    ready(api, &add("east", "unhindered"));
    for name in ["cut", "silent"] {
        let object = await_condition(
            api,
            &format!("{OBJECTS}/{name}"),
            "Ready",
            "status",
            "Unknown",
        );
        assert_eq!(object["status"]["manifest"]["data"]["a"], "b");
        let cluster = await_condition(
            api,
            &format!("clusters/{name}"),
            "Ready",
            "reason",
            "Unreachable",
        );
        assert!(cluster["status"]["version"].is_string());
        kube.get(&remote(name)).expect(200);
    }
    assert!(api.delete(&doomed).status < 300);
    failure(api, &doomed, "Unreachable");
    kube.get(&remote("doomed")).expect(200);
    kube.delete(&remote("cut")).expect(200);

    silent.set(Line::Open);
    cut.set(Line::Open);
    await_field(kube, &remote("cut"), "/data/a", "b");
    until("the deletion is done", || api.get(&doomed).status == 404);
    kube.get(&remote("doomed")).expect(404);
    for path in stuck.iter().chain([&format!("{OBJECTS}/silent")]) {
        ready(api, path);
    }

    delete(api, "clusters/cut");
    failure(api, &format!("{OBJECTS}/cut"), "MissingReference");
    kube.get(&remote("cut")).expect(200);
}
