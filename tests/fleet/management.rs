//! A real API server with Cluster API's kinds. No controller runs, so the tests write what one would.

use std::sync::Once;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::read;
use crate::harness::*;

/// Names a folder with the projects' own CRDs, as `GROUP_PLURAL.yaml`.
const REAL_CRDS: &str = "SETPOINT_CLUSTER_API_CRDS";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// The start of a group, a version, and their kinds.
const KINDS: &[(&str, &str, &[&str])] = &[
    (
        "",
        "v1beta2",
        &[
            "Cluster",
            "MachineDeployment",
            "MachineHealthCheck",
            "MachinePool",
        ],
    ),
    ("addons.", "v1beta2", &["ClusterResourceSet"]),
    ("bootstrap.", "v1beta2", &["KubeadmConfigTemplate"]),
    (
        "controlplane.",
        "v1beta2",
        &["AWSManagedControlPlane", "KubeadmControlPlane"],
    ),
    (
        "infrastructure.",
        "v1beta2",
        &["AWSManagedCluster", "AWSManagedMachinePool"],
    ),
    (
        "infrastructure.",
        "v1beta1",
        &[
            "GCPManagedCluster",
            "GCPManagedControlPlane",
            "GCPManagedMachinePool",
            "HetznerBareMetalMachineTemplate",
            "HetznerBareMetalRemediationTemplate",
            "HetznerCluster",
        ],
    ),
];

struct Kind {
    group: String,
    version: &'static str,
    name: &'static str,
    plural: String,
}

fn kinds() -> impl Iterator<Item = Kind> {
    KINDS.iter().flat_map(|&(start, version, names)| {
        names.iter().map(move |&name| Kind {
            group: format!("{start}cluster.x-k8s.io"),
            version,
            name,
            plural: format!("{}s", name.to_lowercase()),
        })
    })
}

impl Kind {
    fn schemaless(&self) -> Value {
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        json!({
            "metadata": {"name": format!("{}.{}", self.plural, self.group)},
            "spec": {
                "group": self.group,
                "scope": "Namespaced",
                "names": {"kind": self.name, "plural": self.plural},
                "versions": [{
                    "name": self.version,
                    "served": true,
                    "storage": true,
                    "subresources": {"status": {}},
                    "schema": {"openAPIV3Schema": schema},
                }],
            },
        })
    }
}

fn install_kinds(kube: &Kube) {
    let folder = std::env::var(REAL_CRDS).ok();
    if folder.is_none() {
        eprintln!("{REAL_CRDS} names no folder, so Cluster API's kinds have no schemas");
    }
    for kind in kinds() {
        let crd = match &folder {
            Some(folder) => read(&format!("{folder}/{}_{}.yaml", kind.group, kind.plural)),
            None => kind.schemaless(),
        };
        kube.post(CRDS, &crd).expect(201);
    }
    for kind in kinds() {
        let path = format!("/apis/{}/{}/{}", kind.group, kind.version, kind.plural);
        until(&path, || kube.get(&path).status == 200);
    }
}

/// One namespace of it.
pub struct Management {
    kube: &'static Kube,
    pub namespace: String,
}

impl Management {
    pub fn new(kube: &'static Kube) -> Self {
        static INSTALLED: Once = Once::new();
        INSTALLED.call_once(|| install_kinds(kube));
        Self {
            kube,
            namespace: kube.namespace("fleet"),
        }
    }

    fn collection(&self, kind: &str) -> String {
        let kind = kinds().find(|one| one.name == kind).unwrap();
        format!(
            "/apis/{}/{}/namespaces/{}/{}",
            kind.group, kind.version, self.namespace, kind.plural
        )
    }

    pub fn path(&self, object: &Value) -> String {
        let collection = self.collection(object["kind"].as_str().unwrap());
        format!("{collection}/{}", name(object))
    }

    /// The objects of a kind whose names have this part.
    pub fn all(&self, kind: &str, part: &str) -> Vec<Value> {
        let list = self.kube.get(&self.collection(kind)).expect(200);
        let items = list["items"].as_array().unwrap().iter();
        let named = items.filter(|item| name(item).contains(part));
        named.cloned().collect()
    }

    /// Waits until one of them is as wanted.
    #[track_caller]
    pub fn find(&self, kind: &str, part: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("the {kind} {part} is as wanted"), || {
            self.all(kind, part).into_iter().find(&wanted)
        })
    }

    #[track_caller]
    pub fn one(&self, kind: &str, part: &str) -> Value {
        self.find(kind, part, |_| true)
    }

    #[track_caller]
    pub fn until_count(&self, kind: &str, part: &str, count: usize) {
        until(&format!("there are {count} of {kind} {part}"), || {
            self.all(kind, part).len() == count
        });
    }

    /// Fails on any field that the kind's schema lacks.
    #[track_caller]
    pub fn patch(&self, object: &Value, suffix: &str, patch: &Value) {
        let path = format!("{}{suffix}?fieldValidation=Strict", self.path(object));
        self.kube.patch(&path, patch).expect(200);
    }

    #[track_caller]
    pub fn check_strictly(&self, manifest: &Value) {
        let path = format!("{}?fieldValidation=Strict&dryRun=All", self.path(manifest));
        self.kube.patch(&path, manifest).expect(200);
    }

    pub fn delete(&self, object: &Value) {
        self.kube.delete(&self.path(object)).expect(200);
    }

    /// As a controller does while it has machines to drain or remove.
    pub fn hold_deletion(&self, object: &Value, holds: bool) {
        let finalizers = holds.then_some(["example.com/controller"]);
        self.patch(object, "", &json!({"metadata": {"finalizers": finalizers}}));
    }

    pub fn report_available(&self, is_available: bool, message: &str) {
        let available = json!({
            "type": "Available",
            "status": if is_available { "True" } else { "False" },
            "reason": if is_available { "Available" } else { "NotAvailable" },
            "message": message,
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        });
        let status = json!({"phase": "Provisioned", "conditions": [available]});
        let cluster = self.one("Cluster", "");
        self.patch(&cluster, "/status", &json!({"status": status}));
    }

    /// Writes the status that its controller gives a pool or a control plane that is as its spec says.
    pub fn finish(&self, object: &Value) {
        let (spec, generation) = (&object["spec"], &object["metadata"]["generation"]);
        let count = &spec["replicas"];
        let version = spec["version"].as_str();
        let version = version.or(spec["template"]["spec"]["version"].as_str());
        let version = version.unwrap();
        let machines = json!({
            "observedGeneration": generation,
            "replicas": count,
            "availableReplicas": count,
            "upToDateReplicas": count,
            "versions": [{"version": version, "replicas": count}],
        });
        let status = match object["kind"].as_str().unwrap() {
            "GCPManagedControlPlane" => json!({"ready": true, "version": version[1..]}),
            "AWSManagedControlPlane" => json!({"ready": true, "version": version[1..5]}),
            "MachinePool" => json!({
                "observedGeneration": generation,
                "phase": "Running",
                "deprecated": {"v1beta1": {"readyReplicas": count}},
                "versions": [{"version": format!("{version}-cloud.100"), "replicas": count}],
            }),
            "KubeadmControlPlane" => {
                let mut status = machines;
                status["version"] = version.into();
                status
            }
            _ => machines,
        };
        self.patch(object, "/status", &json!({"status": status}));
    }

    fn kubeconfig_path(&self, cluster: &str) -> String {
        let namespace = &self.namespace;
        format!("/api/v1/namespaces/{namespace}/secrets/{cluster}-kubeconfig")
    }

    pub fn write_kubeconfig(&self, cluster: &str, kubeconfig: &str) {
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": format!("{cluster}-kubeconfig")},
            "type": "cluster.x-k8s.io/secret",
            "data": {"value": STANDARD.encode(kubeconfig)},
        });
        let written = self.kube.apply(&self.kubeconfig_path(cluster), &secret);
        assert!(written.status < 300, "{}", written.text);
    }

    pub fn has_kubeconfig(&self, cluster: &str) -> bool {
        self.kube.get(&self.kubeconfig_path(cluster)).status == 200
    }

    /// The new cluster is played by the same API server.
    pub fn kubeconfig(&self) -> String {
        self.kube.kubeconfig()
    }
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn is_deleting(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}
