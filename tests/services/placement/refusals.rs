//! What cannot be placed is refused with the cause. None of this needs a cluster to answer.

use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn what_cannot_hold_on_a_cluster_is_refused_with_its_cause() {
    let server = Server::start();
    let api = &server.api;
    let mut cluster = json!({
        "kubeconfig": {"secretRef": {"namespace": "default", "name": "absent"}},
        "services": {"namespaces": ["default"], "builderImage": "registry.invalid/base", "gatewayRanges": ["10.0.0.1/32"]},
    });
    api.put("clusters/east/spec", &cluster)
        .refused(422, &["registry"]);
    cluster["registry"] = json!({"address": "registry.invalid/apps"});
    api.put("clusters/east/spec", &cluster).expect(201);
    api.create_namespace("other");

    let write = |namespace: &str, name: &str, more: Value| {
        let mut spec =
            json!({"source": {"hosted": {}}, "suspended": true, "placement": {"cluster": "east"}});
        (spec.as_object_mut().unwrap()).extend(more.as_object().unwrap().clone());
        let path = format!("namespaces/{namespace}/services/{name}/spec");
        api.tenant(namespace, "developer").put(&path, &spec)
    };
    let closed = ["is open to the namespace"];
    write("other", "shop", json!({})).refused(403, &closed);
    write("default", "shop", json!({"placement": {"cluster": "west"}})).refused(403, &closed);
    write("default", "1shop", json!({})).refused(403, &["starts with a letter"]);
    for (more, cause) in [
        (
            json!({"autoscaling": {"min": 1, "max": 2, "inFlight": 5}}),
            "is not measured",
        ),
        (json!({"scaleToZero": {"idleSeconds": 60}}), "cannot wake"),
        (
            json!({"env": {"PORT": {"generate": true}}}),
            "give a number",
        ),
    ] {
        write("default", "shop", more).refused(403, &[cause]);
    }

    let disk = "namespaces/default/disks/data/spec";
    api.put(disk, &json!({"size": "1Gi"})).expect(201);
    let there = json!({"size": "1Gi", "cluster": "east"});
    api.put(disk, &there).refused(403, &["cannot move"]);
    api.put("namespaces/other/disks/data/spec", &there)
        .refused(403, &closed);
    let mount = |name| json!({"disk": {"name": name, "mountPath": "/data", "size": "1Gi"}});
    write("default", "shop", mount("data")).refused(403, &["on the machine", "cannot follow"]);
    write("default", "shop", mount("fresh")).expect(201);
}
