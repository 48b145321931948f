//! The local CA, and which certificate a client gets.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use base64::Engine;
use setpoint_gateway::{Authority, Error};

use crate::fixture::{HOST, Site};

#[test]
fn racing_opens_agree_on_one_ca_with_a_private_key() {
    let data = tempfile::tempdir().unwrap();
    let open = || {
        Authority::open(&data)
            .map(|_| fs::read(data.path().join("ca.pem")).unwrap())
            .unwrap()
    };
    let seen = std::thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(open))
            .map(|thread| thread.join().unwrap())
    });
    assert!(seen.iter().all(|pem| *pem == open()));
    assert_eq!(
        fs::metadata(data.path().join("ca.key"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    assert_eq!(fs::read_dir(&data).unwrap().count(), 2);
}

#[test]
fn a_certificate_without_its_key_is_reported() {
    let data = tempfile::tempdir().unwrap();
    Authority::open(&data).unwrap();
    fs::remove_file(data.path().join("ca.key")).unwrap();
    assert!(matches!(Authority::open(&data), Err(Error::Damaged { .. })));
}

#[tokio::test]
async fn only_routed_hosts_and_loopback_get_a_certificate() {
    let site = Site::start();
    assert!(site.connect(HOST, "h2").await.is_err());
    site.route([]);
    for name in [HOST, "WEB.team.localhost", "localhost", "127.0.0.1"] {
        site.connect(name, "h2").await.unwrap();
    }
    assert!(site.connect("example.com", "h2").await.is_err());
    site.gateway.remove_route(HOST);
    assert!(site.connect(HOST, "h2").await.is_err());
}

/// These are the checks that Python makes since 3.13.
#[tokio::test]
async fn a_certificate_passes_openssls_strict_checks() {
    let site = Site::start();
    site.route([]);
    let stream = site.connect(HOST, "h2").await.unwrap();
    let leaf = base64::prelude::BASE64_STANDARD
        .encode(&stream.get_ref().1.peer_certificates().unwrap()[0]);
    let pem = format!("-----BEGIN CERTIFICATE-----\n{leaf}\n-----END CERTIFICATE-----\n");
    fs::write(site.data.path().join("leaf.pem"), pem).unwrap();
    let output = Command::new("openssl")
        .current_dir(&site.data)
        .args([
            "verify",
            "-x509_strict",
            "-purpose",
            "sslserver",
            "-auth_level",
            "2",
        ])
        .args(["-verify_hostname", HOST, "-CAfile", "ca.pem", "leaf.pem"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}
