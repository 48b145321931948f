//! Debian's docker-registry, and a token service for it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P384_SHA384_FIXED_SIGNING, EcdsaKeyPair};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::repository;
use crate::harness::*;

/// The one login, as in `files/htpasswd`.
pub const LOGIN: &str = "ali:sesame";

pub enum Access {
    Open,
    Password,
    Token,
}

pub struct Registry {
    process: Child,
    folder: TempDir,
    pub host: String,
}

impl Registry {
    pub fn start(access: Access) -> Self {
        let (folder, host) = (
            TempDir::new().unwrap(),
            format!("127.0.0.1:{}", free_port()),
        );
        let files = repository().join("tests/authoring/files");
        let mut command = Command::new("docker-registry");
        command
            .arg("serve")
            .arg(files.join("registry.yaml"))
            .env("REGISTRY_HTTP_ADDR", &host)
            .env("REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY", folder.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        match access {
            Access::Open => &mut command,
            Access::Password => command
                .env("REGISTRY_AUTH_HTPASSWD_REALM", "test")
                .env("REGISTRY_AUTH_HTPASSWD_PATH", files.join("htpasswd")),
            Access::Token => {
                let (realm, certificate) = token_service();
                let bundle = folder.path().join("issuer.pem");
                fs::write(&bundle, certificate).unwrap();
                command
                    .env("REGISTRY_AUTH_TOKEN_REALM", realm)
                    .env("REGISTRY_AUTH_TOKEN_SERVICE", "registry")
                    .env("REGISTRY_AUTH_TOKEN_ISSUER", "test")
                    .env("REGISTRY_AUTH_TOKEN_ROOTCERTBUNDLE", bundle)
            }
        };
        let process = command.spawn().unwrap();
        let registry = Self {
            process,
            folder,
            host,
        };
        until("the registry listens", || {
            TcpStream::connect(&registry.host).is_ok()
        });
        registry
    }

    pub fn reference(&self, rest: &str) -> String {
        format!("oci://{}/{rest}", self.host)
    }

    /// Where the blob or the manifest with this digest is kept.
    pub fn stored(&self, digest: &str) -> std::path::PathBuf {
        let (_, hex) = digest.rsplit_once(':').unwrap();
        let path = format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]);
        self.folder.path().join(path)
    }

    pub fn document(&self, digest: &str) -> Value {
        serde_json::from_slice(&fs::read(self.stored(digest)).unwrap()).unwrap()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Lets anyone pull, and [`LOGIN`] do what it asks for. Returns its URL and its certificate.
fn token_service() -> (String, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let realm = format!("http://{}/token", listener.local_addr().unwrap());
    let issuer = rcgen::generate_simple_self_signed(["test".into()]).unwrap();
    let header = json!({"alg": "ES384", "x5c": [BASE64_STANDARD.encode(issuer.cert.der())]});
    let (random, pkcs8) = (SystemRandom::new(), issuer.signing_key.serialize_der());
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P384_SHA384_FIXED_SIGNING, &pkcs8, &random).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let encode = |part: &Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
            let signed = format!("{}.{}", encode(&header), encode(&claims(&head)));
            let signature = key.sign(&random, signed.as_bytes()).unwrap();
            let token = format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature));
            let body = json!({"token": token});
            write!(stream, "HTTP/1.0 200 OK\r\n\r\n{body}").unwrap();
        }
    });
    (realm, issuer.cert.pem())
}

fn claims(request: &[String]) -> Value {
    let (_, query) = request[0]
        .split(' ')
        .nth(1)
        .unwrap()
        .split_once('?')
        .unwrap();
    let query: Value = url::form_urlencoded::parse(query.as_bytes()).collect();
    let scope: Vec<_> = query["scope"].as_str().unwrap().split(':').collect();
    let login = format!("Basic {}", BASE64_STANDARD.encode(LOGIN));
    let is_known = request.iter().any(|line| line.ends_with(&login));
    let mut actions: Vec<_> = scope[2].split(',').collect();
    actions.retain(|action| is_known || *action == "pull");
    let access = json!([{"type": scope[0], "name": scope[1], "actions": actions}]);
    let expiry = jiff::Timestamp::now().as_second() + 600;
    json!({"iss": "test", "aud": query["service"], "exp": expiry, "access": access})
}
