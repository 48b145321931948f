//! What the control plane sends for a namespace. Every address here is the test's own: see network.sh.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::rig::*;
use crate::harness::*;

/// The resource, the name's start, and the scheme. The name's start is also the URL's path.
const SENDERS: [(&str, &str, &str); 3] = [
    ("webhooks", "hook", "http"),
    ("logdrains", "drain", "http"),
    ("logdrains", "syslog", "syslog"),
];
const HOSTS: [(&str, &str); 3] = [("public", PUBLIC), ("private", PRIVATE), ("own", OWN)];

/// Who has sent something to which address.
type Arrivals = Arc<Mutex<BTreeSet<(&'static str, String)>>>;

/// It keeps connections open, as one would that a new rule has to end.
fn receive() -> (u16, Arrivals) {
    let listener = TcpListener::bind("0.0.0.0:0").unwrap();
    let (port, arrivals) = (listener.local_addr().unwrap().port(), Arrivals::default());
    let shared = arrivals.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (arrivals, mut bytes) = (shared.clone(), vec![0; 1 << 16]);
            let address = stream.local_addr().unwrap().ip().to_string();
            std::thread::spawn(move || {
                while let Ok(length @ 1..) = stream.read(&mut bytes) {
                    let text = String::from_utf8_lossy(&bytes[..length]);
                    let posted = |name: &&str| text.contains(&format!("POST /{name} "));
                    let poster = ["hook", "drain", "step"].into_iter().find(posted);
                    let sender = poster.or(text.contains("<14>1 ").then_some("syslog"));
                    let arrival = sender.map(|sender| (sender, address.clone()));
                    arrivals.lock().unwrap().extend(arrival);
                    if poster.is_some() {
                        _ = stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n");
                    }
                }
            });
        }
    });
    (port, arrivals)
}

#[test]
fn webhooks_drains_and_steps_keep_to_the_namespaces_rules() {
    if ran_in_own_network() {
        return;
    }
    let (port, arrivals) = receive();
    let rig = Rig::start(&["shop"]);
    let (admin, tenant) = (&rig.server.api, &rig.server.api.tenant("shop", "admin"));
    let put = |path: &str, spec| tenant.put(&format!("namespaces/shop/{path}/spec"), &spec);
    let key = json!({"data": {"key": format!("whsec_{}", "A".repeat(44))}});
    put("secrets/hook", key).expect(201);
    let talker =
        json!({"type": "worker", "start": {"command": "while sleep 0.3; do echo line; done"}});
    rig.create("shop", "talker", talker);
    let aim = |(resource, sender, scheme): (&str, &str, &str), name: &str, host: &str| {
        let path = if scheme == "http" { sender } else { "" };
        let mut spec = json!({"url": format!("{scheme}://{host}:{port}/{path}")});
        if resource == "webhooks" {
            spec["secretRef"] = json!({"name": "hook", "key": "key"});
            spec["match"] = json!({"resources": ["secrets", "networkpolicies"], "actions": ["created", "updated"]});
        }
        put(&format!("{resource}/{sender}-{name}"), spec)
    };
    for sender in SENDERS {
        aim(sender, "literal", OWN).refused(422, &["spec.url", "on the host"]);
        for (name, _) in HOSTS {
            aim(sender, name, &format!("{name}.test")).expect(201);
        }
    }
    let have_come = |address: &str, senders: &[&'static str]| {
        let all = arrivals.lock().unwrap();
        let has_come = |sender: &&&'static str| all.contains(&(**sender, address.into()));
        senders.iter().filter(has_come).count()
    };
    let await_reach = |open: &[&str]| {
        for ((resource, sender, _), (name, address)) in SENDERS
            .into_iter()
            .flat_map(|it| HOSTS.map(|host| (it, host)))
        {
            let path = format!("namespaces/shop/{resource}/{sender}-{name}");
            until(&format!("{path} is as the rules say"), || {
                match open.contains(&address) {
                    true => have_come(address, &[sender]) == 1,
                    false => admin
                        .get(&path)
                        .text
                        .contains("what a NetworkPolicy leaves"),
                }
            });
        }
    };
    put("secrets/event", json!({"data": {}})).expect(201);
    await_reach(&[PUBLIC]);

    let grants = [PUBLIC, "own.test"].map(|host| format!("http={host}:{port}"));
    admin
        .patch("plugins/http", &json!({"spec": {"grants": grants}}))
        .expect(200);
    for (name, host) in [("public", PUBLIC), ("own", "own.test")] {
        let settings = json!({"url": format!("http://{host}:{port}/step"), "method": "POST"});
        let spec = json!({"steps": [{"name": "call", "action": "http", "settings": settings}]});
        let path = format!("namespaces/shop/templates/{name}/spec");
        admin.put(&path, &spec).expect(201);
    }
    let run = |name: &str, template| put(&format!("runs/{name}"), json!({"template": template}));
    run("first", "public").expect(201);
    run("second", "own").expect(201);
    until("one step is sent, and the other is not", || {
        have_come(PUBLIC, &["step"]) == 1
            && admin
                .get("namespaces/shop/runs/second")
                .text
                .contains("on the host")
    });
    for address in [PRIVATE, OWN] {
        assert_eq!(have_come(address, &["hook", "drain", "syslog", "step"]), 0);
    }

    // Neither another namespace's policy nor one about some Services has a say.
    let policy = |name| format!("namespaces/shop/networkpolicies/{name}");
    let elsewhere = "namespaces/default/networkpolicies/sealed";
    enforce(admin, elsewhere, json!({"onlyTo": []}));
    enforce(
        tenant,
        &policy("some"),
        json!({"services": ["talker"], "onlyTo": []}),
    );
    arrivals.lock().unwrap().clear();
    let open = json!({"allowTo": [{"cidr": "10.9.0.0/16", "ports": [port]}, {"host": true, "ports": [port]}]});
    enforce(admin, &policy("open"), open);
    await_reach(&[PUBLIC, PRIVATE, OWN]);
    aim(SENDERS[2], "literal", OWN).expect(201);

    arrivals.lock().unwrap().clear();
    let only =
        json!({"onlyTo": [{"cidr": "10.0.0.0/8"}, {"cidr": "203.0.113.0/24", "ports": [1]}]});
    enforce(tenant, &policy("narrow"), only);
    await_reach(&[PRIVATE]);
    let refused = run("third", "public");
    assert!(refused.status >= 400, "{}", refused.text);
    assert_says(&refused.text, &["NetworkPolicy"]);
}
