//! Both shipped drivers against a real PowerDNS.

use std::fs::File;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use reqwest::Method;
use serde_json::{Value, json};

use super::rig::*;
use crate::harness::*;

const PROGRAM: &str = "/usr/sbin/pdns_server";
const SCHEMA: &str = "/usr/share/pdns-backend-sqlite3/schema/schema.sqlite3.sql";
const KEY: &str = "pdns-key-41d8";
const EXAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../examples/plugins/powerdns-driver"
);
const ZONE: &str = "namespaces/default/zones.dns.example.com/shop";

struct PowerDns {
    process: Child,
    host: String,
    client: reqwest::blocking::Client,
    server: Server,
}

impl PowerDns {
    fn start() -> Option<Self> {
        if ![PROGRAM, SCHEMA]
            .iter()
            .all(|path| Path::new(path).exists())
        {
            let lack = "it needs pdns-server, pdns-backend-sqlite3 and sqlite3";
            assert!(std::env::var_os("CI").is_none(), "{lack}");
            eprintln!("skipped: {lack}");
            return None;
        }
        let server = Server::start();
        let folder = server.home.scratch.path();
        let (database, port) = (folder.join("pdns.db"), free_port());
        let made = Command::new("sqlite3")
            .arg(&database)
            .stdin(File::open(SCHEMA).unwrap())
            .output();
        assert!(made.unwrap().status.success());
        let process = Command::new(PROGRAM)
            .args([
                "--no-config",
                "--launch=gsqlite3",
                "--api=yes",
                "--disable-syslog",
            ])
            .args(["--local-address=127.0.0.1", "--webserver-address=127.0.0.1"])
            .arg("--security-poll-suffix=")
            .arg(format!("--local-port={}", free_port()))
            .arg(format!("--webserver-port={port}"))
            .arg(format!("--api-key={KEY}"))
            .arg(format!("--socket-dir={}", folder.display()))
            .arg(format!("--gsqlite3-database={}", database.display()))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        put_secret(&server.api, "default", "powerdns", json!({"api-key": KEY}));
        let ca = std::fs::read(server.home.data_dir.join("ca.pem")).unwrap();
        let dns = Self {
            process,
            host: format!("127.0.0.1:{port}"),
            client: http_client(&ca).build().unwrap(),
            server,
        };
        until("PowerDNS listens", || {
            std::net::TcpStream::connect(&dns.host).is_ok()
        });
        Some(dns)
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}/api/v1/servers/localhost/zones{path}", self.host)
    }

    fn call(&self, method: Method, path: &str, body: Option<Value>) -> Answer {
        let mut request = self.client.request(method, self.url(path));
        if let Some(body) = body {
            request = request.json(&body);
        }
        request.header("x-api-key", KEY).into()
    }

    fn zones(&self) -> Vec<Value> {
        let zones = self.call(Method::GET, "", None).expect(200);
        Vec::from_iter(
            zones
                .as_array()
                .unwrap()
                .iter()
                .map(|zone| zone["name"].clone()),
        )
    }

    /// As `NAME TYPE VALUE`, without the SOA.
    fn records(&self, zone: &str) -> Vec<String> {
        let zone = self
            .call(Method::GET, &format!("/{zone}"), None)
            .expect(200);
        let mut lines = Vec::new();
        for set in zone["rrsets"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|set| set["type"] != "SOA")
        {
            for record in set["records"].as_array().unwrap() {
                lines.push(
                    format!("{} {} {}", set["name"], set["type"], record["content"])
                        .replace('"', ""),
                );
            }
        }
        lines.sort();
        lines
    }

    /// Installs the example as its users do, and returns its zone.
    fn install_example(&self) -> Value {
        let (home, component) = (&self.server.home, setpoint_test_plugins::powerdns_driver());
        let grant = format!("http={}", self.host);
        home.run(&[
            "plugin",
            "install",
            component.to_str().unwrap(),
            "--name",
            "powerdns",
            "--grant",
            &grant,
        ])
        .succeeds();
        home.run(&["apply", "-f", &format!("{EXAMPLE}/definition.yaml")])
            .succeeds();
        let text = std::fs::read_to_string(format!("{EXAMPLE}/zone.yaml")).unwrap();
        serde_saphyr::from_str(&text.replace("127.0.0.1:8081", &self.host)).unwrap()
    }
}

impl Drop for PowerDns {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
fn the_generic_driver_manages_a_zone_from_a_description() {
    let Some(dns) = PowerDns::start() else { return };
    let api = &dns.server.api;
    grant(api, &[&dns.host]);
    let text =
        include_str!("../../examples/http-resource.yaml").replace("127.0.0.1:8081", &dns.host);
    let mut zone: Value = serde_saphyr::from_str(&text).unwrap();
    zone["spec"]["pollSeconds"] = 1.into();
    let path = format!("{RESOURCES}/blog");
    api.put(&path, &zone).expect(201);
    assert!(ready(api, &path)["status"]["outputs"]["serial"].is_number());
    assert_eq!(
        dns.records("blog.example."),
        ["blog.example. NS ns1.blog.example."]
    );

    let account = || dns.call(Method::GET, "/blog.example.", None).expect(200)["account"].clone();
    api.patch(&path, &json!({"spec": {"body": {"account": "sales"}}}))
        .expect(200);
    ready(api, &path);
    assert_eq!(account(), "sales");
    let drift = dns.call(
        Method::PUT,
        "/blog.example.",
        Some(json!({"account": "drifted"})),
    );
    assert_eq!(drift.status, 204);
    until("the drift is repaired", || account() == "sales");
    delete(api, &path);
    assert!(dns.zones().is_empty());
}

#[test]
fn the_example_driver_creates_repairs_replaces_and_deletes_a_zone() {
    let Some(dns) = PowerDns::start() else { return };
    let api = &dns.server.api;
    api.put(ZONE, &dns.install_example()).expect(201);
    assert_eq!(
        ready(api, ZONE)["status"]["external"]["id"],
        "shop.example."
    );
    let wanted = [
        "shop.example. NS ns1.shop.example.",
        "www.shop.example. A 192.0.2.10",
        "www.shop.example. A 192.0.2.11",
    ];
    assert_eq!(dns.records("shop.example."), wanted);

    let set = |name| json!({"name": name, "type": "A", "ttl": 5, "changetype": "REPLACE", "records": [{"content": "192.0.2.99"}]});
    let drift = json!({"rrsets": [set("www.shop.example."), set("stray.shop.example.")]});
    assert_eq!(
        dns.call(Method::PATCH, "/shop.example.", Some(drift))
            .status,
        204
    );
    api.patch(ZONE, &json!({"metadata": {"labels": {"look": "now"}}}))
        .expect(200);
    until("the drift is repaired", || {
        dns.records("shop.example.") == wanted
    });

    api.patch(ZONE, &json!({"spec": {"name": "store.example."}}))
        .expect(200);
    assert_eq!(
        ready(api, ZONE)["status"]["external"]["id"],
        "store.example."
    );
    assert_eq!(dns.zones(), ["store.example."]);
    delete(api, ZONE);
    assert!(dns.zones().is_empty());
}

#[test]
fn crossplanes_policies_and_external_name_decide_what_happens_to_a_zone() {
    let Some(dns) = PowerDns::start() else { return };
    let api = &dns.server.api;
    let mut zone = annotated(
        dns.install_example(),
        "crossplane.io/external-name",
        "shop.example.",
    );
    zone["spec"]["deletionPolicy"] = "Orphan".into();
    api.put(ZONE, &zone).expect(201);
    ready(api, ZONE);
    delete(api, ZONE);
    assert_eq!(dns.records("shop.example.").len(), 3);

    zone["spec"]["deletionPolicy"] = "Delete".into();
    zone["spec"]["managementPolicies"] = json!(["Observe"]);
    zone["spec"]["records"] = json!([]);
    api.put(ZONE, &zone).expect(201);
    assert_eq!(condition(&ready(api, ZONE), "Drifted")["status"], "True");
    assert_eq!(dns.records("shop.example.").len(), 3);

    let allow = |policies| {
        api.patch(ZONE, &json!({"spec": {"managementPolicies": policies}}))
            .expect(200)
    };
    allow(json!([]));
    failure(api, ZONE, "Paused");
    allow(json!(["Observe", "Update"]));
    ready(api, ZONE);
    delete(api, ZONE);
    assert!(dns.records("shop.example.").is_empty());
}
