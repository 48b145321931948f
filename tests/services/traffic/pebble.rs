//! Let's Encrypt's test CA, with a DNS server that sends it to the test's own gateway.

use std::process::{Child, Command, Stdio};

use super::*;

pub struct Pebble {
    /// What points `setpoint serve` at it.
    pub flags: Vec<String>,
    /// Of the certificates that it issues, as PEM.
    pub root: String,
    dns_control: String,
    client: reqwest::blocking::Client,
    _processes: [Running; 2],
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn run(command: &mut Command) -> Running {
    let quiet = command.stdout(Stdio::null()).stderr(Stdio::null());
    Running(quiet.spawn().unwrap())
}

impl Pebble {
    pub fn start(home: &Installation, validity_seconds: u32) -> Self {
        let [acme, control, dns, dns_control] =
            [(); 4].map(|()| format!("127.0.0.1:{}", free_port()));
        let file =
            |name: &str, content: String| home.file(&format!("pebble-{acme}/{name}"), content);
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let certificate = file("cert.pem", own.cert.pem());
        let config = json!({"pebble": {
            "listenAddress": acme,
            "managementListenAddress": control,
            "certificate": certificate,
            "privateKey": file("key.pem", own.signing_key.serialize_pem()),
            "httpPort": home.http_port,
            "tlsPort": home.https_port,
            "certificateValidityPeriod": validity_seconds,
        }});
        let processes = [
            run(Command::new("pebble-challtestsrv")
                .args(["-http01=", "-https01=", "-tlsalpn01=", "-defaultIPv6="])
                .args(["-dns01", &dns, "-management", &dns_control])),
            run(Command::new("pebble")
                .args(["-config", &file("config.json", config.to_string())])
                .args(["-dnsserver", &dns])
                .envs([("PEBBLE_VA_NOSLEEP", "1"), ("PEBBLE_WFE_NONCEREJECT", "0")])),
        ];
        let client = http_client(own.cert.pem().as_bytes()).build().unwrap();
        let get = |url: String| eventually(&url, || client.get(&url).send().ok()?.text().ok());
        let (directory, dns_control) = (
            format!("https://{acme}/dir"),
            format!("http://{dns_control}"),
        );
        get(directory.clone());
        get(dns_control.clone());
        Self {
            root: get(format!("https://{control}/roots/0")),
            flags: vec![
                format!("--acme-directory={directory}"),
                format!("--acme-ca={certificate}"),
                "--acme-contact=admin@example.test".into(),
            ],
            dns_control,
            client,
            _processes: processes,
        }
    }

    pub fn fail_to_resolve(&self, host: &str) {
        let request = self
            .client
            .post(format!("{}/set-servfail", self.dns_control));
        let answer = Answer::from(request.json(&json!({"host": format!("{host}.")})));
        assert_eq!(answer.status, 200);
    }

    /// A visitor who trusts only this CA, and connects anew for each request.
    pub fn visitor(&self, home: &Installation, host: &str) -> Site {
        let client = http_client(self.root.as_bytes()).pool_max_idle_per_host(0);
        let client = client.resolve(host, ([127, 0, 0, 1], 0).into());
        Site {
            url: format!("https://{host}:{}", home.https_port),
            client: client.build().unwrap(),
        }
    }
}
