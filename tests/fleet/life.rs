//! The stages of a cluster's life that are the same in every class.

use serde_json::{Value, json};

use super::management::{Management, is_deleting, name};
use super::{FLEET, example};
use crate::harness::*;

pub struct Life<'a> {
    server: &'a Server,
    pub remote: Management,
    name: String,
    plane_kind: &'static str,
    pool_kind: &'static str,
}

impl<'a> Life<'a> {
    /// Creates the class's example, which has the pools `general` and `gpu`.
    pub fn begin(
        server: &'a Server,
        kube: &'static Kube,
        class: &str,
        plane_kind: &'static str,
        pool_kind: &'static str,
    ) -> Self {
        let remote = Management::new(kube);
        let mut cluster = example(class);
        // One of its own, so that it can lose it alone.
        kube.onboard(&server.api, &remote.namespace);
        cluster["spec"]["management"] =
            json!({"cluster": remote.namespace, "namespace": remote.namespace});
        let file = server
            .home
            .file(&format!("{class}.json"), cluster.to_string());
        let plan = server.home.run(&["plan", "-f", &file]).succeeds();
        assert!(
            plan.contains(&format!("fleet-{}", name(&cluster))),
            "{plan}"
        );
        assert!(remote.all("Cluster", "").is_empty());
        server.home.run(&["apply", "-f", &file]).succeeds();
        Self {
            server,
            remote,
            name: name(&cluster).into(),
            plane_kind,
            pool_kind,
        }
    }

    pub fn path(&self) -> String {
        format!("{FLEET}/{}", self.name)
    }

    fn get(&self) -> Value {
        self.server.api.get(&self.path()).expect(200)
    }

    pub fn onboarded(&self) -> Answer {
        self.server.api.get(&format!("clusters/{}", self.name))
    }

    pub fn edit(&self, change: impl FnOnce(&mut Value)) {
        let mut spec = self.get()["spec"].take();
        change(&mut spec);
        let patch = json!({"spec": spec});
        self.server.api.patch(&self.path(), &patch).expect(200);
    }

    /// Waits until a condition of the current generation says this.
    #[track_caller]
    pub fn until(&self, type_: &str, status: &str, words: &str) -> Value {
        let what = format!("{} has {type_}={status} with {words:?}", self.name);
        eventually(&what, || {
            let cluster = self.get();
            let found = condition(&cluster, type_);
            let holds = found["observedGeneration"] == cluster["metadata"]["generation"]
                && found["status"] == status
                && found["message"].as_str()?.contains(words);
            holds.then_some(cluster)
        })
    }

    #[track_caller]
    pub fn ready(&self) -> Value {
        self.until("Ready", "True", "")["status"].take()
    }

    #[track_caller]
    pub fn waits_for(&self, parts: &str) -> Value {
        self.until("Ready", "False", &format!("in: {parts}"))["status"].take()
    }

    pub fn provision(&self) {
        let remote = &self.remote;
        remote.write_kubeconfig(&self.name, &remote.kubeconfig());
        remote.report_available(false, "the load balancer has no address");
        self.until("Ready", "False", "the load balancer has no address");
        assert_eq!(self.onboarded().status, 404);

        remote.report_available(true, "");
        self.waits_for("(control plane), general, gpu");
        let endpoint = json!({"host": "192.0.2.1", "port": 6443});
        let filled_in = json!({"spec": {"controlPlaneEndpoint": endpoint}});
        remote.patch(&remote.one("Cluster", ""), "", &filled_in);
        remote.finish(&remote.one(self.plane_kind, ""));
        remote.finish(&remote.one(self.pool_kind, "general"));
        self.waits_for("gpu");
        remote.finish(&remote.one(self.pool_kind, "gpu"));
        self.ready();
        let status = eventually("the endpoint shows", || {
            Some(self.ready()).filter(|status| status["endpoint"] == endpoint)
        });
        assert_eq!(status["phase"], "Provisioned");
        assert_eq!(status["version"], "v1.34.3");
        assert_eq!(status["cluster"], self.name);
        assert_eq!(status["pools"][1]["readyReplicas"], 2);
        assert_eq!(status["clusterConditions"][0]["type"], "Available");

        let objects = format!("namespaces/fleet-{}/kubernetesobjects", self.name);
        let objects = self.server.api.get(&objects).expect(200);
        let objects = objects["items"].as_array().unwrap().iter();
        for object in objects.filter(|object| name(object) != "kubeconfig") {
            remote.check_strictly(&object["spec"]["manifest"]);
        }
    }

    pub fn scale(&self) {
        self.edit(|spec| spec["pools"][0]["replicas"] = 6.into());
        let is_scaled = |pool: &Value| pool["spec"]["replicas"] == 6;
        let pool = self.remote.find(self.pool_kind, "general", is_scaled);
        let status = self.waits_for("general");
        assert_eq!(status["pools"][0]["replicas"], 6);
        assert_eq!(status["pools"][0]["readyReplicas"], 3);
        self.remote.finish(&pool);
        self.ready();
    }

    /// The control plane goes first, since no node may be newer.
    pub fn upgrade(&self) {
        let remote = &self.remote;
        self.edit(|spec| spec["version"] = "v1.35.1".into());
        let plane = remote.find(self.plane_kind, "", |plane| {
            plane["spec"]["version"] == "v1.35.1"
        });
        assert_eq!(self.waits_for("(control plane)")["version"], "v1.34.3");
        for pool in remote.all(self.pool_kind, "") {
            assert_eq!(pool["spec"]["template"]["spec"]["version"], "v1.34.3");
        }
        let further = json!({"spec": {"version": "v1.36.0"}});
        let answer = self.server.api.patch(&self.path(), &further);
        answer.refused(422, &["runs v1.34.3", "one minor version"]);

        remote.finish(&plane);
        let pools = ["general", "gpu"].map(|pool| {
            remote.find(self.pool_kind, pool, |pool| {
                pool["spec"]["template"]["spec"]["version"] == "v1.35.1"
            })
        });
        self.waits_for("general, gpu");
        for pool in &pools {
            remote.finish(pool);
        }
        assert_eq!(self.ready()["version"], "v1.35.1");
    }

    /// The provider writes a new token every few minutes.
    pub fn rotate_credentials(&self) {
        let kubeconfig = self.remote.kubeconfig();
        let mut expired = super::parse(&kubeconfig);
        expired["users"][0]["user"] = json!({"token": "expired"});
        self.remote
            .write_kubeconfig(&self.name, &expired.to_string());
        self.until("Ready", "False", "");
        self.remote.write_kubeconfig(&self.name, &kubeconfig);
        self.ready();
    }

    pub fn fall_ill_and_recover(&self) {
        let uid = self.onboarded().expect(200)["metadata"]["uid"].take();
        self.remote.report_available(false, "etcd has no quorum");
        let cluster = self.until("Ready", "False", "etcd has no quorum");
        assert_eq!(cluster["status"]["available"], false);
        self.remote.report_available(true, "");
        self.ready();
        assert_eq!(self.onboarded().expect(200)["metadata"]["uid"], uid);
    }

    pub fn lose_the_management_cluster(&self) {
        let (api, remote) = (&self.server.api, &self.remote);
        let mut astray = super::parse(&remote.kubeconfig());
        let nowhere = format!("https://127.0.0.1:{}", free_port());
        astray["clusters"][0]["cluster"]["server"] = nowhere.into();
        put_cluster(api, &remote.namespace, &astray.to_string());
        let cluster = self.until("Ready", "Unknown", "");
        assert_eq!(cluster["status"]["version"], "v1.34.3");
        assert!(!is_deleting(&self.onboarded().expect(200)));
        put_cluster(api, &remote.namespace, &remote.kubeconfig());
        self.ready();
    }

    /// Only `general` holds state.
    pub fn remove_a_pool(&self) {
        self.edit(|spec| drop(spec["pools"].as_array_mut().unwrap().remove(0)));
        let held = self.until("Synced", "False", "holds state");
        let pool = self.remote.one(self.pool_kind, "general");
        self.remote.hold_deletion(&pool, true);
        let message = condition(&held, "Synced")["message"].as_str().unwrap();
        let plan = message.trim_end_matches('`').rsplit(' ').next().unwrap();
        self.server.home.run(&["apply", "--plan", plan]).succeeds();

        self.remote.find(self.pool_kind, "general", is_deleting);
        self.until("Ready", "False", "yet to be removed");
        self.remote.hold_deletion(&pool, false);
        assert_eq!(self.ready()["pools"].as_array().unwrap().len(), 1);
        assert!(self.remote.all(self.pool_kind, "general").is_empty());
    }

    pub fn end(&self) {
        let (api, remote) = (&self.server.api, &self.remote);
        let namespace = format!("namespaces/fleet-{}", self.name);
        let secret = format!("{namespace}/secrets/kubeconfig");
        api.get(&secret).expect(200);
        let (pool, cluster) = (remote.one(self.pool_kind, "gpu"), remote.one("Cluster", ""));
        remote.hold_deletion(&pool, true);
        remote.hold_deletion(&cluster, true);
        api.delete(&self.path()).expect(200);

        remote.find(self.pool_kind, "gpu", is_deleting);
        assert_eq!(self.onboarded().status, 404);
        assert_eq!(api.get(&secret).status, 404);
        assert!(!is_deleting(&remote.one("Cluster", "")));
        remote.hold_deletion(&pool, false);

        // The control plane is Cluster API's to delete, and nothing is left that would repair that.
        remote.find("Cluster", "", is_deleting);
        let keeper = format!("{namespace}/kubernetesobjects/control-plane");
        assert_eq!(api.get(&keeper).status, 404);
        remote.delete(&remote.one(self.plane_kind, ""));
        self.until("Ready", "False", "waiting for");
        remote.hold_deletion(&cluster, false);

        until("the cluster is gone", || {
            api.get(&self.path()).status == 404
        });
        assert_eq!(api.get(&namespace).status, 404);
        assert!(remote.all(self.plane_kind, "").is_empty());
        assert!(remote.has_kubeconfig(&self.name));
    }
}

impl Drop for Life<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let cluster = self.server.api.get(&self.path());
            eprintln!("{} at the failure: {}", self.name, cluster.text);
        }
    }
}
