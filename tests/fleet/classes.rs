//! What each class asks of its provider.

use serde_json::{Value, json};

use super::life::Life;
use super::management::name;
use crate::harness::*;

const MACHINE: &str = "HetznerBareMetalMachineTemplate";
const BOOTSTRAP: &str = "KubeadmConfigTemplate";

fn gpu_taints(effect: &str) -> Value {
    json!([
        {"key": "team", "value": "ml", "effect": effect},
        {"key": "nvidia.com/gpu", "value": "present", "effect": effect},
    ])
}

fn gpu_labels() -> Value {
    json!({"team": "ml", "fleet.setpoint/pool": "gpu", "fleet.setpoint/gpu": "l4", "fleet.setpoint/gpu-count": "1"})
}

pub fn hetzner(server: &Server, kube: &'static Kube) {
    let (plane, pool) = ("KubeadmControlPlane", "MachineDeployment");
    let life = Life::begin(server, kube, "hetzner", plane, pool);
    let remote = &life.remote;
    life.provision();
    let bootstrap = remote.one(BOOTSTRAP, "gpu");
    let node = &bootstrap["spec"]["template"]["spec"]["joinConfiguration"]["nodeRegistration"];
    assert_eq!(node["taints"], gpu_taints("NoSchedule"));
    assert_eq!(
        node["kubeletExtraArgs"][1]["value"],
        "fleet.setpoint/gpu=rtx-4000-ada,fleet.setpoint/gpu-count=1,fleet.setpoint/pool=gpu,team=ml"
    );

    // A sick machine of a pool is rebooted and then replaced, and drained as it leaves.
    let deployment = remote.one(pool, "gpu");
    let machine = &deployment["spec"]["template"];
    let check = remote.one("MachineHealthCheck", "gpu")["spec"].take();
    assert_eq!(
        check["selector"]["matchLabels"],
        machine["metadata"]["labels"]
    );
    let remedy = &check["remediation"]["templateRef"];
    let template = remote.one(remedy["kind"].as_str().unwrap(), "");
    assert_eq!(remedy["name"], name(&template));
    assert_eq!(machine["spec"]["deletion"]["nodeDrainTimeoutSeconds"], 600);
    remote.one("MachineHealthCheck", "control-plane");

    // The provider refuses any change to a template, and the old machines need theirs until they are gone.
    let old_plane = remote.one(plane, "");
    life.edit(|spec| {
        spec["hetzner"]["controlPlane"]["raid"] = true.into();
        spec["pools"][1]["hetzner"]["hostSelector"]["role"] = "big-gpu".into();
    });
    let new = remote.find(MACHINE, "gpu", |template| {
        template["spec"]["template"]["spec"]["hostSelector"]["matchLabels"]["role"] == "big-gpu"
    });
    let rolling = remote.find(pool, "gpu", |pool| {
        pool["spec"]["template"]["spec"]["infrastructureRef"]["name"] == name(&new)
    });
    assert_eq!(rolling["metadata"]["uid"], deployment["metadata"]["uid"]);
    let rolling_plane = remote.find(plane, "", |plane| plane["spec"] != old_plane["spec"]);
    life.waits_for("(control plane), gpu");
    remote.until_count(MACHINE, "", 5);
    for template in remote.all(MACHINE, "") {
        assert_eq!(template["metadata"]["generation"], 1);
    }
    remote.finish(&rolling);
    remote.finish(&rolling_plane);
    life.ready();
    assert_eq!(remote.all(MACHINE, "").len(), 3);

    life.scale();
    life.upgrade();
    assert_eq!(remote.all(BOOTSTRAP, "").len(), 2);
    assert_eq!(
        remote.one(BOOTSTRAP, "gpu")["spec"]["template"]["spec"]["preKubeadmCommands"],
        json!(["/usr/local/sbin/prepare-node 1.35.1"])
    );
    life.fall_ill_and_recover();
    life.remove_a_pool();
    life.end();
    for kind in [MACHINE, BOOTSTRAP, "MachineHealthCheck"] {
        assert!(remote.all(kind, "").is_empty(), "a {kind} is left");
    }
}

pub fn gke(server: &Server, kube: &'static Kube) {
    let life = Life::begin(server, kube, "gke", "GCPManagedControlPlane", "MachinePool");
    life.provision();
    let labels = life.onboarded().expect(200)["metadata"]["labels"].take();
    assert_eq!(labels["region"], "europe");
    let pool = life.remote.one("GCPManagedMachinePool", "gpu")["spec"].take();
    assert_eq!(pool["kubernetesLabels"], gpu_labels());
    assert_eq!(pool["kubernetesTaints"], gpu_taints("NoSchedule"));
    assert_eq!(pool["scaling"]["enableAutoscaling"], false);
    assert_eq!(pool["management"]["autoRepair"], true);

    life.scale();
    life.upgrade();
    life.rotate_credentials();
    replace_the_gpu_pool(&life, "gke", "machineType", "g2-standard-16");
    life.remove_a_pool();
    life.end();
}

pub fn eks(server: &Server, kube: &'static Kube) {
    let life = Life::begin(server, kube, "eks", "AWSManagedControlPlane", "MachinePool");
    let remote = &life.remote;
    life.provision();
    let pool = remote.one("AWSManagedMachinePool", "gpu")["spec"].take();
    assert_eq!(pool["labels"], gpu_labels());
    assert_eq!(pool["taints"], gpu_taints("no-schedule"));
    assert_eq!(pool["amiType"], "AL2023_x86_64_NVIDIA");
    assert_eq!(pool["capacityType"], "spot");
    assert_eq!(pool["nodeRepairConfig"]["enabled"], true);
    let addons = remote.one("ClusterResourceSet", "")["spec"].take();
    assert_eq!(addons["resources"][0]["name"], "nvidia-device-plugin");
    for (key, value) in addons["clusterSelector"]["matchLabels"]
        .as_object()
        .unwrap()
    {
        assert_eq!(remote.one("Cluster", "")["metadata"]["labels"][key], *value);
    }

    life.lose_the_management_cluster();
    life.scale();
    remote.find("AWSManagedMachinePool", "general", |pool| {
        pool["spec"]["scaling"]["maxSize"] == 6
    });
    life.upgrade();
    replace_the_gpu_pool(&life, "eks", "instanceType", "g6.4xlarge");
    life.remove_a_pool();
    life.end();
}

/// A managed pool's machine type is fixed, so a new pool is made, and the old one goes once that runs.
fn replace_the_gpu_pool(life: &Life, class: &str, field: &str, value: &str) {
    let remote = &life.remote;
    let old = remote.one("MachinePool", "gpu");
    life.edit(|spec| spec["pools"][1][class][field] = value.into());
    let new = remote.find("MachinePool", "gpu", |pool| name(pool) != name(&old));
    let managed = &new["spec"]["template"]["spec"]["infrastructureRef"];
    let kind = managed["kind"].as_str().unwrap();
    assert_eq!(remote.one(kind, name(&new))["spec"][field], value);
    life.waits_for("gpu");
    assert_eq!(remote.all("MachinePool", "gpu").len(), 2);
    remote.finish(&new);
    life.ready();
    assert!(remote.all("MachinePool", name(&old)).is_empty());
    assert_eq!(remote.one(kind, name(&old))["metadata"]["generation"], 1);
}
