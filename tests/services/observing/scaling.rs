//! Autoscaling.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::*;

fn await_replicas(rig: &Rig, name: &str, count: u64) {
    until(&format!("{name} has {count} instances"), || {
        rig.server.api.get(&service(name)).expect(200)["status"]["replicas"] == count
    });
}

/// A request that is in flight until it is dropped.
#[expect(deprecated, reason = "ring is the one crypto provider in the tree")]
fn hold(home: &Installation, host: &'static str) -> impl Write + use<> {
    let mut roots = RootCertStore::empty();
    let ca = CertificateDer::from_pem_file(home.data_dir.join("ca.pem"));
    roots.add(ca.unwrap()).unwrap();
    let config = ClientConfig::builder().with_root_certificates(roots);
    let session = ClientConnection::new(
        Arc::new(config.with_no_client_auth()),
        host.try_into().unwrap(),
    );
    let socket = TcpStream::connect(("127.0.0.1", home.https_port)).unwrap();
    let mut stream = StreamOwned::new(session.unwrap(), socket);
    write!(stream, "GET /hold HTTP/1.1\r\nHost: {host}\r\n\r\n").unwrap();
    stream.flush().unwrap();
    stream
}

/// Nothing is written while the machine takes five samples.
fn assert_steady(rig: &Rig, name: &str) {
    let api = &rig.server.api;
    let scaler = format!("namespaces/default/scalers/{name}");
    let versions =
        || [&scaler, &service(name)].map(|it| api.get(it).expect(200)["metadata"].take());
    await_condition(api, &service(name), "Ready", "True");
    let (before, since) = (versions(), jiff::Timestamp::now());
    until("five samples are taken", || {
        let metrics = api.get(&format!("{}/metrics?step=1&since={since}", service(name)));
        metrics.expect(200)["points"].as_array().unwrap().len() >= 5
    });
    assert_eq!(versions(), before);
}

#[test]
fn the_count_follows_requests_in_flight_and_holds_still_while_they_do() {
    let rig = Rig::start(&["--sample-seconds", "1"]);
    let settings = json!({"min": 1, "max": 4, "inFlight": 2, "scaleDownSeconds": 2});
    rig.run("shop", json!({"autoscaling": settings}));
    let requests = [(); 5].map(|()| hold(&rig.server.home, "shop.default.localhost"));
    await_replicas(&rig, "shop", 3);
    assert_steady(&rig, "shop");
    drop(requests);
    await_replicas(&rig, "shop", 1);
    let api = &rig.server.api;
    assert_eq!(deploy_count(api), 1);

    change(api, json!({"autoscaling": {"min": 2}}));
    await_replicas(&rig, "shop", 2);
    for (spec, word) in [
        (json!({"autoscaling": {"min": 5}}), "at least min"),
        (json!({"autoscaling": {"inFlight": null}}), "give a target"),
        (json!({"type": "worker"}), "only a web Service"),
        (json!({"type": "static"}), "no instances"),
    ] {
        api.patch(SHOP, &json!({"spec": spec}))
            .refused(403, &[word]);
    }
    change(api, json!({"autoscaling": null}));
    await_replicas(&rig, "shop", 1);
    until("the Scaler is gone", || {
        api.get("namespaces/default/scalers/shop").status == 404
    });
}

#[test]
fn the_count_follows_cpu_and_memory_up_to_its_maximum() {
    let rig = Rig::start(&["--sample-seconds", "1"]);
    let busy = json!({"min": 1, "max": 2, "cpuPercent": 2, "scaleDownSeconds": 2});
    let busy = rig.run("busy", json!({"autoscaling": busy}));
    let large = json!({"min": 1, "max": 5, "memoryPercent": 3, "scaleDownSeconds": 2});
    let large = rig.run("large", json!({"autoscaling": large}));
    busy.text("/burn/on");
    large.text("/grow/70");
    await_replicas(&rig, "busy", 2);
    await_replicas(&rig, "large", 2);
    let scalers = rig.server.home.run(&["get", "scalers"]).succeeds();
    assert_says(&scalers, &["target for CPU", "target for memory"]);
    // Requests are load too, so they end once the instance that was working has had one.
    for site in [busy, large] {
        until("the working instance rests", || {
            site.get("/rest").status == 200
        });
    }
    until("both have shrunk", || {
        let scalers = rig.server.api.get("namespaces/default/scalers").expect(200);
        let all = scalers["items"].as_array().unwrap();
        all.iter().all(|scaler| scaler["status"]["replicas"] == 1)
    });
}
