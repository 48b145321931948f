//! Static sites, private services, workers and cron services on a cluster.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{Placed, name_of};
use crate::harness::*;
use crate::services::rig::*;
use crate::services::sources::publisher::{Layer, architecture};

#[test]
fn every_other_type_runs_on_a_cluster_by_placement_alone() {
    let Some(placed) = Placed::start("types") else {
        return;
    };
    let (api, source) = (&placed.server.api, placed.repository());
    let create = |name: &str, mut spec: Value| {
        spec["placement"] = json!({"cluster": "east"});
        if spec["source"].is_null() {
            spec["source"] = source.clone();
        }
        placed.create(name, spec);
    };
    let volume = volume(&placed);

    let routes = json!([
        {"type": "redirect", "source": "/old", "destination": "/new"},
        {"type": "rewrite", "source": "/app/*", "destination": "/index.html"},
        {"type": "rewrite", "source": "/style.css", "destination": "/index.html"},
    ]);
    create(
        "site",
        json!({"type": "static", "build": {"publishDir": "site"}, "routes": routes}),
    );
    // It runs as root and listens on port 80, as many do.
    let config = json!({"Cmd": ["/bin/busybox", "httpd", "-f", "-h", "/www"], "ExposedPorts": {"80/tcp": {}}});
    let files = Layer::busybox().file("www/index.html", "from the api");
    (placed.publisher).image("api", architecture(), config, &[files.plain()]);
    create(
        "api",
        json!({"type": "private", "source": {"image": placed.publisher.name("api")}}),
    );
    let worker = json!({
        "type": "worker",
        "start": {"command": "echo $ROUND >>/data/rounds; exec busybox sleep 1000"},
        "preDeploy": {"command": "echo migrated $ROUND"},
        "disk": {"name": "data", "mountPath": "/data", "size": "1Gi"},
        "env": {"ROUND": "one"},
    });
    create("worker", worker);
    let cron =
        json!({"type": "cron", "schedule": "0 0 29 2 *", "start": {"command": "echo ticked"}});
    create("cron", cron.clone());
    let mut local = cron;
    local["source"] = source.clone();
    placed.create("local", local);

    placed.live("cron");
    assert_eq!(placed.run(json!({"service": "cron"}))["phase"], "Succeeded");
    assert_says(&placed.log("cron"), &["ticked", "Pushed "]);
    let failed = placed.run(json!({"service": "cron", "command": "exit 7"}));
    assert_eq!(
        (&failed["phase"], &failed["exitCode"]),
        (&json!("Failed"), &json!(7))
    );
    until("no pod of a Job is left", || placed.pods("cron").is_empty());

    // The test's cluster has no DNS, so a pod is given the address that the name has there.
    placed.live("api");
    placed.live("local");
    let address = eventually("the name is on the cluster", || {
        let name = placed.kube.get(&placed.remote("api/v1", "services/api"));
        (name.status == 200).then(|| name.expect(200)["spec"]["clusterIP"].take())
    });
    for (service, host) in [("local", "api"), ("cron", address.as_str().unwrap())] {
        let command = format!(
            "until busybox timeout 5 busybox wget -qO- http://{host}:10000/; do busybox sleep 0.2; done; echo"
        );
        let job = placed.run(json!({"service": service, "command": command, "timeoutSeconds": 60}));
        assert_eq!(job["phase"], "Succeeded", "{job}\n{}", placed.log(service));
        assert_says(&placed.log(service), &["from the api"]);
    }

    placed.live("worker");
    let worker = placed.path("services/worker");
    api.patch(&worker, &json!({"spec": {"env": {"ROUND": "two"}}}))
        .expect(200);
    placed.live("worker");
    assert_says(&placed.log("worker"), &["migrated one", "migrated two"]);
    let rounds = std::fs::read_to_string(volume.join("rounds"));
    assert_eq!(rounds.unwrap(), "one\ntwo\n");
    api.patch(&worker, &json!({"spec": {"placement": null}}))
        .refused(403, &["on the cluster east", "cannot follow"]);
    let exec = ["exec", "worker", "-n", "types", "--", "true"];
    assert_says(
        &placed.server.home.run(&exec).stderr,
        &["runs on a cluster"],
    );

    let site = placed.site("site");
    assert_eq!(site.text("/"), "the front page");
    assert_eq!(site.text("/app/orders/7"), "the front page");
    assert_eq!(site.text("/style.css"), "a style");
    assert_eq!(site.get("/old").headers["location"], "/new");
    assert_eq!(site.get("/.env").status, 404);
    assert_says(name_of(&placed.pods("site")[0]), &["site-1-0"]);
    let requests = placed.path("services/site/logs?source=request&instance=site-1-0");
    until("the pod is known to have answered", || {
        api.get(&requests).text.contains("/style.css")
    });

    for service in ["site", "api", "worker"] {
        api.delete(&placed.path(&format!("services/{service}")));
        until("its pod is gone", || placed.pods(service).is_empty());
    }
    let claim = placed.remote("api/v1", "persistentvolumeclaims/disk-data");
    assert_eq!(
        placed.kube.get(&claim).expect(200)["status"]["phase"],
        "Bound"
    );
    placed.kube.delete(&claim).expect(200);
    let lost = await_condition(api, &placed.path("disks/data"), "Ready", "False");
    assert_says(&lost, &["deleted on the cluster"]);
}

/// The cluster makes no volumes by itself.
fn volume(placed: &Placed) -> std::path::PathBuf {
    let folder = placed.server.home.scratch.path().join("volume");
    std::fs::create_dir(&folder).unwrap();
    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o777)).unwrap();
    let spec = json!({
        "storageClassName": placed.namespace,
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "hostPath": {"path": folder},
    });
    let volume = json!({"metadata": {"name": placed.namespace}, "spec": spec});
    (placed.kube.post("/api/v1/persistentvolumes", &volume)).expect(201);
    folder
}
