//! Makes images by hand, sound or not, and pushes them to a registry that wants a password.

use std::io::Write;
use std::process::{Command, Stdio};

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};
use setpoint_model::Digest;
use tar::{EntryType, Header};

use crate::authoring::registry::{Access, LOGIN, Registry};
use crate::harness::http_client;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

#[derive(Default)]
pub struct Layer(Vec<u8>);

impl Layer {
    pub fn busybox() -> Self {
        Self::default().file("bin/busybox", std::fs::read("/bin/busybox").unwrap())
    }

    pub fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.entry(EntryType::Regular, path, content.as_ref(), |_| {})
    }

    pub fn folder(self, path: &str, owner: u64) -> Self {
        self.entry(EntryType::Directory, path, b"", |header| {
            header.set_uid(owner)
        })
    }

    pub fn link(self, kind: EntryType, path: &str, target: &str) -> Self {
        self.entry(kind, path, b"", |header| {
            header.set_link_name_literal(target).unwrap()
        })
    }

    /// The path goes in as it is, which the tar crate's own builder would refuse.
    pub fn entry(
        mut self,
        kind: EntryType,
        path: &str,
        content: &[u8],
        amend: impl Fn(&mut Header),
    ) -> Self {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_size(content.len() as u64);
        amend(&mut header);
        header.set_cksum();
        self.0.extend(header.as_bytes().iter().chain(content));
        self.0.resize(self.0.len().next_multiple_of(512), 0);
        self
    }

    pub fn plain(mut self) -> Vec<u8> {
        self.0.extend([0; 1024]);
        self.0
    }

    /// In two pieces, as chunked layers are.
    pub fn through(self, compressor: &str) -> Vec<u8> {
        let compress = |piece: &[u8]| {
            let mut command = Command::new(compressor);
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            child.stdin.take().unwrap().write_all(piece).unwrap();
            child.wait_with_output().unwrap().stdout
        };
        let plain = self.plain();
        [compress(&plain[..700]), compress(&plain[700..])].concat()
    }
}

pub fn architecture() -> &'static str {
    if cfg!(target_arch = "aarch64") {
        "arm64"
    } else {
        "amd64"
    }
}

pub struct Publisher {
    pub registry: Registry,
    http: Client,
}

impl Publisher {
    pub fn start(access: Access, ca_pem: &[u8]) -> Self {
        Self {
            registry: Registry::start(access),
            http: http_client(ca_pem).build().unwrap(),
        }
    }

    pub fn name(&self, tag: &str) -> String {
        format!("{}/team/app:{tag}", self.registry.host)
    }

    /// Returns its manifest's descriptor.
    pub fn image(&self, tag: &str, architecture: &str, config: Value, layers: &[Vec<u8>]) -> Value {
        let ids: Vec<_> = layers.iter().map(|layer| Digest::of(layer)).collect();
        let config = json!({"os": "linux", "architecture": architecture, "config": config, "rootfs": {"type": "layers", "diff_ids": ids}});
        let layers = layers
            .iter()
            .map(|layer| self.blob("application/vnd.oci.image.layer.v1.tar", layer));
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": self.blob("application/vnd.oci.image.config.v1+json", config.to_string().as_bytes()),
            "layers": Vec::from_iter(layers),
        });
        let mut descriptor = self.manifest(tag, &manifest);
        descriptor["platform"] = json!({"os": "linux", "architecture": architecture});
        descriptor
    }

    pub fn index(&self, tag: &str, manifests: &[Value]) -> Value {
        let kind = "application/vnd.oci.image.index.v1+json";
        self.manifest(
            tag,
            &json!({"schemaVersion": 2, "mediaType": kind, "manifests": manifests}),
        )
    }

    pub fn manifest(&self, tag: &str, document: &Value) -> Value {
        let (kind, bytes) = (
            document["mediaType"].as_str().unwrap(),
            document.to_string(),
        );
        let request = self.http.put(self.url(&format!("manifests/{tag}")));
        send(request.header("content-type", kind).body(bytes.clone()));
        describe(kind, bytes.as_bytes())
    }

    fn blob(&self, kind: &str, bytes: &[u8]) -> Value {
        let started = send(self.http.post(self.url("blobs/uploads/")));
        let location = started.headers()["location"].to_str().unwrap();
        send(
            self.http
                .put(format!("{location}&digest={}", Digest::of(bytes)))
                .body(bytes.to_vec()),
        );
        describe(kind, bytes)
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}/v2/team/app/{path}", self.registry.host)
    }
}

pub fn login() -> Value {
    let (username, password) = LOGIN.split_once(':').unwrap();
    json!({"username": username, "password": password})
}

fn describe(kind: &str, bytes: &[u8]) -> Value {
    json!({"mediaType": kind, "digest": Digest::of(bytes), "size": bytes.len()})
}

fn send(request: RequestBuilder) -> reqwest::blocking::Response {
    let (username, password) = LOGIN.split_once(':').unwrap();
    let response = request.basic_auth(username, Some(password)).send().unwrap();
    assert!(response.status().is_success(), "{:?}", response.text());
    response
}
